// What a session is given, and what it gives back.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { HelloSchema } from "../../gen/waystride/v1/client_pb.js";
import type { Request } from "../../wire.js";

/** How a session joins and keeps going. */
export interface Options {
  /** Who joins; by default a guest with no name. The protocol's version is filled in. */
  hello: MessageInitShape<typeof HelloSchema>;
  /** How far in the past other units are drawn, so that their news is usually there in time; 100 by default. */
  delayMs: number;
  /** How long it goes on trying to connect; a minute by default. */
  giveUpMs: number;
  /** From 0 to 1, and random by default. It keeps clients from all coming back at one moment. */
  spread: number;
}

/**
 * How far a session has got.
 * - `connecting`: it is on its first try.
 * - `loading`: it is in a scene, and fetching the terrain. The view works, and there are no pilots yet.
 * - `playing`: there is a hero to move.
 * - `reconnecting`: a connection has failed, and it is trying again. The view stays as it was.
 * - `ended`: it has left, or has given up.
 */
export type Status = "connecting" | "loading" | "playing" | "reconnecting" | "ended";

/**
 * What a session needs done with its socket.
 * - `connect`: open a connection, and hold the requests that follow until it is open.
 * - `send`: send a request.
 * - `disconnect`: close the connection once its requests have gone, and report nothing more of it.
 */
export type Action =
  | { readonly kind: "connect"; readonly address: string }
  | { readonly kind: "send"; readonly request: Request }
  | { readonly kind: "disconnect" };
