// The standard load, as the peers and their swarms share it.

export const TICK_MS = 50;
export const AREA_PER_PLAYER_M2 = 420;
export const MOVE_EVERY_MS = 1000;
export const MOVE_CM = 1200;
/** Waystride's sprint, which its players keep up under this load. */
export const SPEED_CM_S = 900;
export const VIEW_RANGE_CM = 5000;
/** A move is near to those who are within this of its start. */
export const NEAR_CM = 1000;

/** A place on the ground, in centimetres. */
export interface Point {
  x: number;
  z: number;
}

/** A straight move, begun at `startMs`. */
export interface Route {
  from: Point;
  to: Point;
  startMs: number;
}

export function sideMetres(players: number, areaPerPlayer: number): number {
  return Math.ceil(Math.sqrt(players * areaPerPlayer));
}

export function distance(a: Point, b: Point): number {
  return Math.sqrt((a.x - b.x) ** 2 + (a.z - b.z) ** 2);
}

export function positionAt({ from, to, startMs }: Route, nowMs: number): Point {
  const travelled = (Math.max(0, nowMs - startMs) * SPEED_CM_S) / 1000;
  const length = distance(from, to);
  if (travelled >= length) return to;
  const part = travelled / length;
  return { x: Math.round(from.x + (to.x - from.x) * part), z: Math.round(from.z + (to.z - from.z) * part) };
}
