//! Client connections: one task each, which reads requests and passes them to a scene.

mod directory;
mod dispatch;
mod intake;
mod lobby;
mod outbox;
mod session;
pub(crate) mod uring;
mod websocket;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::scene::ClientId;
pub(crate) use directory::{Arrival, Claim, Directory, Envelope, Inbox, Post};
pub(crate) use dispatch::Dispatch;
pub(crate) use lobby::{Lobby, NetMetrics};
pub(crate) use outbox::Outbox;

/// How long to wait after a failed accept. Out of file descriptors, it would fail again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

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
    tasks: TaskTracker,
    shutdown: CancellationToken,
) {
    while let Some(stream) = shutdown.run_until_cancelled(next_connection(&listener)).await {
        let id = lobby.last_client.fetch_add(1, Ordering::Relaxed) + 1;
        let seat = Arc::clone(&lobby.room).try_acquire_owned().ok();
        // Each session has its own token, so that polling it takes no lock that all share.
        tasks.spawn(session::run(
            (stream, tls.clone(), framing),
            ClientId(id),
            seat,
            Arc::clone(&lobby),
            shutdown.child_token(),
        ));
    }
}

/// Waits for a connection. A failure to accept one is not the end of the listener.
pub(crate) async fn next_connection(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection; if files have run out, raise `ulimit -n`");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}
