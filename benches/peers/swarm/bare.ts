// A Colyseus client that joins and moves as the SDK does, but only counts what it is sent.
import { randomBytes } from "node:crypto";
import { Agent, type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { Protocol } from "@colyseus/sdk";
import { encodeMove, type JoinOptions, MOVE, ROOM } from "../colyseus/protocol.ts";
import type { Route } from "../load.ts";
import type { Options } from "./options.ts";
import { openReader } from "./reader.ts";
import type { Tally } from "./tally.ts";

type Seat = Record<"processId" | "roomId" | "sessionId", string>;

/** The first byte of a whole, binary WebSocket message. */
const BINARY = 0x82;
const MASKED = 0x80;
const MASK = randomBytes(4);

const agent = new Agent({ keepAlive: true });

/** For a payload of less than 126 bytes. */
function frame(payload: number[]): Buffer {
  const masked = payload.map((byte, index) => byte ^ MASK[index % 4]);
  return Buffer.from([BINARY, MASKED | payload.length, ...MASK, ...masked]);
}

/** The first byte of the first message after the HTTP response, once that has come. */
function firstCode(received: Buffer): number | undefined {
  const headEnd = received.indexOf("\r\n\r\n");
  const message = received.subarray(headEnd + 4);
  if (headEnd < 0 || message.length < 2) return undefined;
  return message.at(message[1] < 126 ? 2 : message[1] === 126 ? 4 : 10);
}

async function reserveSeat(server: Options["server"], options: JoinOptions): Promise<Seat> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const headers = { "content-type": "application/json" };
    request({ ...server, agent, headers, method: "POST", path: `/matchmake/join/${ROOM}` }, resolve)
      .on("error", reject)
      .end(JSON.stringify(options));
  });
  const body = await json(response);
  if (response.statusCode !== 200) throw new Error(`matchmaking answered ${JSON.stringify(body)}`);
  return body as Seat;
}

/** Returns the way to send a move. */
export async function joinBare(server: Options["server"], options: JoinOptions, tally: Tally) {
  const seat = await reserveSeat(server, options);
  return new Promise<(route: Route) => void>((resolve, reject) => {
    let received: Buffer | undefined = Buffer.alloc(0);
    const socket = openReader(server, tally, (buffer, length) => {
      if (!received) return;
      received = Buffer.concat([received, buffer.subarray(0, length)]);
      const code = firstCode(received);
      if (code === undefined) return;
      received = undefined;
      if (code !== Protocol.JOIN_ROOM) return reject(new Error(`the room answered with code ${code}`));
      socket.write(frame([Protocol.JOIN_ROOM]));
      resolve((route) => socket.write(frame([Protocol.ROOM_DATA_BYTES, MOVE, ...encodeMove(route)])));
    });
    socket.once("close", () => reject(new Error("the server closed the connection")));
    const head = [
      `GET /${seat.processId}/${seat.roomId}?sessionId=${seat.sessionId} HTTP/1.1`,
      `Host: ${server.host}:${server.port}`,
      "Connection: Upgrade",
      "Upgrade: websocket",
      "Sec-WebSocket-Version: 13",
      `Sec-WebSocket-Key: ${randomBytes(16).toString("base64")}`,
    ];
    socket.write(`${head.join("\r\n")}\r\n\r\n`);
  });
}

/** Closes the connections that matchmaking kept open. */
export function endMatchmaking(): void {
  agent.destroy();
}
