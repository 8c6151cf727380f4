// Tracing accepts a line that only grazes a wall, by bending the line around it. So every result passes the
// strict sweep.

import type { Cell } from "../grid/layout.js";
import { minBy } from "../numbers.js";
import { between, equal2, groundDistance, lift, nearestFraction, type Vec3 } from "../vectors.js";
import { drape } from "./drape.js";
import { onOneFloor } from "./floors.js";
import { nudge, nudges } from "./nudge.js";
import { isOnFoot, type Passage } from "./relief.js";
import { isHit, stopBefore, sweep } from "./sweep.js";
import type { Terrain } from "./terrain.js";

/** The most grazed corners that one Tracer bends around. */
const MAX_BENDS = 256;

/**
 * The points of a path after its start, and whether the path reaches the end. If it does not, it stops at the
 * wall.
 */
export interface Traced {
  readonly way: Vec3[];
  readonly reached: boolean;
}

/** Follows the segments of one route, bending them around the walls that they only graze. */
export class Tracer {
  readonly #terrain: Terrain;
  readonly #tolerance: number;
  #bendsLeft = MAX_BENDS;

  constructor(terrain: Terrain, tolerance: number) {
    this.#terrain = terrain;
    this.#tolerance = tolerance;
  }

  /** The way along a segment, at the heights that the terrain gives it. */
  trace(from: Vec3, to: Vec3, passage: Passage): Traced {
    const terrain = this.#terrain;
    if (terrain.isFlat) return this.#follow(from, to, passage);
    // Try walking first, so that a unit does not drop just because its line clips the corner of a ledge.
    const walked = passage === "drop" ? this.#follow(from, to, "walk") : undefined;
    const end = walked?.way.at(-1);
    const arrives = walked?.reached && end && onOneFloor(terrain, end, lift(end, to.y));
    const { way, reached } = arrives ? walked : this.#follow(from, to, passage);
    const draped: Vec3[] = [];
    const whole = way.every((point) => drape(terrain, draped.at(-1) ?? from, point, passage, draped));
    return { way: draped, reached: reached && whole };
  }

  #follow(from: Vec3, to: Vec3, passage: Passage): Traced {
    const terrain = this.#terrain;
    const goal = nudge(terrain, to, !isOnFoot(passage), this.#tolerance, from, passage) ?? to;
    const way: Vec3[] = [];
    // The best place to stop so far if the end cannot be reached, and the number of bends that lead to it.
    let fallback: { stop: Vec3; bends: number } | undefined;
    for (;;) {
      const at = way.at(-1) ?? from;
      const end = sweep(terrain, at, goal, passage);
      if (!isHit(end)) return { way: this.#straighten(from, [...way, end], passage), reached: true };
      const stop = stopBefore(terrain, at, goal, passage, end);
      if (!fallback || groundDistance(fallback.stop, goal) - groundDistance(stop, goal) >= this.#tolerance) {
        fallback = { stop, bends: way.length };
      }
      const bend = this.#bend(from, to, passage, way, end.wall);
      if (!bend) {
        const short = [...way.slice(0, fallback.bends), fallback.stop];
        return { way: this.#straighten(from, short, passage), reached: false };
      }
      way.push(bend);
    }
  }

  /**
   * Finds the next bend: a point beside a corner of the wall, within tolerance of the segment. Of the points
   * that are not used yet, it takes the furthest.
   */
  #bend(from: Vec3, to: Vec3, passage: Passage, way: readonly Vec3[], wall: Cell): Vec3 | undefined {
    if (this.#bendsLeft === 0) return undefined;
    this.#bendsLeft--;
    const terrain = this.#terrain;
    const at = way.at(-1) ?? from;
    const points = terrain.grid
      .corners(wall)
      .flatMap((corner) => {
        const passing = between(from, to, nearestFraction(from, to, corner));
        // On foot, the heights that a game gives need not be those of the floor.
        const y = isOnFoot(passage) ? at.y : passing.y;
        return groundDistance(passing, corner) <= this.#tolerance
          ? nudges(terrain, lift(corner, y), 0.01)
          : [];
      })
      .filter((point) => !equal2(from, point) && !way.some((old) => equal2(old, point)))
      .flatMap((point) => terrain.cross(at, point, passage) ?? []);
    return minBy(points, (point) => groundDistance(point, to));
  }

  /** Removes unnecessary bends, such as those along a flat wall. */
  #straighten(from: Vec3, way: readonly Vec3[], passage: Passage): Vec3[] {
    const kept: Vec3[] = [];
    for (const [index, point] of way.entries()) {
      const next = way.at(index + 1);
      if (!next || !this.#terrain.leads(kept.at(-1) ?? from, next, passage)) kept.push(point);
    }
    return kept;
  }
}
