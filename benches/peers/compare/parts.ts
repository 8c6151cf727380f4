// Which runs each part makes, and in what order.
import { AREA_PER_PLAYER_M2 } from "../load.ts";
import { Child } from "./child.ts";
import { type Contestant, type Load, SERVERS, TITLES } from "./contestants.ts";
import type { Options, Part } from "./options.ts";
import { begin, type PartResult, save } from "./results.ts";
import { faults, held, runTrial, type Trial } from "./trial.ts";

/** The loads at which the floor is run. The peers are run only at the first. */
export const FLOOR_PLAYERS = [1000, 7000];
const CROWD = { players: 2000, areaPerPlayer: 1.25, maxVisible: 100, witnesses: 50 };
const FAILURES_IN_A_ROW = 2;

type Run = (contestant: Contestant, load: Load) => Promise<Trial>;

function standard(players: number): Load {
  return { players, areaPerPlayer: AREA_PER_PLAYER_M2 };
}

/** A different contestant goes first in each round. */
function inTurn<T>(contestants: readonly T[], round: number): T[] {
  return contestants.map((_, index) => contestants[(index + round - 1) % contestants.length]);
}

/** The socket writes that a trial made. */
function writesOf({ server, swarm, players }: Trial): Load["writes"] {
  const perSecond = Math.round(server?.socket_writes_per_second ?? 0);
  if (!swarm || perSecond === 0) return undefined;
  return { perSecond, bytes: Math.round((swarm.bytes_per_bot_second * players) / perSecond) };
}

/** Runs Waystride, then the floor with the same writes, and the `others` before or after those. */
async function withFloor(run: Run, load: Load, others: Contestant[], round: number): Promise<void> {
  for (const contestant of inTurn<Contestant>(["waystride", ...others], round)) {
    const trial = await run(contestant, load);
    if (contestant === "waystride") await run("floor", { ...load, writes: writesOf(trial) });
  }
}

const ROUNDS = {
  async cpu(run: Run, _: Options, round: number) {
    const [few, many] = FLOOR_PLAYERS.map(standard);
    await withFloor(run, few, ["before", "lightyear", "colyseus"], round);
    await withFloor(run, many, [], round);
  },

  async capacity(run: Run, { steps }: Options, round: number) {
    const failures = { waystride: 0, before: 0, lightyear: 0, colyseus: 0 };
    for (let step = 0; SERVERS.some((contestant) => step < steps[contestant].length); step++) {
      for (const contestant of inTurn(SERVERS, round)) {
        const players = steps[contestant].at(step);
        if (players === undefined || failures[contestant] >= FAILURES_IN_A_ROW) continue;
        failures[contestant] = held(await run(contestant, standard(players))) ? 0 : failures[contestant] + 1;
      }
    }
  },

  async crowd(run: Run, _: Options, round: number) {
    await withFloor(run, CROWD, ["before"], round);
  },

  /** On WSS every bot decodes all its frames, so on TCP they do too. */
  async tls(run: Run, _: Options, round: number) {
    for (const contestant of inTurn<Contestant>(["waystride", "wss"], round)) {
      await run(contestant, { ...standard(1000), witnesses: 1000 });
    }
  },
};

const BENCHES = { towers: ["pomelo"], cores: ["tick", "--", "cores"] };

export async function runPart(part: Part, options: Options): Promise<PartResult> {
  const result = begin(options);
  if (part === "towers" || part === "cores") {
    result.output = await Child.run(["cargo", "bench", "--workspace", "--bench", ...BENCHES[part]]);
  } else {
    for (let round = 1; round <= options.rounds; round++) {
      const run: Run = async (contestant, load) => {
        const trial = await runTrial(contestant, load, round, options);
        result.trials.push(trial);
        save(part, result);
        const outcome = `${trial.server?.cores.toFixed(3) ?? "?"} cores, ${faults(trial).join("; ") || "held"}`;
        console.error(
          `${part} ${round}/${options.rounds}: ${TITLES[contestant]}, ${load.players} players: ${outcome}`,
        );
        return trial;
      };
      await ROUNDS[part](run, options, round);
    }
  }
  result.finished = true;
  save(part, result);
  return result;
}
