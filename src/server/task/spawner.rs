//! Creates the task of a scene, with its queues.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Ticker;
use super::batches::Batches;
use super::connections::Porter;
use super::handle::{Handle, Tenure};
use super::report::Reporter;
use super::spectators::Gallery;
use super::tick_timer::TickSchedule;
use super::transfers::Courier;
use crate::net::{Dispatch, Inbox};
use crate::proto::control::{Command, SceneInfo};
use crate::record::{Archive, LiveScene};
use crate::scene::Scene;
use crate::server::event_log::Log;
use crate::server::hook::Hooks;
use crate::server::metrics::Registry;
use crate::server::scenes::table::SceneTable;
use crate::server::storage::Storage;
use crate::store::Deed;

/// The most inputs waiting for one scene. When it is full, connections wait and are not read.
const QUEUE_LENGTH: usize = 1 << 16;

const MAX_WAITING_BATCHES: usize = 1024;

const MAX_WAITING_WATCHERS: usize = 32;

/// How a scene comes to run.
pub(in crate::server) struct Birth {
    /// The scene of the config that it is, or is an instance of.
    pub template: String,
    /// What the store has for it. Without this, it asks.
    pub stored: Option<Vec<Command>>,
    /// The unit id that it was made after.
    pub last_id: u32,
    /// Why it starts afresh, if it has run before.
    pub why: Option<String>,
    pub tenure: Option<Tenure>,
}

impl Birth {
    pub fn new(template: &str) -> Self {
        Self { template: template.into(), stored: None, last_id: 0, why: None, tenure: None }
    }
}

/// What is needed to start a scene's task. Each task gets only the parts that it uses.
pub(in crate::server) struct TaskSpawner {
    /// The runtime that scenes and connections run on.
    pub runtime: tokio::runtime::Handle,
    pub tasks: TaskTracker,
    pub last_tick: CancellationToken,
    pub cores: usize,
    pub schedule: TickSchedule,
    /// This node's name, or empty outside a cluster.
    pub node_name: String,
    pub storage: Storage,
    pub archive: Option<Arc<Archive>>,
    pub log: Arc<Log>,
    pub hooks: Arc<Hooks>,
    pub metrics: Arc<Registry>,
}

impl TaskSpawner {
    /// Starts a scene's task.
    pub fn spawn(&self, scene: Scene, birth: Birth, table: &Arc<SceneTable>) -> Arc<Handle> {
        // The caller may be on the admin listener's thread.
        let _runtime = self.runtime.enter();
        let name = scene.settings().name.clone();
        let Birth { template, stored, last_id, why, tenure } = birth;
        let is_instance = template != name;
        let ((sender, inputs), (jobs, queue)) =
            (mpsc::channel(QUEUE_LENGTH), mpsc::channel(MAX_WAITING_BATCHES));
        let (inbox, (watchers, waiting)) =
            (Inbox::new(&name, sender), mpsc::channel(MAX_WAITING_WATCHERS));
        let info = SceneInfo {
            name: name.clone(),
            template: if is_instance { template.clone() } else { String::new() },
            node: self.node_name.clone(),
            units: scene.unit_count() as u32,
            ..SceneInfo::default()
        };
        let courier = Courier::new(
            &table.directory,
            self.storage
                .cluster
                .clone()
                .zip(tenure.as_ref().map(|tenure| Arc::clone(&tenure.term))),
        );
        let deed = Deed {
            scene: Arc::clone(&inbox.name),
            fence: tenure.as_ref().map_or(0, |tenure| tenure.deed.fence),
        };
        let handle = Arc::new(Handle {
            jobs,
            inbox: Arc::clone(&inbox),
            watchers,
            details: scene.details(),
            map: scene.map(),
            state: Mutex::new((info, Instant::now())),
            orders: Mutex::default(),
            tenure,
        });
        // Instances come and go under any names, and would leave their metrics behind.
        let label = if is_instance { format!("{template}/*") } else { name };

        let metronome = self.schedule.timer(scene.settings().tick_rate);
        let dispatch = Dispatch::new(self.cores);
        let mut ticker = Ticker {
            scene: LiveScene::new(scene),
            template,
            is_instance,
            born: Instant::now(),
            stop: self.last_tick.child_token(),
            handle: Arc::clone(&handle),
            table: Arc::clone(table),
            storage: self.storage.clone(),
            archive: self.archive.clone(),
            log: Arc::clone(&self.log),
            hooks: Arc::clone(&self.hooks),
            store: self.storage.store.clone().filter(|_| !is_instance).map(|store| (store, deed)),
            reserved_id: last_id,
            porter: Porter::new(inbox, courier, dispatch),
            inputs,
            batches: Batches::new(queue),
            gallery: Gallery::new(waiting),
            reporter: Reporter::new(self.metrics.scene(&label), Arc::clone(&self.metrics.net)),
            hook: None,
            ending: None,
            has_let_go: false,
            restarted: why,
        };
        let to_load = (ticker.store.is_some() && stored.is_none()).then_some(last_id);
        if to_load.is_none() {
            ticker.set_up(last_id, stored);
        }
        table.directory.open(&handle.inbox);
        self.tasks.spawn(ticker.run(metronome, to_load));
        handle
    }
}
