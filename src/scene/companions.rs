//! Units that a player controls besides its hero: pets, puppets and carts.

use super::error::require;
use super::{CommandError, Notice, Scene, Spawn, UnitId};
use crate::proto::Gait;
use crate::proto::unit_control::Mode;

const MAX_COMPANIONS: usize = 32;

impl Scene {
    /// Adds a unit for a hero's player to control, with its own routes and epochs. It stays in
    /// that player's view at any distance, swims when the hero does, and leaves with the hero.
    #[doc(hidden)]
    pub fn spawn_companion(&mut self, hero: UnitId, spawn: Spawn) -> Result<UnitId, CommandError> {
        self.check_unit_room()?;
        self.admit_companion(hero, spawn)
    }

    pub(super) fn admit_companion(
        &mut self,
        hero: UnitId,
        spawn: Spawn,
    ) -> Result<UnitId, CommandError> {
        let player = self.room_for_companion(hero)?;
        let slot = self.admit(spawn, Some(hero))?;
        self.enter_zones(slot);
        self.enlist(slot, player, false);
        Ok(self.units[slot as usize].id)
    }

    /// The player of a hero that can have one more companion.
    fn room_for_companion(&self, hero: UnitId) -> Result<u32, CommandError> {
        let player = self
            .player_of_hero(self.slot(hero)?)
            .ok_or(CommandError::Invalid("only a hero can have companions"))?;
        require(
            self.players.peek(player).companions.len() < MAX_COMPANIONS,
            "a hero may have 32 companions at most",
        )?;
        Ok(player)
    }

    fn enlist(&mut self, slot: u32, player: u32, borrowed: bool) {
        self.players.get(player).companions.push(slot);
        self.stand_unless_shoved(slot);
        self.add_control(slot, player);
        let unit = &mut self.units[slot as usize];
        let in_hand = !unit.is_held();
        unit.control
            .iter_mut()
            .for_each(|control| (control.borrowed, control.in_hand) = (borrowed, in_hand));
        self.stand_unless_shoved(slot);
        self.show(slot);
        self.brief(slot, false);
        self.match_swimming(self.players.peek(player).hero);
    }

    /// Makes a unit a companion of a hero, or gives a hero back to its own client. A unit that is
    /// `borrowed` stays in the scene when the player goes.
    #[doc(hidden)]
    pub fn give_control(
        &mut self,
        unit: UnitId,
        hero: UnitId,
        borrowed: bool,
    ) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        if self.player_of_hero(slot).is_some() {
            require(unit == hero, "a hero cannot be given to another player")?;
            self.seize(slot, false);
            return Ok(());
        }
        require(borrowed || !self.saving.is_stored(slot), "a stored unit can only be borrowed")?;
        let player = self.room_for_companion(hero)?;
        self.release(slot);
        self.edit_profile(slot, |enter| enter.owner = hero.0)?;
        self.enlist(slot, player, borrowed);
        Ok(())
    }

    /// Takes a companion from its player, or a hero from its client until it is given back.
    #[doc(hidden)]
    pub fn take_control(&mut self, unit: UnitId) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        if self.player_of_hero(slot).is_some() {
            self.seize(slot, true);
        } else {
            self.release(slot);
        }
        Ok(())
    }

    fn seize(&mut self, slot: u32, seized: bool) {
        if std::mem::replace(&mut self.units[slot as usize].seized, seized) != seized {
            self.stand_unless_shoved(slot);
        }
    }

    pub(super) fn is_borrowed(&self, slot: u32) -> bool {
        self.units[slot as usize].control.as_ref().is_some_and(|control| control.borrowed)
    }

    /// Makes a unit nobody's, if it is a companion.
    pub(super) fn release(&mut self, slot: u32) {
        self.send_control(slot, Some(Mode::Released));
        let Some(control) = self.units[slot as usize].control.take() else { return };
        self.players.get(control.player).companions.retain(|&companion| companion != slot);
        self.review(control.player);
        // The profile only gets shorter.
        _ = self.edit_profile(slot, |enter| enter.owner = 0);
        let pace = self.units[slot as usize].motion.pace();
        self.alter(slot, pace, |stride| stride.lead_to_swim(false));
        self.stand_unless_shoved(slot);
        self.show(slot);
    }

    pub(super) fn player_of_hero(&self, slot: u32) -> Option<u32> {
        let player = self.units[slot as usize].control.as_ref()?.player;
        (self.players.peek(player).hero == slot).then_some(player)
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
