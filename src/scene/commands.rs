//! How game logic adds, removes and places units. Like every command, these belong between
//! `advance` and `publish`.

use glam::DVec3;
use prost::Message;

use super::{Scene, UnitId};

use crate::proto::unit_motion::Cause;
use crate::proto::{Closed, Enter, closed, correction};
use crate::terrain::{Passage, PathError};

/// The most bytes in a unit's kind, name, key and appearance together.
const MAX_PROFILE_BYTES: usize = 16 << 10;

/// Why a command changed nothing.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// No such unit is in the scene.
    #[error("unit {} is not in the scene", .0.0)]
    UnknownUnit(UnitId),
    /// The position is not on open ground.
    #[error("x {:.2}, z {:.2} m is in a wall or off the map", .0.x, .0.z)]
    Blocked(DVec3),
    /// There is no path to the goal.
    #[error(transparent)]
    NoPath(#[from] PathError),
    /// An argument is out of range, or a limit has been reached.
    #[error("{0}")]
    Invalid(&'static str),
}

/// A unit to add.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
}

impl Scene {
    pub(super) fn slot(&self, unit: UnitId) -> Result<u32, CommandError> {
        self.slots.get(&unit).copied().ok_or(CommandError::UnknownUnit(unit))
    }

    /// The place on the ground where a unit put at a position stands.
    pub(super) fn footing(&self, position: DVec3) -> Result<DVec3, CommandError> {
        let terrain = &self.stage.terrain;
        let open = terrain.is_open(position).then(|| terrain.snap(terrain.on_ground(position)));
        open.ok_or(CommandError::Blocked(position))
    }

    /// Adds a standing unit.
    pub fn spawn(&mut self, spawn: Spawn) -> Result<UnitId, CommandError> {
        self.place(spawn, None).map(|slot| self.units[slot as usize].id)
    }

    pub(super) fn place(
        &mut self,
        spawn: Spawn,
        owner: Option<UnitId>,
    ) -> Result<u32, CommandError> {
        let Spawn { kind, position, name, key, appearance } = spawn;
        let (position, owner) = (self.footing(position)?, owner.map_or(0, |owner| owner.0));
        let profile = Enter { motion: None, kind, name, key, appearance, owner }.encode_to_vec();
        if profile.len() > MAX_PROFILE_BYTES {
            return Err(CommandError::Invalid(
                "a unit's kind, name, key and appearance must fit in 16 KiB",
            ));
        }
        self.add_unit(position, profile.into())
            .ok_or(CommandError::Invalid("the scene has run out of unit ids"))
    }

    /// Removes a unit. A hero takes its player and its companions with it.
    pub fn despawn(&mut self, unit: UnitId) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        match self.units[slot as usize].control.as_ref().map(|control| control.player) {
            Some(player) if self.players.get(player).hero == slot => {
                let closed = Closed::new(closed::Reason::Kicked, "the game removed this player");
                self.remove_player(player, Some(closed));
            }
            Some(player) => self.remove_companion(player, slot),
            None => self.remove_unit(slot),
        }
        Ok(())
    }

    /// Puts a unit somewhere else, standing. Requests that are on their way cannot undo it.
    pub fn teleport(&mut self, unit: UnitId, position: DVec3) -> Result<(), CommandError> {
        let (slot, footing) = (self.slot(unit)?, self.footing(position)?);
        let flies = self.units[slot as usize].motion.flies();
        let position = self.stage.terrain.level(position, Passage::Fly);
        self.overrule(slot, self.placed(slot, if flies { position } else { footing }), Cause::Snap);
        self.send_correction(slot, correction::Reason::Teleport, "the game moved this unit".into());
        Ok(())
    }
}
