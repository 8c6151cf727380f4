// A client on the real Colyseus SDK, which decodes its view, times the moves in it and audits it.
import { Client } from "@colyseus/sdk";
import { encodeMove, Field, type JoinOptions, MOVE, type Player, ROOM } from "../colyseus/protocol.ts";
import { distance, NEAR_CM, type Route, VIEW_RANGE_CM } from "../load.ts";
import type { Bot } from "./bot.ts";
import type { Options } from "./options.ts";
import type { Tally } from "./tally.ts";

const AUDIT_EVERY_MS = 1000;
/** The audit compares a view with where the bots are now, so it allows for a second of delay. */
const AUDIT_SLACK_CM = 1800;

export class Witness {
  readonly #self: Bot;
  readonly #bots: Map<string, Bot>;
  readonly #tally: Tally;
  /** When the route of each player in view began. A player that comes back is a new object. */
  readonly #starts = new WeakMap<Player, number>();
  #auditMs = performance.now() + AUDIT_EVERY_MS * Math.random();

  constructor(self: Bot, bots: Map<string, Bot>, tally: Tally) {
    this.#self = self;
    this.#bots = bots;
    this.#tally = tally;
  }

  /** Returns the way to send a move. */
  async join({ host, port }: Options["server"], options: JoinOptions): Promise<(route: Route) => void> {
    const room = await new Client(`ws://${host}:${port}`).join(ROOM, options, Field);
    room.reconnection.enabled = false;
    room.onStateChange((state: Field) => this.#hear(state));
    room.onLeave((code) => {
      this.#tally.disconnects++;
      this.#tally.note(`a witness lost its connection, with code ${code}`);
    });
    return (route) => room.sendBytes(MOVE, encodeMove(route));
  }

  #hear(state: Field): void {
    const nowMs = performance.now();
    state.players.forEach((player) => {
      const known = this.#starts.get(player);
      if (known === player.startMs) return;
      this.#starts.set(player, player.startMs);
      // The route with which a player enters the view is no delivery.
      if (known !== undefined && this.#tally.measuring) this.#time(player, nowMs);
    });
    if (nowMs < this.#auditMs) return;
    this.#auditMs += AUDIT_EVERY_MS * Math.max(1, Math.ceil((nowMs - this.#auditMs) / AUDIT_EVERY_MS));
    if (this.#tally.measuring) this.#audit(state, nowMs);
  }

  #time({ name, fromX, fromZ, toX, toZ }: Player, nowMs: number): void {
    if (name === this.#self.name) return;
    const move = this.#bots
      .get(name)
      ?.moves.find(({ from, to }) => from.x === fromX && from.z === fromZ && to.x === toX && to.z === toZ);
    if (!move) return this.#fault(`${name} is on a route that it did not ask for`);
    const near = distance(move.from, this.#self.position(move.startMs)) <= NEAR_CM;
    (near ? this.#tally.nearMs : this.#tally.farMs).push(nowMs - move.dueMs);
  }

  #audit(state: Field, nowMs: number): void {
    const seen = new Set(Array.from(state.players.values(), (player) => player.name));
    const here = this.#self.position(nowMs);
    this.#tally.viewsChecked++;
    this.#tally.unitsSeen += seen.size - 1;
    for (const name of seen) {
      const there = this.#bots.get(name)?.position(nowMs);
      const apart = there ? Math.max(Math.abs(here.x - there.x), Math.abs(here.z - there.z)) : Infinity;
      if (apart > 2.5 * VIEW_RANGE_CM + AUDIT_SLACK_CM) this.#fault(`${name} is far off, but in view`);
    }
    for (const bot of this.#bots.values()) {
      // A move is shorter than the slack, so its start rules out nearly all of the bots cheaply.
      if (Math.abs(bot.moves[0].from.x - here.x) > VIEW_RANGE_CM || !bot.send || seen.has(bot.name)) continue;
      if (distance(here, bot.position(nowMs)) < VIEW_RANGE_CM - AUDIT_SLACK_CM) {
        this.#fault(`${bot.name} is close by, but not in view`);
      }
    }
  }

  #fault(what: string): void {
    this.#tally.viewErrors++;
    this.#tally.note(`for ${this.#self.name}, ${what}`);
  }
}
