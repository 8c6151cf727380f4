// The SDK for browsers and Node. The Rust and C# ones have the same parts under the same names.

export * from "./gen/waystride/v1/client_pb.js";
export * from "./gen/waystride/v1/terrain_pb.js";
// `CharacterBody` is the SDK's type in metres, so the message in centimetres needs another name.
export type { CharacterBody as CharacterBodyMessage } from "./gen/waystride/v1/client_pb.js";

export { Client } from "./client/client.js";
export { Clock } from "./client/clock.js";
export { Pilot } from "./client/pilot/pilot.js";
export { Remote } from "./client/remote.js";
export { Session } from "./client/session/session.js";
export type { Action, Options, Status } from "./client/session/types.js";
export { Track } from "./client/track.js";
export type { Character } from "./client/trail/character.js";
export { View, ViewError } from "./client/view.js";
export { decodeFrame } from "./compact.js";
export { type Footprint, Grid } from "./grid/grid.js";
export type { Cell, Layout, Stagger } from "./grid/layout.js";
export type { CharacterBody } from "./motion/body.js";
export { DeckPose } from "./motion/deck-pose.js";
export { Route } from "./motion/route.js";
export { TerrainError } from "./terrain/import.js";
export {
  type Body,
  type Floor,
  MAX_STOREYS,
  type Passage,
  SKY_CM,
  type Span,
  Surface,
} from "./terrain/relief.js";
export { Terrain } from "./terrain/terrain.js";
export type { Listener, Socket, Transport } from "./transport/transport.js";
export { webSocket } from "./transport/websocket.js";
export { groundDistance, lift, type Vec2, type Vec3 } from "./vectors.js";
export {
  direction,
  encodeRequest,
  fromPoint,
  heading,
  MAX_CLIENT_FRAME,
  MAX_SERVER_FRAME,
  MAX_TRAIL_POINTS,
  packRoute,
  type Request,
  type RequestInit,
  toPoint,
  unpackRoute,
  VERSION,
} from "./wire.js";
