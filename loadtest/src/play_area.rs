//! The part of the scene that the bots stay in.

use std::sync::Arc;

use fastrand::Rng;
use waystride::glam::{DVec2, DVec3, Vec3Swizzles};
use waystride::terrain::{Passage, Surface, Terrain, ground_distance, lift};

/// How many directions a bot tries, to find one with room for its whole move.
const DIRECTIONS: usize = 8;
/// How many random points a bot tries, to find one that is not blocked.
const PLACES: usize = 10_000;

/// A square around the middle of the scene, limited to the map.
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

    /// A random position that is not blocked. Returns `None` if almost all of the area is blocked.
    pub fn place(&self, rng: &mut Rng) -> Option<DVec3> {
        (0..PLACES)
            .find_map(|_| self.terrain.draw_place((self.low, self.high), Surface::BLOCKED, rng))
    }

    /// The end of a move in a random direction. If no direction has enough room, it is the longest
    /// move that was tried.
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
