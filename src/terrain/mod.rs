//! What each cell of a scene is made of, and where units can move.

mod build;
mod columns;
mod detour;
mod drape;
mod export;
mod floors;
mod links;
#[cfg(feature = "server")]
pub(crate) mod mesh;
mod navmesh;
mod nudge;
mod obstacles;
mod path;
mod places;
mod regions;
mod relief;
pub(crate) mod serial;
mod sweep;
#[cfg(test)]
mod tests;
mod trace;
mod zone;

use std::ops::BitOr;
use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::grid::{Cell, Grid};
use crate::sharded_map::ShardedMap;
pub use export::TerrainError;
pub use floors::{Floor, Passage, SpanId};
pub use links::{Link, LinkKind, MAX_LINK_LENGTH, MAX_LINKS};
#[cfg(feature = "server")]
pub(crate) use navmesh::TileCache;
#[cfg(feature = "server")]
pub(crate) use path::SharedSearch;
pub use path::{Path, PathError, PathOptions, Search};
use relief::Relief;
pub use relief::{Body, MAX_FLOOR_CM, MAX_SPANS, MAX_STOREYS, Span};
pub(crate) use trace::{Tracer, Waypoints};
#[cfg(feature = "server")]
pub(crate) use zone::CLIMB_SPEED;
pub use zone::{Zone, ZoneClass};

/// The most cells in a terrain that is not all dry ground: 8,192 by 8,192.
pub const MAX_CELLS: u64 = 1 << 26;
/// An upper bound on the size of any exported terrain.
pub(crate) const MAX_EXPORT_BYTES: usize = 1 << 28;

/// What a cell is made of, as a set of flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surface(u8);

impl Surface {
    /// Ordinary ground.
    pub const DRY: Self = Self(0);
    /// No unit may be here.
    pub const BLOCKED: Self = Self(1);
    /// Deep water, where swimming begins.
    pub const DEEP: Self = Self(2);
    /// Shallow water, where a unit keeps its gait.
    pub const SHALLOW: Self = Self(4);
    /// No unit sprints here.
    pub const NO_SPRINT: Self = Self(8);

    /// Whether any of these flags is set.
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }
}

impl BitOr for Surface {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A scene's ground. Everything off the grid is blocked.
///
/// A clone shares the map with the original, but has its own obstacles.
#[derive(Clone, Debug)]
pub struct Terrain {
    grid: Grid,
    fixed: Arc<Fixed>,
    /// How many obstacles stand on each span that has any.
    closed: ShardedMap<SpanId, u32>,
    stamps: navmesh::Stamps,
    /// The triangles that the map was baked from, if they were kept.
    #[cfg(feature = "server")]
    mesh: Option<Arc<mesh::Mesh>>,
}

#[derive(Debug)]
struct Fixed {
    /// The surface of each cell's lowest floor, by cell id. It is empty if all the ground is dry, so flat, dry ground of
    /// any size takes no memory.
    cells: Vec<Surface>,
    relief: Relief,
    body: Body,
    links: Vec<Link>,
    wall_margin_cm: u32,
    has_water: bool,
    /// The grid's bounds, cached because they are slow to calculate.
    bounds: (DVec2, DVec2),
    export: OnceLock<export::Export>,
    /// Where units start on the bare map, unless the scene says otherwise.
    spawn: OnceLock<Option<DVec3>>,
    /// The connected regions for units on foot, and for units in the air.
    regions: [OnceLock<regions::Regions>; 2],
    tiles: navmesh::SharedTiles,
    link_index: OnceLock<navmesh::LinkIndex>,
}

impl Terrain {
    /// The grid that the cells lie on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The low and high corners of its grid.
    pub(crate) fn bounds(&self) -> (DVec2, DVec2) {
        self.fixed.bounds
    }

    /// What its units can step over and fit under.
    pub fn body(&self) -> Body {
        self.fixed.body
    }

    /// How far the edges of its floors already are from the level's walls, in metres. For a map that was made from a
    /// navmesh, this is the radius of the navmesh's agent. For any other it is 0.
    pub fn wall_margin(&self) -> f64 {
        f64::from(self.fixed.wall_margin_cm) / 100.0
    }

    /// Whether it is one floor at y = 0.
    #[inline]
    pub fn is_flat(&self) -> bool {
        matches!(self.fixed.relief, Relief::Flat)
    }

    /// Whether a cell may have several floors, or none.
    #[inline]
    pub fn has_storeys(&self) -> bool {
        matches!(self.fixed.relief, Relief::Storeys { .. })
    }

    /// What a cell's lowest floor is made of.
    #[inline]
    pub fn surface(&self, cell: Cell) -> Surface {
        match self.grid.id(cell) {
            Some(id) => {
                let surface = self.fixed.cells.get(id as usize).copied().unwrap_or_default();
                let closed = self.is_closed(SpanId(id * MAX_STOREYS as u64));
                if closed { surface | Surface::BLOCKED } else { surface }
            }
            None => Surface::BLOCKED,
        }
    }

    /// What the floor at a position is made of.
    pub fn surface_at(&self, position: DVec3) -> Surface {
        self.floor_at(position).map_or(Surface::BLOCKED, |floor| floor.span.surface)
    }

    /// How many cells of the map have any of these flags on their lowest floor.
    pub fn count(&self, flags: Surface) -> usize {
        self.fixed.cells.iter().filter(|surface| surface.has(flags)).count()
    }

    /// Whether a unit may be at a position.
    pub fn is_open(&self, position: DVec3) -> bool {
        !self.surface_at(position).has(Surface::BLOCKED)
    }

    /// Whether any line between two open points is open, dry and level.
    fn is_featureless(&self) -> bool {
        self.is_open_ground() && !self.has_obstacles()
    }

    /// The same, for the map without its obstacles.
    fn is_open_ground(&self) -> bool {
        self.fixed.cells.is_empty() && self.is_flat() && self.grid.is_convex()
    }
}

/// A point on the ground plane, at a height.
pub fn lift(ground: DVec2, y: f64) -> DVec3 {
    DVec3::new(ground.x, y, ground.y)
}

/// The distance between two positions on the ground plane.
pub fn ground_distance(a: DVec3, b: DVec3) -> f64 {
    a.xz().distance(b.xz())
}

/// The fraction of the way from `from` to `to` that is nearest to `point` on the ground plane.
pub(crate) fn nearest_fraction(from: DVec3, to: DVec3, point: DVec3) -> f64 {
    let along = (to - from).xz();
    let squared = along.length_squared();
    if squared > 0.0 { ((point - from).xz().dot(along) / squared).clamp(0.0, 1.0) } else { 0.0 }
}

/// The point at a fraction of a segment. Unlike `lerp`, it keeps an unchanging coordinate exact.
pub(crate) fn between(from: DVec3, to: DVec3, fraction: f64) -> DVec3 {
    if fraction >= 1.0 { to } else { from + (to - from) * fraction }
}
