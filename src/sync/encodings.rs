//! The encoded events of each unit in one tick. The first thread that needs one encodes it, and the others copy that.

use std::sync::{Mutex, OnceLock};

use super::frame::Form;
use crate::table::{Table, UnitSlot};

/// Room for a usual motion or Enter.
const USUAL_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Part {
    /// Its motion and its other events of this tick.
    News,
    Enter,
    /// What is left of its motion.
    Rest,
}

/// By part and by form.
type OfUnit = [[OnceLock<Vec<u8>>; 2]; 3];

#[derive(Debug, Default)]
pub(super) struct Encodings {
    units: Table<UnitSlot, OnceLock<Box<OfUnit>>>,
    used: Mutex<Vec<UnitSlot>>,
}

impl Encodings {
    pub fn make_room(&mut self, slots: usize) {
        self.units.grow(slots);
    }

    #[inline]
    pub fn get(
        &self,
        (slot, part, form): (UnitSlot, Part, Form),
        encode: impl FnOnce(&mut Vec<u8>),
    ) -> &[u8] {
        let unit = self.units[slot].get_or_init(|| {
            crate::lock(&self.used).push(slot);
            Box::default()
        });
        unit[part as usize][form as usize].get_or_init(|| {
            let mut bytes = Vec::with_capacity(USUAL_BYTES);
            encode(&mut bytes);
            bytes
        })
    }

    pub fn clear(&mut self) {
        for slot in crate::lock(&self.used).drain(..) {
            self.units[slot].take();
        }
    }
}
