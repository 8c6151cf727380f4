//! Measures how far a quick run of claims takes a unit ahead of where it was shown.

use super::RefereeContext;
use crate::motion::{Cost, Rules};

/// The claims that a stall held back arrive within this long of each other.
const WINDOW_MS: u64 = 500;

#[derive(Debug, Default)]
pub(crate) struct Burst {
    until_ms: u64,
    lead: Cost,
}

impl Burst {
    /// Counts a claim whose way took `cost`. What follows the server's own pause does not count.
    pub(super) fn add(&mut self, cost: Cost, context: RefereeContext) {
        let shown = context.spent();
        if cost.seconds > shown.seconds && context.lag_ms == context.ground.rules.max_lag_ms {
            if context.now_ms > self.until_ms {
                *self = Self { until_ms: context.now_ms + WINDOW_MS, lead: Cost::default() };
            }
            self.lead +=
                Cost { seconds: cost.seconds - shown.seconds, metres: cost.metres - shown.metres };
        }
    }

    /// When the burst will be over, if it has come to half of `max_lag`.
    pub fn large_until_ms(&self, rules: &Rules) -> Option<u64> {
        (self.lead.seconds * 1000.0 >= rules.max_lag_ms as f64 / 2.0).then_some(self.until_ms)
    }

    pub fn take(&mut self) -> Cost {
        std::mem::take(self).lead
    }
}
