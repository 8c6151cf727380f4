//! Things that a client may do once, when it chooses: a dash or a launch.

use super::error::{CommandError, require};
use super::stage::Stage;

const MAX_VALID_MS: u64 = 3_600_000;

#[derive(Clone, Copy, Debug)]
struct Grant<T> {
    id: u32,
    value: T,
    until_ms: u64,
}

/// The latest grant of one kind, and the one that it replaced.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grants<T>([Option<Grant<T>>; 2]);

pub(super) fn check_validity(valid_ms: u64) -> Result<(), CommandError> {
    require(valid_ms <= MAX_VALID_MS, "a grant may be valid for an hour at most")
}

impl<T: Copy> Grants<T> {
    pub const NONE: Self = Self([None; 2]);

    pub fn give(&mut self, id: u32, value: T, valid_ms: u64, now_ms: u64) {
        // The old one lapses now, but the client may use it until it hears of that.
        let replaced = self.0[0].map(|old| Grant { until_ms: old.until_ms.min(now_ms), ..old });
        self.0 = [Some(Grant { id, value, until_ms: now_ms + valid_ms }), replaced];
    }

    /// Uses up the grant with an id.
    pub fn take(&mut self, id: u32, stage: &Stage) -> Option<T> {
        let grant = self.0.iter_mut().find_map(|grant| grant.take_if(|grant| grant.id == id))?;
        // The grant may have been stalled on its way down, and the request on its way up.
        (stage.now_ms <= grant.until_ms + 2 * stage.lag_ms()).then_some(grant.value)
    }
}
