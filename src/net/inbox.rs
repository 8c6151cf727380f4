//! How a connection and a scene's task reach each other.
//!
//! These types share a file because they refer to each other: a connection points at its scene's
//! [`Inbox`], and each message in that inbox points back at the connection.

use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc, watch};

use super::outbox::Outbox;
use crate::cluster::{PlayerLease, TransitLease};
use crate::lock;
use crate::scene::{ClientId, Destination, Input, Login, PlayerHandoff};

/// The parts of a connection that its own task shares with the scenes.
pub(crate) struct ClientLink {
    pub client: ClientId,
    /// Carries frames to the client.
    pub outbox: Outbox,
    /// Says where the client's requests go.
    pub scene: CurrentScene,
}

impl ClientLink {
    pub(super) fn new(client: ClientId, outbox: Outbox) -> Arc<Self> {
        Arc::new(Self { client, outbox, scene: CurrentScene(watch::Sender::new(None)) })
    }

    #[cfg(test)]
    pub fn unconnected(client: u64) -> Arc<Self> {
        let transport =
            super::outbox::Transport::Stream(tokio::sync::Mutex::new(Box::new(tokio::io::sink())));
        Self::new(ClientId(client), Outbox::over(transport))
    }
}

/// The scene that has a connection's player. It is set at login, and changes with each transfer.
pub(crate) struct CurrentScene(watch::Sender<Option<Arc<Inbox>>>);

impl CurrentScene {
    /// Sends the connection's requests to `scene` from now on.
    pub fn set(&self, scene: &Arc<Inbox>) {
        self.0.send_replace(Some(Arc::clone(scene)));
    }

    pub(super) fn get(&self) -> Option<Arc<Inbox>> {
        self.0.borrow().clone()
    }

    /// Waits until a scene has handled the connection's login.
    pub(super) async fn wait_until_set(&self) {
        _ = self.0.subscribe().wait_for(Option::is_some).await;
    }
}

/// An input on its way to a scene.
pub(crate) struct QueuedInput {
    pub link: Arc<ClientLink>,
    /// `None` for a request of a kind that this server does not know.
    pub input: Option<Input>,
    /// Holds one of the sender's places in the queue, until the scene drops it.
    pub _permit: Option<OwnedSemaphorePermit>,
}

pub(crate) struct Join {
    pub link: Arc<ClientLink>,
    pub login: Login,
    /// The scene that a ticket insists on, even for a player who is in another.
    pub scene: Option<String>,
    /// The number of the player that it is for.
    pub number: u64,
    pub permit: Permit,
}

/// What lets a login make a player who is not here yet.
pub(crate) enum Permit {
    /// There is no cluster.
    Free,
    PlayerLease(Arc<PlayerLease>),
    /// It may only take over a player who is here.
    None,
}

pub(crate) struct Arrival {
    pub handoff: PlayerHandoff,
    pub link: Option<Arc<ClientLink>>,
    pub to: Destination,
    /// Why it was turned away, if it is on its way back.
    pub refusal: Option<String>,
    /// How often nodes have sent it on.
    pub hops: u32,
    /// While it has no entry, having come from another node or being on its way to one.
    pub player_lease: Option<TransitLease>,
}

impl Arrival {
    pub fn new(
        handoff: PlayerHandoff,
        link: Option<Arc<ClientLink>>,
        to: Destination,
    ) -> Box<Self> {
        Box::new(Self { handoff, link, to, refusal: None, hops: 0, player_lease: None })
    }
}

/// There is at most one for each connection and each player, and a few inputs for each that moved.
pub(crate) enum InboxMessage {
    Join(Join),
    Arrival(Box<Arrival>),
    Forwarded(QueuedInput),
}

/// How to reach a scene's task.
pub(crate) struct Inbox {
    pub name: Arc<str>,
    pub inputs: mpsc::Sender<QueuedInput>,
    messages: Mutex<Vec<InboxMessage>>,
    /// Rung for anything but an input, in case the scene is resting.
    pub wake: Notify,
}

impl Inbox {
    pub fn new(name: &str, inputs: mpsc::Sender<QueuedInput>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            inputs,
            messages: Mutex::default(),
            wake: Notify::new(),
        })
    }

    pub fn take_messages(&self) -> Vec<InboxMessage> {
        std::mem::take(&mut lock(&self.messages))
    }

    pub(super) fn push(&self, message: InboxMessage) {
        let mut messages = lock(&self.messages);
        // A scene that is stuck takes none, and each login that has given up still holds its socket.
        if messages.len().is_power_of_two() {
            messages.retain(|message| !matches!(message, InboxMessage::Join(join) if join.link.outbox.is_closed()));
        }
        messages.push(message);
        self.wake.notify_one();
    }
}
