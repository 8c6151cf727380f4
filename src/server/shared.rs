//! What a server's tasks share.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Status;
use tracing::level_filters::LevelFilter;

use super::Hooks;
use super::events::Log;
use super::handle::Handle;
use super::metrics::Registry;
use super::peers::Peers;
use super::ticker::{self, Birth};
use crate::cluster::Cluster;
use crate::config::{Limits, Origin};
use crate::lock;
use crate::net::{Directory, no_scene};
use crate::proto::control::ServerInfo;
use crate::record::Archive;
use crate::scene::{Scene, Settings};
use crate::store::Store;
use crate::terrain::Terrain;

pub(super) struct Shared {
    /// Without its counts.
    pub info: ServerInfo,
    pub directory: Arc<Directory>,
    /// Those that run here, and are not ending.
    pub scenes: Mutex<BTreeMap<String, Arc<Handle>>>,
    /// Those of the config. Lock it after `scenes`.
    pub templates: Mutex<BTreeMap<String, (Settings, Arc<Terrain>)>>,
    pub limits: Limits,
    pub config: Option<Origin>,
    pub log_level: watch::Sender<LevelFilter>,
    pub archive: Option<Arc<Archive>>,
    pub store: Option<Arc<Store>>,
    pub cluster: Option<Arc<Cluster>>,
    pub peers: Peers,
    pub log: Arc<Log>,
    pub subscribers: Arc<Semaphore>,
    pub hooks: Box<Hooks>,
    pub registry: Arc<Registry>,
    /// Bounds the threads, and the memory, that searches and new scenes take from the ticks.
    pub workers: Semaphore,
    pub cores: usize,
    /// What the scenes' ticks are timed from, and how many scenes have been started.
    pub origin: tokio::time::Instant,
    pub started: AtomicU32,
    /// Where scenes and connections run.
    pub runtime: tokio::runtime::Handle,
    pub tickers: TaskTracker,
    /// The stages of a shutdown, in order. The last brings the others with it.
    pub draining: CancellationToken,
    pub last_tick: CancellationToken,
    pub stop: CancellationToken,
}

pub(super) fn stopping() -> Status {
    Status::unavailable(
        "the scene has ended or moved, or cannot run, or the server is stopping; its log says which",
    )
}

impl Shared {
    pub async fn off_the_tick<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Status> {
        let _permit = self.workers.acquire().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| stopping())
    }

    /// Why nothing can be stored, while that is so.
    pub fn store_trouble(&self) -> Option<String> {
        let cut_off = self.cluster.as_ref().and_then(|cluster| cluster.trouble());
        cut_off.map(|trouble| trouble.to_string()).or_else(|| self.store.as_ref()?.trouble())
    }

    pub fn template(&self, name: &str) -> Result<(Settings, Arc<Terrain>), Status> {
        let template = lock(&self.templates).get(name).cloned();
        template.ok_or_else(|| Status::not_found(no_scene(name) + " in the config"))
    }

    /// Builds a scene from the config, and starts it.
    pub async fn open(self: &Arc<Self>, name: &str, birth: Birth) -> Result<Arc<Handle>, Status> {
        let ((settings, map), last_id) = (self.template(&birth.template)?, birth.last_id);
        let settings = Settings { name: name.into(), ..settings };
        let scene = self.off_the_tick(move || Scene::after(last_id, settings, map)).await?;
        let mut scene = scene.map_err(|error| Status::internal(error.to_string()))?;
        let (mut scenes, limit) = (lock(&self.scenes), self.limits.scenes);
        if scenes.contains_key(name) {
            return Err(name_is_taken(name));
        } else if scenes.len() >= limit && name != birth.template {
            self.registry.net.hit("scenes");
            return Err(Status::resource_exhausted(format!(
                "the server is at its limits.scenes of {limit}"
            )));
        } else if self.last_tick.is_cancelled() {
            return Err(stopping());
        }
        // There may have been a reload meanwhile.
        let (settings, _) = self.template(&birth.template)?;
        scene.retune(&settings.rules, settings.validation);
        Ok(Arc::clone(scenes.entry(name.into()).or_insert(ticker::start(scene, birth, self))))
    }

    /// Sends nothing new to a scene. Returns whether it was open.
    pub fn close(&self, handle: &Arc<Handle>) -> bool {
        let (mut scenes, name) = (lock(&self.scenes), &*handle.inbox.name);
        let is_open = scenes.get(name).is_some_and(|open| Arc::ptr_eq(open, handle));
        if is_open {
            scenes.remove(name);
            self.directory.close(name);
        }
        is_open
    }

    pub fn handles(&self) -> Vec<Arc<Handle>> {
        lock(&self.scenes).values().cloned().collect()
    }
}

pub(super) fn name_is_taken(name: &str) -> Status {
    Status::already_exists(format!("there is a scene {name:?} already"))
}
