// A pilot as a game sees it. Every argument is checked here, since a JavaScript number can be anything.

import { create } from "@bufbuild/protobuf";
import {
  type Gait,
  type Leap,
  LeapSchema,
  type ServerFrame,
  type Welcome,
  WelcomeSchema,
} from "../../gen/waystride/v1/client_pb.js";
import type { CharacterBody } from "../../motion/body.js";
import { Route } from "../../motion/route.js";
import { MAX_UINT32, round, toInt32, toUint32 } from "../../numbers.js";
import type { Terrain } from "../../terrain/terrain.js";
import { equal, isFinitePoint, length2, type Vec2, type Vec3, ZERO } from "../../vectors.js";
import { centimetres, type Request } from "../../wire.js";
import { TimeSanitizer } from "../time-sanitizer.js";
import type { Character } from "../trail/character.js";
import { handleFrame } from "./frames.js";
import { PilotState } from "./state.js";
import * as orders from "./orders.js";
import { reportStop } from "./report.js";
import { holdStick } from "./stick.js";
import { launch, sync } from "./sync.js";

/** Engines reuse their vectors, and the pilot keeps the points of a long path for later. */
const copy = ({ x, y, z }: Vec3): Vec3 => ({ x, y, z });

/**
 * Moves one of the player's units at once, by the server's own rules, and reports that in as few
 * requests as will do. If a game engine moves the unit, call {@link sync} and give no orders.
 *
 * Times are milliseconds on any clock that never goes back; a fraction is dropped, and a time that is not
 * finite counts as the last one that was. Orders are ignored while the unit is frozen or the server
 * moves it, and so is one with a number that is not finite. Outside a session, give it every frame
 * through {@link hear}, and on each frame of the game send whatever {@link poll} returns.
 */
export class Pilot {
  readonly #state: PilotState;
  readonly #times = new TimeSanitizer();

  /** A pilot for the hero of a Welcome. It never changes the terrain that it is given. */
  constructor(welcome: Welcome, terrain: Terrain, nowMs: number) {
    this.#state = new PilotState(welcome, terrain, this.#times.read(nowMs));
  }

  /**
   * A pilot for a companion, on the ground as this one knows it. It takes over when it hears the frame
   * with that unit's UnitControl. Its gait depends on its master, so it goes at the told speed.
   */
  companion(unit: number, nowMs: number): Pilot {
    const now = this.#times.read(nowMs);
    const pilot = new Pilot(
      create(WelcomeSchema, { unit: toUint32(unit), epoch: this.epoch }),
      this.terrain,
      now,
    );
    pilot.#state.follow(this.#state, now);
    return pilot.withServerSpeed(now);
  }

  /** Makes it go at whatever speed the server last told it, and leave gaits to the server. */
  withServerSpeed(nowMs: number): this {
    this.#state.useServerSpeed(this.#times.read(nowMs));
    return this;
  }

  /** The unit's id. */
  get unit(): number {
    return this.#state.unit;
  }

  /** The epoch that its requests carry. */
  get epoch(): number {
    return this.#state.epoch;
  }

  /** The ground, with the obstacles heard of so far. After the next one, it is another object. */
  get terrain(): Terrain {
    this.#state.ownsTerrain = false;
    return this.#state.terrain;
  }

  /** How the unit travelled, when it was last looked at. */
  get gait(): Gait {
    const { engine, motion } = this.#state;
    return engine.isUsed ? engine.gait : motion.gait;
  }

  /** Its speed then in metres a second, which is 0 if it stood. */
  get speed(): number {
    const { engine, motion } = this.#state;
    if (engine.writer) return length2(engine.writer.now.velocity);
    return motion.isMoving ? motion.speed : 0;
  }

  /** Whether the unit had some of its route left when it was last looked at, or moved in the last sync. */
  get isMoving(): boolean {
    const { engine, motion } = this.#state;
    return engine.writer ? !equal(engine.writer.now.velocity, ZERO) : motion.isMoving;
  }

  /** Whether the player moves the unit, and not the server. */
  get isClientControlled(): boolean {
    return this.#state.isClientControlled;
  }

  /** Whether the unit is between {@link jump} and {@link land}. */
  get isAirborne(): boolean {
    return this.#state.leap !== undefined;
  }

  /** The body that the unit's trails are judged by, if the scene has one. */
  get body(): CharacterBody | undefined {
    return this.#state.engine.body;
  }

  /**
   * The fastest that the game's engine may move the unit over the ground, in metres a second. It follows
   * the gait, slows, hastes and dashes.
   */
  maxSpeed(nowMs: number): number {
    return this.#state.engine.maxSpeed(this.#state.terrain, this.#times.read(nowMs));
  }

  /** Whether the unit takes orders. */
  isFree(nowMs: number): boolean {
    return this.#state.isFree(this.#times.read(nowMs));
  }

  /**
   * Where the unit is. The arc of a {@link jump} is not in it: that is the game's to draw.
   *
   * In a Session, a unit that rides another of the player's units is where that unit's pilot is. A pilot
   * with no session knows only the server's motions, which arrive later.
   */
  position(nowMs: number): Vec3 {
    return this.#state.position(this.#times.read(nowMs));
  }

  /** Where it faces, in degrees from +z towards +x. */
  rotation(nowMs: number): number {
    return this.#state.rotation(this.#times.read(nowMs));
  }

  /** Where it is, and then the points that it has yet to pass. */
  ahead(nowMs: number): Vec3[] {
    return this.#state.ahead(this.#times.read(nowMs));
  }

