// The scene's clock, as a client makes it out from its frames.

import { clamp, max } from "../numbers.js";

/** A frame stops counting between one and two of these after it came. */
const WINDOW_MS = 5000;
/** How much faster or slower than the client's own clock it runs while it takes up a new estimate. */
const SLEW = 0.1;
/** An estimate this far ahead is jumped to. */
const JUMP_MS = 1000;

/** The scene's time as news of it arrives over the quickest recent trip. It never goes back. */
export class Clock {
  /** The scene's time less the client's, at `sinceMs`. */
  #offsetMs = 0;
  #sinceMs = 0;
  /** The largest offsets of frames in this window and the last, and when this one opened. */
  #best: { present: number; last: number; openedMs: number } | undefined;
  #roundTripMs: number | undefined;

  /** Takes in a frame's time. A time of 0 is no scene's, and is ignored. */
  addSample(timeMs: number, nowMs: number): void {
    const sample = timeMs - nowMs;
    if (timeMs === 0 || !Number.isFinite(sample)) return;
    const best = this.#best;
    const offsetMs = this.#offset(nowMs);
    this.#offsetMs = !best || sample > offsetMs + JUMP_MS ? sample : offsetMs;
    this.#sinceMs = nowMs;
    if (best && nowMs < best.openedMs + WINDOW_MS) best.present = max(best.present, sample);
    else this.#best = { present: sample, last: best?.present ?? sample, openedMs: nowMs };
  }

  #offset(nowMs: number): number {
    if (!this.#best) return 0;
    const most = SLEW * max(nowMs - this.#sinceMs, 0);
    return this.#offsetMs + clamp(max(this.#best.present, this.#best.last) - this.#offsetMs, -most, most);
  }

  /** The scene's time at a time on the client's own clock. */
  timeMs(nowMs: number): number {
    return nowMs + this.#offset(nowMs);
  }

  /** A running mean of how long pings take, once one has been answered. */
  get roundTripMs(): number | undefined {
    return this.#roundTripMs;
  }

  /** @internal */
  noteRoundTrip(takenMs: number): void {
    const mean = this.#roundTripMs ?? takenMs;
    this.#roundTripMs = mean + (takenMs - mean) / 4;
  }

  /** @deprecated Use {@link addSample}. */
  hear(timeMs: number, nowMs: number): void {
    this.addSample(timeMs, nowMs);
  }
}
