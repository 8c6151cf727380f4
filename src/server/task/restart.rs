//! Builds a scene from its config and its stored data, after a panic or on a new node.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep};

use super::SceneTask;
use crate::record::LiveScene;
use crate::scene::Scene;

/// A panic within this time after a restart counts as a repeated panic.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// After more panics in a row than this, the players are disconnected, because one of them may be
/// the cause.
const MOST_WITH_PLAYERS: u32 = 2;
/// The wait before the second restart in a row. It doubles with each further restart, up to
/// `LONGEST_WAIT`.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(super) struct RestartBackoff {
    in_a_row: u32,
    restarted: Option<Instant>,
}

impl RestartBackoff {
    fn wait(&self) -> Duration {
        self.in_a_row
            .checked_sub(2)
            .map_or(Duration::ZERO, |more| (FIRST_WAIT * (1 << more.min(8))).min(LONGEST_WAIT))
    }
}

fn message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    text.unwrap_or("a panic with no message").chars().take(1024).collect()
}

impl SceneTask {
    /// Restarts the scene after a panic, and returns whether it runs again. A scene that was
    /// already stopping is not restarted.
    pub(super) async fn restart(
        &mut self,
        panic: Box<dyn Any + Send>,
        backoff: &mut RestartBackoff,
    ) -> bool {
        let (name, why) = (Arc::clone(&self.handle.inbox.name), message(&*panic));
        let is_again =
            backoff.restarted.is_some_and(|restarted| restarted.elapsed() < STABLE_AFTER);
        backoff.in_a_row = if is_again { backoff.in_a_row + 1 } else { 1 };
        tracing::error!(
            scene = &*name,
            why,
            in_a_row = backoff.in_a_row,
            "a scene panicked, and is being restarted"
        );
        self.reporter.note_restart();
        self.scene.stop_recording(!is_again);
        self.batches.drop_begun();
        self.spectators.clear();

        _ = catch_unwind(AssertUnwindSafe(|| self.publish_events()));
        let keeps = backoff.in_a_row <= MOST_WITH_PLAYERS && self.ending.is_none();
        let kept = keeps.then(|| catch_unwind(AssertUnwindSafe(|| self.scene.salvage())).ok());
        self.connections
            .evict_players(kept.flatten().unwrap_or_default(), "the scene broke down")
            .await;
        self.restarted = Some(why);
        let is_ready = self.start_with_retries(backoff, None).await;
        backoff.restarted = Some(Instant::now());
        is_ready
    }

    /// Retries until the scene is ready, and returns true. Returns false if the scene or the server
    /// is stopping, or the lease is lost. If `unused` is set, the current scene has not run yet and
    /// can be kept, and the value is its `last_id`.
    pub(super) async fn start_with_retries(
        &mut self,
        backoff: &mut RestartBackoff,
        mut unused: Option<u32>,
    ) -> bool {
        let stop = self.stop.clone();
        while let Some(outcome) =
            stop.run_until_cancelled(self.rebuild(backoff.wait(), &mut unused)).await
        {
            let Err(error) = outcome else { return true };
            if self.ending.is_some() || self.has_lost_lease() {
                break;
            }
            tracing::error!(
                scene = &*self.handle.inbox.name,
                error,
                "a scene cannot be started yet"
            );
            self.batches.drop_waiting();
            backoff.in_a_row += 1;
        }
        false
    }

    async fn rebuild(&mut self, wait: Duration, unused: &mut Option<u32>) -> Result<(), String> {
        if self.ending.is_none() && !wait.is_zero() {
            let lease_lost = OptionFuture::from(
                self.handle
                    .scene_lease
                    .as_ref()
                    .map(|scene_lease| scene_lease.node_lease.ended.cancelled()),
            );
            tokio::select! {
                () = sleep(wait) => {}
                Some(()) = lease_lost => return Err("it has lost its lease".into()),
            }
            self.ending = crate::lock(&self.handle.pending).ending.take();
        }
        if self.ending.is_some() {
            return Err("it is ending".into());
        }
        let stored = match &self.store {
            Some((store, fence)) => Some(store.load(&fence.scene).await?),
            None => None,
        };
        let last_id = match unused.take() {
            Some(last_id) => last_id,
            None => self.replace_scene().await?,
        };
        catch_unwind(AssertUnwindSafe(|| self.set_up(last_id, stored)))
            .map_err(|panic| message(&*panic))
    }

    /// Replaces the scene with a new one, and returns the old one's last unit id. The new ids start
    /// after it, because a backend may still hold the old ones.
    async fn replace_scene(&mut self) -> Result<u32, String> {
        let (last_id, settings, map) =
            (self.scene.last_id(), self.scene.settings().clone(), Arc::clone(&self.handle.map));
        let built = tokio::task::spawn_blocking(move || Scene::after(last_id, settings, map)).await;
        let scene = LiveScene::new(
            built.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?,
        );
        catch_unwind(AssertUnwindSafe(|| self.scene = scene))
            .map_err(|panic| message(&*panic))
            .and(Ok(last_id))
    }
}
