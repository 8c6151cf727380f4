// Puts the standard load on ../colyseus/server.ts, with the flags and the report of `waystride-loadtest`.
import { setTimeout as sleep } from "node:timers/promises";
import { giveUp, messageOf } from "../flags.ts";
import { MOVE_EVERY_MS, sideMetres } from "../load.ts";
import { endMatchmaking, joinBare } from "./bare.ts";
import { Bot } from "./bot.ts";
import { type Options, readOptions } from "./options.ts";
import { finish, Tally } from "./tally.ts";
import { Witness } from "./witness.ts";

const JOINING_AT_ONCE = 64;
const JOIN_LIMIT_MS = 120_000;

async function joinAll(bots: Bot[], { server, ramp, witnesses }: Options, tally: Tally): Promise<void> {
  const byName = new Map(bots.map((bot) => [bot.name, bot]));
  const [waiting, startMs] = [bots.entries(), performance.now()];
  const usher = async () => {
    for (const [number, bot] of waiting) {
      await sleep(Math.max(0, startMs + (1000 * number) / ramp - performance.now()));
      const options = { name: bot.name, ...bot.position(0) };
      // The server writes in the order of joining, so the witnesses are spread evenly through it.
      const isWitness = (number * witnesses) % bots.length < witnesses;
      try {
        bot.send = await (isWitness
          ? new Witness(bot, byName, tally).join(server, options)
          : joinBare(server, options, tally));
        tally.connected++;
      } catch (error) {
        tally.note(`a bot could not join: ${messageOf(error)}`);
      }
    }
  };
  const tooLate = sleep(JOIN_LIMIT_MS).then(() => {
    throw new Error(`only ${tally.connected} bots had joined after ${JOIN_LIMIT_MS / 1000} s`);
  });
  await Promise.race([Promise.all(Array.from({ length: JOINING_AT_ONCE }, usher)), tooLate]);
  endMatchmaking();
  if (tally.connected === 0) throw new Error(tally.errors[0]);
}

/** One timer serves all the bots, each at its own random phase. */
function keepMoving(bots: Bot[], tally: Tally): void {
  const startMs = performance.now();
  const turns = bots
    .map((bot) => ({ bot, dueMs: startMs + MOVE_EVERY_MS * Math.random() }))
    .sort((a, b) => a.dueMs - b.dueMs);
  let next = 0;
  const sendDue = () => {
    for (const untilMs = performance.now(); turns[next].dueMs <= untilMs; next = (next + 1) % turns.length) {
      const [turn, nowMs] = [turns[next], performance.now()];
      turn.bot.move(turn.dueMs, nowMs);
      if (tally.measuring) tally.sendDelayMs.push(nowMs - turn.dueMs);
      turn.dueMs += MOVE_EVERY_MS;
    }
    setTimeout(sendDue, Math.max(1, Math.ceil(turns[next].dueMs - performance.now())));
  };
  sendDue();
}

async function run(): Promise<void> {
  const [options, tally] = [readOptions(), new Tally()];
  const sideCm = 100 * sideMetres(options.bots, options.areaPerBot);
  const bots = Array.from({ length: options.bots }, (_, number) => new Bot(number, sideCm));
  // Nobody moves until all are in, so that the cost of joining does not decide how many the room holds.
  await joinAll(bots, options, tally);
  keepMoving(bots, tally);
  const report = await tally.measure(options);
  if (report.views_checked === 0) report.errors.push("no view was checked, so the run shows nothing");
  finish({ ...report, passed: report.passed && report.views_checked > 0 });
}

await run().catch(giveUp);
