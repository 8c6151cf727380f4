//! What a node tells the cluster. Letters take effect in order and once, or else the term ends.
//!
//! Events are bounded in bytes. There are a few other letters for each login and transfer, and none waits for
//! longer than the lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use prost::Message;
use redis::ToRedisArgs;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::sleep;

use super::stream::topic;
use super::{Node, RETRY, Term, Trouble};
use crate::lock;
use crate::proto::control::{Event, Events};
use crate::store::{Deed, Store};

const MAX_LETTERS: usize = 512;
const MAX_BATCH_BYTES: usize = 1 << 20;
/// About the most events in one entry of the stream.
const ENTRY_BYTES: usize = 128 << 10;
/// Between two batches, so that a busy node sends few large ones.
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct Letter {
    arguments: Vec<Vec<u8>>,
    /// It lets another node take something over, which must then find all that this one has stored.
    follows_store: bool,
    /// For a player that is sent: the node of its scene, if there is such a scene.
    answer: Option<oneshot::Sender<Option<Node>>>,
    done: Option<oneshot::Sender<()>>,
    _room: Option<OwnedSemaphorePermit>,
}

impl Letter {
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

pub(super) struct Postbox {
    letters: mpsc::UnboundedSender<Letter>,
    event_bytes: usize,
    room: Arc<Semaphore>,
    /// Whether the last events had no room, and that has been told.
    is_overflowing: AtomicBool,
}

impl Postbox {
    pub fn new(event_bytes: usize) -> (Self, mpsc::UnboundedReceiver<Letter>) {
        let ((letters, receiver), room) = (mpsc::unbounded_channel(), Semaphore::new(event_bytes));
        (Self { letters, event_bytes, room: room.into(), is_overflowing: false.into() }, receiver)
    }

    pub fn post(&self, letter: Letter) {
        _ = self.letters.send(letter);
    }

    fn post_events(&self, events: Vec<Event>) {
        let (count, bytes) = (events.len(), Events { events, cursor: None }.encode_to_vec());
        let room = Arc::clone(&self.room).try_acquire_many_owned(bytes.len() as u32).ok();
        // Before the hole and after it, so that no cursor spans any of it.
        if self.is_overflowing.swap(room.is_none(), Relaxed) != room.is_none() {
            self.post(Letter::new("gap"));
        }
        if room.is_some() {
            self.post(Letter {
                _room: room,
                ..Letter::new(("events", count, bytes, self.event_bytes))
            });
        }
    }
}

impl Term {
    /// Whether any subscriber of the cluster wants any event.
    pub fn is_heard(&self) -> bool {
        !lock(&self.topics).is_empty()
    }

    /// Posts those of a scene's events that are wanted.
    pub fn tell(&self, events: &[Event]) {
        let (topics, mut entry, mut bytes) = (lock(&self.topics), Vec::new(), 0);
        let entry_bytes = ENTRY_BYTES.min(self.postbox.event_bytes / 4);
        for event in events.iter().filter(|event| topics.contains(&topic(event.kind, event.hero))) {
            entry.push(event.clone());
            bytes += event.encoded_len();
            if bytes >= entry_bytes {
                self.postbox.post_events(std::mem::take(&mut entry));
                bytes = 0;
            }
        }
        if !entry.is_empty() {
            self.postbox.post_events(entry);
        }
    }

    /// Has a scene's next owner give out only unit ids above this.
    pub fn reserve_ids(&self, Deed { scene, fence }: &Deed, last_id: u32) {
        self.postbox.post(Letter::new(("reserve_ids", &**scene, fence, last_id)));
    }

    /// Gives a scene that has stopped to the node of a name, or if that is empty to the least loaded.
    pub fn give(&self, Deed { scene, fence }: &Deed, players: usize, to: &str) {
        self.postbox.post(Letter::after_store(("give", &**scene, fence, players, to)));
    }

    /// Frees the name of an instance that has ended.
    pub fn destroy(&self, Deed { scene, fence }: &Deed) {
        self.postbox.post(Letter::new(("destroy", &**scene, fence)));
    }

    /// Waits until the letters so far have taken effect, and what the store has been given is written.
    pub async fn flush(&self) -> Result<(), Trouble> {
        let (sender, done) = oneshot::channel();
        self.postbox.post(Letter { done: Some(sender), follows_store: true, ..Letter::default() });
        done.await.map_err(|_| Trouble::Gone)
    }
}

pub(super) async fn deliver(
    term: Arc<Term>,
    mut letters: mpsc::UnboundedReceiver<Letter>,
    store: Arc<Store>,
) {
    for number in 1u64.. {
        let Some(first) = letters.recv().await else { return };
        let (mut bytes, mut batch) = (first.bytes(), vec![first]);
        while batch.len() < MAX_LETTERS
            && bytes < MAX_BATCH_BYTES
            && let Ok(letter) = letters.try_recv()
        {
            bytes += letter.bytes();
            batch.push(letter);
        }
        if batch.iter().any(|letter| letter.follows_store) {
            while store.receipt(None).wait().await.is_err() {
                sleep(RETRY).await;
            }
        }
        let mut call = term.operation("post");
        call.arg(number);
for letter in &batch { call.arg(&letter.arguments); }
        let answers: Vec<Option<Node>> = loop {
            match term.call(&term.line, &call).await {
                Ok(answers) => break answers,
                Err(_) => sleep(RETRY).await,
            }
        };
        let mut answers = answers.into_iter();
        for Letter { answer, done, .. } in batch {
            if let Some(sender) = answer && let Some(answer) = answers.next() { _ = sender.send(answer); }
            if let Some(done) = done { _ = done.send(()); }
        }
        sleep(PAUSE).await;
    }
}
