//! One log of all scenes' events. Scenes add to it and never wait for a reader; a reader that falls
//! too far behind is told so.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::lock;
use crate::proto::control::{Cursor, Event, Events, Subscription};

const MAX_SUBSCRIBERS: usize = 256;
/// A message holds about this much at most.
const MESSAGE_BYTES: usize = 256 << 10;
const MAX_FILTER: usize = 1024;

/// Events in a row, which one scene added together.
struct Chunk {
    events: Vec<Event>,
    first: u64,
    bytes: usize,
}

#[derive(Default)]
struct Kept {
    chunks: VecDeque<Arc<Chunk>>,
    bytes: usize,
    last: u64,
}

pub(super) struct Log {
    run: u64,
    max_bytes: usize,
    kept: Mutex<Kept>,
    grown: watch::Sender<()>,
    /// Until somebody has subscribed, scenes make no events for it.
    is_wanted: AtomicBool,
    seats: Arc<Semaphore>,
}

impl Log {
    pub fn new(max_bytes: usize) -> Self {
        // Within 53 bits, so that it comes through JSON and JavaScript whole.
        let (run, seats) = (fastrand::u64(1..1 << 53), Arc::new(Semaphore::new(MAX_SUBSCRIBERS)));
        Self {
            run,
            max_bytes,
            kept: Mutex::default(),
            grown: watch::Sender::new(()),
            is_wanted: false.into(),
            seats,
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::SeqCst)
    }

    pub fn add(&self, mut events: Vec<Event>) {
        if events.is_empty() {
            return;
        }
        events.shrink_to_fit();
        let bytes = events.iter().map(|event| size_of::<Event>() + event.encoded_len()).sum();
        let mut dropped = Vec::new();
        let mut kept = lock(&self.kept);
        let first = kept.last + 1;
        (first..).zip(&mut events).for_each(|(sequence, event)| event.sequence = sequence);
        (kept.last, kept.bytes) = (kept.last + events.len() as u64, kept.bytes + bytes);
        while kept.bytes > self.max_bytes
            && let Some(oldest) = kept.chunks.pop_front()
        {
            kept.bytes -= oldest.bytes;
            dropped.push(oldest);
        }
        kept.chunks.push_back(Arc::new(Chunk { events, first, bytes }));
        drop(kept);
        self.grown.send_replace(());
    }

    /// The chunks from the one with the event after a sequence number.
    fn after(&self, sequence: u64) -> Result<Vec<Arc<Chunk>>, Status> {
        let kept = lock(&self.kept);
        let oldest = kept.chunks.front().map_or(kept.last + 1, |chunk| chunk.first);
        if sequence > kept.last || sequence + 1 < oldest {
            return Err(Status::out_of_range(format!(
                "the events after {sequence} are not kept, only those from {oldest} to {}; subscribe afresh and read the state again",
                kept.last
            )));
        }
        let start = kept
            .chunks
            .partition_point(|chunk| chunk.first + chunk.events.len() as u64 <= sequence + 1);
        Ok(kept.chunks.range(start..).take(256).cloned().collect())
    }

    pub fn subscribe(
        self: &Arc<Self>,
        filter: Subscription,
        stop: CancellationToken,
    ) -> Result<Subscriber, Status> {
        if filter.scenes.len().max(filter.kinds.len()) > MAX_FILTER {
            return Err(Status::invalid_argument("a subscription may list 1,024 scenes or kinds"));
        }
        let seat = Arc::clone(&self.seats).try_acquire_owned();
        let seat =
            seat.map_err(|_| Status::resource_exhausted("the server has 256 subscribers already"))?;
        self.is_wanted.store(true, Ordering::SeqCst);
        let sequence = match filter.after {
            Some(Cursor { run, .. }) if run != self.run => {
                return Err(Status::out_of_range(
                    "the cursor is from before the server started; subscribe afresh and read the state again",
                ));
            }
            Some(Cursor { sequence, .. }) => self.after(sequence).and(Ok(sequence))?,
            None => lock(&self.kept).last,
        };
        Ok(Subscriber {
            log: Arc::clone(self),
            grown: self.grown.subscribe(),
            filter,
            sequence,
            is_new: true,
            stop,
            _seat: seat,
        })
    }
}

/// A place in the server's stream of events.
pub struct Subscriber {
    log: Arc<Log>,
    grown: watch::Receiver<()>,
    filter: Subscription,
    sequence: u64,
    is_new: bool,
    stop: CancellationToken,
    _seat: OwnedSemaphorePermit,
}

impl Subscriber {
    /// Waits for the stream to move on, and returns the events that pass the filters, which may be
    /// none. The first call returns at once. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Events, Status> {
        let (start, mut events, mut bytes) = (self.sequence, Vec::new(), 0);
        while !std::mem::take(&mut self.is_new) {
            self.grown.mark_unchanged();
            let chunks = self.log.after(start)?;
            for event in chunks
                .iter()
                .flat_map(|chunk| &chunk.events)
                .skip_while(|event| event.sequence <= start)
            {
                self.sequence = event.sequence;
                if self.wants(event) {
                    events.push(event.clone());
                    bytes += event.encoded_len();
                }
                if bytes >= MESSAGE_BYTES {
                    break;
                }
            }
            if self.sequence > start {
                break;
            }
            self.stop
                .run_until_cancelled(self.grown.changed())
                .await
                .ok_or_else(super::control::stopping)?
                .ok();
        }
        Ok(Events { events, cursor: Some(Cursor { run: self.log.run, sequence: self.sequence }) })
    }

    fn wants(&self, event: &Event) -> bool {
        let Subscription { scenes, kinds, heroes_only, .. } = &self.filter;
        (scenes.is_empty() || scenes.contains(&event.scene))
            && (kinds.is_empty() || kinds.contains(&event.kind))
            && (event.hero || !heroes_only)
    }
}
