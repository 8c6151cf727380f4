// One connection of a client, and what has come on it since the last update.

import type { Listener, Socket, Transport } from "../transport/transport.js";
import { MAX_SERVER_FRAME, messageOf } from "../wire.js";

/** The most that waits for an update. A browser cannot stop reading, so beyond it the connection is lost. */
const MAX_FRAMES = 1024;
const MAX_BYTES = 32 * 2 ** 20;

export class Connection {
  /** Why it has ended, if it has. That comes after the frames that are waiting. */
  ending: string | undefined;
  #socket: Socket | undefined;
  #frames: Uint8Array[] = [];
  #bytes = 0;

  /** A transport that throws, here or later, ends the line. */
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

  /** Gives the socket up. The first cause stands, and whatever the socket says later is ignored. */
  end(cause: string): void {
    const socket = this.#socket;
    this.ending ??= cause;
    this.#socket = undefined;
    try {
      socket?.close();
    } catch {
      // Nothing more is wanted of it, and the cause that matters is known.
    }
  }
}
