//! Stores the data that survives a restart. One thread does all the reading and writing, so no tick
//! waits for it.

mod backend;
mod backlog;
mod backup;
mod changes;
mod sqlite;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::lock;
use crate::scene::{Record, ResumeToken, StoredScene};
pub(crate) use backend::{
    Backend, Contents, Fence, Place, SavedSnapshot, encode_progress, encode_unit,
};
pub(crate) use backlog::Backlog;
use backlog::Backlogs;
pub(crate) use backup::{backup, restore};
pub(crate) use changes::{Changes, UnitChange};
pub(crate) use sqlite::Sqlite;

/// How long positions are collected before they are written together. It is also the wait
/// before a failed write is retried.
const PERIOD: Duration = Duration::from_millis(250);

type Answer<T> = oneshot::Sender<Result<T, String>>;

/// An answer that the store's thread will send later.
pub(crate) struct Pending<T>(oneshot::Receiver<Result<T, String>>);

impl<T> Pending<T> {
    pub async fn wait(self) -> Result<T, String> {
        self.0.await.unwrap_or_else(|_| Err("the store has closed".into()))
    }
}

#[derive(Default)]
struct Work {
    changes: Changes,
    receipts: Vec<(Option<Fence>, Answer<()>)>,
    lookups: Vec<(String, Answer<Option<Place>>)>,
    loads: Vec<(Arc<str>, Answer<StoredScene>)>,
    /// A scene has one of each here at most, since it waits for the answer.
    snapshot_writes: Vec<(Fence, Option<SavedSnapshot>, Answer<()>)>,
    snapshot_reads: Vec<(Arc<str>, Answer<Option<SavedSnapshot>>)>,
    is_last: bool,
}

impl Work {
    /// Whether somebody is waiting for the changes to be written.
    fn awaits_write(&self) -> bool {
        let snapshots = self.snapshot_writes.len() + self.snapshot_reads.len();
        self.receipts.len() + self.loads.len() + snapshots > 0 || self.is_last
    }
}

#[derive(Default)]
struct StoreState {
    work: Mutex<Work>,
    wake: Condvar,
    write_error: Mutex<Option<String>>,
    backlogs: Mutex<Backlogs>,
}

/// The handle to the store's thread. When it is dropped, the thread writes what is pending and
/// ends.
pub(crate) struct Store(Arc<StoreState>);

impl Store {
    pub fn start(backend: impl Backend + 'static) -> std::io::Result<Self> {
        let (store, thread) =
            (Self(Arc::default()), std::thread::Builder::new().name("store".into()));
        let state = Arc::clone(&store.0);
        thread.spawn(move || serve(Box::new(backend), &state)).and(Ok(store))
    }

    fn add(&self, add: impl FnOnce(&mut Work)) {
        add(&mut lock(&self.0.work));
        self.0.wake.notify_one();
    }

    fn ask<T>(&self, add: impl FnOnce(&mut Work, Answer<T>)) -> Pending<T> {
        let (sender, answer) = oneshot::channel();
        // After the store has closed, the sender is dropped, and the caller gets an error.
        self.add(|work| {
            if !work.is_last {
                add(work, sender);
            }
        });
        Pending(answer)
    }

    pub fn write(&self, fence: &Fence, records: Vec<Record>) {
        if records.is_empty() {
            return;
        }
        self.add(|work| {
            let weights = work.changes.add(fence, records);
            lock(&self.0.backlogs).add(&fence.scene, weights);
        });
    }

    /// For a single server: stores the tokens that can resume a player, or with none, that it has left.
    pub fn write_session(&self, number: u64, tokens: Vec<ResumeToken>) {
        self.add(|work| _ = work.changes.sessions.insert(number, tokens));
    }

    /// For a single server: stores that a scene may use unit ids up to `last_id`.
    pub fn reserve_ids(&self, scene: &Arc<str>, last_id: u32) {
        self.add(|work| _ = work.changes.last_ids.insert(Arc::clone(scene), last_id));
    }

    pub fn backlog(&self, scene: &str) -> Backlog {
        lock(&self.0.backlogs).of(scene)
    }

    /// Reports when all changes so far have been written. It fails if the write fails, or if
    /// changes with this `fence` were refused.
    pub fn receipt(&self, fence: Option<&Fence>) -> Pending<()> {
        self.ask(|work, answer| work.receipts.push((fence.cloned(), answer)))
    }

    /// Where a player last was.
    pub async fn place(&self, key: &str) -> Result<Option<Place>, String> {
        self.ask(|work, answer| work.lookups.push((key.into(), answer))).wait().await
    }

    /// Loads what is stored of a scene. All earlier changes are written first.
    pub async fn load(&self, scene: &Arc<str>) -> Result<StoredScene, String> {
        self.ask(|work, answer| work.loads.push((Arc::clone(scene), answer))).wait().await
    }

    pub async fn snapshot(&self, scene: &Arc<str>) -> Result<Option<SavedSnapshot>, String> {
        self.ask(|work, answer| work.snapshot_reads.push((Arc::clone(scene), answer))).wait().await
    }

    /// Replaces or removes a scene's snapshot. All earlier changes are written first, so a snapshot is never ahead of the
    /// store. A write that fails is not tried again.
    pub fn write_snapshot(&self, fence: &Fence, snapshot: Option<SavedSnapshot>) -> Pending<()> {
        self.ask(|work, answer| work.snapshot_writes.push((fence.clone(), snapshot, answer)))
    }

