// The pilots of a player's units in one scene.

import {
  type SceneEvent,
  type ServerFrame,
  UnitControl_Mode,
  type Welcome,
} from "../../gen/waystride/v1/client_pb.js";
import type { Terrain } from "../../terrain/terrain.js";
import { Pilot } from "../pilot/pilot.js";

/** The most events kept for pilots that are waiting for the terrain. */
const MAX_BACKLOG = 2 ** 16;

/** What the pilots will have missed by the time that the terrain is there. */
export class Backlog {
  readonly #welcome: Welcome;
  readonly #sinceMs: number;
  readonly #own: Set<number>;
  readonly #frames: { readonly frame: ServerFrame; readonly heardMs: number }[] = [];
  #events = 0;

  constructor(welcome: Welcome, nowMs: number) {
    this.#welcome = welcome;
    this.#sinceMs = nowMs;
    this.#own = new Set([welcome.unit]);
  }

  /** Returns whether there was room. */
  keep(frame: ServerFrame, nowMs: number): boolean {
    const events = frame.events.filter(({ kind }) => this.#matters(kind));
    this.#events += events.length;
    if (events.length > 0) this.#frames.push({ frame: { ...frame, events }, heardMs: nowMs });
    return this.#events <= MAX_BACKLOG;
  }

  #matters(event: SceneEvent["kind"]): boolean {
    switch (event.case) {
      case "control":
        this.#own.add(event.value.unit);
        return true;
      case "motion":
        return this.#own.has(event.value.unit);
      case "enter": {
        const { motion, blocks } = event.value;
        return !motion || this.#own.has(motion.unit) || blocks.length > 0;
      }
      case "terrain":
      case "message":
      case "pong":
        return false;
      default:
        return true;
    }
  }

  replay(terrain: Terrain): Crew {
    const crew = new Crew(new Pilot(this.#welcome, terrain, this.#sinceMs));
    for (const { frame, heardMs } of this.#frames) crew.hear(frame, heardMs);
    return crew;
  }
}

export class Crew {
  /** The hero's, and then the others in the order of their ids. It is replaced, and never changed. */
  pilots: readonly Pilot[];

  constructor(hero: Pilot) {
    this.pilots = [hero];
  }

  hear(frame: ServerFrame, nowMs: number): void {
    for (const { kind } of frame.events) {
      if (kind.case !== "control") continue;
      const { unit, mode } = kind.value;
      const [hero, ...companions] = this.pilots;
      if (mode === UnitControl_Mode.RELEASED) {
        this.pilots = [hero, ...companions.filter((pilot) => pilot.unit !== unit)];
      } else if (!this.pilots.some((pilot) => pilot.unit === unit)) {
        this.pilots = [hero, ...[...companions, hero.companion(unit, nowMs)].sort((a, b) => a.unit - b.unit)];
      }
    }
    for (const pilot of this.pilots) pilot.hear(frame, nowMs);
    for (const pilot of this.pilots) pilot.findMount(this.pilots);
  }
}
