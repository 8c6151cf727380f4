//! Where built tiles are kept, and how obstacles make them out of date.
//!
//! Each tile has a *stamp*: a hash of the closed spans that can affect it, or 0 if there are none. A tile with no stamp
//! is the same in every scene, so the map keeps it. The others are kept by their stamps, so nothing has to be told when a
//! door shuts, and a door that opens again finds its old tiles.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::lattice::{Lattice, MAX_SIZE, TileId};
use super::polygons::Polygons;
use super::portals::Portals;
use super::query::{Paused, Pausing};
use crate::sharded_map::{ShardKey, ShardedMap};
use crate::terrain::{SpanId, Terrain};

/// The most tiles that a map keeps for one size. Only open ground can be larger, and its tiles are quick to build.
const MAX_SHARED_TILES: i64 = 1 << 16;
/// A [`TileCache`] keeps at least this many of the tiles that were used last, and at most twice as many.
const CACHED_TILES: usize = 8192;

impl ShardKey for TileId {
    fn group(self) -> u64 {
        u64::from(self.x as u32) << 32 | u64::from(self.y as u32)
    }
}

/// The stamps of one terrain.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::terrain) struct Stamps(ShardedMap<TileId, u64>);

impl Stamps {
    #[inline]
    pub(super) fn of(&self, tile: TileId) -> u64 {
        self.0.get(tile).copied().unwrap_or(0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) fn mix(number: u64) -> u64 {
    xxhash_rust::xxh64::xxh64(&number.to_le_bytes(), 0)
}

impl Terrain {
    /// Notes that some spans have been closed, or opened again.
    pub(in crate::terrain) fn restamp(&mut self, spans: &[SpanId]) {
        let lattice = Lattice::new(self.grid, self.bounds(), 1);
        let reach = f64::from(MAX_SIZE / 2 + 2) * self.grid.cell_size();
        let tiles_of = |span: &SpanId| {
            let centre = self.grid.centre(self.grid.cell(span.cell_id())?);
            Some((lattice.tiles_near(centre, reach), mix(span.0)))
        };
        let changes: Vec<([TileId; 2], u64)> = spans.iter().filter_map(tiles_of).collect();
        for alike in changes.chunk_by(|a, b| a.0 == b.0) {
            let ([low, high], change) = (alike[0].0, alike.iter().fold(0, |all, it| all ^ it.1));
            for y in low.y..=high.y {
                for tile in (low.x..=high.x).map(|x| IVec2::new(x, y)) {
                    let stamp = self.stamps.of(tile) ^ change;
                    self.stamps.0.set(tile, (stamp != 0).then_some(stamp));
                }
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct SharedTile {
    pub polygons: OnceLock<Arc<Polygons>>,
    pub portals: OnceLock<Arc<Portals>>,
}

/// The tiles of a map with no obstacles, for each size of body. Each is built when it is first needed.
#[derive(Debug, Default)]
pub(in crate::terrain) struct SharedTiles {
    tiles: [OnceLock<Vec<SharedTile>>; MAX_SIZE as usize],
    /// Set for each size whose tiles have all been built.
    pub(super) complete: [OnceLock<()>; MAX_SIZE as usize],
}

impl SharedTiles {
    /// The place for a tile, unless it is off the map or the map is too large to keep its tiles.
    pub(super) fn get(&self, lattice: &Lattice, tile: TileId) -> Option<&SharedTile> {
        let tiles = lattice.has_tile(tile).then(|| lattice.tiles().as_i64vec2())?;
        let count = Some(tiles.element_product()).filter(|&count| count <= MAX_SHARED_TILES)?;
        let all = self.tiles[usize::from(lattice.size - 1)]
            .get_or_init(|| (0..count).map(|_| SharedTile::default()).collect());
        all.get((i64::from(tile.y) * tiles.x + i64::from(tile.x)) as usize)
    }
}

/// A map that forgets what has not been used for long.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(serialize = "K: Serialize", deserialize = "K: Deserialize<'de> + Eq + Hash"))]
pub(super) struct Recent<K, V> {
    new: FxHashMap<K, Kept<V>>,
    old: FxHashMap<K, Kept<V>>,
}

/// A snapshot leaves the value out, since that is large and can be made again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
struct Kept<V> {
    #[serde(skip)]
    value: OnceLock<V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { new: FxHashMap::default(), old: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + Hash, V> Recent<K, V> {
    /// The place of a key's value. That is empty if the key has come from a snapshot.
    ///
    /// If there is a `shared` map, only that is read. It pauses the search if it would have to change.
    pub fn get<'a>(
        &'a mut self,
        shared: Option<&'a Self>,
        key: K,
    ) -> Pausing<Option<&'a OnceLock<V>>> {
        if let Some(shared) = shared {
            return shared.new.get(&key).map(|kept| Some(&kept.value)).ok_or(Paused);
        } else if !self.new.contains_key(&key)
            && let Some(kept) = self.old.remove(&key)
        {
            self.insert(key, kept.value);
        }
        Ok(self.new.get(&key).map(|kept| &kept.value))
    }

    pub fn insert(&mut self, key: K, value: OnceLock<V>) {
        if self.new.len() == CACHED_TILES {
            self.old = std::mem::take(&mut self.new);
        }
        self.new.insert(key, Kept { value });
    }
}

/// A size of body, a tile and a stamp.
pub(super) type TileKey = (u8, TileId, u64);

/// The tiles that one user of a map has paid for, in steps of searching.
///
/// A search pays for a tile that is not in here even if another scene has already built it. So the steps that a search
/// takes never depend on other scenes, and a replay takes the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TileCache {
    pub(super) polygons: Recent<TileKey, Arc<Polygons>>,
    pub(super) portals: Recent<TileKey, Arc<Portals>>,
    /// One bit for each size whose shared tiles cost nothing.
    pub(super) free_sizes: u64,
    #[serde(skip)]
    pub(super) shared: Option<Arc<TileCache>>,
}

impl TileCache {
    /// For one of several threads, which only read this cache. A search pauses early, with steps left, when it needs a tile
    /// that is not in there.
    pub fn reader(self: &Arc<Self>) -> Self {
        Self { free_sizes: self.free_sizes, shared: Some(Arc::clone(self)), ..Self::default() }
    }

    /// For searches whose steps are not counted.
    pub fn uncounted() -> Self {
        Self { free_sizes: !0, ..Self::default() }
    }
}
