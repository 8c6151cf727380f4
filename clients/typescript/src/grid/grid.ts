// Cells, and their places on the ground. On every kind of grid, the middle of cell (0, 0) is half a
// cell from the origin along x and z.

import { add2, divide2, scale2, shift2, sub2, type Vec2, vec2 } from "../vectors.js";
import { type Cell, type Layout, LIMIT, Numbering, type Stagger } from "./layout.js";

/** No part of a grid is further than this from the origin along x or z, in metres. */
const EXTENT = 1e6;
/** The most cells in one list. */
const MAX_LISTED = 2 ** 24;
/** For hexagons that are one unit wide: the distance between two rows, and the length of a side. */
export const LINE = 0.8660254037844386;
export const SIDE = 0.5773502691896258;

const SQUARE_CORNERS = [vec2(0, 0), vec2(1, 0), vec2(1, 1), vec2(0, 1)];

/** A block of cells: a rectangle on the ground, or a parallelogram of hexagons. */
export interface Footprint {
  /** Its cell at the lowest x and z. */
  readonly anchor: Cell;
  /** Its cells along x. */
  readonly width: number;
  /** Its cells along z. */
  readonly depth: number;
}

/** A rectangle of columns and rows, laid on the ground. */
export class Grid {
  readonly layout: Layout;
  /** Its offset, if it is staggered or hexagonal. */
  readonly stagger: Stagger | undefined;
  /** The number of columns. */
  readonly width: number;
  /** The number of rows. */
  readonly height: number;
  /** The distance between the middles of two cells that share an edge, in metres. */
  readonly cellSize: number;
  /** The cell with the lowest column and row. */
  readonly first: Cell;
  /** The cell with the highest column and row. */
  readonly last: Cell;
  /** @internal */
  readonly numbering: Numbering;
  /** The size on the ground of one step in doubled coordinates, along each axis of a hexagonal grid. */
  readonly #hexStep: Vec2;

  /** @internal */
  constructor(
    layout: Layout,
    stagger: Stagger,
    first: Cell,
    width: number,
    height: number,
    cellSize: number,
  ) {
    // A cell must be large enough to contain whole-centimetre points that are not on its borders.
    if (!(cellSize >= 0.05 && cellSize <= 10_000)) {
      throw new RangeError(`a cell must be from 0.05 to 10,000 m wide, not ${cellSize}`);
    }
    if (width === 0 || height === 0) throw new RangeError("the ground must have at least one cell");
    this.layout = layout;
    this.stagger = layout === "staggered" || layout === "hexagonal" ? stagger : undefined;
    this.width = width;
    this.height = height;
    this.cellSize = cellSize;
    this.first = first;
    this.last = { col: first.col + width - 1, row: first.row + height - 1 };
    this.numbering = new Numbering(layout, stagger);
    this.#hexStep = this.numbering.orient(scale2(vec2(0.5, LINE), cellSize));
    if (
      [first.col, first.row, width, height].some((number) => Math.abs(number) > LIMIT / 4) ||
      this.bounds().some(({ x, z }) => Math.abs(x) > EXTENT || Math.abs(z) > EXTENT)
    ) {
      throw new RangeError("the ground must lie within 1,000 km of the origin");
    }
  }

  /** The low and high corners of the smallest rectangle of ground that holds every cell. */
  bounds(): [Vec2, Vec2] {
    // Check two rows or columns at each end, because every second one may be offset outwards.
    const ends = (first: number, last: number) => [
      first,
      Math.min(last, first + 1),
      Math.max(first, last - 1),
      last,
    ];
    const rows = ends(this.first.row, this.last.row);
    return box(
      ends(this.first.col, this.last.col).flatMap((col) => rows.flatMap((row) => this.corners({ col, row }))),
    );
  }

  /** The width and depth of {@link bounds}. */
  size(): Vec2 {
    const [low, high] = this.bounds();
    return sub2(high, low);
  }

  /** `row * width + col`, counted from the first cell, for a cell on the map. */
  id(cell: Cell): number | undefined {
    const col = cell.col - this.first.col;
    const row = cell.row - this.first.row;
    const isOn = col >= 0 && col < this.width && row >= 0 && row < this.height;
    return isOn && Number.isInteger(col) && Number.isInteger(row) ? row * this.width + col : undefined;
  }

