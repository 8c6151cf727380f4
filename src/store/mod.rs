//! What outlives a restart, in SQLite. One thread does all the reading and writing, and no tick waits.

mod schema;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use glam::DVec3;
use tokio::sync::oneshot;

use crate::grid::Cell;
use crate::lock;
use crate::proto::control::Command;
use crate::scene::Record;
use schema::Database;

/// How long after a failed write it is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// A scene's name, and a position in it.
pub(crate) type Place = (Arc<str>, DVec3);
/// Says whether all that was handed over before it has reached the disk.
pub(crate) type Receipt = oneshot::Receiver<Result<(), String>>;

type Answer<T> = oneshot::Sender<Result<T, String>>;

/// Only the latest of each thing is kept, so however slow the disk, this is no larger than the scenes.
#[derive(Default)]
struct Changes {
    players: HashMap<String, Place>,
    units: HashMap<(Arc<str>, String), Vec<Command>>,
    owners: HashMap<(Arc<str>, Cell), Option<Arc<str>>>,
}

impl Changes {
    fn is_empty(&self) -> bool {
        self.players.is_empty() && self.units.is_empty() && self.owners.is_empty()
    }
}

#[derive(Default)]
struct Work {
    changes: Changes,
    receipts: Vec<Answer<()>>,
    lookups: Vec<(String, Answer<Option<Place>>)>,
    loads: Vec<(Arc<str>, Answer<Vec<Command>>)>,
    is_last: bool,
}

#[derive(Default)]
struct Shared {
    work: Mutex<Work>,
    wake: Condvar,
    trouble: Mutex<Option<String>>,
}

/// The thread ends when this is dropped, once it has written what it has.
pub(crate) struct Store(Arc<Shared>);

impl Store {
    /// Opens or makes the file. Returns it with what each of the scenes is to be given back.
    pub fn open(
        path: &Path,
        max_bytes: Option<u64>,
        scenes: &[&str],
    ) -> Result<(Self, Vec<Vec<Command>>), String> {
        let mut name = path.as_os_str().to_owned();
        name.push(".lock");
        let claim = File::create(name)
            .map_err(|error| format!("{error}; its folder must be there, and writable"))?;
        claim.try_lock().map_err(|error| format!("another server may be using it: {error}"))?;
        let database = Database::open(path, max_bytes).map_err(|error| error.to_string())?;
        let loaded = scenes
            .iter()
            .map(|scene| database.load(scene))
            .collect::<Result<_, _>>()
            .map_err(|error| error.to_string())?;
        let (store, thread) =
            (Self(Arc::default()), std::thread::Builder::new().name("store".into()));
        let shared = Arc::clone(&store.0);
        thread.spawn(move || serve(database, &shared, claim)).map_err(|error| error.to_string())?;
        Ok((store, loaded))
    }

    fn add(&self, add: impl FnOnce(&mut Work)) {
        add(&mut lock(&self.0.work));
        self.0.wake.notify_one();
    }

    pub fn write(&self, scene: &Arc<str>, records: Vec<Record>) {
        if records.is_empty() {
            return;
        }
        self.add(|Work { changes, .. }| {
            for record in records {
                match record {
                    Record::Player { key, position } => {
                        _ = changes.players.insert(key, (scene.clone(), position))
                    }
                    Record::Unit { key, commands } => {
                        _ = changes.units.insert((scene.clone(), key), commands)
                    }
                    Record::Owner { cell, owner } => {
                        _ = changes.owners.insert((scene.clone(), cell), owner)
                    }
                }
            }
        });
    }

    pub fn receipt(&self) -> Receipt {
        let (sender, receipt) = oneshot::channel();
        self.add(|work| work.receipts.push(sender));
        receipt
    }

    /// Where a player last was.
    pub async fn place(&self, key: &str) -> Result<Option<Place>, String> {
        let (sender, answer) = oneshot::channel();
        self.add(|work| work.lookups.push((key.into(), sender)));
        answer.await.unwrap_or_else(|_| Err("the store has closed".into()))
    }

    /// What a scene is to be given back, once all that was handed over has been written.
    pub async fn load(&self, scene: &Arc<str>) -> Result<Vec<Command>, String> {
        let (sender, answer) = oneshot::channel();
        self.add(|work| work.loads.push((Arc::clone(scene), sender)));
        answer.await.unwrap_or_else(|_| Err("the store has closed".into()))
    }

    /// Writes what is left, and lets go of the file.
    pub async fn close(&self) -> Result<(), String> {
        let (sender, receipt) = oneshot::channel();
        self.add(|work| {
            work.receipts.push(sender);
            work.is_last = true;
        });
        receipt.await.unwrap_or(Ok(()))
    }

    /// Why the last write failed, until one succeeds.
    pub fn trouble(&self) -> Option<String> {
        lock(&self.0.trouble).clone()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.add(|work| work.is_last = true);
    }
}

fn serve(mut database: Database, shared: &Shared, claim: File) {
    let mut unwritten = Changes::default();
    loop {
        let is_failing = !unwritten.is_empty();
        let is_idle = |work: &mut Work| {
            (is_failing || work.changes.is_empty())
                && work.receipts.is_empty()
                && work.lookups.is_empty()
                && work.loads.is_empty()
                && !work.is_last
        };
        let waited = shared.wake.wait_timeout_while(lock(&shared.work), RETRY, is_idle);
        let Work { changes, receipts, lookups, loads, is_last } =
            std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0);
        unwritten.players.extend(changes.players);
        unwritten.units.extend(changes.units);
        unwritten.owners.extend(changes.owners);
        for (key, answer) in lookups {
            let stored = || database.place(&key).map_err(|error| error.to_string());
            _ = answer.send(
                unwritten.players.get(&key).map_or_else(stored, |place| Ok(Some(place.clone()))),
            );
        }

        let outcome = if unwritten.is_empty() {
            Ok(())
        } else {
            database.write(&unwritten).map_err(|error| error.to_string())
        };
        match (&outcome, is_failing) {
            (Err(error), false) => tracing::error!(
                error,
                "cannot write the store; changes to what is stored are refused until it can"
            ),
            (Ok(()), true) => {
                tracing::info!("the store can be written again, and nothing was lost")
            }
            _ => {}
        }
        if outcome.is_ok() {
            unwritten = Changes::default();
        }
        *lock(&shared.trouble) = outcome.clone().err();
        for (scene, answer) in loads {
            _ = answer.send(
                outcome
                    .clone()
                    .and_then(|()| database.load(&scene).map_err(|error| error.to_string())),
            );
        }
        let answer = || receipts.into_iter().for_each(|receipt| _ = receipt.send(outcome.clone()));
        if is_last {
            // Whoever waits may open the file next.
            drop((database, claim));
            return answer();
        }
        answer();
    }
}
