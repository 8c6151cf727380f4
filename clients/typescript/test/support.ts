// What several tests share.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type SceneEventSchema, ServerFrameSchema, TerrainDataSchema } from "@waystride/client";

export type Event = MessageInitShape<typeof SceneEventSchema>["kind"];
export type TerrainInit = Omit<MessageInitShape<typeof TerrainDataSchema>, "$typeName" | "$unknown">;

export const frameOf = (...events: Event[]) =>
  create(ServerFrameSchema, {
    timeMs: 1000n,
    events: events.map((kind) => ({ kind })),
  });

export const bytesOf = (...events: Event[]) => toBinary(ServerFrameSchema, frameOf(...events));

/** An open terrain, 100 m square, with `changes` applied. */
export function terrainBytes(changes: TerrainInit = {}): Uint8Array {
  const usual = { version: 1, cellSize: 1, width: 100, height: 100, maxStep: 50, unitHeight: 180 };
  return toBinary(TerrainDataSchema, create(TerrainDataSchema, { ...usual, ...changes }));
}

/** Checks a condition every 10 ms until it is true. The deadline only keeps a failing test from hanging. */
export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadlineMs = performance.now() + 90_000;
  while (!(await holds())) {
    assert.ok(performance.now() < deadlineMs, `it never happened that ${what}`);
    await sleep(10);
  }
}
