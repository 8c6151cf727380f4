/** Converts the times that a game gives into whole milliseconds from 0 up, as prediction requires. */
export class TimeSanitizer {
  #lastMs = 0;

  /** A time that is not finite is replaced by the last finite one. */
  read(nowMs: number): number {
    if (Number.isFinite(nowMs)) this.#lastMs = Math.max(Math.floor(nowMs), 0);
    return this.#lastMs;
  }
}
