// A very small game engine: one character on level ground, with a fixed step of physics.

import { Client, type Correction, type Vec3 } from "@waystride/client";

const STEP_MS = 20;
const SECONDS = STEP_MS / 1000;

export class Walker {
  readonly client: Client;
  readonly corrections: Correction[] = [];
  /** Each position that `sync` has returned. */
  readonly placings: Vec3[] = [];
  position: Vec3 = { x: 0, y: 0, z: 0 };
  /** Whether it runs in a circle, and jumps whenever it lands. */
  isRunning = false;
  /** Whether it cheats, by staying at the top of its jump. */
  hovers = false;
  landings = 0;
  #upward = 0;
  #angle = 0;
  #steppedMs: number | undefined;

  constructor(address: string, scene: string) {
    this.client = new Client(address, { hello: { scene } });
  }

  /** One frame of the game. A late frame makes more steps, so the way does not depend on the timers. */
  play(): void {
    const { client } = this;
    for (const event of client.update()) if (event.case === "correction") this.corrections.push(event.value);
    const { hero, nowMs } = client;
    if (!hero?.body) return;
    for (this.#steppedMs ??= nowMs; this.#steppedMs + STEP_MS <= nowMs; this.#steppedMs += STEP_MS) {
      this.#move(hero.maxSpeed(nowMs), hero.body.jumpSpeed, hero.body.gravity);
      const place = hero.sync({ position: this.position, onFloor: this.position.y === 0 }, STEP_MS, nowMs);
      if (!place) continue;
      this.placings.push(place);
      [this.position, this.#upward] = [place, 0];
    }
    client.flush();
  }

  #move(speed: number, jumpSpeed: number, gravity: number): void {
    const { x, y, z } = this.position;
    if (y === 0) this.#upward = this.isRunning ? jumpSpeed : 0;
    this.#upward -= gravity * SECONDS;
    if (this.hovers) this.#upward = Math.max(this.#upward, 0);
    this.#angle += SECONDS;
    const across = this.isRunning ? speed * SECONDS : 0;
    this.position = {
      x: x + across * Math.cos(this.#angle),
      y: Math.max(y + this.#upward * SECONDS, 0),
      z: z + across * Math.sin(this.#angle),
    };
    if (y > 0 && this.position.y === 0) this.landings++;
  }
}
