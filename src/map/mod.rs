//! Map files, and what their layers, tiles and objects mean for the ground.

mod marks;
mod shapes;
pub mod tiled;

use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3};

use crate::grid::{Cell, Grid};
use crate::terrain::{MAX_CELLS, Surface, Terrain, lift};
use crate::text;
pub use marks::Marks;
use marks::{drawn_at, same_name};
use tiled::{Flaw, Object, TiledMap};

/// The largest map file.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// Why a map cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", file.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct MapError {
    file: PathBuf,
    line: Option<usize>,
    problem: String,
}

impl MapError {
    fn new(file: &Path, text: &str, (offset, problem): Flaw) -> Self {
        Self { file: file.into(), line: offset.map(|offset| text::line_at(text, offset)), problem }
    }
}

/// How to read a map. A layer that is named here must exist; a default one need not.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The distance across a tile on the ground, in metres.
    pub cell_size: f64,
    /// Walls. By default, the layer `collision`.
    pub blocked: Option<Marks>,
    /// Deep water. By default, the layer `water`.
    pub water: Option<Marks>,
    /// Shallow water. By default, the layer `shallows`.
    pub shallows: Option<Marks>,
    /// Where nobody sprints. By default, the layer `no_sprint` and anything of that class.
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
    /// The file's contents. Drop it to free the memory that the layers take.
    pub source: TiledMap,
}

impl Map {
    /// Reads a Tiled map, as XML or JSON.
    pub fn load(file: &Path, options: &Options) -> Result<Self, MapError> {
        let text = text::read(file, MAX_FILE_BYTES).map_err(|mut problem| {
            if !file.exists() {
                problem += "; check the path, which a config gives relative to itself";
            }
            MapError::new(file, "", (None, problem))
        })?;
        Self::parse(&text, file, options)
    }

    /// As [`load`](Self::load), for a file that is already in memory.
    pub fn parse(text: &str, file: &Path, options: &Options) -> Result<Self, MapError> {
        let source = TiledMap::parse(text, file)?;
        let terrain = interpret(&source, options)
            .map_err(|problem| MapError::new(file, text, (None, problem)))?;
        Ok(Self { terrain, source })
    }

    /// The names of its layers, of both kinds.
    pub fn layers(&self) -> Vec<&str> {
        layer_names(&self.source)
    }

    /// An object's outline on the ground.
    pub fn outline(&self, object: &Object) -> Vec<DVec2> {
        object.ground_outline(&self.source.screen, self.terrain.grid())
    }

    /// The middle of an object, on the ground.
    pub fn middle(&self, object: &Object) -> DVec3 {
        let pixel = object.outline.iter().sum::<DVec2>() / object.outline.len().max(1) as f64;
        lift(self.source.screen.to_ground(pixel, self.terrain.grid()), 0.0)
    }

    /// Where players start: the first object of the class `spawn` that is on open ground.
    pub fn spawn(&self) -> Option<DVec3> {
        self.spawns()
            .map(|object| self.middle(object))
            .find(|&position| self.terrain.is_open(position))
    }

    /// The middle of the first object with a name.
    pub fn place(&self, name: &str) -> Option<DVec3> {
        self.source
            .objects
            .iter()
            .find(|object| same_name(&object.name, name))
            .map(|object| self.middle(object))
    }

    /// What is allowed but is probably not what was meant.
    pub fn warnings(&self) -> Vec<String> {
        let unblocked = (self.terrain.count(Surface::BLOCKED) == 0).then(|| {
            format!("nothing is blocked; if one of the layers {:?} holds the walls, name it with `blocked = {{ layer = \"...\" }}`", self.layers())
        });
        let stranded = self.spawns().next().filter(|_| self.spawn().is_none());
        let stranded = stranded.map(|object| {
            format!("spawn object {} is in a wall or off the map, so it is not used", object.id)
        });
        unblocked.into_iter().chain(stranded).collect()
    }

    fn spawns(&self) -> impl Iterator<Item = &Object> {
        self.source.objects.iter().filter(|object| same_name(object.kind(), "spawn"))
    }
}

fn layer_names(map: &TiledMap) -> Vec<&str> {
    map.tile_layers
        .iter()
        .map(|layer| &layer.name)
        .chain(&map.object_layers)
        .map(String::as_str)
        .collect()
}

/// An infinite map is as large as its tiles reach.
fn grid(map: &TiledMap, cell_size: f64) -> Result<Grid, String> {
    let mut range = None;
    for layer in map.tile_layers.iter().filter(|_| map.infinite) {
        let mut include = |cells| range = Some(tiled::widen(range, cells));
        if layer.offset == DVec2::ZERO {
            layer.extent.into_iter().for_each(include);
        } else {
            // In offset rows, an offset moves some tiles further than others.
            map.tiles(layer, |cell, _| include([drawn_at(cell, layer, map); 2].into()));
        }
    }
    let (first, size) = match range {
        Some((first, last)) => {
            (first, [last.col.abs_diff(first.col) + 1, last.row.abs_diff(first.row) + 1])
        }
        None => (Cell::default(), map.size.into()),
    };
    match u64::from(size[0]) * u64::from(size[1]) {
        ..=MAX_CELLS => Grid::with_layout(map.screen.layout(), first, size[0], size[1], cell_size)
            .map_err(|error| error.to_string()),
        cells => {
            Err(format!("the map's tiles spread over {cells} cells, and the limit is {MAX_CELLS}"))
        }
    }
}

fn interpret(map: &TiledMap, options: &Options) -> Result<Terrain, String> {
    let (grid, layers) = (grid(map, options.cell_size)?, layer_names(map));
    let mut cells = vec![Surface::DRY; grid.width() as usize * grid.height() as usize];
    for (surface, chosen, usual) in [
        (Surface::BLOCKED, &options.blocked, Marks::layer("collision")),
        (Surface::DEEP, &options.water, Marks::layer("water")),
        (Surface::SHALLOW, &options.shallows, Marks::layer("shallows")),
        (
            Surface::NO_SPRINT,
            &options.no_sprint,
            Marks { class: Some("no_sprint".into()), ..Marks::layer("no_sprint") },
        ),
    ] {
        if let Some(marks @ Marks { layer: Some(name), .. }) = chosen
            && !layers.iter().any(|layer| marks.names_layer(layer))
        {
            return Err(format!("there is no layer called {name:?}; use one of {layers:?}"));
        }
        chosen.as_ref().unwrap_or(&usual).apply(map, &grid, |cell| {
            if let Some(id) = grid.id(cell) {
                cells[id as usize] = cells[id as usize] | surface;
            }
        })?;
    }
    Terrain::new(grid, cells).map_err(|error| error.to_string())
}
