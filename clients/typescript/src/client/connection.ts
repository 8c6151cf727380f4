// One connection of a client, with the frames that have arrived since the last update.

import type { Listener, Socket, Transport } from "../transport/transport.js";
import { MAX_SERVER_FRAME, messageOf } from "../wire.js";

/**
 * The most frames and bytes that can wait for an update. A browser cannot pause reading, so above these
 * limits the connection is closed.
 */
const MAX_FRAMES = 1024;
const MAX_BYTES = 32 * 2 ** 20;

export class Connection {
  /** Why the connection ended, if it has. Handle the waiting frames before this. */
  ending: string | undefined;
  #socket: Socket | undefined;
  #frames: Uint8Array[] = [];
  #bytes = 0;

  /** If the transport throws, here or later, the connection ends. */
  constructor(transport: Transport, address: string) {
    const listener: Listener = { frame: (bytes) => this.#receive(bytes), closed: (cause) => this.end(cause) };
    try {
      this.#socket = transport(address, listener);
      if (this.ending !== undefined) this.end(this.ending);
    } catch (error) {
      this.end(`cannot connect to ${address}: ${messageOf(error)}`);
    }
  }

  #receive(frame: Uint8Array): void {
    if (this.ending !== undefined) return;
    this.#bytes += frame.length;
    if (frame.length > MAX_SERVER_FRAME) {
      this.end(`a frame may have ${MAX_SERVER_FRAME} bytes, and the server sent ${frame.length}`);
    } else if (this.#frames.length >= MAX_FRAMES || this.#bytes > MAX_BYTES) {
      this.end("too many frames came between two updates");
    } else {
      this.#frames.push(frame);
    }
  }

  takeFrames(): Uint8Array[] {
    this.#bytes = 0;
    return this.#frames.splice(0);
  }

  send(frame: Uint8Array): void {
    try {
      this.#socket?.send(frame);
    } catch (error) {
      this.end(`cannot send: ${messageOf(error)}`);
    }
  }

  /** Closes the socket. Only the first cause is kept, and later events from the socket are ignored. */
  end(cause: string): void {
    const socket = this.#socket;
    this.ending ??= cause;
    this.#socket = undefined;
    try {
      socket?.close();
    } catch {
      // Ignore the error. The socket is no longer needed, and the first cause is already stored.
    }
  }
}
