//! Spectators: viewers that are not players. A spectator sees every unit in a block of towers, in any phase.

use slab::Slab;

use super::news::News;
use super::{Units, frame};
use crate::aoi::{Block, Towers};
use crate::proto::scene_event::Kind;

#[derive(Debug)]
struct Spectator {
    block: Block,
    is_new: bool,
    /// Encoded, and not yet taken.
    events: Vec<u8>,
}

#[derive(Debug, Default)]
pub(crate) struct Spectators(Slab<Spectator>);

impl Spectators {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, block: Block, first: impl Iterator<Item = Kind>) -> usize {
        let mut events = Vec::new();
        first.for_each(|event| frame::write_event(event, &mut events));
        self.0.insert(Spectator { block, is_new: true, events })
    }

    pub fn remove(&mut self, key: usize) {
        self.0.try_remove(key);
    }

    pub fn send(&mut self, event: &Kind) {
        self.0
            .iter_mut()
            .for_each(|(_, spectator)| frame::write_event(event.clone(), &mut spectator.events));
    }

    pub fn take(&mut self, key: usize) -> Vec<u8> {
        self.0
            .get_mut(key)
            .map(|spectator| std::mem::take(&mut spectator.events))
            .unwrap_or_default()
    }

    pub(super) fn publish(&mut self, news: &mut News, towers: &Towers, units: &mut impl Units) {
        for (_, Spectator { block, is_new, events }) in &mut self.0 {
            if std::mem::take(is_new) {
                towers
                    .within(*block)
                    .for_each(|slot| news.write_unit(slot, false, true, units, events));
            } else {
                news.write_within(*block, towers, units, events);
            }
        }
    }
}
