/** Other players that walk around near the visitor. Each is a separate client in this tab. */

import { Client, type Vec3 } from "@waystride/client";

const ROAM_METRES = 18;
/** A bot that is refused is not replaced any faster than this. */
const JOIN_PERIOD_MS = 200;

interface Bot {
  readonly client: Client;
  readonly scene: string;
  goAtMs: number;
  landAtMs: number;
}

export class Bots {
  private readonly bots: (Bot | undefined)[] = [];
  private joinAtMs = 0;

  step(count: number, address: string, scene: string, near: Vec3 | undefined): void {
    for (let slot = 0; slot < Math.max(count, this.bots.length); slot++) {
      const bot = this.bots[slot];
      const isAstray =
        bot && (bot.client.status === "ended" || (bot.client.welcome?.scene ?? bot.scene) !== scene);
      if (bot && (slot >= count || isAstray)) {
        bot.client.close();
        this.bots[slot] = undefined;
      } else if (bot) {
        play(bot, near);
      } else if (slot < count && near && performance.now() >= this.joinAtMs) {
        const client = new Client(address, { hello: { scene, name: `Bot ${String(slot + 1)}` } });
        this.bots[slot] = { client, scene, goAtMs: 0, landAtMs: 0 };
        this.joinAtMs = performance.now() + JOIN_PERIOD_MS;
      }
    }
  }

  close(): void {
    for (const bot of this.bots.splice(0)) bot?.client.close();
  }
}

function play(bot: Bot, near: Vec3 | undefined): void {
  bot.client.update();
  const { hero, nowMs } = bot.client;
  if (!hero || !near) return;
  if (hero.isAirborne && nowMs >= bot.landAtMs) hero.land(nowMs);
  if (hero.isAirborne || hero.isMoving || nowMs < bot.goAtMs) return;
  const stray = (): number => (Math.random() * 2 - 1) * ROAM_METRES;
  const goal = hero.terrain.onGround({ x: near.x + stray(), y: near.y, z: near.z + stray() });
  if (!hero.terrain.isOpen(goal)) return;
  bot.goAtMs = nowMs + 1500 + Math.random() * 3000;
  if (!hero.terrain.isClear(hero.position(nowMs), goal)) {
    hero.goTo(goal, false, nowMs);
    return;
  }
  hero.click([goal], nowMs);
  if (Math.random() < 0.25) {
    hero.jump({ remainingMs: 600 }, nowMs);
    bot.landAtMs = nowMs + 600;
  }
}
