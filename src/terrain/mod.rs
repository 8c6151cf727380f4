//! What each cell of a scene is made of, and which ways across it are open.

mod detour;
mod export;
mod sweep;
#[cfg(test)]
mod tests;

use std::ops::BitOr;
use std::sync::OnceLock;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::grid::{Cell, Grid};
use crate::proto::round_to_wire;
pub use export::TerrainError;
pub(crate) use sweep::Tracer;

/// The most cells in a terrain that is not all dry ground: 8,192 by 8,192.
pub const MAX_CELLS: u64 = 1 << 26;

/// What a cell is made of, as a set of flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// A scene's ground. It is flat, at y = 0, and everything off the grid is blocked.
#[derive(Debug)]
pub struct Terrain {
    grid: Grid,
    /// By cell id. Empty for ground that is all dry, which then takes no memory at any size.
    cells: Vec<Surface>,
    export: OnceLock<export::Export>,
}

impl Terrain {
    /// Dry ground with nothing on it.
    pub fn open(grid: Grid) -> Self {
        Self { grid, cells: Vec::new(), export: OnceLock::new() }
    }

    /// Ground with the given surface for each cell, row by row.
    pub fn new(grid: Grid, cells: Vec<Surface>) -> Result<Self, TerrainError> {
        let expected = export::cell_count(&grid)?;
        if cells.len() != expected {
            return Err(TerrainError::CellCount { expected });
        }
        Ok(Self { cells, ..Self::open(grid) })
    }

    /// The grid that the cells lie on.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// What a cell is made of.
    pub fn surface(&self, cell: Cell) -> Surface {
        match self.grid.id(cell) {
            Some(id) => self.cells.get(id as usize).copied().unwrap_or_default(),
            None => Surface::BLOCKED,
        }
    }

    /// What the ground at a position is made of.
    pub fn surface_at(&self, position: DVec3) -> Surface {
        if position.is_finite() {
            self.surface(self.grid.cell_at(position.xz()))
        } else {
            Surface::BLOCKED
        }
    }

    /// How many cells have any of these flags.
    pub fn count(&self, flags: Surface) -> usize {
        self.cells.iter().filter(|surface| surface.has(flags)).count()
    }

    /// Whether a unit may be at a position.
    pub fn is_open(&self, position: DVec3) -> bool {
        !self.surface_at(position).has(Surface::BLOCKED)
    }

    fn is_blocked(&self, cell: Cell) -> bool {
        self.surface(cell).has(Surface::BLOCKED)
    }

    /// The point on the ground below or above a position.
    pub fn on_ground(&self, position: DVec3) -> DVec3 {
        position.with_y(0.0)
    }

    /// A position rounded for the wire, without the rounding taking it into another cell.
    pub fn snap(&self, position: DVec3) -> DVec3 {
        let (cell, rounded) = (self.grid.cell_at(position.xz()), round_to_wire(position));
        if self.is_blocked(cell) {
            // A route may pass exactly through a wall's corner.
            self.nudges(position, 0.02).next().unwrap_or(rounded)
        } else if self.grid.cell_at(rounded.xz()) == cell {
            rounded
        } else {
            self.inside(cell, position)
        }
    }

    /// The middle of the open, dry cell nearest the middle of the map, or of any open cell.
    pub fn default_spawn(&self) -> Option<DVec3> {
        let middle = self.grid.bounds().0 + self.grid.size() / 2.0;
        if self.is_featureless() {
            return Some(self.snap(lift(middle, 0.0)));
        }
        let rank = |cell: Cell| {
            (
                self.surface(cell).has(Surface::DEEP),
                self.grid.centre(cell).distance_squared(middle) as u64,
            )
        };
        let open = self.grid.cells().filter(|&cell| !self.is_blocked(cell));
        open.min_by_key(|&cell| rank(cell)).map(|cell| self.snap(lift(self.grid.centre(cell), 0.0)))
    }

    /// Whether any line between two open points is open and dry.
    fn is_featureless(&self) -> bool {
        self.cells.is_empty() && self.grid.is_convex()
    }

    /// The point of `cell` nearest to `position`, as the wire can carry it.
    fn inside(&self, cell: Cell, position: DVec3) -> DVec3 {
        round_to_wire(lift(self.grid.nearest_inside(cell, position.xz()), position.y))
    }

    /// The surfaces under a segment, each with the fractions at which it starts and ends.
    pub(crate) fn stretches(
        &self,
        from: DVec3,
        to: DVec3,
    ) -> impl Iterator<Item = (Surface, f64, f64)> {
        let end = if self.cells.is_empty() { from } else { to };
        let mut cells = self.grid.crossings(from.xz(), end.xz()).peekable();
        std::iter::from_fn(move || {
            let (cell, start) = cells.next()?;
            let surface = self.surface(cell);
            while cells.next_if(|&(next, _)| self.surface(next) == surface).is_some() {}
            Some((surface, start, cells.peek().map_or(1.0, |&(_, end)| end)))
        })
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
