// Frames on a stream of bytes, each behind its length as four big-endian bytes.

import { MAX_SERVER_FRAME } from "../wire.js";

const HEADER = 4;

export function withLength(frame: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(HEADER + frame.length);
  new DataView(bytes.buffer).setUint32(0, frame.length);
  bytes.set(frame, HEADER);
  return bytes;
}

/** Puts frames together from whatever pieces the stream comes in. It holds one frame at most. */
export class Splitter {
  readonly #header = new Uint8Array(HEADER);
  /** The header, or the frame after it. */
  #filling = this.#header;
  #filled = 0;

  /** The frames that a piece completes. It throws at one that is too long, before allocating for it. */
  *split(piece: Uint8Array): Generator<Uint8Array, void> {
    for (let at = 0; ;) {
      const part = piece.subarray(at, at + this.#filling.length - this.#filled);
      this.#filling.set(part, this.#filled);
      this.#filled += part.length;
      at += part.length;
      if (this.#filled < this.#filling.length) return;
      const whole = this.#filling;
      this.#filled = 0;
      if (whole === this.#header) {
        const length = new DataView(whole.buffer).getUint32(0);
        if (length > MAX_SERVER_FRAME) {
          throw new RangeError(
            `a frame may have ${MAX_SERVER_FRAME} bytes, and the server announced ${length}`,
          );
        }
        this.#filling = new Uint8Array(length);
      } else {
        this.#filling = this.#header;
        yield whole;
      }
    }
  }
}
