/** Turns the times that a game gives into whole milliseconds from 0, which is all that prediction takes. */
export class TimeSanitizer {
  #lastMs = 0;

  /** For a time that is not finite, it is the last one that was. */
  read(nowMs: number): number {
    if (Number.isFinite(nowMs)) this.#lastMs = Math.max(Math.floor(nowMs), 0);
    return this.#lastMs;
  }
}
