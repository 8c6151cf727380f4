//! Reads the cluster's single stream of events. Nodes publish only the events that some subscriber
//! has asked for.

use std::collections::HashMap;
use std::time::Duration;

use prost::Message;
use tokio::time::{Instant, sleep};

use super::valkey::ValkeyConnection;
use super::{Cluster, ClusterError, RETRY};
use crate::proto::control::{Cursor, Event, Events, Subscription, event::Kind};

/// How long nodes keep publishing a topic after its last subscriber has gone, so that the
/// subscriber can come back without a gap.
const WANTED_FOR: Duration = Duration::from_secs(600);
const RENEWAL: Duration = Duration::from_secs(5);
/// The most entries in one read. That many fit in one gRPC message.
const MAX_ENTRIES: usize = 16;

pub(super) fn topic(kind: i32, hero: bool) -> u32 {
    (kind as u32).wrapping_mul(2) + u32::from(hero)
}

pub(crate) enum StreamError {
    /// Some events after the cursor are missing.
    Missed,
    ClusterError(ClusterError),
}

impl From<ClusterError> for StreamError {
    fn from(error: ClusterError) -> Self {
        Self::ClusterError(error)
    }
}

pub(crate) struct Stream {
    connection: ValkeyConnection,
    topics: Vec<u32>,
    pub cursor: Cursor,
    renew_at: Instant,
    /// How long reads are retried during an outage.
    time_limit: Duration,
}

impl Stream {
    pub async fn open(cluster: &Cluster, filter: &Subscription) -> Result<Self, StreamError> {
        let kinds = (1..).take_while(|&kind| Kind::try_from(kind).is_ok());
        let kinds = kinds.filter(|kind| filter.kinds.is_empty() || filter.kinds.contains(kind));
        let mut stream = Self {
            connection: ValkeyConnection::new(&cluster.connection.valkey),
            topics: kinds
                .flat_map(|kind| [topic(kind, true), topic(kind, filter.heroes_only)])
                .collect(),
            cursor: filter.after.unwrap_or_default(),
            renew_at: Instant::now(),
            time_limit: cluster.settings.lease,
        };
        if filter.after.is_none() {
            // Wait until every node knows the new topics. Each learns them at its next heartbeat.
            let (.., age) = stream.request_topics().await?;
            sleep((3 * cluster.heartbeat_period()).saturating_sub(age)).await;
            (stream.cursor, ..) = stream.request_topics().await?;
        }
        stream.renew().await.and(Ok(stream))
    }

    /// Asks the nodes to publish this stream's topics. Returns the end of the stream, the sequence
    /// number from which no event of the topics is missing, and how long they have all been
    /// requested.
    async fn request_topics(&self) -> Result<(Cursor, u64, Duration), ClusterError> {
        let mut call = self.connection.valkey.operation("want_events");
        let (run, sequence, since, age_ms) = self
            .connection
            .query(call.arg(WANTED_FOR.as_millis() as u64).arg(&self.topics))
            .await?;
        Ok((Cursor { run, sequence }, since, Duration::from_millis(age_ms)))
    }

    async fn renew(&mut self) -> Result<(), StreamError> {
        let (end, since, _) = self.request_topics().await?;
        if end.run != self.cursor.run || !(since..=end.sequence).contains(&self.cursor.sequence) {
            return Err(StreamError::Missed);
        }
        self.renew_at = Instant::now() + RENEWAL;
        Ok(())
    }

    /// Waits for events after the cursor, advances the cursor past them, and returns them. It is
    /// safe to cancel.
    pub async fn next(&mut self) -> Result<Vec<Event>, StreamError> {
        let (start, mut answered) = (self.cursor, Instant::now());
        loop {
            match self.read().await {
                Ok(_) if self.cursor == start => answered = Instant::now(),
                Err(StreamError::ClusterError(_)) if answered.elapsed() < self.time_limit => {
                    self.renew_at = Instant::now();
                    sleep(RETRY).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn read(&mut self) -> Result<Vec<Event>, StreamError> {
        if Instant::now() >= self.renew_at {
            self.renew().await?;
        }
        let (mut cursor, mut events) = (self.cursor, Vec::new());
        for (last, fields) in self
            .connection
            .read::<HashMap<String, Vec<u8>>>("events", cursor.sequence, MAX_ENTRIES)
            .await?
        {
            let number = |name: &str| str::from_utf8(fields.get(name)?).ok()?.parse::<u64>().ok();
            let first = number("first")
                .filter(|&first| first <= cursor.sequence + 1 && number("run") == Some(cursor.run));
            let entry = fields.get("events").and_then(|bytes| Events::decode(&bytes[..]).ok());
            let (first, entry) = first.zip(entry).ok_or(StreamError::Missed)?;
            let numbered =
                (first..).zip(entry.events).map(|(sequence, event)| Event { sequence, ..event });
            events.extend(numbered.filter(|event| event.sequence > cursor.sequence));
            cursor.sequence = last;
        }
        self.cursor = cursor;
        Ok(events)
    }
}
