// How the server interprets a movement request.

import { Jump_Phase } from "../gen/waystride/v1/client_pb.js";
import { max } from "../numbers.js";
import { add, lift, scale, type Vec3, ZERO } from "../vectors.js";
import { direction, fromPoint, metres, type Request, unpackRoute } from "../wire.js";
import { lay } from "./lay.js";
import { type Ground, topSpeed } from "./rules.js";
import { allBy, type Dash, type GaitState } from "./gait-state.js";
import type { Plan } from "./travel.js";

const DEFAULT_HOLD_MS = 500;
const MAX_HOLD_MS = 10_000;

/** A request that is about movement. */
export type Intent = Extract<Request, { case: "move" | "goTo" | "steer" | "stop" | "jump" }>;

/** The state of a unit when a request is made. */
export interface Outset {
  readonly gaitState: GaitState;
  readonly nowMs: number;
  /** Whether it is in the air once the request is made. */
  readonly airborne: boolean;
  readonly pace: number;
  /** The dash that the request names. */
  readonly dash: Dash | undefined;
}

/** Where a request says that the unit is, and then the points of its route. */
function pointsOf(intent: Intent): Vec3[] {
  return intent.case === "move" || intent.case === "jump"
    ? unpackRoute(intent.value.route)
    : [fromPoint(intent.value.position)];
}

/** Where a request says that the unit is. */
export const claimOf = (intent: Intent): Vec3 => pointsOf(intent).at(0) ?? ZERO;

/** Whether the claim is in the middle of a jump, and not at either end. */
export const isInJump = (intent: Intent): boolean =>
  intent.case === "jump" && intent.value.phase === Jump_Phase.REDIRECT;

/** The plan that a request starts, and whether the plan has the whole route that was requested. */
export function planOf(intent: Intent, outset: Outset, ground: Ground): { plan: Plan; whole: boolean } {
  const { nowMs, airborne, pace } = outset;
  const { terrain, rules } = ground;
  const [position = ZERO, ...ahead] = pointsOf(intent);
  const gaitState = outset.gaitState.copy();
  gaitState.setDash(outset.dash);
  // A network stall can delay a jump's redirect until after the landing. The route may still cross the gap
  // that was jumped.
  let passages = gaitState.passages(nowMs, rules);
  if (!airborne) gaitState.land(terrain.surfaceAt(position));
  let haltMs: number | undefined;
  switch (intent.case) {
    case "move": {
      const { againstWall, tripDistance } = intent.value;
      if (!againstWall && ahead.length === 0) gaitState.halt();
      else gaitState.setOff(tripDistance > 0 ? metres(tripDistance) : undefined, rules);
      break;
    }
    case "steer": {
      const holdMs = Math.min(intent.value.holdMs || DEFAULT_HOLD_MS, MAX_HOLD_MS);
      // The ray extends beyond the hold time, as the server's does, so that both round in the same way at a
      // corner.
      const factors = [(holdMs + rules.maxLagMs) / 1000, topSpeed(rules), max(pace, 2)];
      ahead.push(add(position, factors.reduce(scale, lift(direction(intent.value.heading), 0))));
      haltMs = nowMs + holdMs;
      gaitState.setOff(undefined, rules);
      break;
    }
    case "stop":
      gaitState.halt();
      break;
    case "jump":
      if (intent.value.phase === Jump_Phase.START && airborne) {
        gaitState.land(terrain.surfaceAt(position));
        gaitState.takeOff(terrain.onGround(position).y, max(pace, 1), nowMs, rules);
      }
      break;
    case "goTo":
      break;
  }
  const posture = airborne ? gaitState.jump(rules) : gaitState.passage("walk");
  if (terrain.isFlat || (intent.case === "move" && !intent.value.falling)) passages = allBy(posture);
  else if (!isInJump(intent)) passages = gaitState.passages(nowMs, rules);
  const { route, whole } = lay(terrain.level(position, posture), ahead, passages, ground);
  return { plan: { route, gaitState, haltMs }, whole: whole || intent.case === "steer" };
}
