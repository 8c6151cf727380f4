//! Where the units that have orders will be, in each of the next few slices of time.

use std::collections::hash_map::Entry;

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Member, square_of, squares};
use crate::table::UnitSlot;

pub(super) const SLICE_MS: u64 = 250;
/// How many slices a unit looks ahead, counting the present one.
pub(super) const SLICES: usize = 5;
/// A unit notes more slices than it looks at, since they must last until it looks again.
pub(super) const NOTED_SLICES: usize = 8;
const SQUARE: f64 = 3.0;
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Slice {
    /// Its start divided by its length.
    number: u64,
    squares: FxHashMap<IVec2, SmallVec<[(Member, Stride); 1]>>,
    widest: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Traffic {
    slices: [Slice; NOTED_SLICES],
    /// The first slice that each unit has noted, and its square in each slice from that on.
    noted: FxHashMap<UnitSlot, (u64, [IVec2; NOTED_SLICES])>,
}

impl Traffic {
    /// Replaces a unit's strides. The first is for the slice with the number `first`.
    pub fn note(&mut self, member: Member, first: u64, strides: [Stride; NOTED_SLICES]) {
        let squares = strides.map(|stride| square_of(stride.middle(), SQUARE));
        // A chaser notes a new course several times a second, and most of its strides stay in their squares.
        let is_same = |number: u64, square| {
            number.checked_sub(first).and_then(|index| squares.get(index as usize)) == Some(&square)
        };
        if let Some((old_first, old_squares)) = self.noted.insert(member.slot, (first, squares)) {
            let old = (old_first.max(first)..)
                .zip(old_squares.into_iter().skip(first.saturating_sub(old_first) as usize));
            for (number, square) in old.filter(|&(number, square)| !is_same(number, square)) {
                self.remove_stride(member.slot, number, square);
            }
        }
        for ((number, stride), square) in (first..).zip(strides).zip(squares) {
            let slice = &mut self.slices[number as usize % NOTED_SLICES];
            if slice.number != number {
                slice.squares.clear();
                (slice.number, slice.widest) = (number, 0.0);
            }
            let others = slice.squares.entry(square).or_default();
            others.retain(|(other, _)| other.slot != member.slot);
            if others.len() < MAX_IN_SQUARE {
                others.push((member, stride));
                slice.widest = slice.widest.max(member.radius);
            }
        }
    }

    pub fn remove(&mut self, slot: UnitSlot) {
        let Some((first, squares)) = self.noted.remove(&slot) else { return };
        for (number, square) in (first..).zip(squares) {
            self.remove_stride(slot, number, square);
        }
    }

    fn remove_stride(&mut self, slot: UnitSlot, number: u64, square: IVec2) {
        let slice = &mut self.slices[number as usize % NOTED_SLICES];
        if slice.number == number
            && let Entry::Occupied(mut others) = slice.squares.entry(square)
        {
            others.get_mut().retain(|(member, _)| member.slot != slot);
            if others.get().is_empty() {
                others.remove();
            }
        }
    }

    /// The strides of a slice that may come within a radius of a stride, and perhaps more.
    pub fn near(
        &self,
        number: u64,
        stride: Stride,
        radius: f64,
    ) -> impl Iterator<Item = &(Member, Stride)> {
        let slice = &self.slices[number as usize % NOTED_SLICES];
        let half = ((stride.to - stride.from.xz()) / 2.0).abs().min(DVec2::splat(HALF_STRIDE));
        let reach = half + HALF_STRIDE + radius + slice.widest;
        squares(stride.middle() - reach, stride.middle() + reach, SQUARE)
            .take_while(move |_| slice.number == number)
            .filter_map(|square| slice.squares.get(&square))
            .flatten()
    }
}
