/**
 * The drawing order on a diamond map. Whole buildings cannot be sorted by one number, because a long wall can
 * be in front of one neighbour and behind another. Vertical slices of buildings can be sorted by depth,
 * together with the units.
 */

import type { Vec2 } from "@waystride/client";
import { project } from "./camera.ts";

/** The part of a building between two upright lines, in the picture at one pixel a metre. */
export interface Slice {
  readonly x: [number, number];
  /** The y of the ground under its front wall and its back wall, at each of those lines. */
  readonly front: [number, number];
  readonly back: [number, number];
  /** Whether its wall faces left. */
  readonly isLeft: boolean;
  /** Lower depths are drawn first. A unit's depth is its y in the picture. */
  readonly depth: number;
}

/** One slice for each cell along the two walls that face the viewer. */
export function slices(low: Vec2, high: Vec2, cellSize: number): Slice[] {
  const [left, right] = [project({ x: low.x, z: high.z }, true), project({ x: high.x, z: low.z }, true)];
  const [top, bottom] = [project(low, true), project(high, true)];
  const count = Math.round((high.x - low.x + high.z - low.z) / cellSize);
  const front = (x: number): number => bottom.y - Math.abs(x - bottom.x) / 2;
  const back = (x: number): number => top.y + Math.abs(x - top.x) / 2;
  return Array.from({ length: count }, (_, index) => {
    const [from, to] = [
      left.x + ((right.x - left.x) * index) / count,
      left.x + ((right.x - left.x) * (index + 1)) / count,
    ];
    const middle = (from + to) / 2;
    return {
      x: [from, to],
      front: [front(from), front(to)],
      back: [back(from), back(to)],
      isLeft: middle < bottom.x,
      depth: (front(middle) + back(middle)) / 2,
    };
  });
}
