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
mod metrics;
mod metronome;
mod pacer;
mod page;
mod porter;
mod report;
mod ticker;
mod watch;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::net::{self, Framing, Lobby};
use crate::proto::control::{Event, ServerInfo};
use crate::scene::Scene;
use crate::store::Store;
pub use control::Control;
use control::Shared;
pub use events::Subscriber;
use metrics::Registry;
pub use tonic::{Code, Status};
pub use watch::Watcher;

/// Connections that the kernel holds until they are accepted, so that a rush of logins is not lost.
const BACKLOG: u32 = 8192;
/// The longest that a shutdown waits for its tasks.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// A listener or the store could not be opened.
#[derive(Debug, thiserror::Error)]
#[error("{config}: {problem}")]
pub struct StartError {
    config: String,
    problem: String,
}

/// An embedding program's logic for one scene. It runs inside each tick, after the clients' requests
/// and before their frames are built, so it must not block.
pub trait Game: Send {
    /// `events` are those since the last call. Commands go to [`Scene::execute`].
    fn tick(&mut self, scene: &mut Scene, events: &[Event]);
}

impl<F: FnMut(&mut Scene, &[Event]) + Send> Game for F {
    fn tick(&mut self, scene: &mut Scene, events: &[Event]) {
        self(scene, events);
    }
}

type Games = dyn Fn(&str) -> Option<Box<dyn Game>> + Send + Sync;

fn fix(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::AddrInUse => "stop the program that has this port, or choose another",
        ErrorKind::PermissionDenied => "choose a port above 1023",
        _ => "use an address of this machine, or 0.0.0.0 for all of them",
    }
}

/// A server that runs until it is shut down or dropped.
#[derive(Debug)]
pub struct Server {
    tcp: Option<SocketAddr>,
    websocket: Option<SocketAddr>,
    admin: Option<SocketAddr>,
    control: Control,
    stop: DropGuard,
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
        mut config: Config,
        games: impl Fn(&str) -> Option<Box<dyn Game>> + Send + Sync + 'static,
    ) -> Result<Self, StartError> {
        let source = config.source.clone();
        let fail = |problem| StartError { config: source.clone(), problem };
        let open = |key, address| {
            listen(address).map_err(|cause| {
                fail(format!("listen.{key}: cannot listen on {address}: {cause}; {}", fix(&cause)))
            })
        };
        let (tcp, tcp_address) =
            config.tcp.map(|address| open("tcp", address)).transpose()?.unzip();
        let (websocket, websocket_address) =
            config.websocket.map(|address| open("websocket", address)).transpose()?.unzip();
        let (admin, admin_address) =
            config.admin.map(|address| open("admin", address)).transpose()?.unzip();
        let store = restore(&mut config).map_err(fail)?.map(Arc::new);

        let (tasks, stop) = (TaskTracker::new(), CancellationToken::new());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let warn = |error: &io::Error| tracing::warn!(%error, "io_uring cannot be used, so writes go one by one");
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
            templates: config
                .scenes
                .iter()
                .map(|scene| (scene.settings().clone(), scene.map()))
                .collect(),
            max_scenes: config.limits.scenes,
            store: store.clone(),
            log: Arc::new(events::Log::new(config.limits.event_bytes)),
            games: Box::new(games),
            registry: Arc::new(Registry::new()),
            workers: tokio::sync::Semaphore::new(cores.div_ceil(2)),
            cores,
            io_uring,
            origin: tokio::time::Instant::now(),
            started: Default::default(),
            tasks: tasks.clone(),
            stop: stop.clone(),
        });
        let lobby = Arc::new(Lobby {
            directory: Arc::clone(&shared.directory),
            first_scene: shared.info.first_scene.clone(),
            room: tokio::sync::Semaphore::new(config.limits.connections).into(),
            last_client: Default::default(),
            store,
            ticket_secret: config.ticket_secret,
            guests: config.guests,
            limits: config.limits,
            metrics: shared.registry.net().into(),
        });
        for scene in config.scenes {
            let (name, handle) =
                (scene.settings().name.clone(), ticker::start(scene, None, &shared));
            crate::lock(&shared.scenes).insert(name, handle);
        }
        let control = Control(shared);
        for (listener, tls, framing) in [
            (tcp, config.tls.tcp(), Framing::Lengths),
            (websocket, config.tls.websocket(), Framing::WebSocket),
        ] {
            let Some(listener) = listener else { continue };
            tasks.spawn(net::accept(
                listener,
                (tls, framing),
                Arc::clone(&lobby),
                tasks.clone(),
                stop.clone(),
            ));
        }
        if let Some(listener) = admin {
            let guard = guard::Guard { token: config.admin_token, hosts: config.admin_hosts };
            let serve = admin::serve(listener, config.tls.admin(), guard.into(), control.clone());
            tasks.spawn(stop.clone().run_until_cancelled_owned(serve));
        }
        tasks.spawn(
            stop.clone().run_until_cancelled_owned(Arc::clone(&control.0.registry).upkeep()),
        );
        Ok(Self {
            tcp: tcp_address,
            websocket: websocket_address,
            admin: admin_address,
            control,
            stop: stop.drop_guard(),
        })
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

    /// Tells every client that the server is stopping, waits up to 5 s for them to go, and stores
    /// where everything is.
    pub async fn shutdown(self) {
        let Shared { tasks, store, .. } = &*self.control.0;
        drop(self.stop);
        tasks.close();
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, tasks.wait()).await.is_err() {
            tracing::warn!(tasks = tasks.len(), "gave up waiting for connections to close");
        }
        if let Some(store) = store
            && let Err(error) = store.close().await
        {
            tracing::error!(error, "the last changes could not be stored, and are lost");
        }
    }
}

/// Opens the store, if there is one, and gives the scenes back what they had.
fn restore(config: &mut Config) -> Result<Option<Store>, String> {
    let Some(settings) = &config.store else { return Ok(None) };
    let names: Vec<&str> =
        config.scenes.iter().map(|scene| scene.settings().name.as_str()).collect();
    let (store, loaded) =
        Store::open(&settings.path, settings.max_bytes, &names).map_err(|problem| {
            format!("store.path: cannot open {}: {problem}", settings.path.display())
        })?;
    for (scene, commands) in config.scenes.iter_mut().zip(loaded) {
        let failed = scene.restore(commands);
        if let Some((command, error)) = failed.first() {
            let (scene, count, first) = (&scene.settings().name, failed.len(), &command.unit);
            tracing::warn!(scene, count, ?first, %error, "some of what is stored no longer fits the map");
        }
    }
    Ok(Some(store))
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix this lets a restart have the port at once. On Windows it would let anyone take it.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}
