//! One unbroken stretch of a node's lease. Every scene and player that the node has belongs to a term, and
//! goes with it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{Cmd, FromRedisValue};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Trouble;
use super::post::Postbox;
use super::seats::Seats;
use super::valkey::Line;
use crate::lock;

pub(crate) struct Term {
    /// The node's id, which no other term has.
    pub id: u64,
    /// When the node must have stopped, on its own clock.
    deadline: Mutex<Instant>,
    pub over: CancellationToken,
    /// Valkey ended it before its time, so Valkey's data or its clock has jumped.
    pub(super) was_cut_short: AtomicBool,
    /// The highest count that Valkey has given.
    pub(super) seen: AtomicU64,
    /// The number of the last mail that has been taken.
    pub(super) read: AtomicU64,
    pub(super) line: Arc<Line>,
    pub(super) postbox: Postbox,
    pub(super) seats: Seats,
    /// Those of the events that some subscriber wants.
    pub(super) topics: Mutex<HashSet<u32>>,
}

/// How long a node may act after asking for a renewal. The rest is for clocks that drift and a tick that has begun.
pub(super) fn usable(lease: Duration) -> Duration {
    lease * 6 / 7
}

impl Term {
    pub(super) fn new(id: u64, deadline: Instant, line: Arc<Line>, postbox: Postbox) -> Self {
        Self {
            id,
            deadline: Mutex::new(deadline),
            over: CancellationToken::new(),
            was_cut_short: false.into(),
            seen: 0.into(),
            read: 0.into(),
            line,
            postbox,
            seats: Seats::default(),
            topics: Mutex::default(),
        }
    }

    /// Once this is false it stays so. It reads the clock, since a process that was paused may get here before
    /// any timer has fired.
    pub fn holds(&self) -> bool {
        if Instant::now() >= self.deadline() {
            self.over.cancel();
        }
        !self.over.is_cancelled()
    }

    pub(super) fn deadline(&self) -> Instant {
        *lock(&self.deadline)
    }

    pub(super) fn extend(&self, deadline: Instant) {
        if self.holds() {
            *lock(&self.deadline) = deadline;
        }
    }

    /// A call that only a node with a lease may make, for its arguments to be added.
    pub(super) fn operation(&self, name: &str) -> Cmd {
        let mut call = self.line.valkey.operation(name);
        call.arg(self.id).arg(self.seen.load(Relaxed));
        call
    }

    pub(super) async fn call<T: FromRedisValue>(
        &self,
        line: &Line,
        call: &Cmd,
    ) -> Result<T, Trouble> {
        if !self.holds() {
            return Err(Trouble::Gone);
        }
        let answer = line.query::<(u64, T)>(call).await;
        if matches!(answer, Err(Trouble::Gone)) && self.holds() {
            self.was_cut_short.store(true, Relaxed);
            self.over.cancel();
        }
        let (count, answer) = answer?;
        self.seen.fetch_max(count, Relaxed);
        Ok(answer)
    }
}
