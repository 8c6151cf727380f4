//! One connection, from accept to close.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use prost::Message;

use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep, timeout};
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
    /// Set for no later than the silence would be too long. Moving it on for each frame would cost more.
    alarm: Pin<&'a mut Sleep>,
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
    let alarm = pin!(sleep(lobby.limits.hello_timeout));
    let mut session = Session { frames, alarm, outbox: &outbox, lobby: &lobby };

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

fn idle<T>(silence: &str, patience: Duration) -> Result<T, Ending> {
    Err(Some(Closed::new(Reason::Idle, format!("{silence} within {patience:?}"))))
}

fn stopping() -> Closed {
    Closed::new(Reason::Shutdown, "the server is stopping")
}

impl Session<'_> {
    async fn converse(&mut self) -> Result<Infallible, Ending> {
        let limits = &self.lobby.limits;
        let (deadline, mut first) = (Instant::now() + limits.hello_timeout, None);
        for _ in 0..REQUESTS_A_TICK {
            first = self
                .read(deadline)
                .await
                .unwrap_or_else(|| idle("no Hello came", limits.hello_timeout))?;
            if first.is_some() {
                break;
            }
        }
        let Some(ClientFrame { request: Some(Request::Hello(hello)) }) = first else {
            return Err(protocol("the first frame must be a Hello"));
        };
        Box::pin(self.lobby.admit(hello, Arc::clone(self.outbox))).await?;
        self.outbox.seated().await;

        let places = Arc::new(Semaphore::new(REQUESTS_A_TICK));
        loop {
            let place = Arc::clone(&places).acquire_owned().await.ok();
            let frame = self.read(Instant::now() + limits.idle_timeout).await;
            let silence =
                || idle("an idle client must ping, and nothing came", limits.idle_timeout);
            match frame.unwrap_or_else(silence)?.and_then(|frame| frame.request) {
                Some(Request::Hello(_)) => return Err(protocol("Hello may be sent only once")),
                // An unknown request takes its place too, or a stream of them would be read flat out.
                request => self.forward(request.map(Input::Request), place).await?,
            }
        }
    }

    /// What comes next, unless the deadline does.
    async fn read(&mut self, deadline: Instant) -> Option<Result<Option<ClientFrame>, Ending>> {
        if deadline < self.alarm.deadline() {
            self.alarm.as_mut().reset(deadline);
        }
        loop {
            tokio::select! {
                biased;
                next = self.frames.next() => return Some(next.and_then(|bytes| bytes.map(|bytes| self.decode(&bytes)).transpose())),
                // A stream that never ends a frame uses up the task's turn, and must not silence this.
                () = tokio::task::coop::unconstrained(&mut self.alarm) => if self.alarm.deadline() >= deadline { return None; },
            }
            self.alarm.as_mut().reset(deadline);
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<ClientFrame, Ending> {
        self.lobby.metrics.requests.increment(1);
        self.lobby.metrics.received_bytes.increment(4 + bytes.len() as u64);
        ClientFrame::decode(bytes).map_err(|error| protocol(format!("not a ClientFrame: {error}")))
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
