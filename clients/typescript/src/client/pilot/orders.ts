// The orders other than the joystick's, and the reports that fall due with time.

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
import type { Helm } from "./helm.js";
import { order, report, reportOnward, reportStop } from "./report.js";
import { hasStrayed } from "./stick.js";
import { startDash } from "./sync.js";

/**
 * How long a unit stands at its route's end before the pilot calls it a stop. The server would wait for
 * `max_lag` to open a portal, and the two clocks could disagree on whether the sprint is over.
 */
const LINGER_MS = 250;

function beginTrip(helm: Helm, trip: number): void {
  helm.course = undefined;
  helm.trip = trip;
}

/** `trip` is the path's length in centimetres if it is a whole trip, or else 0. */
export function go(helm: Helm, path: readonly Vec3[], trip: number, nowMs: number): void {
  beginTrip(helm, trip);
  report(helm, path, nowMs);
}

export function goTo(helm: Helm, goal: Vec3, falling: boolean, nowMs: number): number | undefined {
  if (helm.leap || !helm.takesOrders(nowMs)) return undefined;
  beginTrip(helm, 0);
  const { unit, epoch } = helm;
  const id = (helm.asked = (helm.asked + 1) >>> 0);
  const request = { unit, epoch, position: toPoint(helm.position(nowMs)), goal: toPoint(goal), id, falling };
  order(helm, { case: "goTo", value: create(GoToSchema, request) }, nowMs);
  helm.escort = "asked";
  return id;
}

export function steer(helm: Helm, heading: number, holdMs: number, nowMs: number): void {
  if (helm.leap) return;
  beginTrip(helm, 0);
  const request = {
    unit: helm.unit,
    epoch: helm.epoch,
    position: toPoint(helm.position(nowMs)),
    heading,
    holdMs,
  };
  order(helm, { case: "steer", value: create(SteerSchema, request) }, nowMs);
}

export function jump(helm: Helm, leap: Leap, nowMs: number): void {
  if (helm.leap || helm.motion.flies || !helm.takesOrders(nowMs)) return;
  helm.leap = leap;
  reportOnward(helm, nowMs, Jump_Phase.START);
}

export function land(helm: Helm, nowMs: number): void {
  if (!helm.leap) return;
  helm.leap = undefined;
  reportOnward(helm, nowMs, Jump_Phase.LAND);
  // A Jump cannot say that the unit is pushing at a wall, which is what keeps its sprint.
  if (helm.course?.againstWall) reportOnward(helm, nowMs);
}

export function dash(helm: Helm, direction: Vec2, nowMs: number): boolean {
  const { unit, epoch, grant, engine } = helm;
  if (!grant || nowMs > grant.untilMs || helm.leap || !helm.isFree(nowMs)) return false;
  if (engine.isUsed && !engine.writer) return false;
  helm.grant = undefined;
  if (engine.isUsed) {
    startDash(helm, grant.dash, nowMs);
    return true;
  }
  const start = helm.position(nowMs);
  const burst = { metres: metres(grant.dash.distance), speed: metres(grant.dash.speed) };
  const route = packRoute([
    start,
    add(start, scale(lift(tryNormalize(direction) ?? ZERO2, 0), burst.metres)),
  ]);
  beginTrip(helm, 0);
  const request = { unit, epoch, route, falling: true, dash: grant.dash.id };
  order(helm, { case: "move", value: create(MoveSchema, request) }, nowMs, burst);
  return true;
}

export function poll(helm: Helm, nowMs: number): Request | undefined {
  const { motion } = helm;
  motion.catchUp(nowMs, helm);
  const idle = !motion.isMoving && !helm.course && !helm.leap && helm.escort !== "asked";
  const needsNextPart = helm.rest.length > 0 && motion.distance(nowMs) * 2 >= motion.end;
  if (idle && nowMs >= motion.sinceMs + LINGER_MS && (helm.owesStop || helm.stride(nowMs).hasMomentum)) {
    reportStop(helm, nowMs);
  } else if (hasStrayed(helm, nowMs) || needsNextPart) {
    reportOnward(helm, nowMs);
  }
  return helm.requests.shift();
}
