//! The events that one thread has encoded in this tick. Each is encoded for the first watcher that needs it, and copied for the others.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::frame::Form;
use crate::table::UnitSlot;

/// The memory that is kept from one tick to the next. A mass join needs more, but only for a moment.
const KEPT_BYTES: usize = 1 << 20;
const KEPT_PARTS: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// Its motion and its other events of this tick.
    News,
    Enter,
    /// What is left of its motion.
    Rest,
}

/// Threads do not share these. Encoding a unit once on each is quicker than waiting for another thread's memory.
#[derive(Debug, Default)]
pub(super) struct Encodings {
    ranges: FxHashMap<(UnitSlot, Part, Form), Range<usize>>,
    bytes: Vec<u8>,
}

impl Encodings {
    /// Appends a part of a unit to `out`. If this is its first use, `encode` must append it to the buffer that it is given.
    #[inline]
    pub fn copy(
        &mut self,
        key: (UnitSlot, Part, Form),
        out: &mut Vec<u8>,
        encode: impl FnOnce(&mut Vec<u8>),
    ) {
        let Self { ranges, bytes } = self;
        let range = match ranges.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let start = bytes.len();
                encode(bytes);
                new.insert(start..bytes.len())
            }
        };
        out.extend_from_slice(&bytes[range.clone()]);
    }

    pub fn clear(&mut self) {
        let Self { ranges, bytes } = self;
        ranges.clear();
        ranges.shrink_to(KEPT_PARTS);
        bytes.clear();
        bytes.shrink_to(KEPT_BYTES);
    }
}
