/** The text beside and under the visitor's world. */

import { Correction_Reason, Gait } from "@waystride/client";
import { fill, make, say, tenths, whole } from "../dom";
import type { Player, CorrectionRecord } from "./player";

const MAX_NEARBY = 30;
const RATE_WINDOW_MS = 3000;

export const GAITS: Record<Gait, string> = {
  [Gait.RUN]: "Running",
  [Gait.SPRINT]: "Sprinting",
  [Gait.SWIM]: "Swimming",
  [Gait.FLY]: "Flying",
};

function stateOf({ client: { hero, nowMs }, cheater }: Player): string {
  if (!hero) return "–";
  if (!hero.isClientControlled) return "Held";
  if (!hero.isFree(nowMs)) return "Frozen";
  if (hero.isAirborne) return "Jumping";
  const gait = hero.isMoving || hero.gait === Gait.SWIM ? GAITS[hero.gait] : "Standing";
  return cheater.toldPerMille === 1000 ? gait : `${gait}, told ${whole(cheater.toldPerMille / 10)}%`;
}

function correctionItem({
  correction: { reason, freezeMs, detail, position },
  from,
}: CorrectionRecord): HTMLElement {
  const name = (reason in Correction_Reason ? Correction_Reason[reason] : "other")
    .toLowerCase()
    .replace("_", " ");
  const metres = position ? Math.hypot(from.x - position.x / 100, from.z - position.z / 100) : 0;
  const outcome = `Pulled back ${tenths(metres)} m${freezeMs ? `, frozen for ${tenths(freezeMs / 1000)} s` : ""}`;
  return make("li", make("b", name.charAt(0).toUpperCase() + name.slice(1)), outcome, make("span", detail));
}

export class Panel {
  private counts: { atMs: number; requests: number }[] = [];

  show(player: Player): void {
    const { hero, nowMs, view, clock } = player.client;
    const here = hero?.position(nowMs);
    say("gait", stateOf(player));
    say("speed", hero ? `${tenths(hero.speed)} m/s` : "–");
    say("position", here ? tenths(here.x, here.z) : "–");
    say("ping", hero && clock.roundTripMs !== undefined ? `${whole(clock.roundTripMs)} ms` : "–");

    const latest = { atMs: nowMs, requests: player.link.requests };
    this.counts = [
      ...this.counts.filter(({ atMs }) => atMs < nowMs && atMs > nowMs - RATE_WINDOW_MS),
      latest,
    ];
    say(
      "requests",
      `${tenths(((latest.requests - (this.counts[0] ?? latest).requests) * 1000) / RATE_WINDOW_MS)} a second`,
    );

    say("correction-count", whole(player.corrections));
    fill("corrections", player.recentCorrections.map(correctionItem));
    const others = [...view.units].filter(
      ([id, unit]) => here && id !== hero?.unit && unit.profile.kind === "player",
    );
    fill(
      "nearby",
      others.slice(0, MAX_NEARBY).map(([id, unit]) => {
        const { x, z } = player.client.position(id, nowMs) ?? unit.position(player.client.renderMs(nowMs));
        return make(
          "li",
          make("span", unit.profile.name || `Unit ${String(id)}`),
          make("span", tenths(x, z)),
        );
      }),
    );
  }
}
