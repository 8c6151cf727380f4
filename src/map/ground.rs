//! Builds the terrain of a Tiled map.

use glam::DVec2;

use super::marks::drawn_at;
use super::tiled::{self, TiledMap};
use super::{Marks, Options};
use crate::grid::{Cell, Grid};
use crate::terrain::{MAX_CELLS, Surface, Terrain};

pub(super) fn layer_names(map: &TiledMap) -> Vec<&str> {
    map.tile_layers
        .iter()
        .map(|layer| &layer.name)
        .chain(&map.object_layers)
        .map(String::as_str)
        .collect()
}

/// The map's grid. For an infinite map, it is the bounding rectangle of the tiles.
fn grid(map: &TiledMap, cell_size: f64) -> Result<Grid, String> {
    let mut range = None;
    for layer in map.tile_layers.iter().filter(|_| map.infinite) {
        let mut include = |cells| range = Some(tiled::widen(range, cells));
        if layer.offset == DVec2::ZERO {
            layer.extent.into_iter().for_each(include);
        } else {
            // On a grid with staggered rows, a layer's offset moves some tiles by more cells than others.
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

pub(super) fn flat(map: &TiledMap, options: &Options) -> Result<Terrain, String> {
    let (grid, layers) = (grid(map, options.cell_size.unwrap_or(1.0))?, layer_names(map));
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
