//! One tick's changes, grouped by tower.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use crate::aoi::{Tower, Towers};
use crate::table::{Table, UnitSlot};

/// The bits of a unit's note.
const MOVED: u8 = 1;
/// It has an event for its observers, other than a motion.
const HAS_MESSAGE: u8 = 2;
/// Its motion only repeats what its client asked for, with no change of speed.
const IS_ECHO: u8 = 4;
const HAS_CROSSED: u8 = 8;

/// What a unit did in a tower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// It has an update, and was in this tower before the tick too.
    Stayed,
    Arrived,
    Departed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    tower_index: u32,
    pub role: Role,
    pub slot: UnitSlot,
    pub tower: Tower,
}

/// The changes in one tower.
#[derive(Debug)]
pub(super) struct TowerNews {
    tower: Tower,
    /// Its index among the towers that have changes.
    pub place: usize,
    /// Ranges in `changes`: the units that stayed in the tower, and those that entered or left it.
    pub stayed: Range<usize>,
    crossed: Range<usize>,
    /// The phases that all the units that stayed have in common.
    pub phases: u32,
}

/// A watcher's tower and phases, at the end of the last tick and of this one.
#[derive(Clone, Copy)]
pub(super) struct ViewChange {
    pub from: Option<Tower>,
    pub to: Tower,
    /// The phases now, and at the end of the last tick.
    pub phases: [u32; 2],
}

impl ViewChange {
    pub fn has_changed(self) -> bool {
        self.from != Some(self.to) || self.phases[0] != self.phases[1]
    }

    pub fn knew(self, slot: UnitSlot, towers: &Towers) -> bool {
        self.from.zip(towers.committed(slot)).is_some_and(|(from, tower)| from.sees(tower))
            && self.phases[1] & towers.phases(slot)[1] != 0
    }

    pub fn knows(self, slot: UnitSlot, towers: &Towers) -> bool {
        self.is_near(slot, towers) && self.shares_phase(slot, towers)
    }

    pub fn shares_phase(self, slot: UnitSlot, towers: &Towers) -> bool {
        self.phases[0] & towers.phases(slot)[0] != 0
    }

    pub fn is_near(self, slot: UnitSlot, towers: &Towers) -> bool {
        towers.tower(slot).is_some_and(|tower| self.to.sees(tower))
    }
}

#[derive(Debug, Default)]
struct Grouped {
    changes: Vec<Change>,
    towers: Vec<TowerNews>,
    /// By tower: its index in `towers` plus one, or 0.
    index_of: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct News {
    /// One byte for each slot, so that those of a whole crowd stay in the cache.
    notes: Table<UnitSlot, u8>,
    /// The units that have a new motion or a message.
    noted: Vec<UnitSlot>,
    #[serde(skip)]
    grouped: Scratch<Grouped>,
}

impl News {
    /// Returns the note as it was.
    fn add(&mut self, slot: UnitSlot, bit: u8) -> u8 {
        let note = self.notes.entry(slot);
        let before = std::mem::replace(note, *note | bit);
        if before == 0 {
            self.noted.push(slot);
        }
        before
    }

    #[inline]
    fn note(&self, slot: UnitSlot) -> u8 {
        self.notes.get(slot).copied().unwrap_or(0)
    }

    /// Notes that a unit has a new motion, and returns whether it is the first of this tick.
    pub fn note_motion(&mut self, slot: UnitSlot) -> bool {
        let before = self.add(slot, MOVED);
        self.notes[slot] &= !IS_ECHO;
        before & MOVED == 0
    }

    /// Notes that a unit has an event for its observers, other than a motion.
    pub fn note_message(&mut self, slot: UnitSlot) {
        self.add(slot, HAS_MESSAGE);
    }

    pub fn note_echo(&mut self, slot: UnitSlot) {
        self.add(slot, IS_ECHO);
    }

    pub fn has_moved(&self, slot: UnitSlot) -> bool {
        self.of(slot).0
    }

    /// Whether a unit has a new motion in this tick, and whether it has a message.
    #[inline]
    pub fn of(&self, slot: UnitSlot) -> (bool, bool) {
        (self.note(slot) & MOVED != 0, self.note(slot) & HAS_MESSAGE != 0)
    }

    /// Whether a unit has neither of those, and has kept its tower and its phases. Call it once the changes are grouped.
    #[inline]
    pub fn is_unchanged(&self, slot: UnitSlot) -> bool {
        self.note(slot) == 0
    }

    /// Whether a unit has changed its tower or its phases. Call it once the changes are grouped.
    #[inline]
    pub fn has_crossed(&self, slot: UnitSlot) -> bool {
        self.note(slot) & HAS_CROSSED != 0
    }

