//! Saves a scene's snapshots. Only the copying is done between its ticks.

use std::sync::Arc;
use std::time::Duration;

use metrics::Counter;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::record::LiveScene;
use crate::scene::Snapshot;
use crate::store::{Fence, SavedSnapshot, Store};

pub(super) struct SnapshotSaver {
    store: Arc<Store>,
    fence: Fence,
    template: String,
    /// `None` if the config has no `[snapshots]`. A scene is then saved only to be moved.
    period: Option<Duration>,
    due: Instant,
    /// The one that is being encoded or written. Its result is whether that worked.
    saving: Option<JoinHandle<bool>>,
    /// Counts those that failed, and those that were saved.
    counters: [Counter; 2],
}

impl SnapshotSaver {
    pub fn new(
        (store, fence): (Arc<Store>, Fence),
        template: &str,
        period: Option<Duration>,
        counters: [Counter; 2],
    ) -> Self {
        // Scenes that start together do not all save together.
        let due = Instant::now() + period.unwrap_or_default().mul_f64(fastrand::f64());
        Self { store, fence, template: template.into(), period, due, saving: None, counters }
    }

    pub fn is_periodic(&self) -> bool {
        self.period.is_some()
    }

    pub fn reserve_ids(&self, last_id: u32) {
        self.store.reserve_ids(&self.fence.scene, last_id);
    }

    /// The scene's latest snapshot.
    pub async fn load(&mut self) -> Result<Option<SavedSnapshot>, String> {
        self.finish().await;
        self.store.snapshot(&self.fence.scene).await
    }

    /// Begins a snapshot if one is due and the last is saved. A scene in which nothing happens keeps the one that it has.
    pub async fn save_if_due(&mut self, scene: &mut LiveScene) {
        let Some(period) = self.period.filter(|_| Instant::now() >= self.due) else { return };
        if self.saving.as_ref().is_none_or(JoinHandle::is_finished) {
            self.due = Instant::now() + period;
            if scene.take_change() | !self.finish().await {
                self.begin(scene.snapshot());
            }
        }
    }

    /// Returns whether the snapshot has been saved.
    pub async fn save_now(&mut self, snapshot: Snapshot) -> bool {
        self.finish().await;
        self.begin(snapshot);
        self.finish().await
    }

    /// Removes the scene's snapshot, which must not be gone back to.
    pub async fn discard(&mut self) -> Result<(), String> {
        self.finish().await;
        self.store.write_snapshot(&self.fence, None).wait().await
    }

    /// Waits for the one that is being saved. Returns false if that has failed.
    async fn finish(&mut self) -> bool {
        let Some(saving) = &mut self.saving else { return true };
        let is_saved = saving.await.unwrap_or(false);
        self.saving = None;
        is_saved
    }

    fn begin(&mut self, snapshot: Snapshot) {
        let unix_ms = crate::unix_ms();
        let (store, fence, template) =
            (Arc::clone(&self.store), self.fence.clone(), self.template.clone());
        let counters = self.counters.clone();
        self.saving = Some(tokio::spawn(async move {
            let saved = match tokio::task::spawn_blocking(move || snapshot.encode()).await {
                Ok(bytes) => {
                    store
                        .write_snapshot(&fence, Some(SavedSnapshot { template, unix_ms, bytes }))
                        .wait()
                        .await
                }
                Err(error) => Err(error.to_string()),
            };
            if let Err(error) = &saved {
                tracing::warn!(scene = &*fence.scene, error, "cannot save a snapshot");
            }
            counters[usize::from(saved.is_ok())].increment(1);
            saved.is_ok()
        }));
    }
}
