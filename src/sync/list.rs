//! The view of a client that cannot be sent everything, because it is in a crowd or over its byte budget.
//!
//! Only such a client has an explicit list of the units that it knows. That list alone decides what it is sent.

use glam::DVec2;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::enters::EnterGate;
use super::nearest::{Nearest, Query, Standing};
use super::news::ViewChange;
use super::news_writer::NewsWriter;
use super::pins::Pin;
use super::positions::Positions;
use super::urgency::NEAR;
use super::{Units, Watcher};
use crate::table::UnitSlot;

/// The priority of a delayed update is `age / (distance + NEARNESS)`. The age has no limit, so every update is sent in
/// the end.
const NEARNESS: f32 = 5.0;
/// The Enter of a nearby unit gets this many ticks added to its age, so that it is sent early.
const HEAD_START: f32 = 200.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    slot: UnitSlot,
    /// The unit's distance from the watcher at the last review.
    distance: f32,
    /// Whether its Enter has been sent.
    is_known: bool,
    is_building: bool,
    /// For how many ticks its Enter, or a newer motion, has been waiting to be sent. 0 if nothing is waiting.
    ticks_waiting: u32,
}

impl Entry {
    fn new(slot: UnitSlot, is_known: bool) -> Self {
        Self { slot, distance: 0.0, is_known, is_building: false, ticks_waiting: 0 }
    }

    fn priority(&self) -> f32 {
        let is_near = !self.is_known && f64::from(self.distance) <= NEAR;
        (self.ticks_waiting as f32 + if is_near { HEAD_START } else { 0.0 })
            / (self.distance + NEARNESS)
    }
}

/// What is needed to update one watcher's view in one tick.
pub(super) struct ViewUpdate<'a, U> {
    pub change: ViewChange,
    /// The watcher's hero, to which no limit applies.
    pub hero: UnitSlot,
    pub writer: NewsWriter<'a, U>,
    pub positions: &'a Positions,
    pub out: &'a mut Vec<u8>,
    pub gate: EnterGate,
}

