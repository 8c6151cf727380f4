// The readers for ../floor.rs, which wait in epoll as real clients do, and discard.
import { once } from "node:events";
import { giveUp } from "../flags.ts";
import { readOptions } from "./options.ts";
import { openReader } from "./reader.ts";
import { finish, Tally } from "./tally.ts";

async function run(): Promise<void> {
  const [options, tally] = [readOptions(), new Tally()];
  for (; tally.connected < options.bots; tally.connected++) {
    await once(openReader(options.server, tally), "connect");
  }
  finish(await tally.measure(options));
}

await run().catch(giveUp);