    /// Writes the pending changes, and closes the backend.
    pub async fn close(&self) -> Result<(), String> {
        let last = self.ask(|work, answer| {
            work.receipts.push((None, answer));
            work.is_last = true;
        });
        last.wait().await
    }

    /// Why the last write failed. It is `None` again once a write succeeds.
    pub fn last_error(&self) -> Option<String> {
        lock(&self.0.write_error).clone()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.add(|work| work.is_last = true);
    }
}

struct Writer {
    backend: Box<dyn Backend>,
    unwritten: Changes,
    tried: Instant,
    outcome: Result<(), String>,
    /// The outcome of the last [`Backend::confirm`].
    confirmation: Result<(), String>,
    /// For each scene, the highest fence number whose write was refused.
    stale: HashMap<Arc<str>, u64>,
}

impl Writer {
    fn place(&mut self, key: &str) -> Result<Option<Place>, String> {
        match self.unwritten.players.get(key) {
            Some((fence, position)) => Ok(Some((Arc::clone(&fence.scene), *position))),
            None => self.backend.place(key),
        }
    }

    fn write(&mut self, state: &StoreState) {
        let outcome = self.backend.write(&self.unwritten).map(|refused| {
            let written = std::mem::take(&mut self.unwritten);
            lock(&state.backlogs).subtract(&written);
            for Fence { scene, number } in refused {
                tracing::warn!(
                    scene = &*scene,
                    "the scene is no longer this node's, so its last changes were not stored"
                );
                self.stale
                    .entry(scene)
                    .and_modify(|stale| *stale = number.max(*stale))
                    .or_insert(number);
            }
        });
        (self.outcome, self.tried) = (outcome, Instant::now());
    }

    /// Publishes whether changes can be stored, and logs it when that changes.
    fn report(&self, state: &StoreState) {
        let error = self.outcome.clone().and(self.confirmation.clone()).err();
        match (&error, std::mem::replace(&mut *lock(&state.write_error), error.clone())) {
            (Some(error), None) => tracing::error!(
                error,
                "cannot write the store; changes to what is stored are refused until it can"
            ),
            (None, Some(_)) => tracing::info!("the store takes changes again"),
            _ => {}
        }
    }

    fn receipt(&self, fence: Option<Fence>) -> Result<(), String> {
        let Some(fence) = fence else { return self.outcome.clone() };
        if self.stale.get(&fence.scene).is_some_and(|&stale| stale >= fence.number) {
            return Err("the scene is no longer this node's".into());
        }
        self.outcome.clone().and(self.confirmation.clone())
    }
}

fn serve(backend: Box<dyn Backend>, state: &StoreState) {
    let mut writer = Writer {
        backend,
        unwritten: Changes::default(),
        tried: Instant::now(),
        outcome: Ok(()),
        confirmation: Ok(()),
        stale: HashMap::new(),
    };
    loop {
        let is_due = |work: &Work| {
            work.awaits_write() || (work.changes.is_urgent() && writer.outcome.is_ok())
        };
        let is_idle = |work: &mut Work| !is_due(work) && work.lookups.is_empty();
        let (mut guard, _) = state
            .wake
            .wait_timeout_while(lock(&state.work), PERIOD, is_idle)
            .unwrap_or_else(PoisonError::into_inner);
        let (is_due, is_last) = (is_due(&guard) || writer.tried.elapsed() >= PERIOD, guard.is_last);
        let Work { changes, receipts, lookups, loads, snapshot_writes, snapshot_reads, .. } =
            std::mem::replace(&mut *guard, Work { is_last, ..Work::default() });
        drop(guard);

        writer.unwritten.extend(changes);
        // After one lookup fails, fail the rest with the same error. Otherwise each would wait for
        // its own timeout.
        let mut failure = None;
        for (key, answer) in lookups {
            let place = failure.clone().map_or_else(|| writer.place(&key), Err);
            failure = place.clone().err();
            _ = answer.send(place);
        }
        if is_due && !writer.unwritten.is_empty() {
            writer.write(state);
        }
        let is_awaited = receipts.iter().any(|(fence, _)| fence.is_some());
        if writer.outcome.is_ok() && (is_awaited || writer.confirmation.is_err()) {
            writer.confirmation = writer.backend.confirm();
        }
        writer.report(state);
        let mut answers: Vec<_> =
            receipts.into_iter().map(|(fence, answer)| (answer, writer.receipt(fence))).collect();
        let mut answer = || {
            for (answer, outcome) in answers.drain(..) {
                _ = answer.send(outcome);
            }
        };
        if !is_last {
            answer();
        }
        let Writer { backend, outcome, .. } = &mut writer;
        for (fence, snapshot, answer) in snapshot_writes {
            let write = |()| backend.write_snapshot(&fence, snapshot.as_ref());
            _ = answer.send(outcome.clone().and_then(write));
        }
        for (scene, answer) in snapshot_reads {
            _ = answer.send(backend.snapshot(&scene));
        }
        for (scene, answer) in loads {
            _ = answer.send(outcome.clone().and_then(|()| backend.load(&scene)?.decode()));
        }
        if is_last {
            // Close the backend before answering, because the caller may open the file next.
            drop(writer);
            return answer();
        }
    }
}
