/** Paints one tile of the ground. */

import { type Cell, type Floor, Surface, type Vec2 } from "@waystride/client";
import type { Place } from "../place";
import { enclose, type Pixel, project, unproject } from "./camera";
import { COLOURS } from "./palette";

export const TILE = 256;
/**
 * The cell sizes in pixels from which cells are drawn as shapes, and from which their borders are drawn too.
 */
const SHAPE_PIXELS = 7;
const BORDER_PIXELS = 14;

type Colour = readonly [number, number, number];

const VOID: Colour = [11, 16, 21];
const DRY: Colour = [35, 56, 48];
const SURFACES: [number, Colour][] = [
  [Surface.BLOCKED, [78, 89, 104]],
  [Surface.DEEP, [22, 66, 108]],
  [Surface.SHALLOW, [38, 92, 118]],
  [Surface.NO_SPRINT, [55, 56, 52]],
];

/** Higher floors are lighter. */
function colourOf(floor: Floor | undefined, [lowest, highest]: [number, number]): Colour {
  if (!floor) return VOID;
  const [red, green, blue] = SURFACES.find(([flag]) => floor.span.surface & flag)?.[1] ?? DRY;
  const rise = Math.round((64 * (floor.span.floorCm / 100 - lowest)) / Math.max(highest - lowest, 4));
  return [red + rise, green + rise, blue + rise];
}

/** `corner` is the tile's place in the picture at `scale` pixels a metre. */
export function paint(
  pen: CanvasRenderingContext2D,
  place: Place,
  corner: Pixel,
  scale: number,
  cut: number,
): void {
  const toGround = (x: number, y: number): Vec2 =>
    unproject({ x: (corner.x + x) / scale, y: (corner.y + y) / scale }, place.isDiamond);
  const { grid } = place.terrain;
  const [low, high] = enclose([toGround(0, 0), toGround(TILE, 0), toGround(0, TILE), toGround(TILE, TILE)]);
  const [first, last] = grid.bounds();
  pen.fillStyle = COLOURS.void;
  pen.fillRect(0, 0, TILE, TILE);
  if (high.x < first.x || high.z < first.z || low.x > last.x || low.z > last.z) return;
  if (grid.cellSize * scale < SHAPE_PIXELS) {
    paintPixels(pen, place, toGround, cut);
    return;
  }
  const toTile = (point: Vec2): Pixel => {
    const { x, y } = project(point, place.isDiamond);
    return { x: x * scale - corner.x, y: y * scale - corner.y };
  };
  const reach = TILE / 2 + grid.cellSize * scale;
  const cells = grid.cellsBetween(low, high).filter((cell) => {
    const { x, y } = toTile(grid.centre(cell));
    return grid.contains(cell) && Math.abs(x - TILE / 2) < reach && Math.abs(y - TILE / 2) < reach;
  });
  paintShapes(pen, place, cells, toTile, cut, grid.cellSize * scale >= BORDER_PIXELS);
}

function paintPixels(
  pen: CanvasRenderingContext2D,
  place: Place,
  toGround: (x: number, y: number) => Vec2,
  cut: number,
): void {
  const image = pen.createImageData(TILE, TILE);
  let [last, colour]: [Cell | undefined, Colour] = [undefined, VOID];
  for (let index = 0; index < TILE * TILE; index++) {
    const cell = place.terrain.grid.cellAt(toGround((index % TILE) + 0.5, Math.floor(index / TILE) + 0.5));
    if (cell.col !== last?.col || cell.row !== last.row)
      colour = colourOf(place.floor(cell, cut), place.heights);
    last = cell;
    image.data[4 * index] = colour[0];
    image.data[4 * index + 1] = colour[1];
    image.data[4 * index + 2] = colour[2];
    image.data[4 * index + 3] = 255;
  }
  pen.putImageData(image, 0, 0);
}

/** The colour of the line between two floors, if it is a wall's, a ledge's or a shore's. */
function rim(own: Floor, other: Floor | undefined, maxStepCm: number): string | undefined {
  const isWall = (floor: Floor): boolean => (floor.span.surface & Surface.BLOCKED) !== 0;
  if (!other) return "#56657a";
  if (isWall(own) || isWall(other)) return isWall(other) ? undefined : "#8896a8";
  if (own.span.floorCm - other.span.floorCm > maxStepCm) return "#b4c2cf";
  return own.span.surface & ~other.span.surface & Surface.DEEP ? "#3f83b3" : undefined;
}

function paintShapes(
  pen: CanvasRenderingContext2D,
  place: Place,
  cells: Cell[],
  toTile: (point: Vec2) => Pixel,
  cut: number,
  hasBorders: boolean,
): void {
  const [fills, rims, { grid, body }] = [new Map<string, Path2D>(), new Map<string, Path2D>(), place.terrain];
  const pathOf = (paths: Map<string, Path2D>, colour: string): Path2D => {
    const path = paths.get(colour) ?? new Path2D();
    paths.set(colour, path);
    return path;
  };
  for (const cell of cells) {
    const floor = place.floor(cell, cut);
    if (!floor) continue;
    const [corners, middle] = [grid.corners(cell), grid.centre(cell)];
    const path = pathOf(fills, `rgb(${colourOf(floor, place.heights).join()})`);
    corners.forEach((from, index) => {
      const [to, start] = [corners[(index + 1) % corners.length] ?? from, toTile(from)];
      const end = toTile(to);
      if (index === 0) path.moveTo(start.x, start.y);
      path.lineTo(end.x, end.y);
      const beyond = place.floorAt({ x: from.x + to.x - middle.x, z: from.z + to.z - middle.z }, cut);
      const colour = rim(floor, beyond, body.maxStepCm);
      if (colour === undefined) return;
      pathOf(rims, colour).moveTo(start.x, start.y);
      pathOf(rims, colour).lineTo(end.x, end.y);
    });
  }
  for (const [colour, path] of fills) {
    // The stroke covers the seams that smoothing leaves between shapes.
    pen.fillStyle = pen.strokeStyle = colour;
    pen.fill(path);
    pen.stroke(path);
  }
  pen.strokeStyle = "#ffffff0b";
  if (hasBorders)
    fills.forEach((path) => {
      pen.stroke(path);
    });
  [pen.lineWidth, pen.lineCap] = [hasBorders ? 1.5 : 1, "round"];
  for (const [colour, path] of rims) {
    pen.strokeStyle = colour;
    pen.stroke(path);
  }
}
