// Characters that an engine moves, against the real server.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client, Correction_Reason, fromPoint, groundDistance } from "@waystride/client";
import { until } from "../support.ts";
import { startServer } from "./server.ts";
import { Walker } from "./walker.ts";

// The long `max_lag` keeps a pause of a busy test machine from counting against the player.
const server = await startServer(`
[movement]
max_lag = "30s"

[[scene]]
name = "yard"
size = [100, 100]

[scene.body]
`);
after(() => server.stop());

test("a character runs and jumps with no correction, and is seen in the air", async (context) => {
  const walker = new Walker(server.websocket, "yard");
  const watcher = new Client(server.websocket, { hello: { scene: "yard" } });
  context.after(() => [walker.client, watcher].forEach((client) => client.close()));
  const seen = () => watcher.view.unit(walker.client.welcome?.unit ?? 0);
  const playUntil = (what: string, holds: () => boolean) =>
    until(what, () => {
      walker.play();
      watcher.update();
      assert.deepEqual(walker.corrections, []);
      return holds();
    });

  await playUntil("it was placed and seen", () => walker.placings.length > 0 && seen() !== undefined);
  walker.isRunning = true;
  await playUntil("it was drawn in the air", () => {
    const timeMs = watcher.renderMs(watcher.nowMs);
    const [track, position] = [seen()?.track(timeMs), seen()?.position(timeMs)];
    return !!track?.leap && track.isBallistic && !!position && position.y > 1;
  });
  await playUntil("it landed three times", () => walker.landings >= 3);
  walker.isRunning = false;
  // Once the watcher has the last position, the server has judged every trail before it.
  await playUntil("it was seen to stand where it stopped", () => {
    const track = seen()?.latest;
    if (!track || track.leap || track.route.length > 0 || walker.position.y > 0) return false;
    return groundDistance(track.route.end, walker.position) < 0.05;
  });
  assert.equal(walker.placings.length, 1);
  assert.equal(await server.metric("waystride_corrections_total"), 0);
});

test("a character that hovers is corrected, and told where to go", async (context) => {
  const walker = new Walker(server.websocket, "yard");
  context.after(() => walker.client.close());
  walker.isRunning = walker.hovers = true;
  await until("it was told where to go", () => (walker.play(), walker.placings.length > 1));
  const [correction] = walker.corrections;
  assert.equal(correction.reason, Correction_Reason.JUMP);
  assert.deepEqual(walker.placings[1], fromPoint(correction.position));
  assert.equal(walker.placings[1].y, 0);
});
