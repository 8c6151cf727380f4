// A TCP connection that reads as cheaply as Node can: into one shared buffer, with no stream between.
import { connect, type Socket } from "node:net";
import type { Options } from "./options.ts";
import type { Tally } from "./tally.ts";

const buffer = Buffer.allocUnsafe(1 << 16);

/** `onRead` must copy what it wants to keep. */
export function openReader(
  server: Options["server"],
  tally: Tally,
  onRead?: (buffer: Buffer, length: number) => void,
): Socket {
  const callback = (length: number) => {
    tally.receivedBytes += length;
    onRead?.(buffer, length);
    return true;
  };
  const socket = connect({ ...server, noDelay: true, onread: { buffer, callback } });
  socket.on("error", (error) => tally.note(error.message));
  socket.once("connect", () => {
    tally.readers++;
    socket.once("close", () => {
      tally.disconnects++;
      tally.note("a bot lost its connection");
    });
  });
  return socket;
}
