// A session with a socket and a clock.

import { fromBinary } from "@bufbuild/protobuf";
import { type SceneEvent, ServerFrameSchema } from "../gen/waystride/v1/client_pb.js";
import { schemeOf, type Transport } from "../transport/transport.js";
import { webSocket } from "../transport/websocket.js";
import { encodeRequest, messageOf } from "../wire.js";
import { Connection } from "./connection.js";
import { Session } from "./session/session.js";
import type { Options } from "./session/types.js";

/**
 * A player, for a game's loop. Nothing changes between calls: what its socket brings waits for
 * {@link update}. No failure of the socket or the server is thrown: it becomes `trouble`.
 */
export class Client extends Session {
  readonly #address: string;
  readonly #transport: Transport;
  readonly #startedMs = performance.now();
  #nowMs = 0;
  #connection: Connection | undefined;
  /** That of the latest connection, such as `wss://`. */
  #scheme = "";

  /** Starts joining, by default over a WebSocket. */
  constructor(address: string, options: Partial<Options> & { transport?: Transport } = {}) {
    super(address, options);
    this.#address = address;
    this.#transport = options.transport ?? webSocket;
    this.flush();
  }

  /** The time of the last {@link update}, in whole milliseconds: the one to give to pilots until the next. */
  get nowMs(): number {
    return this.#nowMs;
  }

  /**
   * Takes in what has come, sends what is due, and returns the events. Call it on every frame of the game.
   * If over 1,024 frames or 32 MiB come between two calls, the connection counts as lost, and is resumed.
   */
  update(): SceneEvent["kind"][] {
    this.#nowMs = Math.floor(performance.now() - this.#startedMs);
    const events: SceneEvent["kind"][] = [];
    const connection = this.#connection;
    try {
      for (const bytes of connection?.takeFrames() ?? []) {
        const frame = fromBinary(ServerFrameSchema, bytes, { readUnknownFields: false });
        this.handleFrame(frame, this.#nowMs);
        for (const { kind } of frame.events) if (kind.case !== undefined) events.push(kind);
      }
    } catch (error) {
      this.disconnected(`the server sent a frame that cannot be used: ${messageOf(error)}`, this.#nowMs);
    }
    if (connection?.ending !== undefined) this.disconnected(connection.ending, this.#nowMs);
    this.flush();
    return events;
  }

  /** Sends the orders given since the last update now, and not with the next. */
  flush(): void {
    // A failure leaves a disconnect and then a wait, so the loop ends with the session's own queues.
    for (;;) {
      try {
        const action = this.poll(this.#nowMs);
        if (!action) return;
        if (action.kind === "send") {
          this.#connection?.send(encodeRequest(action.request));
        } else {
          this.#connection?.end("the session has done with it");
          this.#connection = action.kind === "connect" ? this.#connect(action.address) : undefined;
        }
      } catch (error) {
        this.disconnected(`a request cannot be made: ${messageOf(error)}`, this.#nowMs);
      }
    }
  }

  #connect(given: string): Connection {
    // A redirect need not know how the player is connected.
    const address = given === this.#address || schemeOf(given) ? given : this.#scheme + given;
    this.#scheme = schemeOf(address);
    return new Connection(this.#transport, address);
  }

  /**
   * Leaves, and gives the socket a second to send that. A client that is only dropped leaves its units in
   * the scene until the server finds it idle, and then for the grace period.
   */
  close(): void {
    this.leave();
    this.flush();
  }
}
