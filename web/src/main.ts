/** The page: which view and scene are shown, and the loop that draws them. */

import { Backend, execute, type Reading, setToken } from "./backend";
import { element, find, input, onSubmit, say, whole } from "./dom";
import { Statistics } from "./statistics";
import { InspectView } from "./inspect/view";
import { Places } from "./place";
import { PlayView } from "./play/view";
import { Watch } from "./watch";

const TEXT_PERIOD_MS = 120;
/** A hidden tab draws no frames, and its clients must still ping. */
const HIDDEN_PERIOD_MS = 500;

const [backend, places, watch, statistics] = [new Backend(), new Places(), new Watch(), new Statistics()];
const [play, inspect] = [new PlayView(), new InspectView(watch)];
const scenes = find("scene", HTMLSelectElement);
/** The scene that is inspected. */
let inspected = "";
const clock = { textMs: 0, frameMs: 0, countedMs: 0, frames: 0 };

const shownScene = (): string => (play.isShown ? play.scene : inspected);

function showView(): void {
  const view = ["worlds", "inspect"].find((name) => location.hash === `#${name}`) ?? "play";
  if (view === "inspect" && play.isShown) inspected = play.scene;
  if (view !== "inspect" && !play.isShown && inspected !== play.scene) void travel(inspected);
  [play.isShown, play.showsWorlds, document.body.dataset.view] = [
    view !== "inspect",
    view === "worlds",
    view,
  ];
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = String(link.getAttribute("href") === `#${view}`);
}

/** Transfers the hero to a scene, as a backend would. If that fails, it joins that scene instead. */
async function travel(scene: string): Promise<void> {
  const hero = play.hero;
  const outcomes =
    hero === undefined
      ? undefined
      : await execute(play.scene, [
          { unit: { by: { case: "id", value: hero } }, action: { case: "transfer", value: { scene } } },
        ]).catch(() => undefined);
  if (outcomes && !outcomes[0]?.failure) return;
  play.leave();
  play.scene = scene;
}

function handleFrame(reading: Reading): void {
  const names = reading.scenes.map(({ name }) => name);
  if (!names.includes(inspected)) inspected = reading.server.firstScene;
  if (!names.includes(play.scene) && play.hero === undefined) void travel(reading.server.firstScene);
  if (names.join("\n") !== [...scenes.options].map(({ value }) => value).join("\n")) {
    scenes.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  play.noteServer(reading.server);
  statistics.show(reading, shownScene());
}

function showText(nowMs: number): void {
  if (play.isShown) play.showText();
  else inspect.showText(nowMs);
  if (document.activeElement !== scenes) scenes.value = shownScene();
  const lastError =
    backend.lastError ?? (play.isShown ? play.lastError : undefined) ?? places.lastError ?? watch.lastError;
  say("banner", lastError ?? "");
  element("banner").hidden = lastError === undefined;
  element("unlock").hidden = !backend.isLocked;
  if (nowMs < clock.countedMs + 1000) return;
  say("frames", `${whole((clock.frames * 1000) / (nowMs - clock.countedMs))} a second`);
  [clock.countedMs, clock.frames] = [nowMs, 0];
}

function frame(): void {
  requestAnimationFrame(frame);
  const nowMs = (clock.frameMs = performance.now());
  clock.frames++;
  play.step();
  const scene = shownScene();
  // A scene may be created again with the same name and another map.
  const place = places.get(scene, [backend.run, watch.breaks, play.terrainHash].join());
  // Data from the previous scene must not be drawn on this one.
  watch.turnTo(scene);
  if (play.isShown) play.draw(place, watch, nowMs);
  else inspect.draw(place, nowMs);
  if (place && (play.showsWorlds || !play.isShown)) {
    const units = backend.reading?.scenes.find(({ name }) => name === scene)?.units ?? 0;
    watch.keep(units, (play.isShown ? play.worldPanes : inspect.pane).camera.shown(), nowMs);
  } else {
    watch.stop();
  }
  if (nowMs < clock.textMs + TEXT_PERIOD_MS) return;
  clock.textMs = nowMs;
  showText(nowMs);
}

addEventListener("hashchange", showView);
scenes.addEventListener("change", () => {
  if (play.isShown) void travel(scenes.value);
  else inspected = scenes.value;
  scenes.blur();
});
onSubmit("token-form", () => {
  setToken(input("token").value);
  input("token").value = "";
});
setInterval(() => {
  if (performance.now() > clock.frameMs + HIDDEN_PERIOD_MS) play.step();
  // A browser allows only a few connections to one server, shared by all its tabs.
  if (document.hidden) watch.stop();
}, HIDDEN_PERIOD_MS);
showView();
requestAnimationFrame(frame);
void backend.poll(handleFrame);
