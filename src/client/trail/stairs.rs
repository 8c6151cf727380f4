//! Detects stairs. Many character controllers lift a character onto a step within one frame. The
//! speed between two frames then does not show how fast it climbs, but the time between two steps
//! does.

/// A rise within one frame is a step if it is at least this high, and is either too steep for a
/// slope or follows a level frame.
const LEAST_STEP: f64 = 0.05;
/// A frame with less rise than this is level.
const LEVEL: f64 = 0.005;
/// Two steps that are further apart in time than this do not count as stairs.
const MAX_INTERVAL_MS: f64 = 300.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stairs {
    was_level: bool,
    /// The time and the y after the last step.
    last_step: Option<(f64, f64)>,
    /// The climbing speed, the height of a step, and the time until which these are valid.
    speed: f64,
    step_height: f64,
    until_ms: f64,
}

impl Stairs {
    /// Adds a frame on the floor, in which the character rose by `rise` to the height `y`.
    pub fn add(&mut self, rise: f64, y: f64, is_slope: bool, time_ms: f64) {
        let is_sudden = std::mem::replace(&mut self.was_level, rise.abs() < LEVEL);
        if rise.abs() < LEAST_STEP || (is_slope && !is_sudden) {
            return;
        }
        if let Some((last_ms, last_y)) = self.last_step.replace((time_ms, y))
            && time_ms > last_ms
            && time_ms - last_ms <= MAX_INTERVAL_MS
        {
            let interval_ms = time_ms - last_ms;
            (self.speed, self.step_height) = ((y - last_y) * 1000.0 / interval_ms, rise.abs());
            self.until_ms = time_ms + 2.0 * interval_ms;
        }
    }

    /// The upward speed and the height of a step, if the character is on stairs at a time.
    pub fn at(&self, time_ms: f64) -> Option<(f64, f64)> {
        (time_ms < self.until_ms).then_some((self.speed, self.step_height))
    }
}
