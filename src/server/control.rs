//! The control API, as a Rust value. The gRPC service only passes calls on to it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Status;

use super::Games;
use super::batches::{Done, Job};
use super::events::{Log, Subscriber};
use super::handle::Handle;
use super::metrics::Registry;
use super::ticker;
use super::watch::{self, Watcher};
use crate::config::{Limits, Origin};
use crate::lock;
use crate::net::Directory;
use crate::proto::control::failure::Code;
use crate::proto::control::{
    Batch, Failure, Outcome, Outcomes, SceneDetails, SceneInfo, ServerInfo, Subscription,
    WatchRequest,
};
use crate::record::Archive;
use crate::scene::{Scene, Settings};
use crate::store::Store;
use crate::terrain::Terrain;

const MAX_COMMANDS: usize = 10_000;

/// What a server's tasks share.
pub(super) struct Shared {
    /// Without its counts.
    pub info: ServerInfo,
    pub directory: Arc<Directory>,
    pub scenes: Mutex<BTreeMap<String, Arc<Handle>>>,
    /// Those of the config. Lock it after `scenes`.
    pub templates: Mutex<BTreeMap<String, (Settings, Arc<Terrain>)>>,
    pub limits: Limits,
    pub config: Option<Origin>,
    pub log_level: tokio::sync::watch::Sender<tracing::level_filters::LevelFilter>,
    pub archive: Option<Arc<Archive>>,
    pub store: Option<Arc<Store>>,
    pub log: Arc<Log>,
    pub games: Box<Games>,
    pub registry: Arc<Registry>,
    /// Bounds the threads, and the memory, that searches and new scenes take from the ticks.
    pub workers: Semaphore,
    pub cores: usize,
    pub io_uring: bool,
    /// What the scenes' ticks are timed from, and how many scenes have been started.
    pub origin: tokio::time::Instant,
    pub started: std::sync::atomic::AtomicU32,
    /// Where scenes and connections run.
    pub runtime: tokio::runtime::Handle,
    pub tickers: TaskTracker,
    /// The stages of a shutdown, in order. The last brings the others with it.
    pub draining: CancellationToken,
    pub last_tick: CancellationToken,
    pub stop: CancellationToken,
}

pub(super) fn stopping() -> Status {
    Status::unavailable("the scene has ended or broken down, or the server is stopping")
}

pub(super) fn no_scene(name: &str) -> String {
    format!("there is no scene {:?}", name.chars().take(64).collect::<String>())
}

/// Commands a running server from any task. Its methods are those of the gRPC service, which
/// `control.proto` describes.
#[derive(Clone)]
pub struct Control(pub(super) Arc<Shared>);

impl std::fmt::Debug for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Control").finish_non_exhaustive()
    }
}

impl Control {
    fn handle(&self, name: &str) -> Result<Arc<Handle>, Status> {
        let name = if name.is_empty() { &self.0.info.first_scene } else { name };
        lock(&self.0.scenes).get(name).cloned().ok_or_else(|| Status::not_found(no_scene(name)))
    }

