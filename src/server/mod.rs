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
mod metrics;
mod report;
mod ticker;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::net::{self, Lobby};
use metrics::Registry;

/// Connections that the kernel holds until they are accepted, so that a rush of logins is not lost.
const BACKLOG: u32 = 8192;
/// The longest that a shutdown waits for its tasks.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// A listener could not be opened.
#[derive(Debug, thiserror::Error)]
#[error("{config}: listen.{key}: cannot listen on {address}: {cause}; {}", fix(cause))]
pub struct ListenError {
    config: String,
    key: &'static str,
    address: SocketAddr,
    cause: io::Error,
}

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
    admin: Option<SocketAddr>,
    tasks: TaskTracker,
    stop: DropGuard,
}

impl Server {
    /// Opens the listeners and starts the scenes.
    ///
    /// # Panics
    /// If it is called outside a tokio runtime.
    pub fn start(config: Config) -> Result<Self, ListenError> {
        let open = |key, address| {
            listen(address).map_err(|cause| ListenError {
                config: config.source.clone(),
                key,
                address,
                cause,
            })
        };
        let (tcp, tcp_address) =
            config.tcp.map(|address| open("tcp", address)).transpose()?.unzip();
        let (admin, admin_address) =
            config.admin.map(|address| open("admin", address)).transpose()?.unzip();

        let (registry, tasks, shutdown) =
            (Registry::new(), TaskTracker::new(), CancellationToken::new());
        let (mut scenes, mut pulses) = (Vec::new(), Vec::new());
        for scene in config.scenes {
            let name = scene.settings().name.clone();
            let (inputs, pulse, task) =
                ticker::prepare(scene, registry.scene(&name), shutdown.child_token());
            tasks.spawn(task);
            pulses.push((name.clone(), pulse));
            scenes.push((name, inputs));
        }
        let lobby = Arc::new(Lobby {
            scenes,
            guests: config.guests,
            limits: config.limits,
            metrics: registry.net().into(),
        });
        if let Some(listener) = tcp {
            tasks.spawn(net::accept(listener, lobby, tasks.clone(), shutdown.clone()));
        }
        if let Some(listener) = admin {
            let serve = admin::serve(listener, registry.handle(), pulses);
            tasks.spawn(shutdown.clone().run_until_cancelled_owned(serve));
        }
        tasks.spawn(shutdown.clone().run_until_cancelled_owned(registry.upkeep()));
        Ok(Self { tcp: tcp_address, admin: admin_address, tasks, stop: shutdown.drop_guard() })
    }

    /// Where clients connect, with the real port if the config asked for port 0.
    pub fn tcp_address(&self) -> Option<SocketAddr> {
        self.tcp
    }

    /// Where metrics and health checks are served.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin
    }

    /// Tells every client that the server is stopping, and waits up to 5 s for them to go.
    pub async fn shutdown(self) {
        drop(self.stop);
        self.tasks.close();
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await.is_err() {
            tracing::warn!(tasks = self.tasks.len(), "gave up waiting for connections to close");
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix this lets a restart have the port at once. On Windows it would let anyone take it.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}
