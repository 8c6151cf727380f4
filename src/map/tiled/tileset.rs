//! Tilesets, as far as they say what their tiles mean. Their images are never needed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::files;
use super::node::{Flaw, Node};

/// The bits of a global id that say how the tile is flipped or turned.
const FLIP_BITS: u32 = 0xf000_0000;

/// A tile as a layer or an object uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// Its tileset's place among the map's.
    pub tileset: usize,
    /// Its id within that tileset.
    pub id: u32,
    /// Whether it is flipped or turned.
    pub flipped: bool,
}

/// What a tileset says about one tile.
#[derive(Clone, Debug, Default)]
pub(in crate::map) struct TileInfo {
    pub class: String,
    pub properties: BTreeMap<String, String>,
    /// Whether anything is drawn on it in Tiled's collision editor.
    pub has_shapes: bool,
}

#[derive(Debug)]
pub(in crate::map) struct Tileset {
    first_gid: u32,
    /// Old files do not say.
    count: Option<u32>,
    pub alignment: String,
    pub tiles: HashMap<u32, TileInfo>,
}

/// A file's tilesets, in the order of their ids.
#[derive(Debug, Default)]
pub(in crate::map) struct Tilesets(pub Vec<Tileset>);

impl Tilesets {
    pub(super) fn read(root: &Node, folder: &Path) -> Result<Self, Flaw> {
        let read = |node: &Node| {
            let first_gid = node.required("firstgid")?;
            match node.get("source") {
                Some(source) => files::open(node, folder, (source, "tileset"), |root, _| {
                    Tileset::read(&root, first_gid)
                }),
                None => Tileset::read(node, first_gid),
            }
        };
        if root.children("tileset").count() > 4096 {
            return Err(root.flaw("there are more than 4096 tilesets"));
        }
        let mut all = root.children("tileset").map(read).collect::<Result<Vec<_>, _>>()?;
        all.sort_by_key(|tileset| tileset.first_gid);
        Ok(Self(all))
    }

    /// The tile with a global id, which is none for an empty cell.
    pub(super) fn tile(&self, written: u32) -> Result<Option<Tile>, String> {
        let gid @ 1.. = written & !FLIP_BITS else { return Ok(None) };
        let index = self.0.partition_point(|tileset| tileset.first_gid <= gid).checked_sub(1);
        let tile = index.map(|tileset| Tile {
            tileset,
            id: gid - self.0[tileset].first_gid,
            flipped: written != gid,
        });
        // A collection of images keeps its ids when some are removed, so they can pass its count.
        let exists = |tile: &Tile| {
            self.0[tile.tileset].count.is_none_or(|count| tile.id < count)
                || self.info(*tile).is_some()
        };
        tile.filter(exists)
            .map(Some)
            .ok_or_else(|| format!("uses tile {gid}, which is in none of the tilesets"))
    }

    pub fn info(&self, tile: Tile) -> Option<&TileInfo> {
        self.0.get(tile.tileset)?.tiles.get(&tile.id)
    }
}

impl Tileset {
    fn read(node: &Node, first_gid: u32) -> Result<Self, Flaw> {
        let tiles = node.children("tile").map(|tile| {
            let has_shapes =
                tile.children("objectgroup").any(|group| group.children("object").next().is_some());
            let info = TileInfo {
                class: tile.class().unwrap_or_default().into(),
                properties: tile.properties().collect(),
                has_shapes,
            };
            Ok((tile.required("id")?, info))
        });
        Ok(Self {
            first_gid,
            // Tiled writes 0 when it could not find the image.
            count: node.whole("tilecount")?.filter(|&count| count > 0),
            alignment: node.get("objectalignment").unwrap_or_default().into(),
            tiles: tiles.collect::<Result<_, Flaw>>()?,
        })
    }
}
