// Replays a trace through pomelo-aoi, for ../pomelo.rs. Prints [ms a tick, ids listed a tick].
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { argv, stdout } from "node:process";

/**
 * @typedef {{ x: number, y: number }} Position
 * @typedef {{ id: number, type: string }} Member
 * @typedef {object} Service
 * @property {import("node:events").EventEmitter} aoi
 * @property {(member: Member, at: Position) => void} addObject
 * @property {(member: Member, at: Position, range: number) => void} addWatcher
 * @property {(member: Member, from: Position, to: Position) => void} updateObject
 * @property {(member: Member, from: Position, to: Position, range: number, newRange: number) => void} updateWatcher
 */

const [watchers, side, tower, warmUp] = argv.slice(3).map(Number);
const bytes = readFileSync(argv[2]);
const trace = new Float64Array(bytes.buffer, bytes.byteOffset, bytes.length / 8);
const ticks = trace.length / 2 / watchers - 1;

/** @type {Service} */
const service = createRequire(import.meta.url)("pomelo-aoi").getService({
  width: side,
  height: side,
  towerWidth: tower,
  towerHeight: tower,
});

/**
 * Overwrites the positions in place, so that the trace leaves no garbage for the timed part.
 * @param {Position[]} positions
 * @param {number} tick
 */
function load(positions, tick) {
  positions.forEach((position, index) => {
    position.x = trace[2 * (tick * watchers + index)];
    position.y = trace[2 * (tick * watchers + index) + 1];
  });
}

const members = Array.from({ length: watchers }, (_, id) => ({ id, type: "player" }));
let [from, to] = [0, 1].map(() => members.map(() => ({ x: 0.5, y: 0.5 })));
load(from, 0);
for (const member of members) {
  service.addObject(member, from[member.id]);
  service.addWatcher(member, from[member.id], 1);
}

let listed = 0;
let elapsed = 0;
service.aoi.on("updateWatcher", (change) => {
  listed += change.addObjs.length + change.removeObjs.length;
});
for (let tick = 1; tick <= ticks; tick++) {
  if (tick === warmUp + 1) [listed, elapsed] = [0, 0];
  load(to, tick);
  const started = performance.now();
  for (let id = 0; id < watchers; id++) {
    service.updateObject(members[id], from[id], to[id]);
    service.updateWatcher(members[id], from[id], to[id], 1, 1);
  }
  elapsed += performance.now() - started;
  [from, to] = [to, from];
}
stdout.write(JSON.stringify([elapsed, listed].map((total) => total / (ticks - warmUp))));
