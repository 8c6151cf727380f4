// Polylines, addressed by the distance along them.

import { Gait, type UnitMotion } from "../gen/waystride/v1/client_pb.js";
import { max, min, minBy } from "../numbers.js";
import {
  between,
  groundDistance,
  length,
  lift,
  nearestFraction,
  sub,
  sub2,
  tryNormalize,
  type Vec2,
  type Vec3,
} from "../vectors.js";
import { unpackRoute } from "../wire.js";

/** One straight piece of a route. */
export interface Leg {
  readonly from: Vec3;
  readonly to: Vec3;
  /** The distance along the route at `from`. */
  readonly start: number;
  readonly length: number;
}

/** The part of an offset that counts as distance: all of it for a flown route, and otherwise only x and z. */
export const measure = (offset: Vec3, flown: boolean): Vec3 => (flown ? offset : lift(offset, 0));

/**
 * A line through one or more points. Distances along it are in metres. They are measured on the ground plane,
 * unless the route is flown.
 */
export class Route {
  /** Whether it is measured in all three dimensions. */
  readonly isFlown: boolean;
  readonly #points: Vec3[];
  readonly #distances = [0];

  /** A route from `start` through `rest`. A point that repeats the previous one is dropped. */
  constructor(start: Vec3, rest: Iterable<Vec3> = [], flown = false) {
    this.isFlown = flown;
    this.#points = [start];
    this.extend(rest);
  }

  /** @internal The route of a motion, if it has one. */
  static of(motion: UnitMotion): Route | undefined {
    const points = unpackRoute(motion.route);
    const start = points.shift();
    return start && new Route(start, points, motion.gait === Gait.FLY);
  }

  /** The first point. */
  get start(): Vec3 {
    return this.#points[0];
  }

  /** The last point. */
  get end(): Vec3 {
    return this.#points[this.#points.length - 1];
  }

  /** The distance from the first point to the last. */
  get length(): number {
    return this.#distances[this.#distances.length - 1];
  }

  /** The position at a distance along the route, or the nearer end if it is beyond either. */
  position(distance: number): Vec3 {
    const index = this.#passed(distance);
    const points = this.#points;
    if (index + 1 === points.length) return points[index];
    const from = this.#distances[index];
    return between(
      points[index],
      points[index + 1],
      max((distance - from) / (this.#distances[index + 1] - from), 0),
    );
  }

  /**
   * The direction of travel at a distance, if there is one. At the end, it is the direction of the last leg.
   */
  direction(distance: number): Vec2 | undefined {
    const index = Math.min(this.#passed(distance), this.#points.length - 2);
    return index < 0 ? undefined : tryNormalize(sub2(this.#points[index + 1], this.#points[index]));
  }

  /** The points of the part between two distances. The result always includes the point at `from`. */
  points(from: number, to: number): Vec3[] {
    const distances = this.#distances;
    const points = [this.position(from)];
    for (let index = this.#passed(from) + 1; index < distances.length && distances[index] <= to; index++) {
      points.push(this.#points[index]);
    }
    if (from < to && to < this.length && distances[this.#passed(to)] < to) points.push(this.position(to));
    return points;
  }

  /** The index of the last point at or before a distance. */
  #passed(distance: number): number {
    let low = 0;
    let high = this.#distances.length;
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if (this.#distances[middle] <= distance) low = middle;
      else high = middle;
    }
    return low;
  }

  /** @internal */
  get pointCount(): number {
    return this.#points.length;
  }

  /** @internal Use this only while building a route, because motions share their finished routes. */
  extend(points: Iterable<Vec3>): void {
    for (const point of points) {
      const step = length(measure(sub(point, this.end), this.isFlown));
      // A vertical drop off a ledge is kept, and adds no distance.
      if (step > 1e-6 || (this.#points.length > 1 && Math.abs(point.y - this.end.y) > 0.005)) {
        this.#distances.push(this.length + (step > 1e-6 ? step : 0));
        this.#points.push(point);
      }
    }
  }

  /** @internal The route up to a distance. */
  cut(distance: number): Route {
    if (!(distance < this.length)) return this;
    const kept = this.#points.slice(1, this.#passed(distance) + 1);
    return new Route(this.start, [...kept, this.position(distance)], this.isFlown);
  }

  /** @internal The legs between two distances, the first and last trimmed to fit. */
  *legs(from: number, to: number): Generator<Leg, void> {
    const distances = this.#distances;
    for (let index = this.#passed(from); index + 1 < distances.length && distances[index] < to; index++) {
      const first = distances[index];
      const last = distances[index + 1];
      const at = (distance: number) =>
        between(this.#points[index], this.#points[index + 1], (distance - first) / (last - first));
      const start = max(first, from);
      const end = min(last, to);
      if (start < end) yield { from: at(start), to: at(end), start, length: end - start };
    }
  }

  /**
   * @internal The distance at which the route passes closest to a point. If several passes are about equally
   * close, it is the first.
   */
  nearest(point: Vec3): number {
    const passes = Array.from(
      this.legs(0, Infinity),
      (leg) => leg.start + leg.length * nearestFraction(leg.from, leg.to, point),
    );
    return minBy(passes, (distance) => groundDistance(this.position(distance), point) + 0.01 * distance) ?? 0;
  }
}
