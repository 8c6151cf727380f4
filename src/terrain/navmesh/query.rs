//! Reads the navmesh of one terrain for one size of body, and builds the tiles that are missing.

use std::sync::{Arc, LazyLock, OnceLock};

use glam::{DVec2, DVec3, IVec2};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::lattice::{DIRECTIONS, Lattice, Node, TILE, TileId, in_tile, tile_of};
use super::polygons::{Polygon, Polygons};
use super::portals::Portals;
use super::tiles::{SharedTile, TileCache, mix};
use crate::proto::round_to_wire;
use crate::serial::Shared;
use crate::terrain::{Floor, Passage, Terrain, lift};

/// What building a tile's polygons costs, in steps of searching, and what finding its portals does.
const POLYGON_STEPS: i64 = 300;
const PORTAL_STEPS: i64 = 60;

static OPEN: LazyLock<Arc<Polygons>> = LazyLock::new(|| Arc::new(Polygons::open()));
static OPEN_PORTALS: OnceLock<Arc<Portals>> = OnceLock::new();
static NO_PORTALS: Portals = Portals::NONE;
static EMPTY: LazyLock<Arc<Polygons>> = LazyLock::new(Arc::default);

/// The steps are used up. The same call can be made again with more, and the tiles that were built are kept for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::terrain) struct Paused;

pub(in crate::terrain) type Pausing<T> = Result<T, Paused>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct PolygonId {
    pub tile: TileId,
    pub index: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LoadedTile {
    id: TileId,
    polygons: Shared<Polygons>,
    portals: Option<Shared<Portals>>,
}

/// The tiles that a search has used so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::terrain) struct Loaded {
    lattice: Lattice,
    tiles: Vec<LoadedTile>,
    /// The index of the first tile that was loaded for each column and row, modulo 8. The other tiles are in `indexes`.
    #[serde(with = "crate::serial::long_array")]
    nearby: [u16; 64],
    indexes: FxHashMap<TileId, usize>,
    /// The index of the tile that was used last, which is usually the next one too.
    last: usize,
}

impl Loaded {
    pub fn new(terrain: &Terrain, size: u8) -> Self {
        let lattice = Lattice::new(terrain.grid, terrain.bounds(), size);
        Self {
            lattice,
            tiles: Vec::new(),
            nearby: [u16::MAX; 64],
            indexes: FxHashMap::default(),
            last: 0,
        }
    }

    pub fn size(&self) -> u8 {
        self.lattice.size
    }
}

pub(in crate::terrain) struct Query<'a> {
    pub terrain: &'a Terrain,
    pub(super) lattice: Lattice,
    pub steps: &'a mut i64,
    loaded: &'a mut Loaded,
    cache: &'a mut TileCache,
}

impl<'a> Query<'a> {
    pub fn new(
        terrain: &'a Terrain,
        loaded: &'a mut Loaded,
        cache: &'a mut TileCache,
        steps: &'a mut i64,
    ) -> Self {
        Self { terrain, lattice: loaded.lattice, steps, loaded, cache }
    }

    /// Takes some steps for work that is about to be done, unless there are none left.
    #[inline]
    pub fn spend(&mut self, steps: i64) -> Pausing<()> {
        if *self.steps <= 0 {
            return Err(Paused);
        }
        *self.steps -= steps;
        Ok(())
    }

    /// The radius that this navmesh keeps from walls.
    pub fn radius(&self) -> f64 {
        self.lattice.radius()
    }

    #[inline]
    pub(super) fn polygons(&mut self, tile: TileId) -> Pausing<&Arc<Polygons>> {
        if self.loaded.tiles.get(self.loaded.last).is_none_or(|last| last.id != tile) {
            self.turn_to(tile)?;
        }
        Ok(&self.loaded.tiles[self.loaded.last].polygons.0)
    }

    fn turn_to(&mut self, id: TileId) -> Pausing<()> {
        let place = ((id.x & 7) * 8 + (id.y & 7)) as usize;
        let first = usize::from(self.loaded.nearby[place]);
        let known = match self.loaded.tiles.get(first) {
            Some(tile) if tile.id == id => Some(first),
            _ if self.loaded.indexes.is_empty() => None,
            _ => self.loaded.indexes.get(&id).copied(),
        };
        self.loaded.last = match known {
            Some(index) => index,
            None => self.load(id, place)?,
        };
        Ok(())
    }

