// The commands that start each server and its swarm.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sideMetres } from "../load.ts";
import type { Options } from "./options.ts";
import { BEFORE, CERTIFICATE, FLOOR, KEY, LIGHTYEAR, LOADTEST, OUTPUT, PEERS, SERVER } from "./paths.ts";

export const TITLES = {
  waystride: "Waystride",
  wss: "Waystride on WSS",
  before: "First release",
  lightyear: "lightyear",
  colyseus: "Colyseus",
  floor: "Socket floor",
};
export type Contestant = keyof typeof TITLES;

/** Those that hold players. */
export const SERVERS = ["waystride", "before", "lightyear", "colyseus"] as const;

const JOINS_A_SECOND = 2000;
/** How many bots decode all that they are sent, time it and check it. The others only read. */
const WITNESSES = { waystride: 200, wss: 200, before: 200, lightyear: 20, colyseus: 50 };

export interface Load {
  players: number;
  areaPerPlayer: number;
  maxVisible?: number;
  witnesses?: number;
  /** What the floor is to write. */
  writes?: { perSecond: number; bytes: number };
}

export interface Commands {
  server: string[];
  /** All but `--addr`. */
  swarm: string[];
  /** The server's listener, and what comes before its address. */
  listener?: [name: string, scheme: string];
}

function writeConfig(side: number, maxVisible: number | undefined, isSecure: boolean): string {
  const path = join(OUTPUT, "waystride.toml");
  const [certificate, key] = [CERTIFICATE, KEY].map((file) => JSON.stringify(file));
  const lines = [
    `listen = { ${isSecure ? "websocket" : "tcp"} = "127.0.0.1:0", admin = "127.0.0.1:0" }`,
    isSecure && `tls = { certificate = ${certificate}, key = ${key}, listeners = ["websocket"] }`,
    `[[scene]]\nname = "field"\nsize = [${side}, ${side}]`,
    maxVisible && `max_visible = ${maxVisible}`,
  ];
  writeFileSync(path, `${lines.filter(Boolean).join("\n")}\n`);
  return path;
}

function flags(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, `${value}`],
  );
}

export function prepare(contestant: Contestant, load: Load, { seconds, warmUp }: Options): Commands {
  const { players, writes } = load;
  if (contestant === "floor") {
    if (!writes) throw new Error("Waystride's run gave no writes for the floor to repeat");
    return {
      server: [FLOOR, "server", ...[players, writes.perSecond, writes.bytes].map(String)],
      swarm: [FLOOR, "swarm", ...[players, warmUp, seconds].map(String)],
    };
  }
  const side = sideMetres(players, load.areaPerPlayer);
  const node = (script: string) => [process.execPath, join(PEERS, script)];
  const swarmFlags = flags({
    bots: players,
    duration: `${seconds}s`,
    "warm-up": `${warmUp}s`,
    witnesses: Math.min(players, load.witnesses ?? WITNESSES[contestant]),
    ramp: JOINS_A_SECOND,
    "area-per-bot": load.areaPerPlayer,
    "max-visible": load.maxVisible,
  }).concat("--json");
  switch (contestant) {
    case "colyseus":
      return {
        server: [...node("colyseus/server.ts"), ...flags({ side })],
        swarm: [...node("swarm/colyseus.ts"), ...swarmFlags],
      };
    case "lightyear":
      return {
        server: [join(LIGHTYEAR, "server"), ...flags({ side, players })],
        swarm: [join(LIGHTYEAR, "swarm"), ...swarmFlags],
      };
    default: {
      const config = writeConfig(side, load.maxVisible, contestant === "wss");
      return {
        server: [
          contestant === "before" ? BEFORE : SERVER,
          "serve",
          ...flags({ config, "log-format": "json" }),
        ],
        swarm: [LOADTEST, ...swarmFlags],
        listener: contestant === "wss" ? ["websocket", "wss://"] : undefined,
      };
    }
  }
}
