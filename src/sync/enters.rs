//! Limits the bytes of the Enters that a watcher is sent in one tick.
//!
//! A unit whose Enter does not fit is *withheld*: it is in the watcher's view, but the client does not know it yet. The
//! client is sent nothing about it until its turn comes, and the nearest go first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::DVec2;
use rustc_hash::FxHashSet;

use super::Units;
use super::news_writer::NewsWriter;
use crate::table::UnitSlot;

/// This many bytes of Enters in a tick are not bulk data. It is enough for the view of an ordinary join.
pub(super) const FREE_BYTES: usize = 8 << 10;

/// Ranking one withheld unit takes about as long as sending this many bytes, and is taken from the allowance too.
const BYTES_A_RANKED_UNIT: usize = 16;

pub(super) type Withheld = FxHashSet<UnitSlot>;

/// Decides for each event of one watcher's tick whether it is sent. It only collects the changes to the withheld
/// units, so an attempt can be thrown away.
#[derive(Default)]
pub(super) struct EnterGate {
    /// The bytes of Enters that may be written, and those that have been.
    room: usize,
    pub spent: usize,
    /// How many units have been ranked by their distance.
    ranked: usize,
    /// The watcher's hero, which is never withheld.
    hero: Option<UnitSlot>,
    withheld: Withheld,
    added: Vec<UnitSlot>,
    removed: Vec<UnitSlot>,
}

impl EnterGate {
    pub fn new(withheld: Withheld, hero: Option<UnitSlot>, room: usize) -> Self {
        Self { room, hero, withheld, ..Self::default() }
    }

    /// Throws away what has been decided, and starts again with other room.
    pub fn restart(&mut self, room: usize) {
        *self = Self::new(std::mem::take(&mut self.withheld), self.hero, room);
    }

    /// Whether the client knew every unit that was in its view.
    pub fn was_complete(&self) -> bool {
        self.withheld.is_empty()
    }

    /// As of the last [`commit`](Self::commit).
    pub fn is_withheld(&self, slot: UnitSlot) -> bool {
        self.withheld.contains(&slot)
    }

    pub fn has_overflowed(&self) -> bool {
        !self.added.is_empty()
    }

    /// What it has used of the allowance for bulk data.
    pub fn cost(&self) -> usize {
        self.spent + BYTES_A_RANKED_UNIT * self.ranked
    }

    pub fn has_room(&self) -> bool {
        self.spent < self.room
    }

    /// As [`NewsWriter::write_unit`], for a unit that was in view and is in view. A unit that `is_own` is never withheld.
    #[inline]
    pub fn write(
        &mut self,
        (slot, is_own): (UnitSlot, bool),
        (was_in_view, is_in_view): (bool, bool),
        news: &NewsWriter<impl Units>,
        out: &mut Vec<u8>,
    ) {
        let is_own = is_own || Some(slot) == self.hero;
        if was_in_view && !self.was_complete() && self.withheld.contains(&slot) {
            if is_own || !is_in_view {
                self.removed.push(slot);
                news.write_unit(slot, false, is_in_view, out);
            }
        } else if was_in_view || !is_in_view || is_own {
            news.write_unit(slot, was_in_view, is_in_view, out);
        } else if self.has_room() {
            let start = out.len();
            news.write_unit(slot, false, true, out);
            self.spent += out.len() - start;
        } else {
            self.added.push(slot);
        }
    }

    /// Makes what has been decided final.
    #[inline]
    pub fn commit(&mut self) {
        for slot in self.removed.drain(..) {
            self.withheld.remove(&slot);
        }
        self.withheld.extend(self.added.drain(..));
    }

    /// Writes the Enters of the withheld units that are nearest to a point, until `room` bytes have been spent.
    pub fn write_nearest(
        &mut self,
        (from, room): (DVec2, usize),
        news: &NewsWriter<impl Units>,
        out: &mut Vec<u8>,
    ) {
        crate::work::count(self.withheld.len());
        self.ranked = self.withheld.len();
        // A float that is not negative sorts as its bits do.
        let rank = |slot| (news.units.position(slot).distance_squared(from) as f32).to_bits();
        let mut nearest: BinaryHeap<_> =
            self.withheld.iter().map(|&slot| Reverse((rank(slot), slot))).collect();
        self.room = room;
        while self.has_room()
            && let Some(Reverse((_, slot))) = nearest.pop()
        {
            self.withheld.remove(&slot);
            self.write((slot, false), (false, true), news, out);
        }
        if self.withheld.is_empty() {
            self.withheld.shrink_to_fit();
        }
    }

    /// Takes the units that are withheld as of the last [`commit`](Self::commit).
    pub fn take_withheld(&mut self) -> Withheld {
        std::mem::take(&mut self.withheld)
    }
}
