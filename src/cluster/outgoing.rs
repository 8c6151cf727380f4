//! Messages from this node to the cluster. They take effect in order and exactly once, or else the
//! node's lease ends.
//!
//! The queue is bounded. Events have a limit in bytes. Each login and transfer adds only a few
//! other messages, and no message waits longer than the lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use prost::Message;
use redis::ToRedisArgs;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::sleep;

use super::stream::topic;
use super::{ClusterError, Node, NodeLease, RETRY};
use crate::lock;
use crate::proto::control::{Event, Events};
use crate::store::{Fence, Store};

const MAX_MESSAGES: usize = 512;
const MAX_BATCH_BYTES: usize = 1 << 20;
/// The approximate size limit of one entry in the event stream.
const ENTRY_BYTES: usize = 128 << 10;
/// The pause between two batches, so that a busy node sends a few large batches instead of many
/// small ones.
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct Outgoing {
    arguments: Vec<Vec<u8>>,
    /// Whether to wait until the store has written all earlier changes. This is for a message that
    /// lets another node take something over, because that node must find everything stored.
    follows_store: bool,
    /// For a message that sends a player: the channel for the reply, which is the destination
    /// scene's node if the scene exists.
    answer: Option<oneshot::Sender<Option<Node>>>,
    done: Option<oneshot::Sender<()>>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Outgoing {
    pub fn new(arguments: impl ToRedisArgs) -> Self {
        Self { arguments: arguments.to_redis_args(), ..Self::default() }
    }

    pub fn after_store(arguments: impl ToRedisArgs) -> Self {
        Self { follows_store: true, ..Self::new(arguments) }
    }

    pub fn with_answer(self) -> (Self, oneshot::Receiver<Option<Node>>) {
        let (sender, answer) = oneshot::channel();
        (Self { answer: Some(sender), ..self }, answer)
    }

    fn bytes(&self) -> usize {
        self.arguments.iter().map(Vec::len).sum()
    }
}

pub(super) struct OutgoingQueue {
    messages: mpsc::UnboundedSender<Outgoing>,
    event_bytes: usize,
    capacity: Arc<Semaphore>,
    /// Whether the last events were dropped because the queue was full, and the gap has been
    /// reported.
    is_overflowing: AtomicBool,
}

impl OutgoingQueue {
    pub fn new(event_bytes: usize) -> (Self, mpsc::UnboundedReceiver<Outgoing>) {
        let ((messages, receiver), capacity) =
            (mpsc::unbounded_channel(), Semaphore::new(event_bytes));
        (
            Self { messages, event_bytes, capacity: capacity.into(), is_overflowing: false.into() },
            receiver,
        )
    }

    pub fn push(&self, message: Outgoing) {
        _ = self.messages.send(message);
    }

    fn push_events(&self, events: Vec<Event>) {
        let (count, bytes) = (events.len(), Events { events, cursor: None }.encode_to_vec());
        let capacity = Arc::clone(&self.capacity).try_acquire_many_owned(bytes.len() as u32).ok();
        // Report a gap both before and after the dropped events, so that no cursor stays valid
        // across them.
        if self.is_overflowing.swap(capacity.is_none(), Relaxed) != capacity.is_none() {
            self.push(Outgoing::new("gap"));
        }
        if capacity.is_some() {
            self.push(Outgoing {
                _permit: capacity,
                ..Outgoing::new(("events", count, bytes, self.event_bytes))
            });
        }
    }
}

impl NodeLease {
    /// Whether any subscriber of the cluster wants any event.
    pub fn has_subscribers(&self) -> bool {
        !lock(&self.topics).is_empty()
    }

    /// Queues the events of a scene that some subscriber wants.
    pub fn publish_events(&self, events: &[Event]) {
        let (topics, mut entry, mut bytes) = (lock(&self.topics), Vec::new(), 0);
        let entry_bytes = ENTRY_BYTES.min(self.outgoing_queue.event_bytes / 4);
        for event in events.iter().filter(|event| topics.contains(&topic(event.kind, event.hero))) {
            entry.push(event.clone());
            bytes += event.encoded_len();
            if bytes >= entry_bytes {
                self.outgoing_queue.push_events(std::mem::take(&mut entry));
                bytes = 0;
            }
        }
        if !entry.is_empty() {
            self.outgoing_queue.push_events(entry);
        }
    }

    /// Makes the scene's next node use only unit ids above `last_id`.
    pub fn reserve_ids(&self, Fence { scene, number }: &Fence, last_id: u32) {
        self.outgoing_queue.push(Outgoing::new(("reserve_ids", &**scene, number, last_id)));
    }

    /// Passes a stopped scene to the node named `to`. If that is empty, it goes to the least loaded
    /// node.
    pub fn give_up_scene(&self, Fence { scene, number }: &Fence, players: usize, to: &str) {
        self.outgoing_queue.push(Outgoing::after_store(("give", &**scene, number, players, to)));
    }

    /// Frees the name of an instance that has ended.
    pub fn destroy(&self, Fence { scene, number }: &Fence) {
        self.outgoing_queue.push(Outgoing::new(("destroy", &**scene, number)));
    }

    /// Waits until all messages so far have taken effect, and the store has written all changes so
    /// far.
    pub async fn flush(&self) -> Result<(), ClusterError> {
        let (sender, done) = oneshot::channel();
        self.outgoing_queue.push(Outgoing {
            done: Some(sender),
            follows_store: true,
            ..Outgoing::default()
        });
        done.await.map_err(|_| ClusterError::LeaseLost)
    }
}

pub(super) async fn deliver(
    node_lease: Arc<NodeLease>,
    mut messages: mpsc::UnboundedReceiver<Outgoing>,
    store: Arc<Store>,
) {
    for number in 1u64.. {
        let Some(first) = messages.recv().await else { return };
        let (mut bytes, mut batch) = (first.bytes(), vec![first]);
        while batch.len() < MAX_MESSAGES
            && bytes < MAX_BATCH_BYTES
            && let Ok(message) = messages.try_recv()
        {
            bytes += message.bytes();
            batch.push(message);
        }
        if batch.iter().any(|message| message.follows_store) {
            while store.receipt(None).wait().await.is_err() {
                sleep(RETRY).await;
            }
        }
        let mut call = node_lease.operation("post");
        call.arg(number);
        for message in &batch {
            call.arg(&message.arguments);
        }
        let answers: Vec<Option<Node>> = loop {
            match node_lease.call(&node_lease.connection, &call).await {
                Ok(answers) => break answers,
                Err(_) => sleep(RETRY).await,
            }
        };
        let mut answers = answers.into_iter();
        for Outgoing { answer, done, .. } in batch {
            if let Some(sender) = answer
                && let Some(answer) = answers.next()
            {
                _ = sender.send(answer);
            }
            if let Some(done) = done {
                _ = done.send(());
            }
        }
        sleep(PAUSE).await;
    }
}