    fn load(&mut self, id: TileId, place: usize) -> Pausing<usize> {
        let polygons = self.fetch_polygons(id)?;
        let Loaded { tiles, nearby, indexes, .. } = &mut *self.loaded;
        if nearby[place] == u16::MAX && tiles.len() < u16::MAX.into() {
            nearby[place] = tiles.len() as u16;
        } else {
            indexes.insert(id, tiles.len());
        }
        tiles.reserve(if tiles.is_empty() { 24 } else { 1 });
        tiles.push(LoadedTile { id, polygons: Shared(polygons), portals: None });
        Ok(tiles.len() - 1)
    }

    /// Where the map keeps a tile that has a stamp, and whether this search gets it for nothing.
    fn shared(&self, tile: TileId, stamp: u64) -> (Option<&'a SharedTile>, bool) {
        let shared = self.terrain.fixed.tiles.get(&self.lattice, tile).filter(|_| stamp == 0);
        (shared, self.cache.free_sizes >> self.lattice.size & 1 == 1)
    }

    fn fetch_polygons(&mut self, tile: TileId) -> Pausing<Arc<Polygons>> {
        let (terrain, lattice, stamp) = (self.terrain, self.lattice, self.terrain.stamps.of(tile));
        if !lattice.has_tile(tile) {
            return Ok(EMPTY.clone());
        } else if stamp == 0 && self.is_inside_open_ground(tile) {
            return Ok(OPEN.clone());
        }
        let build = || Arc::new(Polygons::build(terrain, &lattice, tile));
        let (shared, is_free) = self.shared(tile, stamp);
        let get = || shared.map_or_else(build, |it| it.polygons.get_or_init(build).clone());
        if is_free && shared.is_some() {
            return Ok(get());
        }
        let key = (lattice.size, tile, stamp);
        let read_only = self.cache.shared.as_ref().map(|cache| &cache.polygons);
        if let Some(polygons) = self.cache.polygons.get(read_only, key)? {
            return Ok(polygons.get_or_init(get).clone());
        }
        self.spend(POLYGON_STEPS)?;
        let polygons = get();
        self.cache.polygons.insert(key, polygons.clone().into());
        Ok(polygons)
    }

    fn is_inside_open_ground(&self, tile: TileId) -> bool {
        let (terrain, margin) = (self.terrain, i32::from(self.lattice.size));
        terrain.is_open_ground()
            && [tile * TILE - margin, (tile + 1) * TILE + margin]
                .into_iter()
                .all(|corner| terrain.grid.contains(self.lattice.cell(corner)))
    }

    pub(super) fn portals(&mut self, tile: TileId) -> Pausing<&Portals> {
        let index = self.load_portals(tile)?;
        Ok(self.loaded_portals(index))
    }

    /// Returns the tile's index among those that are loaded.
    #[inline]
    pub(super) fn load_portals(&mut self, tile: TileId) -> Pausing<usize> {
        self.polygons(tile)?;
        let index = self.loaded.last;
        if self.loaded.tiles[index].portals.is_none() {
            self.loaded.tiles[index].portals = Some(Shared(self.fetch_portals(tile)?));
        }
        Ok(index)
    }

    #[inline]
    pub(super) fn loaded_portals(&self, index: usize) -> &Portals {
        self.loaded.tiles[index].portals.as_deref().unwrap_or(&NO_PORTALS)
    }

    fn fetch_portals(&mut self, tile: TileId) -> Pausing<Arc<Portals>> {
        let around = || (0..9).map(move |index| tile + IVec2::new(index % 3, index / 3) - 1);
        let stamps = &self.terrain.stamps;
        if around().all(|tile| self.is_inside_open_ground(tile) && stamps.of(tile) == 0) {
            *self.steps -= 1;
            return match OPEN_PORTALS.get() {
                Some(portals) => Ok(portals.clone()),
                None => Portals::build(self, tile)
                    .map(|it| OPEN_PORTALS.get_or_init(|| it.into()).clone()),
            };
        }
        let stamp = if stamps.is_empty() {
            0
        } else {
            let stamped = (0..).zip(around()).filter(|&(_, tile)| stamps.of(tile) != 0);
            stamped.fold(0, |all, (index, tile)| all ^ mix(stamps.of(tile) ^ index))
        };
        let ((shared, is_free), key) = (self.shared(tile, stamp), (self.lattice.size, tile, stamp));
        let is_free = is_free && shared.is_some();
        if !is_free {
            let read_only = self.cache.shared.as_ref().map(|cache| &cache.portals);
            if let Some(portals) = self.cache.portals.get(read_only, key)? {
                if portals.get().is_none() {
                    // They were paid for before a snapshot.
                    let mut loaded = Loaded::new(self.terrain, self.lattice.size);
                    let (mut cache, mut steps) = (TileCache::uncounted(), i64::MAX);
                    let mut query = Query::new(self.terrain, &mut loaded, &mut cache, &mut steps);
                    _ = portals.set(query.fetch_portals(tile)?);
                }
                return portals.get().cloned().ok_or(Paused);
            }
            around().try_for_each(|tile| self.polygons(tile).map(|_| ()))?;
            self.spend(PORTAL_STEPS)?;
        }
        let portals = match shared.and_then(|shared| shared.portals.get()) {
            Some(portals) => portals.clone(),
            None => Arc::new(Portals::build(self, tile)?),
        };
        if let Some(shared) = shared {
            shared.portals.get_or_init(|| portals.clone());
        }
        if !is_free {
            self.cache.portals.insert(key, portals.clone().into());
        }
        Ok(portals)
    }

