//! Pacing. A write costs far more than its bytes, so under load a client's frames wait and share one.
//!
//! The frames themselves are what they would have been, each with its own tick's time.

use crate::table::PlayerKey;
use std::collections::VecDeque;

/// More than this fills a write well enough, and is not held.
const MAX_HELD_BYTES: usize = 16 << 10;

/// What a scene's last tick sent, and what it held back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Pacing {
    /// How many clients were sent something.
    pub writes: usize,
    /// Whether any still have news waiting.
    pub is_holding: bool,
    /// The longest that any of what was sent had waited.
    pub delay_ms: u64,
}

/// One client's frames that are waiting.
#[derive(Debug, Default)]
pub(super) struct HeldFrames {
    pub held: Vec<u8>,
    since_ms: u64,
    /// The time of the last tick in which it had news that cannot wait.
    pub urgent_ms: u64,
}

#[derive(Debug, Default)]
pub(super) struct Pacer {
    /// How many writes a tick should make. With none, nothing waits.
    pub quota: Option<usize>,
    pub last: Pacing,
    /// Watchers and when their mail began to wait, oldest first. Some have been sent it since.
    waiting: VecDeque<(PlayerKey, u64)>,
    now_ms: u64,
}

impl Pacer {
    pub fn begin(&mut self, now_ms: u64) {
        (self.now_ms, self.last) = (now_ms, Pacing::default());
    }

    #[inline]
    pub fn deliver(
        &mut self,
        key: PlayerKey,
        waiting: &mut HeldFrames,
        frames: &[u8],
        send: &mut impl FnMut(PlayerKey, &[u8]),
    ) {
        if frames.is_empty() {
            return;
        }
        let waits = self.quota.is_some()
            && waiting.urgent_ms != self.now_ms
            && waiting.held.len() + frames.len() <= MAX_HELD_BYTES;
        if waiting.held.is_empty() {
            if !waits {
                self.last.writes += 1;
                return send(key, frames);
            }
            waiting.since_ms = self.now_ms;
            self.waiting.push_back((key, self.now_ms));
        }
        waiting.held.extend_from_slice(frames);
        if !waits {
            self.release(key, waiting, send);
        }
    }

    pub fn release(
        &mut self,
        key: PlayerKey,
        waiting: &mut HeldFrames,
        send: &mut impl FnMut(PlayerKey, &[u8]),
    ) {
        send(key, &waiting.held);
        self.last.writes += 1;
        self.last.delay_ms = self.last.delay_ms.max(self.now_ms - waiting.since_ms);
        waiting.held.clear();
        waiting.held.shrink_to(if self.quota.is_some() { MAX_HELD_BYTES } else { 0 });
    }

    /// The writes to make in this tick, in all. Fewer would leave so many to fall due together that the
    /// tick which met them would run late.
    pub fn share(&self, ticks_to_wait: u64) -> usize {
        let least = self.waiting.len().div_ceil(ticks_to_wait as usize + 1);
        self.quota.unwrap_or(usize::MAX).max(least)
    }

    /// The watcher that has waited longest, if it is due or the `share` has room for it.
    pub fn next_due(&mut self, share: usize, patience_ms: u64) -> Option<(PlayerKey, u64)> {
        let (has_room, now_ms) = (self.last.writes < share, self.now_ms);
        let due = self
            .waiting
            .pop_front_if(|(_, since_ms)| has_room || *since_ms + patience_ms <= now_ms);
        self.last.is_holding = !self.waiting.is_empty();
        due
    }
}

impl HeldFrames {
    pub fn has_waited_since(&self, since_ms: u64) -> bool {
        !self.held.is_empty() && self.since_ms == since_ms
    }
}
