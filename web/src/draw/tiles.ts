/** The ground as square pictures at doubling scales, so that a frame costs the same on a map of any size. */

import type { Place } from "../place";
import { paint, TILE } from "./ground";
import type { Pane } from "./pane";

/** Each tile takes 256 KiB. When the cache is full, the least recently shown tile is removed. */
const MAX_TILES = 512;
/**
 * How long one pane may spend on new tiles in a frame. Coarser or older tiles are shown until they are ready.
 */
const BUDGET_MS = 6;
const STAND_IN_LEVELS = 5;

interface Tile {
  readonly image: HTMLCanvasElement;
  readonly cut: number;
}

export class Tiles {
  private readonly tiles = new Map<string, Tile>();

  constructor(private readonly place: Place) {}

  /** Draws the ground with the floors above `cut` left out. */
  draw({ camera, pen, density }: Pane, cut: number): void {
    const level = Math.ceil(Math.log2(camera.scale * density) - 0.3);
    const [side, deadline] = [TILE / 2 ** level, performance.now() + BUDGET_MS];
    const [low, high] = [
      camera.toPicture({ x: 0, y: 0 }),
      camera.toPicture({ x: camera.width, y: camera.height }),
    ];
    // Edges on whole pixels leave no seam.
    const edge = (index: number, start: number): number =>
      Math.round((index * side - start) * camera.scale * density) / density;
    for (let row = Math.floor(low.y / side); row * side < high.y; row++) {
      for (let col = Math.floor(low.x / side); col * side < high.x; col++) {
        if (this.find(level, col, row)?.cut !== cut && performance.now() < deadline)
          this.make(level, col, row, cut);
        const [x, y] = [edge(col, low.x), edge(row, low.y)];
        for (let up = 0; up <= STAND_IN_LEVELS; up++) {
          const [tile, part, mask] = [this.find(level - up, col >> up, row >> up), TILE >> up, (1 << up) - 1];
          if (!tile) continue;
          pen.drawImage(
            tile.image,
            (col & mask) * part,
            (row & mask) * part,
            part,
            part,
            x,
            y,
            edge(col + 1, low.x) - x,
            edge(row + 1, low.y) - y,
          );
          break;
        }
      }
    }
  }

  private find(...address: [number, number, number]): Tile | undefined {
    const key = address.join();
    const tile = this.tiles.get(key);
    if (tile) {
      this.tiles.delete(key);
      this.tiles.set(key, tile);
    }
    return tile;
  }

  private make(level: number, col: number, row: number, cut: number): void {
    const image = document.createElement("canvas");
    image.width = image.height = TILE;
    const pen = image.getContext("2d", { alpha: false });
    if (pen) paint(pen, this.place, { x: col * TILE, y: row * TILE }, 2 ** level, cut);
    this.tiles.set([level, col, row].join(), { image, cut });
    const [oldest] = this.tiles.keys();
    if (this.tiles.size > MAX_TILES && oldest !== undefined) this.tiles.delete(oldest);
  }
}
