// The way that the server takes a unit to have gone from its route to a claim.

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
/** A claim this close is on the route, and was only rounded. */
const ROUNDING = 0.02;
/** The most legs from which one claim is tried. */
const MAX_TRIES = 8;

/** Along a route for some distance, then off it to a claim. */
export interface Way {
  readonly along: number;
  /** Ends at the claim, nudged out of any wall. */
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

  // A jump can end a little further on than the point of its route that the claim is nearest.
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
    // The unit may have parted from its route well back: it kept to a ledge, or landed on one.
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

/** The passes to try, best first. They come in the order of the route. */
function rank(passes: readonly Pass[], tolerance: number): Pass[] {
  // A route may double back, so the earliest pass counts, as the cheapest. But the legs on both sides
  // of a waypoint are one pass, and there the nearer leg is the one that the unit was on.
  const samePass = passes[0].distance + 2 * tolerance;
  const byGap = sortedBy(passes, (pass) =>
    pass.distance <= samePass ? Math.trunc(pass.gap / ROUNDING) : Infinity,
  );
  // And a claim exactly on a leg that the unit has got to is believed: a short cut to it could cross
  // other ground, and leave the unit in another gait.
  return sortedBy(byGap, (pass) => Number(pass.gap > ROUNDING || pass.distance > 2 * tolerance)).slice(
    0,
    MAX_TRIES,
  );
}

/**
 * Around whatever is between the leg and the claim. A unit that passed a pillar on the other side left
 * the leg before it, so the way from further back comes first. It is never a jump or a fall, which would
 * be a way off a bridge and back under it.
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
