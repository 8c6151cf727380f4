// Child processes, none of which outlives the comparison.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { createInterface, type Interface } from "node:readline";
import { CERTIFICATE, ROOT } from "./paths.ts";

/** The hard limit on open files, to which the soft limit of each server and swarm is raised. */
export function fileLimit(): number {
  return Number(/^Max open files +\d+ +(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1]);
}

const running = new Set<ChildProcess>();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

export class Child {
  stdout = "";
  lastWords = "it printed nothing";
  /** Its exit code, or null if it was killed or never started. */
  readonly ended: Promise<number | null>;
  readonly #process: ChildProcess;
  readonly #stderr: Interface;

  /** It is killed after `limitMs`. */
  constructor([program, ...args]: string[], limitMs: number, env = process.env) {
    const child = (this.#process = spawn(program, args, {
      cwd: ROOT,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    }));
    running.add(child);
    child.stdout.setEncoding("utf8").on("data", (text: string) => (this.stdout += text));
    child.on("error", (error) => this.#keep(error.message));
    this.#stderr = createInterface(child.stderr).on("line", (line) => this.#keep(line));
    const timer = setTimeout(() => {
      this.#keep(`stopped after ${limitMs / 1000} s`);
      child.kill("SIGKILL");
    }, limitMs);
    this.ended = new Promise((resolve) =>
      child.once("close", (code) => {
        clearTimeout(timer);
        running.delete(child);
        resolve(code);
      }),
    );
  }

  /** Both wrappers become the command, so the child's pid is the command's. */
  static pinned(core: number, command: string[], limitMs: number): Child {
    const wrappers = ["prlimit", `--nofile=${fileLimit()}`, "taskset", "-c", String(core)];
    return new Child([...wrappers, ...command], limitMs, {
      ...process.env,
      NODE_ENV: "production",
      SSL_CERT_FILE: CERTIFICATE,
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  /** The next line on stderr that matches. */
  line(pattern: RegExp, who: string): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#stderr.on("line", (line) => pattern.test(line) && resolve(line));
      void this.ended.then(() => reject(new Error(`${who} ended early: ${this.lastWords}`)));
    });
  }

  /** Runs a tool to its end, with its stderr in sight, and returns its stdout. */
  static async run(command: string[], limitMs = 3_600_000): Promise<string> {
    console.error(`$ ${command.join(" ")}`);
    const child = new Child(command, limitMs);
    child.#stderr.on("line", (line) => console.error(line));
    if ((await child.ended) !== 0) throw new Error(`${command[0]} failed: ${child.lastWords}`);
    return child.stdout;
  }

  async stop(): Promise<void> {
    this.#process.kill("SIGKILL");
    await this.ended;
  }

  #keep(line: string): void {
    if (line.trim()) this.lastWords = line;
  }
}
