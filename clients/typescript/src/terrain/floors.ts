// Which floor a position is on, and which floor a step into the next cell leads to.

import type { Cell } from "../grid/layout.js";
import { max, min } from "../numbers.js";
import { lift, type Vec3 } from "../vectors.js";
import {
  type Body,
  fits,
  type Floor,
  floorY,
  height,
  highest,
  ifOpen,
  type Passage,
  type Span,
} from "./relief.js";
import type { Terrain } from "./terrain.js";

function pick(body: Body, floors: readonly Floor[], y: number): Floor | undefined {
  const waist = y + height(body) / 2;
  let below: Floor | undefined;
  for (const floor of floors) {
    if (!below || floorY(floor.span) <= waist || below.span.ceilingCm / 100 <= y) below = floor;
  }
  return below;
}

export const floorIn = (terrain: Terrain, cell: Cell, y: number): Floor | undefined =>
  pick(terrain.body, terrain.floors(cell), y);

/** Whether two positions are in one span of one cell. */
export const onOneFloor = (terrain: Terrain, a: Vec3, b: Vec3): boolean =>
  terrain.floorAt(a)?.id === terrain.floorAt(b)?.id;

/**
 * The floor that a unit reaches when it steps from a span into a neighbouring cell. For a unit in the air,
 * `y` decides which floor that is.
 */
export function step(
  terrain: Terrain,
  from: Span,
  into: Cell,
  passage: Passage,
  y: number,
): Floor | undefined {
  const { body } = terrain;
  const rise = (floor: Floor) => floor.span.floorCm - from.floorCm;
  const fitting = terrain.floors(into).filter((floor) => fits(body, from, floor.span));
  switch (passage) {
    case "walk":
      return ifOpen(fitting.find((floor) => Math.abs(rise(floor)) <= body.maxStepCm));
    case "drop":
      return ifOpen(fitting.findLast((floor) => rise(floor) <= body.maxStepCm));
    case "fly":
      return ifOpen(pick(body, fitting, y));
    default: {
      const isWithin = (floor: Floor) =>
        rise(floor) <= body.maxStepCm || floorY(floor.span) <= passage.top + 1e-6;
      return ifOpen(pick(body, fitting.filter(isWithin), y));
    }
  }
}

/** A position at the nearest height that a unit going by `passage` can have in a span. */
export function levelIn(body: Body, span: Span, position: Vec3, passage: Passage): Vec3 {
  if (passage === "walk" || passage === "drop") return lift(position, floorY(span));
  const top = passage === "fly" ? Infinity : passage.top;
  return lift(position, max(min(min(position.y, top), highest(body, span)), floorY(span)));
}
