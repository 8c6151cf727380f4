//! A session's cache of terrains, and the download of a terrain that is not in it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::proto::{TerrainPart, TerrainRequest};
use crate::terrain::{MAX_EXPORT_BYTES, Terrain};

/// The most terrains in the cache. When it is full, the least recently used one is removed.
const MAX_TERRAINS: usize = 8;
/// A request can be lost during a change of scene, so it is repeated after this time.
const RETRY_MS: u64 = 3000;

#[derive(Debug, Default)]
pub(crate) struct TerrainCache {
    kept: VecDeque<(String, Arc<Terrain>)>,
    /// The hash of the terrain that is being downloaded, and the bytes received so far. The
    /// download continues after a reconnection.
    wanted: String,
    bytes: Vec<u8>,
    request_ms: u64,
}

impl TerrainCache {
    pub fn keep(&mut self, hash: String, terrain: Arc<Terrain>) {
        self.kept.retain(|(its, _)| *its != hash);
        self.kept.truncate(MAX_TERRAINS - 1);
        self.kept.push_front((hash, terrain));
    }

    /// Looks up a terrain by its hash. If it is not in the cache, it becomes the terrain to
    /// download.
    pub fn find(&mut self, hash: &str) -> Option<Arc<Terrain>> {
        if self.wanted != hash {
            (self.wanted, self.bytes) = (hash.into(), Vec::new());
        }
        self.request_ms = 0;
        let (hash, terrain) = self.kept.iter().find(|(its, _)| its == hash)?.clone();
        self.keep(hash, Arc::clone(&terrain));
        Some(terrain)
    }

    pub fn poll(&mut self, now_ms: u64) -> Option<TerrainRequest> {
        if now_ms < self.request_ms {
            return None;
        }
        self.request_ms = now_ms + RETRY_MS;
        Some(TerrainRequest { offset: self.bytes.len() as u32 })
    }

    /// Adds a part to the download. Returns the terrain if that was the last part.
    pub fn handle_part(&mut self, part: &TerrainPart) -> Result<Option<Arc<Terrain>>, String> {
        if part.offset as usize != self.bytes.len() {
            return Ok(None);
        }
        if part.total as usize > MAX_EXPORT_BYTES {
            return Err(format!(
                "a terrain may have {MAX_EXPORT_BYTES} bytes, and this one has {}",
                part.total
            ));
        }
        self.bytes.extend_from_slice(&part.data);
        self.request_ms = 0;
        if !part.data.is_empty() && self.bytes.len() < part.total as usize {
            return Ok(None);
        }
        let terrain = Terrain::import(&std::mem::take(&mut self.bytes));
        let terrain = Arc::new(terrain.map_err(|error| error.to_string())?);
        self.keep(self.wanted.clone(), Arc::clone(&terrain));
        Ok(Some(terrain))
    }
}
