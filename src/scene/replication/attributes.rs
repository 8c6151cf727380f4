//! The game's keyed values on units, and who is sent which.
//!
//! Those for everyone are part of a unit's news, which is encoded once. The others are written for each of their few
//! readers, after that reader's news.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::proto::UnitAttribute;
use crate::proto::control::Attribute;
use crate::proto::control::attribute::Audience;
use crate::proto::scene_event::Kind;
use crate::scene::error::{CommandError, require};
use crate::scene::io::UnitId;
use crate::sync::frame;
use crate::table::{PlayerKey, UnitSlot};

const MAX_ATTRIBUTES: usize = 64;
const MAX_KEY_BYTES: usize = 64;
const MAX_BYTES: usize = 4 << 10;

/// Audiences are in order, from the widest. A reader's *access* is the narrowest one that it is in.
pub(super) const EVERYONE: Audience = Audience::Unspecified;

/// Some units, in order, each with a reader's access to its attributes.
pub(super) type Accesses = Vec<(UnitSlot, Audience)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Value {
    bytes: Box<[u8]>,
    audience: Audience,
}

impl Value {
    fn of(attribute: &Attribute) -> Option<Self> {
        let bytes = attribute.value.as_deref()?.into();
        Some(Self { bytes, audience: attribute.audience() })
    }
}

/// Whether an attribute is written for each reader, and a reader with some access gets it.
fn is_private_for(audience: Audience, access: Audience) -> bool {
    audience != EVERYONE && audience <= access
}

fn write(UnitId(unit): UnitId, key: &str, value: Option<&Value>, out: &mut Vec<u8>) {
    let value = value.map(|value| value.bytes.to_vec());
    frame::write_event(Kind::Attribute(UnitAttribute { unit, key: key.into(), value }), out);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::scene) struct Attributes {
    /// A unit that has none has no entry.
    units: FxHashMap<UnitSlot, BTreeMap<Box<str>, Value>>,
    /// The keys that have changed in this tick, each with the audience that it had before, if it was there.
    changed: FxHashMap<UnitSlot, BTreeMap<Box<str>, Option<Audience>>>,
    /// For each client, the units whose private attributes it has.
    readers: FxHashMap<PlayerKey, Accesses>,
}

impl Attributes {
    /// Fails if a unit cannot take some changes. With no slot, they are for a new unit.
    pub fn check(&self, slot: Option<UnitSlot>, changes: &[Attribute]) -> Result<(), CommandError> {
        let too_many = "a unit may have 64 attributes, with 4 KiB in their keys and values";
        require(changes.len() <= 2 * MAX_ATTRIBUTES, too_many)?;
        let own = slot.into_iter().flat_map(|slot| self.values(slot));
        let mut sizes: BTreeMap<&str, usize> = own.map(|(key, it)| (key, it.bytes.len())).collect();
        for Attribute { key, value, audience } in changes {
            let fits = (1..=MAX_KEY_BYTES).contains(&key.len());
            require(fits, "an attribute's key must have from 1 to 64 bytes")?;
            require(Audience::try_from(*audience).is_ok(), "an attribute has an unknown audience")?;
            match value {
                Some(value) => sizes.insert(key, value.len()),
                None => sizes.remove(key.as_str()),
            };
        }
        let bytes: usize = sizes.iter().map(|(key, size)| key.len() + size).sum();
        require(sizes.len() <= MAX_ATTRIBUTES && bytes <= MAX_BYTES, too_many)
    }

    /// Makes changes that have been checked. Returns about how many bytes each observer will be sent for them.
    pub(super) fn set(&mut self, slot: UnitSlot, changes: &[Attribute]) -> usize {
        let (values, mut public_bytes) = (self.units.entry(slot).or_default(), 0);
        for change in changes {
            let (key, new) = (change.key.as_str(), Value::of(change));
            if values.get(key) == new.as_ref() {
                continue;
            }
            let audiences = [values.get(key), new.as_ref()].map(|it| it.map(|it| it.audience));
            if audiences.contains(&Some(EVERYONE)) {
                public_bytes += prost::Message::encoded_len(change);
            }
            self.changed.entry(slot).or_default().entry(key.into()).or_insert(audiences[0]);
            match new {
                Some(new) => values.insert(key.into(), new),
                None => values.remove(key),
            };
        }
        if values.is_empty() {
            self.units.remove(&slot);
        }
        public_bytes
    }

    /// In the order of their keys.
    pub fn of(&self, slot: UnitSlot) -> Vec<Attribute> {
        let attribute = |(key, value): (&str, &Value)| Attribute {
            key: key.into(),
            value: Some(value.bytes.to_vec()),
            audience: value.audience.into(),
        };
        self.values(slot).map(attribute).collect()
    }

    /// The bytes in a unit's keys and values.
    pub fn size(&self, slot: UnitSlot) -> usize {
        self.values(slot).map(|(key, value)| key.len() + value.bytes.len()).sum()
    }

