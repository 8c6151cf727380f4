// A mobile link, as `src/bots/link.rs` models it, around a real transport.

import type { Transport } from "@waystride/client";

const DELAY_MS = 150;
/** The mean of an exponential extra delay, which is cut off at five times that. */
const JITTER_MS = 50;
/** A stall lasts from a quarter of this to all of it. */
const STALL_MS = 1500;
/** The mean time from one stall to the next. */
const STALL_EVERY_MS = 20_000;

/** Numbers from 0 up to 1, by a linear congruential generator. */
export function seeded(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b9);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Delivers what it is given, late and in order. It holds what was sent within one stall and delay. */
class Direction {
  /** How many deliveries a stall has held up. */
  stalled = 0;
  readonly #random: () => number;
  #stall: { startMs: number; endMs: number };
  readonly #inFlight: { dueMs: number; deliver: () => void }[] = [];

  constructor(seed: number) {
    this.#random = seeded(seed);
    const startMs = performance.now() + 3000 + 8000 * this.#random();
    this.#stall = { startMs, endMs: startMs + STALL_MS };
  }

  #exponential(): number {
    return -Math.log(1 - this.#random());
  }

  send(deliver: () => void): void {
    const nowMs = performance.now();
    // The first stall comes early, has the maximum length, and waits for traffic, so that every test has one.
    if (this.stalled === 0 && nowMs >= this.#stall.startMs)
      this.#stall = { startMs: nowMs, endMs: nowMs + STALL_MS };
    while (this.#stall.endMs <= nowMs) {
      const startMs = this.#stall.endMs + this.#exponential() * STALL_EVERY_MS;
      this.#stall = { startMs, endMs: startMs + STALL_MS * (0.25 + 0.75 * this.#random()) };
    }
    const isStalled = nowMs >= this.#stall.startMs;
    if (isStalled) this.stalled++;
    const dueMs =
      (isStalled ? this.#stall.endMs : nowMs) + DELAY_MS + JITTER_MS * Math.min(this.#exponential(), 5);
    if (this.#inFlight.push({ dueMs, deliver }) === 1) this.#pump();
  }

  #pump(): void {
    while (this.#inFlight.length > 0) {
      const waitMs = this.#inFlight[0].dueMs - performance.now();
      if (waitMs > 0) {
        setTimeout(() => this.#pump(), Math.ceil(waitMs));
        return;
      }
      this.#inFlight.shift()?.deliver();
    }
  }
}

export class MobileLink {
  readonly up: Direction;
  readonly down: Direction;
  readonly transport: Transport;
  /** Breaks the current connection without telling the server. */
  cut: () => void = () => undefined;

  constructor(inner: Transport, seed: number) {
    const up = (this.up = new Direction(2 * seed));
    const down = (this.down = new Direction(2 * seed + 1));
    this.transport = (address, listener) => {
      const socket = inner(address, {
        frame: (bytes) => down.send(() => listener.frame(bytes)),
        closed: (cause) => down.send(() => listener.closed(cause)),
      });
      this.cut = () => {
        socket.close();
        listener.closed("the link was cut");
      };
      return {
        send: (frame) => up.send(() => socket.send(frame)),
        close: () => up.send(() => socket.close()),
      };
    };
  }
}
