/** The view of a whole scene, as the server has it. */

import { Surface } from "@waystride/client";
import { describe } from "../backend";
import { chosen, element, find, input, listFacts, say, tenths, whole } from "../dom";
import type { Pixel } from "../draw/camera";
import { UnitLayer } from "../draw/units";
import { drawDensity, drawObstacles, drawRange, drawRoutes, drawTowers, drawZones } from "../draw/overlays";
import { COLOURS } from "../draw/palette";
import { Pane } from "../draw/pane";
import { type Drag, listen } from "../gestures";
import type { Place } from "../place";
import type { Watch } from "../watch";
import { Builder } from "./builder";
import { addExtras, despawn, removeExtras } from "./extras";
import { Selection } from "./selection";

const TOOLS: Record<string, string | undefined> = {
  pan: "Drag to pan, and scroll to zoom.",
  select: "Drag a box around units. The right button pans.",
  build: "Click to build. The server judges the site under the pointer.",
};
const SURFACES = [
  [Surface.BLOCKED, "Blocked"],
  [Surface.DEEP, "Deep water"],
  [Surface.SHALLOW, "Shallows"],
  [Surface.NO_SPRINT, "No sprinting"],
] as const;
/** The most units whose view range is drawn. */
const MAX_RANGES = 4;

const shows = (layer: string): boolean => input(`show-${layer}`).checked;

export class InspectView {
  readonly pane = new Pane(find("map", HTMLCanvasElement));
  private readonly selection = new Selection();
  private readonly builder = new Builder();
  private layer = new UnitLayer(this.pane);
  private place: Place | undefined;
  /** The scene and ground that the camera was fitted to. */
  private fitted = "";
  private pointer: Pixel | undefined;
  private box: Drag | undefined;
  private peak = "";

  constructor(private readonly watch: Watch) {
    const { camera, canvas } = this.pane;
    listen(canvas, {
      hover: (at) => (this.pointer = at),
      zoom: (factor, at) => {
        camera.zoom(factor, at);
      },
      click: (at) => {
        if (this.place && chosen("tool") === "build") this.builder.build(this.place, camera.toGround(at));
        else if (this.place) this.selection.pick(at, this.layer, camera, this.place);
      },
      drag: (drag) => {
        const selects = drag.isMainButton && (drag.withShift || chosen("tool") === "select");
        this.box = selects && !drag.isOver ? drag : undefined;
        if (selects) this.selection.pickWithin(drag.from, drag.to, this.layer, camera);
        else camera.pan(drag.by);
      },
    });
    element("zoom-in").addEventListener("click", () => {
      camera.zoom(1.6);
    });
    element("zoom-out").addEventListener("click", () => {
      camera.zoom(1 / 1.6);
    });
    element("fit").addEventListener("click", () => {
      if (this.place) this.fit(this.place);
    });
    this.offer("add-extras", (place) => addExtras(place, camera.shown()));
    this.offer("remove-extras", (place) => removeExtras(place.details.name));
    this.offer("demolish", (place) => despawn(place.details.name, this.selection.buildings(watch.view)));
  }

  private offer(button: string, act: (place: Place) => Promise<string>): void {
    element(button).addEventListener("click", () => {
      if (this.place)
        void act(this.place)
          .catch(describe)
          .then((outcome) => {
            say("outcome", outcome);
          });
    });
  }

  private get cut(): number {
    const { valueAsNumber, max } = input("storey");
    return this.place?.terrain.hasStoreys && valueAsNumber < Number(max) ? valueAsNumber : Infinity;
  }

  private fit({ terrain: { grid }, isDiamond }: Place): void {
    const { camera } = this.pane;
    const { first, last } = grid;
    camera.isDiamond = isDiamond;
    camera.fit(
      [first, last, { col: first.col, row: last.row }, { col: last.col, row: first.row }].flatMap((cell) =>
        grid.corners(cell),
      ),
    );
    camera.limits = [camera.scale / 2, Math.max(camera.scale * 2, 96 / Math.min(grid.cellSize, 1))];
  }

  private enter(place: Place): void {
    const [lowest, highest] = [Math.floor(place.heights[0]), Math.ceil(place.heights[1])];
    this.fit(place);
    this.selection.ids = new Set();
    element("storeys").hidden = !place.terrain.hasStoreys;
    Object.assign(input("storey"), { min: lowest, max: highest, value: highest });
    for (const id of ["outcome", "verdict"]) say(id, "");
  }

