// The p99 of delivery against players, as SVG.
import { NEAR_CM } from "../load.ts";
import { format, groups, median, of } from "./stats.ts";
import { FAR_LIMIT_MS, held, NEAR_LIMIT_MS, type Trial } from "./trial.ts";

const [WIDTH, HEIGHT] = [800, 450];
const [LEFT, RIGHT, TOP, BOTTOM] = [72, 765, 76, 392];
const [INK, GREY, FAINT] = ["#1f2328", "#59636e", "#e6e8eb"];

const SERIES = [
  {
    title: `Waystride, within ${NEAR_CM / 100} m`,
    contestant: "waystride",
    field: "near_p99_ms",
    colour: "#0550ae",
  },
  { title: "Waystride, further", contestant: "waystride", field: "far_p99_ms", colour: "#3aa6c9" },
  { title: "lightyear", contestant: "lightyear", field: "delivery_p99_ms", colour: "#1a7f37" },
  { title: "Colyseus", contestant: "colyseus", field: "delivery_p99_ms", colour: "#d1570a" },
] as const;

function element(name: string, attributes: Record<string, string | number>, content = ""): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => `${key}="${typeof value === "number" ? Number(value.toFixed(1)) : value}"`,
  );
  return `<${name} ${pairs.join(" ")}${content ? `>${content}</${name}>` : "/>"}`;
}

function label(x: number, y: number, text: string, anchor = "start", more = {}): string {
  return element("text", { x, y, "text-anchor": anchor, fill: INK, ...more }, text);
}

function dot(cx: number, cy: number, colour: string, filled: boolean): string {
  return element("circle", {
    cx,
    cy,
    r: 4,
    fill: filled ? colour : "#fff",
    stroke: colour,
    "stroke-width": 2,
  });
}

/** 1, 2, 5, 10, 20 and so on. */
const ROUND_NUMBERS = Array.from(
  { length: 24 },
  (_, index) => [1, 2, 5][index % 3] * 10 ** Math.floor(index / 3),
);

function atLeast(value: number): number {
  return ROUND_NUMBERS.find((round) => round >= value) ?? value;
}

export function plot(trials: Trial[]): string {
  const lines = SERIES.map((series) => ({
    ...series,
    points: groups(of(trials, series.contestant), "players").flatMap((step) => {
      const ms = median(step.map(({ swarm }) => swarm?.[series.field]));
      return ms ? [{ players: step[0].players, ms, held: 2 * step.filter(held).length > step.length }] : [];
    }),
  }));
  const times = lines.flatMap(({ points }) => points.map(({ ms }) => ms));
  const low = ROUND_NUMBERS.findLast((round) => round <= Math.min(20, ...times)) ?? 1;
  const high = atLeast(Math.max(FAR_LIMIT_MS, ...times));
  const most = Math.max(...trials.map(({ players }) => players));
  const stride = atLeast(most / 10);
  const strides = Math.ceil(most / stride);
  const x = (players: number) => LEFT + ((RIGHT - LEFT) * players) / (strides * stride);
  const y = (ms: number) => BOTTOM - ((BOTTOM - TOP) * Math.log(ms / low)) / Math.log(high / low);
  const across = (ms: number) => ({ x1: LEFT, x2: RIGHT, y1: y(ms), y2: y(ms) });

  const parts = [
    element("rect", { width: WIDTH, height: HEIGHT, fill: "#fff" }),
    label(LEFT, 28, "Time for a move to reach other players, on one server core", "start", {
      "font-size": 17,
      "font-weight": 600,
    }),
    label((LEFT + RIGHT) / 2, HEIGHT - 14, "Players in one scene", "middle"),
    label(-(TOP + BOTTOM) / 2, 20, "p99, ms (log scale)", "middle", { transform: "rotate(-90)" }),
  ];
  for (const ms of ROUND_NUMBERS.filter((round) => round >= low && round <= high)) {
    parts.push(
      element("line", { ...across(ms), stroke: FAINT }),
      label(LEFT - 8, y(ms) + 4, format(ms), "end"),
    );
  }
  for (let players = 0; players <= strides * stride; players += stride) {
    parts.push(
      element("line", { x1: x(players), x2: x(players), y1: TOP, y2: BOTTOM, stroke: FAINT }),
      label(x(players), BOTTOM + 20, format(players), "middle"),
    );
  }
  for (const [name, ms] of Object.entries({ near: NEAR_LIMIT_MS, far: FAR_LIMIT_MS })) {
    parts.push(
      element("line", { ...across(ms), stroke: GREY, "stroke-dasharray": "6 4" }),
      label((LEFT + RIGHT) / 2, y(ms) - 6, `${name} limit, ${ms} ms`, "middle", { fill: GREY }),
    );
  }
  let keyX = LEFT + 5;
  for (const { title, colour, points } of lines) {
    const path = points.map(({ players, ms }) => `${x(players).toFixed(1)},${y(ms).toFixed(1)}`).join(" ");
    parts.push(
      element("polyline", { points: path, fill: "none", stroke: colour, "stroke-width": 2.5 }),
      ...points.map((point) => dot(x(point.players), y(point.ms), colour, point.held)),
      dot(keyX, 52, colour, true),
      label(keyX + 11, 57, title),
    );
    keyX += 44 + 7 * title.length;
  }
  parts.push(dot(keyX, 52, GREY, false), label(keyX + 11, 57, "not held"));

  const frame = {
    xmlns: "http://www.w3.org/2000/svg",
    width: WIDTH,
    height: HEIGHT,
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
  };
  return `${element("svg", { ...frame, "font-family": "Helvetica, Arial, sans-serif", "font-size": 14 }, `\n${parts.join("\n")}\n`)}\n`;
}