  /**
   * Holds the joystick in a direction. With none, or one of no finite length, it lets go. Call it on
   * every frame of the game. A unit that meets a wall slides along it at full speed.
   */
  stick(direction: Vec2 | undefined, nowMs: number): void {
    holdStick(this.#state, direction, this.#times.read(nowMs));
  }

  /** Sets off through some points, off any ledges, as far as the walls allow. A long path is sent in parts. */
  go(path: readonly Vec3[], nowMs: number): void {
    if (path.every(isFinitePoint)) orders.go(this.#state, path.map(copy), 0, this.#times.read(nowMs));
  }

  /** As {@link go}, for a whole trip, which is made without sprinting if it is short. */
  click(path: readonly Vec3[], nowMs: number): void {
    if (!path.every(isFinitePoint)) return;
    const trip = centimetres(new Route(this.position(nowMs), path).length);
    orders.go(this.#state, path.map(copy), trip, this.#times.read(nowMs));
  }

  /**
   * Stops, and has the server find a way to a goal, off ledges too if `falling`. Returns the id that its
   * PathAnswer will have, unless the order is ignored, as it is in a jump.
   */
  goTo(goal: Vec3, falling: boolean, nowMs: number): number | undefined {
    return isFinitePoint(goal) ? orders.goTo(this.#state, goal, falling, this.#times.read(nowMs)) : undefined;
  }

  /**
   * Goes along a heading, in degrees from +z towards +x, for a time or until a wall. A hold of 0 is 500 ms,
   * and one over 10 s is cut to that. In the air it is ignored, and so is a hold below 0.
   */
  steer(heading: number, holdMs: number, nowMs: number): void {
    if (!Number.isFinite(heading) || !Number.isFinite(holdMs) || holdMs < 0) return;
    const whole = round(heading);
    const angle = whole < 0 || whole > MAX_UINT32 ? ((whole % 360) + 360) % 360 : whole;
    orders.steer(this.#state, toUint32(angle), toUint32(Math.ceil(holdMs)), this.#times.read(nowMs));
  }

  /** Stops. In the air, it drops straight down. */
  stop(nowMs: number): void {
    reportStop(this.#state, this.#times.read(nowMs));
  }

  /** Leaves the ground, and carries on the way that it was going. `verticalSpeed` is in centimetres a second. */
  jump(leap: Partial<Pick<Leap, "style" | "verticalSpeed" | "part" | "remainingMs">>, nowMs: number): void {
    const numbers = [leap.verticalSpeed, leap.style, leap.part, leap.remainingMs].map((it) => round(it ?? 0));
    if (!numbers.every(Number.isFinite)) return;
    const [style, part, remainingMs] = numbers.slice(1).map(toUint32);
    const whole = create(LeapSchema, { verticalSpeed: toInt32(numbers[0]), style, part, remainingMs });
    orders.jump(this.#state, whole, this.#times.read(nowMs));
  }

  /** Comes down, and carries on the way that it was going. */
  land(nowMs: number): void {
    orders.land(this.#state, this.#times.read(nowMs));
  }

  /**
   * Dashes in a direction if the server has granted one, and returns whether it did. For a unit that is
   * synced, the game's engine makes the dash, at {@link maxSpeed}.
   */
  dash(direction: Vec2, nowMs: number): boolean {
    const isFinite = Number.isFinite(direction.x) && Number.isFinite(direction.z);
    return isFinite && orders.dash(this.#state, direction, this.#times.read(nowMs));
  }

  /**
   * Says where the game's engine has the unit, after a step of physics that covered `deltaMs`. Call it after
   * every step. The pilot does all the reporting, and from the first call it ignores orders to move.
   *
   * If it returns a position, put the character there and clear its velocity. That happens at the first
   * call, after a correction or a teleport, and at every call while the unit is frozen or the server moves it.
   */
  sync(character: Character, deltaMs: number, nowMs: number): Vec3 | undefined {
    return sync(this.#state, character, deltaMs, this.#times.read(nowMs));
  }

  /** Uses a launch that the game has granted, if there is one. Give the character the velocity returned. */
  launch(nowMs: number): Vec3 | undefined {
    return launch(this.#state, this.#times.read(nowMs));
  }

  /** Takes in what a frame says about this unit. */
  handleFrame(frame: ServerFrame, nowMs: number): void {
    handleFrame(this.#state, frame, this.#times.read(nowMs));
  }

  /** @internal If the unit rides a mount that one of `pilots` predicts, it follows that prediction. */
  findMount(pilots: readonly Pilot[]): void {
    const { mount, isClientControlled } = this.#state;
    if (mount === 0 || isClientControlled) return;
    const pilot = pilots.find((other) => other.unit === mount && other.isClientControlled);
    this.#state.mountState = pilot && pilot.#state;
  }

  /** The next request to send, if there is one. */
  poll(nowMs: number): Request | undefined {
    return orders.poll(this.#state, this.#times.read(nowMs));
  }

  /** @deprecated Use {@link handleFrame}. */
  hear(frame: ServerFrame, nowMs: number): void {
    this.handleFrame(frame, nowMs);
  }

  /** @deprecated Use {@link isClientControlled}. */
  get isInHand(): boolean {
    return this.isClientControlled;
  }

  /** @deprecated Use {@link withServerSpeed}. */
  atToldSpeed(nowMs: number): this {
    return this.withServerSpeed(nowMs);
  }
}
