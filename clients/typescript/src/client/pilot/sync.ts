// A unit that the game's own engine moves. The pilot only reports it, and says when it must be elsewhere.

import { type DashGrant, Gait } from "../../gen/waystride/v1/client_pb.js";
import { DEFAULT_BODY } from "../../motion/body.js";
import { lift, type Vec3 } from "../../vectors.js";
import { fromPoint, metres } from "../../wire.js";
import { type Character, isFiniteCharacter } from "../trail/character.js";
import { TrailWriter } from "../trail/writer.js";
import type { Helm } from "./helm.js";

/** The longest step of physics that is believed. */
const MAX_DELTA_MS = 1000;

export function sync(helm: Helm, character: Character, deltaMs: number, nowMs: number): Vec3 | undefined {
  const { engine, motion } = helm;
  engine.isUsed = true;
  helm.leap = undefined;
  if (!engine.writer) {
    motion.catchUp(nowMs, helm);
    const position = (helm.mountState ?? motion).position(nowMs);
    if (helm.inHand && nowMs >= helm.frozenUntilMs) engine.writer = new TrailWriter(position, nowMs);
    // A game may take this object as its character's position and change it, so it gets a copy.
    return lift(position, position.y);
  }
  // A bad frame is checked only here, since the game must learn where to put its character in any case.
  if (!isFiniteCharacter(character) || !(deltaMs >= 0) || helm.isFull) return undefined;
  const step = {
    character,
    deltaMs: Math.min(deltaMs, MAX_DELTA_MS),
    body: engine.body ?? DEFAULT_BODY,
    floats: engine.gait === Gait.SWIM || engine.gait === Gait.FLY,
  };
  if (engine.writer.add(step, nowMs)) sendTrail(helm);
  return undefined;
}

export function startDash(helm: Helm, grant: DashGrant, nowMs: number): void {
  const lastsMs = Math.floor((grant.distance * 1000) / Math.max(grant.speed, 1));
  helm.engine.dash = { speed: metres(grant.speed), untilMs: nowMs + lastsMs };
  sendTrail(helm, { dash: grant.id });
}

export function launch(helm: Helm, nowMs: number): Vec3 | undefined {
  const { engine } = helm;
  if (!engine.launch || nowMs > engine.launch.untilMs || !engine.writer || !helm.isFree(nowMs))
    return undefined;
  const { id, velocity } = engine.launch.grant;
  engine.launch = undefined;
  sendTrail(helm, { launch: id });
  // With no velocity this is a shared constant, which a game must not be able to change.
  return { ...fromPoint(velocity) };
}

function sendTrail(helm: Helm, grants: { dash?: number; launch?: number } = {}): void {
  const { unit, epoch, engine } = helm;
  if (!engine.writer) return;
  helm.requests.push({ case: "trail", value: { ...engine.writer.take(), unit, epoch, ...grants } });
}
