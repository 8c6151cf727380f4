// Tests straight lines against walls, ledges and ceilings. The sweep is strict: it has no tolerance. All code
// that moves a unit uses it.

import type { Cell } from "../grid/layout.js";
import { crossings } from "../grid/shape.js";
import { findMap, max, min } from "../numbers.js";
import { between, isFinitePoint, type Vec3 } from "../vectors.js";
import { floorIn, levelIn, step } from "./floors.js";
import { inside } from "./nudge.js";
import {
  type Body,
  floorY,
  has,
  height,
  highest,
  ifOpen,
  maxStep,
  type Passage,
  type Span,
  Surface,
} from "./relief.js";
import type { Terrain } from "./terrain.js";

/** Where a sweep was stopped. */
export interface Hit {
  readonly wall: Cell;
  readonly before: Cell;
  readonly fraction: number;
}

/** A surface under a leg of a route, and the fractions at which it starts and ends. */
export type Stretch = readonly [surface: Surface, start: number, end: number];

export const isHit = (end: Vec3 | Hit): end is Hit => "wall" in end;

/**
 * Returns where a line ends, or what stops it. The map's edge always stops it. Unless the terrain is flat,
 * `visit` receives each span on the line, and the fraction at which the line enters it.
 */
export function sweep(
  terrain: Terrain,
  from: Vec3,
  to: Vec3,
  passage: Passage,
  visit?: (span: Span, fraction: number) => void,
): Vec3 | Hit {
  if (terrain.isFlat && passage !== "fly") return firstWall(terrain, from, to) ?? terrain.level(to, passage);

  const { grid, body } = terrain;
  let before = grid.cellAt(from);
  const start = ifOpen(terrain.floorAt(from));
  if (!start || !isFinitePoint(to)) return { wall: before, before, fraction: 0 };
  let { span } = start;
  let entered = 0;
  visit?.(span, 0);

  /** Where a flight meets the floor or the ceiling, if it does before it leaves the present cell. */
  const crash = (left: number): Hit | undefined => {
    const leaving = between(from, to, left);
    if (passage !== "fly" || holdsFlier(body, span, leaving.y)) return undefined;
    const limit = levelIn(body, span, leaving, "fly").y;
    return { wall: before, before, fraction: min(max((limit - from.y) / (to.y - from.y), entered), left) };
  };
  const cells = crossings(grid, from, to);
  cells.next();
  for (const { cell, fraction } of cells) {
    const hit = crash(fraction);
    if (hit) return hit;
    const y = passage === "fly" ? between(from, to, fraction).y : to.y;
    const next = step(terrain, span, cell, passage, y);
    if (!next || (passage === "fly" && !holdsFlier(body, next.span, y)))
      return { wall: cell, before, fraction };
    span = next.span;
    visit?.(span, fraction);
    before = cell;
    entered = fraction;
  }
  return crash(1) ?? levelIn(body, span, to, passage);
}

function firstWall(terrain: Terrain, from: Vec3, to: Vec3): Hit | undefined {
  // A map with offset rows or columns has uneven edges, so a line between two points on the map can leave it.
  const isFeatureless = terrain.isPlain && !terrain.hasObstacles && !terrain.grid.stagger;
  if (isFeatureless && terrain.isOpen(from) && terrain.isOpen(to)) return undefined;
  let before = terrain.grid.cellAt(from);
  for (const { cell, fraction } of crossings(terrain.grid, from, to)) {
    if (has(terrain.surface(cell), Surface.BLOCKED)) return { wall: cell, before, fraction };
    before = cell;
  }
  return undefined;
}

/**
 * The terrain stores a slope as steps, so a line that flies just above the slope cuts slightly into each
 * step. The same is true under a sloped roof.
 */
const holdsFlier = (body: Body, span: Span, y: number): boolean =>
  y >= floorY(span) - maxStep(body) && y <= highest(body, span) + height(body) / 4;

export function stopBefore(terrain: Terrain, from: Vec3, to: Vec3, passage: Passage, hit: Hit): Vec3 {
  const reach = (stop: Vec3) => terrain.cross(from, stop, passage);
  return (
    reach(inside(terrain, hit.before, between(from, to, hit.fraction))) ??
    // Rounding turns the line a little, which can make it clip a corner on the way.
    findMap([0.999, 0.99, 0.9, 0.7, 0.4], (part) =>
      reach(terrain.snap(between(from, to, part * hit.fraction))),
    ) ??
    from
  );
}

/** The surfaces under a leg of a route. */
export function* stretches(terrain: Terrain, from: Vec3, to: Vec3): Generator<Stretch, void> {
  let present: Surface | undefined;
  let start = 0;
  for (const { cell, fraction } of crossings(terrain.grid, from, terrain.isPlain ? from : to)) {
    const surface = floorIn(terrain, cell, between(from, to, fraction).y)?.span.surface ?? Surface.BLOCKED;
    if (surface === present) continue;
    if (present !== undefined) yield [present, start, fraction];
    present = surface;
    start = fraction;
  }
  if (present !== undefined) yield [present, start, 1];
}

/** The fraction of a route's leg at which it first enters a closed span. */
export function obstruction(terrain: Terrain, from: Vec3, to: Vec3): number | undefined {
  return findMap(crossings(terrain.grid, from, to), ({ cell, fraction }) => {
    const floor = floorIn(terrain, cell, between(from, to, fraction).y);
    return floor && terrain.isClosed(floor.id) ? fraction : undefined;
  });
}
