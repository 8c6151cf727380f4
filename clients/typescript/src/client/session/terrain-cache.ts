// The terrains that a session has, and the download of one that it lacks.

import { create } from "@bufbuild/protobuf";
import { type TerrainPart, TerrainRequestSchema } from "../../gen/waystride/v1/client_pb.js";
import { TerrainError } from "../../terrain/import.js";
import { Terrain } from "../../terrain/terrain.js";
import type { Request } from "../../wire.js";

/** The most terrains kept. The one that has gone unused the longest makes room. */
const MAX_TERRAINS = 8;
/** More than the largest terrain takes. */
const MAX_BYTES = 2 ** 28;
/** A request can be lost in a change of scene, and is made again after this. */
const RETRY_MS = 3000;

export class TerrainCache {
  #kept: { readonly hash: string; readonly terrain: Terrain }[] = [];
  /** The hash of the terrain that is coming, and what has come. A new connection goes on with it. */
  #wanted = "";
  #buffer = new Uint8Array();
  #filled = 0;
  #requestMs = 0;

  keep(hash: string, terrain: Terrain): void {
    this.#kept = [{ hash, terrain }, ...this.#kept.filter((it) => it.hash !== hash)].slice(0, MAX_TERRAINS);
  }

  /** The terrain with a hash. If there is none, it is the one to download. */
  find(hash: string): Terrain | undefined {
    if (this.#wanted !== hash) this.#takeBytes();
    this.#wanted = hash;
    this.#requestMs = 0;
    const terrain = this.#kept.find((it) => it.hash === hash)?.terrain;
    if (terrain) this.keep(hash, terrain);
    return terrain;
  }

  poll(nowMs: number): Request | undefined {
    if (nowMs < this.#requestMs) return undefined;
    this.#requestMs = nowMs + RETRY_MS;
    return { case: "terrain", value: create(TerrainRequestSchema, { offset: this.#filled }) };
  }

  /** The terrain, if this was its last part. It throws if the terrain is no good. */
  handlePart({ offset, data, total }: TerrainPart): Terrain | undefined {
    if (offset !== this.#filled) return undefined;
    if (total > MAX_BYTES)
      throw new TerrainError(`a terrain may have ${MAX_BYTES} bytes, and this one has ${total}`);
    this.#filled += data.length;
    if (this.#filled > this.#buffer.length) {
      // It grows with what has come, since `total` is only the server's word.
      const larger = new Uint8Array(Math.max(this.#filled, Math.min(2 * this.#filled, total)));
      larger.set(this.#buffer);
      this.#buffer = larger;
    }
    this.#buffer.set(data, offset);
    this.#requestMs = 0;
    if (data.length > 0 && this.#filled < total) return undefined;
    const terrain = Terrain.import(this.#takeBytes());
    this.keep(this.#wanted, terrain);
    return terrain;
  }

  #takeBytes(): Uint8Array {
    const bytes = this.#buffer.subarray(0, this.#filled);
    this.#buffer = new Uint8Array();
    this.#filled = 0;
    return bytes;
  }
}
