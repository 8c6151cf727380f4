// Compares Waystride with its peers. Tables go to stdout and progress to stderr; see `--help`.
// It imports no package, so that it can be the one to install them.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { giveUp } from "../flags.ts";
import { Child } from "./child.ts";
import { fromCaller, type Options, type Part, PARTS, readOptions, usage } from "./options.ts";
import { runPart } from "./parts.ts";
import { FLOOR, LOADTEST, OUTPUT, PEERS, PLOT, SERVER } from "./paths.ts";
import { plot } from "./plot.ts";
import { type PartResult, read } from "./results.ts";
import { markdown } from "./tables.ts";

async function build({ parts, build }: Options): Promise<void> {
  if (parts.every((part) => part === "towers")) return;
  if (process.platform !== "linux") throw new Error("the comparison needs Linux, for /proc and taskset");
  if (build) await Child.run(["cargo", "build", "--release", "--workspace"]);
  const missing = [SERVER, LOADTEST].find((binary) => !existsSync(binary));
  if (missing) throw new Error(`there is no ${missing}; build it, or set WAYSTRIDE_BINARIES to its folder`);
  if (!existsSync(join(PEERS, "node_modules/@colyseus/core")))
    await Child.run(["npm", "--prefix", PEERS, "ci"]);
  if (parts.includes("cpu")) {
    await Child.run(["rustc", "-O", "--edition", "2024", "-o", FLOOR, join(PEERS, "floor.rs")]);
  }
}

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
}

async function main(): Promise<void> {
  const options = readOptions();
  if (options.help) return console.log(usage());
  mkdirSync(OUTPUT, { recursive: true });
  if (options.report) return report(fromCaller(options.report), options.parts);

  await build(options);
  for (const part of options.parts) {
    const result = await runPart(part, options);
    present(part, result);
    // A ladder is meant to end in failure, but elsewhere a run without figures is a fault.
    if (part !== "capacity" && result.trials.some(({ swarm }) => !swarm?.passed)) process.exitCode = 1;
  }
}

await main().catch(giveUp);
