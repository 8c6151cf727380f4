//! The times in a client's trails, against the scene's clock.

use crate::referee::{Fault, RefereeContext};

/// Clocks differ, so a client's may gain or lose this part of the time.
const DRIFT: f64 = 0.005;
/// Room beyond `max_lag`, since a trail waits for a tick and an SDK's clock may be a few frames out.
const SLACK_MS: f64 = 250.0;
/// How quickly the estimate of the quickest trip follows a link that has become slower.
const FORGETTING: f64 = 0.01;
/// Even the quickest trail has waited about this long, for the end of a frame and the start of a tick.
const LEAST_DELAY_MS: f64 = 12.0;
/// The furthest back that a motion is dated.
const MAX_DELAY_MS: f64 = 150.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct TrailClock {
    /// When the last trail came, or the epoch began.
    heard_ms: u64,
    has_heard: bool,
    /// Real time that no trail has claimed yet. The trails that a stall held back spend it.
    saved_ms: f64,
    /// How much later the last trail came than the quickest did. If it only grows, the clock is slow.
    behind_ms: f64,
    /// The same over the last few seconds, which is how long ago the unit was at that trail's end.
    delay_ms: f64,
}

impl TrailClock {
    pub fn new(since_ms: u64, context: RefereeContext) -> Self {
        let saved_ms = context.lag_ms as f64;
        Self { heard_ms: since_ms, has_heard: false, saved_ms, behind_ms: 0.0, delay_ms: 0.0 }
    }

    /// Counts a trail that claims to have taken some time.
    pub fn hear(&mut self, claimed_ms: f64, context: RefereeContext) -> Result<(), Fault> {
        let real_ms =
            (context.now_ms - std::mem::replace(&mut self.heard_ms, context.now_ms)) as f64;
        let (late_ms, lag_ms) = (real_ms - claimed_ms, context.lag_ms as f64);
        self.saved_ms = (self.saved_ms + late_ms + DRIFT * real_ms).min(lag_ms);
        // The client's clock started when it heard of the epoch, so its first trail cannot be late.
        if std::mem::replace(&mut self.has_heard, true) {
            self.behind_ms =
                (self.behind_ms + late_ms - DRIFT * real_ms).clamp(0.0, 2.0 * (lag_ms + SLACK_MS));
            self.delay_ms =
                (self.delay_ms + late_ms - FORGETTING * real_ms).clamp(0.0, MAX_DELAY_MS);
        }
        if self.saved_ms < -SLACK_MS {
            return Err(Fault::FastClock { seconds: (lag_ms - self.saved_ms) / 1000.0 });
        }
        Ok(())
    }

    /// For a trail that leaves the ground, where a slow clock would make a unit float.
    pub fn check_punctual(&self, context: RefereeContext) -> Result<(), Fault> {
        if self.behind_ms > context.lag_ms as f64 + SLACK_MS {
            return Err(Fault::SlowClock { seconds: self.behind_ms / 1000.0 });
        }
        Ok(())
    }

    pub fn has_heard(&self) -> bool {
        self.has_heard
    }

    /// When the unit was at the end of its last trail.
    pub fn last_point_ms(&self) -> u64 {
        self.heard_ms.saturating_sub((self.delay_ms + LEAST_DELAY_MS).round() as u64)
    }

    /// When a moving unit's next trail is later than any stall explains.
    pub fn overdue_ms(&self, lag_ms: u64) -> u64 {
        let stalls = if self.has_heard { 1 } else { 2 };
        self.heard_ms + stalls * lag_ms + 2 * SLACK_MS as u64
    }
}
