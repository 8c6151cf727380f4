/** Places buildings. The server checks each site, so the preview always agrees with it. */

import type { Cell, Vec2 } from "@waystride/client";
import { type Command, describe, execute } from "../backend";
import { element, input, say } from "../dom";
import { Building, SHADES, type Shades } from "../draw/buildings";
import type { Place } from "../place";

/** The site is checked again after this time, because other clients can build too. */
const FRESH_MS = 1000;

interface Site {
  readonly place: Place;
  readonly anchor: Cell;
  readonly width: number;
  readonly depth: number;
  readonly spacing: number;
}

const cells = (id: string, least: number): number =>
  Math.min(Math.max(Math.round(input(id).valueAsNumber) || 0, least), 64);

/** The site whose middle is at a point. */
function siteAt(place: Place, point: Vec2): Site {
  const [{ grid }, width, depth] = [place.terrain, cells("width", 1), cells("depth", 1)];
  const block = grid.covered({ anchor: grid.cellAt(point), width, depth });
  const [first, last] = [grid.centre(block[0] ?? grid.first), grid.centre(block.at(-1) ?? grid.first)];
  const anchor = grid.cellAt({ x: point.x - (last.x - first.x) / 2, z: point.z - (last.z - first.z) / 2 });
  return { place, anchor, width, depth, spacing: cells("spacing", 0) };
}

const nameOf = ({ place, anchor, width, depth, spacing }: Site): string =>
  [place.details.name, anchor.col, anchor.row, width, depth, spacing].join();

/** Returns why the server refuses the order. It is empty if the server accepts it. */
async function order({ place, spacing, ...site }: Site, checkOnly: boolean): Promise<string> {
  const profile = { kind: "building", key: `page-${crypto.getRandomValues(new Uint32Array(2)).join("-")}` };
  const command: Command = { action: { case: "build", value: { profile, site, spacing, checkOnly } } };
  try {
    return (await execute(place.details.name, [command]))[0]?.failure?.message ?? "";
  } catch (error) {
    return describe(error);
  }
}

export class Builder {
  private verdict = { site: "", refusal: "", atMs: 0 };
  private shape: { site: string; building: Building } | undefined;
  private isAsking = false;

  preview(place: Place, point: Vec2, nowMs: number): { building: Building; shades: Shades } {
    const site = siteAt(place, point);
    const name = nameOf(site);
    if (this.shape?.site !== name)
      this.shape = { site: name, building: new Building(place, place.terrain.grid.covered(site)) };
    const isJudged = this.verdict.site === name;
    if (!this.isAsking && (!isJudged || nowMs > this.verdict.atMs + FRESH_MS)) {
      this.isAsking = true;
      void this.judge(site, true).finally(() => (this.isAsking = false));
    }
    const judged = this.verdict.refusal ? SHADES.illegal : SHADES.legal;
    return { building: this.shape.building, shades: isJudged ? judged : SHADES.unknown };
  }

  build(place: Place, point: Vec2): void {
    void this.judge(siteAt(place, point), false);
  }

  private async judge(site: Site, checkOnly: boolean): Promise<void> {
    const refusal = await order(site, checkOnly);
    this.verdict = { site: nameOf(site), refusal, atMs: performance.now() };
    const where = `${String(site.anchor.col)}, ${String(site.anchor.row)}`;
    say(
      "verdict",
      refusal ? `Not at ${where}: ${refusal}` : `${checkOnly ? "It can be built" : "Built"} at ${where}.`,
    );
    element("verdict").classList.toggle("legal", !refusal);
  }
}
