//! Where the units that have orders will be, in each of the next few slices of time.
//!
//! A large scene spends its time waiting for memory. So a unit's strides are stored together, and so are the small entries that
//! find them by place: one *sector* has those of 4 × 4 squares, for all the slices.

use std::collections::hash_map::Entry;
use std::ops::Range;

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Member, rectangle, square_of};
use crate::table::{Table, UnitSlot};

pub(super) const SLICE_MS: u64 = 250;
/// How many slices a unit looks ahead, counting the present one.
pub(super) const SLICES: usize = 5;
/// A unit notes more slices than it looks at, since they must last until it looks again.
pub(super) const NOTED_SLICES: usize = 8;
const SQUARE: f64 = 3.0;
/// The squares along one side of a sector.
const SECTOR_SIDE: i32 = 4;
/// The most units that are noted in one square in one slice. More cannot fit there anyway.
const MAX_IN_SQUARE: usize = 16;
/// Half of the longest stride that is sure to be found. That is a speed of 10 m/s.
const HALF_STRIDE: f64 = 1.25;

/// A unit's travel in one slice.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Stride {
    pub from: DVec3,
    pub to: DVec2,
}

impl Stride {
    fn middle(&self) -> DVec2 {
        self.from.xz().midpoint(self.to)
    }
}

/// What one unit has noted.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Forecast {
    member: Member,
    /// The number of the first stride's slice, which is its start divided by its length.
    first: u64,
    strides: [Stride; NOTED_SLICES],
}

impl Forecast {
    fn stride(&self, slice: u64) -> Option<&Stride> {
        self.strides.get(usize::try_from(slice.checked_sub(self.first)?).ok()?)
    }

    /// Where its strides are listed. Slices that are `NOTED_SLICES` apart have the same index.
    fn addresses(&self) -> [Address; NOTED_SLICES] {
        let mut addresses = [Address::default(); NOTED_SLICES];
        for (slice, stride) in (self.first..).zip(&self.strides) {
            addresses[slice as usize % NOTED_SLICES] =
                Address::new(slice, square_of(stride.middle(), SQUARE));
        }
        addresses
    }
}

/// One square in one slice.
#[derive(Clone, Copy, Default, PartialEq)]
struct Address {
    sector: IVec2,
    /// Sorts by slice, then by row, and then by column.
    key: u8,
}

