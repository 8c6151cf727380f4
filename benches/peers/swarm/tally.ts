// What a swarm counts, and its report in the terms of `waystride-loadtest`.
import { setTimeout as sleep } from "node:timers/promises";
import type { Options } from "./options.ts";

/** A swarm that sends this late, or is this busy, is measuring itself. */
const LATE_SEND_MS = 25;
const BUSY = 0.85;
const EXAMPLES = 5;

function rounded(value: number): number {
  return Number.isFinite(value) ? Math.round(value * 100) / 100 : 0;
}

function p99(samples: number[]): number | null {
  if (samples.length === 0) return null;
  return rounded(Float64Array.from(samples).sort()[Math.ceil(samples.length * 0.99) - 1]);
}

export class Tally {
  measuring = false;
  connected = 0;
  disconnects = 0;
  viewErrors = 0;
  viewsChecked = 0;
  unitsSeen = 0;
  /** On the TCP streams of the clients that discard what they read, and how many of those there are. */
  receivedBytes = 0;
  readers = 0;
  readonly nearMs: number[] = [];
  readonly farMs: number[] = [];
  readonly sendDelayMs: number[] = [];
  readonly errors: string[] = [];

  note(error: string): void {
    if (this.errors.length < EXAMPLES) this.errors.push(error);
  }

  /** Warms up, announces the window, and reports on it. */
  async measure({ bots, warmUpMs, durationMs }: Options) {
    await sleep(warmUpMs);
    console.error("measuring");
    const [startMs, startCpu, startBytes] = [performance.now(), process.cpuUsage(), this.receivedBytes];
    this.measuring = true;
    await sleep(durationMs);
    this.measuring = false;

    const seconds = (performance.now() - startMs) / 1000;
    const { user, system } = process.cpuUsage(startCpu);
    const [cores, sendDelay] = [(user + system) / 1e6 / seconds, p99(this.sendDelayMs)];
    return {
      passed: this.connected === bots && this.errors.length === 0,
      seconds: rounded(seconds),
      bots,
      connected: this.connected,
      disconnects: this.disconnects,
      view_errors: this.viewErrors,
      views_checked: this.viewsChecked,
      units_in_view: rounded(this.unitsSeen / this.viewsChecked),
      requests: this.sendDelayMs.length,
      deliveries: this.nearMs.length + this.farMs.length,
      delivery_p99_ms: p99(this.nearMs.concat(this.farMs)),
      near_p99_ms: p99(this.nearMs),
      far_p99_ms: p99(this.farMs),
      bytes_per_bot_second: rounded((this.receivedBytes - startBytes) / this.readers / seconds),
      swarm_cores: rounded(cores),
      swarm_send_delay_p99_ms: sendDelay,
      swarm_was_bottleneck: cores > BUSY || (sendDelay ?? 0) > LATE_SEND_MS,
      errors: this.errors,
    };
  }
}

export type Report = Awaited<ReturnType<Tally["measure"]>>;

/** Prints the report and ends the process, which closes all its connections. */
export function finish(report: Report): void {
  process.stdout.write(`${JSON.stringify(report, null, 2)}\n`, () => process.exit(report.passed ? 0 : 1));
}
