//! How a scene ends on this server: it is destroyed, it moves to another node, or its lease is
//! lost.

use tokio::time::Instant;

use super::SceneTask;
use super::connections::StartedTransfers;
use super::handle::{SceneLease, StopReason};
use crate::proto::control::{Command, Kick, Transfer};
use crate::scene::UnitId;

impl SceneTask {
    /// Whether the lease has ended, so that another node may be running the scene.
    pub(super) fn has_lost_lease(&self) -> bool {
        self.handle
            .scene_lease
            .as_ref()
            .is_some_and(|scene_lease| !scene_lease.node_lease.is_valid())
            || self.is_abandoned()
    }

    /// Whether the node has given the scene away because it was stuck. Nothing more of it may then take effect.
    pub(super) fn is_abandoned(&self) -> bool {
        self.handle.scene_lease.as_ref().is_some_and(|it| it.abandoned.is_cancelled())
    }

    pub(super) fn is_being_carried(&self) -> bool {
        matches!(self.ending, Some((StopReason::Carry { .. }, _)))
    }

    pub(super) fn is_moving(&self) -> bool {
        self.is_being_carried() || matches!(self.ending, Some((StopReason::Move { .. }, _)))
    }

    /// Has an instance destroyed in this tick, if it has been empty for too long and no player is on its way in.
    pub(super) fn end_if_empty(&mut self, now: Instant) {
        let is_empty = || {
            self.scene.player_count() == 0
                && !self.connections.has_waiting_logins()
                && self.handle.inbox.message_count() == 0
        };
        if self.empty_timer.has_run_out(is_empty, now)
            && let Some(closed) = self.table.close(&self.handle)
        {
            drop(closed.stop(StopReason::Destroy { refuge: None }));
        }
    }

    /// If the scene is stopping, transfers or kicks every player.
    pub(super) fn remove_all_players(&mut self, transfers: &StartedTransfers) {
        let Some((reason, _)) = self.ending.as_ref().filter(|_| !self.is_being_carried()) else {
            return;
        };
        let heroes: Vec<UnitId> = self.scene.heroes().collect();
        let StopReason::Destroy { refuge } = reason else {
            for hero in heroes {
                self.connections.remove_player(&mut self.scene, hero, None, transfers);
            }
            return;
        };
        for (hero, refuge) in heroes.iter().zip(refuge.iter().cycle()) {
            self.scene.execute(&Command::on(
                hero.0,
                Transfer { scene: refuge.clone(), ..Transfer::default() },
            ));
        }
        self.connections.add_transfers(&mut self.scene, transfers);
        for hero in heroes {
            self.scene.execute(&Command::on(hero.0, Kick { reason: "the scene has ended".into() }));
        }
        self.scene.report_end();
    }

    /// If the scene is stopping, tells the cluster that it is destroyed or free to move.
    pub(super) fn release_lease(&mut self, players: usize) {
        let (Some((reason, _)), Some(SceneLease { node_lease, fence, .. })) =
            (&self.ending, &self.handle.scene_lease)
        else {
            return;
        };
        match reason {
            StopReason::Carry { .. } => {}
            _ if std::mem::replace(&mut self.has_released_lease, true) => {}
            StopReason::Destroy { .. } => node_lease.destroy(fence),
            StopReason::Move { to } => {
                node_lease.reserve_ids(fence, self.scene.last_id());
                node_lease.give_up_scene(fence, players, to);
            }
        }
    }

    /// Cleans up as the task ends. `is_whole` is false if the scene panicked and was not restarted,
    /// or could never load its stored data.
    pub(super) async fn finish(mut self, is_whole: bool) {
        self.handle.inbox.set_paused(true);
        if self.is_abandoned() {
            self.connections.close_all("the scene was stuck");
        } else if self.has_lost_lease() {
            let why = "this node has lost touch with its cluster";
            self.table.close(&self.handle);
            self.connections.evict_players(Vec::new(), why);
            self.connections.refuse_waiting(why);
        } else if !is_whole || self.is_being_carried() && !self.has_released_lease {
            // With no running scene to carry, the next node starts it again.
            if let Some((reason @ StopReason::Carry { .. }, _)) = &mut self.ending {
                *reason = StopReason::Move { to: String::new() };
            }
            self.release_lease(0);
            self.connections.refuse_waiting("the scene is not running");
        }
        // In a cluster, the snapshot goes when the scene's name does.
        if let (Some((StopReason::Destroy { .. }, _)), None) =
            (&self.ending, &self.handle.scene_lease)
            && let Some(saver) = self.snapshots.as_mut().filter(|it| it.is_periodic())
            && let Err(error) = saver.discard().await
        {
            tracing::warn!(
                scene = &*self.handle.inbox.name,
                error,
                "an instance that has ended keeps its snapshot"
            );
        }
        if let Some((_, done)) = self.ending {
            _ = done.send(());
        }
    }
}
