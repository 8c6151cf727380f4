//! Which units there are, with their ids, keys and profiles. Every other part knows a unit by its slot.

mod labels;
mod lists;
mod profile;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::error::{CommandError, require};
use super::io::UnitId;
use crate::copy_on_write::CopyOnWrite;
use crate::proto::Enter;
use crate::proto::control::UnitRef;
use crate::table::{Key, Slots, UnitSlot};
pub(super) use labels::Labels;
pub(super) use lists::KindHash;
use lists::UnitLists;
pub(super) use profile::{EncodedProfile, Names};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Unit {
    id: UnitId,
    profile: EncodedProfile,
    is_building: bool,
    is_deck: bool,
    is_projectile: bool,
    is_removed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Units {
    all: CopyOnWrite<Slots<Unit>>,
    slots: CopyOnWrite<FxHashMap<UnitId, UnitSlot>>,
    keys: CopyOnWrite<Labels>,
    lists: CopyOnWrite<UnitLists>,
    last_id: u32,
    /// Units that were removed in this tick. They keep their slots until their Leave has been sent.
    removed: Vec<UnitSlot>,
}

impl Units {
    /// The first unit will get the id after `last_id`.
    pub fn new(last_id: u32) -> Self {
        Self { last_id, ..Self::default() }
    }

    /// The `key` must be the one in the profile, or empty if that has none.
    pub fn add(&mut self, profile: EncodedProfile, key: &str) -> Result<UnitSlot, CommandError> {
        self.check_key(key)?;
        let id = self.last_id.checked_add(1);
        self.last_id = id.ok_or(CommandError::Invalid("the scene has run out of unit ids"))?;
        let id = UnitId(self.last_id);
        self.lists.add(id, &profile.names().kind);
        let unit = Unit {
            id,
            profile,
            is_building: false,
            is_deck: false,
            is_projectile: false,
            is_removed: false,
        };
        let slot = UnitSlot(self.all.insert(unit) as u32);
        self.slots.insert(id, slot);
        self.keys.set(slot, key);
        Ok(slot)
    }

    pub fn remove(&mut self, slot: UnitSlot) {
        self.keys.set(slot, "");
        let (id, kind) = (self.id(slot), self.profile(slot).names().kind);
        self.slots.remove(&id);
        self.lists.remove(id, &kind);
        self.all[slot.index()].is_removed = true;
        self.removed.push(slot);
    }

    /// Lets the slots of the removed units be used again.
    pub fn free_removed(&mut self) {
        for slot in self.removed.drain(..) {
            self.all.remove(slot.index());
        }
    }

    pub fn count(&self) -> usize {
        self.slots.len()
    }

    pub fn last_id(&self) -> u32 {
        self.last_id
    }

    /// The next unit will get the id after this, which must not be in use.
    pub fn set_last_id(&mut self, last_id: u32) {
        self.last_id = last_id;
    }

    /// Every unit, in the order of the slots.
    pub fn slots(&self) -> impl Iterator<Item = UnitSlot> {
        let present = self.all.iter().filter(|(_, unit)| !unit.is_removed);
        present.map(|(index, _)| UnitSlot(index as u32)).inspect(|_| crate::work::count(1))
    }

    pub fn lists(&self) -> &UnitLists {
        &self.lists
    }

    pub fn contains(&self, slot: UnitSlot) -> bool {
        self.all.get(slot.index()).is_some_and(|unit| !unit.is_removed)
    }

    pub fn id(&self, slot: UnitSlot) -> UnitId {
        self.all[slot.index()].id
    }

    pub fn slot(&self, unit: UnitId) -> Result<UnitSlot, CommandError> {
        self.slots.get(&unit).copied().ok_or(CommandError::UnknownUnit(unit))
    }

    pub fn key(&self, slot: UnitSlot) -> Option<&str> {
        self.keys.of(slot)
    }

    pub fn find(&self, key: &str) -> Option<UnitSlot> {
        self.keys.members(key).first().copied()
    }

    /// Fails unless a new unit could have this key.
    pub fn check_key(&self, key: &str) -> Result<(), CommandError> {
        Labels::check(key)?;
        self.find(key).map_or(Ok(()), |_| Err(CommandError::KeyTaken(key.into())))
    }

    pub fn is_building(&self, slot: UnitSlot) -> bool {
        self.all[slot.index()].is_building
    }

    pub fn mark_building(&mut self, slot: UnitSlot) {
        self.all[slot.index()].is_building = true;
    }

    pub fn is_deck(&self, slot: UnitSlot) -> bool {
        self.all[slot.index()].is_deck
    }

    pub fn mark_deck(&mut self, slot: UnitSlot) {
        self.all[slot.index()].is_deck = true;
    }

    pub fn is_projectile(&self, slot: UnitSlot) -> bool {
        self.all[slot.index()].is_projectile
    }

    /// Also takes it out of the lists, so that no query finds it.
    pub fn mark_projectile(&mut self, slot: UnitSlot) {
        self.all[slot.index()].is_projectile = true;
        let (id, kind) = (self.id(slot), self.profile(slot).names().kind);
        self.lists.remove(id, &kind);
    }

    /// How the game can name a unit: by its key, or else by its id.
    pub fn reference(&self, slot: UnitSlot) -> UnitRef {
        self.key(slot).map_or_else(|| self.id(slot).0.into(), Into::into)
    }

    /// Fails for a building.
    pub fn check_mobile(&self, slot: UnitSlot) -> Result<(), CommandError> {
        require(!self.is_building(slot), "a building is moved only by MoveBuilding")?;
        require(
            !self.is_deck(slot),
            "a deck is moved only by MoveDeck, Halt and Teleport; put a unit on it with `on_deck`",
        )
    }

    pub fn profile(&self, slot: UnitSlot) -> &EncodedProfile {
        &self.all[slot.index()].profile
    }

    /// Replaces a unit's profile, and its key with the one in that.
    pub fn set_profile(&mut self, slot: UnitSlot, profile: &Enter) -> Result<(), CommandError> {
        let is_new_key = profile.key != self.key(slot).unwrap_or_default();
        if is_new_key {
            self.check_key(&profile.key)?;
        }
        let old =
            std::mem::replace(&mut self.all[slot.index()].profile, EncodedProfile::new(profile)?);
        let id = self.id(slot);
        self.lists.remove(id, &old.names().kind);
        self.lists.add(id, &profile.kind);
        if is_new_key {
            self.keys.set(slot, &profile.key);
        }
        Ok(())
    }

    pub fn check_invariants(&self) {
        assert_eq!(self.all.len(), self.slots.len() + self.removed.len());
    }
}
