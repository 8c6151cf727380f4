//! Starts a session task for each new client connection.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

use super::admission::Admission;
use super::framing::Framing;
use super::limiter::{ConnectionLimiter, ConnectionSlot};
use super::listener::Listener;
use super::{frame_reader, session};

/// The entry point for client connections, from any listener.
pub(crate) struct Gateway {
    limiter: Arc<ConnectionLimiter>,
    admission: Arc<Admission>,
    /// The tasks of the listeners and the sessions.
    pub tasks: TaskTracker,
}

impl Gateway {
    pub fn new(limiter: ConnectionLimiter, admission: Admission) -> Self {
        Self { limiter: limiter.into(), admission: admission.into(), tasks: TaskTracker::new() }
    }

    /// Accepts clients until [`close_all`](Self::close_all) is called.
    pub async fn accept(
        self: Arc<Self>,
        listener: TcpListener,
        tls: Option<tokio_rustls::TlsAcceptor>,
        framing: Framing,
    ) {
        let mut listener = Listener::new(listener, Arc::clone(&self.limiter.metrics));
        while let Some((stream, peer)) =
            self.limiter.closing.run_until_cancelled(listener.next()).await
        {
            if let Some(slot) = ConnectionSlot::new(&self.limiter, Some(peer.ip())) {
                // Boxed, so that the handshake's memory is freed once it is done.
                let opening = Box::pin(frame_reader::open(stream, tls.clone(), framing));
                self.tasks.spawn(session::run(opening, framing, slot, Arc::clone(&self.admission)));
            }
        }
    }

    /// Serves a client on a stream that no listener accepted.
    pub fn attach(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        if let Some(slot) = ConnectionSlot::new(&self.limiter, None) {
            let opening = std::future::ready(Some(frame_reader::split(stream)));
            self.tasks.spawn(session::run(
                opening,
                Framing::Lengths,
                slot,
                Arc::clone(&self.admission),
            ));
        }
    }

    /// Stops the listeners, and tells every client that the server is stopping.
    pub fn close_all(&self) {
        self.limiter.closing.cancel();
    }
}
