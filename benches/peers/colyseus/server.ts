// A Colyseus server with one room, on free loopback ports: `node server.ts --side METRES`.
import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { matchMaker, Server } from "@colyseus/core";
import { Encoder } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { bounded, giveUp } from "../flags.ts";
import { ROOM } from "./protocol.ts";
import { type FieldOptions, FieldRoom } from "./room.ts";

const HOST = "127.0.0.1";
const BACKLOG = 4096;

// One buffer takes the patches of all the views in a tick, so this is enough never to regrow it.
Encoder.BUFFER_SIZE = 8 << 20;

function addressOf(server: HttpServer): string {
  return `${HOST}:${(server.address() as AddressInfo).port}`;
}

async function serve(): Promise<void> {
  const { values } = parseArgs({ options: { side: { type: "string" } } });
  const options: FieldOptions = { sideCm: 100 * bounded("side", values.side, 1, 5000) };

  // The uWebSockets transport takes its native library from a git repository, not from npm.
  const http = createServer({ keepAliveTimeout: 120_000 });
  const transport = new WebSocketTransport({ server: http, perMessageDeflate: false, pingInterval: 0 });
  const server = new Server({ transport, greet: false, gracefullyShutdown: false });
  server.define(ROOM, FieldRoom, options);
  await server.listen(0, HOST, BACKLOG);
  const { roomId } = await matchMaker.createRoom(ROOM, {});
  const room = matchMaker.getLocalRoomById(roomId) as FieldRoom;

  const admin = createServer((_, response) => response.end(`colyseus_ticks_total ${room.ticks}\n`));
  await once(admin.listen(0, HOST), "listening");
  console.error(JSON.stringify({ message: "listening", tcp: addressOf(http), admin: addressOf(admin) }));
}

await serve().catch(giveUp);
