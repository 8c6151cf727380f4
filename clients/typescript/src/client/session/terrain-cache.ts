// A session's cache of terrains, and the download of a terrain that is not in it.

import { create } from "@bufbuild/protobuf";
import { type TerrainPart, TerrainRequestSchema } from "../../gen/waystride/v1/client_pb.js";
import { TerrainError } from "../../terrain/import.js";
import { Terrain } from "../../terrain/terrain.js";
import type { Request } from "../../wire.js";

/** The most terrains in the cache. When it is full, the least recently used one is removed. */
const MAX_TERRAINS = 8;
/** This is more than the size of the largest terrain. */
const MAX_BYTES = 2 ** 28;
/** A request can be lost during a change of scene, so it is repeated after this time. */
const RETRY_MS = 3000;

export class TerrainCache {
  #kept: { readonly hash: string; readonly terrain: Terrain }[] = [];
  /**
   * The hash of the terrain that is being downloaded, and the bytes received so far. The download continues
   * after a reconnection.
   */
  #wanted = "";
  #buffer = new Uint8Array();
  #filled = 0;
  #requestMs = 0;

  keep(hash: string, terrain: Terrain): void {
    this.#kept = [{ hash, terrain }, ...this.#kept.filter((it) => it.hash !== hash)].slice(0, MAX_TERRAINS);
  }

  /** Looks up a terrain by its hash. If it is not in the cache, it becomes the terrain to download. */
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

  /**
   * Adds a part to the download. Returns the terrain if that was the last part. Throws if the terrain is
   * invalid.
   */
  handlePart({ offset, data, total }: TerrainPart): Terrain | undefined {
    if (offset !== this.#filled) return undefined;
    if (total > MAX_BYTES)
      throw new TerrainError(`a terrain may have ${MAX_BYTES} bytes, and this one has ${total}`);
    this.#filled += data.length;
    if (this.#filled > this.#buffer.length) {
      // The buffer grows with the bytes received, because the total that the server announces cannot be
      // trusted.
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
