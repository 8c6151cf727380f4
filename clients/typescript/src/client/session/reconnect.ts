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
const IMMEDIATE_REROUTES = 4;
/** How often an address from a redirect may fail before one that it was given is tried again. */
const MAX_REDIRECT_FAILURES = 3;
/** A connection that ends sooner than this after its Welcome is one more failure in a row. */
const STEADY_MS = 1000;
/** The troubles that pass by themselves. */
const TEMPORARY = [Reason.TOO_SLOW, Reason.IDLE, Reason.SHUTDOWN, Reason.FULL];

export class Reconnect {
  readonly options: Options;
  /** The addresses that it was given, and which of them is next. */
  readonly #addresses: string[];
  #nextAddress = 0;
  /** Where a redirect has sent the player. */
  #redirect: { address: string; ticket: string; failures: number } | undefined;
  #resume: Uint8Array;
  /** When the present connection was first welcomed. */
  #welcomedMs: number | undefined;
  /** Those in a row, and when the first of them was. */
  #failures = 0;
  #failingSinceMs = 0;
  /** How many of them were redirects and expired tokens. */
  #reroutes = 0;

  constructor(addresses: string, options: Options) {
    this.options = options;
    this.#addresses = addresses.split(",").map((address) => address.trim());
    this.#resume = options.hello.resume ?? new Uint8Array();
  }

  get address(): string {
    return this.#redirect?.address ?? this.#addresses[this.#nextAddress];
  }

  hello(): Hello {
    const hello = create(HelloSchema, this.options.hello);
    return {
      ...hello,
      protocol: VERSION,
      resume: this.#redirect?.ticket ? new Uint8Array() : this.#resume,
      ticket: this.#redirect?.ticket || hello.ticket,
    };
  }

  noteWelcome(resume: Uint8Array, nowMs: number): void {
    this.#resume = resume;
    this.#welcomedMs ??= nowMs;
    this.#redirect &&= { address: this.#redirect.address, ticket: "", failures: 0 };
  }

  /** When to connect again, if at all, after a connection ended with or without a word. */
  retryAt(closed: Closed | undefined, nowMs: number): number | undefined {
    if (nowMs >= (this.#welcomedMs ?? Infinity) + STEADY_MS) this.#failures = 0;
    this.#welcomedMs = undefined;
    if (this.#failures++ === 0) [this.#failingSinceMs, this.#reroutes] = [nowMs, 0];
    const next = this.#reroute(closed);
    if (next === "never" || nowMs - this.#failingSinceMs > this.options.giveUpMs) return undefined;
    const isImmediate = next === "reroute" && ++this.#reroutes <= IMMEDIATE_REROUTES;
    const usualMs = isImmediate ? 0 : Math.min(FIRST_WAIT_MS * 2 ** (this.#failures - 1), LONGEST_WAIT_MS);
    const spread = clamp(this.options.spread, 0, 1) || 0;
    return nowMs + toUint32((usualMs * (1 + spread)) / 2) + (closed?.retryAfterMs ?? 0);
  }

  /** Whether another try cannot help, is the same again, or is of another kind. */
  #reroute(closed: Closed | undefined): "never" | "again" | "reroute" {
    if (closed?.reason === Reason.REDIRECT) {
      this.#redirect = { address: closed.address || this.address, ticket: closed.ticket, failures: 0 };
      // Its token is kept for the case that the ticket fails.
      if (!closed.ticket) this.#resume = new Uint8Array();
    } else if (closed?.reason === Reason.RESUME_EXPIRED) {
      this.#redirect = undefined;
      this.#resume = new Uint8Array();
    } else if (closed?.reason === Reason.UNAUTHORIZED && this.#redirect) {
      this.#redirect = undefined;
    } else if (closed?.retryAfterMs === 0 && !TEMPORARY.includes(closed.reason)) {
      return "never";
    } else {
      if (!this.#redirect) this.#nextAddress = (this.#nextAddress + 1) % this.#addresses.length;
      else if (++this.#redirect.failures > MAX_REDIRECT_FAILURES) this.#redirect = undefined;
      return "again";
    }
    return "reroute";
  }
}