impl<U: Units> ViewUpdate<'_, U> {
    pub fn write_unit(&mut self, slot: UnitSlot, knew: bool, knows: bool) {
        self.writer.write_unit(slot, knew, knows, self.out);
    }

    /// Sends any delayed update about a unit, and its updates from this tick.
    fn settle(&mut self, entry: &mut Entry) {
        if entry.is_known && entry.ticks_waiting > 0 && !self.writer.news.has_moved(entry.slot) {
            self.writer.resend(entry.slot, self.out);
        }
        let start = self.out.len();
        self.write_unit(entry.slot, entry.is_known, true);
        self.gate.spent += if entry.is_known { 0 } else { self.out.len() - start };
        (entry.is_known, entry.ticks_waiting) = (true, 0);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct List {
    /// Sorted by slot. Pinned units are not included.
    entries: Vec<Entry>,
    /// Whether the last review left out any unit, and the distance of the farthest unit that it chose.
    is_full: bool,
    reach: f32,
}

impl Watcher {
    /// Returns the watcher's list of the `most` nearest units. The list is reviewed (chosen again) if that is due, if the
    /// view or the pins have changed, or if a new unit must be shown.
    pub(super) fn reviewed_list<U: Units>(
        &mut self,
        (most, is_due): (usize, bool),
        newcomers: &[(DVec2, u32)],
        nearest: &mut Nearest,
        update: &mut ViewUpdate<U>,
    ) -> &mut List {
        let is_new = self.list.is_none();
        let list = self.list.get_or_insert_with(|| List::new(update, &mut self.pins).into());
        let is_stale =
            list.settle_pins(&mut self.pins, update) || is_new || update.change.has_changed();
        let from = |units: &U| self.camera.map_or_else(|| units.position(self.hero), |(_, at)| at);
        // A new unit is shown at once if the list has room for every unit, or if the new unit is near.
        let has_newcomer = if list.is_full {
            let hero = if newcomers.is_empty() { DVec2::ZERO } else { from(update.writer.units) };
            newcomers.iter().any(|&(at, phases)| {
                phases & update.change.phases[0] != 0 && at.distance_squared(hero) <= NEAR * NEAR
            })
        } else {
            update.writer.news.has_crossings_around(update.change.to, update.writer.towers)
        };
        if is_due || is_stale || has_newcomer {
            list.review((from(update.writer.units).as_vec2(), most), &self.pins, nearest, update);
        }
        list
    }
}

impl List {
    /// Creates the list for a watcher whose view has so far been derived from the towers.
    fn new(update: &mut ViewUpdate<impl Units>, pins: &mut [Pin]) -> Self {
        let withheld = update.gate.take_withheld();
        for pin in pins.iter_mut() {
            pin.known &= !withheld.contains(&pin.slot);
        }
        let is_pinned = |slot| Pin::find(pins, slot).is_some_and(|pin| pin.known);
        let known = update
            .writer
            .news
            .known(update.change, update.writer.towers)
            .filter(|&slot| !is_pinned(slot));
        let mut entries: Vec<_> =
            known.map(|slot| Entry::new(slot, !withheld.contains(&slot))).collect();
        entries.sort_unstable_by_key(|entry| entry.slot);
        Self { entries, is_full: false, reach: f32::INFINITY }
    }

    /// Whether some unit's Enter has not been sent yet.
    pub fn has_unknown_units(&self) -> bool {
        self.entries.iter().any(|entry| !entry.is_known)
    }

    /// Whether a unit is in it, and its Enter has been sent.
    pub fn knows(&self, slot: UnitSlot) -> bool {
        self.place(slot).is_ok_and(|place| self.entries[place].is_known)
    }

    fn place(&self, slot: UnitSlot) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&slot, |entry| entry.slot)
    }

    /// Writes the events for the pinned units. Removes newly pinned units from the list, and adds those that were
    /// unpinned. Returns whether the number of entries or of pins changed.
    fn settle_pins(&mut self, pins: &mut Vec<Pin>, update: &mut ViewUpdate<impl Units>) -> bool {
        let before = (self.entries.len(), pins.len());
        pins.retain_mut(|pin| {
            let (place, mut entry) = (self.place(pin.slot), Entry::new(pin.slot, pin.known));
            match place {
                Ok(place) if pin.kind.is_some() => entry = self.entries.remove(place),
                Err(place) if pin.kind.is_none() && pin.known => self.entries.insert(place, entry),
                _ => {}
            }
            if pin.kind.is_some() {
                match pin.settle(update.change, update.writer.towers) {
                    (_, true) => update.settle(&mut entry),
                    (_, false) => update.write_unit(pin.slot, entry.is_known, false),
                }
            }
            pin.kind.is_some()
        });
        before != (self.entries.len(), pins.len())
    }

    /// Chooses the `count` nearest units again, and writes a Leave for each known unit that is no longer chosen.
    fn review(
        &mut self,
        (from, count): (glam::Vec2, usize),
        pins: &[Pin],
        nearest: &mut Nearest,
        update: &mut ViewUpdate<impl Units>,
    ) {
        let listed = self.entries.iter().map(|entry| (entry.slot, Standing::Listed));
        let ignored = pins.iter().map(|pin| pin.slot).chain([update.hero]);
        let standings = listed.chain(ignored.map(|slot| (slot, Standing::Ignored)));
        let query = Query { change: update.change, from, count, reach: self.reach };
        self.is_full = nearest.pick(&query, standings, update.positions, &update.writer);
        let farthest = nearest.picks().iter().map(|pick| pick.distance).fold(0.0, f32::max);
        self.reach = if self.is_full { farthest } else { f32::INFINITY };

        let hero = (Pin::find(pins, update.hero).is_none()
            && update.change.knows(update.hero, update.writer.towers))
        .then(|| Entry::new(update.hero, false));
        let picks = nearest
            .picks()
            .iter()
            .map(|pick| Entry { distance: pick.distance, ..Entry::new(pick.slot(), false) });
        let buildings = nearest
            .buildings
            .iter()
            .map(|&slot| Entry { is_building: true, ..Entry::new(slot, false) });
        let mut entries: SmallVec<[_; 128]> = picks.chain(buildings).collect();
        if !nearest.buildings.is_empty() {
            entries.sort_unstable_by_key(|entry| entry.slot);
        }
        if let Some(hero) = hero {
            entries.insert(entries.partition_point(|entry| entry.slot < hero.slot), hero);
        }
        let mut new = entries.iter_mut().peekable();
        for old in &self.entries {
            while new.next_if(|entry| entry.slot < old.slot).is_some() {}
            match new.next_if(|entry| entry.slot == old.slot) {
                Some(entry) => {
                    (entry.is_known, entry.ticks_waiting) = (old.is_known, old.ticks_waiting)
                }
                None => update.write_unit(old.slot, old.is_known, false),
            }
        }
        entries[..].clone_into(&mut self.entries);
    }

    /// Writes updates until `out` has `room` bytes. If `must` is set, it writes at least one waiting update even if there
    /// is no room. Returns true if no update is still waiting and no unit is left out.
    pub fn write(&mut self, room: f64, must: bool, update: &mut ViewUpdate<impl Units>) -> bool {
        let (mut pending_count, mut has_any_left) = (0, false);
        let (change, news, towers) = (update.change, update.writer.news, update.writer.towers);
        // A review follows any change to the view itself, so a unit that has not changed is still in it.
        let is_settled = |entry: &Entry| {
            news.is_unchanged(entry.slot) & entry.is_known & (entry.ticks_waiting == 0)
        };
        for entry in self.entries.iter_mut().filter(|entry| !is_settled(entry)) {
            let slot = entry.slot;
            if news.has_crossed(slot) && !change.knows(slot, towers) {
                update.write_unit(slot, entry.is_known, false);
                has_any_left = true;
                continue;
            }
            let (moved, has_message) = update.writer.news.of(slot);
            if moved || has_message || !entry.is_known || entry.ticks_waiting > 0 {
                // A later motion cannot replace a message, a teleport or a knock-back, so these are never delayed.
                let is_urgent = || {
                    has_message
                        || entry.is_building
                        || (entry.is_known && moved && update.writer.units.is_abrupt(slot))
                };
                let fits = entry.is_known || (entry.ticks_waiting == 0 && update.gate.has_room());
                if (room.is_infinite() && fits) || slot == update.hero || is_urgent() {
                    update.settle(entry);
                } else {
                    (entry.ticks_waiting, pending_count) =
                        (entry.ticks_waiting.saturating_add(1), pending_count + 1);
                }
            }
        }
        if has_any_left {
            self.entries.retain(|entry| change.knows(entry.slot, towers));
        }
        let is_out_of_room = if room.is_infinite() {
            !update.gate.has_room()
        } else {
            !must && update.out.len() as f64 >= room
        };
        if pending_count == 0 || is_out_of_room {
            return pending_count == 0 && !self.is_full;
        }
        let mut pending: Vec<&mut Entry> =
            self.entries.iter_mut().filter(|entry| entry.ticks_waiting > 0).collect();

        pending.sort_by(|a, b| b.priority().total_cmp(&a.priority()));
        for entry in pending {
            if !entry.is_known && !update.gate.has_room() {
                continue;
            }
            update.settle(entry);
            pending_count -= 1;
            if update.out.len() as f64 >= room {
                break;
            }
        }
        pending_count == 0 && !self.is_full
    }
}
