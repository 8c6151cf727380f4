//! The exceptions to seeing what is near: phases, hiding, parties, owners, large units and cameras.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec2, Vec3Swizzles};

use super::error::require;
use super::error::within;
use super::labels::{self, Labels};
use super::{CommandError, Scene};
use crate::proto::control::SetVisibility;
use crate::sync::Hold;

const MAX_PARTY: usize = 64;
const MAX_OWNED: usize = 256;
const MAX_LARGE: usize = 256;
/// How often each player is checked against the large units.
const LARGE_PERIOD_MS: u64 = 500;
/// A large unit goes out of view only this much further out.
const RELEASE: f64 = 1.1;
/// A camera's move can cost nine towers of Enters.
const LOOK_PERIOD_MS: u64 = 250;

#[derive(Debug, Default)]
pub(super) struct Sight {
    pub owners: Labels,
    pub parties: Labels,
    /// By slot, the distance that each is seen from.
    pub large: BTreeMap<u32, f64>,
    /// The players whose pins must be worked out again.
    stale: BTreeSet<u32>,
}

/// The view of a player who is allowed to move it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Camera {
    at: Option<DVec2>,
    wanted: Option<DVec2>,
    free_ms: u64,
}

impl Scene {
    /// Whether others are kept from seeing a unit in any phase.
    pub(super) fn is_unseen(&self, slot: u32) -> bool {
        let unit = &self.units[slot as usize];
        let is_loading = |player| self.players.peek(player).loading_until_ms.is_some();
        unit.hidden || unit.control.as_ref().is_some_and(|control| is_loading(control.player))
    }

    /// Applies a change in how a unit is seen.
    pub(super) fn show(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        let phases = if self.is_unseen(slot) { 0 } else { unit.phases };
        if self.towers.phases(slot)[0] != phases {
            self.towers.set_phases(slot, phases);
        }
        self.sight.stale.extend(unit.control.as_ref().map(|control| control.player));
        if let Some(player) = self.player_of_hero(slot) {
            self.fanout.set_phases(player, unit.phases);
        }
    }

    pub(super) fn review(&mut self, player: u32) {
        self.sight.stale.insert(player);
    }

    pub(super) fn check_owner(&self, owner: &str) -> Result<(), CommandError> {
        labels::check(owner)?;
        require(
            self.sight.owners.members(owner).len() < MAX_OWNED,
            "a player may own 256 units of a scene",
        )
    }

    pub(super) fn set_unit_owner(&mut self, slot: u32, owner: &str) {
        self.sight.owners.set(slot, owner);
        self.sight.stale.extend(self.players.by_account(owner));
    }

    /// The settings that [`set_visibility`](Self::set_visibility) would make a new unit like this with.
    pub(super) fn visibility(&self, slot: u32) -> SetVisibility {
        let unit = &self.units[slot as usize];
        SetVisibility {
            phases: Some(unit.phases),
            hidden: Some(unit.hidden),
            party: self.sight.parties.of(slot).map(Into::into),
            seen_from: self.sight.large.get(&slot).copied(),
            free_camera: self
                .player_of_hero(slot)
                .map(|player| self.players.peek(player).camera.is_some()),
        }
    }

    pub(super) fn set_visibility(
        &mut self,
        slot: u32,
        change: &SetVisibility,
    ) -> Result<(), CommandError> {
        let (player, Sight { parties, large, .. }) = (self.player_of_hero(slot), &self.sight);
        if let Some(party) = &change.party {
            labels::check(party)?;
            let members = parties.members(party);
            require(
                members.len() < MAX_PARTY || members.contains(&slot),
                "a party may have 64 units",
            )?;
        }
        let seen_from = within(
            change.seen_from.unwrap_or(0.0),
            0.0..=1e7,
            "seen_from must be from 0 to 10,000 km",
        )?;
        let has_room = seen_from == 0.0 || large.len() < MAX_LARGE || large.contains_key(&slot);
        require(has_room, "a scene may have 256 units that are seen from afar")?;
        require(change.free_camera.is_none() || player.is_some(), "only a hero has a camera")?;

        let unit = &mut self.units[slot as usize];
        (unit.phases, unit.hidden) =
            (change.phases.unwrap_or(unit.phases), change.hidden.unwrap_or(unit.hidden));
        if let Some(party) = &change.party {
            self.review_party(slot);
            self.sight.parties.set(slot, party);
            self.review_party(slot);
        }
        if seen_from > 0.0 {
            self.sight.large.insert(slot, seen_from);
        } else if change.seen_from.is_some() && self.sight.large.remove(&slot).is_some() {
            self.sight.stale.extend(self.players.connected());
        }
        if let Some((player, allowed)) = player.zip(change.free_camera) {
            let camera = &mut self.players.get(player).camera;
            *camera = allowed.then(|| camera.unwrap_or_default());
        }
        self.show(slot);
        Ok(())
    }

