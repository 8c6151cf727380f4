// What the Colyseus room and its clients say to each other.
import { schema, t, type SchemaType } from "@colyseus/schema";
import type { Point, Route } from "../load.ts";

export const ROOM = "field";
/** The type of the one message that clients send: from and to, each as x, y and z. */
export const MOVE = 0;
export const MOVE_BYTES = 24;

/**
 * Lengths are centimetres, of which 16 bits would span only 655 m. A patch has only the fields that
 * changed, so on flat ground a move costs four coordinates and its start.
 */
export const Player = schema(
  {
    name: t.string(),
    fromX: t.int32(),
    fromY: t.int32(),
    fromZ: t.int32(),
    toX: t.int32(),
    toY: t.int32(),
    toZ: t.int32(),
    startMs: t.uint32(),
    speed: t.uint16(),
  },
  "Player",
);
export type Player = SchemaType<typeof Player>;

export const Field = schema({ players: t.map(Player).view() }, "Field");
export type Field = SchemaType<typeof Field>;

export interface JoinOptions extends Point {
  name: string;
}

export function encodeMove({ from, to }: Route): Buffer {
  const bytes = Buffer.allocUnsafe(MOVE_BYTES);
  [from.x, 0, from.z, to.x, 0, to.z].forEach((value, index) => bytes.writeInt32LE(value, 4 * index));
  return bytes;
}
