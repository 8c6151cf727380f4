// Frames on a stream of bytes. Each frame is preceded by its length, as four big-endian bytes.

import { MAX_SERVER_FRAME } from "../wire.js";

const HEADER = 4;

export function withLength(frame: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(HEADER + frame.length);
  new DataView(bytes.buffer).setUint32(0, frame.length);
  bytes.set(frame, HEADER);
  return bytes;
}

/** Reassembles frames from the chunks of a stream. It holds at most one frame. */
export class Splitter {
  readonly #header = new Uint8Array(HEADER);
  /** The buffer that is being filled: the header, or the frame after it. */
  #filling = this.#header;
  #filled = 0;

  /**
   * Yields the frames that a chunk completes. If a frame is too long, it throws before allocating memory for
   * it.
   */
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
