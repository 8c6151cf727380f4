// Summaries of repeated runs. A figure that a run lacks is left out.
import type { Contestant } from "./contestants.ts";
import type { Trial } from "./trial.ts";

export type Figure = number | null | undefined;

function present(figures: Figure[]): number[] {
  return figures.filter((figure): figure is number => Number.isFinite(figure)).sort((a, b) => a - b);
}

export function median(figures: Figure[]): number | undefined {
  const sorted = present(figures);
  const middle = (sorted.length - 1) / 2;
  return sorted.length > 0 ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : undefined;
}

export function format(value: number, digits = 0): string {
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** As "median (min–max)". */
export function spread(figures: Figure[], digits = 0): string {
  const [sorted, middle] = [present(figures), median(figures)];
  if (middle === undefined) return "–";
  const [least, most] = [sorted[0], sorted[sorted.length - 1]].map((value) => format(value, digits));
  return format(middle, digits) + (least === most ? "" : ` (${least}–${most})`);
}

export function ratio(part: Figure, whole: Figure): Figure {
  return typeof part === "number" && whole ? part / whole : undefined;
}

/** Of the least-squares line through the points. */
export function slope(points: [number, number][]): Figure {
  const sum = (term: (x: number, y: number) => number) => points.reduce((all, [x, y]) => all + term(x, y), 0);
  const meanX = sum((x) => x) / points.length;
  return ratio(
    sum((x, y) => (x - meanX) * y),
    sum((x) => (x - meanX) ** 2),
  );
}

export function of(trials: Trial[], contestant: Contestant): Trial[] {
  return trials.filter((trial) => trial.contestant === contestant);
}

export function groups(trials: Trial[], key: "round" | "players"): Trial[][] {
  return [...Map.groupBy(trials, (trial) => trial[key])].sort(([a], [b]) => a - b).map(([, group]) => group);
}
