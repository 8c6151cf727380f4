//! What observers know of a unit apart from its motion: its kind, name, key and appearance.

use std::sync::Arc;

use prost::Message;

use super::error::require;
use super::{CommandError, Scene, UnitId, labels};
use crate::proto::control::SetProfile;
use crate::proto::scene_event::Kind;
use crate::proto::{Enter, Update};
use crate::sync::frame;

/// The most bytes in a unit's kind, name, key and appearance together.
const MAX_PROFILE_BYTES: usize = 16 << 10;

pub(super) fn encode_profile(enter: &Enter) -> Result<Arc<[u8]>, CommandError> {
    let bytes = enter.kind.len() + enter.name.len() + enter.key.len() + enter.appearance.len();
    require(
        bytes <= MAX_PROFILE_BYTES,
        "a unit's kind, name, key and appearance must fit in 16 KiB",
    )?;
    Ok(enter.encode_to_vec().into())
}

impl Scene {
    pub(super) fn profile(&self, slot: u32) -> Enter {
        Enter::decode(&self.units[slot as usize].profile[..]).unwrap_or_default()
    }

    /// Changes what observers know of a unit, and tells them.
    pub(super) fn edit_profile(
        &mut self,
        slot: u32,
        edit: impl FnOnce(&mut Enter),
    ) -> Result<(), CommandError> {
        let mut enter = self.profile(slot);
        edit(&mut enter);
        self.units[slot as usize].profile = encode_profile(&enter)?;
        self.speech.entry(slot).or_default().updated = true;
        self.fanout.note_speech(slot);
        Ok(())
    }

    pub(super) fn set_profile(
        &mut self,
        slot: u32,
        change: &SetProfile,
    ) -> Result<(), CommandError> {
        let new_key =
            change.key.as_deref().filter(|&key| key != self.keys.of(slot).unwrap_or_default());
        if let Some(key) = new_key {
            let is_fixed = self.player_of_hero(slot).is_some() || self.saving.is_stored(slot);
            require(!is_fixed, "a hero and a stored unit keep their keys")?;
            self.check_key(key)?;
        }
        self.edit_profile(slot, |enter| {
            let SetProfile { kind, name, key, appearance } = change.clone();
            for (field, value) in
                [(&mut enter.kind, kind), (&mut enter.name, name), (&mut enter.key, key)]
            {
                value.into_iter().for_each(|value| *field = value);
            }
            appearance.into_iter().for_each(|appearance| enter.appearance = appearance);
        })?;
        new_key.into_iter().for_each(|key| self.keys.set(slot, key));
        Ok(())
    }

    pub(super) fn check_key(&self, key: &str) -> Result<(), CommandError> {
        labels::check(key)?;
        if self.keys.members(key).is_empty() {
            Ok(())
        } else {
            Err(CommandError::KeyTaken(key.into()))
        }
    }
}
pub(super) fn write_update(unit: UnitId, profile: &[u8], out: &mut Vec<u8>) {
    frame::write_event(
        Kind::Update(Update { unit: unit.0, profile: Enter::decode(profile).ok() }),
        out,
    );
}
