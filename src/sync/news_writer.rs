//! Picks the events of a view out of a tick's news. Only what some watcher can see is encoded.

use std::cell::RefCell;

use super::Units;
use super::blocks::Blocks;
use super::encodings::{Encodings, Part};
use super::enters::EnterGate;
use super::frame::Form;
use super::news::{Change, News, Role, ViewChange};
use crate::aoi::{Block, Tower, Towers};
use crate::prefetch::prefetch;
use crate::table::UnitSlot;

/// What a tick has to tell. It is only read, so all threads share it.
pub(super) struct TickNews<'a, U> {
    pub news: &'a News,
    pub blocks: &'a Blocks,
    pub towers: &'a Towers,
    pub units: &'a U,
}

impl<U> TickNews<'_, U> {
    pub fn writer<'a>(&'a self, form: Form, encodings: &'a mut Encodings) -> NewsWriter<'a, U> {
        let Self { news, blocks, towers, units } = *self;
        NewsWriter { news, blocks, towers, units, form, encodings: RefCell::new(encodings) }
    }
}

/// Writes the news in one form, on one thread.
pub(super) struct NewsWriter<'a, U> {
    pub news: &'a News,
    pub towers: &'a Towers,
    pub units: &'a U,
    pub form: Form,
    blocks: &'a Blocks,
    encodings: RefCell<&'a mut Encodings>,
}

impl<U: Units> NewsWriter<'_, U> {
    /// Appends the events for a watcher, except those about the units in `skip`, which must be sorted.
    pub fn write(
        &self,
        change: ViewChange,
        skip: &[UnitSlot],
        gate: &mut EnterGate,
        out: &mut Vec<u8>,
    ) {
        let Self { news, towers, .. } = *self;
        let is_plain = skip.is_empty() && gate.was_complete();
        let lost =
            change.from.into_iter().filter(|&from| from != change.to).flat_map(Tower::around);
        for tower in change.to.around().chain(lost.filter(|&tower| !change.to.sees(tower))) {
            let (saw, sees) =
                (change.from.is_some_and(|from| from.sees(tower)), change.to.sees(tower));
            let changed = news.in_tower(tower, towers);
            let mut write_unit = |slot: UnitSlot, out: &mut Vec<u8>| {
                if skip.binary_search(&slot).is_err() {
                    let in_view = (change.knew(slot, towers), change.knows(slot, towers));
                    gate.write((slot, false), in_view, self, out);
                }
            };
            // A unit that changed tower has two entries, and only one may produce an event. Use the arrival if its new
            // tower is in view, and otherwise the departure.
            for &Change { role, slot, .. } in news.crossed(changed) {
                let emits =
                    if role == Role::Arrived { sees } else { saw && !change.is_near(slot, towers) };
                if emits {
                    write_unit(slot, out);
                }
            }
            if saw != sees || change.phases[0] != change.phases[1] {
                prefetch(towers.members(tower), |slot| (towers.tower(slot), self.units.id(slot)));
                if sees && !saw {
                    self.units.prefetch(towers.members(tower));
                }
                for &slot in towers.members(tower).iter().filter(|&&slot| !towers.has_crossed(slot))
                {
                    write_unit(slot, out);
                }
            } else if let Some(changed) = changed {
                if is_plain
                    && changed.phases & change.phases[0] != 0
                    && let Some(block) =
                        self.blocks.bytes(changed, changed.stayed.clone(), self.form)
                {
                    out.extend_from_slice(block);
                } else {
                    for stayed in news.stayed(changed) {
                        write_unit(stayed.slot, out);
                    }
                }
            }
        }
    }

    /// Appends the events for a spectator, which sees every unit in a block of towers.
    pub fn write_within(&self, block: Block, out: &mut Vec<u8>) {
        for &Change { role, slot, tower, .. } in self.news.changes() {
            let [knew, knows] = [self.towers.committed(slot), self.towers.tower(slot)]
                .map(|at| at.is_some_and(|at| block.holds(at)));
            if block.holds(tower) && !(role == Role::Departed && knows) {
                self.write_unit(slot, knew, knows, out);
            }
        }
    }

    /// Appends a unit's Enter, Leave or updates, depending on whether the watcher `knew` it before the tick and `knows`
    /// it now. This is the only place that makes that decision.
    pub fn write_unit(&self, slot: UnitSlot, knew: bool, knows: bool, out: &mut Vec<u8>) {
        let Self { news, units, form, .. } = *self;
        let (moved, has_message) = news.of(slot);
        match (knew, knows) {
            (true, false) => form.write_leave(units.id(slot), out),
            (false, true) => {
                self.copy(slot, Part::Enter, out, |it| units.write_enter(slot, form, it))
            }
            (true, true) if moved || has_message => {
                self.copy(slot, Part::News, out, |bytes| match self.part_of_block(slot) {
                    Some(part) => bytes.extend_from_slice(part),
                    None => units.write_news(slot, moved, form, bytes),
                });
            }
            _ => {}
        }
    }

    /// Appends the remaining part of a unit's motion.
    pub fn resend(&self, slot: UnitSlot, out: &mut Vec<u8>) {
        self.copy(slot, Part::Rest, out, |bytes| self.units.write_motion(slot, self.form, bytes));
    }

    #[inline]
    fn copy(
        &self,
        slot: UnitSlot,
        part: Part,
        out: &mut Vec<u8>,
        encode: impl FnOnce(&mut Vec<u8>),
    ) {
        self.encodings.borrow_mut().copy((slot, part, self.form), out, encode);
    }

    /// A unit's updates, if they are in its tower's block.
    fn part_of_block(&self, slot: UnitSlot) -> Option<&[u8]> {
        let changed = self.news.in_tower(self.towers.tower(slot)?, self.towers)?;
        let index = self.news.stayed(changed).binary_search_by_key(&slot, |it| it.slot).ok()?;
        let change = changed.stayed.start + index;
        self.blocks.bytes(changed, change..change + 1, self.form)
    }
}
