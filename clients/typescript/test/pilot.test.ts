// Tests what the shared vectors cannot express: numbers that Rust's types do not allow, and shared objects.

import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import {
  encodeRequest,
  Pilot,
  type Request,
  Terrain,
  TerrainData_Layout,
  WelcomeSchema,
} from "@waystride/client";
import { frameOf, terrainBytes } from "./support.ts";

const welcome = create(WelcomeSchema, { unit: 1, epoch: 1, position: { x: 5000, z: 5000 } });
const at = (x: number, z = 50) => ({ x, y: 0, z });
const door = (closed: boolean) => frameOf({ case: "obstacle", value: { closed, spans: [64n * 5055n] } });

function drain(pilot: Pilot, nowMs: number): Request[] {
  const requests = [];
  for (let request; (request = pilot.poll(nowMs));) requests.push(request);
  return requests;
}

test("an order with a number that is not finite is ignored", () => {
  for (const bad of [NaN, Infinity, -Infinity]) {
    const pilot = new Pilot(welcome, Terrain.import(terrainBytes()), 0);
    pilot.handleFrame(
      frameOf({ case: "dash", value: { unit: 1, id: 1, distance: 500, speed: 2000, validMs: 9000 } }),
      0,
    );
    pilot.go([at(62)], 0);
    drain(pilot, 0);
    pilot.go([at(40), at(bad)], 500);
    pilot.click([{ ...at(40), y: bad }], 500);
    pilot.stick({ x: bad, z: 1 }, 500);
    pilot.steer(bad, 100, 500);
    pilot.steer(90, bad, 500);
    pilot.jump({ verticalSpeed: bad }, 500);
    assert.equal(pilot.goTo(at(bad), false, 500), undefined);
    assert.equal(pilot.dash({ x: bad, z: 0 }, 500), false);
    assert.deepEqual(drain(pilot, bad), []);
    assert.deepEqual([pilot.position(bad), pilot.position(1000.9)], [at(53), at(56)]);
    assert.equal(pilot.dash({ x: 1, z: 0 }, 1000), true);
  }
});

test("fractions are rounded to what the wire can carry", () => {
  const pilot = new Pilot(welcome, Terrain.import(terrainBytes()), 0.5);
  pilot.steer(-90.2, 0.25, 0.75);
  pilot.jump({ style: -1, verticalSpeed: -2.5, remainingMs: 1e12 }, 0.75);
  const [steer, jump] = drain(pilot, 0);
  assert.ok(steer.case === "steer" && jump.case === "jump");
  assert.deepEqual([steer.value.heading, steer.value.holdMs], [270, 1]);
  const { leap } = jump.value;
  assert.deepEqual([leap?.style, leap?.verticalSpeed, leap?.remainingMs], [0, -3, 2 ** 32 - 1]);
});

test("no finite number takes a unit off any kind of map", () => {
  const { SQUARE, DIAMOND, STAGGERED, HEXAGONAL } = TerrainData_Layout;
  for (const layout of [SQUARE, DIAMOND, STAGGERED, HEXAGONAL]) {
    for (const floors of [[], new Array<number>(10_000).fill(0)]) {
      const terrain = Terrain.import(terrainBytes({ layout, floors }));
      const { x, z } = terrain.grid.centre({ col: 50, row: 50 });
      const position = { x: Math.round(100 * x), z: Math.round(100 * z) };
      const pilot = new Pilot(create(WelcomeSchema, { position }), terrain, 0);
      let nowMs = 0;
      for (const odd of [Number.MAX_VALUE, -1e300, 1e15, Number.MIN_VALUE, -0]) {
        const orders = [
          () => pilot.click([{ x: odd, y: odd, z: -odd }, at(odd)], nowMs),
          () => pilot.steer(odd, Math.abs(odd), nowMs),
          () => pilot.stick({ x: odd, z: odd }, nowMs),
          () => pilot.goTo(at(odd), true, nowMs),
        ];
        for (const order of orders) {
          order();
          drain(pilot, nowMs).forEach(encodeRequest);
          assert.ok(terrain.isOpen(pilot.position((nowMs += 30_000))));
        }
      }
    }
  }
});

test("a pilot changes no terrain that anyone else has", () => {
  const given = Terrain.import(terrainBytes());
  const pilot = new Pilot(welcome, given, 0);
  pilot.handleFrame(door(true), 0);
  const companion = pilot.companion(2, 0);
  pilot.handleFrame(door(false), 0);
  const lent = pilot.terrain;
  pilot.handleFrame(door(true), 0);
  const isOpen = (terrain: Terrain) => terrain.isOpen(at(55.5, 50.5));
  assert.deepEqual([given, companion.terrain, lent, pilot.terrain].map(isOpen), [true, false, true, false]);
});

test("a pilot keeps its own copy of a long path", () => {
  const pilot = new Pilot(welcome, Terrain.import(terrainBytes()), 0);
  const path = Array.from({ length: 100 }, (_, index) => at(50 + (index + 1) / 4));
  pilot.go(path, 0);
  path[99].x = 0;
  assert.deepEqual(pilot.ahead(0).at(-1), at(75));
});
