//! The tilesets and templates that a map refers to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::node::{Flaw, Node};
use super::parse;
use super::tileset_data::TilesetData;
use crate::map::MapError;
use crate::text;

/// The most bytes in all the files that one map refers to.
const MAX_BYTES: u64 = 32 << 20;

/// Finds and reads the files that a map refers to, within one size limit for the whole map.
pub(super) struct ExternalFiles {
    map_folder: PathBuf,
    bytes: u64,
    /// Many templates may share a tileset.
    tilesets: HashMap<PathBuf, Arc<TilesetData>>,
}

impl ExternalFiles {
    pub fn new(map_folder: &Path) -> Self {
        Self { map_folder: map_folder.into(), bytes: 0, tilesets: HashMap::new() }
    }

    /// Finds the file that `node` names, relative to the folder of the file that contains `node`.
    /// The path may have been written on Windows: with backslashes, in another letter case, or from
    /// the root of a drive that does not exist here. If it is not found, a file of the same name in
    /// that folder or in the map's folder is used.
    pub fn find(&self, node: &Node, folder: &Path, name: &str) -> Result<PathBuf, Flaw> {
        let written = PathBuf::from(name.replace('\\', "/"));
        let bare = Path::new(written.file_name().unwrap_or_default());
        let found = text::find(folder, &written)
            .or_else(|| text::find(folder, bare))
            .or_else(|| text::find(&self.map_folder, bare));
        found.ok_or_else(|| {
            node.flaw(format!(
                "{name:?} is not there; put it where the map expects it, or beside the map"
            ))
        })
    }

    /// Parses a file whose root element must be a `kind`, and passes the root to `read`.
    pub fn open<T>(
        &mut self,
        node: &Node,
        (file, kind): (&Path, &str),
        read: impl FnOnce(Node, &mut Self) -> Result<T, Flaw>,
    ) -> Result<T, Flaw> {
        let text = text::read(file, MAX_BYTES)
            .map_err(|problem| node.flaw(format!("the {kind} {} {problem}", file.display())))?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(node.flaw(format!(
                "the tilesets and templates come to more than {} MiB",
                MAX_BYTES >> 20
            )));
        }
        let made = parse::parse(&text, kind).and_then(|root| read(root, self));
        made.map_err(|flaw| {
            node.flaw(format!("in its {kind} {}", MapError::new(file, &text, flaw)))
        })
    }

    pub fn tileset_data(
        &mut self,
        node: &Node,
        folder: &Path,
        name: &str,
    ) -> Result<Arc<TilesetData>, Flaw> {
        let file = self.find(node, folder, name)?;
        let key = file.canonicalize().unwrap_or_else(|_| file.clone());
        if let Some(tileset_data) = self.tilesets.get(&key) {
            return Ok(Arc::clone(tileset_data));
        }
        let tileset_data =
            self.open(node, (&file, "tileset"), |root, _| TilesetData::read(&root))?;
        Ok(Arc::clone(self.tilesets.entry(key).or_insert(tileset_data.into())))
    }
}
