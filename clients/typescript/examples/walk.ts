// Joins, walks 3 m, and prints who is in view: node walk.ts ws://127.0.0.1:7451
import { Client } from "@waystride/client";

const address = process.argv[2] ?? "ws://127.0.0.1:7451";
const client = new Client(address, { hello: { name: "Ada" }, giveUpMs: 2000 });

// A game calls `update` once a frame.
async function until<T>(goal: () => T | false | undefined): Promise<T> {
  for (; client.status !== "ended"; client.update()) {
    const result = goal();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, 16));
  }
  throw new Error(client.lastError);
}

const hero = await until(() => client.hero);
const start = hero.position(client.nowMs);
hero.click([{ ...start, x: start.x + 3 }], client.nowMs); // It starts moving at once.
await until(() => !client.hero?.isMoving);
for (const [id, unit] of client.view.units) {
  console.log(id, unit.profile.name, client.position(id, client.nowMs));
}
client.close();
