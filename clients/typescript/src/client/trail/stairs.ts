// Many controllers lift a character onto a step within one frame. Its speed from frame to frame then says
// nothing of how fast it climbs, but the time between two steps does.

/** A rise in one frame is a step if it is this high, and either too steep for a slope or sudden. */
const LEAST_STEP = 0.05;
/** A frame with less rise than this is level. */
const LEVEL = 0.005;
/** Two steps that are further apart than this are no stairs. */
const MAX_INTERVAL_MS = 300;

export interface Stairs {
  readonly wasLevel: boolean;
  readonly lastStep: { readonly timeMs: number; readonly y: number } | undefined;
  /** How fast the character climbs, how high a step is, and until when that holds. */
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

/** Takes in a frame on the floor, in which the character rose to a y. */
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
