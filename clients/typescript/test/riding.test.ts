// A rider is drawn on its mount, when the client predicts that mount.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Session, Terrain, UnitControl_Mode } from "@waystride/client";
import { type Event, frameOf, terrainBytes } from "./support.ts";

const [HERO, HORSE, PASSENGER] = [1, 2, 3];
const at = (x: number) => ({ x, y: 0, z: 50 });
const standing = (unit: number, mount = 0) => ({ unit, mount, route: [5000, 0, 5000], speed: 800 });
const motion = (unit: number, mount = 0): Event => ({ case: "motion", value: standing(unit, mount) });
const control = (unit: number, mode: UnitControl_Mode): Event => ({ case: "control", value: { unit, mode } });

/** Three units stand at one point and run at 8 m/s. The client controls the hero and the horse. */
function playing(...events: Event[]): Session {
  const session = new Session("test");
  session.keepTerrain("map", Terrain.import(terrainBytes()));
  session.poll(0);
  const welcome = { unit: HERO, position: { x: 5000, z: 5000 }, terrainHash: "map" };
  const enter = (unit: number): Event => ({ case: "enter", value: { motion: standing(unit) } });
  session.handleFrame(
    frameOf(
      { case: "welcome", value: welcome },
      control(HORSE, UnitControl_Mode.CLIENT),
      ...[HERO, HORSE, PASSENGER].map(enter),
      ...events,
    ),
    0,
  );
  return session;
}

const heroAndPassengerMount = [
  control(HERO, UnitControl_Mode.SERVER),
  motion(HERO, HORSE),
  motion(PASSENGER, HORSE),
];
const drawn = (session: Session, unit: number, nowMs: number) => [
  session.position(unit, nowMs),
  session.rotation(unit, nowMs),
];

test("the hero and a passenger are drawn on the horse that the client drives", () => {
  const session = playing(...heroAndPassengerMount);
  session.pilot(HORSE)?.go([at(70)], 0);
  for (const unit of [HORSE, HERO, PASSENGER]) assert.deepEqual(drawn(session, unit, 1000), [at(58), 90]);
  assert.deepEqual([session.hero?.position(1000), session.hero?.rotation(1000)], [at(58), 90]);
  assert.deepEqual(session.hero?.sync({ position: at(0), onFloor: true }, 16, 1000), at(58));
});

test("a pet is drawn on a hero that an engine moves", () => {
  const session = playing(control(HORSE, UnitControl_Mode.SERVER), motion(HORSE, HERO));
  session.hero?.sync({ position: at(50), onFloor: true }, 0, 0);
  session.hero?.sync({ position: at(52), onFloor: true, rotation: 45 }, 250, 250);
  assert.deepEqual(drawn(session, HORSE, 250), [at(52), 45]);
  assert.deepEqual(session.pilot(HORSE)?.position(250), at(52));
});

test("riders that dismount stay behind", () => {
  const session = playing(...heroAndPassengerMount);
  session.handleFrame(frameOf(control(HERO, UnitControl_Mode.CLIENT), motion(HERO), motion(PASSENGER)), 0);
  session.pilot(HORSE)?.go([at(70)], 0);
  const positions = [HORSE, HERO, PASSENGER].map((unit) => session.position(unit, 1000));
  assert.deepEqual(positions, [at(58), at(50), at(50)]);
});
