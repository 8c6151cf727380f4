//! Which cells a map's layers, tiles and shapes mark.

use std::collections::BTreeMap;

use glam::DVec2;

use super::shapes::Painter;
use super::tiled::{Object, Tile, TileLayer, TiledMap};
use crate::grid::{Cell, Grid};

/// What marks the cells of one surface. A cell is marked if any of the fields selects it. Names are not case-sensitive.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Marks {
    /// A layer, or a group of them: its tiles, or the shapes drawn on it.
    pub layer: Option<String>,
    /// Tiles on that layer that mark nothing, by their ids within their tilesets.
    pub except_tiles: Vec<u32>,
    /// Tiles and objects, on any layer, that have this property, unless it is `false` or 0.
    pub property: Option<String>,
    /// Tiles and objects, on any layer, of this class.
    pub class: Option<String>,
    /// Tiles, on any layer, that have a shape in Tiled's collision editor.
    pub tile_shapes: bool,
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// The value of the property with a name, in any letter case.
pub(super) fn property<'a>(all: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    all.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value.trim())
}

impl Marks {
    /// Everything on a layer.
    pub fn layer(name: impl Into<String>) -> Self {
        Self { layer: Some(name.into()), ..Self::default() }
    }

    pub(super) fn names_layer(&self, path: &str) -> bool {
        let fold = |path: &str| {
            path.split('/')
                .map(|part| format!("/{}", part.trim().to_lowercase()))
                .collect::<String>()
                + "/"
        };
        self.layer.as_ref().is_some_and(|name| fold(path).contains(&fold(name)))
    }

    fn picks<'a>(
        &self,
        class: &str,
        properties: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> bool {
        let is_set = |(name, value): (&String, &String)| {
            self.property.as_ref().is_some_and(|wanted| same_name(wanted, name))
                && !["false", "0"].iter().any(|no| same_name(no, value))
        };
        self.class.as_ref().is_some_and(|wanted| same_name(wanted, class))
            || properties.into_iter().any(is_set)
    }

    fn picks_object(&self, object: &Object) -> bool {
        let excepted = object.tile_id.is_some_and(|id| self.except_tiles.contains(&id));
        (self.names_layer(&object.layer) && !excepted)
            || self.picks(object.kind(), &object.properties)
            || (self.tile_shapes && object.has_tile_shapes)
    }

    /// Calls `mark` for each marked cell, some of which may be off the grid.
    pub(super) fn apply(
        &self,
        map: &TiledMap,
        grid: &Grid,
        mut mark: impl FnMut(Cell),
    ) -> Result<(), String> {
        let tiles = map.tilesets.0.iter().enumerate().flat_map(|(index, tileset)| {
            tileset.tileset_data.tiles.iter().map(move |(&id, info)| (index, id, info))
        });
        let picked = tiles.filter(|(_, _, info)| {
            self.picks(&info.class, &info.properties) || (self.tile_shapes && info.has_shapes)
        });
        let picked: rustc_hash::FxHashSet<(usize, u32)> =
            picked.map(|(tileset, id, _)| (tileset, id)).collect();
        for layer in &map.tile_layers {
            let named = self.names_layer(&layer.name);
            if named || !picked.is_empty() {
                map.tiles(layer, |cell, Tile { tileset, id, .. }| {
                    if (named && !self.except_tiles.contains(&id))
                        || picked.contains(&(tileset, id))
                    {
                        mark(drawn_at(cell, layer, map));
                    }
                });
            }
        }
        let mut painter = Painter::new(map.screen, *grid);
        for object in map.objects.iter().filter(|object| self.picks_object(object)) {
            painter.cover(object, &mut mark)?;
        }
        Ok(())
    }
}

/// The cell that a layer's offset puts one of its tiles over.
pub(super) fn drawn_at(cell: Cell, layer: &TileLayer, map: &TiledMap) -> Cell {
    if layer.offset == DVec2::ZERO {
        cell
    } else {
        map.screen.cell_at(map.screen.centre(cell) + layer.offset)
    }
}
