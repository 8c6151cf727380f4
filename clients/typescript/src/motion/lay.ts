// Fits routes to the terrain.

import { findMap, max } from "../numbers.js";
import { drape } from "../terrain/drape.js";
import { onOneFloor } from "../terrain/floors.js";
import type { Passage } from "../terrain/relief.js";
import { obstruction } from "../terrain/sweep.js";
import type { Terrain } from "../terrain/terrain.js";
import { Tracer } from "../terrain/trace.js";
import { between, groundDistance, length, lift, sub, type Vec3 } from "../vectors.js";
import { roundToWire } from "../wire.js";
import { measure, Route } from "./route.js";
import type { Ground } from "./rules.js";
import { passageAt, type Passages } from "./gait-state.js";

/** The most points that a route may have after the terrain's heights are added. The rest is cut off. */
const MAX_LAID_POINTS = 1024;
/** How far before an obstacle a route ends, in metres. */
const CLEARANCE = 0.05;

/**
 * A straight route at the terrain's heights. If the strict sweep does not reach the end, the route has only
 * its start point.
 */
export function draped(start: Vec3, end: Vec3, passage: Passage, terrain: Terrain): Route {
  const way: Vec3[] = [];
  if (terrain.isFlat) way.push(end);
  else drape(terrain, start, end, passage, way);
  return new Route(start, way, passage === "fly");
}

/** The part of a route that the terrain and the rules' limits allow, and whether that is the whole route. */
export function lay(
  start: Vec3,
  rest: readonly Vec3[],
  passages: Passages,
  { terrain, rules }: Ground,
): { route: Route; whole: boolean } {
  const route = new Route(start, [], passages.first === "fly");
  const tracer = new Tracer(terrain, rules.wallTolerance);
  const trace = (to: Vec3, passage: Passage) => {
    const { way, reached } = tracer.trace(route.end, to, passage);
    route.extend(way);
    return reached;
  };
  let asAsked = true;
  const step = (to: Vec3) => {
    const room = passages.metres - route.length;
    const span = groundDistance(route.end, to);
    const reached =
      room > 0 && room < span
        ? trace(roundToWire(between(route.end, to, room / span)), passages.first) && trace(to, passages.later)
        : trace(to, passageAt(passages, route.length));
    // The storey that a unit reaches depends on the floors along the line. It cannot go straight up to
    // another storey.
    asAsked = !terrain.hasStoreys || onOneFloor(terrain, route.end, lift(route.end, to.y));
    return reached && (asAsked || span > 0.02) && route.pointCount <= MAX_LAID_POINTS;
  };
  const whole = rest.every((point, index) => {
    const room = max(rules.maxRouteLength - route.length, 0);
    const needed = length(measure(sub(point, route.end), route.isFlown));
    const fits = needed <= room;
    const to = roundToWire(fits ? point : between(route.end, point, room / needed));
    return index + 1 < rules.maxRoutePoints && step(to) && fits;
  });
  return { route, whole: whole && asAsked };
}

/** The distance at which a route must end because of an obstacle. Only the part after `from` is checked. */
export function obstacleStop(route: Route, from: number, terrain: Terrain): number | undefined {
  if (!terrain.hasObstacles) return undefined;
  return findMap(route.legs(from, Infinity), (leg) => {
    const fraction = obstruction(terrain, leg.from, leg.to);
    return fraction === undefined ? undefined : max(leg.start + leg.length * fraction - CLEARANCE, from);
  });
}
