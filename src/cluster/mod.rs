//! Several nodes as one world. Valkey decides everything that two nodes could disagree on, in the script
//! under `lua/`, and this module is the only one that talks to it. docs/cluster.md is the guide.

mod catalog;
mod import;
mod incoming;
mod node_lease;
mod outgoing;
mod player_leases;
mod renewal;
mod stream;
mod tickets;
mod valkey;
mod valkey_store;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use metrics::Counter;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::proto::control::NodeInfo;
use crate::{config, lock};
pub(crate) use catalog::{AssignResult, Node};
pub(crate) use import::{Imported, import};
pub(crate) use incoming::{Incoming, IncomingReader};
pub(crate) use node_lease::NodeLease;
pub(crate) use player_leases::{PlayerLease, TransitLease};
pub(crate) use stream::{Stream, StreamError};
pub(crate) use tickets::{Redirect, TICKET_LIFE};
pub(crate) use valkey::ClusterError;
use valkey::{Valkey, ValkeyConnection};
pub(crate) use valkey_store::ValkeyStore;

/// How long after a failed call it is made again.
const RETRY: Duration = Duration::from_millis(100);

/// What a node tells the cluster of itself.
pub(crate) struct Profile {
    pub info: NodeInfo,
    /// The scenes of its config.
    pub templates: Vec<String>,
    pub max_scenes: usize,
    pub event_bytes: usize,
}

/// This node's place in a cluster.
pub(crate) struct Cluster {
    pub settings: config::Cluster,
    pub node: Profile,
    /// Cancelled once the node is to take no more scenes.
    pub draining: CancellationToken,
    connection: Arc<ValkeyConnection>,
    /// Tells this run of the node from any other, and counts its tries at joining.
    process: u64,
    joins: AtomicU64,
    /// The latest, which may be over.
    node_lease: Mutex<Option<Arc<NodeLease>>>,
    /// Why the last renewal failed.
    renewal_error: Mutex<Option<ClusterError>>,
    runtime: Option<Runtime>,
}

impl Cluster {
    /// It does not connect yet. `calls` count those that fail and those that do not.
    pub fn new(
        settings: config::Cluster,
        node: Profile,
        calls: [Counter; 2],
    ) -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("cluster")
            .enable_all()
            .build()?;
        Ok(Self {
            connection: Arc::new(ValkeyConnection::new(&Valkey::new(
                &settings,
                runtime.handle().clone(),
                calls,
            ))),
            settings,
            node,
            draining: CancellationToken::new(),
            process: fastrand::u64(..),
            joins: 0.into(),
            node_lease: Mutex::default(),
            renewal_error: Mutex::default(),
            runtime: Some(runtime),
        })
    }

    /// The cluster's own thread, which no scene can hold up.
    pub fn runtime(&self) -> &tokio::runtime::Handle {
        &self.connection.valkey.runtime
    }

    /// The term that the node is in, if it has a lease.
    pub fn node_lease(&self) -> Option<Arc<NodeLease>> {
        lock(&self.node_lease).clone().filter(|node_lease| node_lease.is_valid())
    }

    /// Why new work is refused, while it is.
    pub fn last_error(&self) -> Option<ClusterError> {
        let error = lock(&self.renewal_error).clone();
        error.or_else(|| self.node_lease().is_none().then_some(ClusterError::LeaseLost))
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// The settings of Valkey's that can lose acknowledged writes, as far as it will say.
    pub async fn durability_warnings(&self) -> Vec<&'static str> {
        let info: String = self.connection.query(&redis::cmd("INFO")).await.unwrap_or_default();
        let value = |name: &str| info.lines().find_map(|connection| connection.strip_prefix(name));
        let evicts = value("maxmemory_policy:").is_some_and(|policy| policy != "noeviction")
            && value("maxmemory:") != Some("0");
        let durability_warnings = [
            (
                value("aof_enabled:") == Some("0"),
                "Valkey has no `appendonly yes`, so a crash of it loses what was stored",
            ),
            (evicts, "Valkey may evict this world's keys; set `maxmemory-policy noeviction`"),
        ];
        durability_warnings
            .into_iter()
            .filter_map(|(applies, risk)| applies.then_some(risk))
            .collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // An ordinary drop would block, which a task may not.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
