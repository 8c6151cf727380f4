//! Reads events for a subscriber, from this server or from its whole cluster.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::cluster::{Cluster, Stream, StreamError};
use crate::proto::control::{Cursor, Event, Events, Subscription};
use crate::server::errors::stopping;
use crate::server::event_log::EventLog;

pub(in crate::server) const MAX_SUBSCRIBERS: usize = 256;
const MAX_FILTER: usize = 1024;

/// What subscribers read from, and the limit on their number.
pub(in crate::server) struct EventSources {
    log: Arc<EventLog>,
    cluster: Option<Arc<Cluster>>,
    subscribers: Arc<Semaphore>,
    stop: CancellationToken,
}

impl EventSources {
    pub fn new(log: Arc<EventLog>, cluster: Option<Arc<Cluster>>, stop: CancellationToken) -> Self {
        Self { log, cluster, subscribers: Semaphore::new(MAX_SUBSCRIBERS).into(), stop }
    }
}

enum Source {
    Server(Arc<EventLog>, Cursor),
    Cluster(Box<Stream>),
}

/// A reader of the stream of events, which remembers its position.
pub struct Subscriber {
    source: Source,
    filter: Subscription,
    is_new: bool,
    stop: CancellationToken,
    _permit: OwnedSemaphorePermit,
}

impl std::fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Subscriber").field("cursor", &self.cursor()).finish_non_exhaustive()
    }
}

impl From<StreamError> for Status {
    fn from(error: StreamError) -> Self {
        match error {
            StreamError::ClusterError(error) => error.into(),
            StreamError::Missed => Self::out_of_range(
                "the cluster does not have all the events after the cursor; subscribe afresh and read the state again",
            ),
        }
    }
}

impl Subscriber {
    pub(in crate::server) async fn new(
        filter: Subscription,
        sources: &EventSources,
    ) -> Result<Self, Status> {
        if filter.scenes.len().max(filter.kinds.len()) > MAX_FILTER {
            return Err(Status::invalid_argument("a subscription may list 1,024 scenes or kinds"));
        }
        let permit = Arc::clone(&sources.subscribers).try_acquire_owned();
        let permit = permit
            .map_err(|_| Status::resource_exhausted("the server has 256 subscribers already"))?;
        let source = match sources.cluster.as_ref().filter(|_| !filter.node_only) {
            Some(cluster) => Source::Cluster(Stream::open(cluster, &filter).await?.into()),
            None => Source::Server(Arc::clone(&sources.log), sources.log.start(filter.after)?),
        };
        Ok(Self { source, filter, is_new: true, stop: sources.stop.clone(), _permit: permit })
    }

    fn cursor(&self) -> Cursor {
        match &self.source {
            Source::Server(_, cursor) => *cursor,
            Source::Cluster(stream) => stream.cursor,
        }
    }

    /// Waits until the stream advances, and returns the new events that pass the filters. There may
    /// be none. The first call returns immediately. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Events, Status> {
        let Subscription { scenes, kinds, heroes_only, .. } = &self.filter;
        let is_wanted = |event: &Event| {
            (scenes.is_empty() || scenes.contains(&event.scene))
                && (kinds.is_empty() || kinds.contains(&event.kind))
                && (event.hero || !heroes_only)
        };
        let read = async {
            match &mut self.source {
                _ if std::mem::take(&mut self.is_new) => Ok(Vec::new()),
                Source::Server(log, cursor) => log.next(cursor, is_wanted).await,
                Source::Cluster(stream) => {
                    Ok(stream.next().await?.into_iter().filter(is_wanted).collect())
                }
            }
        };
        // Events that are already available are returned first, even after the server has stopped.
        let events = tokio::select! {
            biased;
            events = read => events?,
            () = self.stop.cancelled() => return Err(stopping()),
        };
        Ok(Events { events, cursor: Some(self.cursor()) })
    }
}
