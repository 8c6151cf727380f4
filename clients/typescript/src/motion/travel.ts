// A unit's position as a function of time.

import type { Gait } from "../gen/waystride/v1/client_pb.js";
import { max, min } from "../numbers.js";
import type { Vec3 } from "../vectors.js";
import type { Route } from "./route.js";
import type { Ground } from "./rules.js";
import type { GaitState } from "./gait-state.js";

/** A trip that a unit is about to make. */
export interface Plan {
  readonly route: Route;
  readonly gaitState: GaitState;
  /** The time at which the unit stops, wherever it is on the route. */
  readonly haltMs?: number;
}

/**
 * A plan in progress, as a series of stretches that each have one speed.
 *
 * Each stretch begins at the exact moment when the previous one ends, and positions are computed from that
 * moment. So the result does not depend on how often or how late it is queried. A motion never changes a
 * route or a gait state in place, so several motions can be made from one plan.
 */
export class Motion {
  route: Route;
  /** The multiplier for the gaits' speeds. */
  pace: number;
  speed = 0;
  /** When this stretch began. For a unit that stands, when it arrived. */
  sinceMs: number;
  /** The distance at which the unit will stop, if its speed does not change. */
  end = 0;
  readonly #haltMs: number | undefined;
  /** The distance at which this stretch began, and the gait state there. */
  #from = 0;
  #gaitState: GaitState;
  /** The distance at which this stretch ends, and the gait state after it. */
  #until = 0;
  #next: GaitState;

  constructor(plan: Plan, pace: number, nowMs: number, ground: Ground) {
    this.route = plan.route;
    this.pace = pace;
    this.sinceMs = nowMs;
    this.#haltMs = plan.haltMs;
    this.#gaitState = this.#next = plan.gaitState;
    this.#lookAhead(ground);
  }

  /**
   * Computes the stretch that begins at `from`. The loop repeats only if the gait state changes without any
   * movement.
   */
  #lookAhead(ground: Ground): void {
    for (;;) {
      // Round down to whole centimetres a second. That is what observers receive, and it never exceeds the
      // allowed speed.
      this.speed = Math.floor(this.#gaitState.speed(ground.rules, this.pace) * 100 + 1e-6) / 100;
      this.end = this.route.length;
      if (this.#haltMs !== undefined) {
        const left = (this.speed * (this.#haltMs - this.sinceMs)) / 1000;
        this.end = min(this.end, this.#from + (left > 0.001 ? left : 0));
      }
      this.#next = this.#gaitState.copy();
      if (this.#from >= this.end && this.#gaitState.isDashing) {
        // A dash ends with its route.
        this.#next.setDash(undefined);
      } else {
        this.#until = this.#next.walk(this.route, this.#from, this.end, ground);
        if (this.#until > this.#from || this.#next.equals(this.#gaitState)) return;
      }
      this.#gaitState = this.#next;
    }
  }

  /** Advances past every stretch that has ended by now. */
  catchUp(nowMs: number, ground: Ground): void {
    while (this.isMoving && this.speed > 0) {
      const endMs = this.sinceMs + ((this.#until - this.#from) / this.speed) * 1000;
      if (!(endMs <= nowMs)) return;
      this.sinceMs = endMs;
      this.#from = this.#until;
      this.#gaitState = this.#next;
      this.#lookAhead(ground);
    }
  }

  /** Changes the pace from now on, and keeps the route. Call {@link catchUp} first. */
  alter(nowMs: number, pace: number, ground: Ground): void {
    if (this.isMoving) {
      this.#gaitState = this.gaitState(nowMs, ground);
      this.#from = this.distance(nowMs);
      this.sinceMs = nowMs;
    } else if (this.#from < this.route.length && this.speed === 0) {
      this.sinceMs = nowMs;
    }
    this.pace = pace;
    this.#lookAhead(ground);
  }

  /**
   * Ends the route at a distance, or at the unit's position if it has already passed that distance. Call
   * {@link catchUp} first.
   */
  cut(distance: number, nowMs: number, ground: Ground): void {
    this.alter(nowMs, this.pace, ground);
    this.route = this.route.cut(max(distance, this.#from));
    this.#from = min(this.#from, this.route.length);
    this.#lookAhead(ground);
  }

  /** Whether some of the route is still ahead, even if the speed is 0 for now. */
  get isMoving(): boolean {
    return this.#from < this.end;
  }

  get gait(): Gait {
    return this.#gaitState.gait;
  }

  get flies(): boolean {
    return this.#gaitState.flies;
  }

  get isDashing(): boolean {
    return this.#gaitState.isDashing;
  }

  /** The distance along the route at a time in this stretch. */
  distance(timeMs: number): number {
    return min(this.#until, this.#from + (this.speed * max(timeMs - this.sinceMs, 0)) / 1000);
  }

  position(timeMs: number): Vec3 {
    return this.route.position(this.distance(timeMs));
  }

  /** The gait state at a time in this stretch. The result is a copy, which the caller may keep. */
  gaitState(timeMs: number, ground: Ground): GaitState {
    return this.#gaitState.after(this.route, this.#from, this.distance(timeMs), ground);
  }
}
