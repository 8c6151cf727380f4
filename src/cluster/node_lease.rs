//! A node's lease, from one join until it expires or the node leaves. Every scene and player on the
//! node belongs to one such lease, and is given up when that ends.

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
    /// The node's id. Each lease has a different one.
    pub id: u64,
    /// When the node must stop its scenes unless the lease is renewed, on the node's own clock.
    deadline: Mutex<Instant>,
    pub ended: CancellationToken,
    /// Whether Valkey ended the lease early. That means Valkey lost data, or its clock jumped.
    pub(super) was_cut_short: AtomicBool,
    /// The highest count that Valkey has returned. Each call sends it back, so that Valkey can
    /// detect lost data.
    pub(super) highest_count: AtomicU64,
    /// The number of the last incoming message that has been read.
    pub(super) read: AtomicU64,
    pub(super) connection: Arc<ValkeyConnection>,
    pub(super) outgoing_queue: OutgoingQueue,
    pub(super) player_leases: PlayerLeases,
    /// The event topics that some subscriber wants.
    pub(super) topics: Mutex<HashSet<u32>>,
}

/// How long a node may act after it asks for a renewal. The rest of the lease is a margin for clock
/// drift, and for a tick that has already started.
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

    /// Whether the lease is still valid. Once false, it stays false. It reads the clock, because a
    /// process that was paused may get here before any timer has fired.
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

    /// Starts a script call that needs a lease. The caller adds the remaining arguments.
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
