// What a server uses and does during a window, from /proc and its metrics.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SCRAPE_EVERY_MS = 1000;
const SCRAPE_LIMIT_MS = 10_000;

/** A figure is null for a server that has no such metric. */
export interface Usage {
  cores: number;
  resident_mb: number;
  ticks_per_second: number | null;
  socket_writes_per_second: number | null;
  /** The highest of the readings, which are a second apart. */
  news_delay_ms: number | null;
}

/** User and system time of all the threads, in clock ticks. */
function cpuTicks(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return Number(fields[11]) + Number(fields[12]);
}

function residentMb(pid: number): number {
  return (Number(/^VmRSS:\s+(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}

async function scrape(admin: string | undefined) {
  const signal = AbortSignal.timeout(SCRAPE_LIMIT_MS);
  const text = admin ? await (await fetch(`http://${admin}/metrics`, { signal })).text() : "";
  const metric = (name: string) => {
    const series = [...text.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, "gm"))];
    return series.length > 0 ? series.reduce((sum, match) => sum + Number(match[1]), 0) : null;
  };
  return {
    atMs: performance.now(),
    ticks: metric("waystride_tick_seconds_count") ?? metric("(?:colyseus|lightyear)_ticks_total"),
    writes: metric("waystride_socket_writes_total"),
    delay: metric("waystride_news_delay_seconds"),
  };
}

async function watchMetrics(admin: string | undefined, endMs: number) {
  const scrapes = [await scrape(admin)];
  for (let last = false; !last;) {
    const leftMs = Math.max(0, endMs - performance.now());
    last = leftMs <= SCRAPE_EVERY_MS;
    await sleep(Math.min(leftMs, SCRAPE_EVERY_MS));
    scrapes.push(await scrape(admin));
  }
  const [first, last] = [scrapes[0], scrapes[scrapes.length - 1]];
  const rate = (from: number | null, to: number | null) =>
    from === null || to === null ? null : (1000 * (to - from)) / (last.atMs - first.atMs);
  const delays = scrapes.flatMap(({ delay }) => delay ?? []);
  return {
    ticks_per_second: rate(first.ticks, last.ticks),
    socket_writes_per_second: rate(first.writes, last.writes),
    news_delay_ms: delays.length > 0 ? 1000 * Math.max(...delays) : null,
  };
}

async function watchProcess(pid: number, windowMs: number) {
  const [startMs, startTicks] = [performance.now(), cpuTicks(pid)];
  await sleep(windowMs);
  const [seconds, ticks] = [(performance.now() - startMs) / 1000, cpuTicks(pid) - startTicks];
  const resident_mb = residentMb(pid);
  const ticksASecond = Number(execFileSync("getconf", ["CLK_TCK"], { encoding: "utf8" }));
  return { cores: ticks / ticksASecond / seconds, resident_mb };
}

/** The two are watched apart, so that a server that is slow to answer cannot stretch the CPU's window. */
export async function watch(pid: number, admin: string | undefined, windowMs: number): Promise<Usage> {
  const [used, done] = await Promise.all([
    watchProcess(pid, windowMs),
    watchMetrics(admin, performance.now() + windowMs),
  ]);
  return { ...used, ...done };
}