    pub(super) async fn off_the_tick<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Status> {
        let _permit = self.0.workers.acquire().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| stopping())
    }

    /// Runs a batch, and returns once whatever it changed is stored.
    pub async fn execute(&self, batch: Batch) -> Result<Outcomes, Status> {
        if batch.commands.len() > MAX_COMMANDS {
            let count = batch.commands.len();
            return Err(Status::invalid_argument(format!(
                "a batch may have {MAX_COMMANDS} commands, and this one has {count}"
            )));
        }

        let (job, answer) = Job::new(batch.commands);
        let handle = self.handle(&batch.scene)?;
        handle.offer(
            &handle.jobs,
            job,
            "1,024 batches are waiting for this scene; send fewer and larger ones",
        )?;
        drop(handle);
        let Done { mut outcomes, mut bytes, time_ms, stored, receipt, paths } =
            answer.await.map_err(|_| stopping())?;
        for (index, query) in paths {
            let outcome = self.off_the_tick(|| query.run()).await?.unwrap_or_else(Outcome::from);
            outcomes[index] = super::batches::fit(outcome, &mut bytes);
        }
        if let Some(receipt) = receipt
            && let Err(trouble) =
                receipt.await.unwrap_or_else(|_| Err("the store has closed".into()))
        {
            let message = format!("this took effect, but is not stored yet: {trouble}");
            let failure = Failure { code: Code::DataLoss.into(), message, refusal: 0 };
            stored.into_iter().for_each(|index| outcomes[index].failure = Some(failure.clone()));
        }
        Ok(Outcomes { outcomes, time_ms })
    }

    /// Starts reading the events of all scenes.
    pub fn subscribe(&self, subscription: Subscription) -> Result<Subscriber, Status> {
        self.0.log.subscribe(subscription, self.0.stop.clone())
    }

    /// Starts reading the frames of a whole scene, or of an area.
    pub fn watch(&self, request: &WatchRequest) -> Result<Watcher, Status> {
        let area = request.area.map(crate::scene::corners).transpose();
        let (seat, watcher) =
            watch::pair(area.map_err(|error| Status::invalid_argument(error.to_string()))?);
        let handle = self.handle(&request.scene)?;
        handle.offer(&handle.watchers, seat, "32 watchers are waiting for this scene")?;
        Ok(watcher)
    }

    /// The server's listeners and traffic.
    pub fn describe_server(&self) -> ServerInfo {
        let [sent_bytes, received_bytes] = self.0.registry.traffic();
        ServerInfo { sent_bytes, received_bytes, ..self.0.info.clone() }
    }

    /// What does not change while a scene runs.
    pub fn describe_scene(&self, name: &str) -> Result<SceneDetails, Status> {
        Ok(self.handle(name)?.details.clone())
    }

    /// A scene's ground, with no obstacles.
    pub fn terrain(&self, scene: &str) -> Result<Arc<Terrain>, Status> {
        Ok(Arc::clone(&self.handle(scene)?.map))
    }

    /// The scenes, in the order of their names.
    pub fn scenes(&self) -> Vec<SceneInfo> {
        lock(&self.0.scenes).values().map(|handle| lock(&handle.state).0.clone()).collect()
    }

    /// Starts an instance of one of the config's scenes.
    pub async fn create_scene(&self, name: &str, template: &str) -> Result<SceneInfo, Status> {
        if !(1..=64).contains(&name.len()) || name.contains(char::is_control) {
            return Err(Status::invalid_argument(
                "a scene's name must be 1 to 64 bytes, with no control characters",
            ));
        }
        let read_template = || {
            lock(&self.0.templates)
                .get(template)
                .cloned()
                .ok_or_else(|| Status::not_found(no_scene(template) + " in the config"))
        };
        let (settings, map) = read_template()?;
        let settings = Settings { name: name.into(), ..settings };
        let scene = self.off_the_tick(|| Scene::new(settings, map)).await?;
        let mut scene = scene.map_err(|error| Status::internal(error.to_string()))?;
        let (mut scenes, limit) = (lock(&self.0.scenes), self.0.limits.scenes);
        if scenes.contains_key(name) {
            return Err(Status::already_exists(format!("there is a scene {name:?} already")));
        } else if scenes.len() >= limit {
            self.0.registry.net.hit("scenes");
            return Err(Status::resource_exhausted(format!(
                "the server is at its limits.scenes of {limit}"
            )));
        } else if self.0.last_tick.is_cancelled() {
            return Err(stopping());
        }
        // There may have been a reload meanwhile.
        read_template().map(|(settings, _)| scene.retune(&settings.rules, settings.validation))?;
        let handle = scenes.entry(name.into()).or_insert(ticker::start(
            scene,
            Some(template),
            None,
            &self.0,
        ));
        Ok(lock(&handle.state).0.clone())
    }

    /// Ends an instance. Its players go to the spawn point of the `refuge`, or are kicked.
    pub async fn destroy_scene(
        &self,
        name: &str,
        refuge: Option<&str>,
    ) -> Result<SceneInfo, Status> {
        let (ended, end) = oneshot::channel();
        let info = {
            let mut scenes = lock(&self.0.scenes);
            let handle =
                Arc::clone(scenes.get(name).ok_or_else(|| Status::not_found(no_scene(name)))?);
            let info = lock(&handle.state).0.clone();
            if info.template.is_empty() {
                return Err(Status::failed_precondition(
                    "only an instance can be destroyed, and this scene is one of the config's",
                ));
            }
            if let Some(refuge) =
                refuge.filter(|&refuge| refuge == name || !scenes.contains_key(refuge))
            {
                return Err(Status::not_found(no_scene(refuge) + " to take its players"));
            }
            scenes.remove(name);
            self.0.directory.close(name);
            handle.order(|orders| orders.ending = Some((refuge.map(Into::into), ended)));
            info
        };
        end.await.map_err(|_| stopping()).and(Ok(info))
    }
}
