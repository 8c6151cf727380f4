//! A map's tilesets, which turn global tile ids into tiles. Their images are never needed.

use std::path::Path;
use std::sync::Arc;

use super::files::ExternalFiles;
use super::node::{Flaw, Node};
use super::tileset_data::{TileInfo, TilesetData, image_size};

/// The bits of a global id that say how the tile is flipped or turned.
const FLIP_BITS: u32 = 0xf000_0000;

/// A tile as a layer or an object uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// The index of its tileset among the map's tilesets.
    pub tileset: usize,
    /// Its id within that tileset.
    pub id: u32,
    /// Whether it is flipped or turned.
    pub flipped: bool,
}

#[derive(Debug)]
pub(in crate::map) struct Tileset {
    first_gid: u32,
    /// The number of tiles. It is known only for an embedded tileset, because an external one may
    /// have grown since the map was saved.
    count: Option<u32>,
    pub tileset_data: Arc<TilesetData>,
}

/// A file's tilesets, in the order of their ids.
#[derive(Debug, Default)]
pub(in crate::map) struct Tilesets(pub Vec<Tileset>);

impl Tilesets {
    pub(super) fn read(
        root: &Node,
        folder: &Path,
        external: &mut ExternalFiles,
    ) -> Result<Self, Flaw> {
        let read = |node: &Node| {
            let (tileset_data, count) = match node.get("source") {
                Some(source) => (external.tileset_data(node, folder, source)?, None),
                None => (TilesetData::read(node)?.into(), count(node)?),
            };
            Ok(Tileset { first_gid: node.required("firstgid")?, count, tileset_data })
        };
        if root.children("tileset").count() > 4096 {
            return Err(root.flaw("there are more than 4096 tilesets"));
        }
        let mut all = root.children("tileset").map(read).collect::<Result<Vec<_>, Flaw>>()?;
        all.sort_by_key(|tileset| tileset.first_gid);
        Ok(Self(all))
    }

    /// The tile with a global id. It is `None` for an empty cell.
    pub(super) fn tile(&self, written: u32) -> Result<Option<Tile>, String> {
        let gid @ 1.. = written & !FLIP_BITS else { return Ok(None) };
        let index = self.0.partition_point(|tileset| tileset.first_gid <= gid).checked_sub(1);
        let tile = index.map(|tileset| Tile {
            tileset,
            id: gid - self.0[tileset].first_gid,
            flipped: written != gid,
        });
        // An image collection keeps its ids when tiles are removed, so an id can be higher than the
        // count.
        let exists = |tile: &Tile| {
            self.0[tile.tileset].count.is_none_or(|count| tile.id < count)
                || self.info(*tile).is_some()
        };
        tile.filter(exists)
            .map(Some)
            .ok_or_else(|| format!("uses tile {gid}, which is in none of the tilesets"))
    }

    pub fn info(&self, tile: Tile) -> Option<&TileInfo> {
        self.0.get(tile.tileset)?.tileset_data.tiles.get(&tile.id)
    }
}

/// The most tiles that a tileset can have, if it gives a count. When Tiled cannot find the image,
/// it writes a `tilecount` that is too low, but it keeps the image's size.
fn count(node: &Node) -> Result<Option<u32>, Flaw> {
    let in_image = (image_size(node)? / node.pair("tilewidth", "tileheight")?)
        .floor()
        .element_product() as u32;
    Ok(node.whole("tilecount")?.map(|count: u32| count.max(in_image)).filter(|&count| count > 0))
}
