// The results of each part as Markdown.
import { sideMetres } from "../load.ts";
import { type Contestant, SERVERS, TITLES } from "./contestants.ts";
import type { Part } from "./options.ts";
import { coreRounds, type PartResult } from "./results.ts";
import { type Figure, format, groups, of, ratio, slope, spread } from "./stats.ts";
import { FAR_LIMIT_MS, faults, held, LEAST_TICKS, NEAR_LIMIT_MS, type Trial } from "./trial.ts";

type Column = [title: string, digits: number, figure: (trial: Trial) => Figure];

const CORES: Column = ["Cores", 3, ({ server }) => server?.cores];
const TICKS: Column = ["Ticks/s", 1, ({ server }) => server?.ticks_per_second];
const MEMORY: Column = ["Resident MB", 0, ({ server }) => server?.resident_mb];
const WRITES: Column = ["Socket writes/s", 0, ({ server }) => server?.socket_writes_per_second];
const DELAY: Column = ["Most news delay, ms", 0, ({ server }) => server?.news_delay_ms];
const SWARM: Column = ["Swarm cores", 2, ({ swarm }) => swarm?.swarm_cores];
const P99: Column = ["p99, ms", 0, ({ swarm }) => swarm?.delivery_p99_ms];
const NEAR: Column = ["Near p99, ms", 0, ({ swarm }) => swarm?.near_p99_ms];
const FAR: Column = ["Far p99, ms", 0, ({ swarm }) => swarm?.far_p99_ms];
const IN_VIEW: Column = ["Units in view", 1, ({ swarm }) => swarm?.units_in_view || undefined];
const BYTES: Column = ["Bytes/s a client", 0, ({ swarm }) => swarm?.bytes_per_bot_second];
const UNIT_BYTES: Column = ["Bytes/s a unit in view", 1, unitBytes];

export function unitBytes({ swarm }: Trial): Figure {
  return ratio(swarm?.bytes_per_bot_second, swarm?.units_in_view);
}

export function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function cell([, digits, figure]: Column, trials: Trial[]): string {
  return spread(trials.map(figure), digits);
}

function verdict(trials: Trial[]): string {
  const notes = [`${trials.filter(held).length} of ${trials.length}`, ...new Set(trials.flatMap(faults))];
  const limited = trials.filter(({ swarm }) => swarm?.swarm_was_bottleneck).length;
  if (limited > 0) notes.push(`the swarm was the bottleneck in ${limited}`);
  return notes.join("; ").replaceAll("|", "\\|");
}

/** A row for each figure, and a column for each contestant. */
function sideBySide(trials: Trial[], figures: Column[]): string {
  const contestants = (Object.keys(TITLES) as Contestant[]).filter((it) => of(trials, it).length > 0);
  const each = contestants.map((contestant) => of(trials, contestant));
  return table(
    ["", ...contestants.map((contestant) => TITLES[contestant])],
    [
      ...figures.map((figure) => [figure[0], ...each.map((own) => cell(figure, own))]),
      ["Held", ...each.map(verdict)],
    ],
  );
}

function cpu({ trials }: PartResult): string[] {
  return groups(trials, "players").flatMap((step) => [
    `${format(step[0].players)} players.`,
    sideBySide(step, [CORES, TICKS, WRITES, DELAY, IN_VIEW, BYTES, UNIT_BYTES, NEAR, FAR, MEMORY, SWARM]),
  ]);
}

export function mostHeld(ladder: Trial[]): Figure {
  return ladder.length > 0 ? Math.max(0, ...ladder.filter(held).map(({ players }) => players)) : undefined;
}

function kilobytesAPlayer(ladder: Trial[]): Figure {
  const steps = ladder.filter(held).length >= 2 ? ladder.filter(held) : ladder;
  return slope(
    steps.flatMap(({ players, server }) => (server ? [[players, 1000 * server.resident_mb]] : [])),
  );
}

function capacity({ trials, options }: PartResult): string[] {
  const columns = [CORES, SWARM, TICKS, NEAR, FAR, MEMORY];
  const steps = SERVERS.flatMap((contestant) =>
    groups(of(trials, contestant), "players").map((step) => [
      TITLES[contestant],
      format(step[0].players),
      ...columns.map((column) => cell(column, step)),
      verdict(step),
    ]),
  );
  const summary = (title: string, digits: number, figure: (ladder: Trial[]) => Figure) => [
    title,
    ...SERVERS.map((server) =>
      spread(
        groups(trials, "round").map((round) => figure(of(round, server))),
        digits,
      ),
    ),
  ];
  return [
    `A step is held if the swarm passes, at ${LEAST_TICKS} ticks a second or more, with a p99 of at most ` +
      `${NEAR_LIMIT_MS} ms near and ${FAR_LIMIT_MS} ms far.`,
    table(["Server", "Players", ...columns.map(([title]) => title), "Held"], steps),
    table(
      ["", ...SERVERS.map((server) => TITLES[server])],
      [summary("Most players held", 0, mostHeld), summary("kB for each further player", 1, kilobytesAPlayer)],
    ),
    ...SERVERS.filter(
      (contestant) => mostHeld(of(trials, contestant)) === options.steps[contestant].at(-1),
    ).map((contestant) => `${TITLES[contestant]} held the top of its ladder, so it may hold more.`),
  ];
}

function crowd({ trials }: PartResult): string[] {
  const { players, areaPerPlayer, maxVisible } = trials[0];
  const side = sideMetres(players, areaPerPlayer);
  return [
    `${format(players)} players on ${side} × ${side} m, each seeing at most ${maxVisible}.`,
    sideBySide(trials, [TICKS, CORES, WRITES, IN_VIEW, BYTES, P99, NEAR, FAR, DELAY, SWARM]),
  ];
}

function tls({ trials }: PartResult): string[] {
  return [
    `${format(trials[0].players)} players.`,
    sideBySide(trials, [CORES, WRITES, NEAR, FAR, MEMORY, SWARM]),
  ];
}

function cores(result: PartResult): string[] {
  const times = (["one_ms", "two_ms", "twins_ms", "requests_ms", "serial_ms"] as const).map((name) =>
    spread(
      coreRounds(result).map((round) => round[name]),
      1,
    ),
  );
  return [
    "Milliseconds a tick for 50,000 players, with no sockets.",
    table(
      [
        "One thread",
        "Two threads",
        "Two scenes at once",
        "Moving units and judging requests",
        "Not shared, in all",
      ],
      [times],
    ),
  ];
}

function towers({ output = "" }: PartResult): string[] {
  return ["```text\n" + output.trim() + "\n```"];
}

export function markdown(part: Part, result: PartResult): string {
  const { date, machine, options, finished } = result;
  const method = `Median (min–max) of ${options.rounds} × ${options.seconds} s, each after ${options.warmUp} s of load.`;
  return (
    [
      `## ${part}${finished ? "" : " (unfinished)"}`,
      `${date.slice(0, 10)}, ${machine}.${result.output ? "" : ` ${method}`}`,
      ...{ cpu, capacity, crowd, tls, cores, towers }[part](result),
    ].join("\n\n") + "\n"
  );
}
