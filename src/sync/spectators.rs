//! Spectators: viewers that are not players. A spectator sees every unit in a block of towers, in any phase.

use slab::Slab;

use super::Units;
use super::news_writer::NewsWriter;
use crate::aoi::Block;

#[derive(Clone, Debug)]
struct Spectator {
    block: Block,
    is_new: bool,
    /// Encoded, and not yet taken.
    events: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Spectators(Slab<Spectator>);

impl Spectators {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// `events` are encoded, and come before the Enters.
    pub fn add(&mut self, block: Block, events: Vec<u8>) -> usize {
        self.0.insert(Spectator { block, is_new: true, events })
    }

    pub fn remove(&mut self, key: usize) {
        self.0.try_remove(key);
    }

    /// Adds an encoded event for every spectator.
    pub fn send(&mut self, event: &[u8]) {
        for (_, spectator) in &mut self.0 {
            spectator.events.extend_from_slice(event);
        }
    }

    pub fn take(&mut self, key: usize) -> Vec<u8> {
        self.0
            .get_mut(key)
            .map(|spectator| std::mem::take(&mut spectator.events))
            .unwrap_or_default()
    }

    pub(super) fn publish(&mut self, news: &NewsWriter<impl Units>) {
        for (_, Spectator { block, is_new, events }) in &mut self.0 {
            if std::mem::take(is_new) {
                for slot in news.towers.within(*block) {
                    news.write_unit(slot, false, true, events);
                }
            } else {
                news.write_within(*block, events);
            }
        }
    }
}
