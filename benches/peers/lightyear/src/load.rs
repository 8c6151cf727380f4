//! The standard load, with the same figures as `../load.ts`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const TICK: Duration = Duration::from_millis(50);
pub const MOVE_EVERY: Duration = Duration::from_secs(1);
pub const MOVE_CM: f64 = 1200.0;
pub const SPEED_CM_S: f64 = 900.0;
pub const VIEW_RANGE_CM: f64 = 5000.0;
/// A move is near to those who are within this of its start.
pub const NEAR_CM: f64 = 1000.0;

/// A place on the ground, in centimetres.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: i32,
    pub z: i32,
}

impl Point {
    pub fn offset_to(self, other: Self) -> (f64, f64) {
        (f64::from(other.x) - f64::from(self.x), f64::from(other.z) - f64::from(self.z))
    }

    pub fn distance(self, other: Self) -> f64 {
        let (x, z) = self.offset_to(other);
        (x * x + z * z).sqrt()
    }
}

/// A straight move.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub from: Point,
    pub to: Point,
}

impl Route {
    pub fn position_after(self, elapsed: Duration) -> Point {
        let travelled = elapsed.as_secs_f64() * SPEED_CM_S;
        let length = self.from.distance(self.to);
        if travelled >= length {
            return self.to;
        }
        let (x, z) = self.from.offset_to(self.to);
        let along =
            |start, span: f64| (f64::from(start) + span * travelled / length).round() as i32;
        Point { x: along(self.from.x, x), z: along(self.from.z, z) }
    }
}
