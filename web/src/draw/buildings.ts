/** Buildings: flat from above, and boxes on a diamond map. */

import type { Cell, Enter, Vec2 } from "@waystride/client";
import type { Place } from "../place";
import { enclose, rectangle } from "./camera";
import type { Pane } from "./pane";
import { type Slice, slices } from "./slices";

/** A roof, a wall that faces left, and one that faces right. */
export type Shades = readonly [string, string, string];

export const SHADES = {
  usual: ["#d9a066", "#a86f42", "#7d4f2e"],
  selected: ["#fff1d6", "#d9b98c", "#ad8d64"],
  legal: ["#5eead4bb", "#35b5a1bb", "#238576bb"],
  illegal: ["#fb7185bb", "#c74b60bb", "#963445bb"],
  unknown: ["#93a3b488", "#6b7a8a88", "#4d596688"],
} satisfies Record<string, Shades>;

/** Below this many pixels per cell, a box would be too small to recognise. */
const BOX_PIXELS = 4;

export class Building {
  readonly bounds: [Vec2, Vec2];
  readonly outlines: Vec2[][];
  readonly slices: Slice[];
  /** In the picture at one pixel a metre. */
  readonly height: number;
  private readonly cellSize: number;

  constructor(
    { terrain: { grid }, isDiamond }: Place,
    readonly cells: Cell[],
  ) {
    const outlines = cells.map((cell) => grid.corners(cell));
    this.bounds = enclose(outlines.flat());
    this.outlines = grid.layout === "hexagonal" ? outlines : [rectangle(...this.bounds)];
    this.slices = isDiamond ? slices(...this.bounds, grid.cellSize) : [];
    this.cellSize = grid.cellSize;
    this.height = grid.cellSize * Math.min(0.5 + Math.sqrt(cells.length) * 0.35, 3);
  }

  isBox({ camera }: Pane): boolean {
    return camera.isDiamond && camera.scale * this.cellSize >= BOX_PIXELS;
  }

  isWithin([from, to]: readonly [Vec2, Vec2]): boolean {
    const [[low, high], margin] = [this.bounds, 2 * this.height];
    return high.x >= from.x && high.z >= from.z && low.x - margin <= to.x && low.z - margin <= to.z;
  }

  drawFlat(pane: Pane, [roof, , wall]: Shades): void {
    pane.trace(this.outlines, true).fill(roof).stroke(wall, 1.5);
  }

  drawSlice(pane: Pane, { x, front, back, isLeft }: Slice, shades: Shades): void {
    const { camera, pen, density } = pane;
    // Edges on whole pixels leave no seam.
    const across = (at: number): number =>
      Math.round(((at - camera.centre.x) * camera.scale + camera.width / 2) * density) / density;
    const down = (at: number, lift: number): number =>
      (at - lift - camera.centre.y) * camera.scale + camera.height / 2;
    const band = (lower: [number, number], lift: number, upper: [number, number], colour: string): void => {
      pen.beginPath();
      pen.moveTo(across(x[0]), down(lower[0], lift));
      pen.lineTo(across(x[1]), down(lower[1], lift));
      pen.lineTo(across(x[1]), down(upper[1], this.height));
      pen.lineTo(across(x[0]), down(upper[0], this.height));
      pane.fill(colour);
    };
    band(front, 0, front, isLeft ? shades[1] : shades[2]);
    band(front, this.height, back, shades[0]);
  }
}

/** The cache is keyed by profile. That is safe, because a building that moves gets a new profile. */
const known = new WeakMap<Enter, Building>();

export function buildingOf(profile: Enter, place: Place): Building | undefined {
  if (profile.blocks.length === 0) return undefined;
  let building = known.get(profile);
  if (!building) {
    const cells = profile.blocks.flatMap((span) => place.cellOfSpan(span) ?? []);
    if (cells.length === 0) return undefined;
    known.set(profile, (building = new Building(place, cells)));
  }
  return building;
}
