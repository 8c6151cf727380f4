//! Straight lines against walls. The sweep is strict; tracing forgives a graze by bending the
//! line around it, so whatever it returns passes the strict sweep.

use glam::{DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::{Terrain, between, ground_distance, lift, nearest_fraction};
use crate::grid::Cell;

/// The most grazed corners that one [`Tracer`] bends around.
const MAX_BENDS: u32 = 256;
/// How far a nudged point ends up clear of the wall, on the diagonal.
const CLEARANCE: f64 = 0.015;

/// The points of a way after its start.
pub(crate) type Waypoints = SmallVec<[DVec3; 4]>;

#[derive(Clone, Copy)]
struct Hit {
    wall: Cell,
    before: Cell,
    fraction: f64,
}

impl Terrain {
    /// Whether a unit can go straight from one position to the other.
    pub fn is_clear(&self, from: DVec3, to: DVec3) -> bool {
        self.sweep(from, to).is_none()
    }

    /// How far a unit gets going straight at `to`: all the way, or to just before a wall.
    pub fn reach(&self, from: DVec3, to: DVec3) -> DVec3 {
        self.sweep(from, to).map_or(to, |hit| self.stop_before(from, to, hit))
    }

    fn sweep(&self, from: DVec3, to: DVec3) -> Option<Hit> {
        if self.is_featureless() && self.is_open(from) && self.is_open(to) {
            return None;
        }
        let mut before = self.grid.cell_at(from.xz());
        self.grid.crossings(from.xz(), to.xz()).find_map(|(cell, fraction)| {
            let hit = Hit { wall: cell, before: std::mem::replace(&mut before, cell), fraction };
            self.is_blocked(cell).then_some(hit)
        })
    }

    fn stop_before(&self, from: DVec3, to: DVec3, hit: Hit) -> DVec3 {
        let at_wall = self.inside(hit.before, between(from, to, hit.fraction));
        // Rounding turns the line a little, which can make it clip a corner on the way.
        let shorter = [0.999, 0.99, 0.9, 0.7, 0.4].map(|part| part * hit.fraction);
        std::iter::once(at_wall)
            .chain(shorter.into_iter().map(|fraction| self.snap(between(from, to, fraction))))
            .find(|&stop| self.is_clear(from, stop))
            .unwrap_or(from)
    }

    /// Open points within `tolerance` of a position, one in each cell, nearest first.
    pub(crate) fn nudges(
        &self,
        position: DVec3,
        tolerance: f64,
    ) -> impl Iterator<Item = DVec3> + use<> {
        let open =
            self.grid.cells_near(position.xz(), tolerance).filter(|&cell| !self.is_blocked(cell));
        let mut points: Waypoints = open.map(|cell| self.inside(cell, position)).collect();
        let gap = |point: &DVec3| ground_distance(*point, position);
        points.retain(|point| gap(point) <= tolerance + CLEARANCE);
        points.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        points.into_iter()
    }

    /// The position itself if it is open, or else an open one within `tolerance`: for choice, one
    /// that is in plain sight of `from`.
    pub(crate) fn nudge(&self, position: DVec3, tolerance: f64, from: DVec3) -> Option<DVec3> {
        if self.is_open(position) {
            return Some(position);
        }
        self.nudges(position, tolerance).min_by_key(|&point| !self.is_clear(from, point))
    }
}

/// Follows the segments of one route, bending them around the walls that they only graze.
pub(crate) struct Tracer<'a> {
    terrain: &'a Terrain,
    tolerance: f64,
    bends_left: u32,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(terrain: &'a Terrain, tolerance: f64) -> Self {
        Self { terrain, tolerance, bends_left: MAX_BENDS }
    }

    /// The way along a segment, and whether it gets to the end. If not, it stops at the wall.
    pub(crate) fn trace(&mut self, from: DVec3, to: DVec3) -> (Waypoints, bool) {
        let goal = self.terrain.nudge(to, self.tolerance, from).unwrap_or(to);
        let mut way = Waypoints::new();
        // The best place to give up at so far, and how many bends lead to it.
        let mut fallback: Option<(DVec3, usize)> = None;
        let reached = loop {
            let at = way.last().copied().unwrap_or(from);
            let Some(hit) = self.terrain.sweep(at, goal) else {
                way.push(goal);
                break true;
            };
            let stop = self.terrain.stop_before(at, goal, hit);
            let gained = |best| ground_distance(best, goal) - ground_distance(stop, goal);
            let (stop, bends) = fallback
                .filter(|&(best, _)| gained(best) < self.tolerance)
                .unwrap_or((stop, way.len()));
            fallback = Some((stop, bends));
            let Some(bend) = self.bend(from, to, &way, hit.wall) else {
                way.truncate(bends);
                way.push(stop);
                break false;
            };
            way.push(bend);
        };
        (self.straighten(from, way), reached)
    }

    /// The furthest new point beside a corner of `wall` that the segment passes within tolerance.
    fn bend(&mut self, from: DVec3, to: DVec3, way: &[DVec3], wall: Cell) -> Option<DVec3> {
        self.bends_left = self.bends_left.checked_sub(1)?;
        let at = way.last().copied().unwrap_or(from);
        let grazed = self.terrain.grid.corners(wall).filter_map(|corner| {
            let passing = between(from, to, nearest_fraction(from, to, lift(corner, 0.0)));
            (passing.xz().distance(corner) <= self.tolerance).then_some(lift(corner, passing.y))
        });
        grazed
            .flat_map(|corner| self.terrain.nudges(corner, 0.01))
            .filter(|point| {
                *point != from && !way.contains(point) && self.terrain.is_clear(at, *point)
            })
            .min_by(|a, b| ground_distance(*a, to).total_cmp(&ground_distance(*b, to)))
    }

    /// Drops the bends that the way can do without, as those along a flat wall.
    fn straighten(&self, mut from: DVec3, way: Waypoints) -> Waypoints {
        let mut kept = Waypoints::new();
        for (index, &point) in way.iter().enumerate() {
            if !way.get(index + 1).is_some_and(|&next| self.terrain.is_clear(from, next)) {
                kept.push(point);
                from = point;
            }
        }
        kept
    }
}
