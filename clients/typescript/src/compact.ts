// Reads a CompactFrame, whose layout client.proto describes.

import { create, fromBinary } from "@bufbuild/protobuf";
import {
  CompactFrameSchema,
  type SceneEvent,
  SceneEventSchema,
  type ServerFrame,
  ServerFrameSchema,
  type UnitMotion,
  UnitMotionSchema,
} from "./gen/waystride/v1/client_pb.js";

/** The kinds of record, in the two lowest bits of its head. The fourth fills in the next event. */
const [EVENTS, LEAVE, MOTION] = [0, 1, 2];
const HAS_SPEED = 1 << 4;
const HAS_HEIGHTS = 1 << 5;
const HAS_POINT_COUNT = 1 << 6;
const HAS_ROTATION = 1 << 7;
const HAS_AGE = 1 << 8;

function malformed(): never {
  throw new Error("the frame's compact records are cut short, or do not match its events");
}

class Reader {
  readonly #records: number[];
  readonly #given: SceneEvent[];
  readonly #timeMs: bigint;
  #recordsRead = 0;
  #eventsRead = 0;
  /** That of the last motion. */
  #speed = 0;

  constructor(records: number[], given: SceneEvent[], timeMs: bigint) {
    this.#records = records;
    this.#given = given;
    this.#timeMs = timeMs;
  }

  events(): SceneEvent[] {
    const events: SceneEvent[] = [];
    while (this.#recordsRead < this.#records.length) {
      const head = this.#number();
      if ((head & 3) === EVENTS) {
        for (let count = head >>> 2; count > 0; count--) events.push(this.#event());
      } else if ((head & 3) === LEAVE) {
        events.push(create(SceneEventSchema, { kind: { case: "leave", value: { unit: this.#number() } } }));
      } else {
        const event =
          (head & 3) === MOTION
            ? create(SceneEventSchema, { kind: { case: "motion", value: {} } })
            : this.#event();
        const { kind } = event;
        if (kind.case === "motion") this.#fill(head, kind.value);
        else if (kind.case === "enter") this.#fill(head, (kind.value.motion ??= create(UnitMotionSchema)));
        else malformed();
        events.push(event);
      }
    }
    return events.concat(this.#given.slice(this.#eventsRead));
  }

  #number(): number {
    return this.#records.at(this.#recordsRead++) ?? malformed();
  }

  #event(): SceneEvent {
    return this.#given.at(this.#eventsRead++) ?? malformed();
  }

  /** The next coordinate, which is written as its difference from the one `before`. */
  #coordinate(before: number): number {
    const zigzag = this.#number();
    return (before + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
  }

  #fill(head: number, motion: UnitMotion): void {
    motion.unit = this.#number();
    /* eslint-disable @typescript-eslint/no-unsafe-enum-assignment -- A protobuf enum may have any number. */
    motion.gait |= (head >> 2) & 3;
    motion.cause |= (head >> 9) & 3;
    /* eslint-enable @typescript-eslint/no-unsafe-enum-assignment */
    motion.route = [];
    let [x, y, z] = [0, 0, 0];
    for (let count = head & HAS_POINT_COUNT ? this.#number() : 2; count > 0; count--) {
      x = this.#coordinate(x);
      if (head & HAS_HEIGHTS) y = this.#coordinate(y);
      z = this.#coordinate(z);
      motion.route.push(x, y, z);
    }
    if (head & HAS_ROTATION) motion.rotation = this.#number();
    if (head & HAS_AGE) {
      motion.startMs = this.#timeMs - BigInt(this.#number());
      if (motion.startMs < 0) malformed();
    }
    if (head & HAS_SPEED) this.#speed = this.#number();
    motion.speed = this.#speed;
  }
}

/** Decodes a ServerFrame, or a CompactFrame, whose records it turns into events. Throws if it is neither. */
export function decodeFrame(bytes: Uint8Array): ServerFrame {
  const { tick, timeMs, events, records } = fromBinary(CompactFrameSchema, bytes, {
    readUnknownFields: false,
  });
  const frame = create(ServerFrameSchema, { tick, timeMs });
  frame.events = records.length > 0 ? new Reader(records, events, timeMs).events() : events;
  return frame;
}
