//! Checks whether the body could really have made the trails that the server accepted.
//!
//! It finds the ground with a ring of short rays, a method that has nothing in common with the referee's capsule. It uses
//! the server's clock and distances, and ignores the times in a trail. It allows a little more than the referee should,
//! so anything that it finds is a real gain.

use glam::{DVec2, DVec3};

use super::geometry::Geometry;
use crate::motion::CharacterBody;
use crate::terrain::{Surface, ground_distance, lift};

const STEP: f64 = 0.25;
/// How far above and below the feet a ray finds a floor.
const RAY_REACH: f64 = 0.6;
/// The height and the time that a jump may have beyond the true arc.
const SPARE_HEIGHT: f64 = 0.7;
const SPARE_SECONDS: f64 = 0.3;
/// The distance that a jump may cover beyond the true arc.
const SPARE_DISTANCE: f64 = 1.5;

pub(super) struct PhysicsJudge<'a> {
    geometry: &'a Geometry,
    body: CharacterBody,
    last: DVec3,
    /// The y at which the unit last stood.
    stood_y: f64,
    /// When it last touched any ground, at what y, and how far it has come since.
    touched: (u64, f64),
    air_distance: f64,
    /// Set when the current jump or fall has been counted as impossible, until the unit stands again.
    is_counted: bool,
    pub is_standing: bool,
    pub impossible_moves: u64,
    pub through_walls: u64,
}

impl<'a> PhysicsJudge<'a> {
    pub fn new(geometry: &'a Geometry, body: CharacterBody) -> Self {
        Self {
            geometry,
            body,
            last: DVec3::ZERO,
            stood_y: 0.0,
            touched: (0, 0.0),
            air_distance: 0.0,
            is_counted: false,
            is_standing: true,
            impossible_moves: 0,
            through_walls: 0,
        }
    }

    /// Accepts a position that the server chose, without checking it.
    pub fn place(&mut self, position: DVec3, now_ms: u64) {
        (self.last, self.stood_y, self.touched) = (position, position.y, (now_ms, position.y));
        (self.air_distance, self.is_counted, self.is_standing) = (0.0, false, true);
    }

    /// Follows the unit to a point of a trail. The unit may have been moving at up to `speed`, and the trail may have
    /// been delayed by up to `lag_ms`.
    pub fn confirm(&mut self, to: DVec3, speed: f64, now_ms: u64, lag_ms: u64) {
        let (from, steps) = (self.last, (self.last.distance(to) / STEP).ceil().max(1.0));
        for step in 1..=steps as u32 {
            self.step(from.lerp(to, f64::from(step) / steps), speed, now_ms, lag_ms);
        }
    }

    fn step(&mut self, to: DVec3, speed: f64, now_ms: u64, lag_ms: u64) {
        let (body, from) = (self.body, std::mem::replace(&mut self.last, to));
        let chest = DVec3::Y * body.height / 2.0;
        self.through_walls += u64::from(self.geometry.hit(from + chest, to + chest).is_some());
        if self.is_standing {
            self.touched.0 = now_ms;
        }
        self.air_distance += ground_distance(from, to);

        let top = body.jump_speed.powi(2) / (2.0 * body.gravity) + body.max_step + SPARE_HEIGHT;
        let drop = (self.touched.1 + top - to.y).max(0.0);
        let seconds =
            body.jump_speed / body.gravity + (2.0 * drop / body.gravity).sqrt() + SPARE_SECONDS;
        // A long fall reaches a top speed.
        let seconds = seconds.max(drop / 10.0);
        let is_impossible = to.y > self.stood_y + top
            || self.air_distance > speed * seconds + SPARE_DISTANCE
            || (now_ms - self.touched.0) as f64 > seconds * 1000.0 + lag_ms as f64;
        if is_impossible && !std::mem::replace(&mut self.is_counted, true) {
            self.impossible_moves += 1;
        }

        let flattest = self.flattest_ground(to);
        self.is_standing =
            flattest.is_some_and(|normal_y| normal_y >= (body.max_slope + 5.0).to_radians().cos());
        if self.is_standing {
            self.place(to, now_ms);
        } else if flattest.is_some() {
            (self.touched, self.air_distance) = ((now_ms, to.y), 0.0);
        }
    }

    /// The y of the normal of the most level ground at the feet. Water is level.
    fn flattest_ground(&self, feet: DVec3) -> Option<f64> {
        let water = self
            .geometry
            .terrain
            .floor_at(feet)
            .filter(|floor| floor.span.surface.has(Surface::DEEP));
        if water.is_some_and(|floor| feet.y < floor.span.floor() + RAY_REACH) {
            return Some(1.0);
        }
        let ring = (0..12).map(|index| {
            DVec2::from_angle(f64::from(index) * 30_f64.to_radians()) * (self.body.radius + 0.2)
        });
        let rays = std::iter::once(DVec2::ZERO).chain(ring).map(|offset| feet + lift(offset, 0.0));
        let mut flattest = None;
        for normal_y in rays.filter_map(|point| {
            self.geometry.hit(point + DVec3::Y * RAY_REACH, point - DVec3::Y * RAY_REACH)
        }) {
            flattest = Some(normal_y.max(flattest.unwrap_or(0.0)));
            if normal_y > 0.9 {
                break;
            }
        }
        flattest
    }
}
