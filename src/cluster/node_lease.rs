//! One unbroken stretch of a node's lease. Every scene and player that the node has belongs to a term, and
//! goes with it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{Cmd, FromRedisValue};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::ClusterError;
use super::outgoing::OutgoingQueue;
use super::player_leases::PlayerLeases;
use super::valkey::ValkeyConnection;
use crate::lock;

pub(crate) struct NodeLease {
    /// The node's id, which no other term has.
    pub id: u64,
    /// When the node must have stopped, on its own clock.
    deadline: Mutex<Instant>,
    pub ended: CancellationToken,
    /// Valkey ended it before its time, so Valkey's data or its clock has jumped.
    pub(super) was_cut_short: AtomicBool,
    /// The highest count that Valkey has given.
    pub(super) highest_count: AtomicU64,
    /// The number of the last mail that has been taken.
    pub(super) read: AtomicU64,
    pub(super) connection: Arc<ValkeyConnection>,
    pub(super) outgoing_queue: OutgoingQueue,
    pub(super) player_leases: PlayerLeases,
    /// Those of the events that some subscriber wants.
    pub(super) topics: Mutex<HashSet<u32>>,
}

/// How long a node may act after asking for a renewal. The rest is for clocks that drift and a tick that has begun.
pub(super) fn usable(lease: Duration) -> Duration {
    lease * 6 / 7
}

impl NodeLease {
    pub(super) fn new(
        id: u64,
        deadline: Instant,
        connection: Arc<ValkeyConnection>,
        outgoing_queue: OutgoingQueue,
    ) -> Self {
        Self {
            id,
            deadline: Mutex::new(deadline),
            ended: CancellationToken::new(),
            was_cut_short: false.into(),
            highest_count: 0.into(),
            read: 0.into(),
            connection,
            outgoing_queue,
            player_leases: PlayerLeases::default(),
            topics: Mutex::default(),
        }
    }

    /// Once this is false it stays so. It reads the clock, since a process that was paused may get here before
    /// any timer has fired.
    pub fn is_valid(&self) -> bool {
        if Instant::now() >= self.deadline() {
            self.ended.cancel();
        }
        !self.ended.is_cancelled()
    }

    pub(super) fn deadline(&self) -> Instant {
        *lock(&self.deadline)
    }

    pub(super) fn extend(&self, deadline: Instant) {
        if self.is_valid() {
            *lock(&self.deadline) = deadline;
        }
    }

    /// A call that only a node with a lease may make, for its arguments to be added.
    pub(super) fn operation(&self, name: &str) -> Cmd {
        let mut call = self.connection.valkey.operation(name);
        call.arg(self.id).arg(self.highest_count.load(Relaxed));
        call
    }

    pub(super) async fn call<T: FromRedisValue>(
        &self,
        connection: &ValkeyConnection,
        call: &Cmd,
    ) -> Result<T, ClusterError> {
        if !self.is_valid() {
            return Err(ClusterError::LeaseLost);
        }
        let answer = connection.query::<(u64, T)>(call).await;
        if matches!(answer, Err(ClusterError::LeaseLost)) && self.is_valid() {
            self.was_cut_short.store(true, Relaxed);
            self.ended.cancel();
        }
        let (count, answer) = answer?;
        self.highest_count.fetch_max(count, Relaxed);
        Ok(answer)
    }
}
