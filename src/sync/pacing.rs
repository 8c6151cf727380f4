//! Pacing. A socket write has a high fixed cost, so under load a client's frames are held and then sent in one write.
//!
//! Holding does not change the frames. Each still has the time of its own tick.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::table::PlayerKey;

/// Frames are not held beyond this many bytes, because that is already enough for an efficient write.
const MAX_HELD_BYTES: usize = 16 << 10;
/// The memory that a watcher keeps for its own frames while nothing is held. It is enough for a tick in a crowd.
const KEPT_BYTES: usize = 1 << 10;

/// What a scene's last tick sent, and what it held back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Pacing {
    /// How many clients were sent something.
    pub writes: usize,
    /// Whether any client still has frames that are held.
    pub is_holding: bool,
    /// The longest time for which any of the sent frames had been held.
    pub delay_ms: u64,
}

/// One client's frames that are waiting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct HeldFrames {
    pub held: Vec<u8>,
    since_ms: u64,
    /// The time of the last tick in which the client had an update that must not be held.
    pub urgent_ms: u64,
    /// Set while the frames are on their way out, at the end of a tick.
    #[serde(skip)]
    pub is_released: bool,
}

/// What becomes of a watcher's frames in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Delivery {
    /// It has none, or they have joined others that wait.
    #[default]
    None,
    /// They are the first to wait.
    Held,
    /// It is sent all that is in its [`HeldFrames`].
    Released,
    /// It is sent its tower's frames, and nothing was waiting.
    Shared,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pacer {
    /// How many writes a tick should make. With `None`, no frames are held.
    pub quota: Option<usize>,
    pub last: Pacing,
    /// Watchers with held frames, and when the first of those was held, oldest first. An entry is out of date if its
    /// frames have been sent since.
    waiting: VecDeque<(PlayerKey, u64)>,
    now_ms: u64,
}

impl Pacer {
    pub fn begin(&mut self, now_ms: u64) {
        (self.now_ms, self.last) = (now_ms, Pacing::default());
    }

    /// Notes that a watcher's frames have begun to wait.
    pub fn hold(&mut self, key: PlayerKey) {
        self.waiting.push_back((key, self.now_ms));
    }

    /// Empties frames that have been sent.
    pub fn finish(&mut self, waiting: &mut HeldFrames) {
        self.last.delay_ms = self.last.delay_ms.max(self.now_ms - waiting.since_ms);
        waiting.is_released = false;
        waiting.held.clear();
        waiting.held.shrink_to(if self.quota.is_some() { MAX_HELD_BYTES } else { KEPT_BYTES });
    }

    /// The total number of writes to make in this tick. It can exceed the quota. With fewer writes, so many clients would
    /// reach their deadline together that a later tick would run late.
    pub fn share(&self, ticks_to_wait: u64) -> usize {
        let least = self.waiting.len().div_ceil(ticks_to_wait as usize + 1);
        self.quota.unwrap_or(usize::MAX).max(least)
    }

    /// Takes the watcher that has waited longest, if it has reached its deadline or the tick has made fewer than `share`
    /// writes.
    pub fn next_due(&mut self, share: usize, max_hold_ms: u64) -> Option<(PlayerKey, u64)> {
        let (has_room, now_ms) = (self.last.writes < share, self.now_ms);
        let due = self
            .waiting
            .pop_front_if(|(_, since_ms)| has_room || *since_ms + max_hold_ms <= now_ms);
        self.last.is_holding = !self.waiting.is_empty();
        due
    }
}

impl HeldFrames {
    /// Whether they could wait with `more` bytes added, unless something near has changed.
    #[inline]
    pub fn can_wait(&self, more: usize, now_ms: u64) -> bool {
        self.urgent_ms != now_ms && self.held.len() + more <= MAX_HELD_BYTES
    }

    /// Call it after this tick's frames have been added.
    #[inline]
    pub fn settle(&mut self, was_empty: bool, waits: bool, now_ms: u64) -> Delivery {
        if was_empty {
            self.since_ms = now_ms;
        }
        self.is_released = !waits;
        match (waits, was_empty) {
            (false, _) => Delivery::Released,
            (true, true) => Delivery::Held,
            (true, false) => Delivery::None,
        }
    }

    /// Releases the frames if they are still those that began to wait at a time. Returns whether they are.
    pub fn release(&mut self, since_ms: u64) -> bool {
        let is_due = !self.held.is_empty() && self.since_ms == since_ms && !self.is_released;
        self.is_released |= is_due;
        is_due
    }
}
