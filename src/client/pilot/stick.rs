//! Joystick control. The unit can turn on every frame. The pilot sends a new route only when the
//! last one no longer matches the unit's real movement closely enough.

use glam::{DVec2, DVec3};
use smallvec::SmallVec;

use super::Pilot;
use crate::motion::{Motion, Plan, Route};
use crate::proto::round_to_wire;
use crate::terrain::{Passage, ground_distance, lift};

/// The length of a reported route, in seconds at the top speed.
const LOOK_AHEAD: f64 = 2.0;
/// A new route is sent when fewer than this many seconds of the old one are left, so that observers
/// see no pause.
const RENEW_AT: f64 = 0.5;
/// How far the unit may move away from the reported route, in metres. The protocol allows 0.5 m,
/// and the rest is a margin for one frame.
const MAX_STRAY: f64 = 0.35;
/// The cosine of a turn that is reported at once: 30°.
const SHARP_TURN: f64 = 0.866;
/// The unit touches a wall if the wall is nearer than this, in metres.
const TOUCH: f64 = 0.05;

impl Pilot {
    /// Sets the joystick's direction, or releases it with `None`. Call it on every frame of the
    /// game. A unit that meets a wall slides along it at full speed.
    pub fn stick(&mut self, direction: Option<DVec2>, now_ms: u64) {
        let here = self.position(now_ms);
        if !self.takes_orders(now_ms) || self.motion.is_dashing() {
            return;
        }
        let Some(direction) = direction.and_then(DVec2::try_normalize) else {
            if self.course.is_some() {
                self.stop(now_ms);
            }
            return;
        };
        let passage = self.passage(now_ms);
        let (course, against_wall) = self.slide(here, direction, passage);
        let before = self.course.replace((course, against_wall));
        let reach = LOOK_AHEAD * self.environment.rules.top_speed() * self.motion.pace().max(1.0);
        let aim = round_to_wire(here + lift(course, 0.0) * reach);
        let end = self.environment.terrain.reach(here, aim, passage);
        self.trip = 0;

        let turned = before.is_none_or(|(before, _)| before != course);
        let stuck = course == DVec2::ZERO && turned;
        if before.is_none() || stuck || self.is_misreported(here, course, end, now_ms) {
            self.report((end != here).then_some(end), None, now_ms);
        } else if turned || (!self.motion.is_moving() && end != here) {
            let route = Route::draped(here, &[end], passage, &self.environment.terrain);
            let plan = Plan::new(route, self.gait_state(now_ms));
            self.motion = Motion::new(plan, self.motion.pace(), now_ms, self.environment.ground());
        }
    }

    /// The direction in which the unit really moves when it is pushed in a direction, and whether
    /// it is against a wall. In a corner, the direction is zero.
    fn slide(&self, here: DVec3, direction: DVec2, passage: Passage) -> (DVec2, bool) {
        // A unit stops 1 cm from a wall. Probe 1 cm further on each axis, to detect the wall even
        // at a very shallow angle.
        let feeler = |way: DVec2| {
            way * TOUCH + DVec2::select(way.cmpeq(DVec2::ZERO), way, way.signum()) * 0.01
        };
        let is_free = |way: DVec2| {
            [way * TOUCH, feeler(way)].into_iter().all(|step| {
                self.environment.terrain.cross(here, here + lift(step, 0.0), passage).is_some()
            })
        };
        if is_free(direction) {
            return (direction, false);
        }
        let walls = self.environment.terrain.grid().edge_directions();
        let mut axes: SmallVec<[DVec2; 3]> = walls.map(|wall| wall * wall.dot(direction)).collect();
        axes.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        // A unit that faces the wall almost directly does not slide. It runs without moving.
        let along = axes
            .into_iter()
            .filter(|axis| axis.length() > 0.1)
            .map(DVec2::normalize)
            .find(|&axis| is_free(axis));
        (along.unwrap_or_default(), true)
    }

    /// Whether the unit is too far from the position that the server computes from the last report.
    pub(super) fn has_strayed(&mut self, now_ms: u64) -> bool {
        self.reported.as_mut().is_some_and(|(_, shown)| {
            shown.catch_up(now_ms, self.environment.ground(), |_| ());
            ground_distance(shown.position(now_ms), self.motion.position(now_ms)) > MAX_STRAY
        })
    }

    fn is_misreported(&mut self, here: DVec3, course: DVec2, end: DVec3, now_ms: u64) -> bool {
        let strayed = self.has_strayed(now_ms);
        let Some((_, shown)) = self.reported.as_ref().filter(|_| !strayed) else { return true };
        let (route, along) = (shown.route(), shown.distance(now_ms));
        let (left, ahead) = (route.length() - along, ground_distance(here, end));
        let turned = route
            .direction(along)
            .map_or(course != DVec2::ZERO, |direction| direction.dot(course) < SHARP_TURN);
        turned || (left < RENEW_AT * self.motion.speed() && ahead > left + MAX_STRAY)
    }
}
