// The raw results, as they are saved.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { cpus, release } from "node:os";
import type { Options, Part } from "./options.ts";
import { RESULTS } from "./paths.ts";
import type { Trial } from "./trial.ts";

export interface PartResult {
  date: string;
  machine: string;
  options: Options;
  /** False while it runs, and if it was interrupted. */
  finished: boolean;
  trials: Trial[];
  /** What a part that reports for itself printed. */
  output?: string;
}

export type Results = Partial<Record<Part, PartResult>>;

/** The mean times of one round of `cargo bench --bench tick -- cores`. */
export type CoreRound = Record<"one_ms" | "two_ms" | "twins_ms" | "requests_ms" | "serial_ms", number>;

export function coreRounds(result: PartResult | undefined): CoreRound[] {
  const lines = result?.output?.split("\n").filter((line) => line.startsWith("{")) ?? [];
  return lines.map((line) => JSON.parse(line) as CoreRound);
}

export function begin(options: Options): PartResult {
  const machine = `${cpus().length} × ${cpus()[0].model}, Linux ${release()}, Node ${process.version}`;
  return { date: new Date().toISOString(), machine, options, finished: false, trials: [] };
}

export function read(path: string): Results {
  return JSON.parse(readFileSync(path, "utf8")) as Results;
}

/** Replaces one part, and keeps what earlier runs saved of the others. */
export function save(part: Part, result: PartResult): void {
  const results = { ...(existsSync(RESULTS) ? read(RESULTS) : {}), [part]: result };
  writeFileSync(`${RESULTS}.new`, `${JSON.stringify(results, null, 2)}\n`);
  renameSync(`${RESULTS}.new`, RESULTS);
}
