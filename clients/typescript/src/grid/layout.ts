// The kinds of grid, and how each one numbers its cells.
//
// Besides its column and row, a cell has two other pairs of integer coordinates. In lattice coordinates, the
// steps from a cell to its edge neighbours are the same everywhere on the grid. Doubled coordinates count
// half cells along the offset rows or columns.

import { clamp, max, toInt32 } from "../numbers.js";
import { type Vec2, vec2 } from "../vectors.js";

/** A cell's column and row as the editor numbers them, on the map or off it. */
export interface Cell {
  readonly col: number;
  readonly row: number;
}

/** A kind of grid. On the ground, all except "hexagonal" have square cells that are aligned with the axes. */
export type Layout = "square" | "diamond" | "staggered" | "hexagonal";

/** How a staggered or hexagonal grid is offset. */
export interface Stagger {
  /** Whether columns ("x") or rows ("y") are offset from their neighbours. */
  readonly axis: "x" | "y";
  /** Which of those lines are pushed out by half a cell. */
  readonly index: "odd" | "even";
}

/**
 * The limit of a cell's coordinates. It is far outside any map, and small enough that sums of coordinates fit
 * in 32 bits.
 */
export const LIMIT = 2 ** 27;

const SQUARE_STEPS = [vec2(1, 0), vec2(0, 1), vec2(-1, 0), vec2(0, -1)];
const HEXAGON_STEPS = [vec2(1, 0), vec2(0, 1), vec2(-1, 1), vec2(-1, 0), vec2(0, -1), vec2(1, -1)];

export const sameCell = (a: Cell, b: Cell): boolean => a.col === b.col && a.row === b.row;

export const withinLimit = (x: number, z: number): Vec2 =>
  vec2(clamp(toInt32(x), -LIMIT, LIMIT), clamp(toInt32(z), -LIMIT, LIMIT));

/** Converts between a layout's three ways to number a cell. */
export class Numbering {
  readonly layout: Layout;
  /** The lattice steps to the cells that share an edge with a cell, in order around it. */
  readonly edgeSteps: readonly Vec2[];
  readonly #stagger: Stagger;

  constructor(layout: Layout, stagger: Stagger) {
    this.layout = layout;
    this.edgeSteps = layout === "hexagonal" ? HEXAGON_STEPS : SQUARE_STEPS;
    this.#stagger = stagger;
  }

  /**
   * Swaps the two coordinates if necessary, so that the offset lines are rows. Applying it twice gives the
   * original pair.
   */
  orient(pair: Vec2): Vec2 {
    return this.#stagger.axis === "y" ? pair : vec2(pair.z, pair.x);
  }

  #shift(line: number): number {
    return this.#stagger.index === "odd" ? line & 1 : -(line & 1);
  }

  #doubled(cell: Cell): Vec2 {
    const { x: along, z: line } = this.orient(withinLimit(cell.col, cell.row));
    return this.orient(vec2(2 * along + this.#shift(line), line));
  }

  #undoubled(doubled: Vec2): Cell {
    const { x: halves, z: line } = this.orient(doubled);
    const { x: col, z: row } = this.orient(vec2((halves - this.#shift(line)) >> 1, line));
    return { col, row };
  }

  lattice(cell: Cell): Vec2 {
    if (this.layout === "staggered") {
      const { x: u, z: v } = this.#doubled(cell);
      return vec2((v + u) >> 1, (v - u) >> 1);
    }
    if (this.layout === "hexagonal") {
      const { x: halves, z: line } = this.orient(this.#doubled(cell));
      return this.orient(vec2((halves - line) >> 1, line));
    }
    return withinLimit(cell.col, cell.row);
  }

  cell(lattice: Vec2): Cell {
    const at = withinLimit(lattice.x, lattice.z);
    if (this.layout === "staggered") return this.#undoubled(vec2(at.x - at.z, at.x + at.z));
    if (this.layout === "hexagonal") {
      const { x: along, z: line } = this.orient(at);
      return this.#undoubled(this.orient(vec2(2 * along + line, line)));
    }
    return { col: at.x, row: at.z };
  }

  /**
   * The hexagon that contains a point. The point is measured from the middle of cell (0, 0). `hexStep` is one
   * step in doubled coordinates along each axis. `side` is the length of the sides that join two rows.
   */
  pick(offset: Vec2, hexStep: Vec2, side: number): Cell {
    const point = this.orient(offset);
    const step = this.orient(hexStep);
    // From a hexagon's side to its tip, and from its middle to its tip.
    const rise = step.z - side;
    const tip = step.z - side / 2;
    const candidate = (line: number) => {
      const halves = Math.floor((point.x / step.x - line) / 2 + 0.5) * 2 + line;
      const across = Math.abs(point.x - halves * step.x);
      const down = Math.abs(point.z - line * step.z);
      // How much the hexagon would have to grow to reach the point.
      return { growth: max(across / step.x, (down + (rise * across) / step.x) / tip), halves, line };
    };
    const above = candidate(Math.floor(point.z / step.z));
    const below = candidate(above.line + 1);
    const { halves, line } = above.growth < below.growth ? above : below;
    return this.#undoubled(this.orient(withinLimit(halves, line)));
  }
}
