//! Units that a player controls besides its hero: pets, puppets and carts.

use super::{CommandError, Notice, Scene, Spawn, UnitId};
use crate::proto::Gait;
use crate::proto::unit_control::Mode;

const MAX_COMPANIONS: usize = 32;

impl Scene {
    /// Adds a unit for a hero's player to control, with its own routes and epochs. It stays in
    /// that player's view at any distance, swims when the hero does, and leaves with the hero.
    pub fn spawn_companion(&mut self, hero: UnitId, spawn: Spawn) -> Result<UnitId, CommandError> {
        let master = self.slot(hero)?;
        let player = self
            .player_of_hero(master)
            .ok_or(CommandError::Invalid("only a hero can have companions"))?;
        if self.players.get(player).companions.len() >= MAX_COMPANIONS {
            return Err(CommandError::Invalid("a hero may have 32 companions at most"));
        }
        let slot = self.place(spawn, Some(hero))?;
        self.players.get(player).companions.push(slot);
        self.add_control(slot, player);
        self.stand(slot);
        self.fanout.pin(player, slot, true);
        self.brief(slot, false);
        self.match_swimming(master);
        Ok(self.units[slot as usize].id)
    }

    pub(super) fn remove_companion(&mut self, player: u32, slot: u32) {
        self.send_control(slot, Some(Mode::Released));
        self.players.get(player).companions.retain(|&companion| companion != slot);
        self.fanout.pin(player, slot, false);
        self.remove_unit(slot);
    }

    fn player_of_hero(&mut self, slot: u32) -> Option<u32> {
        let player = self.units[slot as usize].control.as_ref()?.player;
        (self.players.get(player).hero == slot).then_some(player)
    }

    /// Passes this tick's changes of gait on from heroes to their companions.
    pub(super) fn lead_companions(&mut self) {
        for index in 0..self.notices.len() {
            if let Notice::GaitChanged(unit, _) = self.notices[index]
                && let Ok(slot) = self.slot(unit)
            {
                self.match_swimming(slot);
            }
        }
    }

    fn match_swimming(&mut self, master: u32) {
        let Some(player) = self.player_of_hero(master) else { return };
        let swims = self.units[master as usize].motion.gait() == Gait::Swim;
        for slot in self.players.get(player).companions.clone() {
            let unit = &mut self.units[slot as usize];
            if unit.motion.is_led_to_swim() != swims {
                unit.control.iter_mut().for_each(|control| control.referee.stop_leading());
                let pace = unit.motion.pace();
                self.alter(slot, pace, |stride| stride.lead_to_swim(swims));
            }
        }
    }
}
