// Turns the unit's movement into requests, and predicts the effect of each request.

import { create } from "@bufbuild/protobuf";
import { Jump_Phase, JumpSchema, MoveSchema, StopSchema } from "../../gen/waystride/v1/client_pb.js";
import { claimOf, type Intent, isInJump, planOf } from "../../motion/intent.js";
import type { Dash, GaitState } from "../../motion/gait-state.js";
import { Motion } from "../../motion/travel.js";
import { findWay } from "../../motion/way.js";
import type { Vec3 } from "../../vectors.js";
import { packRoute, toPoint } from "../../wire.js";
import type { PilotState } from "./state.js";

/** Reports the rest of the route that the unit is on. */
export function reportOnward(state: PilotState, nowMs: number, phase?: Jump_Phase): void {
  report(state, state.ahead(nowMs).slice(1), nowMs, phase);
}

export function report(state: PilotState, ahead: readonly Vec3[], nowMs: number, phase?: Jump_Phase): void {
  const { unit, epoch, terrain, leap } = state;
  const points = [state.position(nowMs), ...ahead];
  const part = points.slice(0, state.rules.maxRoutePoints);
  const route = packRoute(part);
  let intent: Intent;
  if (phase !== undefined || leap) {
    const jump = {
      unit,
      epoch,
      phase: phase ?? Jump_Phase.REDIRECT,
      route,
      rotation: state.rotation(nowMs),
      leap,
    };
    intent = { case: "jump", value: create(JumpSchema, jump) };
  } else {
    const falling =
      !terrain.isFlat && part.some((to, index) => index > 0 && !terrain.isClear(part[index - 1], to));
    const move = {
      unit,
      epoch,
      route,
      tripDistance: state.trip,
      againstWall: state.course?.againstWall,
      falling,
    };
    intent = { case: "move", value: create(MoveSchema, move) };
  }
  if (order(state, intent, nowMs)) state.rest = points.slice(part.length);
}

export function reportStop(state: PilotState, nowMs: number): void {
  state.course = undefined;
  if (state.leap) {
    report(state, [], nowMs);
    return;
  }
  const { unit, epoch } = state;
  const stop = { unit, epoch, position: toPoint(state.position(nowMs)), rotation: state.rotation(nowMs) };
  order(state, { case: "stop", value: create(StopSchema, stop) }, nowMs);
}

/**
 * Queues a request, and predicts what the server will do with it. Returns true if the unit started on the
 * whole route, and false if the route was cut short or the order ignored.
 */
export function order(state: PilotState, intent: Intent, nowMs: number, dash?: Dash): boolean {
  state.rest = [];
  if (!state.takesOrders(nowMs)) return false;
  state.pathRequest = undefined;
  state.facing = state.rotation(nowMs);
  const gaitState = refereedGaitState(state, intent, nowMs) ?? state.gaitState(nowMs);
  const { pace } = state.motion;
  const { plan, whole } = planOf(intent, { gaitState, nowMs, airborne: !!state.leap, pace, dash }, state);
  state.begin(plan, nowMs);
  state.needsStop = state.motion.isMoving;
  state.reported = state.course && { start: plan.gaitState, shown: new Motion(plan, pace, nowMs, state) };
  state.requests.push(intent);
  return whole;
}

/**
 * The server does not know the exact curve that the joystick steered. Compute the gait from the reported
 * route as the server will, so that the two agree.
 */
function refereedGaitState(state: PilotState, intent: Intent, nowMs: number): GaitState | undefined {
  if (!state.reported) return undefined;
  const { start, shown } = state.reported;
  const way = findWay(
    shown.route,
    claimOf(intent),
    isInJump(intent),
    start.passages(nowMs, state.rules),
    state,
  );
  return way && start.after(shown.route, 0, way.along, state).after(way.tail, 0, way.tail.length, state);
}
