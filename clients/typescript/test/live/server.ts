// The real server, on loopback ports of its own choosing.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const root = join(import.meta.dirname, "../../../..");
const binary = resolve(process.env.WAYSTRIDE_BIN ?? join(root, "target/debug/waystride"));

const LISTEN = `
[listen]
tcp = "127.0.0.1:0"
websocket = "127.0.0.1:0"
admin = "127.0.0.1:0"
`;

// The grace period outlasts every test, so only a Goodbye takes a player out.
const SCENES = `
[[scene]]
name = "field"
size = [100, 100]
grace = "600s"

[[scene]]
name = "marsh"
map = ${JSON.stringify(join(root, "maps/marsh.tmx"))}
grace = "600s"

[[scene]]
name = "keep"
map = ${JSON.stringify(join(root, "maps/keep.obj"))}
spawn = [4, 0, 45]
grace = "600s"
`;

interface Listening {
  tcp: string;
  websocket: string;
  admin: string;
}

export interface Server extends Listening {
  /** The sum of a metric over all its labels. */
  metric(name: string): Promise<number>;
  stop(): Promise<void>;
}

export async function startServer(config = SCENES): Promise<Server> {
  const folder = await mkdtemp(join(tmpdir(), "waystride-"));
  await writeFile(join(folder, "config.toml"), LISTEN + config);
  const child = spawn(binary, ["--config", "config.toml", "--log-format", "json"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const stop = async () => {
    if (child.pid !== undefined && child.kill("SIGKILL")) await once(child, "close");
    await rm(folder, { recursive: true, force: true });
  };
  const listening = new Promise<Listening>((resolve, reject) => {
    let log = "";
    createInterface(child.stderr).on("line", (line) => {
      log = `${log}\n${line}`.slice(-4096);
      if (line.includes('"message":"listening"')) resolve(JSON.parse(line) as Listening);
    });
    child.on("error", (cause) =>
      reject(new Error(`cannot run ${binary}: build it, or set WAYSTRIDE_BIN`, { cause })),
    );
    child.on("close", () => reject(new Error(`the server ended:${log}`)));
    setTimeout(() => reject(new Error(`the server is not listening:${log}`)), 90_000).unref();
  });
  const addresses = await listening.catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const metric = async (name: string) => {
    const text = await (await fetch(`http://${addresses.admin}/metrics`)).text();
    const samples = text.split("\n").filter((line) => line.startsWith(`${name}{`));
    if (samples.length === 0) throw new Error(`there is no metric ${name}`);
    return samples.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  };
  return { ...addresses, metric, stop };
}
