//! One connection, from accept to close.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;

use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::intake::{self, Ending, Intake, protocol};
use super::{Envelope, Framing, Lobby, Outbox};
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::{ClientFrame, Closed};
use crate::scene::{ClientId, Input};

/// The most requests that one connection may have waiting for a tick. Beyond that it is not read,
/// so TCP holds the sender back and the scene's queue keeps room for everyone else.
const REQUESTS_A_TICK: usize = 64;
/// How long a closing connection has to take its last frames.
const LINGER: Duration = Duration::from_secs(2);

struct Session<'a> {
    frames: Intake,
    outbox: &'a Arc<Outbox>,
    lobby: &'a Lobby,
}

/// Serves a connection. One with no `seat` is told that the server is full.
pub(super) async fn run(
    socket: (TcpStream, Option<TlsAcceptor>, Framing),
    client: ClientId,
    seat: Option<OwnedSemaphorePermit>,
    lobby: Arc<Lobby>,
    shutdown: CancellationToken,
) {
    let framing = socket.2;
    // Boxed, so that a plain connection's task has no room kept for a handshake.
    let opening = Box::pin(timeout(lobby.limits.hello_timeout, intake::open(socket)));
    let Some(Ok(Some((reader, wire)))) = shutdown.run_until_cancelled(opening).await else {
        return;
    };
    let outbox = Arc::new(Outbox::new(
        client,
        (wire, framing),
        lobby.limits.send_queue_bytes,
        Arc::clone(&lobby.metrics),
    ));
    let frames = Intake::new(reader, &outbox).await;
    let mut session = Session { frames, outbox: &outbox, lobby: &lobby };

    lobby.metrics.connections.increment(1);
    outbox.close(match seat {
        Some(_) => tokio::select! {
            Err(ending) = session.converse() => ending,
            _ = outbox.pump() => None,
            () = shutdown.cancelled() => Some(stopping()),
        },
        None => {
            let detail =
                format!("the server is at its limit of {} connections", lobby.limits.connections);
            Some(Closed { retry_after_ms: 5000, ..Closed::new(Reason::Full, detail) })
        }
    });
    let _ = session.forward(Some(Input::Lost), None).await;
    let _ = timeout(LINGER, session.hang_up()).await;
    lobby.metrics.connections.decrement(1);
}

fn stopping() -> Closed {
    Closed::new(Reason::Shutdown, "the server is stopping")
}

impl Session<'_> {
    async fn converse(&mut self) -> Result<Infallible, Ending> {
        let limits = &self.lobby.limits;
        let Some(Request::Hello(hello)) = self.read(limits.hello_timeout, "no Hello came").await?
        else {
            return Err(protocol("the first frame must be a Hello"));
        };
        Box::pin(self.lobby.admit(hello, Arc::clone(self.outbox))).await?;
        self.outbox.seated().await;

        let places = Arc::new(Semaphore::new(REQUESTS_A_TICK));
        loop {
            let place = Arc::clone(&places).acquire_owned().await.ok();
            match self
                .read(limits.idle_timeout, "an idle client must ping, and nothing came")
                .await?
            {
                Some(Request::Hello(_)) => return Err(protocol("Hello may be sent only once")),
                // An unknown request takes its place too, or a stream of them would be read flat out.
                request => self.forward(request.map(Input::Request), place).await?,
            }
        }
    }

    /// The next request, or `None` if it is of a kind that this server does not know.
    async fn read(&mut self, patience: Duration, silence: &str) -> Result<Option<Request>, Ending> {
        let next = timeout(patience, self.frames.next()).await;
        let bytes =
            next.map_err(|_| Closed::new(Reason::Idle, format!("{silence} within {patience:?}")))??;
        self.lobby.metrics.requests.increment(1);
        self.lobby.metrics.received_bytes.increment(4 + bytes.len() as u64);
        let frame = ClientFrame::decode(&bytes[..])
            .map_err(|error| protocol(format!("not a ClientFrame: {error}")))?;
        Ok(frame.request)
    }

    async fn forward(
        &self,
        input: Option<Input>,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<(), Ending> {
        let mut envelope = Envelope { link: Arc::clone(self.outbox), input, _place: place };
        // A scene that ends has handed its players on by then, unless the server is stopping.
        while let Some(scene) = self.outbox.scene() {
            let Err(unsent) = scene.inputs.send(envelope).await else { break };
            envelope = unsent.0;
            if self.outbox.scene().is_some_and(|now| Arc::ptr_eq(&now, &scene)) {
                return Err(Some(stopping()));
            }
        }
        Ok(())
    }

    /// Closing a socket with bytes unread resets it, which can destroy the Closed on its way. So
    /// this reads until the client has seen the end and closed its own side.
    async fn hang_up(&mut self) -> std::io::Result<u64> {
        self.outbox.finish().await?;
        self.frames.drain().await
    }
}
