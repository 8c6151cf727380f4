// Pings, which keep a connection open, time it, and show when it is dead.

import { create } from "@bufbuild/protobuf";
import { PingRequestSchema } from "../../gen/waystride/v1/client_pb.js";
import type { Request } from "../../wire.js";

/** From a pong to the next ping. */
const PERIOD_MS = 5000;
/** How long nothing at all may come while a ping is out. */
export const SILENCE_MS = 5000;

export class Heartbeat {
  receivedMs = 0;
  #nonce = 0;
  #dueMs = 0;
  /** When the ping that is out was sent. */
  #sentMs: number | undefined;

  /** Has the next ping go at once, since one that is out may never be answered. */
  restart(): void {
    this.#dueMs = 0;
    this.#sentMs = undefined;
  }

  poll(nowMs: number): Request | undefined {
    if (nowMs < this.#dueMs) return undefined;
    // One that other news has kept waiting is replaced, or the server would hear nothing.
    this.#nonce = (this.#nonce + 1) >>> 0;
    this.#sentMs = nowMs;
    this.#dueMs = nowMs + 2 * SILENCE_MS;
    return { case: "ping", value: create(PingRequestSchema, { nonce: this.#nonce }) };
  }

  /** How long the ping took, if this answers the one that is out. */
  handlePong(nonce: number, nowMs: number): number | undefined {
    const sentMs = this.#sentMs;
    if (sentMs === undefined || nonce !== this.#nonce) return undefined;
    this.#sentMs = undefined;
    this.#dueMs = nowMs + PERIOD_MS;
    return Math.max(nowMs - sentMs, 0);
  }

  isDead(nowMs: number): boolean {
    return this.#sentMs !== undefined && nowMs >= Math.max(this.#sentMs, this.receivedMs) + SILENCE_MS;
  }
}
