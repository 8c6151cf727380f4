// The protocol's limits, and conversions to and from metres.

import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type ClientFrame,
  ClientFrameSchema,
  type Point,
  PointSchema,
} from "./gen/waystride/v1/client_pb.js";
import { round, toInt32, toUint32 } from "./numbers.js";
import { type Vec2, type Vec3, ZERO } from "./vectors.js";

/** The protocol version that a Hello must name. */
export const VERSION = 1;
/** The most bytes in a ClientFrame. */
export const MAX_CLIENT_FRAME = 4096;
/** The most bytes in a ServerFrame. */
export const MAX_SERVER_FRAME = 1_048_576;
/** The most points in a Trail. */
export const MAX_TRAIL_POINTS = 32;

/** What one ClientFrame holds. */
export type Request = Exclude<ClientFrame["request"], { case: undefined }>;
/** A request in which any field may be left out, as `{ case: "ready", value: {} }`. */
export type RequestInit = NonNullable<MessageInitShape<typeof ClientFrameSchema>["request"]>;

/** The bytes of a ClientFrame. It throws if a field cannot hold its value. */
export function encodeRequest(request: RequestInit): Uint8Array {
  const init = { request } as MessageInitShape<typeof ClientFrameSchema>;
  return toBinary(ClientFrameSchema, create(ClientFrameSchema, init));
}

const coordinate = (metres: number): number => toInt32(round(metres * 100));

export const centimetres = (metres: number): number => toUint32(round(metres * 100));
export const metres = (centimetres: number): number => centimetres / 100;

/** The wire's point for a position in metres. */
export const toPoint = ({ x, y, z }: Vec3): Point =>
  create(PointSchema, { x: coordinate(x), y: coordinate(y), z: coordinate(z) });

/** The position in metres of one of the wire's points. One that is absent is the origin. */
export const fromPoint = (point: Point | undefined): Vec3 =>
  point ? { x: point.x / 100, y: point.y / 100, z: point.z / 100 } : ZERO;

/** The nearest position in whole centimetres, which the protocol can represent. */
export const roundToWire = ({ x, y, z }: Vec3): Vec3 => ({
  x: coordinate(x) / 100,
  y: coordinate(y) / 100,
  z: coordinate(z) / 100,
});

/** Flattens points in metres into a route's centimetre triples. */
export const packRoute = (points: readonly Vec3[]): number[] =>
  points.flatMap(({ x, y, z }) => [coordinate(x), coordinate(y), coordinate(z)]);

/** The whole triples of a route, in metres. */
export function unpackRoute(route: readonly number[]): Vec3[] {
  const points: Vec3[] = [];
  for (let at = 0; at + 2 < route.length; at += 3) {
    points.push({ x: route[at] / 100, y: route[at + 1] / 100, z: route[at + 2] / 100 });
  }
  return points;
}

/** The wire's angle for a direction on the ground: whole degrees from +z towards +x. */
export const heading = ({ x, z }: Vec2): number =>
  (toInt32(round(Math.atan2(x, z) * (180 / Math.PI))) + 360) % 360;

/** The unit vector on the ground for one of the wire's angles. */
export function direction(heading: number): Vec2 {
  const radians = (heading % 360) * (Math.PI / 180);
  return { x: Math.sin(radians), z: Math.cos(radians) };
}

/** An enum's value, or its default if a newer server has sent one that this build does not know. */
export const known = <T extends number>(names: Record<number, string>, value: T): T =>
  value in names ? value : (0 as T);

/** The message of whatever was thrown. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
