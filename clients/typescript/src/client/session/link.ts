// A session's side of its connection: what it hears, what it sends, and what it does when that ends.

import { create } from "@bufbuild/protobuf";
import {
  type Closed,
  Closed_Reason,
  GoodbyeSchema,
  type ServerFrame,
  type Welcome,
} from "../../gen/waystride/v1/client_pb.js";
import { findMap } from "../../numbers.js";
import type { Terrain } from "../../terrain/terrain.js";
import { known, messageOf, type Request } from "../../wire.js";
import { Clock } from "../clock.js";
import { View } from "../view.js";
import { Atlas } from "./atlas.js";
import { Backlog, type Crew } from "./crew.js";
import { Pulse, SILENCE_MS } from "./pulse.js";
import type { Redial } from "./redial.js";
import type { Action } from "./types.js";

/** From connecting to the Welcome. */
const JOIN_MS = 10_000;

type Phase =
  /** Until it is time to connect, and then until it is too late for a Welcome. */
  | { readonly name: "waiting" | "joining"; readonly untilMs: number }
  | { readonly name: "loading"; readonly backlog: Backlog }
  | { readonly name: "playing"; readonly crew: Crew }
  | { readonly name: "ended" };

/** The detail is escaped, so that a server cannot forge a line in a log. */
function describe({ reason, detail }: Closed): string {
  const label = Closed_Reason[known(Closed_Reason, reason)].toLowerCase();
  return `the server closed the connection (${label}): ${JSON.stringify(detail).slice(1, -1)}`;
}

export class Link {
  readonly redial: Redial;
  readonly atlas = new Atlas();
  readonly view = new View();
  phase: Phase = { name: "waiting", untilMs: 0 };
  clock = new Clock();
  actions: Action[] = [];
  welcome: Welcome | undefined;
  trouble: string | undefined;
  closed: Closed | undefined;
  readonly #pulse = new Pulse();

  constructor(redial: Redial) {
    this.redial = redial;
  }

  get isInScene(): boolean {
    return this.phase.name === "loading" || this.phase.name === "playing";
  }

  get #isConnected(): boolean {
    return this.isInScene || this.phase.name === "joining";
  }

  renderMs(nowMs: number): number {
    return this.clock.timeMs(nowMs) - this.redial.options.delayMs;
  }

  hear(frame: ServerFrame, nowMs: number): void {
    if (!this.#isConnected) return;
    this.#pulse.heardMs = nowMs;
    let terrain: Terrain | undefined;
    for (const { kind: event } of frame.events) {
      if (event.case === "closed") {
        this.#fail(describe(event.value), event.value, nowMs);
        return;
      } else if (event.case === "welcome") {
        this.#enter(event.value, nowMs);
        terrain = this.atlas.find(event.value.terrainHash);
      } else if (event.case === "pong") {
        const takenMs = this.#pulse.hearPong(event.value.nonce, nowMs);
        if (takenMs !== undefined) this.clock.noteRoundTrip(takenMs);
      } else if (event.case === "terrain" && !terrain && this.phase.name === "loading") {
        try {
          terrain = this.atlas.hear(event.value);
        } catch (error) {
          this.leave();
          this.trouble = messageOf(error);
          return;
        }
      }
    }
    this.clock.hear(Number(frame.timeMs), nowMs);
    const error = this.view.blend(frame, this.renderMs(nowMs));
    const { phase } = this;
    if (error) {
      // A new connection starts with a fresh view.
      this.lose(error.message, nowMs);
    } else if (phase.name === "playing") {
      phase.crew.hear(frame, nowMs);
    } else if (phase.name === "loading") {
      const fits = phase.backlog.keep(frame, nowMs);
      if (terrain) this.phase = { name: "playing", crew: phase.backlog.replay(terrain) };
      else if (!fits) this.lose("too much happened while the terrain was on its way", nowMs);
    }
  }

  #enter(welcome: Welcome, nowMs: number): void {
    this.redial.noteWelcome(welcome.resume, nowMs);
    this.#pulse.restart();
    this.phase = { name: "loading", backlog: new Backlog(welcome, nowMs) };
    this.welcome = welcome;
    this.clock = new Clock();
    this.trouble = this.closed = undefined;
  }

  lose(cause: string, nowMs: number): void {
    if (this.#isConnected) this.#fail(cause, undefined, nowMs);
  }

  #fail(cause: string, closed: Closed | undefined, nowMs: number): void {
    const untilMs = this.redial.retryAt(closed, nowMs);
    this.phase = untilMs === undefined ? { name: "ended" } : { name: "waiting", untilMs };
    this.trouble = cause;
    this.closed = closed;
    this.actions = [{ kind: "disconnect" }];
  }

  leave(): void {
    if (this.#isConnected) {
      this.actions.push(
        { kind: "send", request: { case: "goodbye", value: create(GoodbyeSchema) } },
        { kind: "disconnect" },
      );
    }
    this.phase = { name: "ended" };
    this.trouble = this.closed = undefined;
  }

  poll(nowMs: number): Action | undefined {
    const { phase, redial } = this;
    if (phase.name === "waiting" && nowMs >= phase.untilMs) {
      this.phase = { name: "joining", untilMs: nowMs + JOIN_MS };
      const request = { case: "hello", value: redial.hello() } as const;
      this.actions.push({ kind: "connect", address: redial.address }, { kind: "send", request });
    } else if (phase.name === "joining" && nowMs >= phase.untilMs) {
      this.lose(`no Welcome came within ${JOIN_MS / 1000} s`, nowMs);
    } else if (this.isInScene && this.#pulse.isDead(nowMs)) {
      this.lose(`the server has been silent for ${SILENCE_MS / 1000} s`, nowMs);
    }
    if (this.actions.length > 0) return this.actions.shift();
    const request = this.#dueRequest(nowMs);
    return request && { kind: "send", request };
  }

  #dueRequest(nowMs: number): Request | undefined {
    const { phase } = this;
    if (phase.name === "loading") return this.atlas.poll(nowMs) ?? this.#pulse.poll(nowMs);
    if (phase.name !== "playing") return undefined;
    return findMap(phase.crew.pilots, (pilot) => pilot.poll(nowMs)) ?? this.#pulse.poll(nowMs);
  }
}
