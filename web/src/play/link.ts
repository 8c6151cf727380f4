/** A WebSocket with as much lag and jitter as the sliders say. */

import { type Transport, webSocket } from "@waystride/client";

/** The most frames on their way in one direction. Beyond it, the link counts as broken. */
const MAX_IN_FLIGHT = 4096;

type Lane = { dueMs: number; arrive: () => void }[];

export class Link {
  /** The round-trip delay. */
  lagMs = 0;
  /** The mean of an exponential extra delay each way. */
  jitterMs = 0;
  /** How many requests have been sent. */
  requests = 0;
  private stalledUntilMs = 0;
  private up: Lane = [];
  private down: Lane = [];
  private breakOff: ((cause: string) => void) | undefined;

  readonly transport: Transport = (address, listener) => {
    const [up, down]: [Lane, Lane] = ([this.up, this.down] = [[], []]);
    const socket = webSocket(address, {
      frame: (bytes) => {
        this.post(down, () => {
          listener.frame(bytes);
        });
      },
      closed: (cause) => {
        this.post(down, () => {
          listener.closed(cause);
        });
      },
    });
    this.breakOff = (cause) => {
      up.length = down.length = 0;
      socket.close();
      listener.closed(cause);
    };
    return {
      send: (bytes) => {
        this.requests++;
        this.post(up, () => {
          socket.send(bytes);
        });
      },
      close: () => {
        // A Goodbye must go now, since the page may be closing.
        for (const { arrive } of up.splice(0)) arrive();
        socket.close();
      },
    };
  };

  stall(spanMs: number): void {
    this.stalledUntilMs = performance.now() + spanMs;
  }

  cut(): void {
    this.breakOff?.("you cut the link");
  }

  /** Delivers what is due, in order. */
  pump(): void {
    const nowMs = performance.now();
    for (const lane of [this.up, this.down]) {
      while (lane[0] && lane[0].dueMs <= nowMs) lane.shift()?.arrive();
    }
  }

  private post(lane: Lane, arrive: () => void): void {
    const jitterMs = this.jitterMs * Math.min(-Math.log(1 - Math.random()), 5);
    lane.push({
      dueMs: Math.max(performance.now(), this.stalledUntilMs) + this.lagMs / 2 + jitterMs,
      arrive,
    });
    if (lane.length > MAX_IN_FLIGHT) this.breakOff?.("too much is on its way");
    this.pump();
  }
}
