//! The settings that a scene can run with. Configs and recordings are both held to these.

use std::ops::RangeInclusive;

pub const SPEED: RangeInclusive<f64> = 0.1..=1000.0;
pub const MAX_LAG_MS: RangeInclusive<u64> = 50..=60_000;
pub const TOLERANCE: RangeInclusive<f64> = 0.1..=100.0;
pub const WALL_TOLERANCE: RangeInclusive<f64> = 0.02..=1.0;
pub const ROUTE_POINTS: RangeInclusive<u32> = 2..=256;
pub const ROUTE_LENGTH: RangeInclusive<f64> = 10.0..=1e6;
pub const JUMP_HEIGHT: RangeInclusive<f64> = 0.0..=1000.0;
pub const JUMP_MS: RangeInclusive<u64> = 100..=60_000;
pub const TICK_RATE: RangeInclusive<u32> = 1..=200;
pub const VIEW_RANGE: RangeInclusive<f64> = 1.0..=1e6;
pub const MAX_VISIBLE: RangeInclusive<u32> = 1..=100_000;
pub const BYTE_BUDGET: RangeInclusive<u32> = 1000..=1 << 30;
pub const MAX_UNITS: RangeInclusive<u32> = 0..=16_000_000;
pub const PATH_STEPS: RangeInclusive<u32> = 100..=10_000_000;
pub const ROAM: RangeInclusive<f64> = 0.0..=10_000.0;
