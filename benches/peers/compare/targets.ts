// One table of the speed targets, with what was measured.
import { type Contestant, TITLES } from "./contestants.ts";
import { FLOOR_PLAYERS } from "./parts.ts";
import { coreRounds, type Results } from "./results.ts";
import { type Figure, format, groups, median, of, ratio, spread } from "./stats.ts";
import { mostHeld, table, unitBytes } from "./tables.ts";
import type { Trial } from "./trial.ts";

/** A figure of one contestant's trials in one round. */
type Measure = (trials: Trial[]) => Figure;

const cores: Measure = (trials) => trials.at(0)?.server?.cores;
const bytes: Measure = (trials) => trials.map(unitBytes).at(0);
const near: Measure = (trials) => trials.at(0)?.swarm?.near_p99_ms;

function each(trials: Trial[], contestant: Contestant, measure: Measure): Figure[] {
  return groups(trials, "round").map((round) => measure(of(round, contestant)));
}

function ratios(trials: Trial[], [ours, theirs]: Contestant[], measure: Measure): Figure[] {
  const whole = each(trials, theirs, measure);
  return each(trials, ours, measure).map((part, round) => ratio(part, whole[round]));
}

function beside(trials: Trial[], measure: Measure, digits: number): string {
  const contestants = (Object.keys(TITLES) as Contestant[]).filter((it) => of(trials, it).length > 0);
  const figures = contestants.map((it) => [TITLES[it], median(each(trials, it, measure))] as const);
  return figures
    .flatMap(([title, value]) => (value === undefined ? [] : `${title} ${format(value, digits)}`))
    .join(", ");
}

const TESTS = {
  "at least": (value: number, limit: number) => value >= limit,
  "at most": (value: number, limit: number) => value <= limit,
  over: (value: number, limit: number) => value > limit,
};

function row(
  work: string,
  [test, limit]: [keyof typeof TESTS, number],
  figures: Figure[],
  peers = "",
): string[] {
  const middle = median(figures);
  const verdict = middle === undefined ? "not measured" : TESTS[test](middle, limit) ? "met" : "**missed**";
  return [work, `${test} ${limit}`, spread(figures, limit < 10 ? 2 : 1), verdict, peers];
}

export function targets(results: Results): string {
  const [capacity, cpu, crowd, tls] = [results.capacity, results.cpu, results.crowd, results.tls].map(
    (result) => result?.trials ?? [],
  );
  const withPlayers = (count: number) => cpu.filter(({ players }) => players === count);
  const [few, rounds] = [withPlayers(FLOOR_PLAYERS[0]), coreRounds(results.cores)];
  const [lightyear, colyseus] = (["lightyear", "colyseus"] as const).map((peer) =>
    each(capacity, peer, mostHeld),
  );
  const overPeers = each(capacity, "waystride", mostHeld).map((ours, round) =>
    ratio(ours, Math.max(lightyear[round] ?? NaN, colyseus[round] ?? NaN)),
  );
  const twins = median(rounds.map((it) => (2 * it.one_ms) / it.twins_ms));
  const rows = [
    row(
      "Players held on one core ÷ first release",
      ["at least", 1.25],
      ratios(capacity, ["waystride", "before"], mostHeld),
      beside(capacity, mostHeld, 0),
    ),
    row("The same ÷ best peer", ["over", 1], overPeers),
    ...FLOOR_PLAYERS.map((count) =>
      row(
        `CPU at ${format(count)} players ÷ floor`,
        ["at most", 1.25],
        ratios(withPlayers(count), ["waystride", "floor"], cores),
        beside(withPlayers(count), cores, 2),
      ),
    ),
    row(
      "50,000 players: ms a tick that cannot be shared",
      ["at most", 20],
      rounds.map((it) => it.serial_ms),
    ),
    row(
      "50,000 players: speed of two cores ÷ one",
      ["at least", 1.6],
      rounds.map((it) => it.one_ms / it.two_ms),
      twins === undefined ? "" : `Two scenes that share nothing ${format(twins, 2)}`,
    ),
    row("Crowd: near p99, ms", ["at most", 100], each(crowd, "waystride", near), beside(crowd, near, 0)),
    row(
      "Crowd: CPU ÷ first release",
      ["at most", 0.5],
      ratios(crowd, ["waystride", "before"], cores),
      beside(crowd, cores, 2),
    ),
    row(
      "Bytes for each unit in view ÷ Colyseus",
      ["at most", 0.6],
      ratios(few, ["waystride", "colyseus"], bytes),
      beside(few, bytes, 1),
    ),
    row(
      "CPU on WSS ÷ plain TCP",
      ["at most", 1.2],
      ratios(tls, ["wss", "waystride"], cores),
      beside(tls, cores, 2),
    ),
  ];
  return `## targets\n\n${table(["Work", "Target", "Measured", "", "Medians"], rows)}\n`;
}
