// A height that changes with time.

import type { Ballistic } from "../gen/waystride/v1/client_pb.js";
import { clamp } from "../numbers.js";
import { metres } from "../wire.js";

/** How many metres the unit has risen after some time. After the duration, the height no longer changes. */
export function rise({ verticalSpeed, gravity, durationMs }: Ballistic, elapsedMs: number): number {
  const seconds = clamp(elapsedMs, 0, durationMs) / 1000;
  return (metres(verticalSpeed) - (metres(gravity) * seconds) / 2) * seconds;
}
