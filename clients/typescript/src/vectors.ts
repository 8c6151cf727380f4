// Points and directions. Each operation uses the same order of arithmetic as the server, so that rounding is
// identical.

import { clamp } from "./numbers.js";

/** A point or a direction on the ground, in metres. */
export interface Vec2 {
  readonly x: number;
  readonly z: number;
}

/** A position in metres, with y up. */
export interface Vec3 {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export const ZERO2: Vec2 = { x: 0, z: 0 };
export const vec2 = (x: number, z: number): Vec2 => ({ x, z });
export const add2 = (a: Vec2, b: Vec2): Vec2 => ({ x: a.x + b.x, z: a.z + b.z });
export const sub2 = (a: Vec2, b: Vec2): Vec2 => ({ x: a.x - b.x, z: a.z - b.z });
export const shift2 = (a: Vec2, by: number): Vec2 => ({ x: a.x + by, z: a.z + by });
export const scale2 = (a: Vec2, by: number): Vec2 => ({ x: a.x * by, z: a.z * by });
export const divide2 = (a: Vec2, by: number): Vec2 => ({ x: a.x / by, z: a.z / by });
export const dot2 = (a: Vec2, b: Vec2): number => a.x * b.x + a.z * b.z;
export const squared2 = (a: Vec2): number => dot2(a, a);
export const length2 = (a: Vec2): number => Math.sqrt(dot2(a, a));
export const equal2 = (a: Vec2, b: Vec2): boolean => a.x === b.x && a.z === b.z;
export const normalize = (a: Vec2): Vec2 => scale2(a, 1 / length2(a));

/** Undefined for a vector that has no length, or no finite one. */
export function tryNormalize(a: Vec2): Vec2 | undefined {
  const reciprocal = 1 / length2(a);
  return Number.isFinite(reciprocal) && reciprocal > 0 ? scale2(a, reciprocal) : undefined;
}

export const ZERO: Vec3 = { x: 0, y: 0, z: 0 };
export const add = (a: Vec3, b: Vec3): Vec3 => ({ x: a.x + b.x, y: a.y + b.y, z: a.z + b.z });
export const sub = (a: Vec3, b: Vec3): Vec3 => ({ x: a.x - b.x, y: a.y - b.y, z: a.z - b.z });
export const scale = (a: Vec3, by: number): Vec3 => ({ x: a.x * by, y: a.y * by, z: a.z * by });
export const dot = (a: Vec3, b: Vec3): number => a.x * b.x + a.y * b.y + a.z * b.z;
export const length = (a: Vec3): number => Math.sqrt(dot(a, a));
export const equal = (a: Vec3, b: Vec3): boolean => a.x === b.x && a.y === b.y && a.z === b.z;

export const isFinitePoint = (a: Vec3): boolean =>
  Number.isFinite(a.x) && Number.isFinite(a.y) && Number.isFinite(a.z);

/** A point on the ground plane, at a height. */
export const lift = (ground: Vec2, y: number): Vec3 => ({ x: ground.x, y, z: ground.z });

/** The distance between two positions on the ground plane. */
export const groundDistance = (a: Vec2, b: Vec2): number => length2(sub2(a, b));

/** The fraction of the way from `from` to `to` that is nearest to `point` on the ground plane. */
export function nearestFraction(from: Vec2, to: Vec2, point: Vec2): number {
  const along = sub2(to, from);
  const squared = squared2(along);
  return squared > 0 ? clamp(dot2(sub2(point, from), along) / squared, 0, 1) : 0;
}

/** The point at a fraction of a segment. A coordinate that does not change stays exact. */
export function between(from: Vec3, to: Vec3, fraction: number): Vec3 {
  if (fraction >= 1) return to;
  return {
    x: from.x + (to.x - from.x) * fraction,
    y: from.y + (to.y - from.y) * fraction,
    z: from.z + (to.z - from.z) * fraction,
  };
}
