// The settings for gaits and routes.

import { Gait, type MovementRules } from "../gen/waystride/v1/client_pb.js";
import type { Terrain } from "../terrain/terrain.js";
import { metres } from "../wire.js";

/** The movement settings that prediction needs, in metres and metres a second. */
export interface Rules {
  /** The speed of each gait, before it is multiplied by the pace. */
  readonly speeds: Readonly<Record<Gait, number>>;
  /** How far a unit must travel without stopping before it sprints. */
  readonly sprintDistance: number;
  /** A trip known to be shorter than this is made without sprinting. */
  readonly sprintMinTrip: number;
  /** The longest stall that an honest client's link is expected to have. */
  readonly maxLagMs: number;
  /** How far from its route a claim may lie. */
  readonly tolerance: number;
  /** How far into a wall a claim or a route may go and still be accepted. */
  readonly wallTolerance: number;
  readonly maxRoutePoints: number;
  readonly maxRouteLength: number;
  readonly jumpMaxHeight: number;
  readonly jumpMaxMs: number;
}

/** The terrain and the rules that a unit travels under. */
export interface Ground {
  readonly terrain: Terrain;
  readonly rules: Rules;
}

export const speeds = (run: number, sprint: number, swim: number, fly: number): Rules["speeds"] => ({
  [Gait.RUN]: run,
  [Gait.SPRINT]: sprint,
  [Gait.SWIM]: swim,
  [Gait.FLY]: fly,
});

/** The speed of the fastest gait, before it is multiplied by the pace. */
export const topSpeed = (rules: Rules): number => Math.max(...Object.values(rules.speeds));

/** A Welcome's rules, or the server's defaults if it has none. */
export function readRules(wire: MovementRules | undefined): Rules {
  if (!wire) {
    return {
      speeds: speeds(6, 9, 3, 9),
      sprintDistance: 18,
      sprintMinTrip: 30,
      maxLagMs: 2000,
      tolerance: 1.5,
      wallTolerance: 0.1,
      maxRoutePoints: 64,
      maxRouteLength: 2000,
      jumpMaxHeight: 3,
      jumpMaxMs: 2000,
    };
  }
  return {
    speeds: speeds(
      metres(wire.runSpeed),
      metres(wire.sprintSpeed),
      metres(wire.swimSpeed),
      metres(wire.flySpeed),
    ),
    sprintDistance: metres(Number(wire.sprintDistance)),
    sprintMinTrip: metres(wire.sprintMinTrip),
    maxLagMs: wire.maxLagMs,
    tolerance: metres(wire.tolerance),
    wallTolerance: metres(wire.wallTolerance),
    maxRoutePoints: Math.max(wire.maxRoutePoints, 2),
    maxRouteLength: metres(wire.maxRouteLength),
    jumpMaxHeight: metres(wire.jumpMaxHeight),
    jumpMaxMs: wire.jumpMaxMs,
  };
}
