// One run: a fresh server on one core, its swarm on another, and whether it held.
import { messageOf } from "../flags.ts";
import { TICK_MS } from "../load.ts";
import type { Report } from "../swarm/tally.ts";
import { Child, fileLimit } from "./child.ts";
import { type Contestant, type Load, prepare } from "./contestants.ts";
import type { Options } from "./options.ts";
import { type Usage, watch } from "./probe.ts";

export const LEAST_TICKS = 19.5;
export const NEAR_LIMIT_MS = 100;
export const FAR_LIMIT_MS = 350;

const [SERVER_CORE, SWARM_CORE] = [0, 1];
const SPARE_FILES = 200;
/** The time for starting, joining and leaving. */
const ALLOWANCE_MS = 180_000;
/** The server's window closes this much before the swarm's, so that no bot has left yet. */
const EARLY_MS = 250;

export interface Trial extends Load {
  contestant: Contestant;
  round: number;
  server?: Usage;
  swarm?: Report;
  /** Why it has no figures. */
  error?: string;
}

function listener(line: string, name: string): string | undefined {
  return new RegExp(`"${name}":"(127\\.0\\.0\\.1:\\d+)"`).exec(line)?.[1];
}

export async function runTrial(contestant: Contestant, load: Load, round: number, options: Options) {
  const trial: Trial = { contestant, round, ...load };
  const children: Child[] = [];
  const start = (core: number, command: string[]) => {
    const child = Child.pinned(core, command, ALLOWANCE_MS + 1000 * (options.warmUp + options.seconds));
    children.push(child);
    return child;
  };
  try {
    if (load.players + SPARE_FILES > fileLimit()) throw new Error(`the open-file limit is ${fileLimit()}`);
    const commands = prepare(contestant, load, options);
    const server = start(SERVER_CORE, commands.server);
    const listening = await server.line(/"listening"/, "the server");
    const [name, scheme] = commands.listener ?? ["tcp", ""];
    const address = listener(listening, name);
    if (!address || !server.pid) throw new Error(`the server gave no loopback address: ${listening}`);

    const swarm = start(SWARM_CORE, [...commands.swarm, "--addr", scheme + address]);
    await swarm.line(/^measuring$/, "the swarm");
    trial.server = await watch(server.pid, listener(listening, "admin"), 1000 * options.seconds - EARLY_MS);
    await swarm.ended;
    if (!swarm.stdout) throw new Error(`the swarm gave no report: ${swarm.lastWords}`);
    trial.swarm = JSON.parse(swarm.stdout) as Report;
    if (load.writes) {
      const perSecond = (trial.swarm.bytes_per_bot_second * load.players) / load.writes.bytes;
      trial.server.socket_writes_per_second = perSecond;
      trial.server.ticks_per_second = ((1000 / TICK_MS) * perSecond) / load.writes.perSecond;
    }
  } catch (error) {
    trial.error = messageOf(error);
  } finally {
    await Promise.all(children.map((child) => child.stop()));
  }
  return trial;
}

/** The reasons why the server did not hold its load, so none if it did. */
export function faults({ contestant, server, swarm, error }: Trial): string[] {
  if (!server || !swarm) return [error ?? "no figures"];
  const found: string[] = [];
  if (!swarm.passed) found.push(`the swarm failed (${swarm.errors[0] ?? `${swarm.connected} connected`})`);
  if ((server.ticks_per_second ?? 0) < LEAST_TICKS) found.push(`under ${LEAST_TICKS} ticks a second`);
  if (contestant === "floor") return found;
  for (const [name, p99, limit] of [
    ["near", swarm.near_p99_ms, NEAR_LIMIT_MS],
    ["far", swarm.far_p99_ms, FAR_LIMIT_MS],
  ] as const) {
    if (typeof p99 !== "number") found.push(`no ${name} move was timed`);
    else if (p99 > limit) found.push(`${name} p99 over ${limit} ms`);
  }
  return found;
}

export function held(trial: Trial): boolean {
  return faults(trial).length === 0;
}
