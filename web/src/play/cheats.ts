/** Cheats work as they do in a hacked client: the pilot is given events that the server never sent. */

import { create, type MessageInitShape } from "@bufbuild/protobuf";
import {
  type Pilot,
  type SceneEventSchema,
  ServerFrameSchema,
  type Vec2,
  type Vec3,
} from "@waystride/client";

export const CHEATS: Record<string, string | undefined> = {
  off: "You play by the rules. Move with the keys, or click.",
  speed: "You run 2.5 times as fast. The first burst looks like lag, and is let through.",
  blink: "While you move, you skip 6 m ahead each half second.",
  walls: "Push at a wall with the keys, and you hop through it.",
};

const FAST_PER_MILLE = 2500;
const CLAIM_PERIOD_MS = 250;
const BLINK_METRES = 6;
const HOP_PERIOD_MS = 500;
const THICKEST_WALL = 15;

function tell(pilot: Pilot, nowMs: number, ...events: MessageInitShape<typeof SceneEventSchema>[]): void {
  pilot.handleFrame(create(ServerFrameSchema, { events }), nowMs);
}

export class Cheater {
  /** The pace that the server last sent, and the pace that the pilot believes. */
  toldPerMille = 1000;
  private perMille = 1000;
  private hopAtMs = 0;
  private claimAtMs = 0;

  notePace(perMille: number): void {
    this.toldPerMille = this.perMille = perMille;
  }

  step(cheat: string, hero: Pilot, stick: Vec2 | undefined, nowMs: number): void {
    const perMille = cheat === "speed" ? FAST_PER_MILLE : this.toldPerMille;
    // A pilot reports its position whenever it receives a new pace.
    const claims = cheat === "speed" && nowMs >= this.claimAtMs;
    if (claims) this.claimAtMs = nowMs + CLAIM_PERIOD_MS;
    if (claims || perMille !== this.perMille)
      tell(hero, nowMs, { kind: { case: "pace", value: { unit: hero.unit, perMille } } });
    this.perMille = perMille;
    if (nowMs < this.hopAtMs || !hero.isFree(nowMs) || hero.isAirborne) return;

    const here = hero.position(nowMs);
    const angle = stick ? Math.atan2(stick.x, stick.z) : (hero.rotation(nowMs) * Math.PI) / 180;
    const ahead = (metres: number): Vec3 => ({
      x: here.x + Math.sin(angle) * metres,
      y: here.y,
      z: here.z + Math.cos(angle) * metres,
    });
    if (cheat === "blink" && hero.isMoving) {
      this.hop(hero, hero.terrain.onGround(ahead(BLINK_METRES)), nowMs);
    } else if (cheat === "walls" && stick && !hero.terrain.isClear(here, ahead(0.2))) {
      const beyond = Array.from({ length: THICKEST_WALL * 4 }, (_, step) => ahead(0.5 + step / 4)).find(
        (point) => hero.terrain.isOpen(point),
      );
      if (beyond) this.hop(hero, hero.terrain.onGround(beyond), nowMs);
    }
  }

  private hop(hero: Pilot, { x, y, z }: Vec3, nowMs: number): void {
    const { unit, epoch } = hero;
    const route = [x, y, z].map((metres) => Math.round(metres * 100));
    tell(
      hero,
      nowMs,
      { kind: { case: "correction", value: { unit, epoch } } },
      { kind: { case: "motion", value: { unit, route, rotation: hero.rotation(nowMs) } } },
    );
    hero.stop(nowMs);
    this.hopAtMs = nowMs + HOP_PERIOD_MS;
  }
}
