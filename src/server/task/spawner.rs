//! Creates the task of a scene, with its queues.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::SceneTask;
use super::batches::Batches;
use super::bulk_share::{BulkPool, BulkShare};
use super::clock::SceneClock;
use super::connections::SceneConnections;
use super::empty_timer::EmptyTimer;
use super::handle::{Ground, SceneHandle, SceneLease};
use super::recovery::{Cause, Recovered};
use super::report::Reporter;
use super::restart::FirstStart;
use super::snapshots::SnapshotSaver;
use super::spectators::Spectators;
use super::tick_timer::TickSchedule;
use super::transfers::TransferRouter;
use crate::net::Inbox;
use crate::proto::control::SceneInfo;
use crate::record::{Archive, LiveScene};
use crate::scene::{Scene, StoredScene};
use crate::server::event_log::EventLog;
use crate::server::hook::Hooks;
use crate::server::metrics::Registry;
use crate::server::scenes::table::SceneTable;
use crate::server::storage::Storage;
use crate::store::Fence;

/// The most inputs that can wait for one scene. When the queue is full, connections wait and their
/// sockets are not read.
const QUEUE_LENGTH: usize = 1 << 16;

const MAX_WAITING_BATCHES: usize = 1024;

const MAX_WAITING_WATCHERS: usize = 32;

/// Where a scene's state comes from.
pub(in crate::server) enum Source {
    /// It has none, as a new instance.
    Nothing,
    /// It has been read as the server started.
    Stored(StoredScene),
    Snapshot(Box<Recovered>),
    /// The task loads it from the cluster. If it `is_carried`, its last node has stopped it at its snapshot.
    Cluster {
        is_carried: bool,
    },
}

/// What a scene's task is started with.
pub(in crate::server) struct StartParams {
    /// The name of the configured scene that this scene is built from.
    pub template: String,
    pub source: Source,
    /// The scene's unit ids start after this one.
    pub last_id: u32,
    /// Why the scene is starting again, if it has run before.
    pub why: Option<String>,
    pub scene_lease: Option<SceneLease>,
}

impl StartParams {
    pub fn new(template: &str) -> Self {
        Self {
            template: template.into(),
            source: Source::Nothing,
            last_id: 0,
            why: None,
            scene_lease: None,
        }
    }
}

/// What is needed to start a scene's task. Each task gets only the parts that it uses.
pub(in crate::server) struct TaskSpawner {
    /// The runtime that scenes and connections run on.
    pub runtime: tokio::runtime::Handle,
    pub tasks: TaskTracker,
    pub last_tick: CancellationToken,
    pub schedule: TickSchedule,
    pub bulk_pool: Arc<BulkPool>,
    /// This node's name, or empty outside a cluster.
    pub node_name: String,
    pub storage: Storage,
    pub snapshot_period: Option<Duration>,
    pub archive: Option<Arc<Archive>>,
    pub log: Arc<EventLog>,
    pub hooks: Arc<Hooks>,
    pub metrics: Arc<Registry>,
}

impl TaskSpawner {
    /// Starts a scene's task.
    pub fn spawn(
        &self,
        scene: Scene,
        params: StartParams,
        table: &Arc<SceneTable>,
    ) -> Arc<SceneHandle> {
        // The caller may be on the admin listener's thread.
        let _runtime = self.runtime.enter();
        let name = scene.settings().name.clone();
        let StartParams { template, source, last_id, why, scene_lease } = params;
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
        let router = TransferRouter::new(
            &table.directory,
            self.storage
                .cluster
                .clone()
                .zip(scene_lease.as_ref().map(|scene_lease| Arc::clone(&scene_lease.node_lease))),
        );
        let fence = Fence {
            scene: Arc::clone(&inbox.name),
            number: scene_lease.as_ref().map_or(0, |scene_lease| scene_lease.fence.number),
        };
        let handle = Arc::new(SceneHandle {
            jobs,
            inbox: Arc::clone(&inbox),
            watchers,
            ground: Ground::of(&scene).into(),
            state: Mutex::new((info, Instant::now())),
            thread_time: Mutex::default(),
            pending: Mutex::default(),
            scene_lease,
        });
        // All instances of a scene share one label. Their names are arbitrary, so each would
        // otherwise leave its own metrics behind forever.
        let label = if is_instance { format!("{template}/*") } else { name };

        let timer = self.schedule.timer(scene.settings().tick_rate);
        let store = self.storage.store.clone().map(|store| (store, fence));
        let saver = |store| {
            SnapshotSaver::new(
                store,
                &template,
                self.snapshot_period,
                self.metrics.snapshots.clone(),
            )
        };
        let mut task = SceneTask {
            snapshots: store.clone().map(saver),
            empty_timer: EmptyTimer::new(
                scene.settings().instance_timeout_ms.filter(|_| is_instance),
            ),
            scene: LiveScene::new(scene),
            template,
            is_instance,
            clock: SceneClock::new(),
            stop: self.last_tick.child_token(),
            handle: Arc::clone(&handle),
            table: Arc::clone(table),
            storage: self.storage.clone(),
            archive: self.archive.clone(),
            log: Arc::clone(&self.log),
            hooks: Arc::clone(&self.hooks),
            store: store.filter(|_| !is_instance),
            reserved_id: last_id,
            connections: SceneConnections::new(inbox, router),
            inputs,
            taken_inputs: Default::default(),
            batches: Batches::new(queue),
            bulk_share: BulkShare::new(&self.bulk_pool),
            spectators: Spectators::new(waiting),
            reporter: Reporter::new(self.metrics.scene(&label), Arc::clone(&self.metrics.net)),
            hook: None,
            ending: None,
            has_released_lease: false,
            restarted: why,
        };
        let mut to_load = None;
        match source {
            Source::Nothing => task.set_up(last_id, None),
            Source::Stored(stored) => task.set_up(last_id, Some(stored)),
            Source::Snapshot(recovered) => task.go_on_from(*recovered, Cause::NewServer, None),
            Source::Cluster { is_carried } => to_load = Some(FirstStart { last_id, is_carried }),
        }
        handle.inbox.set_paused(to_load.is_some());
        table.directory.open(&handle.inbox);
        self.tasks.spawn(task.run(timer, to_load));
        handle
    }
}
