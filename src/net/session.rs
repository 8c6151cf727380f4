//! One connection, from accept to close.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::door::{Door, Pass};
use super::framing::Framing;
use super::inbox::{ClientLink, Envelope};
use super::intake::{Ending, Intake, protocol};
use super::lobby::Lobby;
use super::meter::{Meter, Metered, Reader};
use super::outbox::{Outbox, Wire};
use super::refusals::{full, stopping};
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::{ClientFrame, Closed};
use crate::scene::Input;

/// The most requests that one connection may have waiting for a tick. Beyond that it is not read,
/// so TCP holds the sender back and the scene's queue keeps room for everyone else.
const REQUESTS_A_TICK: usize = 64;
/// How long a closing connection has to take its last frames.
const LINGER: Duration = Duration::from_secs(2);

struct Session<'a> {
    frames: Intake,
    /// Set for no later than the silence would be too long. Moving it on for each frame would cost more.
    alarm: Pin<&'a mut Sleep>,
    link: &'a Arc<ClientLink>,
    door: &'a Door,
}

/// Serves a connection, once the handshakes of its `opening` are done.
pub(super) async fn run(
    opening: impl Future<Output = Option<(Reader, Wire)>>,
    framing: Framing,
    pass: Pass,
    lobby: Arc<Lobby>,
) {
    let (door, limits) = (&*pass.door, &pass.door.limits);
    let (reader, wire) =
        match pass.end.run_until_cancelled(timeout(limits.hello_timeout, opening)).await {
            Some(Ok(Some(halves))) => halves,
            Some(Err(_)) => return door.metrics.hit("hello_timeout"),
            _ => return,
        };
    let outbox = Outbox::new((wire, framing), limits.send_queue_bytes, Arc::clone(&door.metrics));
    let link = ClientLink::new(pass.client, outbox);
    let frames = Intake::new(Metered::new(reader, limits.request_bytes_per_second), &link).await;
    let alarm = pin!(sleep(limits.hello_timeout));
    let mut session = Session { frames, alarm, link: &link, door };

    let mut linger = LINGER;
    link.outbox.close(match &pass.refusal {
        Some(refusal) => Some(Closed::clone(refusal)),
        None => tokio::select! {
            biased;
            Err(ending) = session.converse(&pass, &lobby) => ending,
            _ = link.outbox.pump(limits.idle_timeout) => None,
            () = pass.end.cancelled() => Some(if door.hang_up.is_cancelled() {
                stopping()
            } else {
                linger = Duration::ZERO;
                full("too many connections are waiting to be let in".into())
            }),
        },
    });
    let _ = session.forward(Some(Input::Lost), None).await;
    let _ = timeout(linger, session.hang_up()).await;
}

/// A scene that is stuck must not keep the connections of all who try it.
fn unanswered(_: tokio::time::error::Elapsed) -> Ending {
    Some(full("the scene does not answer".into()))
}

impl Door {
    fn idle<T>(&self, key: &str, silence: &str, patience: Duration) -> Result<T, Ending> {
        self.metrics.hit(key);
        Err(Some(Closed::new(Reason::Idle, format!("{silence} within {patience:?}"))))
    }

    fn flood(&self, key: &str, limit: u32) -> Ending {
        self.metrics.hit(key);
        Some(Closed::new(Reason::Flooding, format!("the client went past limits.{key} of {limit}")))
    }
}

impl Session<'_> {
    async fn converse(&mut self, pass: &Pass, lobby: &Lobby) -> Result<Infallible, Ending> {
        let (door, limits) = (self.door, &self.door.limits);
        let (deadline, mut first) = (Instant::now() + limits.hello_timeout, None);
        for _ in 0..REQUESTS_A_TICK {
            let silence = || door.idle("hello_timeout", "no Hello came", limits.hello_timeout);
            first = self.read(deadline).await.unwrap_or_else(silence)?;
            if first.is_some() {
                break;
            }
        }
        let Some(ClientFrame { request: Some(Request::Hello(hello)) }) = first else {
            return Err(protocol("the first frame must be a Hello"));
        };
        Box::pin(lobby.admit(hello, Arc::clone(self.link))).await?;
        pass.greet();
        Box::pin(timeout(limits.idle_timeout, self.link.scene.wait_until_set()))
            .await
            .map_err(unanswered)?;

        let places = Arc::new(Semaphore::new(REQUESTS_A_TICK));
        let [mut requests, mut paths] =
            [limits.requests_per_second, limits.paths_per_second].map(Meter::new);
        loop {
            let place = match Arc::clone(&places).try_acquire_owned() {
                Ok(place) => Some(place),
                Err(_) => {
                    Box::pin(timeout(limits.idle_timeout, Arc::clone(&places).acquire_owned()))
                        .await
                        .map_err(unanswered)?
                        .ok()
                }
            };
            let frame = self.read(Instant::now() + limits.idle_timeout).await;
            let silence = || {
                door.idle(
                    "idle_timeout",
                    "an idle client must ping, and nothing came",
                    limits.idle_timeout,
                )
            };
            let (request, now) =
                (frame.unwrap_or_else(silence)?.and_then(|frame| frame.request), Instant::now());
            match request {
                _ if !requests.take(1, now) => {
                    return Err(door.flood("requests_per_second", limits.requests_per_second));
                }
                Some(Request::GoTo(_)) if !paths.take(1, now) => {
                    return Err(door.flood("paths_per_second", limits.paths_per_second));
                }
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
        let door = self.door;
        let flood = || door.flood("request_bytes_per_second", door.limits.request_bytes_per_second);
        loop {
            tokio::select! {
                biased;
                next = self.frames.next(flood) => return Some(next.and_then(|bytes| bytes.map(|bytes| self.decode(&bytes)).transpose())),
                // A stream that never ends a frame uses up the task's turn, and must not silence this.
                () = tokio::task::coop::unconstrained(&mut self.alarm) => if self.alarm.deadline() >= deadline { return None; },
            }
            self.alarm.as_mut().reset(deadline);
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<ClientFrame, Ending> {
        self.door.metrics.requests.increment(1);
        self.door.metrics.received_bytes.increment(4 + bytes.len() as u64);
        ClientFrame::decode(bytes).map_err(|error| protocol(format!("not a ClientFrame: {error}")))
    }

    async fn forward(
        &mut self,
        input: Option<Input>,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<(), Ending> {
        let mut envelope = Envelope { link: Arc::clone(self.link), input, _place: place };
        // A scene that ends has handed its players on by then, unless the server is stopping.
        while let Some(scene) = self.link.scene.get() {
            let Err(unsent) = scene.inputs.send(envelope).await else { break };
            envelope = unsent.0;
            if self.link.scene.get().is_some_and(|now| Arc::ptr_eq(&now, &scene)) {
                return Err(Some(stopping()));
            }
        }
        Ok(())
    }

    /// Closing a socket with bytes unread resets it, which can destroy the Closed on its way. So
    /// this reads until the client has seen the end and closed its own side.
    async fn hang_up(&mut self) {
        if self.link.outbox.finish().await.is_ok() {
            self.frames.drain().await;
        }
    }
}
