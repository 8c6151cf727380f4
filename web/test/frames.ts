/** Measures the page's frames with 5,000 moving units on the screen, beside a scene with none. */

import { launch, open, serve, shows } from "./rig.ts";

const SPAN_MS = 10_000;
const server = await serve(`
[[scene]]
name = "empty"
size = [600, 400]
[[scene]]
name = "crowd"
size = [600, 400]
npcs = [{ kind = "elk", count = 5000, rest = 0 }]
`);
const browser = await launch();
try {
  const page = await open(browser, `http://${server.admin}/#inspect`, []);
  await shows(page, "#scene", "crowd");
  for (const [scene, units, layer] of [
    ["empty", /^0$/, ""],
    ["crowd", "5,000", ""],
    ["crowd", "5,000", "Density"],
    ["crowd", "5,000", "Routes"],
  ] as const) {
    await page.locator("#scene").selectOption(scene);
    await shows(page, "#drawn", units);
    if (layer) await page.getByLabel(layer).check();
    await page.waitForTimeout(2000);
    const gaps = await page.evaluate(async (spanMs) => {
      const times = [await new Promise(requestAnimationFrame)];
      while ((times.at(-1) ?? 0) < (times[0] ?? 0) + spanMs)
        times.push(await new Promise(requestAnimationFrame));
      return times
        .slice(1)
        .map((time, index) => time - (times[index] ?? 0))
        .sort((a, b) => a - b);
    }, SPAN_MS);
    if (layer) await page.getByLabel(layer).uncheck();
    const [rate, p99] = [(gaps.length * 1000) / SPAN_MS, gaps[Math.floor(gaps.length * 0.99)] ?? 0];
    console.log(
      `${`${scene} ${layer}`.padEnd(14)} ${rate.toFixed(1)} frames a second, p99 gap ${p99.toFixed(0)} ms`,
    );
  }
} finally {
  await browser.close();
  await server.stop();
}
