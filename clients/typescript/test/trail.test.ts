// Tests what the shared vectors cannot express about trails: invalid numbers, extreme frame rates and shared
// objects.

import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import {
  type Character,
  encodeRequest,
  MAX_CLIENT_FRAME,
  MAX_TRAIL_POINTS,
  Pilot,
  Terrain,
  type Trail,
  unpackRoute,
  View,
  WelcomeSchema,
} from "@waystride/client";
import { frameOf, terrainBytes } from "./support.ts";

const welcome = create(WelcomeSchema, { unit: 1, epoch: 1, position: { x: 5000, z: 5000 } });
const at = (x: number, z = 50) => ({ x, y: 0, z });
const standing = { position: at(50), onFloor: true };
const newPilot = () => new Pilot(welcome, Terrain.import(terrainBytes()), 0);

function syncedPilot(): Pilot {
  const pilot = newPilot();
  assert.deepEqual(pilot.sync(standing, 0, 0), at(50));
  return pilot;
}

function drain(pilot: Pilot, nowMs: number): Trail[] {
  const trails = [];
  for (let request; (request = pilot.poll(nowMs));) {
    assert.ok(request.case === "trail", `it sent a ${request.case}`);
    assert.ok(encodeRequest(request).length <= MAX_CLIENT_FRAME);
    trails.push(request.value);
  }
  return trails;
}

/** Syncs a number of frames, counted from 1, and returns the trails that were sent. */
function play(pilot: Pilot, frames: number, deltaMs: number, script: (frame: number) => Character): Trail[] {
  const trails = [];
  for (let frame = 1; frame <= frames; frame++) {
    assert.equal(pilot.sync(script(frame), deltaMs, frame * deltaMs), undefined);
    trails.push(...drain(pilot, frame * deltaMs));
  }
  return trails;
}

const running = (frame: number): Character => ({ position: at(50 + frame / 10), onFloor: true });

test("a frame with a bad number is ignored", () => {
  const expected = play(syncedPilot(), 60, 20, running);
  assert.ok(expected.length > 0);
  for (const bad of [NaN, Infinity, -Infinity]) {
    const pilot = syncedPilot();
    const trails = play(pilot, 60, 20, (frame) => {
      const far = { position: at(70), onFloor: false };
      for (const axis of ["x", "y", "z"])
        pilot.sync({ ...far, position: { ...at(70), [axis]: bad } }, 20, NaN);
      pilot.sync({ ...far, rotation: bad }, 20, NaN);
      pilot.sync({ ...far, pitch: bad }, 20, NaN);
      for (const deltaMs of [NaN, -1, -Infinity]) pilot.sync(far, deltaMs, NaN);
      return running(frame);
    });
    assert.deepEqual(trails, expected);
  }
});

test("a character with no valid position is still told where to start", () => {
  assert.deepEqual(newPilot().sync({ position: at(NaN), onFloor: true }, NaN, 0), at(50));
});

test("no finite number makes a trail that cannot be sent", () => {
  const odds = [Number.MAX_VALUE, -Number.MAX_VALUE, 1e15, Number.MIN_VALUE, -0];
  const pilot = syncedPilot();
  let [nowMs, sent] = [0, 0];
  for (const deltaMs of [0, Number.MIN_VALUE, 16, 1e300, Infinity]) {
    for (const odd of odds) {
      for (const onFloor of [true, false]) {
        const character = { position: { x: odd, y: odd, z: -odd }, onFloor, rotation: odd, pitch: odd };
        pilot.sync(character, deltaMs, (nowMs += 16));
        sent += drain(pilot, nowMs).length;
      }
    }
  }
  assert.ok(sent > 0);
});

test("a trail has at most 32 points, at any frame rate", () => {
  const scripts: ((frame: number) => Character)[] = [
    (frame) => ({ position: at(50 + frame / 2000), onFloor: true }),
    // Each of these frames needs a point, and each landing needs another.
    (frame) => ({ position: at(50, 50 + (frame % 2)), onFloor: true }),
    (frame) => ({ position: at(50, 50 + (frame % 2)), onFloor: frame % 3 > 0 }),
  ];
  for (const script of scripts) {
    const trails = play(syncedPilot(), 20_000, 0.05, script);
    const counts = trails.map(({ elapsedMs }) => elapsedMs.length);
    assert.ok(Math.min(...counts) >= 1 && Math.max(...counts) <= MAX_TRAIL_POINTS);
    assert.ok(Math.max(...counts) >= MAX_TRAIL_POINTS - 2, "the script never filled a trail");
    assert.ok(trails.every(({ points, elapsedMs }) => points.length === 3 * elapsedMs.length));
    // Frames that are shorter than a millisecond must still add up to the true time.
    const totalMs = trails.flatMap(({ elapsedMs }) => elapsedMs).reduce((sum, ms) => sum + ms);
    assert.ok(totalMs > 750 && totalMs <= 1000, `the trails took ${totalMs} ms`);
  }
});

test("a standing character sends nothing, even if it wobbles", () => {
  const wobbling = (frame: number) => ({ position: at(50 + (frame % 2) / 100), onFloor: true });
  for (const script of [() => standing, wobbling]) assert.deepEqual(play(syncedPilot(), 600, 16, script), []);
});

test("a character that stops says so once, and then sends nothing", () => {
  const trails = play(syncedPilot(), 600, 20, (frame) => running(Math.min(frame, 50)));
  const stops = trails.filter(({ velocity }) => velocity?.x === 0);
  assert.deepEqual(stops, trails.slice(-1));
  assert.deepEqual(unpackRoute(stops[0].points).at(-1), at(55));
});

test("a synced pilot ignores orders to move", () => {
  const pilot = syncedPilot();
  pilot.stick({ x: 1, z: 0 }, 0);
  pilot.go([at(60)], 0);
  pilot.click([at(60)], 0);
  pilot.steer(90, 500, 0);
  pilot.jump({ verticalSpeed: 500 }, 0);
  pilot.stop(0);
  assert.equal(pilot.goTo(at(60), false, 0), undefined);
  assert.deepEqual([drain(pilot, 1000), pilot.position(1000), pilot.isAirborne], [[], at(50), false]);
});

test("a game may reuse one vector, even the one that sync returned", () => {
  const pilot = newPilot();
  const position = pilot.sync(standing, 0, 0);
  assert.ok(position);
  const trails = play(pilot, 60, 20, (frame) => {
    Object.assign(pilot.position(NaN), at(0));
    return { position: Object.assign(position, running(frame).position), onFloor: true };
  });
  assert.deepEqual(trails, play(syncedPilot(), 60, 20, running));
});

test("a view draws a straight jump, and holds its height when the arc is over", () => {
  const view = new View();
  const ballistic = { verticalSpeed: 800, gravity: 2000, durationMs: 600 };
  view.apply(
    frameOf({ case: "enter", value: { motion: { unit: 2, route: [0, 100, 0], pitch: -30, ballistic } } }),
  );
  const track = view.unit(2)?.latest;
  assert.ok(track?.isBallistic);
  assert.equal(track.pitch, -30);
  const heights = [0, 1000, 1400, 1600, 9000].map((timeMs) => track.position(timeMs).y.toFixed(2));
  assert.deepEqual(heights, ["1.00", "1.00", "2.60", "2.20", "2.20"]);
});
