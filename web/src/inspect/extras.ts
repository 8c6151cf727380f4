/** NPCs for testing a crowd. They are not stored, so a restart also removes them. */

import { type Vec3, Surface } from "@waystride/client";
import { type Command, execute } from "../backend";
import { whole } from "../dom";
import type { Place } from "../place";
import type { Bounds } from "../watch";

const KIND = "page-extra";
const COUNT = 1000;
const BEAT_METRES = 30;
/** They are removed a page at a time. */
const PAGE = 10_000;
const MAX_PAGES = 100;

/** Spawns them on the dry ground that is shown, each to walk to and fro. Returns what to tell the visitor. */
export async function addExtras(place: Place, [from, to]: Bounds): Promise<string> {
  const [{ terrain }, scene] = [place, place.details.name];
  const [low, high] = terrain.grid.bounds();
  const between = (axis: "x" | "z"): number => {
    const start = Math.max(low[axis], from[axis]);
    return start + Math.random() * (Math.min(high[axis], to[axis]) - start);
  };
  const beats: [Vec3, Vec3][] = [];
  for (let tries = 0; beats.length < COUNT && tries < 30 * COUNT; tries++) {
    const [start, angle] = [
      terrain.snap(terrain.onGround({ x: between("x"), y: 0, z: between("z") })),
      Math.random() * 2 * Math.PI,
    ];
    if (terrain.surfaceAt(start) & (Surface.BLOCKED | Surface.DEEP)) continue;
    const metres = BEAT_METRES * (0.3 + Math.random());
    const aim = { x: start.x + Math.sin(angle) * metres, y: start.y, z: start.z + Math.cos(angle) * metres };
    beats.push([start, terrain.reach(start, aim, "walk")]);
  }
  const spawned = await execute(
    scene,
    beats.map(([position]) => ({ action: { case: "spawn", value: { profile: { kind: KIND }, position } } })),
  );
  const orders = spawned.flatMap(({ unit: id, failure }, index): Command[] => {
    const unit = { by: { case: "id", value: id } } as const;
    return failure
      ? []
      : [
          { unit, action: { case: "setSpeed", value: { multiplier: 0.2 + Math.random() * 0.3 } } },
          {
            unit,
            action: { case: "patrol", value: { points: beats[index]?.toReversed() ?? [], restMs: 500 } },
          },
        ];
  });
  await execute(scene, orders);
  return `Added ${whole(orders.length / 2)}.`;
}

export async function removeExtras(scene: string): Promise<string> {
  let removed = 0;
  for (let page = 0; page < MAX_PAGES; page++) {
    const [found] = await execute(scene, [
      { action: { case: "findUnits", value: { kind: KIND, limit: PAGE } } },
    ]);
    if (found?.failure) return found.failure.message;
    const units = found?.units.map(({ id }) => id) ?? [];
    await despawn(scene, units);
    removed += units.length;
    if (units.length < PAGE) break;
  }
  return `Removed ${whole(removed)}.`;
}

export async function despawn(scene: string, units: number[]): Promise<string> {
  const outcomes = await execute(
    scene,
    units.map((value) => ({ unit: { by: { case: "id", value } }, action: { case: "despawn", value: {} } })),
  );
  return outcomes.find(({ failure }) => failure)?.failure?.message ?? `Removed ${whole(outcomes.length)}.`;
}
