// The limits of a terrain, which are too large for the shared vectors.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Surface, Terrain } from "@waystride/client";
import { terrainBytes, type TerrainInit } from "./support.ts";

const ONE = { width: 1, height: 1 };
const LARGEST = { width: 8192, height: 8192 };
const refusals: [TerrainInit, RegExp][] = [
  [{ version: 2 }, /has version 2/],
  [{ cellSize: NaN }, /from 0.05 to 10,000 m wide/],
  [{ width: 0 }, /at least one cell/],
  [{ width: 2 ** 32 - 1 }, /within 1,000 km/],
  [{ firstRow: -1_000_001 }, /within 1,000 km/],
  [{ unitHeight: 9 }, /unit_height must/],
  [{ maxStep: 2 ** 32 - 1 }, /max_step must/],
  [{ width: 60_000, height: 60_000, runs: [3_600_000_000, 0] }, /this one has 3600000000/],
  [{ runs: [2 ** 32 - 1, 0, 10_001, 0] }, /do not match/],
  [{ floors: [0] }, /do not match/],
  [{ ...ONE, floors: [5_000_001] }, /over 50 km/],
  [{ ...ONE, maxStep: 91, columns: [1, 0] }, /half of unit_height/],
  [{ ...ONE, columns: [1] }, /columns are damaged/],
  [{ ...ONE, columns: [-1, 0, 2, 0] }, /columns are damaged/],
  [{ ...ONE, columns: [1, 1, 0, 0] }, /columns are damaged/],
  [{ ...ONE, columns: [2 ** 31 - 1, 1, 0, 0, 0] }, /do not match/],
  [{ ...LARGEST, columns: [2 ** 26, 1, 0, 0, 0] }, /33554432 spans/],
  [{ ...ONE, columns: [1, 1, 0, 179, 0] }, /^at x 0.50, z 0.50 m, a span is lower/],
  [{ ...ONE, columns: [1, 2, 0, 300, 0, 299, 0, 0] }, /overlap/],
];

test("a terrain that breaks a rule is refused, and says which", () => {
  for (const [changes, message] of refusals) {
    assert.throws(() => Terrain.import(terrainBytes(changes)), { name: "TerrainError", message });
  }
  assert.throws(() => Terrain.import(Uint8Array.of(...terrainBytes(), 0x30, 4)), /unknown layout 4/);
});

test("damaged bytes are refused", () => {
  const whole = terrainBytes();
  // A truncated list, a truncated number in a list, and a width of the wrong type.
  for (const tail of [
    [0x2a, 5, 1],
    [0x2a, 1, 0x80],
    [0x1a, 0],
  ]) {
    assert.throws(() => Terrain.import(Uint8Array.of(...whole, ...tail)), {
      name: "TerrainError",
      message: /damaged/,
    });
  }
});

test("a list may come in parts, packed or not, among unknown fields", () => {
  const parts = [0x2a, 2, 1, Surface.DEEP, 0xf8, 0x01, 7, 0x28, 1, 0x2a, 1, Surface.SHALLOW];
  const terrain = Terrain.import(Uint8Array.of(...terrainBytes({ width: 2, height: 1 }), ...parts));
  assert.deepEqual(
    [0, 1].map((col) => terrain.surface({ col, row: 0 })),
    [Surface.DEEP, Surface.SHALLOW],
  );
});

test("span ids go beyond 32 bits", () => {
  const terrain = Terrain.import(terrainBytes({ width: 1_000_000, height: 1_000_000 }));
  const far = { x: 999_998.5, y: 0, z: 999_999.5 };
  const id = 64 * (1e12 - 2);
  assert.equal(terrain.floorAt(far)?.id, id);
  terrain.close([BigInt(id)]);
  assert.deepEqual(terrain.floor(id)?.cell, { col: 999_998, row: 999_999 });
  assert.equal(terrain.isOpen(far), false);
  assert.equal(terrain.floor(id % 2 ** 32)?.span.surface, Surface.DRY);
  assert.throws(() => terrain.grid.cellsBetween(...terrain.grid.bounds()), RangeError);
});
