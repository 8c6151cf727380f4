// Where the comparison finds things, and leaves them.
import { join, resolve } from "node:path";
import { fromCaller } from "./options.ts";

export const PEERS = resolve(import.meta.dirname, "..");
export const ROOT = resolve(PEERS, "../..");
export const OUTPUT = join(ROOT, "target/peers");
export const FLOOR = join(OUTPUT, "floor/release/floor");
export const LIGHTYEAR = join(OUTPUT, "lightyear/release");
export const BEFORE = fromCaller(process.env.WAYSTRIDE_BEFORE || join(OUTPUT, "before/release/waystride"));
export const CERTIFICATE = join(OUTPUT, "own.crt");
export const KEY = join(OUTPUT, "own.key");
export const RESULTS = join(OUTPUT, "results.json");
export const PLOT = join(OUTPUT, "latency.svg");

const binaries = fromCaller(process.env.WAYSTRIDE_BINARIES || join(ROOT, "target/release"));
export const SERVER = join(binaries, "waystride");
export const LOADTEST = join(binaries, "waystride-loadtest");
