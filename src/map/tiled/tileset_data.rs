//! What one tileset says about its tiles, independent of the map that uses it.

use std::collections::{BTreeMap, HashMap};

use glam::DVec2;

use super::node::{Flaw, Node};

/// What a tileset says about one tile.
#[derive(Clone, Debug, Default)]
pub(in crate::map) struct TileInfo {
    pub class: String,
    pub properties: BTreeMap<String, String>,
    /// Whether anything is drawn on it in Tiled's collision editor.
    pub has_shapes: bool,
    /// The size of the tile's own image, if it has one.
    pub size: Option<DVec2>,
}

/// A tileset's contents, without the ids that a map gives to its tiles.
#[derive(Debug)]
pub(in crate::map) struct TilesetData {
    pub tile_size: DVec2,
    /// The offset at which its tiles are drawn.
    pub offset: DVec2,
    pub alignment: String,
    pub tiles: HashMap<u32, TileInfo>,
}

impl TilesetData {
    pub(super) fn read(node: &Node) -> Result<Self, Flaw> {
        let tiles = node.children("tile").map(|tile| {
            let info = TileInfo {
                class: tile.class().unwrap_or_default().into(),
                properties: tile.properties().collect(),
                has_shapes: tile
                    .children("objectgroup")
                    .any(|group| group.children("object").next().is_some()),
                size: [tile.pair("width", "height")?, image_size(tile)?]
                    .into_iter()
                    .find(|&size| size != DVec2::ZERO),
            };
            Ok((tile.required("id")?, info))
        });
        Ok(Self {
            tile_size: node.pair("tilewidth", "tileheight")?,
            offset: node
                .children("tileoffset")
                .next()
                .map_or(Ok(DVec2::ZERO), |offset| offset.pair("x", "y"))?,
            alignment: node.get("objectalignment").unwrap_or_default().into(),
            tiles: tiles.collect::<Result<_, Flaw>>()?,
        })
    }
}

/// The size of a tile's or a tileset's image, as either format gives it.
pub(super) fn image_size(node: &Node) -> Result<DVec2, Flaw> {
    match node.children("image").next() {
        Some(image) => image.pair("width", "height"),
        None => node.pair("imagewidth", "imageheight"),
    }
}
