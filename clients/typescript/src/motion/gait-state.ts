// Gaits: how the ground that a unit crosses decides its speed.
//
// Gaits change with distance, never with time. So the client and the server find each change at the same
// place, even if they compute it at different times.

import { Gait } from "../gen/waystride/v1/client_pb.js";
import { min } from "../numbers.js";
import { has, type Passage, Surface } from "../terrain/relief.js";
import { stretches } from "../terrain/sweep.js";
import type { Route } from "./route.js";
import type { Ground, Rules } from "./rules.js";

/** A distance below this is a rounding error, for example when a walk continues from exactly on a border. */
const NEGLIGIBLE = 1e-6;

/** Movement at a fixed speed that does not depend on the gait: a dash, a knock-back or a pull. */
export interface Dash {
  readonly metres: number;
  readonly speed: number;
}

/** How a route gets from cell to cell: with one passage for its first metres, and with another after them. */
export interface Passages {
  readonly first: Passage;
  readonly metres: number;
  readonly later: Passage;
}

export const allBy = (passage: Passage): Passages => ({ first: passage, metres: Infinity, later: passage });

export const passageAt = (passages: Passages, distance: number): Passage =>
  distance < passages.metres ? passages.first : passages.later;

/**
 * A unit's gait, and the state needed to find where it will change. Copy it before you change it, if other
 * code shares it.
 */
export class GaitState {
  private onFoot = Gait.RUN;
  /** The distance travelled without stopping, which counts towards a sprint. */
  private runUp = 0;
  /** Set for a short trip, on which the unit does not sprint. */
  private holdsBack = false;
  /** The distance for which a jump still keeps the unit off the ground. */
  private air = 0;
  /**
   * The y of the floor where the last jump started, and the time after which no late request can belong to
   * that jump.
   */
  private tookOffY = 0;
  private airUntilMs = 0;
  private dashMetres = 0;
  private dashSpeed = 0;
  readonly flies: boolean;

  /** The gait state of a unit that has just been placed on a surface, or in the air if it flies. */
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

  /** Whether stopping would cost the unit its sprint, or its progress towards one. */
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

  /** The most permissive passages from here: the rest of a jump, and after that drops off ledges. */
  passages(nowMs: number, rules: Rules): Passages {
    return this.air > 0 && nowMs <= this.airUntilMs
      ? { first: this.jump(rules), metres: this.air, later: "drop" }
      : allBy(this.passage("drop"));
  }

  setDash(dash: Dash | undefined): void {
    this.dashMetres = dash?.metres ?? 0;
    this.dashSpeed = dash?.speed ?? 0;
  }

  /** Ends a sprint, and resets the progress towards one. */
  halt(): void {
    this.runUp = 0;
    if (this.onFoot === Gait.SPRINT) this.onFoot = Gait.RUN;
  }

  /** Begins a trip on the ground. `trip` is its whole length, if that is known. */
  setOff(trip: number | undefined, rules: Rules): void {
    this.holdsBack = trip !== undefined && trip < rules.sprintMinTrip;
    if (this.holdsBack) this.halt();
  }

  /**
   * Starts a jump. The unit keeps its gait over any surface, until it lands or has gone as far as a jump can
   * go.
   */
  takeOff(floorY: number, multiplier: number, nowMs: number, rules: Rules): void {
    this.tookOffY = floorY;
    this.airUntilMs = nowMs + rules.jumpMaxMs + rules.maxLagMs;
    this.air = (rules.speeds[this.gait] * multiplier * rules.jumpMaxMs) / 1000;
  }

  /** Lands on a surface. That may start or end swimming, or end a sprint. */
  land(surface: Surface): void {
    this.air = 0;
    if (has(surface, Surface.DEEP)) this.onFoot = Gait.SWIM;
    else if (this.onFoot === Gait.SWIM && !has(surface, Surface.SHALLOW)) this.onFoot = Gait.RUN;
    if (!this.buildsUp(surface)) this.halt();
  }

  /** Sets the gait for moving on over a surface. */
  private touch(surface: Surface, rules: Rules): void {
    if (this.air > 0) return;
    this.land(surface);
    const ready = this.runUp >= rules.sprintDistance - NEGLIGIBLE;
    if (ready && this.buildsUp(surface) && !has(surface, Surface.SHALLOW)) this.onFoot = Gait.SPRINT;
  }

  private buildsUp(surface: Surface): boolean {
    return !this.flies && this.onFoot !== Gait.SWIM && !this.holdsBack && !has(surface, Surface.NO_SPRINT);
  }

  /**
   * Moves up to `most` metres over one surface. It stops early at a point where `touch` could change the
   * gait.
   */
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

  /**
   * Moves along a route from the distance `from`, until the speed changes or it reaches `to`. Returns the
   * distance reached.
   */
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

  /**
   * The gait state after moving along a route from one distance to another, including any changes of gait.
   */
  after(route: Route, from: number, to: number, ground: Ground): GaitState {
    const gaitState = this.copy();
    for (let at = from; at < to;) at = gaitState.walk(route, at, to, ground);
    return gaitState;
  }
}
