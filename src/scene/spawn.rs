//! Adding, removing and placing units.

use glam::DVec3;

use super::error::{CommandError, require};
use super::profile::encode_profile;
use super::{Scene, UnitId};
use crate::proto::control::Profile;
use crate::proto::control::event;
use crate::proto::unit_motion::Cause;
use crate::proto::{Closed, Enter, closed, correction};
use crate::terrain::{Floor, Passage};

/// A unit to add.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Spawn {
    /// The game's word for this kind of unit.
    pub kind: String,
    /// Where it stands.
    pub position: DVec3,
    /// What it is called.
    pub name: String,
    /// The game's own id for it.
    pub key: String,
    /// The game's own data, which observers get as it is.
    pub appearance: Vec<u8>,
}

impl Spawn {
    /// A unit with no name.
    pub fn new(kind: impl Into<String>, position: DVec3) -> Self {
        Self { kind: kind.into(), position, ..Self::default() }
    }

    pub(super) fn of(profile: Option<&Profile>, position: DVec3) -> Self {
        let Profile { kind, name, key, appearance } = profile.cloned().unwrap_or_default();
        Self { kind, position, name, key, appearance }
    }
}

impl Scene {
    pub(super) fn slot(&self, unit: UnitId) -> Result<u32, CommandError> {
        self.slots.get(&unit).copied().ok_or(CommandError::UnknownUnit(unit))
    }

    /// The slot of a unit that is no building.
    pub(super) fn mobile(&self, unit: UnitId) -> Result<u32, CommandError> {
        let slot = self.slot(unit)?;
        require(!self.units[slot as usize].is_building, "a building is moved only by MoveBuilding")
            .and(Ok(slot))
    }

    /// The place on the ground where a unit put at a position stands.
    pub(super) fn footing(&self, position: DVec3) -> Result<DVec3, CommandError> {
        let terrain = &self.stage.terrain;
        let open = terrain.is_open(position).then(|| terrain.snap(terrain.on_ground(position)));
        open.ok_or(CommandError::Blocked(position))
    }

    /// Adds a standing unit.
    #[doc(hidden)]
    pub fn spawn(&mut self, spawn: Spawn) -> Result<UnitId, CommandError> {
        let slot = self.place(spawn)?;
        self.enter_zones(slot);
        Ok(self.units[slot as usize].id)
    }

    pub(super) fn place(&mut self, spawn: Spawn) -> Result<u32, CommandError> {
        self.check_unit_room()?;
        self.admit(spawn, None)
    }

    /// Adds a unit whatever `max_units` is. A backend that spawns without end must not keep players out,
    /// or cost them their companions.
    pub(super) fn admit(
        &mut self,
        spawn: Spawn,
        owner: Option<UnitId>,
    ) -> Result<u32, CommandError> {
        self.place_at(Spawn { position: self.footing(spawn.position)?, ..spawn }, owner, &[])
    }

    /// What was stored comes back even if the limit has been lowered.
    pub(super) fn check_unit_room(&mut self) -> Result<(), CommandError> {
        let fits = self.saving.is_restoring
            || self.slots.len() - self.players.count() < self.stage.settings.max_units;
        self.notices.extend((!fits).then_some(super::Notice::AtLimit("max_units")));
        require(fits, "the scene is at its max_units")
    }

    /// Adds a unit whatever the ground is. A building `blocks` some floors.
    pub(super) fn place_at(
        &mut self,
        spawn: Spawn,
        owner: Option<UnitId>,
        blocks: &[Floor],
    ) -> Result<u32, CommandError> {
        let Spawn { kind, position, name, key, appearance } = spawn;
        self.check_key(&key)?;

        let (owner, blocks) =
            (owner.map_or(0, |owner| owner.0), blocks.iter().map(|floor| floor.id.0).collect());
        let enter = Enter { motion: None, kind, name, key, appearance, owner, blocks };
        let slot = self
            .add_unit(position, encode_profile(&enter)?)
            .ok_or(CommandError::Invalid("the scene has run out of unit ids"))?;
        self.keys.set(slot, &enter.key);
        Ok(slot)
    }

    /// Removes a unit. A hero takes its player and its companions with it.
    #[doc(hidden)]
    pub fn despawn(&mut self, unit: UnitId) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        if self.player_of_hero(slot).is_some() {
            return self.kick(unit, "");
        }
        self.release(slot);
        self.remove_unit(slot);
        Ok(())
    }

    /// Removes a hero's player, and closes its connection with a reason.
    #[doc(hidden)]
    pub fn kick(&mut self, hero: UnitId, reason: &str) -> Result<(), CommandError> {
        let player = self
            .player_of_hero(self.slot(hero)?)
            .ok_or(CommandError::Invalid("only a hero can be kicked"))?;
        require(reason.len() <= 1024, "a reason may have 1,024 bytes")?;
        let reason = if reason.is_empty() { "the game removed this player" } else { reason };
        self.remove_player(
            player,
            event::Cause::Kicked,
            Some(Closed::new(closed::Reason::Kicked, reason)),
        );
        Ok(())
    }

    /// Puts a unit somewhere else, standing. Requests that are on their way cannot undo it.
    #[doc(hidden)]
    pub fn teleport(&mut self, unit: UnitId, position: DVec3) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        let is_exact = self.units[slot as usize].tracker().is_some()
            && self.character_ground(Some(slot)).holds(position);
        let footing = if is_exact { position } else { self.footing(position)? };
        self.dismount(slot);
        let flies = self.units[slot as usize].motion.flies();
        let plan = match (is_exact, flies) {
            (true, _) => self.placed_exactly(slot, position),
            (false, true) => self.placed(slot, self.stage.terrain.level(position, Passage::Fly)),
            (false, false) => self.placed(slot, footing),
        };
        self.overrule(slot, plan, Cause::Snap);
        self.send_correction(slot, correction::Reason::Teleport, "the game moved this unit".into());
        Ok(())
    }
}
