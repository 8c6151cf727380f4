// The SDK against the real server.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Client, Closed_Reason, Correction_Reason, packRoute, webSocket } from "@waystride/client";
import { tcp } from "@waystride/client/node";
import { until } from "../support.ts";
import { Player } from "./player.ts";
import { startServer } from "./server.ts";

const PLAY_MS = 25_000;
const CUT_MS = 15_000;
const CORRECTIONS = "waystride_corrections_total";

const server = await startServer();
after(() => server.stop());

const walk = (address: string) =>
  promisify(execFile)(process.execPath, [join(import.meta.dirname, "../../examples/walk.ts"), address]);

test("honest players on mobile links are never corrected", async (context) => {
  const players = ["marsh", "keep"].flatMap((scene, index) =>
    [0, 1, 2, 3].map((n) =>
      n % 2 === 0
        ? new Player(`ws://${server.websocket}`, webSocket, scene, 4 * index + n)
        : new Player(server.tcp, tcp, scene, 4 * index + n),
    ),
  );
  context.after(() => players.forEach(({ client }) => client.close()));
  const playUntil = (what: string, holds: (player: Player) => boolean) =>
    until(what, () => {
      for (const player of players) {
        player.play();
        assert.deepEqual(player.corrections, []);
        assert.notEqual(player.client.status, "ended", player.client.lastError);
      }
      return players.every(holds);
    });
  const metresSeen = (watcher: Player, mover: Player) => watcher.seen.get(mover.heroes[0])?.metres ?? 0;

  // These two players cover both transports and both scenes.
  const unlucky = [players[0], players[5]];
  await playUntil("all were playing", ({ client }) => client.status === "playing" && client.nowMs >= CUT_MS);
  for (const { link } of unlucky) link.cut();
  await playUntil("the cut ones came back", (it) => !unlucky.includes(it) || it.heroes.length > 1);
  const before = unlucky.map((it) => metresSeen(it, it));
  await playUntil(
    "they went on",
    (it) => !unlucky.includes(it) || metresSeen(it, it) > before[unlucky.indexOf(it)] + 10,
  );

  await playUntil("the time was up", ({ client }) => client.nowMs >= PLAY_MS);
  await playUntil("all swam, jumped and were led", ({ did }) => did.swim && did.jump && did.goTo);
  await playUntil("all travelled", (it) => metresSeen(it, it) > 40);
  await playUntil("all met stalls each way", ({ link }) => link.up.stalled > 0 && link.down.stalled > 0);
  await playUntil("all saw each other move", (it) =>
    players.every((other) => other.scene !== it.scene || metresSeen(it, other) > 5),
  );
  for (const { heroes } of players)
    assert.equal(new Set(heroes).size, 1, "a player came back as another unit");
  assert.equal(await server.metric("waystride_players"), players.length);
  context.diagnostic(`metres travelled: ${players.map((it) => metresSeen(it, it).toFixed(0)).join(", ")}`);

  // A Goodbye comes after every claim, so the count is final once the players are gone.
  for (const { client } of players) client.close();
  await until("all had left", async () => (await server.metric("waystride_players")) === 0);
  assert.equal(await server.metric(CORRECTIONS), 0);
});

test("a liar is corrected, and its pilot takes the correction", async (context) => {
  const before = await server.metric(CORRECTIONS);
  const liar = new Client(server.websocket, { hello: { scene: "field" } });
  context.after(() => liar.close());
  await until("it was playing", () => liar.update().length > 0 && liar.status === "playing");
  assert.ok(liar.hero);
  const { unit, epoch } = liar.hero;
  const start = liar.hero.position(liar.nowMs);
  assert.ok(
    liar.send({ case: "move", value: { unit, epoch, route: packRoute([{ ...start, x: start.x + 30 }]) } }),
  );
  await until("it was corrected", () =>
    liar
      .update()
      .some((event) => event.case === "correction" && event.value.reason === Correction_Reason.TOO_FAR),
  );
  assert.notEqual(liar.hero.epoch, epoch);
  assert.deepEqual(liar.hero.position(liar.nowMs), start);
  await until("that was counted", async () => (await server.metric(CORRECTIONS)) === before + 1);
});

test("a refusal ends the session with the server's reason", async () => {
  for (const [address, transport] of [
    [server.websocket, webSocket],
    [`tcp://${server.tcp}`, tcp],
  ] as const) {
    const client = new Client(address, { hello: { scene: "nowhere" }, transport });
    await until("it ended", () => (client.update(), client.status === "ended"));
    assert.equal(client.closed?.reason, Closed_Reason.REFUSED);
    assert.match(client.lastError ?? "", /\(refused\): .+/);
  }
});

test("the example walks, and fails where there is no WebSocket listener", async () => {
  const { stdout } = await walk(`ws://${server.websocket}`);
  assert.match(stdout, /^\d+ Ada \{ x: 53, y: 0, z: 50 \}$/m);
  await assert.rejects(walk(`ws://${server.admin}`), {
    code: 1,
    stderr: /cannot connect to ws:\/\/127\.0\.0\.1/,
  });
});
