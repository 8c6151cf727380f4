import assert from "node:assert/strict";
import { test } from "node:test";
import { project } from "../src/draw/camera.ts";
import { slices } from "../src/draw/slices.ts";

test("whatever is nearer the viewer is drawn later, for every pair of footprints", () => {
  const spans = [0, 1, 2, 3, 4].flatMap((from) => [1, 2, 5].map((length) => [from, from + length] as const));
  const boxes = spans.flatMap((x) =>
    spans.map(
      (z) =>
        [
          { x: x[0], z: z[0] },
          { x: x[1], z: z[1] },
        ] as const,
    ),
  );
  let compared = 0;
  for (const [low, high] of boxes) {
    for (const far of slices(low, high, 1)) {
      const isOver = (x: number): boolean => x > far.x[0] + 1e-9 && x < far.x[1] - 1e-9;
      // In a column of the screen that both are in, these are in front.
      for (const [from, to] of boxes.filter(([from]) => from.x >= high.x || from.z >= high.z)) {
        const unit = project({ x: from.x + 0.01, z: from.z + 0.3 }, true);
        assert.ok(!isOver(unit.x) || unit.y > far.depth);
        for (const near of slices(from, to, 1).filter(({ x }) => isOver((x[0] + x[1]) / 2))) {
          assert.ok(near.depth > far.depth);
          compared++;
        }
      }
    }
  }
  assert.ok(compared > 10_000);
});
