// What a map holds for each cell: its floors, its ceilings, and what they are made of.

import type { Grid } from "../grid/grid.js";
import type { Cell } from "../grid/layout.js";

/** The most cells in a terrain that is not all dry ground: 8,192 by 8,192. */
export const MAX_CELLS = 2 ** 26;
/** The most spans in one cell. */
export const MAX_STOREYS = 64;
/** The most spans in a terrain with storeys. */
export const MAX_SPANS = 2 ** 25;
/** No floor is further than this from y = 0, in centimetres: 50 km. */
export const MAX_FLOOR_CM = 5_000_000;
/** The ceiling of a span under the open sky. */
export const SKY_CM = 10_000_000;

/** The flags that say what a floor is made of. */
export const Surface = {
  /** Ordinary ground. */
  DRY: 0,
  /** No unit may be here. */
  BLOCKED: 1,
  /** Deep water, where swimming begins. */
  DEEP: 2,
  /** Shallow water, where a unit keeps its gait. */
  SHALLOW: 4,
  /** No unit sprints here. */
  NO_SPRINT: 8,
} as const;
/** A sum of those flags. */
export type Surface = number;

/** The free space in one cell from a floor up to the next ceiling. */
export interface Span {
  /** The y of a unit's feet. */
  readonly floorCm: number;
  /** The y of whatever is overhead, or {@link SKY_CM}. */
  readonly ceilingCm: number;
  readonly surface: Surface;
}

/** A span, and where it is. */
export interface Floor {
  readonly cell: Cell;
  /** The id that obstacles use for it: 64 times the cell's id, plus the number of spans below it. */
  readonly id: number;
  /** Its surface is blocked while an obstacle stands on it. */
  readonly span: Span;
}

/** What the units of a terrain can step over, and what they fit under. */
export interface Body {
  /** The greatest difference between two neighbouring floors that is not a wall or a ledge. */
  readonly maxStepCm: number;
  /** The headroom that a unit needs. */
  readonly heightCm: number;
}

/**
 * How a unit gets from one cell to the next.
 * - `"walk"`: up or down by a step at most. A ledge blocks the unit as a wall does.
 * - `"drop"`: as a walk, and also down off a ledge of any height.
 * - `{ top }`: in a jump, over or onto any floor up to that y.
 * - `"fly"`: along the line itself, wherever it has headroom.
 */
export type Passage = "walk" | "drop" | "fly" | { readonly top: number };

/**
 * The part of a terrain that never changes. Its arrays are indexed by span. If there are no `starts`, each
 * cell has one span.
 */
export interface Relief {
  readonly grid: Grid;
  readonly body: Body;
  /** Absent if all the ground is dry. Such ground needs no memory at any size, if it is also flat. */
  readonly surfaces?: Uint8Array;
  /** Absent for ground at y = 0. */
  readonly floorsCm?: Int32Array;
  /** Absent for ground under the sky. */
  readonly ceilingsCm?: Int32Array;
  /** The spans of cell `n` are those from `starts[n]` up to `starts[n + 1]`, lowest first. */
  readonly starts?: Uint32Array;
}

export const has = (surface: Surface, flags: Surface): boolean => (surface & flags) !== 0;
export const isOnFoot = (passage: Passage): boolean => passage === "walk" || passage === "drop";
export const floorY = (span: Span): number => span.floorCm / 100;
export const maxStep = (body: Body): number => body.maxStepCm / 100;
export const height = (body: Body): number => body.heightCm / 100;

/** The floor, if a unit may be on it. */
export const ifOpen = (floor: Floor | undefined): Floor | undefined =>
  floor && !has(floor.span.surface, Surface.BLOCKED) ? floor : undefined;

/** Whether the opening between two neighbouring spans is tall enough. */
export const fits = (body: Body, a: Span, b: Span): boolean =>
  Math.min(a.ceilingCm, b.ceilingCm) - Math.max(a.floorCm, b.floorCm) >= body.heightCm;

/** The highest y of a unit's feet in a span. */
export const highest = (body: Body, span: Span): number =>
  Math.max(span.floorCm, span.ceilingCm - body.heightCm) / 100;
