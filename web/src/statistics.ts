/** The live statistics in the header. */

import type { Reading } from "./backend";
import { find, say, whole } from "./dom";
import { COLOURS } from "./draw/palette";

const HISTORY = 45;

function rate(bytes: number): string {
  if (bytes < 1000) return `${whole(bytes)} B/s`;
  return bytes < 1e6
    ? `${(bytes / 1e3).toFixed(bytes < 1e5 ? 1 : 0)} kB/s`
    : `${(bytes / 1e6).toFixed(1)} MB/s`;
}

export class Statistics {
  private last: Reading | undefined;
  private scene = "";
  private ticks: number[] = [];

  show(reading: Reading, scene: string): void {
    const last = this.last;
    const [now, before] = [reading, last].map((its) => its?.scenes.find(({ name }) => name === scene));
    if (scene !== this.scene) this.ticks = [];
    [this.last, this.scene] = [reading, scene];
    say("players", now ? whole(now.players) : "–");
    say("units", now ? whole(now.units) : "–");
    // After a restart the counts begin again.
    if (!last || !now || !before || now.ticks <= before.ticks) return;
    const seconds = (reading.atMs - last.atMs) / 1000;
    say("sent", rate(Math.max(0, Number(reading.server.sentBytes - last.server.sentBytes)) / seconds));
    say(
      "received",
      rate(Math.max(0, Number(reading.server.receivedBytes - last.server.receivedBytes)) / seconds),
    );
    const tickMs = ((now.tickSeconds - before.tickSeconds) * 1000) / Number(now.ticks - before.ticks);
    say("tick", `${tickMs.toFixed(tickMs < 10 ? 2 : 1)} ms`);
    this.ticks = [...this.ticks.slice(1 - HISTORY), tickMs];
    this.plot();
  }

  private plot(): void {
    const canvas = find("ticks", HTMLCanvasElement);
    const pen = canvas.getContext("2d");
    if (!pen) return;
    const [top, step] = [Math.max(...this.ticks), canvas.width / HISTORY];
    pen.clearRect(0, 0, canvas.width, canvas.height);
    for (let slot = 0; slot < HISTORY; slot++) {
      const tickMs = this.ticks[slot - HISTORY + this.ticks.length];
      const height = 2 + ((tickMs ?? 0) / top) * (canvas.height - 8);
      pen.fillStyle = tickMs === undefined ? "#25313e" : `${COLOURS.mine}99`;
      pen.fillRect(slot * step, canvas.height - height, step - 1, height);
    }
  }
}
