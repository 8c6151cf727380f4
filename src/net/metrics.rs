//! The metrics of client connections.

use std::collections::HashMap;

use metrics::{Counter, Gauge};

use crate::proto::closed::Reason;

pub(crate) struct NetMetrics {
    pub connections: Gauge,
    pub requests: Counter,
    pub received_bytes: Counter,
    pub socket_writes: Counter,
    pub sent_bytes: Counter,
    pub closed: HashMap<Reason, Counter>,
    pub limit_hits: HashMap<&'static str, Counter>,
}

impl NetMetrics {
    /// Counts one hit of the named limit.
    pub fn hit(&self, limit: &str) {
        if let Some(counter) = self.limit_hits.get(limit) {
            counter.increment(1);
        }
    }
}
