//! Several nodes as one world. Valkey decides everything that two nodes could disagree on, in the script
//! under `lua/`, and this module is the only one that talks to it. docs/cluster.md is the guide.

mod import;
mod keeper;
mod mail;
mod post;
mod roster;
mod seats;
mod stream;
mod term;
mod tickets;
mod valkey;
mod vault;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use metrics::Counter;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::proto::control::NodeInfo;
use crate::{config, lock};
pub(crate) use import::{Imported, import};
pub(crate) use mail::{Mail, Mailbox};
pub(crate) use roster::{Node, Placing};
pub(crate) use seats::{Seat, TransitLease};
pub(crate) use stream::{Stream, StreamError};
pub(crate) use term::Term;
pub(crate) use tickets::{Redirect, TICKET_LIFE};
pub(crate) use valkey::Trouble;
use valkey::{Line, Valkey};
pub(crate) use vault::Vault;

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
    line: Arc<Line>,
    /// Tells this run of the node from any other, and counts its tries at joining.
    process: u64,
    joins: AtomicU64,
    /// The latest, which may be over.
    term: Mutex<Option<Arc<Term>>>,
    /// Why the last renewal failed.
    trouble: Mutex<Option<Trouble>>,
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
            line: Arc::new(Line::new(&Valkey::new(&settings, runtime.handle().clone(), calls))),
            settings,
            node,
            draining: CancellationToken::new(),
            process: fastrand::u64(..),
            joins: 0.into(),
            term: Mutex::default(),
            trouble: Mutex::default(),
            runtime: Some(runtime),
        })
    }

    /// The cluster's own thread, which no scene can hold up.
    pub fn runtime(&self) -> &tokio::runtime::Handle {
        &self.line.valkey.runtime
    }

    /// The term that the node is in, if it has a lease.
    pub fn term(&self) -> Option<Arc<Term>> {
        lock(&self.term).clone().filter(|term| term.holds())
    }

    /// Why new work is refused, while it is.
    pub fn trouble(&self) -> Option<Trouble> {
        let trouble = lock(&self.trouble).clone();
        trouble.or_else(|| self.term().is_none().then_some(Trouble::Gone))
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// The settings of Valkey's that can lose acknowledged writes, as far as it will say.
    pub async fn risks(&self) -> Vec<&'static str> {
        let info: String = self.line.query(&redis::cmd("INFO")).await.unwrap_or_default();
        let value = |name: &str| info.lines().find_map(|line| line.strip_prefix(name));
        let evicts = value("maxmemory_policy:").is_some_and(|policy| policy != "noeviction")
            && value("maxmemory:") != Some("0");
        let risks = [
            (
                value("aof_enabled:") == Some("0"),
                "Valkey has no `appendonly yes`, so a crash of it loses what was stored",
            ),
            (evicts, "Valkey may evict this world's keys; set `maxmemory-policy noeviction`"),
        ];
        risks.into_iter().filter_map(|(is_so, risk)| is_so.then_some(risk)).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // An ordinary drop would block, which a task may not.
        if let Some(runtime) = self.runtime.take() { runtime.shutdown_background(); }
    }
}
