//! One tick's changes, filed by tower. Each is encoded once, and only if somebody is to read it.

use std::ops::Range;

use super::{Units, frame};
use crate::aoi::{Block, Tower, Towers};
use crate::proto::{Leave, scene_event::Kind};
use crate::table::{Table, UnitSlot};

/// What a unit did in a tower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// Has news, and was here before.
    Stayed,
    Arrived,
    Departed,
}

/// A tower with news.
#[derive(Debug)]
struct TowerNews {
    tower: Tower,
    /// Its entries for the units that stayed, and for those that came or went.
    stayed: Range<usize>,
    crossed: Range<usize>,
    /// The motions of the units that stayed, side by side in `bytes`.
    block: Range<usize>,
    /// The phases that all of those are seen in.
    phases: u32,
}

/// The encodings of one unit in `bytes`; an empty range is one that nobody has asked for.
#[derive(Clone, Debug, Default)]
struct Note {
    moved: bool,
    /// Whether it has something else to tell its observers.
    has_message: bool,
    /// Whether its motion is just what its client asked for, at the speed that it had.
    is_echo: bool,
    motion: Range<u32>,
    enter: Range<u32>,
    rest: Range<u32>,
}

/// A watcher's tower and phases, at the end of the last tick and of this one.
#[derive(Clone, Copy)]
pub(super) struct ViewChange {
    pub from: Option<Tower>,
    pub to: Tower,
    /// Now, and before.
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

    fn is_near(self, slot: UnitSlot, towers: &Towers) -> bool {
        towers.tower(slot).is_some_and(|tower| self.to.sees(tower))
    }
}

#[derive(Debug)]
pub(super) struct News {
    bytes: Vec<u8>,
    /// By slot, with the slots whose notes are not blank.
    notes: Table<UnitSlot, Note>,
    noted: Vec<UnitSlot>,
    entries: Vec<(u32, Role, UnitSlot, Tower)>,
    pages: Vec<TowerNews>,
    /// By tower: its index in `pages` plus one, or 0.
    page_of: Vec<u32>,
}

impl News {
    pub fn new(towers: &Towers) -> Self {
        let page_of = vec![0; towers.count()];
        Self {
            bytes: Vec::new(),
            notes: Table::default(),
            noted: Vec::new(),
            entries: Vec::new(),
            pages: Vec::new(),
            page_of,
        }
    }

    /// Notes that a unit has a new motion, and returns whether it is the first of this tick.
    pub fn note_motion(&mut self, slot: UnitSlot) -> bool {
        let note = self.notes.entry(slot);
        if !note.moved && !note.has_message {
            self.noted.push(slot);
        }
        note.is_echo = false;
        !std::mem::replace(&mut note.moved, true)
    }

    /// Notes that a unit has something to tell its observers.
    pub fn note_message(&mut self, slot: UnitSlot) {
        let note = self.notes.entry(slot);
        if !std::mem::replace(&mut note.has_message, true) && !note.moved {
            self.noted.push(slot);
        }
    }

    pub fn has_moved(&self, slot: UnitSlot) -> bool {
        self.of(slot).0
    }

    /// Whether a unit has moved, and whether it has spoken.
    #[inline]
    pub fn of(&self, slot: UnitSlot) -> (bool, bool) {
        self.notes.get(slot).map_or((false, false), |note| (note.moved, note.has_message))
    }

    pub fn note_echo(&mut self, slot: UnitSlot) {
        self.notes.entry(slot).is_echo = true;
    }

    pub fn is_echo(&self, slot: UnitSlot) -> bool {
        self.notes.get(slot).is_some_and(|note| note.is_echo && !note.has_message)
    }

    /// The units with news. Only valid before any are written.
    pub fn moved(&self) -> &[UnitSlot] {
        &self.noted
    }

