//! Gets a scene running from its config and its store: after a panic, or on a new node.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep};

use super::SceneTask;
use crate::record::LiveScene;
use crate::scene::Scene;

/// A panic this soon after a restart is one more in a row.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// After this many in a row the players are not kept, since the cause may travel with one of them.
const MOST_WITH_PLAYERS: u32 = 2;
/// The wait before the second restart in a row, which doubles up to the longest.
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
    /// Returns whether there is a scene again. There is none if it was to end anyway.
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

    /// Tries until there is a scene, or there is to be none. With the id that it was made after, the one that is
    /// there has not run yet.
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

    /// A backend may still hold the old unit ids, so none of them is given out again. Returns the last.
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