  /** The cell with an id. */
  cell(id: number): Cell | undefined {
    if (!Number.isInteger(id) || id < 0 || id >= this.width * this.height) return undefined;
    const col = id % this.width;
    return { col: this.first.col + col, row: this.first.row + (id - col) / this.width };
  }

  /** Whether a cell is on the map. */
  contains(cell: Cell): boolean {
    return this.id(cell) !== undefined;
  }

  /** The cell that holds a point. A border between squares belongs to the one at higher x or z. */
  cellAt(point: Vec2): Cell {
    const size = this.cellSize;
    return this.layout === "hexagonal"
      ? this.numbering.pick(shift2(point, -size / 2), this.#hexStep, SIDE * size)
      : this.numbering.cell(vec2(Math.floor(point.x / size), Math.floor(point.z / size)));
  }

  /** The middle of a cell. */
  centre(cell: Cell): Vec2 {
    return shift2(this.offset(this.numbering.lattice(cell)), this.cellSize / 2);
  }

  /** A cell's four or six corners, in order around it. */
  corners(cell: Cell): Vec2[] {
    if (this.layout !== "hexagonal") {
      const lattice = this.numbering.lattice(cell);
      return SQUARE_CORNERS.map((step) => this.offset(add2(lattice, step)));
    }
    // A corner is the middle of the three cells that meet there.
    const centre = this.centre(cell);
    return this.numbering.edgeSteps.map((step, n, steps) =>
      add2(centre, divide2(this.offset(add2(step, steps[(n + 1) % 6])), 3)),
    );
  }

  /** The cells on the map that share an edge with a cell. */
  edgeNeighbours(cell: Cell): Cell[] {
    const at = this.numbering.lattice(cell);
    const around = this.numbering.edgeSteps.map((step) => this.numbering.cell(add2(at, step)));
    return around.filter((other) => this.contains(other));
  }

  /**
   * At least the cells whose middles are between a low and a high corner, on the map or off it.
   * @throws RangeError for over 2^24 cells.
   */
  cellsBetween(low: Vec2, high: Vec2): Cell[] {
    const corners = [low, high, vec2(high.x, low.z), vec2(low.x, high.z)];
    const [least, most] = box(corners.map((corner) => this.latticeAt(corner)));
    return this.latticeBox(shift2(least, -1), shift2(most, 1));
  }

  /**
   * A footprint's cells, on the map or off it.
   * @throws RangeError for over 2^24 cells.
   */
  covered({ anchor, width, depth }: Footprint): Cell[] {
    const low = this.numbering.lattice(anchor);
    return this.latticeBox(low, add2(low, vec2(width - 1, depth - 1)));
  }

  /** @internal How far a lattice step goes on the ground. */
  offset(step: Vec2): Vec2 {
    if (this.layout !== "hexagonal") return scale2(step, this.cellSize);
    const { x: along, z: line } = this.numbering.orient(step);
    const doubled = this.numbering.orient(vec2(2 * along + line, line));
    return vec2(doubled.x * this.#hexStep.x, doubled.z * this.#hexStep.z);
  }

  /** @internal The lattice point of the cell that holds a point. */
  latticeAt(point: Vec2): Vec2 {
    return this.numbering.lattice(this.cellAt(point));
  }

  /** @internal The cells of a box of lattice points, on the map or off it. */
  latticeBox(low: Vec2, high: Vec2): Cell[] {
    const cells: Cell[] = [];
    if (!(low.x <= high.x && low.z <= high.z)) return cells;
    if ((high.x - low.x + 1) * (high.z - low.z + 1) > MAX_LISTED) {
      throw new RangeError(`a list may have ${MAX_LISTED} cells, and this one has more`);
    }
    for (let z = low.z; z <= high.z; z++) {
      for (let x = low.x; x <= high.x; x++) cells.push(this.numbering.cell({ x, z }));
    }
    return cells;
  }
}

function box(points: readonly Vec2[]): [Vec2, Vec2] {
  const xs = points.map(({ x }) => x);
  const zs = points.map(({ z }) => z);
  return [vec2(Math.min(...xs), Math.min(...zs)), vec2(Math.max(...xs), Math.max(...zs))];
}
