//! The changes that wait to be written. Only the latest value of each item is kept, so they never grow larger than the
//! scenes, however slow the store is.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::Fence;
use crate::grid::Cell;
use crate::proto::control::Command;
use crate::scene::{Record, ResumeToken};

/// The change to one stored unit.
#[derive(Default)]
pub(crate) struct UnitChange {
    /// The commands that make it again, if they are to be replaced. An empty list means that the unit was removed.
    pub whole: Option<Vec<Command>>,
    /// The time on the scene's clock at which `whole` was saved.
    pub time_ms: u64,
    /// With `None`, any stored progress is to be removed.
    pub progress: Option<Vec<Command>>,
    /// Whether a command made any of the change.
    pub by_command: bool,
}

impl UnitChange {
    fn extend(&mut self, later: Self) {
        if later.whole.is_some() {
            (self.whole, self.time_ms) = (later.whole, later.time_ms);
        }
        self.progress = later.progress;
        self.by_command |= later.by_command;
    }

    pub fn is_removal(&self) -> bool {
        self.whole.as_ref().is_some_and(Vec::is_empty)
    }
}

#[derive(Default)]
pub(crate) struct SceneChanges {
    pub units: HashMap<String, UnitChange>,
    pub owners: FxHashMap<Cell, Option<Arc<str>>>,
    /// The [weights](Record::weight) of the records that have gone into it, those of players included.
    pub(super) weights: Weights,
}

/// The weights of the changes that commands have made, and of all the others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Weights {
    pub by_command: usize,
    pub other: usize,
}

impl std::ops::AddAssign for Weights {
    fn add_assign(&mut self, more: Self) {
        self.by_command += more.by_command;
        self.other += more.other;
    }
}

#[derive(Default)]
pub(crate) struct Changes {
    pub players: HashMap<String, (Fence, DVec3)>,
    pub scenes: HashMap<Fence, SceneChanges>,
    /// By player number, the tokens that can resume it. It has none if it has left. A cluster has these in its leases.
    pub sessions: HashMap<u64, Vec<ResumeToken>>,
    /// The unit ids that each scene has reserved. A cluster has these in its catalogue.
    pub last_ids: HashMap<Arc<str>, u32>,
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.scenes.is_empty() && self.sessions.is_empty() && self.last_ids.is_empty()
    }

    pub(super) fn is_urgent(&self) -> bool {
        !self.last_ids.is_empty() || self.scenes.values().any(|scene| scene.weights.by_command > 0)
    }

    /// Returns the weights that the records have added.
    pub(super) fn add(&mut self, fence: &Fence, records: Vec<Record>) -> Weights {
        let (scene, mut added) =
            (self.scenes.entry(fence.clone()).or_default(), Weights::default());
        for record in records {
            let sum = if record.is_by_command() { &mut added.by_command } else { &mut added.other };
            *sum += record.weight();
            match record {
                Record::Player { key, position } => {
                    self.players.insert(key, (fence.clone(), position));
                }
                Record::Unit { key, commands, by_command, time_ms } => {
                    let change =
                        UnitChange { whole: Some(commands), time_ms, progress: None, by_command };
                    scene.units.entry(key).or_default().extend(change);
                }
                Record::Progress { key, commands } => {
                    scene.units.entry(key).or_default().progress = Some(commands);
                }
                Record::Owners { cells, owner } => {
                    scene.owners.extend(cells.into_iter().map(|cell| (cell, owner.clone())));
                }
            }
        }
        scene.weights += added;
        added
    }

    pub(super) fn extend(&mut self, later: Self) {
        if self.is_empty() {
            *self = later;
            return;
        }
        self.players.extend(later.players);
        self.sessions.extend(later.sessions);
        self.last_ids.extend(later.last_ids);
        for (fence, SceneChanges { units, owners, weights }) in later.scenes {
            let scene = self.scenes.entry(fence).or_default();
            for (key, change) in units {
                scene.units.entry(key).or_default().extend(change);
            }
            scene.owners.extend(owners);
            scene.weights += weights;
        }
    }
}
