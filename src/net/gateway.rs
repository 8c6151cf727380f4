//! Starts a session task for each new client connection.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

use super::door::{Door, Pass};
use super::framing::Framing;
use super::listener::Listener;
use super::lobby::Lobby;
use super::{intake, session};

/// The entry point for client connections, from any listener.
pub(crate) struct Gateway {
    door: Arc<Door>,
    lobby: Arc<Lobby>,
    /// The tasks of the listeners and the sessions.
    pub tasks: TaskTracker,
}

impl Gateway {
    pub fn new(door: Door, lobby: Lobby) -> Self {
        Self { door: door.into(), lobby: lobby.into(), tasks: TaskTracker::new() }
    }

    /// Accepts clients until [`close_all`](Self::close_all) is called.
    pub async fn accept(
        self: Arc<Self>,
        listener: TcpListener,
        tls: Option<tokio_rustls::TlsAcceptor>,
        framing: Framing,
    ) {
        let mut listener = Listener::new(listener, Arc::clone(&self.door.metrics));
        while let Some((stream, peer)) =
            self.door.hang_up.run_until_cancelled(listener.next()).await
        {
            if let Some(pass) = Pass::new(&self.door, Some(peer.ip())) {
                // Boxed, so that the handshake's memory is freed once it is done.
                let opening = Box::pin(intake::open(stream, tls.clone(), framing));
                self.tasks.spawn(session::run(opening, framing, pass, Arc::clone(&self.lobby)));
            }
        }
    }

    /// Serves a client on a stream that no listener accepted.
    pub fn attach(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        if let Some(pass) = Pass::new(&self.door, None) {
            let opening = std::future::ready(Some(intake::split(stream)));
            self.tasks.spawn(session::run(
                opening,
                Framing::Lengths,
                pass,
                Arc::clone(&self.lobby),
            ));
        }
    }

    /// Stops the listeners, and tells every client that the server is stopping.
    pub fn close_all(&self) {
        self.door.hang_up.cancel();
    }
}
