// The commands that start each server and its swarm.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sideMetres } from "../load.ts";
import type { Options } from "./options.ts";
import { FLOOR, LOADTEST, OUTPUT, PEERS, SERVER } from "./paths.ts";

export const TITLES = { waystride: "Waystride", colyseus: "Colyseus", floor: "Socket floor" };
export type Contestant = keyof typeof TITLES;

const JOINS_A_SECOND = 2000;

export interface Load {
  players: number;
  areaPerPlayer: number;
  maxVisible?: number;
}

export interface Commands {
  server: string[];
  /** All but `--addr`. */
  swarm: string[];
}

function writeConfig(side: number, maxVisible: number | undefined): string {
  const path = join(OUTPUT, "waystride.toml");
  const listen = ["[listen]", 'tcp = "127.0.0.1:0"', 'admin = "127.0.0.1:0"'];
  const scene = ["[[scene]]", 'name = "field"', `size = [${side}, ${side}]`];
  if (maxVisible) scene.push(`max_visible = ${maxVisible}`);
  writeFileSync(path, [...listen, "", ...scene, ""].join("\n"));
  return path;
}

function flags(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, `${value}`],
  );
}

export function prepare(contestant: Contestant, load: Load, options: Options): Commands {
  const side = sideMetres(load.players, load.areaPerPlayer);
  const node = (script: string) => [process.execPath, join(PEERS, script)];
  const swarmFlags = flags({
    bots: load.players,
    duration: `${options.seconds}s`,
    "warm-up": `${options.warmUp}s`,
    witnesses: contestant === "floor" ? undefined : Math.min(load.players, options.witnesses[contestant]),
    ramp: JOINS_A_SECOND,
    "area-per-bot": load.areaPerPlayer,
    "max-visible": load.maxVisible,
  }).concat("--json");
  switch (contestant) {
    case "waystride":
      return {
        server: [SERVER, "serve", "--config", writeConfig(side, load.maxVisible), "--log-format", "json"],
        swarm: [LOADTEST, ...swarmFlags],
      };
    case "colyseus":
      return {
        server: [...node("colyseus/server.ts"), ...flags({ side })],
        swarm: [...node("swarm/colyseus.ts"), ...swarmFlags],
      };
    case "floor":
      return {
        server: [FLOOR, `${load.players}`, `${options.floorBytes}`],
        swarm: [...node("swarm/floor.ts"), ...swarmFlags],
      };
  }
}
