// A unit in view, and where to draw it.

import {
  type Ballistic,
  type Enter,
  Gait,
  type Leap,
  type UnitMotion,
  UnitMotion_Cause,
} from "../gen/waystride/v1/client_pb.js";
import { rise } from "../motion/ballistic.js";
import type { Route } from "../motion/route.js";
import { max, min } from "../numbers.js";
import { length, lift, sub, type Vec3, ZERO } from "../vectors.js";
import { heading, known, metres } from "../wire.js";

/** The most motions kept for one unit, and how long after it has been drawn one is kept. */
const MAX_TRACKS = 32;
const KEEP_MS = 1000;
/** A gap closes at this part of the unit's speed, so that it neither halts nor turns back to do so. */
const CATCH_UP = 0.5;
/** The least speed at which a gap closes, and the longest that it takes. */
const LEAST_CATCH_UP = 2;
const MAX_CATCH_UP_MS = 1000;

/** One motion of a unit, just as the server told it. Times are on the scene's clock. */
export class Track {
  /** Where it is going. */
  readonly route: Route;
  /** When it was at the route's start. */
  readonly startMs: number;
  /** In metres a second. */
  readonly speed: number;
  readonly gait: Gait;
  /** The arc that it is on, if it is in the air. */
  readonly leap: Leap | undefined;
  /** Why it moves so. */
  readonly cause: UnitMotion_Cause;
  /** Whether it is pushing at a wall. */
  readonly againstWall: boolean;
  /** The skid to play, from a Stop. */
  readonly slide: number;
  /** The unit that it rides, or 0. */
  readonly mount: number;
  /** The game's number for its seat on that. */
  readonly seat: number;
  /** How far up it looks, in degrees. */
  readonly pitch: number;
  readonly #rotation: number | undefined;
  readonly #ballistic: Ballistic | undefined;

  /** @internal A unit that stands faces as it did on the track `before`, unless it is told otherwise. */
  constructor(motion: UnitMotion, route: Route, timeMs: number, before?: Track) {
    this.route = route;
    this.startMs = Number(motion.startMs ?? timeMs);
    this.speed = metres(motion.speed);
    this.gait = known(Gait, motion.gait);
    this.leap = motion.leap;
    this.cause = known(UnitMotion_Cause, motion.cause);
    this.againstWall = motion.againstWall;
    this.slide = motion.slide;
    this.mount = motion.mount;
    this.seat = motion.seat;
    this.pitch = motion.pitch;
    this.#ballistic = motion.ballistic;
    this.#rotation = motion.rotation ?? (route.length === 0 ? before?.rotation(this.startMs) : undefined);
  }

  /** Whether its positions already have the height of a jump or a fall. If so, draw no arc for its `leap`. */
  get isBallistic(): boolean {
    return this.#ballistic !== undefined;
  }

  /** How far along its route it is. */
  distance(timeMs: number): number {
    return min((this.speed * max(timeMs - this.startMs, 0)) / 1000, this.route.length);
  }

  position(timeMs: number): Vec3 {
    return this.point(this.distance(timeMs), timeMs);
  }

  /** @internal The point at a distance along its route, at the height that it has at a time. */
  point(distance: number, timeMs: number): Vec3 {
    const point = this.route.position(distance);
    if (!this.#ballistic) return point;
    return lift(point, this.route.start.y + rise(this.#ballistic, timeMs - this.startMs));
  }

  /** Where it faces, in degrees from +z towards +x. */
  rotation(timeMs: number): number {
    if (this.#rotation !== undefined) return this.#rotation;
    const direction = this.route.direction(this.distance(timeMs));
    return direction ? heading(direction) : 0;
  }

  /** Whether it is under way. */
  isMoving(timeMs: number): boolean {
    return this.speed > 0 && this.distance(timeMs) < this.route.length;
  }
}

/** A track, and how the unit gets onto it from where it was being drawn. */
interface Blend {
  readonly track: Track;
  readonly sinceMs: number;
  readonly spanMs: number;
  /** At `sinceMs`: how far it is behind along the route, and from that point to where it is. */
  readonly behind: number;
  readonly aside: Vec3;
}

const exact = (track: Track, sinceMs: number): Blend => ({
  track,
  sinceMs,
  spanMs: 0,
  behind: 0,
  aside: ZERO,
});

/** It makes up lost ground along its route, where a straight line could cross a wall. */
function gradual(track: Track, sinceMs: number, shown: Vec3): Blend {
  const due = track.distance(sinceMs);
  const joins = min(track.route.nearest(shown), due);
  const behind = due - joins;
  const aside = sub(shown, track.point(joins, sinceMs));
  const speed = max(CATCH_UP * track.speed, LEAST_CATCH_UP);
  return {
    track,
    sinceMs,
    spanMs: min(((behind + length(aside)) / speed) * 1000, MAX_CATCH_UP_MS),
    behind,
    aside,
  };
}

function positionOn({ track, sinceMs, spanMs, behind, aside }: Blend, timeMs: number): Vec3 {
  const doneMs = max(timeMs - sinceMs, 0);
  if (doneMs >= spanMs) return track.position(timeMs);
  const left = 1 - doneMs / spanMs;
  const { x, y, z } = track.point(track.distance(timeMs) - behind * left, timeMs);
  return { x: x + aside.x * left, y: y + aside.y * left, z: z + aside.z * left };
}

/** A unit in view. Times are on the scene's clock. */
export class Remote {
  /** Who it is. The motion in here is always absent. */
  profile: Enter;
  /** Oldest first, and never empty. */
  #blends: Blend[];

  /** @internal */
  constructor(profile: Enter, track: Track) {
    this.profile = profile;
    this.#blends = [exact(track, 0)];
  }

  /** @internal Takes a new track. Given the time that is being drawn, it changes nothing up to then. */
  update(track: Track, renderMs: number | undefined): void {
    if (renderMs === undefined) {
      this.#blends = [exact(track, 0)];
      return;
    }
    const blends = this.#blends;
    const last = blends[blends.length - 1];
    const sinceMs = max(max(renderMs, track.startMs), last.sinceMs);
    const snaps = track.cause === UnitMotion_Cause.SNAP;
    blends.push(snaps ? exact(track, sinceMs) : gradual(track, sinceMs, positionOn(last, sinceMs)));
    while (blends.length > MAX_TRACKS || (blends.length > 1 && blends[1].sinceMs + KEEP_MS < renderMs)) {
      blends.shift();
    }
  }

  #blend(timeMs: number): Blend {
    const blends = this.#blends;
    let index = blends.length - 1;
    while (index > 0 && blends[index].sinceMs > timeMs) index--;
    return blends[index];
  }

  /** The last motion that the server told. */
  get latest(): Track {
    return this.#blends[this.#blends.length - 1].track;
  }

  /** The motion to animate. */
  track(timeMs: number): Track {
    return this.#blend(timeMs).track;
  }

  /**
   * @internal The unit to draw it on, or 0. A ride starts as soon as the client learns of it, because a
   * predicted mount is drawn with no delay. It ends when `timeMs` reaches the dismount, so that the rider
   * does not go back and repeat the end of the ride.
   */
  mount(timeMs: number): number {
    return this.latest.mount || this.track(timeMs).mount;
  }

  /** Where to draw it. It jumps only for a teleport, and catches up with any other motion within a second. */
  position(timeMs: number): Vec3 {
    return positionOn(this.#blend(timeMs), timeMs);
  }

  /** Where it faces, in degrees from +z towards +x. */
  rotation(timeMs: number): number {
    return this.track(timeMs).rotation(timeMs);
  }
}
