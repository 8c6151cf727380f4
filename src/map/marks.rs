//! Which cells a map's layers, tiles and shapes mark.

use glam::DVec2;

use super::tiled::{Object, Shape, Tile, TileLayer, TiledMap};
use crate::grid::{Cell, Grid};

/// The most tests of a cell against an edge that all of a map's shapes may need.
const MAX_SHAPE_WORK: f64 = 2e9;

/// What marks the cells of one surface. Whatever any of the fields picks out is marked. Names
/// match in any letter case.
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

    /// Calls `mark` for each marked cell, some of which may be off the grid.
    pub(super) fn apply(
        &self,
        map: &TiledMap,
        grid: &Grid,
        mut mark: impl FnMut(Cell),
    ) -> Result<(), String> {
        let tiles = map.tilesets.0.iter().enumerate().flat_map(|(index, tileset)| {
            tileset.tiles.iter().map(move |(&id, info)| (index, id, info))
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
        let mut work = 0.0;
        for object in map.objects.iter().filter(|object| {
            self.names_layer(&object.layer) || self.picks(object.kind(), &object.properties)
        }) {
            cover(object, map, grid, &mut work, &mut mark)
                .ok_or("the shapes that mark cells are too many and too large; use a tile layer")?;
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

/// Marks the cells that a line crosses, or whose middles are inside a closed shape.
fn cover(
    object: &Object,
    map: &TiledMap,
    grid: &Grid,
    work: &mut f64,
    mark: &mut impl FnMut(Cell),
) -> Option<()> {
    let outline: Vec<DVec2> =
        object.outline.iter().map(|&pixel| map.screen.to_ground(pixel, grid)).collect();
    let line = match (object.shape, &outline[..]) {
        (Shape::Point, &[point]) => vec![point; 2],
        (Shape::Line, _) => outline.clone(),
        // A wall that is thinner than a cell could miss every middle, so its spine counts too.
        (Shape::Rectangle, &[a, b, c, d]) => {
            let (from, to) = if a.distance(b) > a.distance(d) {
                (a.midpoint(d), b.midpoint(c))
            } else {
                (a.midpoint(b), d.midpoint(c))
            };
            let inset = (to - from).normalize_or_zero() * a.distance(b).min(a.distance(d)) / 2.0;
            vec![from + inset, to - inset]
        }
        _ => Vec::new(),
    };
    // Every cell whose middle could be inside has its column and row between those of the corners.
    let corners = outline.iter().map(|&point| grid.cell_at(point));
    let (low, high) =
        corners.fold(None, |range, cell| Some(super::tiled::widen(range, (cell, cell))))?;
    let (first, last) = (grid.first(), grid.last());
    let (cols, rows) = (
        (low.col - 1).max(first.col)..(high.col + 1).min(last.col) + 1,
        (low.row - 1).max(first.row)..(high.row + 1).min(last.row) + 1,
    );
    let closed = matches!(object.shape, Shape::Rectangle | Shape::Area);
    *work +=
        line.windows(2).map(|pair| 8.0 * pair[0].distance(pair[1]) / grid.cell_size()).sum::<f64>();
    *work +=
        if closed { cols.len() as f64 * rows.len() as f64 * outline.len() as f64 } else { 0.0 };
    (*work <= MAX_SHAPE_WORK).then_some(())?;

    line.windows(2)
        .flat_map(|pair| grid.crossings(pair[0], pair[1]))
        .for_each(|(cell, _)| mark(cell));
    if closed {
        let cells = rows.flat_map(|row| cols.clone().map(move |col| Cell { col, row }));
        cells.filter(|&cell| encloses(&outline, grid.centre(cell))).for_each(mark);
    }
    Some(())
}

/// By the count of the edges that a ray from the point crosses.
fn encloses(outline: &[DVec2], point: DVec2) -> bool {
    let edges = outline.iter().zip(outline.iter().cycle().skip(1));
    let crossed = edges.filter(|(a, b)| {
        (a.y > point.y) != (b.y > point.y)
            && point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x)
    });
    crossed.count() % 2 == 1
}
