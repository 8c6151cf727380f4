//! Client connections: one task each, which reads requests and passes them to a scene.

mod directory;
mod dispatch;
mod door;
mod inbox;
mod intake;
mod lobby;
mod meter;
mod metrics;
mod outbox;
mod session;

mod usher;
mod websocket;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

pub(crate) use directory::{Claim, Directory, no_scene, number};
pub(crate) use dispatch::Dispatch;
pub(crate) use door::MAX_REFUSALS;
use door::Pass;
pub(crate) use inbox::{Arrival, Envelope, Inbox, Post};
#[cfg(test)]
pub(crate) use inbox::{Join, Permit};
pub(crate) use lobby::Lobby;
pub(crate) use metrics::NetMetrics;
pub(crate) use outbox::Outbox;
pub(crate) use usher::redirect;

/// How long to wait after a failed accept. Out of file descriptors, it would fail again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// How a listener's connections mark where a frame ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Lengths,
    WebSocket,
}

/// Accepts clients until shutdown.
pub(crate) async fn accept(
    listener: TcpListener,
    (tls, framing): (Option<tokio_rustls::TlsAcceptor>, Framing),
    lobby: Arc<Lobby>,
) {
    let mut listener = Listener::new(listener, Arc::clone(&lobby.metrics));
    while let Some((stream, peer)) = lobby.hang_up.run_until_cancelled(listener.next()).await {
        if let Some(pass) = Pass::new(&lobby, Some(peer.ip())) {
            // Boxed, so that a connection's task has no room kept for a handshake.
            lobby.tasks.spawn(session::run(
                Box::pin(intake::open(stream, tls.clone(), framing)),
                framing,
                pass,
            ));
        }
    }
}

/// Serves a client on a stream that no listener accepted.
pub(crate) fn attach(stream: impl AsyncRead + AsyncWrite + Send + 'static, lobby: &Arc<Lobby>) {
    if let Some(pass) = Pass::new(lobby, None) {
        lobby.tasks.spawn(session::run(
            std::future::ready(Some(intake::split(stream))),
            Framing::Lengths,
            pass,
        ));
    }
}

/// A listener for which a failure to accept is not the end.
pub(crate) struct Listener {
    socket: TcpListener,
    metrics: Arc<NetMetrics>,
    warned: Option<tokio::time::Instant>,
}

impl Listener {
    pub fn new(socket: TcpListener, metrics: Arc<NetMetrics>) -> Self {
        Self { socket, metrics, warned: None }
    }

    pub async fn next(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok(accepted) => return accepted,
                // That is one client's doing, and the rest must not wait for it.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset
                    ) => {}
                Err(error) => {
                    self.metrics.hit("open_files");
                    if self.warned.is_none_or(|warned| warned.elapsed().as_secs() >= 10) {
                        self.warned = Some(tokio::time::Instant::now());
                        tracing::warn!(%error, "cannot accept a connection; if files have run out, raise `ulimit -n`");
                    }
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }
}
