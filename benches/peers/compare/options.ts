// The command line of the comparison.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { whole } from "../flags.ts";

export const PARTS = ["cpu", "capacity", "crowd", "tls", "cores", "towers"] as const;
export type Part = (typeof PARTS)[number];
export type Options = ReturnType<typeof readOptions>;

const MOST_PLAYERS = 50_000;
const MOST_STEPS = 32;
/** Both releases climb the same ladder, so that its steps favour neither. */
const OWN_STEPS = Array.from({ length: 14 }, (_, step) => 6000 + 1000 * step).join();

const text = (value: string, help: string) => ({ type: "string", default: value, help }) as const;
const FLAGS = {
  parts: text(PARTS.join(), "which parts to run"),
  rounds: text("3", "how often to run each, up to 20"),
  seconds: text("10", "the length of a measuring window, from 2 to 300"),
  "warm-up": text("3", "the seconds of load before it, up to 120"),
  "waystride-steps": text(OWN_STEPS, "its ladder in `capacity`"),
  "before-steps": text(OWN_STEPS, "the first release's ladder"),
  "lightyear-steps": text("400,500,600,750,1000,1500,2000", "its ladder"),
  "colyseus-steps": text("500,750,1000,1500,2000,3000,4000", "its ladder"),
  report: text("", "run nothing: print and plot this saved results.json"),
  "no-build": {
    type: "boolean",
    default: false,
    help: "use the binaries in $WAYSTRIDE_BINARIES or target/release",
  },
  help: { type: "boolean", default: false, help: "print this" },
} as const;

export function usage(): string {
  const lines = Object.entries(FLAGS).map(
    ([name, flag]) => `  --${name.padEnd(21)}${flag.help}${flag.default ? ` [${flag.default}]` : ""}`,
  );
  return ["Usage: npm --prefix benches/peers run compare -- [OPTIONS]", "", ...lines].join("\n");
}

/** npm runs a script in its package's folder, but a path is meant from where the command was typed. */
export function fromCaller(path: string): string {
  return resolve(process.env.INIT_CWD ?? ".", path);
}

export function readOptions() {
  const { values } = parseArgs({ options: FLAGS });
  type Valued = Exclude<keyof typeof FLAGS, "no-build" | "help">;
  const number = (flag: Valued, least: number, most: number) => whole(flag, values[flag], least, most);
  const ladder = (flag: Valued) => {
    const steps = new Set(values[flag].split(",").map((step) => whole(flag, step, 2, MOST_PLAYERS)));
    if (steps.size > MOST_STEPS) throw new Error(`--${flag} takes at most ${MOST_STEPS} steps`);
    return [...steps].sort((a, b) => a - b);
  };
  const parts = values.parts.split(",");
  const unknown = parts.find((name) => !PARTS.some((part) => part === name));
  if (unknown !== undefined) throw new Error(`--parts takes ${PARTS.join(", ")}, not "${unknown}"`);
  return {
    parts: PARTS.filter((part) => parts.includes(part)),
    rounds: number("rounds", 1, 20),
    seconds: number("seconds", 2, 300),
    warmUp: number("warm-up", 0, 120),
    steps: {
      waystride: ladder("waystride-steps"),
      before: ladder("before-steps"),
      lightyear: ladder("lightyear-steps"),
      colyseus: ladder("colyseus-steps"),
    },
    report: values.report,
    build: !values["no-build"],
    help: values.help,
  };
}
