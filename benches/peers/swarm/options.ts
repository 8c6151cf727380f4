// The flags of the peers' swarms, which are those of `waystride-loadtest`.
import { parseArgs } from "node:util";
import { bounded, whole } from "../flags.ts";
import { AREA_PER_PLAYER_M2 } from "../load.ts";

export type Options = ReturnType<typeof readOptions>;

export function readOptions() {
  const { values } = parseArgs({
    options: {
      addr: { type: "string", default: "" },
      bots: { type: "string", default: "100" },
      duration: { type: "string", default: "15s" },
      "warm-up": { type: "string", default: "5s" },
      witnesses: { type: "string", default: "50" },
      ramp: { type: "string", default: "1000" },
      "area-per-bot": { type: "string", default: String(AREA_PER_PLAYER_M2) },
      // The report is always JSON.
      json: { type: "boolean" },
    },
  });
  const port = Number(/^127\.0\.0\.1:(\d+)$/.exec(values.addr)?.[1]);
  if (!(port >= 1 && port <= 65535)) throw new Error("--addr must be 127.0.0.1:PORT");
  const span = (flag: "duration" | "warm-up", least: number) =>
    1000 * bounded(flag, values[flag].replace(/s$/, ""), least, 3600);
  return {
    server: { host: "127.0.0.1", port },
    bots: whole("bots", values.bots, 1, 50_000),
    durationMs: span("duration", 1),
    warmUpMs: span("warm-up", 0),
    witnesses: whole("witnesses", values.witnesses, 1, 50_000),
    ramp: whole("ramp", values.ramp, 1, 1e6),
    areaPerBot: bounded("area-per-bot", values["area-per-bot"], 1, 1e5),
  };
}
