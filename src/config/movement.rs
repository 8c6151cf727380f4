//! The `[movement]` table.

use serde::Deserialize;

use super::error::InvalidValue;
use super::values::{Number, Span, millis, number, whole};
use crate::motion::Rules;
use crate::proto::MovementRules;
use crate::scene::setting_ranges as ranges;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    run_speed: Option<Number>,
    sprint_speed: Option<Number>,
    swim_speed: Option<Number>,
    fly_speed: Option<Number>,
    sprint_after: Option<Span>,
    sprint_min_trip: Option<Number>,
    max_lag: Option<Span>,
    tolerance: Option<Number>,
    wall_tolerance: Option<Number>,
    correction_limit: Option<Number>,
    max_route_points: Option<Number>,
    max_route_length: Option<Number>,
    jump_max_height: Option<Number>,
    jump_max_speed: Option<Number>,
    jump_max_time: Option<Span>,
}

impl Table {
    /// Checks the table. Keys that it does not set get their values from `defaults`.
    pub fn check(self, defaults: &Rules) -> Result<Rules, InvalidValue> {
        let run_speed = number("run_speed", self.run_speed, ranges::SPEED, defaults.run_speed)?;
        // If a game raises only `run_speed`, the default sprint speed must not end up slower than
        // that.
        let sprint_speed = number(
            "sprint_speed",
            self.sprint_speed,
            run_speed..=1000.0,
            defaults.sprint_speed.max(run_speed),
        )?;
        let rules = Rules {
            run_speed,
            sprint_speed,
            fly_speed: number("fly_speed", self.fly_speed, ranges::SPEED, sprint_speed)?,
            swim_speed: number("swim_speed", self.swim_speed, ranges::SPEED, defaults.swim_speed)?,
            sprint_distance: run_speed
                * millis("sprint_after", self.sprint_after, 0..=86_400_000_000, 3000)? as f64
                / 1000.0,
            sprint_min_trip: number(
                "sprint_min_trip",
                self.sprint_min_trip,
                0.0..=1e6,
                defaults.sprint_min_trip,
            )?,
            max_lag_ms: millis("max_lag", self.max_lag, ranges::MAX_LAG_MS, defaults.max_lag_ms)?,
            tolerance: number("tolerance", self.tolerance, ranges::TOLERANCE, defaults.tolerance)?,
            wall_tolerance: number(
                "wall_tolerance",
                self.wall_tolerance,
                ranges::WALL_TOLERANCE,
                defaults.wall_tolerance,
            )?,
            correction_limit: number(
                "correction_limit",
                self.correction_limit,
                0.1..=1000.0,
                defaults.correction_limit,
            )?,
            max_route_points: whole(
                "max_route_points",
                self.max_route_points,
                ranges::ROUTE_POINTS,
                defaults.max_route_points as u32,
            )? as usize,
            max_route_length: number(
                "max_route_length",
                self.max_route_length,
                ranges::ROUTE_LENGTH,
                defaults.max_route_length,
            )?,
            jump_max_height: number(
                "jump_max_height",
                self.jump_max_height,
                ranges::JUMP_HEIGHT,
                defaults.jump_max_height,
            )?,
            jump_max_speed: number(
                "jump_max_speed",
                self.jump_max_speed,
                0.0..=1000.0,
                defaults.jump_max_speed,
            )?,
            jump_max_ms: millis(
                "jump_max_time",
                self.jump_max_time,
                ranges::JUMP_MS,
                defaults.jump_max_ms,
            )?,
        };
        // Round the values as they are sent to clients, so that both sides use the same numbers.
        Ok(Rules::from(&MovementRules::from(&rules)))
    }
}
