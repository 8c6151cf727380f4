//! Who is sent something at the end of a tick, and in what order.

use super::Watcher;
use super::audience::Audience;
use crate::aoi::Towers;
use crate::table::{PlayerKey, Table};

/// The watchers that are sent something. A watcher is *overdue* if its frames go only because they have waited long enough.
#[derive(Debug, Default)]
pub(super) struct Recipients {
    /// In the order in which a recording hashes their frames.
    recorded: Vec<PlayerKey>,
    /// The same watchers by their keys, but with the overdue ones last. Keys follow the order of the logins, and so does the memory
    /// of the connections, here and in the kernel. So writes in this order wait less for memory.
    to_write: Vec<PlayerKey>,
    /// Those that are sent their own frames, and not their tower's.
    released: Vec<PlayerKey>,
    /// A bit for each key that is not in `to_write` yet. Reading these in order is quicker than sorting.
    unordered: Vec<u64>,
}

impl Recipients {
    pub fn count(&self) -> usize {
        self.recorded.len()
    }

    pub fn add(&mut self, key: PlayerKey) {
        let word = key.0 as usize / 64;
        self.unordered.resize(self.unordered.len().max(word + 1), 0);
        self.unordered[word] |= 1 << (key.0 % 64);
        self.recorded.push(key);
    }

    /// Adds a watcher that is sent its own frames.
    pub fn add_released(&mut self, key: PlayerKey) {
        self.add(key);
        self.released.push(key);
    }

    /// Orders the writes to the watchers that have been added since the last call. They follow the earlier ones.
    pub fn order_writes(&mut self) {
        for (first, mut bits) in (0..).step_by(64).zip(self.unordered.drain(..)) {
            while bits != 0 {
                self.to_write.push(PlayerKey(first + bits.trailing_zeros()));
                bits &= bits - 1;
            }
        }
    }

    /// Empties the lists, and returns the watchers whose own frames have been sent.
    pub fn finish(&mut self) -> impl Iterator<Item = PlayerKey> {
        self.recorded.clear();
        self.to_write.clear();
        self.released.drain(..)
    }
}

/// The length-prefixed frames of one tick. A watcher is in each order once at most, and the most urgent come first.
pub(crate) struct Outgoing<'a> {
    pub(super) recipients: &'a Recipients,
    pub(super) audience: &'a Audience,
    pub(super) watchers: &'a Table<PlayerKey, Option<Watcher>>,
    pub(super) towers: &'a Towers,
}

impl<'a> Outgoing<'a> {
    pub fn in_recorded_order(&self) -> &'a [PlayerKey] {
        &self.recipients.recorded
    }

    pub fn in_write_order(&self) -> &'a [PlayerKey] {
        &self.recipients.to_write
    }

    #[inline]
    pub fn frames(&self, key: PlayerKey) -> Option<&'a [u8]> {
        let watcher = self.watchers[key].as_ref()?;
        if watcher.waiting.is_released {
            Some(&watcher.waiting.held)
        } else {
            self.audience.frames(watcher.tower?, watcher.form, self.towers)
        }
    }
}
