/**
 * Converts between the ground and the screen. A diamond map is rotated by 45°, and scaled to half its height.
 */

import type { Vec2 } from "@waystride/client";

export interface Pixel {
  readonly x: number;
  readonly y: number;
}

const TURN = Math.SQRT1_2;

/** Projects a point on the ground into the picture, at one pixel per metre. */
export function project({ x, z }: Vec2, isDiamond: boolean): Pixel {
  return isDiamond ? { x: (x - z) * TURN, y: ((x + z) * TURN) / 2 } : { x, y: z };
}

export function unproject({ x, y }: Pixel, isDiamond: boolean): Vec2 {
  return isDiamond ? { x: (2 * y + x) * TURN, z: (2 * y - x) * TURN } : { x, z: y };
}

export function enclose(points: readonly Vec2[]): [Vec2, Vec2] {
  const pick = (choose: (a: number, b: number) => number): Vec2 =>
    points.reduce((best, point) => ({ x: choose(best.x, point.x), z: choose(best.z, point.z) }));
  return [pick(Math.min), pick(Math.max)];
}

export function rectangle(low: Vec2, high: Vec2): Vec2[] {
  return [low, { x: high.x, z: low.z }, high, { x: low.x, z: high.z }];
}

export class Camera {
  /** The point of the picture in the middle of the screen. */
  centre: Pixel = { x: 0, y: 0 };
  /** Pixels a metre, and the least and the most that zooming allows. */
  scale = 16;
  limits: [number, number] = [3, 96];
  width = 1;
  height = 1;
  isDiamond = false;

  toScreen(point: Vec2): Pixel {
    const { x, y } = project(point, this.isDiamond);
    return {
      x: (x - this.centre.x) * this.scale + this.width / 2,
      y: (y - this.centre.y) * this.scale + this.height / 2,
    };
  }

  /** `toScreen`, as a canvas takes it. */
  matrix(): [number, number, number, number, number, number] {
    const [origin, x, z] = [
      this.toScreen({ x: 0, z: 0 }),
      project({ x: this.scale, z: 0 }, this.isDiamond),
      project({ x: 0, z: this.scale }, this.isDiamond),
    ];
    return [x.x, x.y, z.x, z.y, origin.x, origin.y];
  }

  toPicture({ x, y }: Pixel): Pixel {
    return {
      x: this.centre.x + (x - this.width / 2) / this.scale,
      y: this.centre.y + (y - this.height / 2) / this.scale,
    };
  }

  toGround(pixel: Pixel): Vec2 {
    return unproject(this.toPicture(pixel), this.isDiamond);
  }

  /** The rectangle of ground that holds the screen. */
  shown(): [Vec2, Vec2] {
    return enclose([0, this.width].flatMap((x) => [0, this.height].map((y) => this.toGround({ x, y }))));
  }

  sees({ x, y }: Pixel, margin: number): boolean {
    return x >= -margin && y >= -margin && x <= this.width + margin && y <= this.height + margin;
  }

  pan(by: Pixel): void {
    this.centre = { x: this.centre.x - by.x / this.scale, y: this.centre.y - by.y / this.scale };
  }

  /** Zooms, and keeps the point under the pixel `at` in the same place. */
  zoom(factor: number, at: Pixel = { x: this.width / 2, y: this.height / 2 }): void {
    const before = this.toPicture(at);
    this.scale = Math.min(Math.max(this.scale * factor, this.limits[0]), this.limits[1]);
    const after = this.toPicture(at);
    this.centre = { x: this.centre.x + before.x - after.x, y: this.centre.y + before.y - after.y };
  }

  fit(points: readonly Vec2[]): void {
    const [low, high] = enclose(
      points.map((point) => project(point, this.isDiamond)).map(({ x, y }) => ({ x, z: y })),
    );
    this.centre = { x: (low.x + high.x) / 2, y: (low.z + high.z) / 2 };
    this.scale = 0.92 * Math.min(this.width / (high.x - low.x), this.height / (high.z - low.z));
  }
}
