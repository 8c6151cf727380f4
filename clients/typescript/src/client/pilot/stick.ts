// Joystick control. The unit turns on every frame, and the server hears of it only when the route that
// it was last given has stopped being a fair account.

import { edgeDirections } from "../../grid/shape.js";
import { draped } from "../../motion/lay.js";
import { topSpeed } from "../../motion/rules.js";
import { max, sortedBy } from "../../numbers.js";
import type { Passage } from "../../terrain/relief.js";
import type { Terrain } from "../../terrain/terrain.js";
import * as v from "../../vectors.js";
import type { Vec2, Vec3 } from "../../vectors.js";
import { roundToWire } from "../../wire.js";
import type { PilotState } from "./state.js";
import { report, reportStop } from "./report.js";

/** How far ahead a route goes, in seconds at the top speed. */
const LOOK_AHEAD = 2;
/** A route with fewer seconds left than this is renewed, so that observers see no pause. */
const RENEW_AT = 0.5;
/** How far the unit may get from the route, leaving a frame's worth of the protocol's 0.5 m. */
const MAX_STRAY = 0.35;
/** The cosine of a turn that is reported at once: 30°. */
const SHARP_TURN = 0.866;
/** A wall nearer than this is being touched. */
const TOUCH = 0.05;

export function holdStick(state: PilotState, push: Vec2 | undefined, nowMs: number): void {
  const here = state.position(nowMs);
  if (!state.takesOrders(nowMs) || state.motion.isDashing) return;
  const direction = push && v.tryNormalize(push);
  const { terrain, rules, course: before } = state;
  if (!direction) {
    if (before) reportStop(state, nowMs);
    return;
  }
  const passage = state.gaitState(nowMs).passages(nowMs, rules).first;
  state.course = slide(terrain, here, direction, passage);
  state.trip = 0;
  const { way } = state.course;
  const reach = LOOK_AHEAD * topSpeed(rules) * max(state.motion.pace, 1);
  const end = terrain.reach(here, roundToWire(v.add(here, v.scale(v.lift(way, 0), reach))), passage);
  const goes = !v.equal(end, here);

  const turned = !before || !v.equal2(before.way, way);
  const stuck = turned && v.equal2(way, v.ZERO2);
  if (!before || stuck || isMisreported(state, way, v.groundDistance(here, end), nowMs)) {
    report(state, goes ? [end] : [], nowMs);
  } else if (turned || (!state.motion.isMoving && goes)) {
    state.begin({ route: draped(here, end, passage, terrain), gaitState: state.gaitState(nowMs) }, nowMs);
  }
}

/** The way that a push takes the unit, which is zero in a corner, and whether it is at a wall. */
function slide(terrain: Terrain, here: Vec3, direction: Vec2, passage: Passage) {
  const isOpen = (step: Vec2) => terrain.cross(here, v.add(here, v.lift(step, 0)), passage) !== undefined;
  const isFree = (way: Vec2) => {
    const step = v.scale2(way, TOUCH);
    // A unit rests a centimetre from a wall, and must feel it at however shallow an angle.
    return isOpen(step) && isOpen(v.add2(step, v.vec2(Math.sign(way.x) * 0.01, Math.sign(way.z) * 0.01)));
  };
  if (isFree(direction)) return { way: direction, againstWall: false };
  const axes = edgeDirections(terrain.grid).map((wall) => v.scale2(wall, v.dot2(wall, direction)));
  // Nearly head on, it runs on the spot.
  const along = sortedBy(axes, (axis) => -v.squared2(axis))
    .filter((axis) => v.length2(axis) > 0.1)
    .map(v.normalize)
    .find(isFree);
  return { way: along ?? v.ZERO2, againstWall: true };
}

/** Whether the unit is too far from where the server, by the last report, would have it. */
export function hasStrayed(state: PilotState, nowMs: number): boolean {
  const shown = state.reported?.shown;
  if (!shown) return false;
  shown.catchUp(nowMs, state);
  return v.groundDistance(shown.position(nowMs), state.motion.position(nowMs)) > MAX_STRAY;
}

/** `ahead` is how far the unit can go along `way`. */
function isMisreported(state: PilotState, way: Vec2, ahead: number, nowMs: number): boolean {
  const shown = state.reported?.shown;
  if (!shown || hasStrayed(state, nowMs)) return true;
  const along = shown.distance(nowMs);
  const left = shown.route.length - along;
  const direction = shown.route.direction(along);
  const turned = direction ? v.dot2(direction, way) < SHARP_TURN : !v.equal2(way, v.ZERO2);
  return turned || (left < RENEW_AT * state.motion.speed && ahead > left + MAX_STRAY);
}
