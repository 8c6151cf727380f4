// Detects stairs. Many character controllers lift a character onto a step within one frame. The speed between
// two frames then does not show how fast it climbs, but the time between two steps does.

/**
 * A rise within one frame is a step if it is at least this high, and is either too steep for a slope or
 * follows a level frame.
 */
const LEAST_STEP = 0.05;
/** A frame with less rise than this is level. */
const LEVEL = 0.005;
/** Two steps that are further apart in time than this do not count as stairs. */
const MAX_INTERVAL_MS = 300;

export interface Stairs {
  readonly wasLevel: boolean;
  readonly lastStep: { readonly timeMs: number; readonly y: number } | undefined;
  /** The climbing speed, the height of a step, and the time until which these are valid. */
  readonly speed: number;
  readonly stepHeight: number;
  readonly untilMs: number;
}

export const NO_STAIRS: Stairs = {
  wasLevel: false,
  lastStep: undefined,
  speed: 0,
  stepHeight: 0,
  untilMs: 0,
};

/** Adds a frame on the floor, in which the character rose by `rise` to the height `y`. */
export function climb(before: Stairs, rise: number, y: number, isSlope: boolean, timeMs: number): Stairs {
  const { lastStep, wasLevel: isSudden } = before;
  const stairs = { ...before, wasLevel: Math.abs(rise) < LEVEL };
  if (Math.abs(rise) < LEAST_STEP || (isSlope && !isSudden)) return stairs;
  stairs.lastStep = { timeMs, y };
  if (lastStep && timeMs > lastStep.timeMs && timeMs - lastStep.timeMs <= MAX_INTERVAL_MS) {
    const intervalMs = timeMs - lastStep.timeMs;
    stairs.speed = ((y - lastStep.y) * 1000) / intervalMs;
    stairs.stepHeight = Math.abs(rise);
    stairs.untilMs = timeMs + 2 * intervalMs;
  }
  return stairs;
}
