// Turns what the unit is doing into requests, and keeps the pilot in step with their effect.

import { create } from "@bufbuild/protobuf";
import { Jump_Phase, JumpSchema, MoveSchema, StopSchema } from "../../gen/waystride/v1/client_pb.js";
import { claimOf, type Intent, isInJump, planOf } from "../../motion/intent.js";
import type { Dash, Stride } from "../../motion/stride.js";
import { Motion } from "../../motion/travel.js";
import { findWay } from "../../motion/way.js";
import type { Vec3 } from "../../vectors.js";
import { packRoute, toPoint } from "../../wire.js";
import type { Helm } from "./helm.js";

/** Reports the rest of the route that the unit is on. */
export function reportOnward(helm: Helm, nowMs: number, phase?: Jump_Phase): void {
  report(helm, helm.ahead(nowMs).slice(1), nowMs, phase);
}

export function report(helm: Helm, ahead: readonly Vec3[], nowMs: number, phase?: Jump_Phase): void {
  const { unit, epoch, terrain, leap } = helm;
  const points = [helm.position(nowMs), ...ahead];
  const part = points.slice(0, helm.rules.maxRoutePoints);
  const route = packRoute(part);
  let intent: Intent;
  if (phase !== undefined || leap) {
    const jump = {
      unit,
      epoch,
      phase: phase ?? Jump_Phase.REDIRECT,
      route,
      rotation: helm.rotation(nowMs),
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
      tripDistance: helm.trip,
      againstWall: helm.course?.againstWall,
      falling,
    };
    intent = { case: "move", value: create(MoveSchema, move) };
  }
  if (order(helm, intent, nowMs)) helm.rest = points.slice(part.length);
}

export function reportStop(helm: Helm, nowMs: number): void {
  helm.course = undefined;
  if (helm.leap) {
    report(helm, [], nowMs);
    return;
  }
  const { unit, epoch } = helm;
  const stop = { unit, epoch, position: toPoint(helm.position(nowMs)), rotation: helm.rotation(nowMs) };
  order(helm, { case: "stop", value: create(StopSchema, stop) }, nowMs);
}

/**
 * Does what the server will do with a request, and queues it. Returns whether the unit set off on the
 * whole route.
 */
export function order(helm: Helm, intent: Intent, nowMs: number, dash?: Dash): boolean {
  helm.rest = [];
  if (!helm.takesOrders(nowMs)) return false;
  helm.escort = undefined;
  helm.facing = helm.rotation(nowMs);
  const stride = refereedStride(helm, intent, nowMs) ?? helm.stride(nowMs);
  const { pace } = helm.motion;
  const { plan, whole } = planOf(intent, { stride, nowMs, airborne: !!helm.leap, pace, dash }, helm);
  helm.begin(plan, nowMs);
  helm.owesStop = helm.motion.isMoving;
  helm.reported = helm.course && { start: plan.stride, shown: new Motion(plan, pace, nowMs, helm) };
  helm.requests.push(intent);
  return whole;
}

/** The server cannot know the curve that a joystick took, so the gait that it finds is taken as the truth. */
function refereedStride(helm: Helm, intent: Intent, nowMs: number): Stride | undefined {
  if (!helm.reported) return undefined;
  const { start, shown } = helm.reported;
  const way = findWay(
    shown.route,
    claimOf(intent),
    isInJump(intent),
    start.passages(nowMs, helm.rules),
    helm,
  );
  return way && start.after(shown.route, 0, way.along, helm).after(way.tail, 0, way.tail.length, helm);
}
