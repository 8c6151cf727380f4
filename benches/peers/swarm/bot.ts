// Where a player of the standard load is, and where it goes next.
import { distance, MOVE_CM, type Point, positionAt, type Route } from "../load.ts";

/** How many directions a bot tries for one with room for its whole move. */
const DIRECTIONS = 8;
/** How many moves a bot remembers, so that a witness can tell when one was due. */
const HISTORY = 32;

export interface Move extends Route {
  dueMs: number;
}

export class Bot {
  readonly name: string;
  /** The latest comes first. */
  readonly moves: Move[];
  /** Set once it has joined. */
  send?: (route: Route) => void;
  readonly #sideCm: number;

  constructor(number: number, sideCm: number) {
    const at = { x: Math.floor(Math.random() * sideCm), z: Math.floor(Math.random() * sideCm) };
    this.name = `bot ${number}`;
    this.moves = [{ from: at, to: at, startMs: 0, dueMs: 0 }];
    this.#sideCm = sideCm;
  }

  position(nowMs: number): Point {
    return positionAt(this.moves[0], nowMs);
  }

  move(dueMs: number, nowMs: number): void {
    const from = this.position(nowMs);
    const move = { from, to: this.#goal(from), startMs: nowMs, dueMs };
    if (this.moves.unshift(move) > HISTORY) this.moves.pop();
    this.send?.(move);
  }

  #goal(from: Point): Point {
    const inside = (at: number) => Math.max(0, Math.min(this.#sideCm, Math.round(at)));
    let best = from;
    for (let tries = 0; tries < DIRECTIONS && distance(from, best) < MOVE_CM - 2; tries++) {
      const angle = 2 * Math.PI * Math.random();
      const goal = {
        x: inside(from.x + MOVE_CM * Math.cos(angle)),
        z: inside(from.z + MOVE_CM * Math.sin(angle)),
      };
      if (distance(from, goal) > distance(from, best)) best = goal;
    }
    return best;
  }
}
