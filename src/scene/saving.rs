//! What a scene hands over to be stored, and how it takes that back. A stored unit is kept as the
//! commands that would make it again, so what is stored lasts for as long as the control API does.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::duties::Duty;
use super::{CommandError, Scene};
use crate::grid::Cell;
use crate::proto::control::{
    Build, Command, MoveTo, Patrol, SetFlying, SetRange, SetRooted, SetSolid, SetSpeed, Spawn,
    Teleport,
};

/// How often the place of each player and each stored unit is looked at.
const PERIOD_MS: u64 = 2000;

/// A change to what is stored.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Record {
    Player {
        key: String,
        position: DVec3,
    },
    /// With no commands, the unit is gone.
    Unit {
        key: String,
        commands: Vec<Command>,
    },
    Owner {
        cell: Cell,
        owner: Option<Arc<str>>,
    },
}

#[derive(Debug, Default)]
pub(super) struct Saving {
    is_on: bool,
    pub is_restoring: bool,
    /// Why the store cannot be written, while that is so.
    pub trouble: Option<String>,
    /// The stored units and the heroes with keys, with where each was last saved.
    places: FxHashMap<u32, DVec3>,
    stored: rustc_hash::FxHashSet<u32>,
    changed: BTreeSet<u32>,
    records: Vec<Record>,
    /// Goes up with each change that a caller is to wait for.
    pub changes: u64,
}

impl Saving {
    pub fn is_stored(&self, slot: u32) -> bool {
        self.stored.contains(&slot)
    }

    pub fn store(&mut self, slot: u32) {
        self.stored.insert(slot);
        self.touch(slot);
    }

    /// Notes a change to a unit, if it is a stored one.
    pub fn touch(&mut self, slot: u32) {
        if self.is_on && self.is_stored(slot) {
            self.changed.insert(slot);
            self.changes += 1;
        }
    }

    pub fn note_owner(&mut self, cell: Cell, owner: Option<Arc<str>>) {
        if self.is_on {
            self.records.push(Record::Owner { cell, owner });
            self.changes += 1;
        }
    }
}

impl Scene {
    /// Puts back what was stored, and from then on keeps records. Returns what could not be put back.
    pub(crate) fn restore(
        &mut self,
        commands: impl IntoIterator<Item = Command>,
    ) -> Vec<(Command, CommandError)> {
        self.saving.is_restoring = true;
        let failed = commands
            .into_iter()
            .filter_map(|command| self.try_execute(&command).err().map(|error| (command, error)));
        let failed = failed.collect();
        self.clear_units(self.stage.terrain.grid().bounds());
        (self.saving.is_restoring, self.saving.is_on) = (false, true);
        failed
    }

    /// Says why the store cannot be written, or that it can again.
    pub(crate) fn set_store_trouble(&mut self, trouble: Option<String>) {
        if let Some(trouble) = trouble.as_ref().filter(|_| self.saving.trouble.is_none()) {
            self.announce_event(crate::proto::control::event::Kind::StoreFailed, trouble.clone());
        }
        self.saving.trouble = trouble;
    }

    /// A number that goes up whenever a command changes something that is stored.
    pub(crate) fn stored_changes(&self) -> u64 {
        self.saving.changes
    }

    /// The changes since the last call. With `all`, that has every unit that has moved at all.
    pub(crate) fn take_records(&mut self, all: bool) -> Vec<Record> {
        let ticks = (PERIOD_MS / self.stage.tick_ms()).max(1) as u32;
        let is_due = |slot: &u32| all || slot % ticks == self.stage.tick % ticks;
        let moved = self
            .saving
            .places
            .iter()
            .filter(|&(slot, &saved)| is_due(slot) && self.position_ago(*slot, 0) != saved);
        let moved: Vec<u32> = moved.map(|(&slot, _)| slot).collect();
        self.saving.changed.extend(moved);
        std::mem::take(&mut self.saving.changed).into_iter().for_each(|slot| self.save(slot));
        std::mem::take(&mut self.saving.records)
    }

    /// Records a unit, if it is a stored one or the hero of a player with a key.
    pub(super) fn save(&mut self, slot: u32) {
        let Some(key) = self.keys.of(slot).filter(|_| self.saving.is_on).map(String::from) else {
            return;
        };
        let position = self.position_ago(slot, 0);
        if self.saving.is_stored(slot) {
            let commands = self.recipe(slot, &key);
            self.saving.records.push(Record::Unit { key, commands });
        } else if self.player_of_hero(slot).is_some() {
            self.saving.records.push(Record::Player { key, position });
        } else {
            return;
        }
        if !self.units[slot as usize].is_building {
            self.saving.places.insert(slot, position);
        }
    }

    /// Keeps an eye on the place of a unit that has been put back.
    pub(super) fn watch_place(&mut self, slot: u32) {
        self.saving.places.insert(slot, self.position_ago(slot, 0));
    }

    /// A unit is leaving the scene.
    pub(super) fn stop_saving(&mut self, slot: u32) {
        self.saving.places.remove(&slot);
        self.saving.changed.remove(&slot);
        if self.saving.stored.remove(&slot) && self.saving.is_on {
            let key = self.keys.of(slot).unwrap_or_default().into();
            self.saving.records.push(Record::Unit { key, commands: Vec::new() });
            self.saving.changes += 1;
        }
    }

    fn recipe(&self, slot: u32, key: &str) -> Vec<Command> {
        let (unit, info) = (&self.units[slot as usize], self.describe(slot, 0));
        let (profile, owner) = (info.profile, info.owner);
        let mut commands = vec![match info.site {
            Some(site) => {
                Command::new(Build { profile, site: Some(site), owner, ..Build::default() })
            }
            None => Command::new(Spawn {
                profile,
                position: info.position,
                nearest: true,
                owner,
                stored: true,
            }),
        }];
        commands.push(Command::on(key, self.visibility(slot)));
        commands.extend(
            (unit.multiplier != 1.0)
                .then(|| Command::on(key, SetSpeed { multiplier: Some(unit.multiplier) })),
        );
        if self.can_fly(slot) {
            commands.push(Command::on(key, SetFlying { flying: true }));
            commands.push(Command::on(key, Teleport { position: info.position }));
        }
        commands.extend(unit.body.as_ref().map(|body| Command::on(key, body.change())));
        commands.extend(unit.rooted.then(|| Command::on(key, SetRooted { rooted: true })));
        commands.extend(self.solids.has(slot).then(|| Command::on(key, SetSolid { solid: true })));
        commands.extend(
            self.sensors
                .get(&slot)
                .map(|sensor| Command::on(key, SetRange { radius: sensor.radius })),
        );
        commands.extend(
            match (unit.duty.as_deref(), unit.errand.as_ref().and_then(|errand| errand.order())) {
                (Some(&Duty::Patrol { ref points, next, rest_ms, .. }), _) => {
                    let points = points[next..]
                        .iter()
                        .chain(&points[..next])
                        .map(|&point| point.into())
                        .collect();
                    Some(Command::on(key, Patrol { points, rest_ms }))
                }
                (None, Some((goal, falling))) => Some(Command::on(
                    key,
                    MoveTo { goal: Some(goal.into()), falling, nearest: true },
                )),
                _ => None,
            },
        );
        commands
    }
}
