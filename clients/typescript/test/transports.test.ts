// The two transports, against sockets that the tests open on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { test, type TestContext } from "node:test";
import { Client, MAX_SERVER_FRAME, type Transport, webSocket } from "@waystride/client";
import { tcp } from "@waystride/client/node";
import { Splitter, withLength } from "../dist/transport/framing.js";
import { until } from "./support.ts";

async function listen(context: TestContext, serve: (socket: Socket) => void): Promise<string> {
  const server = createServer((socket) => {
    context.after(() => socket.destroy());
    serve(socket.on("error", () => undefined));
  }).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function dial(transport: Transport, address: string) {
  const frames: number[][] = [];
  const causes: string[] = [];
  const socket = transport(address, {
    frame: (bytes) => frames.push([...bytes]),
    closed: (cause) => causes.push(cause),
  });
  return { socket, frames, causes, closed: () => until("it closed", () => causes.length > 0) };
}

test("frames come out whole wherever the stream is split", () => {
  const frames = [3, 0, 1, 300, 0].map((length) => Uint8Array.from({ length }, (_, at) => at + length));
  const stream = Buffer.concat(frames.map(withLength));
  const join = (pieces: Uint8Array[]) => {
    const splitter = new Splitter();
    return pieces.flatMap((piece) => [...splitter.split(piece)]);
  };
  for (let at = 0; at <= stream.length; at++) {
    assert.deepEqual(join([stream.subarray(0, at), stream.subarray(at)]), frames, `split at ${at}`);
  }
  assert.deepEqual(join([...stream].map((byte) => Uint8Array.of(byte))), frames);
  assert.deepEqual(join([withLength(new Uint8Array(MAX_SERVER_FRAME))])[0].length, MAX_SERVER_FRAME);
});

test("tcp passes on the frames before one that is too long, and then ends", async (context) => {
  const address = await listen(context, (socket) => socket.write(Uint8Array.of(0, 0, 0, 1, 7, 0, 16, 0, 1)));
  const { frames, causes, closed } = dial(tcp, address);
  await closed();
  assert.deepEqual(frames, [[7]]);
  assert.match(causes.join(), /the server announced 1048577$/);
});

test("tcp sends what it was given before it opened, though it is closed at once", async (context) => {
  const received: number[] = [];
  let ended = false;
  const address = await listen(context, (socket) => {
    socket.on("data", (piece) => received.push(...piece)).on("end", () => (ended = true));
  });
  const { socket, causes } = dial(tcp, `tcp://${address}`);
  socket.send(Uint8Array.of(8, 9));
  socket.close();
  await until("the stream ended", () => ended);
  assert.deepEqual([received, causes], [[0, 0, 0, 2, 8, 9], []]);
});

test("tls:// opens with a handshake, and sends no frame in the clear", async (context) => {
  let first: Buffer | undefined;
  const address = await listen(context, (socket) => {
    socket.once("data", (piece) => {
      first = piece;
      socket.end();
    });
  });
  const { socket, closed } = dial(tcp, `tls://${address}`);
  socket.send(Buffer.from("a ticket"));
  await closed();
  assert.equal(first?.[0], 0x16);
  assert.ok(!first.includes("a ticket"));
});

for (const [name, transport] of Object.entries({ tcp, webSocket })) {
  test(`${name} holds no more than 1 MiB for a peer that takes nothing`, async (context) => {
    const { socket, causes } = dial(transport, await listen(context, () => undefined));
    for (let sent = 0; sent < 250; sent++) socket.send(new Uint8Array(4096));
    assert.equal(causes.length, 0);
    for (let sent = 0; sent < 50; sent++) socket.send(new Uint8Array(4096));
    assert.match(causes.join(), /^\S+ is not reading$/);
  });

  test(`${name} names a peer that hangs up`, async (context) => {
    const address = await listen(context, (socket) => socket.once("data", () => socket.destroy()));
    const { socket, causes, closed } = dial(transport, address);
    socket.send(Uint8Array.of(1));
    await closed();
    assert.ok(causes[0].includes(address), causes[0]);
  });

  test(`${name} turns an address that is no address into lastError`, () => {
    for (const address of ["no such address", "ftp://127.0.0.1:1", "127.0.0.1:99999"]) {
      const client = new Client(address, { transport });
      client.update();
      assert.equal(client.status, "reconnecting");
      assert.ok(client.lastError?.startsWith(`cannot connect to ${address}: `), client.lastError);
    }
  });
}

test("with no global WebSocket, the error points to tcp", (context) => {
  const { WebSocket } = globalThis;
  context.after(() => (globalThis.WebSocket = WebSocket));
  Reflect.deleteProperty(globalThis, "WebSocket");
  const client = new Client("ws://unused.invalid");
  client.update();
  assert.match(client.lastError ?? "", /use the transport `tcp`/);
});
