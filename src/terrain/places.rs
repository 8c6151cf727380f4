//! Where to put a unit that has been given no place.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::{Floor, Surface, Terrain, lift};
use crate::proto::round_to_wire;

impl Terrain {
    /// The middle of the open, dry cell nearest the middle of the map, or of any open cell. Where
    /// there are heights, it is on the [mainland](Self::is_mainland).
    pub fn default_spawn(&self) -> Option<DVec3> {
        let middle = self.grid.bounds().0 + self.grid.size() / 2.0;
        if self.bare().is_featureless() {
            return Some(self.snap(lift(middle, 0.0)));
        }
        let rank = |floor: &Floor| {
            let distance = self.grid.centre(floor.cell).distance_squared(middle);
            (floor.span.surface.has(Surface::DEEP), distance as u64)
        };
        let floors = self.grid.cells().flat_map(|cell| self.floors(cell));
        let floor = floors.filter(|&floor| self.suits_newcomers(floor)).min_by_key(rank)?;
        Some(self.snap(lift(self.grid.centre(floor.cell), floor.span.floor())))
    }

    fn suits_newcomers(&self, floor: Floor) -> bool {
        if self.is_flat() { floor.is_open() } else { self.is_mainland(floor) }
    }

    /// A random place between a low and a high corner, if the one drawn is open and has none of the
    /// flags to `avoid`. Where there are heights, it is on the [mainland](Self::is_mainland).
    pub fn draw_place(
        &self,
        (low, high): (DVec2, DVec2),
        avoid: Surface,
        rng: &mut fastrand::Rng,
    ) -> Option<DVec3> {
        let point = low + (high - low) * DVec2::new(rng.f64(), rng.f64());
        let point = round_to_wire(lift(point, 0.0));
        let floors = || {
            let floors = self.floors(self.grid.cell_at(point.xz()));
            floors.filter(|&floor| !floor.span.surface.has(avoid) && self.suits_newcomers(floor))
        };
        let storey = match floors().count() {
            count @ 2.. => rng.usize(..count),
            _ => 0,
        };
        floors().nth(storey).map(|floor| point.with_y(floor.span.floor()))
    }
}
