//! Map files. Each format's reader gives named layers of tiles, and [`Options`] say what they mean.

mod tile_data;
mod tmx;

use std::path::{Path, PathBuf};

use crate::grid::Grid;
use crate::terrain::{MAX_CELLS, Surface, Terrain};
use crate::text;
use tile_data::TileData;

/// The largest map file.
const MAX_FILE_BYTES: u64 = 512 << 20;
/// The bits of a tile's global id that are not its flips and rotation.
const GID_BITS: u32 = 0x0fff_ffff;

/// Why a map cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", file.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct MapError {
    file: PathBuf,
    line: Option<usize>,
    problem: String,
}

/// A problem, and the offset in the file at which it is.
type Flaw = (Option<usize>, String);

/// The cells that a layer marks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Marks {
    /// The name of a tile layer, in any letter case. Its non-empty cells are marked.
    pub layer: String,
    /// Tiles that mark nothing, by their ids within their tilesets.
    pub except_tiles: Vec<u32>,
}

impl Marks {
    /// Every non-empty cell of a layer.
    pub fn layer(name: impl Into<String>) -> Self {
        Self { layer: name.into(), except_tiles: Vec::new() }
    }
}

/// How to read a map. A layer that is named here must exist; a default one need not.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The side of a tile on the ground, in metres.
    pub cell_size: f64,
    /// Walls. By default, the layer `collision`.
    pub blocked: Option<Marks>,
    /// Deep water. By default, the layer `water`.
    pub water: Option<Marks>,
    /// Shallow water. By default, the layer `shallows`.
    pub shallows: Option<Marks>,
    /// Where nobody sprints. By default, the layer `no_sprint`.
    pub no_sprint: Option<Marks>,
}

impl Default for Options {
    fn default() -> Self {
        Self { cell_size: 1.0, blocked: None, water: None, shallows: None, no_sprint: None }
    }
}

/// A map that has been read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Map {
    /// Its ground.
    pub terrain: Terrain,
    /// The names of its tile layers.
    pub layers: Vec<String>,
    /// Object layers whose names suggest that they were meant to mark cells, which they do not.
    pub ignored: Vec<String>,
}

/// A tile map, whatever format it came in.
struct TileMap<'a> {
    width: u32,
    height: u32,
    /// The first global id of each tileset.
    first_gids: Vec<u32>,
    layers: Vec<TileLayer<'a>>,
    object_layers: Vec<String>,
}

struct TileLayer<'a> {
    name: String,
    offset: usize,
    data: TileData<'a>,
}

impl Map {
    /// Reads an orthogonal Tiled `.tmx` file. Its tilesets and images are not needed.
    pub fn load(file: &Path, options: &Options) -> Result<Self, MapError> {
        let text = text::read(file, MAX_FILE_BYTES).map_err(|mut problem| {
            if !file.exists() {
                problem += "; check the path, which a config gives relative to itself";
            }
            MapError { file: file.into(), line: None, problem }
        })?;
        Self::parse(&text, file, options)
    }

    /// As [`load`](Self::load), for a file that is already in memory.
    pub fn parse(text: &str, file: &Path, options: &Options) -> Result<Self, MapError> {
        tmx::read(text).and_then(|map| map.interpret(options)).map_err(|(offset, problem)| {
            MapError {
                file: file.into(),
                line: offset.map(|offset| text::line_at(text, offset)),
                problem,
            }
        })
    }
}

impl TileMap<'_> {
    fn interpret(&self, options: &Options) -> Result<Map, Flaw> {
        let count = u64::from(self.width) * u64::from(self.height);
        if count > MAX_CELLS {
            return Err((None, format!("the map has {count} cells, and the limit is {MAX_CELLS}")));
        }
        let grid = Grid::new(self.width, self.height, options.cell_size)
            .map_err(|error| (None, error.to_string()))?;
        let layers: Vec<String> = self.layers.iter().map(|layer| layer.name.clone()).collect();
        let (mut cells, mut ignored) = (vec![Surface::DRY; count as usize], Vec::new());
        for (surface, chosen, usual) in [
            (Surface::BLOCKED, &options.blocked, "collision"),
            (Surface::DEEP, &options.water, "water"),
            (Surface::SHALLOW, &options.shallows, "shallows"),
            (Surface::NO_SPRINT, &options.no_sprint, "no_sprint"),
        ] {
            let marks = chosen.clone().unwrap_or_else(|| Marks::layer(usual));
            let fold = |name: &str| name.trim().to_lowercase();
            let matching: Vec<_> = self
                .layers
                .iter()
                .filter(|layer| fold(&layer.name) == fold(&marks.layer))
                .collect();
            ignored.extend(
                self.object_layers.iter().filter(|name| fold(name) == fold(&marks.layer)).cloned(),
            );
            if matching.is_empty() && chosen.is_some() {
                return Err((
                    None,
                    format!(
                        "there is no tile layer called {:?}; use one of {layers:?}",
                        marks.layer
                    ),
                ));
            }
            for layer in matching {
                let marked = layer.data.read(cells.len(), |index, gid| {
                    if self.local_id(gid).is_some_and(|id| !marks.except_tiles.contains(&id)) {
                        cells[index] = cells[index] | surface;
                    }
                });
                marked.map_err(|problem| {
                    (Some(layer.offset), format!("layer {:?} {problem}", layer.name))
                })?;
            }
        }
        Ok(Map {
            terrain: Terrain::new(grid, cells).map_err(|error| (None, error.to_string()))?,
            layers,
            ignored,
        })
    }

    /// A tile's id within its tileset, unless the cell is empty.
    fn local_id(&self, gid: u32) -> Option<u32> {
        let gid = Some(gid & GID_BITS).filter(|&gid| gid > 0)?;
        Some(gid - self.first_gids.iter().copied().filter(|&first| first <= gid).max().unwrap_or(1))
    }
}
