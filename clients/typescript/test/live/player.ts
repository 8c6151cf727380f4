// An honest player, who goes for a swim and then does one thing after another at random.

import {
  Client,
  type Correction,
  direction,
  Gait,
  groundDistance,
  lift,
  PathAnswer_Outcome,
  type Pilot,
  Surface,
  type Transport,
  type Vec3,
} from "@waystride/client";
import { MobileLink, seeded } from "./mobile.ts";

const PASTIMES = ["stick", "click", "goTo", "jump"] as const;

export class Player {
  readonly scene: string;
  readonly client: Client;
  readonly link: MobileLink;
  readonly corrections: Correction[] = [];
  /** The hero of each Welcome. */
  readonly heroes: number[] = [];
  /** How far it has seen each unit move, in metres. This includes its own hero, as the server reports it. */
  readonly seen = new Map<number, { at: Vec3; metres: number }>();
  /** What its hero has done, according to the server. */
  readonly did = { swim: false, jump: false, goTo: false };
  readonly #random: () => number;
  #pastime: (typeof PASTIMES)[number] | "swim" = "swim";
  #turns = 0;
  #untilMs = 0;
  #heading = 0;

  constructor(address: string, transport: Transport, scene: string, seed: number) {
    this.scene = scene;
    this.#random = seeded(1000 + seed);
    this.link = new MobileLink(transport, seed);
    this.client = new Client(address, {
      hello: { scene, name: `player ${seed}` },
      transport: this.link.transport,
    });
  }

  /** One frame of the game. */
  play(): void {
    const { client, did } = this;
    for (const event of client.update()) {
      if (event.case === "correction") this.corrections.push(event.value);
      if (event.case === "welcome") this.heroes.push(event.value.unit);
      if (event.case === "path") did.goTo ||= event.value.outcome === PathAnswer_Outcome.FOUND;
      if (event.case === "motion" && event.value.unit === client.welcome?.unit) {
        did.swim ||= event.value.gait === Gait.SWIM;
        did.jump ||= event.value.leap !== undefined;
      }
    }
    for (const [id, unit] of client.view.units) {
      const at = unit.position(client.renderMs(client.nowMs));
      const before = this.seen.get(id) ?? { at, metres: 0 };
      this.seen.set(id, { at, metres: before.metres + groundDistance(before.at, at) });
    }
    if (client.hero) this.#drive(client.hero, client.nowMs);
    client.flush();
  }

  #drive(hero: Pilot, nowMs: number): void {
    if (this.#pastime === "swim" && this.did.swim) this.#untilMs = 0;
    if (nowMs >= this.#untilMs) this.#begin(hero, nowMs);
    if (this.#pastime === "stick" || this.#pastime === "jump") {
      this.#heading += 12 * (this.#random() - 0.4);
      hero.stick(direction(this.#heading), nowMs);
    }
    if (this.#pastime === "jump") {
      if (nowMs % 1000 < 600) hero.jump({ verticalSpeed: 500, remainingMs: 600 }, nowMs);
      else hero.land(nowMs);
    }
  }

  #begin(hero: Pilot, nowMs: number): void {
    const here = hero.position(nowMs);
    hero.land(nowMs);
    if (!this.did.swim) {
      this.#untilMs = nowMs + 8000;
      hero.goTo(nearestWater(hero, here), true, nowMs);
      return;
    }
    this.#pastime = PASTIMES[this.#turns++ % PASTIMES.length];
    this.#untilMs = nowMs + 1500 + 1500 * this.#random();
    this.#heading = 360 * this.#random();
    const near = () =>
      hero.terrain.onGround({
        ...here,
        x: here.x + 24 * (this.#random() - 0.5),
        z: here.z + 24 * (this.#random() - 0.5),
      });
    const places = Array.from({ length: 20 }, near).filter((place) => hero.terrain.isOpen(place));
    if (this.#pastime === "click") hero.click(places.slice(0, 3), nowMs);
    if (this.#pastime === "goTo") hero.goTo(places.at(0) ?? here, true, nowMs);
  }
}

function nearestWater({ terrain }: Pilot, here: Vec3): Vec3 {
  const { grid } = terrain;
  const isDeep = (surface: Surface) => (surface & (Surface.DEEP | Surface.BLOCKED)) === Surface.DEEP;
  return grid
    .cellsBetween(...grid.bounds())
    .flatMap((cell) => terrain.floors(cell))
    .filter(
      ({ cell, span }) =>
        isDeep(span.surface) && grid.edgeNeighbours(cell).every((next) => isDeep(terrain.surface(next))),
    )
    .map(({ cell, span }) => lift(grid.centre(cell), span.floorCm / 100))
    .reduce((best, place) => (groundDistance(place, here) < groundDistance(best, here) ? place : best));
}
