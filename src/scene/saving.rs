//! Keeps track of what is to be stored.
//!
//! A stored unit is kept as the commands that would make it again. So what is stored stays readable for as long
//! as the control API keeps working.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::CommandError;
use super::events::Occurrence;
use super::units::Units;
use super::view::SceneView;
use crate::grid::Cell;
use crate::proto::control::Command;
use crate::table::UnitSlot;

/// How often each player and each stored unit is checked for having moved.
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Phase {
    /// The scene has no store.
    #[default]
    Off,
    /// What was stored is being put back.
    Restoring,
    On,
}

#[derive(Debug, Default)]
pub(super) struct Saving {
    phase: Phase,
    /// Why the store cannot be written, while that is so.
    error: Option<String>,
    stored: FxHashSet<UnitSlot>,
    /// Where each stored unit, and each hero with a key, was last saved.
    places: FxHashMap<UnitSlot, DVec3>,
    changed: BTreeSet<UnitSlot>,
    records: Vec<Record>,
    change_count: u64,
}

impl Saving {
    pub fn set_phase(&mut self, phase: Phase) {
        self.phase = phase;
    }

    pub fn is_restoring(&self) -> bool {
        self.phase == Phase::Restoring
    }

    /// Says why the store cannot be written, or that it can again. Returns whether it has just failed.
    pub fn set_error(&mut self, error: Option<String>) -> bool {
        std::mem::replace(&mut self.error, error).is_none() && self.error.is_some()
    }

    /// Fails if the store cannot be written.
    pub fn check_writable(&self) -> Result<(), CommandError> {
        self.error.clone().map_or(Ok(()), |error| Err(CommandError::Store(error)))
    }

    /// A number that goes up whenever a command changes something that is stored.
    pub fn change_count(&self) -> u64 {
        self.change_count
    }

    pub fn is_stored(&self, slot: UnitSlot) -> bool {
        self.stored.contains(&slot)
    }

    /// Makes a new unit a stored one.
    pub fn store(&mut self, slot: UnitSlot, view: SceneView) {
        self.stored.insert(slot);
        self.note_change(slot);
        self.note_place(slot, view);
    }

    /// Has a unit saved again, if it is a stored one.
    pub fn note_change(&mut self, slot: UnitSlot) {
        if self.phase == Phase::On && self.is_stored(slot) {
            self.changed.insert(slot);
            self.change_count += 1;
        }
    }

    /// Has the stored units saved again whose orders have ended or moved on.
    pub fn note_orders(&mut self, occurrences: &[Occurrence], units: &Units) {
        if self.stored.is_empty() {
            return;
        }
        for occurrence in occurrences {
            if let Occurrence::Arrived(unit) | Occurrence::NoPath(unit, _) = *occurrence
                && let Ok(slot) = units.slot(unit)
            {
                self.note_change(slot);
            }
        }
    }

    pub fn note_cell_owner(&mut self, cell: Cell, owner: Option<Arc<str>>) {
        if self.phase == Phase::On {
            self.records.push(Record::Owner { cell, owner });
            self.change_count += 1;
        }
    }

    fn note_place(&mut self, slot: UnitSlot, view: SceneView) {
        if !view.units.is_building(slot) {
            self.places.insert(slot, view.position(slot));
        }
    }

    /// Saves a hero's place, if its player has a key.
    pub fn save_hero(&mut self, slot: UnitSlot, view: SceneView) {
        if let Some(key) = view.units.key(slot).filter(|_| self.phase == Phase::On) {
            self.records.push(Record::Player { key: key.into(), position: view.position(slot) });
            self.note_place(slot, view);
        }
    }

    /// Saves a stored unit, as the commands that would make it again.
    pub fn save_unit(&mut self, slot: UnitSlot, commands: Vec<Command>, view: SceneView) {
        self.records
            .push(Record::Unit { key: view.units.key(slot).unwrap_or_default().into(), commands });
        self.note_place(slot, view);
    }

    pub fn remove_unit(&mut self, slot: UnitSlot, units: &Units) {
        self.places.remove(&slot);
        self.changed.remove(&slot);
        if self.stored.remove(&slot) && self.phase == Phase::On {
            let key = units.key(slot).unwrap_or_default().into();
            self.records.push(Record::Unit { key, commands: Vec::new() });
            self.change_count += 1;
        }
    }

    /// The units that are to be saved now. With `all`, that has every one that has moved at all.
    pub fn take_changed(&mut self, all: bool, view: SceneView) -> BTreeSet<UnitSlot> {
        for (&slot, &saved) in self.places.iter().filter(|_| self.phase == Phase::On) {
            if (all || view.context.is_turn_of(slot.0, PERIOD_MS)) && view.position(slot) != saved {
                self.changed.insert(slot);
            }
        }
        std::mem::take(&mut self.changed)
    }

    pub fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }
}
