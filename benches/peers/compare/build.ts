// Builds what the chosen parts need.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Child } from "./child.ts";
import type { Options } from "./options.ts";
import { BEFORE, CERTIFICATE, KEY, LOADTEST, OUTPUT, PEERS, SERVER } from "./paths.ts";

const FIRST_RELEASE = "63948eb";

async function buildCrate(folder: string, name: string): Promise<void> {
  const places = ["--manifest-path", join(folder, "Cargo.toml"), "--target-dir", join(OUTPUT, name)];
  await Child.run(["cargo", "build", "--release", "--locked", "--bins", ...places]);
}

async function buildFirstRelease(): Promise<void> {
  const [source, archive] = [join(OUTPUT, FIRST_RELEASE), join(OUTPUT, `${FIRST_RELEASE}.tar`)];
  mkdirSync(source, { recursive: true });
  await Child.run(["git", "archive", "--output", archive, FIRST_RELEASE]);
  await Child.run(["tar", "-xf", archive, "-C", source]);
  await buildCrate(source, "before");
}

export async function build({ parts, build }: Options): Promise<void> {
  const has = (...wanted: string[]) => parts.some((part) => wanted.includes(part));
  if (!has("cpu", "capacity", "crowd", "tls")) return;
  if (process.platform !== "linux") throw new Error("the comparison needs Linux, for /proc and taskset");
  if (build) await Child.run(["cargo", "build", "--release", "--workspace", "--bins", "--bench", "tick"]);
  const missing = [SERVER, LOADTEST].find((binary) => !existsSync(binary));
  if (missing) throw new Error(`there is no ${missing}; build it, or set WAYSTRIDE_BINARIES to its folder`);
  if (has("cpu", "capacity", "crowd") && !existsSync(BEFORE)) {
    if (process.env.WAYSTRIDE_BEFORE) throw new Error(`WAYSTRIDE_BEFORE names ${BEFORE}, which is not there`);
    await buildFirstRelease();
  }
  if (has("cpu", "capacity")) {
    if (!existsSync(join(PEERS, "node_modules/@colyseus/core")))
      await Child.run(["npm", "--prefix", PEERS, "ci"]);
    for (const name of ["floor", "lightyear"]) await buildCrate(join(PEERS, name), name);
  }
  if (has("tls")) {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", KEY];
    const extensions = ["subjectAltName=IP:127.0.0.1", "basicConstraints=CA:FALSE"].flatMap((it) => [
      "-addext",
      it,
    ]);
    await Child.run([
      "openssl",
      "req",
      "-x509",
      ...key,
      "-subj",
      "/CN=bench",
      ...extensions,
      "-out",
      CERTIFICATE,
    ]);
  }
}
