// Gaits: how the ground that a unit covers decides its speed.
//
// Everything here goes by distance and nothing by time, so the client and the server find each change
// of gait at the same spot, whenever they get to it.

import { Gait } from "../gen/waystride/v1/client_pb.js";
import { min } from "../numbers.js";
import { has, type Passage, Surface } from "../terrain/relief.js";
import { stretches } from "../terrain/sweep.js";
import type { Route } from "./route.js";
import type { Ground, Rules } from "./rules.js";

/** Less than this is rounding, as when a walk resumes exactly on a border. */
const NEGLIGIBLE = 1e-6;

/** Travel at a speed of its own: a dash, a knock-back or a pull. */
export interface Dash {
  readonly metres: number;
  readonly speed: number;
}

/** How a route gets from cell to cell: one way for its first metres, and another after them. */
export interface Passages {
  readonly first: Passage;
  readonly metres: number;
  readonly later: Passage;
}

export const allBy = (passage: Passage): Passages => ({ first: passage, metres: Infinity, later: passage });

export const passageAt = (passages: Passages, distance: number): Passage =>
  distance < passages.metres ? passages.first : passages.later;

/** A unit's gait, and what it takes to tell where that will change. Copy one before changing another's. */
export class GaitState {
  private onFoot = Gait.RUN;
  /** Unbroken travel towards a sprint. */
  private runUp = 0;
  /** Set for a short trip. */
  private holdsBack = false;
  /** The distance for which a jump still keeps the unit off the ground. */
  private air = 0;
  /** The y of the floor that its last jump left, and when no late request can be part of that. */
  private tookOffY = 0;
  private airUntilMs = 0;
  private dashMetres = 0;
  private dashSpeed = 0;
  readonly flies: boolean;

  /** The stride of a unit that has just been put on a surface, or in the sky. */
  constructor(surface: Surface = Surface.DRY, flies = false) {
    if (has(surface, Surface.DEEP)) this.onFoot = Gait.SWIM;
    this.flies = flies;
  }

  copy(): GaitState {
    return Object.assign(new GaitState(), this);
  }

  equals(other: GaitState): boolean {
    return (Object.keys(this) as (keyof GaitState)[]).every((field) => this[field] === other[field]);
  }

  get gait(): Gait {
    return this.flies ? Gait.FLY : this.onFoot;
  }

  get isDashing(): boolean {
    return this.dashMetres > 0;
  }

  /** Whether standing still would lose it anything. */
  get hasMomentum(): boolean {
    return this.runUp > 0 || this.onFoot === Gait.SPRINT;
  }

  speed(rules: Rules, pace: number): number {
    return this.isDashing ? this.dashSpeed : rules.speeds[this.gait] * pace;
  }

  /** How it travels when it is not in a jump: by `onFoot`, unless it flies. */
  passage(onFoot: Passage): Passage {
    return this.flies ? "fly" : onFoot;
  }

  /** How it travels in its last jump. */
  jump(rules: Rules): Passage {
    return { top: this.tookOffY + rules.jumpMaxHeight };
  }

  /** The most that it can do from here: what is left of a jump, and then falls. */
  passages(nowMs: number, rules: Rules): Passages {
    return this.air > 0 && nowMs <= this.airUntilMs
      ? { first: this.jump(rules), metres: this.air, later: "drop" }
      : allBy(this.passage("drop"));
  }

  setDash(dash: Dash | undefined): void {
    this.dashMetres = dash?.metres ?? 0;
    this.dashSpeed = dash?.speed ?? 0;
  }

  /** Ends a sprint, and the run-up to one. */
  halt(): void {
    this.runUp = 0;
    if (this.onFoot === Gait.SPRINT) this.onFoot = Gait.RUN;
  }

  /** Begins a trip on the ground. `trip` is its whole length, if that is known. */
  setOff(trip: number | undefined, rules: Rules): void {
    this.holdsBack = trip !== undefined && trip < rules.sprintMinTrip;
    if (this.holdsBack) this.halt();
  }

  /** Keeps the gait, whatever lies below, until a landing or for as far as a jump can carry. */
  takeOff(floorY: number, multiplier: number, nowMs: number, rules: Rules): void {
    this.tookOffY = floorY;
    this.airUntilMs = nowMs + rules.jumpMaxMs + rules.maxLagMs;
    this.air = (rules.speeds[this.gait] * multiplier * rules.jumpMaxMs) / 1000;
  }

  /** Puts its feet on a surface, which may start or end a swim, or end a sprint. */
  land(surface: Surface): void {
    this.air = 0;
    if (has(surface, Surface.DEEP)) this.onFoot = Gait.SWIM;
    else if (this.onFoot === Gait.SWIM && !has(surface, Surface.SHALLOW)) this.onFoot = Gait.RUN;
    if (!this.buildsUp(surface)) this.halt();
  }

  /** Takes the gait for going on over a surface. */
  private touch(surface: Surface, rules: Rules): void {
    if (this.air > 0) return;
    this.land(surface);
    const ready = this.runUp >= rules.sprintDistance - NEGLIGIBLE;
    if (ready && this.buildsUp(surface) && !has(surface, Surface.SHALLOW)) this.onFoot = Gait.SPRINT;
  }

  private buildsUp(surface: Surface): boolean {
    return !this.flies && this.onFoot !== Gait.SWIM && !this.holdsBack && !has(surface, Surface.NO_SPRINT);
  }

  /** Goes up to `most` metres over one surface, but not past a point where `touch` has news. */
  private step(most: number, surface: Surface, rules: Rules): number {
    let step = most;
    const toSprint = this.buildsUp(surface) ? rules.sprintDistance - this.runUp : 0;
    for (const left of [this.air, this.dashMetres, toSprint]) {
      if (left > NEGLIGIBLE) step = min(step, left);
    }
    if (this.buildsUp(surface)) this.runUp += step;
    const after = (left: number) => (left - step > NEGLIGIBLE ? left - step : 0);
    this.air = after(this.air);
    this.dashMetres = after(this.dashMetres);
    return step;
  }

  /** Walks a route from one distance until the speed changes, or to `to`. Returns where that is. */
  walk(route: Route, from: number, to: number, { terrain, rules }: Ground): number {
    const { gait, isDashing } = this;
    for (const leg of route.legs(from, to)) {
      for (const [surface, first, last] of stretches(terrain, leg.from, leg.to)) {
        const end = leg.start + last * leg.length;
        for (let at = leg.start + first * leg.length; end - at > NEGLIGIBLE;) {
          this.touch(surface, rules);
          if (this.gait !== gait) return at;
          at += this.step(end - at, surface, rules);
          if (isDashing && !this.isDashing) return min(at, to);
        }
      }
    }
    return to;
  }

  /** This stride once it has gone along a route from one distance to another, through any changes of gait. */
  after(route: Route, from: number, to: number, ground: Ground): GaitState {
    const gaitState = this.copy();
    for (let at = from; at < to;) at = gaitState.walk(route, at, to, ground);
    return gaitState;
  }
}
