// Compares Waystride with its peers. Tables go to stdout and progress to stderr; see `--help`.
// It imports no package, so that it can be the one to install them.
import { mkdirSync, writeFileSync } from "node:fs";
import { giveUp } from "../flags.ts";
import { build } from "./build.ts";
import { fromCaller, type Part, PARTS, readOptions, usage } from "./options.ts";
import { runPart } from "./parts.ts";
import { OUTPUT, PLOT } from "./paths.ts";
import { plot } from "./plot.ts";
import { type PartResult, read, type Results } from "./results.ts";
import { markdown } from "./tables.ts";
import { targets } from "./targets.ts";

function present(part: Part, result: PartResult): void {
  console.log(markdown(part, result));
  if (part !== "capacity") return;
  writeFileSync(PLOT, plot(result.trials));
  console.error(`The plot is in ${PLOT}`);
}

function report(path: string, parts: Part[]): void {
  const saved = read(path);
  if (!PARTS.some((part) => saved[part])) throw new Error(`${path} holds no results`);
  for (const part of parts) if (saved[part]) present(part, saved[part]);
  console.log(targets(saved));
}

async function main(): Promise<void> {
  const options = readOptions();
  if (options.help) return console.log(usage());
  mkdirSync(OUTPUT, { recursive: true });
  if (options.report) return report(fromCaller(options.report), options.parts);

  await build(options);
  const results: Results = {};
  for (const part of options.parts) {
    const result = (results[part] = await runPart(part, options));
    present(part, result);
    // A ladder is meant to end in failure, and a peer may fail anywhere.
    const ours = result.trials.filter(({ contestant }) => contestant === "waystride" || contestant === "wss");
    if (part !== "capacity" && ours.some(({ swarm }) => !swarm?.passed)) process.exitCode = 1;
  }
  console.log(targets(results));
}

await main().catch(giveUp);
