//! A player who is hidden until its client has loaded the scene.

use super::Scene;
use crate::proto::control::event::Kind;

pub(super) const MAX_LOADING_MS: u64 = 60_000;

impl Scene {
    /// Lets others see a player whose client was loading.
    pub(super) fn reveal(&mut self, player: u32) {
        if self.players.get(player).loading_until_ms.take().is_some() {
            self.players.peek(player).units().for_each(|slot| self.show(slot));
            self.emit(self.players.peek(player).hero, Kind::Ready);
        }
    }

    pub(super) fn end_loading(&mut self, slot: u32) {
        if let Some(player) = self.player_of_hero(slot)
            && let Some(until_ms) = self.players.peek(player).loading_until_ms
            && self.is_due(slot, until_ms)
        {
            self.reveal(player);
        }
    }
}
