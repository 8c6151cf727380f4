//! Units by a word that the game gives them: a key, an owner or a party.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::CommandError;

const MAX_BYTES: usize = 128;

#[derive(Debug, Default)]
pub(super) struct Labels {
    of: FxHashMap<u32, Arc<str>>,
    members: HashMap<Arc<str>, SmallVec<[u32; 2]>>,
}

pub(super) fn check(label: &str) -> Result<(), CommandError> {
    super::error::require(
        label.len() <= MAX_BYTES,
        "a key, an owner or a party must fit in 128 bytes",
    )
}

impl Labels {
    pub fn of(&self, slot: u32) -> Option<&str> {
        self.of.get(&slot).map(AsRef::as_ref)
    }

    pub fn members(&self, label: &str) -> &[u32] {
        self.members.get(label).map_or(&[], AsRef::as_ref)
    }

    /// Gives a unit a label in place of its last. An empty one is none.
    pub fn set(&mut self, slot: u32, label: &str) {
        if let Some(old) = self.of.remove(&slot)
            && let Some(members) = self.members.get_mut(&old)
        {
            members.retain(|member| *member != slot);
            if members.is_empty() {
                self.members.remove(&old);
            }
        }
        if !label.is_empty() {
            let label: Arc<str> = label.into();
            self.members.entry(Arc::clone(&label)).or_default().push(slot);
            self.of.insert(slot, label);
        }
    }
}
