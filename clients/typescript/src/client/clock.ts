// Estimates the scene's clock from the times in the server's frames.

import { clamp, max } from "../numbers.js";

/** The length of a sampling window. A frame affects the estimate for between one and two windows. */
const WINDOW_MS = 5000;
/**
 * The clock moves to a new estimate gradually. It runs at most this fraction faster or slower than the
 * client's clock.
 */
const SLEW = 0.1;
/** If a new estimate is more than this far ahead, the clock jumps to it at once. */
const JUMP_MS = 1000;

/**
 * An estimate of the scene's time, based on the recent frame that arrived with the least delay. It never goes
 * back.
 */
export class Clock {
  /** The scene's time minus the client's time, as it was at the client's time `sinceMs`. */
  #offsetMs = 0;
  #sinceMs = 0;
  /**
   * The largest offset of any frame in the current window and in the previous one, and when the current
   * window began.
   */
  #best: { present: number; last: number; openedMs: number } | undefined;
  #roundTripMs: number | undefined;

  /** Updates the estimate with a frame's time. A time of 0 does not come from a scene, and is ignored. */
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

  /** Converts a time on the client's clock to the scene's clock. */
  timeMs(nowMs: number): number {
    return nowMs + this.#offset(nowMs);
  }

  /** A moving average of the pings' round-trip time. There is none until the first pong arrives. */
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
