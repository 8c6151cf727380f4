// The standard load's one scene as a Colyseus room. It relays routes, and takes them on trust.
import { type Client, Room } from "@colyseus/core";
import { StateView } from "@colyseus/schema";
import { positionAt, type Route, SPEED_CM_S, TICK_MS } from "../load.ts";
import { Grid, type Member } from "./grid.ts";
import { Field, type JoinOptions, MOVE, MOVE_BYTES, Player } from "./protocol.ts";

interface Unit extends Member {
  key: string;
  route: Route;
}

export interface FieldOptions {
  sideCm: number;
}

export class FieldRoom extends Room<{ state: Field }> {
  ticks = 0;
  readonly #units = new Map<Client, Unit>();
  #grid!: Grid;
  #joined = 0;
  #timer?: NodeJS.Timeout;

  onCreate({ sideCm }: FieldOptions): void {
    this.state = new Field();
    this.autoDispose = false;
    this.seatReservationTimeout = 120;
    this.#grid = new Grid(sideCm);
    this.onMessageBytes(MOVE, (client: Client, bytes: Buffer) => this.#move(client, bytes));
    // The built-in patch and simulation timers are `setInterval`s, which lose every delay for good and so
    // run below 20 Hz. One timer that keeps to its deadlines drives both, with no wait between the two.
    this.patchRate = null;
    this.#tick(performance.now());
  }

  onJoin(client: Client, { name, x, z }: JoinOptions): void {
    const place = { fromX: x, fromY: 0, fromZ: z, toX: x, toY: 0, toZ: z };
    const unit: Unit = {
      // Every entry into a view carries the key, and a session's id is nine characters long.
      key: (this.#joined++).toString(36),
      player: new Player({ name, ...place, startMs: 0, speed: SPEED_CM_S }),
      view: new StateView(),
      route: { from: { x, z }, to: { x, z }, startMs: 0 },
      cell: undefined,
    };
    this.state.players.set(unit.key, unit.player);
    this.#units.set(client, unit);
    client.view = unit.view;
    unit.view.add(unit.player);
    this.#grid.place(unit, unit.route.from);
  }

  onLeave(client: Client): void {
    const unit = this.#units.get(client);
    if (!unit) return;
    this.#units.delete(client);
    this.#grid.remove(unit);
    this.state.players.delete(unit.key);
  }

  onDispose(): void {
    clearTimeout(this.#timer);
  }

  #move(client: Client, bytes: Buffer): void {
    const unit = this.#units.get(client);
    if (!unit || bytes.length !== MOVE_BYTES) return;
    const { player, route } = unit;
    player.fromX = route.from.x = bytes.readInt32LE(0);
    player.fromY = bytes.readInt32LE(4);
    player.fromZ = route.from.z = bytes.readInt32LE(8);
    player.toX = route.to.x = bytes.readInt32LE(12);
    player.toY = bytes.readInt32LE(16);
    player.toZ = route.to.z = bytes.readInt32LE(20);
    player.startMs = route.startMs = Math.round(performance.now());
  }

  #tick(dueMs: number): void {
    const nowMs = performance.now();
    for (const unit of this.#units.values()) this.#grid.place(unit, positionAt(unit.route, nowMs));
    this.broadcastPatch();
    this.ticks++;
    // A late tick is made up for, unless it is a whole period behind.
    const nextMs = Math.max(dueMs + TICK_MS, nowMs);
    this.#timer = setTimeout(() => this.#tick(nextMs), Math.max(1, Math.ceil(nextMs - performance.now())));
  }
}
