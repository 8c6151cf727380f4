//! The towers whose watchers have updates in this tick, and the frames that each tower's watchers share.

use std::sync::OnceLock;

use super::frame::Form;
use crate::aoi::{Tower, Towers};

#[derive(Debug, Default)]
pub(super) struct Audience {
    /// In the order of their indices.
    towers: Vec<Tower>,
    /// For each of those, and by form. With `None`, the watchers cannot share their frames.
    frames: Vec<[OnceLock<Option<Vec<u8>>>; 2]>,
    /// By tower: its place in those lists plus one, or 0.
    place_of: Vec<u32>,
}

impl Audience {
    /// Takes the `candidates` that have watchers. A tower may come several times.
    pub fn fill(
        &mut self,
        candidates: impl Iterator<Item = Tower>,
        has_watchers: impl Fn(Tower) -> bool,
        towers: &Towers,
    ) {
        self.place_of.resize(towers.count(), 0);
        for tower in candidates {
            let place = &mut self.place_of[towers.index(tower)];
            if *place == 0 && has_watchers(tower) {
                *place = 1;
                self.towers.push(tower);
            }
        }
        self.towers.sort_unstable_by_key(|&tower| towers.index(tower));
        for (place, &tower) in (1..).zip(&self.towers) {
            self.place_of[towers.index(tower)] = place;
        }
        self.frames.resize_with(self.towers.len(), Default::default);
    }

    pub fn towers(&self) -> impl DoubleEndedIterator<Item = Tower> {
        self.towers.iter().copied()
    }

    /// Where the frames of one of its towers are kept. The first watcher that needs them builds them.
    #[inline]
    pub fn frames(&self, tower: Tower, form: Form, towers: &Towers) -> &OnceLock<Option<Vec<u8>>> {
        &self.frames[self.place_of[towers.index(tower)] as usize - 1][form as usize]
    }

    #[inline]
    pub fn built(&self, tower: Tower, form: Form, towers: &Towers) -> Option<&[u8]> {
        self.frames(tower, form, towers).get()?.as_deref()
    }

    pub fn clear(&mut self, towers: &Towers) {
        for tower in self.towers.drain(..) {
            self.place_of[towers.index(tower)] = 0;
        }
        self.frames.clear();
    }
}
