// Corrects positions that are slightly wrong because of rounding or a game's physics.

import { type Cell, sameCell } from "../grid/layout.js";
import { cellsNear, nearestInside } from "../grid/shape.js";
import { max, min, sortedBy } from "../numbers.js";
import { groundDistance, lift, type Vec3 } from "../vectors.js";
import { roundToWire } from "../wire.js";
import { fits, type Floor, floorY, height, ifOpen, isOnFoot, maxStep, type Passage } from "./relief.js";
import type { Terrain } from "./terrain.js";

/** How far from the wall a corrected point ends up, measured diagonally. */
const CLEARANCE = 0.015;
/** How far past a ledge a body with some width can still stand on it. */
const OVERHANG = 0.5;
/** How far rounding moves a point. */
const ROUNDING = 0.02;

/**
 * Rounds a point of a route to centimetres, and keeps it in its cell. `passage` is how the route is
 * travelled.
 */
export function snapBy(terrain: Terrain, position: Vec3, passage: Passage): Vec3 {
  const own = ifOpen(terrain.floorAt(position));
  // A route may pass exactly through the corner of a wall. On foot, it may also pass through the corner of a
  // ledge.
  const inAir = !isOnFoot(passage) || terrain.isFlat;
  if (!suits(terrain, own, position.y, inAir)) {
    const beside = better(terrain, position, own, ROUNDING, inAir).find((point) => {
      const floor = terrain.floorAt(point);
      if (!own || !floor || floorY(own.span) >= position.y) return true;
      return isAtCorner(terrain, position) && fits(terrain.body, own.span, floor.span);
    });
    if (beside) return beside;
  }
  const rounded = roundToWire(position);
  return own && !sameCell(terrain.grid.cellAt(rounded), own.cell)
    ? inside(terrain, own.cell, position)
    : rounded;
}

/** Where a unit that stops at a point of its route comes to rest. */
export const settle = (terrain: Terrain, position: Vec3, passage: Passage): Vec3 =>
  terrain.level(snapBy(terrain, position, passage), passage);

const isAtCorner = ({ grid }: Terrain, position: Vec3): boolean =>
  grid.corners(grid.cellAt(position)).some((corner) => groundDistance(corner, position) < 1e-6);

/** The point of a cell that is nearest to a position, in whole centimetres. */
export const inside = (terrain: Terrain, cell: Cell, position: Vec3): Vec3 =>
  roundToWire(lift(nearestInside(terrain.grid, cell, position), position.y));

/** Open points within `tolerance` of a position, one in each cell, nearest first. */
export function nudges(terrain: Terrain, position: Vec3, tolerance: number): Vec3[] {
  const gap = (point: Vec3) => groundDistance(point, position);
  const points = cellsNear(terrain.grid, position, tolerance)
    .map((cell) => inside(terrain, cell, position))
    .filter((point) => gap(point) <= tolerance + CLEARANCE && terrain.isOpen(point));
  return sortedBy(points, gap);
}

/** How far a y is from the height that a unit on a floor would have. */
function misfit(terrain: Terrain, floor: Floor | undefined, y: number, inAir: boolean): number {
  if (!floor) return Infinity;
  if (terrain.isFlat) return 0;
  const depth = floorY(floor.span) - y;
  return inAir ? depth : Math.abs(depth);
}

const suits = (terrain: Terrain, floor: Floor | undefined, y: number, inAir: boolean): boolean =>
  misfit(terrain, floor, y, inAir) <= maxStep(terrain.body) + ROUNDING;

/** The nearby points whose floors match a position's y better than the position's `own` floor does. */
function better(
  terrain: Terrain,
  position: Vec3,
  own: Floor | undefined,
  tolerance: number,
  inAir: boolean,
): Vec3[] {
  const { body } = terrain;
  const { y } = position;
  const most = own
    ? min(misfit(terrain, own, y, inAir), max(maxStep(body), height(body) / 2) + ROUNDING)
    : Infinity;
  const points = nudges(terrain, position, tolerance).filter(
    (point) => misfit(terrain, terrain.floorAt(point), y, inAir) < most,
  );
  return sortedBy(points, (point) => (suits(terrain, terrain.floorAt(point), y, inAir) ? 0 : 1));
}

/**
 * The position that a client most likely means. Usually that is the position itself. It is a nearby point in
 * two cases: the position is inside a wall by at most `tolerance`, or the unit is not `inAir` and hangs just
 * over a ledge. A point that `passage` can reach in a straight line from `from` is preferred.
 */
export function nudge(
  terrain: Terrain,
  position: Vec3,
  inAir: boolean,
  tolerance: number,
  from: Vec3,
  passage: Passage,
): Vec3 | undefined {
  const own = ifOpen(terrain.floorAt(position));
  if (suits(terrain, own, position.y, inAir)) return position;
  const leads = (point: Vec3) => terrain.leads(from, point, passage);
  if (own && floorY(own.span) < position.y) {
    return (
      better(terrain, position, own, max(tolerance, OVERHANG), inAir).slice(0, 4).find(leads) ?? position
    );
  }
  const points = better(terrain, position, own, tolerance, inAir);
  return points.find(leads) ?? points.at(0) ?? (own && position);
}
