// Joystick control. The unit can turn on every frame. The pilot sends a new route only when the last one no
// longer matches the unit's real movement closely enough.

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

/** The length of a reported route, in seconds at the top speed. */
const LOOK_AHEAD = 2;
/**
 * A new route is sent when fewer than this many seconds of the old one are left, so that observers see no
 * pause.
 */
const RENEW_AT = 0.5;
/**
 * How far the unit may move away from the reported route, in metres. The protocol allows 0.5 m, and the rest
 * is a margin for one frame.
 */
const MAX_STRAY = 0.35;
/** The cosine of a turn that is reported at once: 30°. */
const SHARP_TURN = 0.866;
/** The unit touches a wall if the wall is nearer than this, in metres. */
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

/**
 * The direction in which the unit really moves when it is pushed in a direction, and whether it is against a
 * wall. In a corner, the direction is zero.
 */
function slide(terrain: Terrain, here: Vec3, direction: Vec2, passage: Passage) {
  const isOpen = (step: Vec2) => terrain.cross(here, v.add(here, v.lift(step, 0)), passage) !== undefined;
  const isFree = (way: Vec2) => {
    const step = v.scale2(way, TOUCH);
    // A unit stops 1 cm from a wall. Probe 1 cm further on each axis, to detect the wall even at a very
    // shallow angle.
    return isOpen(step) && isOpen(v.add2(step, v.vec2(Math.sign(way.x) * 0.01, Math.sign(way.z) * 0.01)));
  };
  if (isFree(direction)) return { way: direction, againstWall: false };
  const axes = edgeDirections(terrain.grid).map((wall) => v.scale2(wall, v.dot2(wall, direction)));
  // A unit that faces the wall almost directly does not slide. It runs without moving.
  const along = sortedBy(axes, (axis) => -v.squared2(axis))
    .filter((axis) => v.length2(axis) > 0.1)
    .map(v.normalize)
    .find(isFree);
  return { way: along ?? v.ZERO2, againstWall: true };
}

/** Whether the unit is too far from the position that the server computes from the last report. */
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
