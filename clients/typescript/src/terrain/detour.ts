// Finds short paths around corners, for a unit that went around one between two reports.

import { type Cell, sameCell } from "../grid/layout.js";
import { cellsNear } from "../grid/shape.js";
import { minBy, sortedBy } from "../numbers.js";
import { add2, equal, groundDistance, lift, normalize, scale2, sub2, type Vec3 } from "../vectors.js";
import { roundToWire } from "../wire.js";
import { drape } from "./drape.js";
import { floorIn } from "./floors.js";
import { ifOpen, type Passage } from "./relief.js";
import type { Terrain } from "./terrain.js";

/** The most corners that a search considers. */
const MAX_CORNERS = 16;

/** The shortest clear way between two positions, if one is at most `limit` metres long. */
export function detour(
  terrain: Terrain,
  from: Vec3,
  to: Vec3,
  limit: number,
  passage: Passage,
): Vec3[] | undefined {
  // Dijkstra's algorithm. There are so few points that a linear scan replaces the priority queue.
  const points = [...cornersBetween(terrain, from, to, limit), to];
  const waiting = points.map((point) => ({ point, best: Infinity, before: [] as Vec3[] }));
  let walked = 0;
  let way: Vec3[] = [];
  for (;;) {
    const at = way.at(-1) ?? from;
    for (const next of waiting) {
      const length = walked + groundDistance(at, next.point);
      if (length < next.best && length <= limit && terrain.leads(at, next.point, passage)) {
        next.best = length;
        next.before = [...way];
      }
    }
    const nearest = minBy(waiting, ({ best }) => best);
    if (!nearest || nearest.best > limit) return undefined;
    // Remove it by moving the last item into its place, as the server does, because the order decides ties.
    waiting[waiting.indexOf(nearest)] = waiting[waiting.length - 1];
    waiting.pop();
    walked = nearest.best;
    way = nearest.before;
    if (!drape(terrain, way.at(-1) ?? from, nearest.point, passage, way)) return undefined;
    if (equal(nearest.point, to)) return way;
  }
}

/** Points just outside the convex corners that a path of at most `limit` metres could touch. */
function cornersBetween(terrain: Terrain, from: Vec3, to: Vec3, limit: number): Vec3[] {
  const { grid, body } = terrain;
  const floorCm = (cell: Cell) => ifOpen(floorIn(terrain, cell, to.y))?.span.floorCm;
  const points: Vec3[] = [];
  for (const wall of cellsNear(grid, scale2(add2(from, to), 0.5), limit / 2)) {
    const top = floorCm(wall);
    // A path goes around the corner of a ledge as it does around the corner of a wall.
    const standsClear = (cell: Cell) => {
      const floor = floorCm(cell);
      return floor !== undefined && (top === undefined || Math.abs(top - floor) > body.maxStepCm);
    };
    if (!grid.edgeNeighbours(wall).some(standsClear)) continue;
    for (const corner of grid.corners(wall)) {
      if (cellsNear(grid, corner, 0.01).every((cell) => sameCell(cell, wall) || standsClear(cell))) {
        const outwards = normalize(sub2(corner, grid.centre(wall)));
        points.push(roundToWire(lift(add2(corner, scale2(outwards, 0.02)), to.y)));
      }
    }
  }
  const through = (point: Vec3) => groundDistance(from, point) + groundDistance(point, to);
  const near = points.filter((point) => through(point) <= limit);
  return sortedBy(near, through).slice(0, MAX_CORNERS);
}
