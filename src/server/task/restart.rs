//! Builds a scene again: after a panic, on a new node, or on a new map.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep};

use super::SceneTask;
use super::handle::Ground;
use super::recovery::Cause;
use crate::proto::control::Command;
use crate::record::LiveScene;
use crate::scene::{CommandError, Scene, Settings, StoredScene};
use crate::terrain::Terrain;

/// A panic within this time after a restart counts as a repeated panic.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// After more panics in a row than this, the players are disconnected, because one of them may be
/// the cause.
const MOST_WITH_PLAYERS: u32 = 2;
/// The wait before the second restart in a row. It doubles with each further restart, up to
/// `LONGEST_WAIT`.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(8);
const LOGIN_PAUSE: Duration = Duration::from_millis(4);
const MOST_LOGIN_PAUSES: u32 = 10;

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

/// How a scene that has not run on this node yet is to be loaded.
#[derive(Clone, Copy)]
pub(super) struct FirstStart {
    /// Its unit ids start after this one.
    pub last_id: u32,
    pub is_carried: bool,
}

pub(super) fn warn_of_misfits(scene: &str, failed: &[(Command, CommandError)]) {
    if let Some((command, error)) = failed.first() {
        let (count, first) = (failed.len(), &command.unit);
        tracing::warn!(scene, count, ?first, %error, "some of what is stored no longer fits the map");
    }
}

pub(super) fn message(panic: &(dyn Any + Send)) -> String {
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
        if self.is_abandoned() {
            return false;
        }
        self.handle.inbox.set_paused(true);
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
        if let Some(recorder) = self.scene.set_recorder(None) {
            recorder.end_with_panic(&name, !is_again);
        }
        self.batches.drop_begun();
        self.spectators.clear();

        _ = catch_unwind(AssertUnwindSafe(|| self.publish_events()));
        let keeps = backoff.in_a_row <= MOST_WITH_PLAYERS && self.ending.is_none();
        let kept = keeps.then(|| catch_unwind(AssertUnwindSafe(|| self.scene.salvage())).ok());
        self.connections.evict_players(kept.flatten().unwrap_or_default(), "the scene broke down");
        self.restarted = Some(why);
        let is_ready = self.start_with_retries(backoff, None).await;
        backoff.restarted = Some(Instant::now());
        is_ready
    }

    /// Retries until the scene is ready, and returns true. Returns false if the scene or the server
    /// is stopping, or the lease is lost. If `first` is set, the current scene has not run yet and can be kept.
    pub(super) async fn start_with_retries(
        &mut self,
        backoff: &mut RestartBackoff,
        mut first: Option<FirstStart>,
    ) -> bool {
        let stop = self.stop.clone();
        while let Some(outcome) = stop.run_until_cancelled(self.rebuild(backoff, &mut first)).await
        {
            let Err(error) = outcome else {
                self.unpause();
                self.let_logins_arrive().await;
                return true;
            };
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

    /// Logins have been waiting for the scene. Any that missed its first tick would wait for the second too.
    async fn let_logins_arrive(&mut self) {
        let mut before = None;
        for _ in 0..MOST_LOGIN_PAUSES {
            let count = self.handle.inbox.message_count();
            if before.replace(count) == Some(count) || count >= self.scene.player_count() {
                break;
            }
            sleep(LOGIN_PAUSE).await;
        }
    }

    async fn rebuild(
        &mut self,
        backoff: &RestartBackoff,
        first: &mut Option<FirstStart>,
    ) -> Result<(), String> {
        let wait = backoff.wait();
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
        let (cause, last_id) = match *first {
            Some(FirstStart { last_id, is_carried: true }) => (Cause::Carried, last_id),
            Some(FirstStart { last_id, .. }) => (Cause::NewServer, last_id),
            None => (Cause::Panic, self.scene.last_id()),
        };
        // If a scene panics again so soon, its snapshot may be the cause.
        let trusts_snapshot = cause != Cause::Panic || backoff.in_a_row <= 1;
        let is_recovered = trusts_snapshot && self.recover(cause, last_id).await?;
        if let Some(saver) = &mut self.snapshots {
            // A later start must not go back to a snapshot that the scene has left behind.
            let may_have_one = saver.is_periodic() || first.is_some();
            if may_have_one && !(is_recovered && saver.is_periodic()) {
                let discarded = saver.discard().await;
                // A single server's store has now forgotten the reserved ids too.
                self.reserved_id = 0;
                discarded.or_else(|error| if is_recovered { Ok(()) } else { Err(error) })?;
            }
        }
        if is_recovered {
            return Ok(());
        }
        let stored = self.load_stored().await?;
        if first.take().is_none() {
            self.replace_scene(last_id).await?;
        }
        catch_unwind(AssertUnwindSafe(|| self.set_up(last_id, stored)))
            .map_err(|panic| message(&*panic))
    }

    pub(super) async fn load_stored(&mut self) -> Result<Option<StoredScene>, String> {
        match &self.store {
            Some((store, fence)) => store.load(&fence.scene).await.map(Some),
            None => Ok(None),
        }
    }

    /// The settings and the map that the scene has now.
    pub(super) fn template_for_scene(&self) -> (Settings, Arc<Terrain>) {
        (self.scene.settings().clone(), self.handle.map())
    }

    /// Fits the scene to the map that a reload has given its template. Its clients stay connected.
    pub(super) async fn take_new_map(&mut self) {
        let Ok((settings, map)) = self.table.template(&self.template) else { return };
        let Settings { zones, places, spawn, objects, .. } = settings;
        let settings = Settings { zones, places, spawn, objects, ..self.scene.settings().clone() };
        self.spectators.remove_all(&mut self.scene);
        let snapshot = self.scene.snapshot();
        self.handle.inbox.set_paused(true);
        let fitted = tokio::task::spawn_blocking(move || snapshot.restore(settings, map)).await;
        match fitted
            .map_err(|error| error.to_string())
            .and_then(|it| it.map_err(|error| error.to_string()))
        {
            Ok(scene) => {
                *crate::lock(&self.handle.ground) = Ground::of(&scene);
                let was_recording =
                    self.scene.recorder().is_some_and(|(it, _)| it.file().is_some());
                self.scene = LiveScene::new(scene);
                self.start_recording(None);
                if let Some((recorder, scene)) =
                    self.scene.recorder().filter(|(it, _)| was_recording && it.file().is_none())
                {
                    recorder.start_file(scene, None);
                }
                if self.hook.is_some() {
                    self.scene.keep_events();
                }
            }
            Err(error) => tracing::error!(
                scene = &*self.handle.inbox.name,
                error,
                "the scene keeps its old map"
            ),
        }
        self.unpause();
    }

    /// Replaces the scene with a new one. The new ids start after `last_id`, because a backend may still hold the old ones.
    async fn replace_scene(&mut self, last_id: u32) -> Result<(), String> {
        let (settings, map) = self.template_for_scene();
        let built = tokio::task::spawn_blocking(move || Scene::after(last_id, settings, map)).await;
        let scene = LiveScene::new(
            built.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?,
        );
        catch_unwind(AssertUnwindSafe(|| self.scene = scene)).map_err(|panic| message(&*panic))
    }
}
