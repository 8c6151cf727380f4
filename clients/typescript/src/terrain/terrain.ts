// What each cell of a scene is made of, and which ways across it are open.

import type { Grid } from "../grid/grid.js";
import type { Cell } from "../grid/layout.js";
import { isFinitePoint, type Vec3 } from "../vectors.js";
import { floorIn, levelIn, onOneFloor } from "./floors.js";
import { readRelief } from "./import.js";
import { snapBy } from "./nudge.js";
import {
  type Body,
  type Floor,
  has,
  MAX_STOREYS,
  type Passage,
  type Relief,
  SKY_CM,
  type Span,
  Surface,
} from "./relief.js";
import { isHit, stopBefore, sweep } from "./sweep.js";

const SEA_LEVEL: Span = { floorCm: 0, ceilingCm: SKY_CM, surface: Surface.DRY };

/** A scene's ground. Everything off the grid is blocked. */
export class Terrain {
  /** The grid that the cells lie on. */
  readonly grid: Grid;
  /** What its units can step over and fit under. */
  readonly body: Body;
  /** Whether it is one floor at y = 0. */
  readonly isFlat: boolean;
  /** Whether a cell may have several floors, or none. */
  readonly hasStoreys: boolean;
  /** @internal Whether the map gives no surfaces, so that all of it is dry. */
  readonly isPlain: boolean;
  readonly #relief: Relief;
  /** How many obstacles stand on each span that has any. */
  readonly #closed: Map<number, number>;

  private constructor(relief: Relief, closed: Map<number, number>) {
    this.grid = relief.grid;
    this.body = relief.body;
    this.isFlat = !relief.floorsCm;
    this.hasStoreys = !!relief.starts;
    this.isPlain = !relief.surfaces;
    this.#relief = relief;
    this.#closed = closed;
  }

  /**
   * Reads an encoded TerrainData, as in a `.terrain` file.
   * @throws TerrainError if it is damaged, too large, or breaks a rule.
   */
  static import(bytes: Uint8Array): Terrain {
    return new Terrain(readRelief(bytes), new Map());
  }

  /** A copy that shares the map, and has obstacles of its own. */
  clone(): Terrain {
    return new Terrain(this.#relief, new Map(this.#closed));
  }

  /** A copy of the terrain without any obstacles. */
  bare(): Terrain {
    return new Terrain(this.#relief, new Map());
  }

  /** A cell's floors, lowest first. There are none for a cell off the map, or for a hole in a level. */
  floors(cell: Cell): Floor[] {
    const floors: Floor[] = [];
    const cellId = this.grid.id(cell);
    if (cellId === undefined) return floors;
    const { starts, floorsCm, ceilingsCm, surfaces } = this.#relief;
    const first = starts ? starts[cellId] : cellId;
    const end = starts ? starts[cellId + 1] : cellId + 1;
    for (let at = first, id = cellId * MAX_STOREYS; at < end; at++, id++) {
      const surface = (surfaces?.[at] ?? Surface.DRY) | (this.isClosed(id) ? Surface.BLOCKED : 0);
      floors.push({
        cell,
        id,
        span: { floorCm: floorsCm?.[at] ?? 0, ceilingCm: ceilingsCm?.[at] ?? SKY_CM, surface },
      });
    }
    return floors;
  }

  /** The floor with an id. */
  floor(id: number): Floor | undefined {
    const cell = this.grid.cell(Math.floor(id / MAX_STOREYS));
    return cell && this.floors(cell).find((floor) => floor.id === id);
  }

  /**
   * The floor that a position is on or above. That is the highest floor that is at most half a unit's height
   * above the position. For a position inside the ground, it is the next floor up. So y matters only in a
   * cell with several floors.
   */
  floorAt(position: Vec3): Floor | undefined {
    return isFinitePoint(position) ? floorIn(this, this.grid.cellAt(position), position.y) : undefined;
  }

  /** What a cell's lowest floor is made of. */
  surface(cell: Cell): Surface {
    return this.floors(cell).at(0)?.span.surface ?? Surface.BLOCKED;
  }

  /** What the floor at a position is made of. */
  surfaceAt(position: Vec3): Surface {
    return this.floorAt(position)?.span.surface ?? Surface.BLOCKED;
  }

  /** Whether a unit may be at a position. */
  isOpen(position: Vec3): boolean {
    return !has(this.surfaceAt(position), Surface.BLOCKED);
  }

  /** The point on the floor below or above a position. */
  onGround(position: Vec3): Vec3 {
    return this.level(position, "walk");
  }

  /** A position at the nearest height that a unit going by `passage` can have there. */
  level(position: Vec3, passage: Passage): Vec3 {
    const span = this.isFlat ? SEA_LEVEL : this.floorAt(position)?.span;
    return span ? levelIn(this.body, span, position, passage) : position;
  }

  /** Whether a unit can walk straight from one position to the other, and arrive on that position's floor. */
  isClear(from: Vec3, to: Vec3): boolean {
    return this.leads(from, to, "walk");
  }

  /** As {@link isClear}, for any passage. */
  leads(from: Vec3, to: Vec3, passage: Passage = "walk"): boolean {
    const end = this.cross(from, to, passage);
    return end !== undefined && (this.isFlat || onOneFloor(this, end, to));
  }

  /**
   * Where a unit that moves straight towards `to` arrives, or undefined if something stops it. It arrives on
   * the floor that the line leads to, which may not be the floor of `to`.
   */
  cross(from: Vec3, to: Vec3, passage: Passage = "walk"): Vec3 | undefined {
    const end = sweep(this, from, to, passage);
    return isHit(end) ? undefined : end;
  }

  /**
   * The furthest point that a unit reaches when it moves straight towards `to`: the end of the line, or a
   * point just before whatever stops it.
   */
  reach(from: Vec3, to: Vec3, passage: Passage = "walk"): Vec3 {
    const end = sweep(this, from, to, passage);
    return isHit(end) ? stopBefore(this, from, to, passage, end) : end;
  }

  /** Rounds a position to centimetres, and keeps it in the same cell. */
  snap(position: Vec3): Vec3 {
    return snapBy(this, position, "fly");
  }

  /**
   * Puts an obstacle on some spans. The ids may be numbers, or bigints as in the protocol's messages.
   * Obstacles may overlap.
   */
  close(spans: Iterable<number | bigint>): void {
    for (const span of spans) this.#closed.set(Number(span), (this.#closed.get(Number(span)) ?? 0) + 1);
  }

  /** Takes away an obstacle that {@link close} put on these spans. */
  reopen(spans: Iterable<number | bigint>): void {
    for (const span of spans) {
      const left = (this.#closed.get(Number(span)) ?? 0) - 1;
      if (left > 0) this.#closed.set(Number(span), left);
      else this.#closed.delete(Number(span));
    }
  }

  /** Whether any span is closed. */
  get hasObstacles(): boolean {
    return this.#closed.size > 0;
  }

  /** @internal */
  isClosed(span: number): boolean {
    return this.#closed.size > 0 && this.#closed.has(span);
  }
}
