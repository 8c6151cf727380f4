// What a pilot takes from the server's frames.

import {
  Gait,
  PathAnswer_Outcome,
  type SceneEvent,
  type ServerFrame,
  UnitControl_Mode,
  type UnitMotion,
  UnitMotion_Cause,
} from "../../gen/waystride/v1/client_pb.js";
import { obstacleStop } from "../../motion/lay.js";
import { Route } from "../../motion/route.js";
import { Stride } from "../../motion/stride.js";
import { Surface } from "../../terrain/relief.js";
import { length, sub } from "../../vectors.js";
import { known, metres } from "../../wire.js";
import type { Helm } from "./helm.js";
import { reportOnward } from "./report.js";

const NO_SPANS: readonly bigint[] = [];

export function hearFrame(helm: Helm, frame: ServerFrame, nowMs: number): void {
  // The frame may end the ride, or take the mount away from the client.
  helm.mountState = undefined;
  // Whatever overrules the client comes with the unit's motion, later in the same frame.
  let overruled = false;
  for (const { kind: event } of frame.events) {
    noteGround(helm, event, nowMs);
    helm.engine.hear(event, helm.unit, nowMs);
    if (event.case === "enter") {
      const { motion } = event.value;
      if (motion?.unit === helm.unit) hearMotion(helm, motion, true, overruled, nowMs);
      continue;
    }
    if (!event.value || !("unit" in event.value) || event.value.unit !== helm.unit) continue;
    switch (event.case) {
      case "correction":
        overruled = true;
        helm.epoch = event.value.epoch;
        helm.frozenUntilMs = nowMs + event.value.freezeMs;
        break;
      case "control":
        overruled = true;
        helm.epoch = event.value.epoch;
        helm.inHand = event.value.mode === UnitControl_Mode.CLIENT;
        break;
      case "motion":
        hearMotion(helm, event.value, false, overruled, nowMs);
        break;
      case "pace":
        if (!helm.predictsGaits) break;
        setPace(helm, event.value.perMille / 1000, nowMs);
        // The server changed speed a while ago, and has the unit somewhere else by now.
        if (!overruled && !helm.escort && helm.motion.isMoving && !helm.motion.isDashing)
          reportOnward(helm, nowMs);
        break;
      case "path":
        if (!helm.escort || event.value.id !== helm.asked) break;
        helm.escort =
          event.value.outcome === PathAnswer_Outcome.FOUND ? { trip: metres(event.value.length) } : undefined;
        break;
      case "dash":
        helm.grant = { dash: event.value, untilMs: nowMs + event.value.validMs };
        break;
      default:
    }
  }
}

function hearMotion(
  helm: Helm,
  motion: UnitMotion,
  enters: boolean,
  overruled: boolean,
  nowMs: number,
): void {
  helm.mount = motion.mount;
  // After a resume, the unit may be in flight, or swimming through shallows.
  const isNews = enters && known(Gait, motion.gait) !== helm.motion.gait && !helm.motion.isMoving;
  if (overruled || isNews || !helm.inHand) {
    obey(helm, motion, nowMs);
  } else if (typeof helm.escort === "object") {
    keepTo(helm, motion, helm.escort.trip, nowMs);
  } else if (motion.cause === UnitMotion_Cause.SERVER && !enters && !helm.escort) {
    // It met something that the pilot does not know of. A claim settles it.
    reportOnward(helm, nowMs);
  }
  if (!helm.predictsGaits && motion.cause !== UnitMotion_Cause.FORCED)
    setPace(helm, metres(motion.speed), nowMs);
}

function setPace(helm: Helm, pace: number, nowMs: number): void {
  if (pace === helm.motion.pace) return;
  for (const motion of [helm.reported?.shown, helm.motion]) {
    motion?.catchUp(nowMs, helm);
    motion?.alter(nowMs, pace, helm);
  }
}

/** Keeps the terrain in step with the obstacles, and with the buildings in view. */
function noteGround(helm: Helm, event: SceneEvent["kind"], nowMs: number): void {
  const build = (unit: number, blocks: readonly bigint[]) => {
    const before = helm.buildings.get(unit) ?? NO_SPANS;
    if (unit !== 0 && blocks.length > 0) helm.buildings.set(unit, blocks);
    else helm.buildings.delete(unit);
    changeGround(helm, before, blocks, nowMs);
  };
  if (event.case === "obstacle") {
    const { closed, spans } = event.value;
    changeGround(helm, closed ? NO_SPANS : spans, closed ? spans : NO_SPANS, nowMs);
  } else if (event.case === "enter" && event.value.motion) {
    build(event.value.motion.unit, event.value.blocks);
  } else if (event.case === "update" && event.value.profile) {
    build(event.value.unit, event.value.profile.blocks);
  } else if (event.case === "leave") {
    build(event.value.unit, NO_SPANS);
  }
}

function changeGround(helm: Helm, opened: readonly bigint[], closed: readonly bigint[], nowMs: number): void {
  if (opened.length === 0 && closed.length === 0) return;
  const { motion } = helm;
  motion.catchUp(nowMs, helm);
  if (!helm.ownsTerrain) helm.terrain = helm.terrain.clone();
  helm.ownsTerrain = true;
  helm.terrain.reopen(opened);
  helm.terrain.close(closed);
  const stop = obstacleStop(motion.route, motion.distance(nowMs), helm.terrain);
  if (stop !== undefined) {
    motion.cut(stop, nowMs, helm);
    helm.rest = [];
  }
}

/** Takes a route that the server has found as the unit's own. */
function keepTo(helm: Helm, motion: UnitMotion, trip: number, nowMs: number): void {
  let route = Route.of(motion);
  if (!route) return;
  // A route that is told again, at a change of gait, must not take the unit back to there.
  const here = helm.position(nowMs);
  const passed = route.nearest(here);
  if (passed > 0 && length(sub(route.position(passed), here)) <= helm.rules.tolerance) {
    const [start, ...rest] = route.points(passed, route.length);
    route = new Route(start, rest, route.isFlown);
  }
  helm.owesStop = true;
  const stride = helm.stride(nowMs);
  stride.setOff(trip, helm.rules);
  helm.begin({ route, stride }, nowMs);
}

/** Drops whatever the unit was doing, for a motion of the server's. */
function obey(helm: Helm, motion: UnitMotion, nowMs: number): void {
  const route = Route.of(motion);
  if (!route) return;
  const stride = new Stride(motion.gait === Gait.SWIM ? Surface.DEEP : Surface.DRY, motion.gait === Gait.FLY);
  stride.setDash({ metres: Infinity, speed: metres(motion.speed) });
  helm.begin({ route, stride }, nowMs);
  helm.facing = motion.rotation ?? helm.facing;
  helm.forgetOrders();
}
