// The size and the abilities of a character that an engine moves.

import type { CharacterBody as CharacterBodyMessage } from "../gen/waystride/v1/client_pb.js";
import { metres } from "../wire.js";

/** The body that the server uses to check a character's trails, in metres and seconds. */
export interface CharacterBody {
  /** The radius of its capsule. */
  readonly radius: number;
  /** From its feet to the top of its head. */
  readonly height: number;
  /** The highest step that it walks up. */
  readonly maxStep: number;
  /** The steepest ground that it stands on, in degrees. */
  readonly maxSlope: number;
  /** Its downward acceleration in the air. */
  readonly gravity: number;
  /** Its upward speed at the start of a jump. */
  readonly jumpSpeed: number;
  /** How many more times it may jump before it lands. */
  readonly airJumps: number;
  /** The slowest that it may fall, or 0 if it cannot glide. */
  readonly glideSpeed: number;
}

/** The server's defaults. They are used to write trails in a scene that has no body. */
export const DEFAULT_BODY: CharacterBody = {
  radius: 0.4,
  height: 1.8,
  maxStep: 0.5,
  maxSlope: 45,
  gravity: 20,
  jumpSpeed: 8,
  airJumps: 0,
  glideSpeed: 0,
};

export const readBody = (wire: CharacterBodyMessage): CharacterBody => ({
  radius: metres(wire.radius),
  height: metres(wire.height),
  maxStep: metres(wire.maxStep),
  maxSlope: wire.maxSlope,
  gravity: metres(wire.gravity),
  jumpSpeed: metres(wire.jumpSpeed),
  airJumps: wire.airJumps,
  glideSpeed: metres(wire.glideSpeed),
});
