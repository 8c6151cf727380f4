/* eslint-disable @typescript-eslint/no-deprecated -- This file tests the deprecated names. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Clock, Session, Terrain, UnitControl_Mode } from "@waystride/client";
import { frameOf, terrainBytes } from "./support.ts";

test("the names of the first release still work", () => {
  const clock = new Clock();
  clock.hear(1000, 0);
  assert.equal(clock.timeMs(0), 1000);

  const session = new Session("test");
  session.keepTerrain("", Terrain.import(terrainBytes()));
  session.poll(0);
  session.hear(frameOf({ case: "welcome", value: { unit: 1, position: { x: 100, z: 100 } } }), 0);

  const pilot = session.hero?.atToldSpeed(0);
  assert.ok(pilot);
  pilot.hear(frameOf({ case: "motion", value: { unit: 1, speed: 200 } }), 0);
  pilot.go([{ x: 9, y: 0, z: 1 }], 0);
  assert.deepEqual([pilot.position(1000), pilot.isInHand], [{ x: 3, y: 0, z: 1 }, true]);
  pilot.hear(frameOf({ case: "control", value: { unit: 1, mode: UnitControl_Mode.SERVER } }), 1000);
  assert.equal(pilot.isInHand, false);

  session.lose("a test", 0);
  assert.deepEqual([session.status, session.trouble], ["reconnecting", "a test"]);
});
