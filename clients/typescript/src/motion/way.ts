// Reconstructs, as the server does, the path that a unit took from its route to a claimed position.

import { clamp, findMap, max, minBy, sortedBy } from "../numbers.js";
import { detour } from "../terrain/detour.js";
import { onOneFloor } from "../terrain/floors.js";
import { nudge, snapBy } from "../terrain/nudge.js";
import type { Terrain } from "../terrain/terrain.js";
import { Tracer } from "../terrain/trace.js";
import { between, dot, length, lift, sub, type Vec3 } from "../vectors.js";
import { type Leg, measure, Route } from "./route.js";
import type { Ground } from "./rules.js";
import { passageAt, type Passages } from "./gait-state.js";

/** The longest way around a corner, from the route to a claim. */
const MAX_DETOUR = 4;
/** A claim this close to the route counts as on it. The difference is only rounding. */
const ROUNDING = 0.02;
/** The most legs that are tried as the starting point for one claim. */
const MAX_TRIES = 8;

/** A path that follows a route for some distance, and then leaves it to reach a claim. */
export interface Way {
  readonly along: number;
  /** The part after the route. It ends at the claim, moved out of any wall. */
  readonly tail: Route;
}

/** Where a leg passes the claim. */
interface Pass {
  readonly leg: Leg;
  readonly distance: number;
  readonly point: Vec3;
  readonly gap: number;
}

/** Finds the way from a route's start to a claim, which may be in the middle of a jump. */
export function findWay(
  route: Route,
  claimed: Vec3,
  inJump: boolean,
  passages: Passages,
  { terrain, rules }: Ground,
): Way | undefined {
  const here = route.position(0);
  const flown = passages.first === "fly";
  const legs =
    route.length > 0 ? [...route.legs(0, Infinity)] : [{ from: here, to: here, start: 0, length: 0 }];
  const near = legs.map((leg) => passOf(leg, claimed, flown)).filter((pass) => pass.gap <= rules.tolerance);
  const nearest = minBy(near, (pass) => pass.gap);
  if (!nearest) return undefined;
  const passes = rank(near, rules.tolerance);

  // A jump can end a little beyond the point of its route that is nearest to the claim.
  const passageFrom = (pass: Pass) => passageAt(passages, pass.distance - rules.tolerance);
  const claim = nudge(
    terrain,
    claimed,
    inJump || flown,
    rules.wallTolerance,
    nearest.point,
    passageFrom(nearest),
  );
  if (!claim) return undefined;
  const tracer = new Tracer(terrain, rules.wallTolerance);
  const straight = (along: number, point: Vec3, pass: Pass): Way | undefined => {
    const from = terrain.isFlat ? point : snapBy(terrain, point, passageAt(passages, along));
    const { way, reached } = tracer.trace(from, claim, passageFrom(pass));
    if (!reached) return undefined;
    const tail = new Route(from, way, flown);
    return !terrain.hasStoreys || onOneFloor(terrain, tail.end, lift(tail.end, claim.y))
      ? { along, tail }
      : undefined;
  };
  const direct = (pass: Pass) =>
    (pass.gap > ROUNDING ? straight(pass.leg.start, pass.leg.from, pass) : undefined) ??
    straight(pass.distance, snapBy(terrain, pass.point, passageAt(passages, pass.distance)), pass);
  return (
    findMap(passes, direct) ??
    // The unit may have left its route much earlier, if it stayed on a ledge or landed on one.
    (terrain.isFlat ? undefined : straight(0, here, passes[0])) ??
    around(passes[0], claim, flown, terrain)
  );
}

function passOf(leg: Leg, claim: Vec3, flown: boolean): Pass {
  const along = measure(sub(leg.to, leg.from), flown);
  const squared = dot(along, along);
  const fraction = squared > 0 ? clamp(dot(sub(claim, leg.from), along) / squared, 0, 1) : 0;
  const point = between(leg.from, leg.to, fraction);
  return {
    leg,
    distance: leg.start + leg.length * fraction,
    point,
    gap: length(measure(sub(claim, point), flown)),
  };
}

/** Sorts the passes so that the best is tried first. They are given in the order of the route. */
function rank(passes: readonly Pass[], tolerance: number): Pass[] {
  // A route may pass the same place twice. Prefer the earliest pass, which charges the least distance. But
  // the legs on both sides of a waypoint count as one pass, and of those the nearer leg is the one that the
  // unit was on.
  const samePass = passes[0].distance + 2 * tolerance;
  const byGap = sortedBy(passes, (pass) =>
    pass.distance <= samePass ? Math.trunc(pass.gap / ROUNDING) : Infinity,
  );
  // Also prefer a leg that the claim is exactly on, if the unit has reached it. A short cut to the claim
  // could cross other ground, and give the unit a different gait.
  return sortedBy(byGap, (pass) => Number(pass.gap > ROUNDING || pass.distance > 2 * tolerance)).slice(
    0,
    MAX_TRIES,
  );
}

/**
 * A path around whatever is between the leg and the claim. A unit that passed a pillar on the other side left
 * the leg before the pillar, so a path from further back is tried first. The path never jumps or falls,
 * because that would let a unit leave a bridge and go back under it.
 */
function around(
  { leg, distance, point }: Pass,
  claim: Vec3,
  flown: boolean,
  terrain: Terrain,
): Way | undefined {
  const start = (along: number, point: Vec3): Way | undefined => {
    const from = terrain.snap(point);
    const way = detour(terrain, from, claim, MAX_DETOUR, flown ? "fly" : "walk");
    return way && { along, tail: new Route(from, way, flown) };
  };
  const back = max(distance - MAX_DETOUR / 2, leg.start);
  const fraction = leg.length > 0 ? (back - leg.start) / leg.length : 0;
  return start(back, between(leg.from, leg.to, fraction)) ?? start(distance, point);
}