    fn values(&self, slot: UnitSlot) -> impl Iterator<Item = (&str, &Value)> {
        self.units.get(&slot).into_iter().flatten().map(|(key, value)| (&**key, value))
    }

    /// Each key that has changed in this tick, with its audience before that and its value now.
    fn changes(
        &self,
        slot: UnitSlot,
    ) -> impl Iterator<Item = (&str, Option<Audience>, Option<&Value>)> {
        let changed = self.changed.get(&slot).into_iter().flatten();
        changed.map(move |(key, &before)| {
            (&**key, before, self.units.get(&slot).and_then(|values| values.get(key)))
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.units.is_empty() && self.readers.is_empty()
    }

    pub(super) fn has_any(&self, slot: UnitSlot) -> bool {
        self.units.contains_key(&slot)
    }

    /// The units for which some readers have news of their own in this tick, in order.
    pub(super) fn with_private_changes(&self) -> Vec<UnitSlot> {
        let is_private = |&slot: &UnitSlot| {
            let audiences =
                self.changes(slot).flat_map(|(_, before, now)| [before, now.map(|it| it.audience)]);
            audiences.flatten().any(|it| is_private_for(it, Audience::Owner))
        };
        let mut slots: Vec<_> = self.changed.keys().copied().filter(is_private).collect();
        slots.sort_unstable();
        slots
    }

    /// Writes what follows a unit's Enter.
    pub(super) fn write_public(&self, slot: UnitSlot, unit: UnitId, out: &mut Vec<u8>) {
        for (key, value) in self.values(slot).filter(|(_, value)| value.audience == EVERYONE) {
            write(unit, key, Some(value), out);
        }
    }

    pub(super) fn write_public_changes(&self, slot: UnitSlot, unit: UnitId, out: &mut Vec<u8>) {
        for (key, before, now) in self.changes(slot) {
            let now = now.filter(|value| value.audience == EVERYONE);
            if now.is_some() || before == Some(EVERYONE) {
                write(unit, key, now, out);
            }
        }
    }

    /// Brings one client up to date. `accesses` has the units that it knows and has more than public access to, in order.
    /// `known` gives the id of any unit that it knows. Returns whether the `accesses` have changed, and must be
    /// given to [`end_tick`](Self::end_tick).
    pub(super) fn write_private(
        &self,
        player: PlayerKey,
        accesses: &[(UnitSlot, Audience)],
        known: impl Fn(UnitSlot) -> Option<UnitId>,
        out: &mut Vec<u8>,
    ) -> bool {
        let earlier = self.readers.get(&player).map_or(&[][..], Vec::as_slice);
        let access_in = |list: &[(UnitSlot, Audience)], slot| {
            list.binary_search_by_key(&slot, |it| it.0).map_or(EVERYONE, |index| list[index].1)
        };
        let lost = earlier.iter().filter(|it| access_in(accesses, it.0) == EVERYONE);
        for &(slot, _) in accesses.iter().chain(lost) {
            if let Some(unit) = known(slot) {
                let access = [access_in(earlier, slot), access_in(accesses, slot)];
                self.write_difference(slot, unit, access, out);
            }
        }
        earlier != accesses
    }

    /// Writes what a reader lacks, whose access was one thing at the end of the last tick and is another now.
    fn write_difference(
        &self,
        slot: UnitSlot,
        unit: UnitId,
        [had, has]: [Audience; 2],
        out: &mut Vec<u8>,
    ) {
        for (key, before, now) in self.changes(slot) {
            let is_public = now.is_some_and(|value| value.audience == EVERYONE);
            let now = now.filter(|value| is_private_for(value.audience, has));
            if now.is_some() || (!is_public && before.is_some_and(|it| is_private_for(it, had))) {
                write(unit, key, now, out);
            }
        }
        if had == has {
            return;
        }
        let changed = self.changed.get(&slot);
        for (key, value) in self.values(slot) {
            let [could_read, can_read] = [had, has].map(|it| is_private_for(value.audience, it));
            if could_read != can_read && changed.is_none_or(|keys| !keys.contains_key(key)) {
                write(unit, key, can_read.then_some(value), out);
            }
        }
    }

    /// A player's connection has ended.
    pub(super) fn remove_reader(&mut self, player: PlayerKey) {
        self.readers.remove(&player);
    }

    pub(super) fn remove_unit(&mut self, slot: UnitSlot) {
        self.units.remove(&slot);
        self.changed.remove(&slot);
    }

    pub(super) fn end_tick(&mut self, mut new_accesses: Vec<(PlayerKey, Accesses)>) {
        // They are in the order in which the threads found them.
        new_accesses.sort_unstable_by_key(|(player, _)| *player);
        for (player, accesses) in new_accesses {
            if accesses.is_empty() {
                self.readers.remove(&player);
            } else {
                self.readers.insert(player, accesses);
            }
        }
        self.changed.clear();
    }
}
