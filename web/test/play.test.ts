/** Clicks, figures and messages in the views where the visitor plays. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import {
  Correction_Reason,
  decodeFrame,
  Jump_Phase,
  SceneEventSchema,
  ServerFrameSchema,
} from "@waystride/client";
import { offMiddle, shows, TOWN } from "./rig.ts";
import {
  browse,
  command,
  heroIsDrawn,
  recordRequests,
  recordTexts,
  start,
  textOf,
  until,
  visit,
} from "./visit.ts";

test("a click during a jump goes round the house after the landing", async (context) => {
  const server = await start(context, TOWN);
  const page = await browse(context, "about:blank");
  const requests = recordRequests(page);
  await page.goto(`http://${server.admin}/`);
  await shows(page, "#position", "8.0, 20.0");
  await heroIsDrawn(page);
  // The jump starts in the same frame as the click, so a slow machine cannot land before it.
  await page.evaluate(() => {
    const jump = () => dispatchEvent(new KeyboardEvent("keydown", { code: "Space" }));
    addEventListener("pointerup", jump, { capture: true, once: true });
  });
  await page.mouse.click(...(await offMiddle(page, "#mine", 9 * 16, 0)));
  await shows(page, "#position", /^17\.0, (19\.9|20\.[01])$/);
  const orders = requests.flatMap((request) =>
    request.case === "jump" ? Jump_Phase[request.value.phase] : request.case === "goTo" ? "path" : [],
  );
  assert.deepEqual(orders, ["START", "LAND", "path"]);
});

test("short clicks add up to a sprint, and a held press steers", async (context) => {
  const [page] = await visit(context, TOWN, "#play/plain");
  await shows(page, "#position", "500.0, 500.0");
  await heroIsDrawn(page);
  await until("the hero sprinted", async () => {
    await page.mouse.click(...(await offMiddle(page, "#mine", 0, -12 * 16)));
    return (await textOf(page, "#gait")) === "Sprinting";
  });
  await page.mouse.move(...(await offMiddle(page, "#mine", 80, 0)));
  await page.mouse.down();
  await shows(page, "#position", /^(5[1-9]|[6-9]\d)\d\./);
});

test("the round trip follows the lag slider both ways", async (context) => {
  const [page] = await visit(context, TOWN, "#worlds");
  const roundTrip = async () => parseInt((await textOf(page, "#ping")).replace(",", ""));
  await page.getByRole("slider", { name: "Jitter" }).fill("0");
  await shows(page, "#ping", "ms");
  await page.getByRole("slider", { name: "Lag, there and back" }).fill("1000");
  await until("it showed the whole lag", async () => (await roundTrip()) >= 1000);
  await page.getByRole("slider", { name: "Lag, there and back" }).fill("0");
  await until("it showed no lag", async () => (await roundTrip()) < 800);
});

test("a correction that comes with a change of scene is measured in the new scene", async (context) => {
  const server = await start(context, TOWN);
  const page = await browse(context, "about:blank");
  await page.routeWebSocket(/./, (client) => {
    client.connectToServer().onMessage((bytes) => {
      const frame = decodeFrame(Buffer.from(bytes));
      const first = frame.events[0]?.kind;
      if (first?.case === "welcome" && first.value.scene === "plain") {
        const { unit, epoch } = first.value;
        const value = { unit, epoch, position: { x: 50_200, z: 50_000 }, reason: Correction_Reason.TOO_FAST };
        frame.events.push(create(SceneEventSchema, { kind: { case: "correction", value } }));
      }
      client.send(Buffer.from(toBinary(ServerFrameSchema, frame)));
    });
  });
  await page.goto(`http://${server.admin}/#worlds`);
  await shows(page, "#position", "8.0, 20.0");
  await page.locator("#scene").selectOption("plain");
  await shows(page, "#corrections", "Pulled back 2.0 m");
});

test("a tab whose timers stop is closed as idle, and plays again when they run", async (context) => {
  const config = `limits = { idle_timeout = "3s" }${TOWN.replace("spawn", 'grace = "0s"\nspawn')}`;
  const server = await start(context, config);
  const page = await browse(context, "about:blank");
  const requests = recordRequests(page);
  await page.clock.install();
  await page.goto(`http://${server.admin}/`);
  await shows(page, "#position", "8.0, 20.0");
  await page.keyboard.down("KeyW");
  await shows(page, "#position", /^8\.0, 1?\d\./);
  await page.keyboard.up("KeyW");
  const banners = await recordTexts(page, "#banner");

  await page.clock.pauseAt(Date.now() + 120_000);
  await until("the server had dropped every player", async () => {
    const { outcomes } = await command(server, "town", { action: { case: "findUnits", value: {} } });
    return outcomes[0]?.units.length === 0;
  });
  await page.clock.fastForward(600_000);
  await page.clock.resume();
  await shows(page, "#position", "8.0, 20.0");
  await page.locator("#banner").waitFor({ state: "hidden" });
  assert.ok(requests.some((request) => request.case === "hello" && request.value.resume.length > 0));
  const shown = (await banners()).join("\n");
  assert.match(shown, /Trying again/);
  assert.doesNotMatch(shown, /_|\(idle\)/);
});

test("a name that is too long is refused as it is typed, and the hero stays", async (context) => {
  const server = await start(context, TOWN);
  const page = await browse(context, "about:blank");
  const requests = recordRequests(page);
  await page.goto(`http://${server.admin}/`);
  await shows(page, "#position", "8.0, 20.0");
  await page.getByLabel("Name").fill("界".repeat(22));
  await shows(page, "#name-problem", "66 bytes, and the limit is 64");
  await page.keyboard.press("Enter");
  await page.getByLabel("Name").fill("界".repeat(21));
  await page.keyboard.press("Enter");
  const names = () => requests.flatMap((request) => (request.case === "hello" ? request.value.name : []));
  await until("it joined again", () => names().length > 1);
  assert.deepEqual(names(), ["You", "界".repeat(21)]);
  assert.equal(await textOf(page, "#name-problem"), "");
  assert.equal(await page.getByRole("slider", { name: "Bots in this tab" }).count(), 1);
});
