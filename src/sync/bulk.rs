//! Shares out *bulk data*: terrain, large sets of obstacles, and the Enters of a heavy view.
//!
//! A little of each is always sent at once. For more, clients take turns, and each tick has an allowance of bytes. A
//! client that has not read its last portion gets no turn, so its data waits here at no cost and not in a send queue.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::table::{PlayerKey, Table};

/// The allowance of a scene, unless a server gives it another.
pub(crate) const DEFAULT_BYTES_A_SECOND: u32 = 100_000_000;
/// The sizes of one client's portion. It is small when many are waiting, so that each turn comes round soon.
const LEAST_PORTION: usize = 32 << 10;
const MOST_PORTION: usize = 128 << 10;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Client {
    /// Whether it has bulk data to come.
    is_waiting: bool,
    is_queued: bool,
    is_congested: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bulk {
    bytes_a_second: u32,
    /// What is left of this tick's allowance. An event cannot be split, so a large one leaves a debt for the next tick.
    left: i64,
    allowance: i64,
    portion: usize,
    /// How many of the queue's first clients have not had a turn in this tick.
    turns_left: usize,
    queue: VecDeque<PlayerKey>,
    clients: Table<PlayerKey, Client>,
}

impl Bulk {
    pub fn new() -> Self {
        Self {
            bytes_a_second: DEFAULT_BYTES_A_SECOND,
            left: 0,
            allowance: 0,
            portion: MOST_PORTION,
            turns_left: 0,
            queue: VecDeque::new(),
            clients: Table::default(),
        }
    }

    pub fn set_rate(&mut self, bytes_a_second: u32) {
        self.bytes_a_second = bytes_a_second;
    }

    /// Starts a tick's turns.
    pub fn begin(&mut self, period_ms: u64) {
        let bytes = (u64::from(self.bytes_a_second) * period_ms / 1000).max(1) as i64;
        self.left = self.left.min(0) + bytes;
        (self.allowance, self.turns_left) = (self.left, self.queue.len());
        self.portion = (bytes as usize / self.turns_left.max(1)).clamp(LEAST_PORTION, MOST_PORTION);
    }

    /// Forgets what was known about the last connection of a player.
    pub fn reset(&mut self, key: PlayerKey) {
        let client = self.clients.entry(key);
        (client.is_waiting, client.is_congested) = (false, false);
    }

    /// Says whether a client has left many bytes unread.
    pub fn set_congested(&mut self, key: PlayerKey, is_congested: bool) {
        self.clients.entry(key).is_congested = is_congested;
        self.enqueue(key);
    }

    /// Has a client given a turn.
    pub fn wait(&mut self, key: PlayerKey) {
        self.clients.entry(key).is_waiting = true;
        self.enqueue(key);
    }

    fn enqueue(&mut self, key: PlayerKey) {
        let client = &mut self.clients[key];
        if client.is_waiting
            && !client.is_congested
            && !std::mem::replace(&mut client.is_queued, true)
        {
            self.queue.push_back(key);
        }
    }

    pub fn is_waiting(&self, key: PlayerKey) -> bool {
        self.clients.get(key).is_some_and(|client| client.is_waiting)
    }

    /// The next client to serve in this tick, with its portion. If that is not enough, it must [`wait`](Self::wait) again.
    pub fn next_turn(&mut self) -> Option<(PlayerKey, usize)> {
        while self.left > 0 && self.turns_left > 0 {
            self.turns_left -= 1;
            let key = self.queue.pop_front()?;
            let client = &mut self.clients[key];
            client.is_queued = false;
            if !client.is_congested && std::mem::take(&mut client.is_waiting) {
                return Some((key, self.portion));
            }
        }
        None
    }

    /// One of some equal parts of what the turns have left over.
    pub fn leftover(&self, parts: usize) -> i64 {
        self.left / parts.max(1) as i64
    }

    /// How much of a `leftover` a client may be sent out of turn.
    #[inline]
    pub fn spare(&self, key: PlayerKey, leftover: i64) -> usize {
        let has_to_wait = self.clients.get(key).is_some_and(|it| it.is_waiting || it.is_congested);
        if has_to_wait { 0 } else { (leftover.max(0) as usize).min(MOST_PORTION) }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.left -= bytes as i64;
    }

    /// Takes account of the leftovers. `bytes` is negative if they gave back more than they spent.
    pub fn spend_leftover(&mut self, bytes: i64) {
        self.left -= bytes;
    }

    /// Whether the last tick's allowance was too small for the clients that could take more.
    pub fn is_exhausted(&self) -> bool {
        self.left <= 0 && !self.queue.is_empty()
    }

    /// Whether the last tick sent more than one small portion, or would have liked to.
    pub fn is_busy(&self) -> bool {
        self.is_exhausted() || self.allowance - self.left > LEAST_PORTION as i64
    }
}
