// Which runs each part makes, and in what order.
import { AREA_PER_PLAYER_M2 } from "../load.ts";
import { Child } from "./child.ts";
import { type Contestant, type Load, TITLES } from "./contestants.ts";
import type { Options, Part } from "./options.ts";
import { begin, type PartResult, save } from "./results.ts";
import { faults, held, runTrial, type Trial } from "./trial.ts";

const CROWD = { areaPerPlayer: 11.25, maxVisible: 100 };
const FAILURES_IN_A_ROW = 2;

type Run = (contestant: Contestant, load: Load) => Promise<Trial>;

function standard(players: number): Load {
  return { players, areaPerPlayer: AREA_PER_PLAYER_M2 };
}

/** A different contestant goes first in each round. */
function inTurn<T>(contestants: readonly T[], round: number): T[] {
  return contestants.map((_, index) => contestants[(index + round - 1) % contestants.length]);
}

const ROUNDS = {
  async cpu(run: Run, options: Options, round: number) {
    for (const contestant of inTurn<Contestant>(["waystride", "colyseus", "floor"], round)) {
      await run(contestant, standard(options.players));
    }
  },

  async capacity(run: Run, { steps }: Options, round: number) {
    const failures = { waystride: 0, colyseus: 0 };
    for (let step = 0; step < Math.max(steps.waystride.length, steps.colyseus.length); step++) {
      for (const contestant of inTurn(["waystride", "colyseus"] as const, round)) {
        const players = steps[contestant].at(step);
        if (players === undefined || failures[contestant] >= FAILURES_IN_A_ROW) continue;
        failures[contestant] = held(await run(contestant, standard(players))) ? 0 : failures[contestant] + 1;
      }
    }
  },

  async crowd(run: Run, options: Options) {
    await run("waystride", { players: options.crowdPlayers, ...CROWD });
  },
};

export async function runPart(part: Part, options: Options): Promise<PartResult> {
  const result = begin(options);
  if (part === "towers") {
    result.output = await Child.run(["cargo", "bench", "--bench", "pomelo"]);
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