    fn review_party(&mut self, slot: u32) {
        let members =
            self.sight.parties.of(slot).map_or(&[][..], |party| self.sight.parties.members(party));
        let players: Vec<u32> =
            members.iter().filter_map(|&member| self.player_of_hero(member)).collect();
        self.sight.stale.extend(players);
    }

    /// Forgets a unit that is leaving the scene.
    pub(super) fn lose_sight(&mut self, slot: u32) {
        self.sight.owners.set(slot, "");
        self.sight.parties.set(slot, "");
        self.sight.large.remove(&slot);
        self.fanout.unpin(slot);
    }

    pub(super) fn look(&mut self, player: u32, at: Option<DVec2>) {
        if let Some(camera) = &mut self.players.get(player).camera {
            camera.wanted = at;
            self.review(player);
        }
    }

    /// Works out the pins and the cameras that are due.
    pub(super) fn review_sight(&mut self) {
        let now_ms = self.stage.now_ms;
        if !self.sight.large.is_empty() {
            let ticks = (LARGE_PERIOD_MS / self.stage.tick_ms()).max(1) as u32;
            self.sight.stale.extend(
                self.players.connected().filter(|player| player % ticks == self.stage.tick % ticks),
            );
        }
        let place = |slot: u32| self.units[slot as usize].motion.position(now_ms).xz();
        let large: Vec<_> =
            self.sight.large.iter().map(|(&slot, &reach)| (slot, place(slot), reach)).collect();
        for key in std::mem::take(&mut self.sight.stale) {
            if self.players.client(key).is_none() {
                continue;
            }
            let player = self.players.get(key);
            if let Some(camera) = player.camera.as_mut().filter(|camera| camera.wanted != camera.at)
            {
                if now_ms >= camera.free_ms {
                    (camera.at, camera.free_ms) = (camera.wanted, now_ms + LOOK_PERIOD_MS);
                } else {
                    self.sight.stale.insert(key);
                }
            }
            let (hero, camera) = (player.hero, player.camera.and_then(|camera| camera.at));
            if std::mem::replace(&mut player.looks_away, camera.is_some()) || camera.is_some() {
                self.fanout.set_camera(key, camera, &self.towers);
            }

            let needs_pin = camera.is_some() || self.towers.phases(hero)[0] == 0;
            let owned = player
                .account
                .as_deref()
                .map_or(&[][..], |account| self.sight.owners.members(account));
            let own =
                player.companions.iter().chain(owned).copied().chain(needs_pin.then_some(hero));
            let party = self
                .sight
                .parties
                .of(hero)
                .map_or(&[][..], |party| self.sight.parties.members(party));
            let eye = camera.unwrap_or_else(|| place(hero));
            let in_sight = large.iter().filter(|&&(slot, there, reach)| {
                eye.distance(there)
                    <= if self.fanout.is_pinned(key, slot) { RELEASE * reach } else { reach }
            });
            let others = party
                .iter()
                .copied()
                .chain(in_sight.map(|&(slot, ..)| slot))
                .filter(|&slot| slot != hero);
            let pins = own
                .map(|slot| (slot, Hold::Always))
                .chain(others.map(|slot| (slot, Hold::InPhase)))
                .collect();
            self.fanout.set_pins(key, pins);
        }
    }
}
