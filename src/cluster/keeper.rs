//! Gets a node its lease, renews it, and gets another when it is lost.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prost::Message;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::post::{self, Postbox};
use super::term::{Term, usable};
use super::valkey::Line;
use super::{Cluster, RETRY, Trouble};
use crate::lock;
use crate::store::Store;

impl Cluster {
    pub(super) fn beat_period(&self) -> Duration {
        (self.settings.lease / 14).min(Duration::from_millis(500))
    }

    /// Starts a term. Its letters wait for what the `store` has been given.
    pub async fn join(self: &Arc<Self>, store: &Arc<Store>) -> Result<Arc<Term>, Trouble> {
        let (before, lease) = (lock(&self.term).clone(), self.settings.lease);
        let mut call = self.line.valkey.operation("join");
        call.arg(before.as_ref().map_or(0, |term| term.id))
            .arg(before.as_ref().map_or(0, |term| term.seen.load(Relaxed)))
            .arg(before.as_ref().is_some_and(|term| term.was_cut_short.load(Relaxed)))
            .arg(self.process)
            .arg(self.joins.fetch_add(1, Relaxed) + 1)
            .arg(&self.node.info.name)
            .arg(self.node.info.encode_to_vec())
            .arg(lease.as_millis() as u64)
            .arg(self.settings.gather.as_millis() as u64)
            .arg(self.node.max_scenes)
            .arg(self.is_draining())
            .arg(&self.node.templates);
        let asked = Instant::now();
        let (id, is_new): (u64, bool) = self.note(self.line.query(&call).await)?;
        if is_new && before.is_some() {
            tracing::error!("Valkey has come back empty, and all that was stored is lost");
        }
        let (postbox, letters) = Postbox::new(self.node.event_bytes);
        let term = Arc::new(Term::new(id, asked + usable(lease), Arc::clone(&self.line), postbox));
        let line = Line::new(&self.line.valkey);
        *lock(&self.term) = Some(Arc::clone(&term));
        // No scene starts before the first beat has said which events are wanted.
        if let Err(error) = self.beat(&term, &line).await { term.over.cancel(); return Err(error); }
        let runtime = &self.line.valkey.runtime;
        let deliver = post::deliver(Arc::clone(&term), letters, Arc::clone(store));
        runtime.spawn(term.over.clone().run_until_cancelled_owned(deliver));
        let keep = Arc::clone(self).keep(Arc::clone(&term), line);
        runtime.spawn(term.over.clone().run_until_cancelled_owned(keep));
        Ok(term)
    }

    /// On a `line` of its own, where nothing is ahead of it.
    async fn keep(self: Arc<Self>, term: Arc<Term>, line: Line) {
        let mut wait = self.beat_period();
        while term.holds() {
            sleep_until(term.deadline().min(Instant::now() + wait)).await;
            let beat = timeout_at(term.deadline(), self.beat(&term, &line)).await;
            wait = if matches!(beat, Ok(Ok(()))) { self.beat_period() } else { RETRY };
        }
    }

    async fn beat(&self, term: &Term, line: &Line) -> Result<(), Trouble> {
        let (mut call, asked) = (term.operation("beat"), Instant::now());
        call.arg(term.seats.count()).arg(self.is_draining()).arg(term.read.load(Relaxed));
        let topics = self.note(term.call(line, &call).await)?;
        term.extend(asked + usable(self.settings.lease));
        *lock(&term.topics) = topics;
        Ok(())
    }

    /// Keeps the outcome of a join or a beat, and logs a change.
    fn note<T>(&self, outcome: Result<T, Trouble>) -> Result<T, Trouble> {
        let trouble = outcome.as_ref().err();
        match (std::mem::replace(&mut *lock(&self.trouble), trouble.cloned()), trouble) {
            (None, Some(error)) if lock(&self.term).is_some() => {
                tracing::warn!(%error, "cannot renew the lease; new work is refused until it can be")
            }
            (Some(_), None) => tracing::info!("in touch with Valkey again"),
            _ => {}
        }
        outcome
    }

    /// As [`join`](Self::join), until it works.
    pub async fn rejoin(self: &Arc<Self>, store: &Arc<Store>) -> Arc<Term> {
        loop {
            match self.join(store).await {
                Ok(term) => return term,
                Err(_) => sleep(self.beat_period()).await,
            }
        }
    }

    /// Ends the term of a node whose scenes have stopped, so that others need not wait for its lease.
    pub async fn leave(&self) -> Result<(), Trouble> {
        let Some(term) = lock(&self.term).clone() else { return Ok(()) };
        _ = term.flush().await;
        term.over.cancel();
        self.line.query(self.line.valkey.operation("leave").arg(term.id)).await
    }
}
