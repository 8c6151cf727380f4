// Where a session connects next, when, and as whom.

import { create } from "@bufbuild/protobuf";
import {
  type Closed,
  Closed_Reason as Reason,
  type Hello,
  HelloSchema,
} from "../../gen/waystride/v1/client_pb.js";
import { clamp, toUint32 } from "../../numbers.js";
import { VERSION } from "../../wire.js";
import type { Options } from "./types.js";

/** The wait after a first failure, which doubles up to the longest. Each is cut by up to half. */
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 5000;
/** How many redirects and expired tokens in one run of failures are acted on with no wait. */
const FREE_HOPS = 4;
/** How often an address from a redirect may fail before one that it was given is tried again. */
const MAX_MISSES = 3;
/** A connection that ends sooner than this after its Welcome is one more failure in a row. */
const STEADY_MS = 1000;
/** The troubles that pass by themselves. */
const PASSING = [Reason.TOO_SLOW, Reason.IDLE, Reason.SHUTDOWN, Reason.FULL];

export class Redial {
  readonly options: Options;
  /** The addresses that it was given, and which of them is next. */
  readonly #homes: string[];
  #turn = 0;
  /** Where a redirect has sent the player. */
  #detour: { address: string; ticket: string; misses: number } | undefined;
  #resume: Uint8Array;
  /** When the present connection was first welcomed. */
  #welcomedMs: number | undefined;
  /** Those in a row, and when the first of them was. */
  #failures = 0;
  #failingSinceMs = 0;
  /** How many of them were redirects and expired tokens. */
  #hops = 0;

  constructor(homes: string, options: Options) {
    this.options = options;
    this.#homes = homes.split(",").map((home) => home.trim());
    this.#resume = options.hello.resume ?? new Uint8Array();
  }

  get address(): string {
    return this.#detour?.address ?? this.#homes[this.#turn];
  }

  hello(): Hello {
    const hello = create(HelloSchema, this.options.hello);
    return {
      ...hello,
      protocol: VERSION,
      resume: this.#detour?.ticket ? new Uint8Array() : this.#resume,
      ticket: this.#detour?.ticket || hello.ticket,
    };
  }

  noteWelcome(resume: Uint8Array, nowMs: number): void {
    this.#resume = resume;
    this.#welcomedMs ??= nowMs;
    this.#detour &&= { address: this.#detour.address, ticket: "", misses: 0 };
  }

  /** When to connect again, if at all, after a connection ended with or without a word. */
  retryAt(closed: Closed | undefined, nowMs: number): number | undefined {
    if (nowMs >= (this.#welcomedMs ?? Infinity) + STEADY_MS) this.#failures = 0;
    this.#welcomedMs = undefined;
    if (this.#failures++ === 0) [this.#failingSinceMs, this.#hops] = [nowMs, 0];
    const next = this.#reroute(closed);
    if (next === "never" || nowMs - this.#failingSinceMs > this.options.giveUpMs) return undefined;
    const isFree = next === "hop" && ++this.#hops <= FREE_HOPS;
    const usualMs = isFree ? 0 : Math.min(FIRST_WAIT_MS * 2 ** (this.#failures - 1), LONGEST_WAIT_MS);
    const spread = clamp(this.options.spread, 0, 1) || 0;
    return nowMs + toUint32((usualMs * (1 + spread)) / 2) + (closed?.retryAfterMs ?? 0);
  }

  /** Whether another try cannot help, is the same again, or is of another kind. */
  #reroute(closed: Closed | undefined): "never" | "again" | "hop" {
    if (closed?.reason === Reason.REDIRECT) {
      this.#detour = { address: closed.address || this.address, ticket: closed.ticket, misses: 0 };
      // Its token is kept for the case that the ticket fails.
      if (!closed.ticket) this.#resume = new Uint8Array();
    } else if (closed?.reason === Reason.RESUME_EXPIRED) {
      this.#detour = undefined;
      this.#resume = new Uint8Array();
    } else if (closed?.reason === Reason.UNAUTHORIZED && this.#detour) {
      this.#detour = undefined;
    } else if (closed?.retryAfterMs === 0 && !PASSING.includes(closed.reason)) {
      return "never";
    } else {
      if (!this.#detour) this.#turn = (this.#turn + 1) % this.#homes.length;
      else if (++this.#detour.misses > MAX_MISSES) this.#detour = undefined;
      return "again";
    }
    return "hop";
  }
}
