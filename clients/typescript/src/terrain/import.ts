// Checks a downloaded terrain and builds its map. All run lengths are counted before they are expanded,
// because a few numbers can expand to gigabytes.

import { type TerrainData, TerrainData_Layout } from "../gen/waystride/v1/terrain_pb.js";
import { Grid } from "../grid/grid.js";
import type { Layout } from "../grid/layout.js";
import { toInt32 } from "../numbers.js";
import { messageOf } from "../wire.js";
import { decode } from "./decode.js";
import {
  type Body,
  MAX_CELLS,
  MAX_FLOOR_CM,
  MAX_SPANS,
  MAX_STOREYS,
  type Relief,
  SKY_CM,
  type Span,
} from "./relief.js";

const VERSION = 1;
const TOO_HIGH = "a floor is over 50 km from y = 0";

const LAYOUTS: Partial<Record<number, Layout>> = {
  [TerrainData_Layout.SQUARE]: "square",
  [TerrainData_Layout.DIAMOND]: "diamond",
  [TerrainData_Layout.STAGGERED]: "staggered",
  [TerrainData_Layout.HEXAGONAL]: "hexagonal",
};

/** Why some bytes are not a valid terrain. */
export class TerrainError extends Error {
  override readonly name = "TerrainError";
}

function rule(holds: boolean, message: string): asserts holds {
  if (!holds) throw new TerrainError(message);
}

function attempt<T>(prefix: string, make: () => T): T {
  try {
    return make();
  } catch (cause) {
    throw new TerrainError(prefix + messageOf(cause), { cause });
  }
}

export function readRelief(bytes: Uint8Array): Relief {
  const { header, runs, floors, columns } = attempt("the terrain data is damaged: ", () => decode(bytes));
  rule(
    header.version === VERSION,
    `the terrain data has version ${header.version}, and this build reads version ${VERSION}`,
  );
  const grid = readGrid(header);
  const body = { maxStepCm: header.maxStep, heightCm: header.unitHeight };
  // These rules guarantee what the sweep needs: a y identifies one span, and a step leads to one span.
  rule(body.heightCm >= 10 && body.heightCm <= 10_000, "unit_height must be from 0.1 to 100 m");
  rule(body.maxStepCm <= 1_000_000, "max_step must be from 0 to 10,000 m");
  if (columns.length > 0) {
    rule(2 * body.maxStepCm <= body.heightCm, "with storeys, max_step may be half of unit_height at most");
    return readStoreys(grid, body, columns);
  }
  const floorsCm = floors.length > 0 ? readFloors(grid, floors) : undefined;
  return { grid, body, floorsCm, surfaces: runs.length > 0 ? readRuns(grid, runs) : undefined };
}

function readGrid(data: TerrainData): Grid {
  const layout = LAYOUTS[data.layout];
  rule(layout !== undefined, `the terrain data has the unknown layout ${data.layout}`);
  const stagger = { axis: data.staggerX ? "x" : "y", index: data.staggerEven ? "even" : "odd" } as const;
  const first = { col: data.firstCol, row: data.firstRow };
  return attempt("", () => new Grid(layout, stagger, first, data.width, data.height, data.cellSize));
}

function checkCount(grid: Grid, count: number): void {
  const cells = grid.width * grid.height;
  rule(cells <= MAX_CELLS, `a map may have ${MAX_CELLS} cells, and this one has ${cells}`);
  rule(count === cells, `the surfaces or heights do not match the grid's ${cells} cells`);
}

function readRuns(grid: Grid, runs: Uint32Array): Uint8Array {
  let count = 0;
  for (let at = 0; at + 1 < runs.length; at += 2) count += runs[at];
  checkCount(grid, count);
  const surfaces = new Uint8Array(count);
  for (let at = 0, cell = 0; at + 1 < runs.length; cell += runs[at], at += 2) {
    surfaces.fill(runs[at + 1], cell, cell + runs[at]);
  }
  return surfaces;
}

/** Converts the differences between floors into heights, in place. */
function readFloors(grid: Grid, rises: Int32Array): Int32Array {
  checkCount(grid, rises.length);
  for (let at = 0, floorCm = 0; at < rises.length; at++) {
    floorCm += rises[at];
    rule(Math.abs(floorCm) <= MAX_FLOOR_CM, TOO_HIGH);
    rises[at] = floorCm;
  }
  return rises;
}

/** Each run of identical cells: the number of cells, and the spans that each one has. */
function* columnRuns(numbers: Int32Array): Generator<[number, Span[]], void> {
  for (let at = 0, floorCm = 0; at < numbers.length;) {
    const repeats = numbers[at];
    const count = at + 1 < numbers.length ? numbers[at + 1] : -1;
    const end = at + 2 + 3 * count;
    rule(
      repeats >= 0 && count >= 0 && count <= MAX_STOREYS && end <= numbers.length,
      "the columns are damaged",
    );
    const column: Span[] = [];
    for (at += 2; at < end; at += 3) {
      floorCm = toInt32(floorCm + numbers[at]);
      const room = numbers[at + 1];
      column.push({ floorCm, ceilingCm: room === 0 ? SKY_CM : floorCm + room, surface: numbers[at + 2] });
    }
    yield [repeats, column];
  }
}

function flawOf(column: readonly Span[], body: Body): string | undefined {
  let belowCm = -Infinity;
  for (const { floorCm, ceilingCm } of column) {
    if (Math.abs(floorCm) > MAX_FLOOR_CM) return TOO_HIGH;
    if (belowCm > floorCm) return "the spans overlap or are out of order";
    if (ceilingCm < floorCm + body.heightCm || ceilingCm > SKY_CM) return "a span is lower than unit_height";
    belowCm = ceilingCm;
  }
  return undefined;
}

function readStoreys(grid: Grid, body: Body, numbers: Int32Array): Relief {
  let cells = 0;
  let spans = 0;
  for (const [repeats, column] of columnRuns(numbers)) {
    const violation = repeats > 0 ? flawOf(column, body) : undefined;
    if (violation) {
      const { x, z } = grid.centre(grid.cell(cells) ?? grid.last);
      throw new TerrainError(`at x ${x.toFixed(2)}, z ${z.toFixed(2)} m, ${violation}`);
    }
    cells += repeats;
    spans += repeats * column.length;
  }
  checkCount(grid, cells);
  rule(spans <= MAX_SPANS, `a map with storeys may have ${MAX_SPANS} spans, and this one has more`);

  const starts = new Uint32Array(cells + 1);
  const floorsCm = new Int32Array(spans);
  const ceilingsCm = new Int32Array(spans);
  const surfaces = new Uint8Array(spans);
  let cell = 0;
  let at = 0;
  for (const [repeats, column] of columnRuns(numbers)) {
    for (let left = repeats; left > 0; left--) {
      for (const span of column) {
        floorsCm[at] = span.floorCm;
        ceilingsCm[at] = span.ceilingCm;
        surfaces[at++] = span.surface;
      }
      starts[++cell] = at;
    }
  }
  return { grid, body, surfaces, floorsCm, ceilingsCm, starts };
}
