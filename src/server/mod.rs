//! The running server: listeners, and one task for each scene.
//!
//! ```no_run
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! use waystride::{config::Config, server::Server};
//!
//! let server = Server::start(Config::load("config.toml")?)?;
//! tokio::signal::ctrl_c().await?;
//! server.shutdown().await;
//! # Ok(()) }
//! ```

mod admin;
mod batches;
mod control;
mod events;
mod grpc;
mod guard;
mod handle;
mod health;
mod listeners;
mod lookout;
mod metrics;
mod metronome;
mod pacer;
mod page;
mod porter;
mod reload;
mod report;
mod ticker;
mod watch;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::net::{self, Framing, Lobby};
use crate::proto::control::{Command, Event, ServerInfo};
use crate::record::Archive;
pub use crate::record::LiveScene;
use crate::store::Store;
pub use control::Control;
use control::Shared;
pub use events::Subscriber;
use metrics::Registry;
pub use tonic::{Code, Status};
pub use watch::Watcher;

/// The files that a server may have open besides its clients' connections.
pub(crate) const OTHER_FILES: usize = net::MAX_REFUSALS + admin::MAX_CONNECTIONS + 128;
/// The longest that a shutdown waits for the scenes, and then for the connections.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// A listener, the store or the folder of recordings could not be opened.
#[derive(Debug, thiserror::Error)]
#[error("{config}: {problem}")]
pub struct StartError {
    config: String,
    problem: String,
}

/// An embedding program's logic for one scene. It runs inside each tick, after the clients' requests
/// and before their frames are built, so it must not block. If it panics, its scene restarts with a new hook.
pub trait Game: Send {
    /// `events` are those since the last call. Commands go to [`LiveScene::execute`].
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]);
}

impl<F: FnMut(&mut LiveScene, &[Event]) + Send> Game for F {
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]) {
        self(scene, events);
    }
}

type Games = dyn Fn(&str) -> Option<Box<dyn Game>> + Send + Sync;

/// A server that runs until it is shut down or dropped.
pub struct Server {
    tcp: Option<SocketAddr>,
    websocket: Option<SocketAddr>,
    admin: Option<SocketAddr>,
    control: Control,
    lobby: Arc<Lobby>,
    lookout: TaskTracker,
    stop: DropGuard,
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("tcp", &self.tcp)
            .field("websocket", &self.websocket)
            .field("admin", &self.admin)
            .finish_non_exhaustive()
    }
}

impl Server {
    /// Opens the listeners and starts the scenes.
    ///
    /// # Panics
    /// If it is called outside a tokio runtime.
    pub fn start(config: Config) -> Result<Self, StartError> {
        Self::start_with(config, |_| None)
    }

