/** The visitor's own client. */

import {
  Client,
  type Correction,
  Correction_Reason,
  type Options,
  PathAnswer_Outcome,
  type SceneEvent,
  type Vec2,
  type Vec3,
} from "@waystride/client";
import { noteObstacle, type Obstacles } from "../watch";
import { Cheater } from "./cheats";
import { Link } from "./link";

export const JUMP_MS = 650;
const MAX_RECENT_CORRECTIONS = 30;

/** A correction that was the client's fault, and where the hero had been. */
export interface CorrectionRecord {
  readonly correction: Correction;
  readonly from: Vec3;
  readonly atMs: number;
}

export class Player {
  readonly link = new Link();
  readonly cheater = new Cheater();
  readonly obstacles: Obstacles = new Map();
  readonly client: Client;
  /** Newest first. */
  recentCorrections: CorrectionRecord[] = [];
  corrections = 0;
  jumpedMs = 0;
  /** The last click, and whether the server found no path to it. */
  goal: { point: Vec3; atMs: number; isRefused: boolean } | undefined;

  constructor(address: string, hello: Options["hello"]) {
    this.client = new Client(address, { hello, giveUpMs: Infinity, transport: this.link.transport });
  }

  step(stick: Vec2 | undefined, jumps: boolean, cheat: string): void {
    const { client } = this;
    const before = client.hero?.position(client.nowMs);
    this.link.pump();
    for (const event of client.update()) this.note(event, before);
    const { hero, nowMs, welcome } = client;
    if (!hero) return;
    const jumpMs = Math.min(JUMP_MS, welcome?.rules?.jumpMaxMs ?? JUMP_MS);
    if (hero.isAirborne && nowMs >= this.jumpedMs + jumpMs) hero.land(nowMs);
    if (jumps && !hero.isAirborne) {
      hero.jump({ verticalSpeed: (welcome?.rules?.jumpMaxSpeed ?? 0) >> 1, remainingMs: jumpMs }, nowMs);
      this.jumpedMs = nowMs;
    }
    hero.stick(stick, nowMs);
    this.cheater.step(cheat, hero, stick, nowMs);
    client.flush();
  }

  /** Starts moving at once if the straight line is clear. Otherwise it asks the server for a path. */
  goTo(point: Vec3): void {
    const { hero, nowMs } = this.client;
    if (!hero) return;
    this.goal = { point, atMs: nowMs, isRefused: false };
    if (hero.isAirborne || hero.terrain.isClear(hero.position(nowMs), point)) hero.click([point], nowMs);
    else hero.goTo(point, true, nowMs);
  }

  private note(event: SceneEvent["kind"], before: Vec3 | undefined): void {
    const { welcome, nowMs } = this.client;
    noteObstacle(this.obstacles, event);
    if (event.case === "welcome") {
      this.obstacles.clear();
      this.cheater.notePace(1000);
      this.goal = undefined;
    } else if (event.case === "pace" && event.value.unit === welcome?.unit) {
      this.cheater.notePace(event.value.perMille);
    } else if (event.case === "path" && event.value.outcome !== PathAnswer_Outcome.FOUND && this.goal) {
      this.goal = { ...this.goal, atMs: nowMs, isRefused: true };
    } else if (event.case === "correction" && event.value.reason !== Correction_Reason.TELEPORT && before) {
      this.recentCorrections = [
        { correction: event.value, from: before, atMs: nowMs },
        ...this.recentCorrections.slice(0, MAX_RECENT_CORRECTIONS - 1),
      ];
      this.corrections++;
    }
  }
}
