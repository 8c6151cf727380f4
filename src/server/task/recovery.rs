//! Starts a scene from its snapshot, and decides which of the snapshot's players it still has.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::SceneTask;
use super::handle::SceneLease;
use super::restart::{message, warn_of_misfits};
use crate::cluster::{Adopted, TICKET_LIFE};
use crate::net::number;
use crate::proto::control::RestorePoint;
use crate::record::LiveScene;
use crate::scene::{Absentee, ResumeToken, Scene, Settings, Snapshot, StoredScene};
use crate::store::SavedSnapshot;
use crate::terrain::Terrain;

/// A scene that has been made from a snapshot, and that has not run yet.
pub(in crate::server) struct Recovered {
    scene: Scene,
    players: Vec<Absentee>,
    point: RestorePoint,
}

impl Recovered {
    /// Makes the scene, with what has been `stored` since on top. It may take long. A snapshot that cannot be used is logged.
    ///
    /// The game may hold the ids of units that came after the snapshot, so no new unit gets one up to `last_id`.
    pub fn new(
        saved: &SavedSnapshot,
        stored: Option<StoredScene>,
        last_id: u32,
        settings: Settings,
        map: Arc<Terrain>,
    ) -> Option<Self> {
        let (name, grace_ms) =
            (settings.name.clone(), settings.grace_ms.max(2 * TICKET_LIFE.as_millis() as u64));
        let recover = || {
            let mut snapshot = Snapshot::decode(&saved.bytes).map_err(|error| error.to_string())?;
            snapshot.skip_ids(last_id);
            let point = RestorePoint { time_ms: snapshot.time_ms(), unix_ms: saved.unix_ms };
            let (mut scene, is_fitted) =
                snapshot.restore_or_fit(settings, map).map_err(|error| error.to_string())?;
            if is_fitted {
                tracing::info!(
                    scene = name,
                    "the map or the settings have changed, so the snapshot is fitted to them"
                );
            }
            let players = scene.await_clients(grace_ms);
            if let Some(stored) = stored {
                scene.set_store_error(None);
                warn_of_misfits(&name, &scene.apply_stored(stored));
            }
            Ok(Self { scene, players, point })
        };
        let recovered =
            catch_unwind(AssertUnwindSafe(recover)).unwrap_or_else(|panic| Err(message(&*panic)));
        recovered
            .inspect_err(|error| {
                tracing::error!(
                    scene = name,
                    error,
                    "cannot use a snapshot, so the scene starts from the store"
                )
            })
            .ok()
    }

    /// For a single server. Keeps the players whose `sessions` have not ended, and takes those sessions.
    pub fn claim_sessions(&mut self, sessions: &mut HashMap<u64, Vec<ResumeToken>>) {
        self.players.retain(|player| {
            let tokens = sessions.remove(&number(player.token));
            match &tokens {
                Some(tokens) => self.scene.set_tokens(player.hero, tokens),
                None => self.scene.forget_player(player.hero),
            }
            tokens.is_some()
        });
    }
}

/// Why a scene is starting from its snapshot.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// Another node has stopped it at that snapshot.
    Carried,
    /// Its last server has stopped or died.
    NewServer,
    Panic,
}

impl SceneTask {
    /// Loads the scene's snapshot, and goes on from it. Returns false if there is none that can be used.
    pub(super) async fn recover(&mut self, cause: Cause, last_id: u32) -> Result<bool, String> {
        let Some(saver) = &mut self.snapshots else { return Ok(false) };
        let is_wanted = saver.is_periodic() || cause == Cause::Carried;
        let saved = if is_wanted { saver.load().await? } else { None };
        let mut recovered = None;
        if let Some(saved) = saved {
            // A scene that is carried has stored nothing since.
            let stored = if cause == Cause::Carried { None } else { self.load_stored().await? };
            let (settings, map) = self.template_for_scene();
            let last_id = if cause == Cause::Carried { 0 } else { last_id };
            let recover = move || Recovered::new(&saved, stored, last_id, settings, map);
            recovered =
                tokio::task::spawn_blocking(recover).await.map_err(|error| error.to_string())?;
        }
        let adopted = match &self.handle.scene_lease {
            Some(SceneLease { node_lease, fence, .. }) if is_wanted && cause != Cause::Panic => {
                let numbers: Vec<u64> = recovered
                    .iter()
                    .flat_map(|it| &it.players)
                    .map(|it| number(it.token))
                    .collect();
                Some(node_lease.adopt(fence, &numbers).await.map_err(|error| error.to_string())?)
            }
            _ => None,
        };
        let Some(recovered) = recovered else { return Ok(false) };
        catch_unwind(AssertUnwindSafe(|| self.go_on_from(recovered, cause, adopted)))
            .map_err(|panic| message(&*panic))
            .and(Ok(true))
    }

    /// In a cluster, `adopted` has each player's lease.
    pub(super) fn go_on_from(
        &mut self,
        Recovered { mut scene, players, point }: Recovered,
        cause: Cause,
        adopted: Option<Vec<Option<Adopted>>>,
    ) {
        let mut salvaged = match cause {
            Cause::Panic => self.connections.take_salvaged(&players),
            _ => HashMap::new(),
        };
        let mut adopted = adopted.map(Vec::into_iter);
        for player in players {
            let adopt = |lease| self.table.directory.adopt(&self.handle.inbox, &player, lease);
            let is_here = match adopted.as_mut().map(|all| all.next().flatten()) {
                _ if cause == Cause::Panic => salvaged
                    .remove(&number(player.token))
                    .map(|later| scene.reconnect(player.hero, &later))
                    .is_some(),
                None => adopt(None),
                Some(None) => false,
                Some(Some((lease, tokens))) => {
                    if cause != Cause::Carried {
                        scene.set_tokens(player.hero, &tokens);
                    }
                    adopt(Some(lease))
                }
            };
            if !is_here {
                scene.forget_player(player.hero);
            }
        }
        self.restarted = self.restarted.take().filter(|_| cause != Cause::Carried);
        if cause != Cause::Carried {
            // The game hears of these by reading the state.
            scene.take_events();
            self.restarted.get_or_insert_with(|| "its server has started again".into());
            crate::lock(&self.handle.state).0.restored = Some(point);
        }
        self.connections.expect_resumes(scene.player_count());
        self.clock.set(scene.now_ms());
        self.scene = LiveScene::new(scene);
        self.start_recording(None);
        self.make_hook();
    }
}