    /// As [`start`](Self::start). `games` is given the name of each scene and each new instance, and
    /// may return a hook for it.
    pub fn start_with(
        config: Config,
        games: impl Fn(&str) -> Option<Box<dyn Game>> + Send + Sync + 'static,
    ) -> Result<Self, StartError> {
        let source = config.source.clone();
        let fail = |problem| StartError { config: source.clone(), problem };
        let (tcp, tcp_address) = listeners::open("tcp", config.tcp).map_err(fail)?;
        let (websocket, websocket_address) =
            listeners::open("websocket", config.websocket).map_err(fail)?;
        let (admin, admin_address) = listeners::open("admin", config.admin).map_err(fail)?;
        let (store, stored) = open_store(&config).map_err(fail)?.unzip();
        let (registry, stop) = (Arc::new(Registry::new()), CancellationToken::new());
        let (guard, on_end) = (stop.clone().drop_guard(), registry.recordings());
        let archive = config.record.map(|record| {
            let folder = record.folder.display().to_string();
            Archive::open(record, on_end)
                .map_err(|error| fail(format!("record.folder: cannot use {folder}: {error}")))
        });
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let warn = |error: &std::io::Error| tracing::warn!(%error, "io_uring cannot be used, so writes go one by one");
        let io_uring = config.io_uring && net::uring::check().inspect_err(warn).is_ok();
        let url = |address: Option<SocketAddr>, schemes: [&str; 2], tls: Option<_>| {
            address
                .map(|address| format!("{}://{address}", schemes[usize::from(tls.is_some())]))
                .unwrap_or_default()
        };
        let info = ServerInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            tcp: url(tcp_address, ["tcp", "tls"], config.tls.tcp()),
            websocket: url(websocket_address, ["ws", "wss"], config.tls.websocket()),
            guests: config.guests,
            first_scene: config
                .scenes
                .first()
                .map(|scene| scene.settings().name.clone())
                .unwrap_or_default(),
            ..ServerInfo::default()
        };
        let shared = Arc::new(Shared {
            info,
            directory: Arc::default(),
            scenes: Default::default(),
            templates: Mutex::new(
                config
                    .scenes
                    .iter()
                    .map(|scene| {
                        (scene.settings().name.clone(), (scene.settings().clone(), scene.map()))
                    })
                    .collect(),
            ),
            limits: config.limits.clone(),
            config: config.origin,
            log_level: tokio::sync::watch::Sender::new(config.log.level),
            archive: archive.transpose()?.map(Arc::new),
            store: store.clone(),
            log: Arc::new(events::Log::new(config.limits.event_bytes)),
            games: Box::new(games),
            registry,
            workers: tokio::sync::Semaphore::new(cores.div_ceil(2)),
            cores,
            io_uring,
            origin: Instant::now(),
            started: Default::default(),
            runtime: tokio::runtime::Handle::current(),
            tickers: TaskTracker::new(),
            draining: stop.child_token(),
            last_tick: stop.child_token(),
            stop: stop.clone(),
        });
        let lobby = Arc::new(Lobby {
            directory: Arc::clone(&shared.directory),
            first_scene: shared.info.first_scene.clone(),
            door: Default::default(),
            tasks: TaskTracker::new(),
            draining: shared.draining.clone(),
            hang_up: stop.child_token(),
            store,
            ticket_secret: config.ticket_secret,
            guests: config.guests,
            limits: config.limits,
            metrics: Arc::clone(&shared.registry.net),
        });
        let mut stored = stored.into_iter().flatten();
        for scene in config.scenes {
            let (name, handle) =
                (scene.settings().name.clone(), ticker::start(scene, None, stored.next(), &shared));
            crate::lock(&shared.scenes).insert(name, handle);
        }
        let control = Control(shared);
        for (listener, tls, framing) in [
            (tcp, config.tls.tcp(), Framing::Lengths),
            (websocket, config.tls.websocket(), Framing::WebSocket),
        ] {
            let Some(listener) = listener else { continue };
            lobby.tasks.spawn(net::accept(listener, (tls, framing), Arc::clone(&lobby)));
        }
        tokio::spawn(stop.run_until_cancelled_owned(Arc::clone(&control.0.registry).upkeep()));
        let no_admin = |error| fail(format!("cannot start the admin listener's thread: {error}"));
        let admin =
            admin.map(TcpListener::into_std).transpose().map_err(no_admin)?.map(|listener| {
                let guard = guard::Guard { token: config.admin_token, hosts: config.admin_hosts };
                let (tls, control) = (config.tls.admin(), control.clone());
                async move {
                    match TcpListener::from_std(listener) {
                        Ok(listener) => admin::serve(listener, tls, guard.into(), control).await,
                        Err(error) => tracing::error!(%error, "the admin listener has failed"),
                    }
                }
            });
        let lookout = lookout::start(admin, control.clone()).map_err(no_admin)?;
        Ok(Self {
            tcp: tcp_address,
            websocket: websocket_address,
            admin: admin_address,
            control,
            lobby,
            lookout,
            stop: guard,
        })
    }

    /// Serves a client on a stream of your own, as if it had come over TCP. Every limit holds for it but that
    /// on an address.
    pub fn attach(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        let _runtime = self.control.0.runtime.enter();
        net::attach(stream, &self.lobby);
    }

    /// The control API, without gRPC in between.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Where clients connect, with the real port if the config asked for port 0.
    pub fn tcp_address(&self) -> Option<SocketAddr> {
        self.tcp
    }

    /// Where browsers connect.
    pub fn websocket_address(&self) -> Option<SocketAddr> {
        self.websocket
    }

    /// Where the page, the control API, metrics and health checks are served.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin
    }

    /// Stops being ready and letting new players in, and waits until the rest have left or
    /// `limits.drain_timeout` is over. It is safe to cancel.
    pub async fn drain(&self) {
        let shared = &self.control.0;
        shared.draining.cancel();
        let deadline = Instant::now() + shared.limits.drain_timeout;
        while shared.directory.players() > 0 && Instant::now() < deadline {
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Runs a last tick for the commands and requests that are waiting, stores where everything is, and tells
    /// every client that the server is stopping. It gives the scenes 5 s, and the clients as long again.
    pub async fn shutdown(self) {
        let Shared { draining, last_tick, tickers, store, archive, .. } = &*self.control.0;
        draining.cancel();
        last_tick.cancel();
        wait_for(tickers, "scenes").await;
        self.lobby.hang_up.cancel();
        if let Some(store) = store
            && let Err(error) = store.close().await
        {
            tracing::error!(error, "the last changes could not be stored, and are lost");
        }
        if let Some(archive) = archive {
            archive.flush().await;
        }
        wait_for(&self.lobby.tasks, "connections").await;
        drop(self.stop);
        self.lookout.wait().await;
    }
}

async fn wait_for(tasks: &TaskTracker, what: &str) {
    tasks.close();
    if timeout(SHUTDOWN_TIMEOUT, tasks.wait()).await.is_err() {
        tracing::warn!(count = tasks.len(), "gave up waiting for {what} to end");
    }
}

/// A store, and what it has for each of the config's scenes.
type Opened = (Arc<Store>, Vec<Vec<Command>>);

fn open_store(config: &Config) -> Result<Option<Opened>, String> {
    let Some(settings) = &config.store else { return Ok(None) };
    let names: Vec<&str> =
        config.scenes.iter().map(|scene| scene.settings().name.as_str()).collect();
    let (store, stored) =
        Store::open(&settings.path, settings.max_bytes, &names).map_err(|problem| {
            format!("store.path: cannot open {}: {problem}", settings.path.display())
        })?;
    Ok(Some((Arc::new(store), stored)))
}
