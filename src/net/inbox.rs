//! How a connection and a scene's task reach each other.
//!
//! These types share a file because they refer to each other: a connection points at its scene's
//! [`Inbox`], and each message in that inbox points back at the connection.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc, oneshot, watch};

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
        let (_, transport) = super::frame_reader::split(tokio::io::empty());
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
    /// Counts against the connection's limit of queued requests, until the scene drops this input.
    pub _permit: Option<OwnedSemaphorePermit>,
}

/// A login on its way to a scene.
pub(crate) struct Join {
    pub link: Arc<ClientLink>,
    pub login: Login,
    /// The scene that the ticket names. A player who is in another scene is transferred to it.
    pub scene: Option<String>,
    /// The number of the player who is logging in.
    pub number: u64,
    pub permit: Permit,
    /// Tells the connection to route the login again, because the player or the scene has just gone elsewhere.
    pub retry: oneshot::Sender<()>,
}

/// Whether a login may create a player who is not on this server yet.
pub(crate) enum Permit {
    /// It may, because there is no cluster.
    Free,
    /// It may, as long as this node holds the player's lease.
    PlayerLease(Arc<PlayerLease>),
    /// It may not. It can only take over a player who is already here.
    None,
}

/// A player on its way from one scene to another.
pub(crate) struct Arrival {
    pub handoff: PlayerHandoff,
    pub link: Option<Arc<ClientLink>>,
    pub to: Destination,
    /// Why the destination refused the player, if the player is on its way back.
    pub refusal: Option<String>,
    /// How many times a node has forwarded this player.
    pub hops: u32,
    /// The player's lease, while the player has no entry in the directory. That is so when it has
    /// just come from another node, or is about to go to one.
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

/// Anything for a scene other than an ordinary input. The queue needs no limit of its own: it holds
/// at most one message for each connection and each player, and a few inputs for each player who
/// has moved.
pub(crate) enum InboxMessage {
    Join(Join),
    Arrival(Box<Arrival>),
    Forwarded(QueuedInput),
}

/// The queues through which other tasks reach a scene's task.
pub(crate) struct Inbox {
    pub name: Arc<str>,
    pub inputs: mpsc::Sender<QueuedInput>,
    messages: Mutex<Vec<InboxMessage>>,
    /// Wakes the scene if it is idle and sleeping. It is notified for everything except ordinary
    /// inputs.
    pub wake: Notify,
    is_paused: AtomicBool,
}

impl Inbox {
    pub fn new(name: &str, inputs: mpsc::Sender<QueuedInput>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            inputs,
            messages: Mutex::default(),
            wake: Notify::new(),
            is_paused: false.into(),
        })
    }

    /// Whether the scene is between two ticks for a good reason, such as being loaded or moved.
    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }

    pub fn message_count(&self) -> usize {
        lock(&self.messages).len()
    }

    pub fn take_messages(&self) -> Vec<InboxMessage> {
        std::mem::take(&mut lock(&self.messages))
    }

    pub(super) fn push(&self, message: InboxMessage) {
        let mut messages = lock(&self.messages);
        // Drop the logins whose connections have closed. A stuck scene never empties this queue,
        // and each login in it keeps a socket open.
        if messages.len().is_power_of_two() {
            messages.retain(|message| !matches!(message, InboxMessage::Join(join) if join.link.outbox.is_closed()));
        }
        messages.push(message);
        self.wake.notify_one();
    }
}