    /// Sorts the changes by tower, once all the tick's moves are made. Whoever has only just come to see a
    /// tower is told of all that is in it, so the motions in one that nobody watched are left out.
    pub fn file(&mut self, towers: &Towers, is_watched: impl Fn(Tower) -> bool) {
        let mut add = |tower: Option<Tower>, role, slot| {
            self.entries.extend(tower.map(|tower| (towers.index(tower) as u32, role, slot, tower)));
        };
        for &slot in self.noted.iter().filter(|&&slot| !towers.has_crossed(slot)) {
            add(towers.tower(slot).filter(|&tower| is_watched(tower)), Role::Stayed, slot);
        }
        for slot in towers.crossings() {
            add(towers.tower(slot), Role::Arrived, slot);
            add(towers.committed(slot), Role::Departed, slot);
        }
        self.entries.sort_unstable_by_key(|&(index, role, slot, _)| (index, role, slot));
        let mut start = 0;
        for entries in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let (index, _, _, tower) = entries[0];
            let (middle, end) = (
                start + entries.partition_point(|entry| entry.1 == Role::Stayed),
                start + entries.len(),
            );
            self.pages.push(TowerNews {
                tower,
                stayed: start..middle,
                crossed: middle..end,
                block: 0..0,
                phases: entries[..middle - start]
                    .iter()
                    .fold(u32::MAX, |all, entry| all & towers.phases(entry.2)[0]),
            });
            self.page_of[index as usize] = self.pages.len() as u32;
            start = end;
        }
    }

    pub fn towers(&self) -> impl Iterator<Item = Tower> {
        self.pages.iter().map(|page| page.tower)
    }

    /// The entries of the units that came to a tower or left it.
    fn crossed(&self, tower: Tower, towers: &Towers) -> &[(u32, Role, UnitSlot, Tower)] {
        let page = (self.page_of[towers.index(tower)] as usize).checked_sub(1);
        page.map_or(&[], |page| &self.entries[self.pages[page].crossed.clone()])
    }

    pub fn has_crossings_around(&self, tower: Tower, towers: &Towers) -> bool {
        tower.around().any(|tower| !self.crossed(tower, towers).is_empty())
    }

    /// The units that a watcher with no list knew at the end of the last tick, pins aside.
    pub fn known(&self, change: ViewChange, towers: &Towers) -> impl Iterator<Item = UnitSlot> {
        let were_in = |tower| {
            let stayed =
                towers.members(tower).iter().copied().filter(|&slot| !towers.has_crossed(slot));
            let left = self.crossed(tower, towers).iter().filter(|entry| entry.1 == Role::Departed);
            stayed.chain(left.map(|entry| entry.2))
        };
        change
            .from
            .into_iter()
            .flat_map(Tower::around)
            .flat_map(were_in)
            .filter(move |&slot| change.knew(slot, towers))
    }

    /// Appends the events for a watcher, apart from any about the units in `skip`, which is sorted.
    pub fn write(
        &mut self,
        change: ViewChange,
        skip: &[UnitSlot],
        towers: &Towers,
        units: &mut impl Units,
        out: &mut Vec<u8>,
    ) {
        let lost =
            change.from.into_iter().filter(|&from| from != change.to).flat_map(Tower::around);
        for tower in change.to.around().chain(lost.filter(|&tower| !change.to.sees(tower))) {
            let (saw, sees) =
                (change.from.is_some_and(|from| from.sees(tower)), change.to.sees(tower));
            let page = (self.page_of[towers.index(tower)] as usize).checked_sub(1);
            let mut tell = |news: &mut Self, slot: UnitSlot, out: &mut Vec<u8>| {
                if skip.binary_search(&slot).is_err() {
                    news.tell(
                        slot,
                        change.knew(slot, towers),
                        change.knows(slot, towers),
                        units,
                        out,
                    );
                }
            };
            // A unit that crossed has two entries. Its arrival speaks for it if that is in view.
            for index in page.map_or(0..0, |page| self.pages[page].crossed.clone()) {
                let (_, role, slot, _) = self.entries[index];
                let speaks =
                    if role == Role::Arrived { sees } else { saw && !change.is_near(slot, towers) };
                if speaks {
                    tell(self, slot, out);
                }
            }
            if saw != sees || change.phases[0] != change.phases[1] {
                for &slot in towers.members(tower).iter().filter(|&&slot| !towers.has_crossed(slot))
                {
                    tell(self, slot, out);
                }
            } else if let Some(page) = page {
                if skip.is_empty() && self.pages[page].phases & change.phases[0] != 0 {
                    self.write_block(page, units, out);
                } else {
                    self.pages[page]
                        .stayed
                        .clone()
                        .for_each(|index| tell(self, self.entries[index].2, out));
                }
            }
        }
    }

    /// Appends the events for someone who sees all that is in a block of towers.
    pub fn write_within(
        &mut self,
        block: Block,
        towers: &Towers,
        units: &mut impl Units,
        out: &mut Vec<u8>,
    ) {
        for index in 0..self.entries.len() {
            let (_, role, slot, tower) = self.entries[index];
            let [knew, knows] = [towers.committed(slot), towers.tower(slot)]
                .map(|at| at.is_some_and(|at| block.holds(at)));
            if block.holds(tower) && !(role == Role::Departed && knows) {
                self.tell(slot, knew, knows, units, out);
            }
        }
    }

    /// The one place that turns knowing a unit, before and after, into an event.
    pub fn tell(
        &mut self,
        slot: UnitSlot,
        knew: bool,
        knows: bool,
        units: &mut impl Units,
        out: &mut Vec<u8>,
    ) {
        let note = self.notes.entry(slot);
        let span = match (knew, knows) {
            (true, false) => {
                return frame::write_event(Kind::Leave(Leave { unit: units.id(slot) }), out);
            }
            (false, true) => &mut note.enter,
            (true, true) if note.moved || note.has_message => &mut note.motion,
            _ => return,
        };
        let moved = note.moved;
        copy_once(span, &mut self.bytes, out, |bytes| {
            if knew {
                units.write_news(slot, moved, bytes);
            } else {
                units.write_enter(slot, bytes);
                self.noted.push(slot);
            }
        });
    }

    /// Appends what is left of a unit's motion.
    pub fn resend(&mut self, slot: UnitSlot, units: &mut impl Units, out: &mut Vec<u8>) {
        copy_once(&mut self.notes.entry(slot).rest, &mut self.bytes, out, |bytes| {
            units.write_motion(slot, bytes);
            self.noted.push(slot);
        });
    }

    /// Appends the motions of all the units that stayed in a tower, as one copy.
    fn write_block(&mut self, page: usize, units: &mut impl Units, out: &mut Vec<u8>) {
        let TowerNews { stayed, block, .. } = &self.pages[page];
        if !block.is_empty() {
            return out.extend_from_slice(&self.bytes[block.clone()]);
        }
        let first = out.len();
        stayed.clone().for_each(|index| self.tell(self.entries[index].2, true, true, units, out));
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&out[first..]);
        self.pages[page].block = start..self.bytes.len();
    }

    /// Blanks everything for the next tick, keeping the memory.
    pub fn clear(&mut self, towers: &Towers) {
        self.noted.drain(..).for_each(|slot| self.notes[slot] = Note::default());
        self.pages.drain(..).for_each(|page| self.page_of[towers.index(page.tower)] = 0);
        self.entries.clear();
        self.bytes.clear();
    }
}

/// Appends a span of `bytes` to `out`, having encoded it first if this is its first reader.
#[inline]
fn copy_once(
    span: &mut Range<u32>,
    bytes: &mut Vec<u8>,
    out: &mut Vec<u8>,
    encode: impl FnOnce(&mut Vec<u8>),
) {
    if span.start == span.end {
        span.start = bytes.len() as u32;
        encode(bytes);
        span.end = bytes.len() as u32;
    }
    out.extend_from_slice(&bytes[span.start as usize..span.end as usize]);
}
