//! The end of a scene on this server: it is destroyed, moves to another node, or has lost its lease.

use super::Ticker;
use super::connections::StartedTransfers;
use super::handle::{Fate, Tenure};
use crate::proto::control::{Command, Kick, Transfer};
use crate::scene::UnitId;

impl Ticker {
    /// Whether another node may have the scene by now.
    pub(super) fn is_deposed(&self) -> bool {
        self.handle.tenure.as_ref().is_some_and(|tenure| !tenure.term.holds())
    }

    pub(super) fn is_moving(&self) -> bool {
        matches!(self.ending, Some((Fate::Move { .. }, _)))
    }

    /// Sends every player away, if the scene is ending.
    pub(super) fn clear_out(&mut self, transfers: &StartedTransfers) {
        let Some((fate, _)) = &self.ending else { return };
        let heroes: Vec<UnitId> = self.scene.heroes().collect();
        let Fate::Destroy { refuge } = fate else {
            for hero in heroes {
                self.porter.take_out(&mut self.scene, hero, None, transfers);
            }
            return;
        };
        for (hero, refuge) in heroes.iter().zip(refuge.iter().cycle()) {
            self.scene.execute(&Command::on(
                hero.0,
                Transfer { scene: refuge.clone(), ..Transfer::default() },
            ));
        }
        self.porter.add_transfers(&mut self.scene, transfers);
        for hero in heroes {
            self.scene.execute(&Command::on(hero.0, Kick { reason: "the scene has ended".into() }));
        }
    }

    /// Tells the cluster, if the scene is ending. That comes after its last save, and before its players are sent on.
    pub(super) fn let_go(&mut self, players: usize) {
        let (Some((fate, _)), Some(Tenure { term, deed })) = (&self.ending, &self.handle.tenure)
        else {
            return;
        };
        match fate {
            _ if std::mem::replace(&mut self.has_let_go, true) => {}
            Fate::Destroy { .. } => term.destroy(deed),
            Fate::Move { to } => {
                term.reserve_ids(deed, self.scene.last_id());
                term.give(deed, players, to);
            }
        }
    }

    /// The last that the task does. A scene that is not `whole` has broken down, or never got its store.
    pub(super) async fn finish(mut self, is_whole: bool) {
        if self.is_deposed() {
            let why = "this node has lost touch with its cluster";
            self.table.close(&self.handle);
            self.porter.evacuate(Vec::new(), why).await;
            self.porter.turn_away(why);
        } else if !is_whole {
            self.let_go(0);
            self.porter.turn_away("the scene is not running");
        }
        if let Some((_, done)) = self.ending {
            _ = done.send(());
        }
    }
}