    /// Whether the body fits at a node.
    #[inline]
    pub(super) fn fits(&mut self, node: Node) -> Pausing<bool> {
        let bits = self.polygons(node.tile())?.bits(node.at.y, node.storey);
        Ok(bits.fits >> in_tile(node.at).x & 1 == 1)
    }

    pub(super) fn polygon_at(&mut self, node: Node) -> Pausing<Option<(PolygonId, Polygon)>> {
        let (tile, polygons) = (node.tile(), self.polygons(node.tile())?);
        let index = polygons.polygon_at(node);
        Ok(index.map(|index| (PolygonId { tile, index }, polygons.all[index as usize])))
    }

    /// The node that a body walks to from a node, in one of the [`DIRECTIONS`].
    #[inline]
    pub(super) fn step(&mut self, from: Node, direction: usize) -> Pausing<Option<Node>> {
        let at = from.at + DIRECTIONS[direction];
        let lower = if direction < 2 { from.at } else { at };
        let bits = self.polygons(tile_of(lower))?.bits(lower.y, from.storey);
        if bits.joined[direction % 2] >> in_tile(lower).x & 1 == 1 {
            Ok(Some(Node { at, storey: from.storey }))
        } else if self.terrain.has_storeys() {
            self.change_storey(from, at)
        } else {
            Ok(None)
        }
    }

    fn change_storey(&mut self, from: Node, at: IVec2) -> Pausing<Option<Node>> {
        let cell = self.lattice.cell(at);
        let step = |floor: Floor| self.terrain.step(floor.span, cell, Passage::Walk, 0.0);
        let Some(floor) = self.floor(from).and_then(step) else { return Ok(None) };
        let node = Node { at, storey: floor.id.storey() as u8 };
        Ok(self.fits(node)?.then_some(node))
    }

    pub(super) fn floor(&self, node: Node) -> Option<Floor> {
        self.terrain.floors(self.lattice.cell(node.at)).nth(node.storey.into())
    }

    /// Where a node is, rounded to the wire's centimetres.
    pub(super) fn position(&self, node: Node) -> DVec3 {
        self.position_near(node, node.at.as_dvec2())
    }

    /// The same for some lattice coordinates that are within half a node of a node.
    pub(super) fn position_near(&self, node: Node, at: DVec2) -> DVec3 {
        let point = round_to_wire(lift(self.lattice.to_ground(at), 0.0));
        if self.terrain.is_flat() {
            return point;
        }
        let y = self.floor(node).map_or(0.0, |floor| floor.span.floor());
        self.terrain.on_ground(point.with_y(y))
    }
}

impl TileCache {
    /// Builds a map's tiles for bodies of a radius now, so that no search has to pay for them.
    pub fn prepare(&mut self, terrain: &Terrain, radius: f64) {
        let size = super::size_for(terrain.radius_left(radius), &terrain.grid);
        let (map, lattice) = (terrain.bare(), Lattice::new(terrain.grid, terrain.bounds(), size));
        let last = lattice.tiles() - 1;
        // Open ground can be of any size, and most of its tiles are all alike.
        if map.is_open_ground() || map.fixed.tiles.get(&lattice, last).is_none() {
            return;
        }
        self.free_sizes |= 1 << size;
        map.fixed.tiles.complete[usize::from(size - 1)].get_or_init(|| {
            let (mut cache, mut steps) = (Self::uncounted(), i64::MAX);
            for y in 0..=last.y {
                let mut loaded = Loaded::new(&map, size);
                let mut query = Query::new(&map, &mut loaded, &mut cache, &mut steps);
                for x in 0..=last.x {
                    _ = query.portals(IVec2::new(x, y));
                }
            }
        });
    }
}
