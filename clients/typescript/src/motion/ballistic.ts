// A height that changes with time.

import type { Ballistic } from "../gen/waystride/v1/client_pb.js";
import { clamp } from "../numbers.js";
import { metres } from "../wire.js";

/** How many metres higher the unit is after some time. When the duration is over, it stays there. */
export function rise({ verticalSpeed, gravity, durationMs }: Ballistic, elapsedMs: number): number {
  const seconds = clamp(elapsedMs, 0, durationMs) / 1000;
  return (metres(verticalSpeed) - (metres(gravity) * seconds) / 2) * seconds;
}
