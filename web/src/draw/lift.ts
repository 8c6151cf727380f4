/** How far off the ground a unit is drawn. The map is seen from above, so nothing else shows its height. */

import type { Remote, Terrain, Track } from "@waystride/client";

const JUMP_METRES = 1.3;
/** A unit that falls from a cliff would otherwise be drawn far from its shadow. */
const MAX_LIFT_METRES = 3;

export const arc = (part: number): number => 4 * JUMP_METRES * Math.max(0, part * (1 - part));

/**
 * When each unit in the air was first drawn there. This is stored because a change of direction in the air
 * starts a new track.
 */
const tookOff = new WeakMap<Remote, number>();

/** In metres, for a unit that is on a track at a time. */
export function liftOf(unit: Remote, track: Track, timeMs: number, terrain: Terrain): number {
  if (!track.leap) {
    if (!unit.latest.leap) tookOff.delete(unit);
    return 0;
  }
  if (track.isBallistic) {
    // A unit that sends trails has its true height, so it needs no arc.
    const position = track.position(timeMs);
    return Math.min(Math.max(position.y - terrain.onGround(position).y, 0), MAX_LIFT_METRES);
  }
  const sinceMs = tookOff.get(unit) ?? timeMs;
  tookOff.set(unit, sinceMs);
  return arc((timeMs - sinceMs) / (track.leap.remainingMs || 600));
}
