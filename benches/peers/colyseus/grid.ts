// Keeps each StateView to the 3×3 cells around its player, and touches views only when a cell changes.
import type { StateView } from "@colyseus/schema";
import type { Point } from "../load.ts";
import type { Player } from "./protocol.ts";

/** As Waystride's towers are at a view range of 50 m. */
const CELL_CM = 5400;
/** As in Waystride, a unit changes cell only once it is this far past the border. */
const MARGIN_CM = 200;

export interface Member {
  player: Player;
  view: StateView;
  cell?: Cell;
}

interface Cell {
  column: number;
  row: number;
  members: Set<Member>;
  /** Itself and the cells that touch it. */
  around: Cell[];
}

function touch(a: Cell, b: Cell | undefined): boolean {
  return b !== undefined && Math.abs(a.column - b.column) <= 1 && Math.abs(a.row - b.row) <= 1;
}

function holds(index: number, coordinate: number): boolean {
  return Math.abs(coordinate - (index + 0.5) * CELL_CM) <= CELL_CM / 2 + MARGIN_CM;
}

export class Grid {
  readonly #width: number;
  readonly #cells: Cell[];

  constructor(sideCm: number) {
    const width = (this.#width = Math.floor(sideCm / CELL_CM) + 1);
    this.#cells = Array.from({ length: width * width }, (_, index) => ({
      column: index % width,
      row: Math.floor(index / width),
      members: new Set(),
      around: [],
    }));
    for (const cell of this.#cells) cell.around = this.#cells.filter((other) => touch(cell, other));
  }

  place(member: Member, { x, z }: Point): void {
    const old = member.cell;
    if (old && holds(old.column, x) && holds(old.row, z)) return;
    const [column, row] = [x, z].map((at) =>
      Math.max(0, Math.min(this.#width - 1, Math.floor(at / CELL_CM))),
    );
    const next = this.#cells[row * this.#width + column];
    if (next === old) return;

    old?.members.delete(member);
    for (const cell of old?.around ?? []) {
      if (touch(cell, next)) continue;
      for (const other of cell.members) {
        member.view.remove(other.player);
        other.view.remove(member.player);
      }
    }
    for (const cell of next.around) {
      if (touch(cell, old)) continue;
      for (const other of cell.members) {
        member.view.add(other.player);
        other.view.add(member.player);
      }
    }
    next.members.add(member);
    member.cell = next;
  }

  /** Deleting the player from the state is what takes it out of the views. */
  remove(member: Member): void {
    member.cell?.members.delete(member);
  }
}
