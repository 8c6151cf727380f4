// What a game says about a character that its engine moves.

import { isFinitePoint, type Vec3 } from "../../vectors.js";

/** The state of a character after one step of the engine's physics. */
export interface Character {
  /** Where its feet are. */
  readonly position: Vec3;
  /** Whether it stands on something. In a 2D game it always does. */
  readonly onFloor: boolean;
  /** Where it faces, in degrees from +z towards +x. By default it faces its direction of movement. */
  readonly rotation?: number | undefined;
  /** How far up it looks, from -90 to 90 degrees; 0 by default. */
  readonly pitch?: number | undefined;
}

export const isFiniteCharacter = ({ position, rotation, pitch }: Character): boolean =>
  isFinitePoint(position) && Number.isFinite(rotation ?? 0) && Number.isFinite(pitch ?? 0);
