//! The part of the scene that the bots keep to.

use std::sync::Arc;

use fastrand::Rng;
use waystride::glam::{DVec2, DVec3, Vec3Swizzles};
use waystride::terrain::{Passage, Surface, Terrain, ground_distance, lift};

/// How many directions a bot tries for one with room for its whole move.
const DIRECTIONS: usize = 8;
/// How many random points a bot tries for an open one.
const PLACES: usize = 10_000;

/// A square around the scene's middle, as far as it lies on the map.
pub struct PlayArea {
    pub terrain: Arc<Terrain>,
    low: DVec2,
    high: DVec2,
}

impl PlayArea {
    pub fn new(terrain: Terrain, square_metres: f64) -> Self {
        let ((corner, _), size) = (terrain.grid().bounds(), terrain.grid().size());
        let middle = terrain.default_spawn().map_or(corner + size / 2.0, |spawn| spawn.xz());
        let side = size.min(DVec2::splat(square_metres.sqrt()));
        let low = (middle - side / 2.0).clamp(corner, corner + (size - side));
        Self { terrain: terrain.into(), low, high: low + side }
    }

    pub fn size(&self) -> DVec2 {
        self.high - self.low
    }

    /// A random open position, unless there are next to none.
    pub fn place(&self, rng: &mut Rng) -> Option<DVec3> {
        (0..PLACES)
            .find_map(|_| self.terrain.draw_place((self.low, self.high), Surface::BLOCKED, rng))
    }

    /// Where a move in a random direction ends. In a tight spot, the longest that was tried.
    pub fn goal(&self, from: DVec3, length: f64, rng: &mut Rng) -> DVec3 {
        let mut best = from;
        for _ in 0..DIRECTIONS {
            let aim = from.xz() + DVec2::from_angle(rng.f64() * std::f64::consts::TAU) * length;
            let goal = self.terrain.reach(
                from,
                self.terrain.snap(lift(aim.clamp(self.low, self.high), from.y)),
                Passage::Walk,
            );
            if ground_distance(from, goal) > ground_distance(from, best) {
                best = goal;
            }
            if ground_distance(from, best) > length - 0.02 {
                break;
            }
        }
        best
    }
}
