//! One log of the events of all scenes. A scene adds to it and never waits for a reader. A reader
//! that falls too far behind gets an error.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use prost::Message;
use tokio::sync::watch;
use tonic::Status;

use crate::lock;
use crate::proto::control::{Cursor, Event};

/// The approximate size limit of one message to a subscriber.
const MESSAGE_BYTES: usize = 256 << 10;

/// Consecutive events that one scene added together.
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

pub(super) struct EventLog {
    run: u64,
    max_bytes: usize,
    kept: Mutex<Kept>,
    grown: watch::Sender<()>,
    /// Set by the first subscription. Until then, scenes produce no events for this log.
    is_wanted: AtomicBool,
}

impl EventLog {
    pub fn new(max_bytes: usize) -> Self {
        // At most 53 bits, so that JSON and JavaScript do not round it.
        let run = fastrand::u64(1..1 << 53);
        Self {
            run,
            max_bytes,
            kept: Mutex::default(),
            grown: watch::Sender::new(()),
            is_wanted: false.into(),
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
        for (sequence, event) in (first..).zip(&mut events) {
            event.sequence = sequence;
        }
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

    /// The chunks that hold the events after a sequence number.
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

    /// Returns the cursor `after` if it is valid. With no cursor, returns the end of the log.
    pub fn start(&self, after: Option<Cursor>) -> Result<Cursor, Status> {
        self.is_wanted.store(true, Ordering::SeqCst);
        match after {
            Some(Cursor { run, .. }) if run != self.run => Err(Status::out_of_range(
                "the cursor is from before the server started; subscribe afresh and read the state again",
            )),
            Some(cursor) => self.after(cursor.sequence).and(Ok(cursor)),
            None => Ok(Cursor { run: self.run, sequence: lock(&self.kept).last }),
        }
    }

    /// Waits for events after the cursor, advances the cursor past them, and returns those that are
    /// `wanted`.
    pub async fn next(
        &self,
        cursor: &mut Cursor,
        wanted: impl Fn(&Event) -> bool,
    ) -> Result<Vec<Event>, Status> {
        let (mut grown, start, mut events, mut bytes) =
            (self.grown.subscribe(), cursor.sequence, Vec::new(), 0);
        let mut chunks = self.after(start)?;
        while chunks.is_empty() {
            _ = grown.changed().await;
            chunks = self.after(start)?;
        }
        for event in chunks
            .iter()
            .flat_map(|chunk| &chunk.events)
            .skip_while(|event| event.sequence <= start)
        {
            cursor.sequence = event.sequence;
            if wanted(event) {
                events.push(event.clone());
                bytes += event.encoded_len();
            }
            if bytes >= MESSAGE_BYTES {
                break;
            }
        }
        Ok(events)
    }
}
