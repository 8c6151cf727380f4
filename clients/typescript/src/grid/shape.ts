// Cells as shapes on the ground: which ones a line crosses, and which are near a point.

import { clamp, max, min, minBy, toInt32 } from "../numbers.js";
import {
  add2,
  divide2,
  dot2,
  equal2,
  groundDistance,
  normalize,
  scale2,
  shift2,
  squared2,
  sub2,
  type Vec2,
  vec2,
} from "../vectors.js";
import { type Grid, LINE, SIDE } from "./grid.js";
import { type Cell, sameCell, withinLimit } from "./layout.js";

/** Rounding to centimetres moves a point by less than this. */
const INSET = 0.01;

/** A cell, and the fraction of a segment at which it is entered. */
export interface Crossing {
  readonly cell: Cell;
  readonly fraction: number;
}

/** The next lattice point, and the fraction at which it is entered. */
type Exit = readonly [Vec2, number];

/** The directions in which the cells' edges run, one for each pair of opposite edges. */
export function edgeDirections(grid: Grid): Vec2[] {
  const steps = grid.numbering.edgeSteps;
  const normals = steps.slice(0, steps.length / 2).map((step) => normalize(grid.offset(step)));
  return normals.reverse().map(({ x, z }) => vec2(-z, x));
}

/**
 * The point of a cell that is nearest to a given point, and that stays inside the cell when it is rounded to
 * centimetres.
 */
export function nearestInside(grid: Grid, cell: Cell, point: Vec2): Vec2 {
  if (grid.layout !== "hexagonal") {
    const low = grid.offset(grid.numbering.lattice(cell));
    const within = (at: number, low: number) => min(max(at, low + INSET), low + (grid.cellSize - INSET));
    return vec2(within(point.x, low.x), within(point.z, low.z));
  }
  const centre = grid.centre(cell);
  const shrink = 1 - (2 * INSET) / grid.cellSize;
  if (sameCell(grid.cellAt(add2(centre, divide2(sub2(point, centre), shrink))), cell)) return point;
  const corners = grid.corners(cell).map((corner) => add2(centre, scale2(sub2(corner, centre), shrink)));
  const onEdges = corners.map((corner, n) => {
    const edge = sub2(corners[(n + 1) % 6], corner);
    return add2(corner, scale2(edge, clamp(dot2(sub2(point, corner), edge) / squared2(edge), 0, 1)));
  });
  return minBy(onEdges, (onEdge) => squared2(sub2(onEdge, point))) ?? centre;
}

/**
 * The cells within `reach` of a point, on the map or off it. On a square grid the range is a square, so its
 * corners are included.
 */
export function cellsNear(grid: Grid, point: Vec2, reach: number): Cell[] {
  if (grid.layout !== "hexagonal") {
    return grid.latticeBox(grid.latticeAt(shift2(point, -reach)), grid.latticeAt(shift2(point, reach)));
  }
  const steps = toInt32(min((reach / grid.cellSize + 2 * SIDE) / LINE, 1e6));
  const middle = grid.latticeAt(point);
  return grid
    .latticeBox(shift2(middle, -steps), shift2(middle, steps))
    .filter((cell) => groundDistance(nearestInside(grid, cell, point), point) <= reach + 1.2 * INSET);
}

/**
 * Every cell that a segment crosses. Each cell shares an edge with the previous one, so a diagonal never
 * skips a corner. Every step moves towards the last cell, so the loop always ends.
 */
export function* crossings(grid: Grid, from: Vec2, to: Vec2): Generator<Crossing, void> {
  const [first, last] = [from, to].map((point) => {
    const { x, z } = grid.latticeAt(point);
    return withinLimit(x, z);
  });
  const leave = grid.layout === "hexagonal" ? leaveHexagon : leaveSquare;
  let at = first;
  let fraction = 0;
  yield { cell: grid.numbering.cell(at), fraction };
  while (!equal2(at, last)) {
    const [next, entered] = leave(grid, at, last, from, to);
    at = next;
    fraction = min(max(entered, fraction), 1);
    yield { cell: grid.numbering.cell(at), fraction };
  }
}

/**
 * This counts the remaining steps on each axis instead of comparing fractions. So it ends in the right cell
 * even with rounding errors.
 */
function leaveSquare(grid: Grid, at: Vec2, last: Vec2, from: Vec2, to: Vec2): Exit {
  const stepX = Math.sign(last.x - at.x);
  const stepZ = Math.sign(last.z - at.z);
  const alongX = (Math.max(at.x, at.x + stepX) * grid.cellSize - from.x) / (to.x - from.x);
  const alongZ = (Math.max(at.z, at.z + stepZ) * grid.cellSize - from.z) / (to.z - from.z);
  return stepZ === 0 || (stepX !== 0 && alongX <= alongZ)
    ? [vec2(at.x + stepX, at.z), alongX]
    : [vec2(at.x, at.z + stepZ), alongZ];
}

function leaveHexagon(grid: Grid, at: Vec2, last: Vec2, from: Vec2, to: Vec2): Exit {
  const centre = shift2(grid.offset(at), grid.cellSize / 2);
  const exits: Exit[] = [];
  for (const step of grid.numbering.edgeSteps) {
    const outwards = grid.offset(step);
    const closing = dot2(sub2(to, from), outwards);
    if (closing > 1e-12) {
      const border = add2(centre, divide2(outwards, 2));
      exits.push([add2(at, step), dot2(sub2(border, from), outwards) / closing]);
    }
  }
  // A segment that ends on a border may end in any of the cells at that border. They all touch each other.
  const exit = minBy(exits, ([, fraction]) => fraction);
  return exit && exit[1] < 1 - 1e-12 ? exit : [last, 1];
}