  draw(place: Place | undefined, nowMs: number): void {
    const { pane, watch, selection, pointer } = this;
    pane.begin();
    this.place = place;
    if (!place) return;
    const ground = place.details.name + place.details.terrainHash;
    if (ground !== this.fitted) this.enter(place);
    this.fitted = ground;

    const [timeMs, { grid }, cut] = [watch.renderMs(nowMs), place.terrain, this.cut];
    const layer = (this.layer = new UnitLayer(pane, selection.ids));
    layer.addView(watch.view, place, timeMs);
    place.tiles.draw(pane, cut);
    drawObstacles(pane, place, watch.obstacles);
    const density =
      shows("density") &&
      drawDensity(
        pane,
        layer.figures.map(({ figure }) => figure.position),
      );
    this.peak = density ? `The densest square of ${String(density[1])} m has ${whole(density[0])}.` : "";
    if (shows("towers")) drawTowers(pane, place);
    if (shows("zones")) drawZones(pane, place);
    if (shows("routes"))
      drawRoutes(
        pane,
        watch.view,
        layer.figures.map(({ figure }) => figure.id),
        timeMs,
        "#e3eaf140",
      );
    drawRoutes(pane, watch.view, [...selection.ids], timeMs, "#ffffffcc");
    if (shows("range")) this.drawRanges(place, timeMs);
    if (pointer && chosen("tool") === "build")
      layer.buildings.push({ id: 0, ...this.builder.preview(place, pane.camera.toGround(pointer), nowMs) });
    else if (pointer && !this.box)
      pane
        .trace([grid.corners(grid.cellAt(pane.camera.toGround(pointer)))], true)
        .fill("#ffffff22")
        .stroke("#ffffffaa");
    layer.draw(cut);
    if (this.box) {
      const { from, to } = this.box;
      pane.pen.beginPath();
      pane.pen.rect(from.x, from.y, to.x - from.x, to.y - from.y);
      pane.fill(`${COLOURS.mine}18`).stroke(COLOURS.mine);
    }
  }

  /** Draws the view ranges of a few selected units, or else of a few players. */
  private drawRanges(place: Place, timeMs: number): void {
    const { ids } = this.selection;
    const units =
      ids.size > 0
        ? [...ids]
        : this.layer.figures
            .filter(({ figure }) => figure.colour === COLOURS.player)
            .map(({ figure }) => figure.id);
    for (const id of units.length <= MAX_RANGES ? units : []) {
      const unit = this.watch.view.units.get(id);
      if (unit?.profile.blocks.length === 0)
        drawRange(this.pane, place, unit.position(timeMs), shows("towers") && units.length === 1);
    }
  }

  showText(nowMs: number): void {
    const { place, watch, pointer, layer, cut } = this;
    say("tool-text", TOOLS[chosen("tool")] ?? "");
    element("site").hidden = chosen("tool") !== "build";
    if (!place) return;
    const {
      details,
      terrain: { grid },
    } = place;
    const point = pointer && this.pane.camera.toGround(pointer);
    const [cell, floor] = point ? [grid.cellAt(point), place.floorAt(point, cut)] : [];
    const surface = floor ? (SURFACES.find(([flag]) => floor.span.surface & flag)?.[1] ?? "Dry") : "None";
    say("cell", cell ? `${String(cell.col)}, ${String(cell.row)}` : "–");
    say("point", point ? tenths(point.x, (floor?.span.floorCm ?? 0) / 100, point.z) : "–");
    say("surface", point ? surface : "–");
    say("drawn", whole(layer.figures.length + layer.buildings.filter(({ id }) => id).length));
    say("peak", this.peak);
    say("storey-text", cut === Infinity ? "the top" : `${tenths(cut)} m`);
    this.selection.show(watch.view, place, watch.renderMs(nowMs));
    listFacts("details", [
      ["Grid", `${whole(grid.width)} × ${whole(grid.height)}, ${grid.layout}`],
      ["Cell", `${String(grid.cellSize)} m`],
      ["View range", `${String(details.viewRange)} m`],
      ["Tower", `${tenths(details.towerSize)} m`],
      ["Tick rate", `${String(details.tickRate)} Hz`],
    ]);
  }
}
