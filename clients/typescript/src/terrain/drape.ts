// Gives a straight line the heights of the floors under it.
//
// The result stays within half a unit's height of the floor that the unit walks on. So the y of any point of
// a route identifies its storey, and observers can draw the route without the terrain.

import { max, min } from "../numbers.js";
import { between, groundDistance, lift, type Vec3 } from "../vectors.js";
import { levelIn } from "./floors.js";
import { height, maxStep, type Passage, type Span } from "./relief.js";
import { isHit, sweep } from "./sweep.js";
import type { Terrain } from "./terrain.js";

/** How far from a ledge, on its low side, a route goes straight down or up. */
const OFF_THE_EDGE = 0.03;

/** Adds the points after `from` to `way`, if the sweep lets a unit through. */
export function drape(terrain: Terrain, from: Vec3, to: Vec3, passage: Passage, way: Vec3[]): boolean {
  const spans: { span: Span; entered: number }[] = [];
  const end = sweep(terrain, from, to, passage, (span, entered) => {
    if (passage !== "fly") spans.push({ span, entered });
  });
  if (isHit(end)) return false;
  const { body } = terrain;
  const length = groundDistance(from, to);
  const line = new Simplifier(from, max(height(body) / 8, maxStep(body) / 3), way);
  for (let index = 1; index < spans.length; index++) {
    const { span: old, entered } = spans[index - 1];
    const { span, entered: border } = spans[index];
    const before = levelIn(body, old, between(from, end, border), passage);
    const after = levelIn(body, span, between(from, end, border), passage);
    if (Math.abs(before.y - after.y) <= maxStep(body) + 1e-6) {
      line.pass(lift(before, (before.y + after.y) / 2));
      continue;
    }
    const left = spans.at(index + 1)?.entered ?? 1;
    const fraction =
      after.y < before.y
        ? min(border + OFF_THE_EDGE / length, (border + left) / 2)
        : max(border - OFF_THE_EDGE / length, (border + entered) / 2);
    const point = between(from, end, fraction);
    line.keep(lift(point, before.y));
    line.keep(lift(point, after.y));
  }
  line.keep(end);
  return true;
}

/**
 * Simplifies a line that is straight when seen from above. It omits each point whose height can be
 * interpolated from the others.
 */
class Simplifier {
  readonly #kept: Vec3[];
  readonly #tolerance: number;
  #anchor: Vec3;
  /** The latest point. It is kept only if a line to the next point would not pass close enough. */
  #last: Vec3 | undefined;
  /** The range of slopes from the anchor that pass close enough to every later point. */
  #least = -Infinity;
  #most = Infinity;

  constructor(anchor: Vec3, tolerance: number, kept: Vec3[]) {
    this.#anchor = anchor;
    this.#tolerance = tolerance;
    this.#kept = kept;
  }

  pass(point: Vec3): void {
    const slope = this.#slope(point, 0);
    if (!(slope >= this.#least && slope <= this.#most)) this.#keepLast();
    this.#least = max(this.#least, this.#slope(point, -this.#tolerance));
    this.#most = min(this.#most, this.#slope(point, this.#tolerance));
    this.#last = point;
  }

  keep(point: Vec3): void {
    this.pass(point);
    this.#keepLast();
  }

  #slope(point: Vec3, raise: number): number {
    return (point.y + raise - this.#anchor.y) / max(groundDistance(this.#anchor, point), 1e-9);
  }

  #keepLast(): void {
    if (!this.#last) return;
    this.#kept.push(this.#last);
    this.#anchor = this.#last;
    this.#last = undefined;
    this.#least = -Infinity;
    this.#most = Infinity;
  }
}
