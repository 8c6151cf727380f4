/** A real server on loopback, and a real browser. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium, type Page } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../..");
export const PATIENCE_MS = 60_000;
const ANY_PORT = "127.0.0.1:0";

export interface Listeners {
  readonly tcp: string;
  readonly websocket: string;
  readonly admin: string;
}

export interface Server extends Listeners {
  stop(): Promise<void>;
}

export const GRIDS = {
  square: 'orientation="orthogonal" tilewidth="32" tileheight="32"',
  diamond: 'orientation="isometric" tilewidth="64" tileheight="32"',
  staggered: 'orientation="staggered" tilewidth="64" tileheight="32" staggeraxis="y" staggerindex="odd"',
  hexagonal:
    'orientation="hexagonal" tilewidth="32" tileheight="28" hexsidelength="16" staggeraxis="x" staggerindex="even"',
};

/** 41 cells each way, with a wall in row 4, and a lake from column 32 on. */
function tiled(grid: string): string {
  const layer = (name: string, holds: (col: number, row: number) => boolean): string => {
    const cells = Array.from({ length: 41 * 41 }, (_, id) => Number(holds(id % 41, Math.floor(id / 41))));
    return `<layer name="${name}" width="41" height="41"><data encoding="csv">${cells.join()}</data></layer>`;
  };
  const tileset = '<tileset firstgid="1" name="marks" tilewidth="32" tileheight="32" tilecount="1"/>';
  return `<map ${grid} width="41" height="41">${tileset}${layer("collision", (col, row) => row === 4 && col < 20)}${layer("water", (col) => col >= 32)}</map>`;
}

/** The config's folder has a map for each of the `GRIDS`, under its name. */
export async function serve(
  config: string,
  at: Listeners = { tcp: ANY_PORT, websocket: ANY_PORT, admin: ANY_PORT },
): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), "waystride-"));
  for (const [name, grid] of Object.entries(GRIDS)) writeFileSync(join(folder, `${name}.tmx`), tiled(grid));
  writeFileSync(
    join(folder, "config.toml"),
    `listen = { tcp = "${at.tcp}", websocket = "${at.websocket}", admin = "${at.admin}" }\n${config}`,
  );
  const binary = process.env.WAYSTRIDE_BIN ?? join(ROOT, "target/debug/waystride");
  const child = spawn(binary, ["serve", "--log-format", "json"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exit = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await exit;
    rmSync(folder, { recursive: true, force: true });
  };
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += line;
    if (!line.includes('"listening"')) continue;
    child.stderr.resume();
    return { ...(JSON.parse(line) as Listeners), stop };
  }
  await stop();
  throw new Error(`the server did not start: ${log}`);
}

export function launch(): Promise<Browser> {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  const executablePath = process.env.CHROMIUM ?? onPath;
  if (!executablePath) throw new Error("put chromium on PATH, or name a browser in CHROMIUM");
  // Simulates DNS rebinding: a foreign host name that resolves to loopback.
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--host-resolver-rules=MAP other.test 127.0.0.1"],
  });
}

/** `errors` gets whatever the page throws. */
export async function open(browser: Browser, url: string, errors: Error[]): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1360, height: 780 } });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(url);
  return page;
}

export async function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  await page.locator(selector).filter({ hasText: text }).first().waitFor();
}

/** A pixel of the page, by its offset from the middle of a canvas. */
export async function offMiddle(page: Page, canvas: string, x: number, y: number): Promise<[number, number]> {
  const box = await page.locator(canvas).boundingBox();
  if (!box) throw new Error(`${canvas} is not shown`);
  return [box.x + box.width / 2 + x, box.y + box.height / 2 + y];
}
