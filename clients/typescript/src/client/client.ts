// A session with a socket and a clock.

import { decodeFrame } from "../compact.js";
import type { SceneEvent } from "../gen/waystride/v1/client_pb.js";
import { schemeOf, type Transport } from "../transport/transport.js";
import { webSocket } from "../transport/websocket.js";
import { encodeRequest, messageOf } from "../wire.js";
import { Connection } from "./connection.js";
import { Session } from "./session/session.js";
import type { Options } from "./session/types.js";

/**
 * A player's client, for use in a game loop. Its state changes only during calls: frames from the socket wait
 * for {@link update}. Failures of the socket or the server are never thrown. They appear in `lastError`.
 */
export class Client extends Session {
  readonly #address: string;
  readonly #transport: Transport;
  readonly #startedMs = performance.now();
  #nowMs = 0;
  #connection: Connection | undefined;
  /** The scheme of the latest connection, such as `wss://`. */
  #scheme = "";

  /** Starts joining, by default over a WebSocket. */
  constructor(address: string, options: Partial<Options> & { transport?: Transport } = {}) {
    super(address, options);
    this.#address = address;
    this.#transport = options.transport ?? webSocket;
    this.flush();
  }

  /**
   * The time of the last {@link update}, in whole milliseconds. Pass this time to pilots until the next
   * update.
   */
  get nowMs(): number {
    return this.#nowMs;
  }

  /**
   * Handles the frames that have arrived, sends the requests that are due, and returns the events. Call it on
   * every frame of the game. If more than 1,024 frames or 32 MiB arrive between two calls, the connection
   * counts as lost, and the session resumes.
   */
  update(): SceneEvent["kind"][] {
    this.#nowMs = Math.floor(performance.now() - this.#startedMs);
    const events: SceneEvent["kind"][] = [];
    const connection = this.#connection;
    try {
      for (const bytes of connection?.takeFrames() ?? []) {
        const frame = decodeFrame(bytes);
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

  /** Sends the orders given since the last update immediately, instead of with the next update. */
  flush(): void {
    // After a failure the session asks for a disconnect and then waits. So this loop always ends when the
    // session's queues are empty.
    for (;;) {
      try {
        const action = this.poll(this.#nowMs);
        if (!action) return;
        if (action.kind === "send") {
          if (action.request.case === "hello") action.request.value.compact ??= true;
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
    // A redirect's address may have no scheme. It then uses the scheme of the previous connection.
    const address = given === this.#address || schemeOf(given) ? given : this.#scheme + given;
    this.#scheme = schemeOf(address);
    return new Connection(this.#transport, address);
  }

  /**
   * Leaves, and gives the socket a second to send the Goodbye. If a client is only dropped, its units stay in
   * the scene until the server finds it idle, and then for the grace period.
   */
  close(): void {
    this.leave();
    this.flush();
  }
}