    pub fn is_echo(&self, slot: UnitSlot) -> bool {
        self.note(slot) & (IS_ECHO | HAS_MESSAGE) == IS_ECHO
    }

    /// The units that have a new motion or a message.
    pub fn moved(&self) -> &[UnitSlot] {
        &self.noted
    }

    /// Groups the changes by tower. Call it after all of the tick's moves. Motions in a tower that nobody was watching
    /// are left out, because a watcher that starts to see a tower gets an Enter for every unit in it.
    pub fn group_by_tower(&mut self, towers: &Towers, is_watched: impl Fn(Tower) -> bool) {
        let Grouped { changes, towers: changed_towers, index_of } = &mut *self.grouped;
        index_of.resize(towers.count(), 0);
        let mut add = |tower: Option<Tower>, role, slot| {
            let change =
                |tower| Change { tower_index: towers.index(tower) as u32, role, slot, tower };
            changes.extend(tower.map(change));
        };
        for &slot in self.noted.iter().filter(|&&slot| !towers.has_crossed(slot)) {
            add(towers.tower(slot).filter(|&tower| is_watched(tower)), Role::Stayed, slot);
        }
        for slot in towers.crossings() {
            *self.notes.entry(slot) |= HAS_CROSSED;
            add(towers.tower(slot), Role::Arrived, slot);
            add(towers.committed(slot), Role::Departed, slot);
        }
        changes.sort_unstable_by_key(|it| {
            u64::from(it.tower_index) << 34 | (it.role as u64) << 32 | u64::from(it.slot.0)
        });
        let mut start = 0;
        for changes in changes.chunk_by(|a, b| a.tower_index == b.tower_index) {
            let stayed = &changes[..changes.partition_point(|it| it.role == Role::Stayed)];
            let (middle, end) = (start + stayed.len(), start + changes.len());
            changed_towers.push(TowerNews {
                tower: changes[0].tower,
                place: changed_towers.len(),
                stayed: start..middle,
                crossed: middle..end,
                phases: stayed.iter().fold(u32::MAX, |all, it| all & towers.phases(it.slot)[0]),
            });
            index_of[changes[0].tower_index as usize] = changed_towers.len() as u32;
            start = end;
        }
    }

    pub fn towers(&self) -> impl Iterator<Item = Tower> {
        self.grouped.towers.iter().map(|changed| changed.tower)
    }

    pub fn changed_towers(&self) -> &[TowerNews] {
        &self.grouped.towers
    }

    pub fn changes(&self) -> &[Change] {
        &self.grouped.changes
    }

    #[inline]
    pub fn in_tower(&self, tower: Tower, towers: &Towers) -> Option<&TowerNews> {
        let index = (self.grouped.index_of[towers.index(tower)] as usize).checked_sub(1)?;
        Some(&self.grouped.towers[index])
    }

    pub fn stayed(&self, tower: &TowerNews) -> &[Change] {
        &self.changes()[tower.stayed.clone()]
    }

    /// The units that came to a tower or left it.
    #[inline]
    pub fn crossed(&self, tower: Option<&TowerNews>) -> &[Change] {
        tower.map_or(&[], |tower| &self.changes()[tower.crossed.clone()])
    }

    pub fn has_crossings_around(&self, tower: Tower, towers: &Towers) -> bool {
        tower.around().any(|tower| !self.crossed(self.in_tower(tower, towers)).is_empty())
    }

    /// The units that a watcher with no list knew at the end of the last tick, not counting pinned units.
    pub fn known(&self, change: ViewChange, towers: &Towers) -> impl Iterator<Item = UnitSlot> {
        let were_in = |tower| {
            let stayed =
                towers.members(tower).iter().copied().filter(|&slot| !towers.has_crossed(slot));
            let crossed = self.crossed(self.in_tower(tower, towers)).iter();
            stayed.chain(crossed.filter(|it| it.role == Role::Departed).map(|it| it.slot))
        };
        change
            .from
            .into_iter()
            .flat_map(Tower::around)
            .flat_map(were_in)
            .filter(move |&slot| change.knew(slot, towers))
    }

    /// Clears everything for the next tick, but keeps the allocated memory.
    pub fn clear(&mut self, towers: &Towers) {
        for slot in self.noted.drain(..).chain(towers.crossings()) {
            self.notes[slot] = 0;
        }
        let Grouped { changes, towers: changed_towers, index_of } = &mut *self.grouped;
        for changed in changed_towers.drain(..) {
            index_of[towers.index(changed.tower)] = 0;
        }
        changes.clear();
    }
}