impl Address {
    fn new(slice: u64, square: IVec2) -> Self {
        let side = IVec2::splat(SECTOR_SIDE);
        let (index, inside) = ((slice % NOTED_SLICES as u64) as i32, square.rem_euclid(side));
        let key = (index * SECTOR_SIDE + inside.y) * SECTOR_SIDE + inside.x;
        Self { sector: square.div_euclid(side), key: key as u8 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Traffic {
    forecasts: Table<UnitSlot, Option<Box<Forecast>>>,
    /// Who strides where, sorted by the keys.
    sectors: FxHashMap<IVec2, SmallVec<[(u8, UnitSlot); 13]>>,
    /// The number of each slice, and the largest radius that is noted in it.
    widest: [(u64, f64); NOTED_SLICES],
}

impl Traffic {
    /// Replaces a unit's strides. The first is for the slice with the number `first`.
    pub fn note(&mut self, member: Member, first: u64, strides: [Stride; NOTED_SLICES]) {
        let forecast = Forecast { member, first, strides };
        let addresses = forecast.addresses();
        let old = match self.forecasts.entry(member.slot) {
            Some(old) => Some(std::mem::replace(&mut **old, forecast).addresses()),
            vacant => {
                *vacant = Some(Box::new(forecast));
                None
            }
        };
        for (index, address) in addresses.into_iter().enumerate() {
            // A chaser notes a new course several times a second, and most of its strides stay in their squares.
            if let Some(old) = old.filter(|old| old[index] != address) {
                self.unlist(member.slot, old[index]);
            }
            self.list(member.slot, address);
        }
        for slice in (first..).take(NOTED_SLICES) {
            let (number, widest) = &mut self.widest[slice as usize % NOTED_SLICES];
            *widest = if *number == slice { widest.max(member.radius) } else { member.radius };
            *number = slice;
        }
    }

    pub fn remove(&mut self, slot: UnitSlot) {
        let Some(forecast) = self.forecasts.get_mut(slot).and_then(Option::take) else { return };
        for address in forecast.addresses() {
            self.unlist(slot, address);
        }
    }

    fn list(&mut self, slot: UnitSlot, Address { sector, key }: Address) {
        let entries = self.sectors.entry(sector).or_default();
        let square = with_key(entries, key);
        if square.len() < MAX_IN_SQUARE && !entries[square.clone()].contains(&(key, slot)) {
            entries.insert(square.end, (key, slot));
        }
    }

    fn unlist(&mut self, slot: UnitSlot, Address { sector, key }: Address) {
        let Entry::Occupied(mut sector) = self.sectors.entry(sector) else { return };
        let entries = sector.get_mut();
        if let Some(index) = with_key(entries, key).find(|&index| entries[index].1 == slot) {
            entries.remove(index);
        }
        if entries.is_empty() {
            sector.remove();
        }
    }

    /// Visits the strides of a slice that may come within a radius of a stride, and perhaps more.
    #[inline]
    pub fn visit_near(
        &self,
        slice: u64,
        (stride, radius): (Stride, f64),
        mut visit: impl FnMut(&Member, &Stride),
    ) {
        let half = ((stride.to - stride.from.xz()) / 2.0).abs().min(DVec2::splat(HALF_STRIDE));
        let reach = half + HALF_STRIDE + radius + self.widest[slice as usize % NOTED_SLICES].1;
        let [low, high] = [-reach, reach].map(|it| square_of(stride.middle() + it, SQUARE));
        let [low_sector, high_sector] = [low, high].map(|it| Address::new(slice, it).sector);
        rectangle(low_sector, high_sector).for_each(|sector| {
            let Some(entries) = self.sectors.get(&sector) else { return };
            let corner = sector * SECTOR_SIDE;
            let [first, last] = [low.max(corner), high.min(corner + SECTOR_SIDE - 1)]
                .map(|square| Address::new(slice, square).key);
            let column = |key| key % SECTOR_SIDE as u8;
            let rows = entries[entries.partition_point(|entry| entry.0 < first)..].iter();
            for &(key, slot) in rows.take_while(|entry| entry.0 <= last) {
                if (column(first)..=column(last)).contains(&column(key))
                    && let Some(Some(forecast)) = self.forecasts.get(slot)
                    && let Some(stride) = forecast.stride(slice)
                {
                    visit(&forecast.member, stride);
                }
            }
        });
    }
}

/// The indices of the entries that have a key, in a sorted list.
fn with_key(entries: &[(u8, UnitSlot)], key: u8) -> Range<usize> {
    let start = entries.partition_point(|entry| entry.0 < key);
    start..start + entries[start..].iter().take_while(|entry| entry.0 == key).count()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::terrain::lift;

    fn point(rng: &mut fastrand::Rng, half_side: f64) -> DVec2 {
        (DVec2::new(rng.f64(), rng.f64()) * 2.0 - 1.0) * half_side
    }

    fn course(rng: &mut fastrand::Rng) -> [Stride; NOTED_SLICES] {
        let (start, step) = (point(rng, 20.0), point(rng, 2.0 * HALF_STRIDE));
        let at = |index| start + step * index as f64;
        std::array::from_fn(|index| Stride { from: lift(at(index), 0.0), to: at(index + 1) })
    }

    #[test]
    fn a_visit_has_each_present_stride_that_comes_near_once_and_no_old_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut traffic, mut noted, mut met) = (Traffic::default(), BTreeMap::new(), 0);
        for round in 0..5000 {
            let (slot, now) = (UnitSlot(rng.u32(..60)), round / 20);
            if rng.u8(..4) == 0 {
                traffic.remove(slot);
                noted.remove(&slot);
            } else {
                let member = Member { slot, radius: 2.0 * rng.f64(), sees: 1, seen_in: 1 };
                let strides = course(&mut rng);
                traffic.note(member, now, strides);
                noted.insert(slot, (member, now, strides));
            }

            let (slice, own) = (now + rng.u64(..SLICES as u64), course(&mut rng)[0]);
            let mut visited = BTreeMap::new();
            traffic.visit_near(slice, (own, 0.5), |member, stride| {
                assert!(visited.insert(member.slot, stride.to).is_none());
            });
            for (slot, (member, first, strides)) in &noted {
                let (its, seen) = (strides.get((slice - first) as usize), visited.remove(slot));
                let touches = its.is_some_and(|its| {
                    [0.0, 0.5, 1.0].into_iter().any(|part| {
                        let [a, b] = [own, *its].map(|it| it.from.xz().lerp(it.to, part));
                        a.distance(b) < 0.5 + member.radius
                    })
                });
                if touches || seen.is_some() {
                    assert_eq!(seen, its.map(|its| its.to));
                }
                met += usize::from(touches);
            }
            assert!(visited.is_empty());
        }
        assert!(met > 500, "{met}");
        noted.into_keys().for_each(|slot| traffic.remove(slot));
        assert!(traffic.sectors.is_empty());
    }

    #[test]
    fn a_unit_that_found_its_square_full_is_listed_once_there_is_room() {
        let (mut traffic, stride) =
            (Traffic::default(), Stride { from: DVec3::ONE, to: DVec2::ONE });
        let note = |traffic: &mut Traffic, slot| {
            let member = Member { slot: UnitSlot(slot), radius: 0.5, sees: 1, seen_in: 1 };
            traffic.note(member, 0, [stride; NOTED_SLICES]);
            let mut slots = Vec::new();
            traffic.visit_near(0, (stride, 0.5), |member, _| slots.push(member.slot.0));
            slots
        };
        (0..16).for_each(|slot| _ = note(&mut traffic, slot));
        assert_eq!(note(&mut traffic, 16), Vec::from_iter(0..16));
        traffic.remove(UnitSlot(0));
        assert_eq!(note(&mut traffic, 16), Vec::from_iter(1..17));
    }
}
