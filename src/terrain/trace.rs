//! Tracing: if a line only just touches a wall, it is bent around the wall. So the result always passes the strict sweep.

use glam::{DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::{Passage, Terrain, between, ground_distance, lift, nearest_fraction};
use crate::grid::Cell;

/// The most corners that one [`Tracer`] bends a line around.
const MAX_BENDS: u32 = 256;

/// The points of a way after its start.
pub(crate) type Waypoints = SmallVec<[DVec3; 4]>;

/// Follows the segments of one route, and bends them around the walls that they enter by no more than the tolerance.
pub(crate) struct Tracer<'a> {
    terrain: &'a Terrain,
    tolerance: f64,
    bends_left: u32,
}

impl<'a> Tracer<'a> {
    pub fn new(terrain: &'a Terrain, tolerance: f64) -> Self {
        Self { terrain, tolerance, bends_left: MAX_BENDS }
    }

    /// The way along a segment, at the heights that the terrain gives it, and whether it gets to the
    /// end. If not, it stops at the wall.
    pub fn trace(&mut self, from: DVec3, to: DVec3, passage: Passage) -> (Waypoints, bool) {
        if self.terrain.is_flat() {
            return self.follow(from, to, passage);
        }
        // A unit that is allowed to drop should not drop just because its line cuts the corner of a ledge. So try walking
        // first.
        let walked = (passage == Passage::Drop).then(|| self.follow(from, to, Passage::Walk));
        let arrives = |(way, reached): &(Waypoints, bool)| {
            *reached
                && way.last().is_some_and(|&end| self.terrain.on_one_floor(end, end.with_y(to.y)))
        };
        let (way, reached) = match walked.filter(arrives) {
            Some(walked) => walked,
            None => self.follow(from, to, passage),
        };
        let mut draped = Waypoints::new();
        let whole = way.iter().all(|&point| {
            self.terrain.drape(draped.last().copied().unwrap_or(from), point, passage, &mut draped)
        });
        (draped, reached && whole)
    }

    fn follow(&mut self, from: DVec3, to: DVec3, passage: Passage) -> (Waypoints, bool) {
        let goal = self
            .terrain
            .nudge((to, !passage.is_on_foot()), self.tolerance, from, passage)
            .unwrap_or(to);
        let mut way = Waypoints::new();
        // The best place found so far to stop at if the goal cannot be reached, and how many bends lead to it.
        let mut fallback: Option<(DVec3, usize)> = None;
        let reached = loop {
            let at = way.last().copied().unwrap_or(from);
            let hit = match self.terrain.sweep(at, goal, passage, |_, _| ()) {
                Ok(end) => {
                    way.push(end);
                    break true;
                }
                Err(hit) => hit,
            };
            let stop = self.terrain.stop_before(at, goal, passage, hit);
            let gained = |best| ground_distance(best, goal) - ground_distance(stop, goal);
            let (stop, bends) = fallback
                .filter(|&(best, _)| gained(best) < self.tolerance)
                .unwrap_or((stop, way.len()));
            fallback = Some((stop, bends));
            let Some(bend) = self.bend([from, to], passage, &way, hit.wall) else {
                way.truncate(bends);
                way.push(stop);
                break false;
            };
            way.push(bend);
        };
        (self.straighten(from, way, passage), reached)
    }

    /// The next point to bend the line at: an unused point beside a corner of `wall`, as near to `to` as possible. The
    /// segment must pass that corner within the tolerance.
    fn bend(
        &mut self,
        [from, to]: [DVec3; 2],
        passage: Passage,
        way: &[DVec3],
        wall: Cell,
    ) -> Option<DVec3> {
        self.bends_left = self.bends_left.checked_sub(1)?;
        let (terrain, at) = (self.terrain, way.last().copied().unwrap_or(from));
        let grazed = terrain.grid.corners(wall).filter_map(|corner| {
            let passing = between(from, to, nearest_fraction(from, to, lift(corner, 0.0)));
            // On foot, the heights that a client gives need not be those of the floor.
            let y = if passage.is_on_foot() { at.y } else { passing.y };
            (passing.xz().distance(corner) <= self.tolerance).then_some(lift(corner, y))
        });
        grazed
            .flat_map(|corner| terrain.nudges(corner, 0.01))
            .filter(|point| std::iter::once(&from).chain(way).all(|old| old.xz() != point.xz()))
            .filter_map(|point| terrain.cross(at, point, passage))
            .min_by(|a, b| ground_distance(*a, to).total_cmp(&ground_distance(*b, to)))
    }

    /// Removes the bends that are not needed, such as those along a flat wall.
    fn straighten(&self, mut from: DVec3, way: Waypoints, passage: Passage) -> Waypoints {
        let mut kept = Waypoints::new();
        for (index, &point) in way.iter().enumerate() {
            if !way.get(index + 1).is_some_and(|&next| self.terrain.leads(from, next, passage)) {
                kept.push(point);
                from = point;
            }
        }
        kept
    }
}
