// All orders except the joystick's, and the reports that become due as time passes.

import { create } from "@bufbuild/protobuf";
import {
  GoToSchema,
  Jump_Phase,
  type Leap,
  MoveSchema,
  SteerSchema,
} from "../../gen/waystride/v1/client_pb.js";
import { add, lift, scale, tryNormalize, type Vec2, type Vec3, ZERO2 } from "../../vectors.js";
import { metres, packRoute, type Request, toPoint } from "../../wire.js";
import type { PilotState } from "./state.js";
import { order, report, reportOnward, reportStop } from "./report.js";
import { hasStrayed } from "./stick.js";
import { startDash } from "./sync.js";

/**
 * How long a unit stands at the end of its route before the pilot sends a Stop. Without the Stop, the server
 * would wait for `max_lag` before it opens a portal. The client and the server could also disagree on whether
 * the sprint has ended.
 */
const LINGER_MS = 250;

function beginTrip(state: PilotState, trip: number): void {
  state.course = undefined;
  state.trip = trip;
}

/** `trip` is the path's length in centimetres if it is a whole trip, or else 0. */
export function go(state: PilotState, path: readonly Vec3[], trip: number, nowMs: number): void {
  beginTrip(state, trip);
  report(state, path, nowMs);
}

export function goTo(state: PilotState, goal: Vec3, falling: boolean, nowMs: number): number | undefined {
  if (state.leap || !state.takesOrders(nowMs)) return undefined;
  beginTrip(state, 0);
  const { unit, epoch } = state;
  const id = (state.pathId = (state.pathId + 1) >>> 0);
  const request = { unit, epoch, position: toPoint(state.position(nowMs)), goal: toPoint(goal), id, falling };
  order(state, { case: "goTo", value: create(GoToSchema, request) }, nowMs);
  state.pathRequest = "pending";
  return id;
}

export function steer(state: PilotState, heading: number, holdMs: number, nowMs: number): void {
  if (state.leap) return;
  beginTrip(state, 0);
  const request = {
    unit: state.unit,
    epoch: state.epoch,
    position: toPoint(state.position(nowMs)),
    heading,
    holdMs,
  };
  order(state, { case: "steer", value: create(SteerSchema, request) }, nowMs);
}

export function jump(state: PilotState, leap: Leap, nowMs: number): void {
  if (state.leap || state.motion.flies || !state.takesOrders(nowMs)) return;
  state.leap = leap;
  reportOnward(state, nowMs, Jump_Phase.START);
}

export function land(state: PilotState, nowMs: number): void {
  if (!state.leap) return;
  state.leap = undefined;
  reportOnward(state, nowMs, Jump_Phase.LAND);
  // A unit that pushes against a wall keeps its sprint. A Jump request cannot report that, so a Move must
  // follow.
  if (state.course?.againstWall) reportOnward(state, nowMs);
}

export function dash(state: PilotState, direction: Vec2, nowMs: number): boolean {
  const { unit, epoch, grant, engine } = state;
  if (!grant || nowMs > grant.untilMs || state.leap || !state.isFree(nowMs)) return false;
  if (engine.isUsed && !engine.writer) return false;
  state.grant = undefined;
  if (engine.isUsed) {
    startDash(state, grant.dash, nowMs);
    return true;
  }
  const start = state.position(nowMs);
  const burst = { metres: metres(grant.dash.distance), speed: metres(grant.dash.speed) };
  const route = packRoute([
    start,
    add(start, scale(lift(tryNormalize(direction) ?? ZERO2, 0), burst.metres)),
  ]);
  beginTrip(state, 0);
  const request = { unit, epoch, route, falling: true, dash: grant.dash.id };
  order(state, { case: "move", value: create(MoveSchema, request) }, nowMs, burst);
  return true;
}

export function poll(state: PilotState, nowMs: number): Request | undefined {
  const { motion } = state;
  motion.catchUp(nowMs, state);
  const idle = !motion.isMoving && !state.course && !state.leap && state.pathRequest !== "pending";
  const needsNextPart = state.rest.length > 0 && motion.distance(nowMs) * 2 >= motion.end;
  if (
    idle &&
    nowMs >= motion.sinceMs + LINGER_MS &&
    (state.needsStop || state.gaitState(nowMs).hasMomentum)
  ) {
    reportStop(state, nowMs);
  } else if (hasStrayed(state, nowMs) || needsNextPart) {
    reportOnward(state, nowMs);
  }
  return state.requests.shift();
}
