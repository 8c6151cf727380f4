//! Players on their way from one scene to another. A player is in one scene or in one [`Traveller`]
//! at any moment, so it can never have two heroes.

use std::sync::Arc;

use glam::DVec3;

use super::players::{Link, Player};
use super::traveller::{Baggage, Destination, Traveller};
use super::{CommandError, Scene, Spawn, UnitId};
use crate::proto::control::SetVisibility;
use crate::proto::control::event::{Cause, Kind};
use crate::proto::{Closed, Enter};

impl Scene {
    /// Asks for a hero's player to be taken to a destination. If that is in another scene, whoever
    /// runs the scenes learns of it from [`take_transfers`](Self::take_transfers).
    #[doc(hidden)]
    pub fn transfer(&mut self, hero: UnitId, to: Destination) -> Result<(), CommandError> {
        self.player_of_hero(self.slot(hero)?)
            .ok_or(CommandError::Invalid("only a hero can be transferred"))?;
        // The first holds: a long claim can pass through a second portal after it.
        super::error::require(
            self.transfers.iter().all(|&(other, _)| other != hero),
            "the hero is being transferred already",
        )?;
        self.transfers.push((hero, to));
        Ok(())
    }

    /// The heroes that are to go to other scenes. Answer each with [`depart`](Self::depart) or
    /// [`refuse_transfer`](Self::refuse_transfer), before [`publish`](Self::publish).
    #[doc(hidden)]
    pub fn take_transfers(&mut self) -> Vec<(UnitId, Destination)> {
        self.transfer_within();
        std::mem::take(&mut self.transfers)
    }

    /// Carries out the transfers that stay in this scene.
    pub(super) fn transfer_within(&mut self) {
        let name = &self.stage.settings.name;
        for (hero, to) in
            self.transfers.extract_if(.., |(_, to)| to.scene == *name).collect::<Vec<_>>()
        {
            let Some(player) = self.slot(hero).ok().and_then(|slot| self.player_of_hero(slot))
            else {
                continue;
            };
            match self.landing(&to) {
                Ok(position) => self.players.peek(player).units().for_each(|slot| {
                    // A rider on one of the player's own units is carried.
                    let unit = &self.units[slot as usize];
                    let mount =
                        unit.mount.and_then(|seat| self.units[seat.slot as usize].control.as_ref());
                    if mount.is_none_or(|mount| mount.player != player) {
                        _ = self.teleport(unit.id, position);
                    }
                }),
                Err(why) => self.refuse_transfer(hero, why),
            }
        }
    }

    /// Tells the game why a hero stays.
    #[doc(hidden)]
    pub fn refuse_transfer(&mut self, hero: UnitId, why: String) {
        if let Ok(slot) = self.slot(hero) {
            self.emit_with(slot, Kind::TransferFailed, |event| event.detail = why);
        }
    }

    fn landing(&self, to: &Destination) -> Result<DVec3, String> {
        let named = to.place.as_ref().map(|place| {
            self.stage
                .settings
                .place(place)
                .ok_or_else(|| format!("the scene {:?} has no place called {place:?}", to.scene))
        });
        Ok(self.open_place(to.position.or(named.transpose()?)))
    }

    /// The open place nearest to a position, or else the spawn point.
    pub(super) fn open_place(&self, position: Option<DVec3>) -> DVec3 {
        let open = |position| self.stage.terrain.nearest_open(position);
        position.and_then(open).or_else(|| open(self.spawn)).unwrap_or(self.spawn)
    }

    /// Takes a hero's player out of the scene, with its connection left open.
    #[doc(hidden)]
    pub fn depart(&mut self, hero: UnitId) -> Option<Traveller> {
        let key = self.player_of_hero(self.slot(hero).ok()?)?;
        let traveller = self.pack(key);
        let (player, debt_ms) = self.take_player(key, Cause::Transfer);
        Some(Traveller { player, debt_ms, ..traveller })
    }

    /// Copies of all the players, for the scene that is to take this one's place. It only reads, so it
    /// may still work after a panic.
    pub(crate) fn salvage(&self) -> Vec<Traveller> {
        let keys = self.players.all.iter().map(|(key, _)| key as u32);
        keys.map(|key| Traveller { is_salvaged: true, ..self.pack(key) }).collect()
    }

    pub(crate) fn has_transfers(&self) -> bool {
        !self.transfers.is_empty()
    }

    fn pack(&self, key: u32) -> Traveller {
        let player = self.players.peek(key).clone();
        let slots: Vec<u32> = player.units().filter(|&slot| !self.is_borrowed(slot)).collect();
        let units = slots.iter().map(|&slot| {
            let unit = &self.units[slot as usize];
            let mount = unit.mount.and_then(|seat| {
                Some((slots.iter().position(|&slot| slot == seat.slot)?, seat.number))
            });
            Baggage {
                profile: self.profile(slot),
                multiplier: unit.multiplier,
                flying: self.can_fly(slot),
                visibility: self.visibility(slot),
                body: unit.body.as_ref().map(|body| body.change()),
                mount,
            }
        });
        let (units, now_ms) = (units.collect(), self.stage.now_ms);
        let origin = Destination {
            position: Some(self.halted(player.hero).0),
            ..Destination::new(&self.stage.settings.name)
        };
        let grace_ms = if let Link::Lost { until_ms } = player.link {
            until_ms.saturating_sub(now_ms)
        } else {
            0
        };
        Traveller { player, units, grace_ms, debt_ms: 0, is_salvaged: false, origin }
    }

    /// Brings a player in and returns its hero, or gives the player back with the reason.
    #[doc(hidden)]
    pub fn arrive(
        &mut self,
        traveller: Traveller,
        to: &Destination,
    ) -> Result<UnitId, (Box<Traveller>, String)> {
        let spawn = |baggage: &Baggage, position| {
            let Enter { kind, name, key, appearance, .. } = baggage.profile.clone();
            Spawn { kind, position, name, key, appearance }
        };
        let is_back = traveller.origin.scene == to.scene;
        let room = if is_back {
            Ok(())
        } else {
            self.check_room().map_err(|Closed { detail, .. }| detail)
        };
        let placed = room.and_then(|()| self.landing(to)).and_then(|position| {
            let hero = self.admit(spawn(&traveller.units[0], position), None);
            Ok((hero.map_err(|error| error.to_string())?, position))
        });
        let (hero, position) = match placed {
            Ok(placed) => placed,
            Err(why) => return Err((Box::new(traveller), why)),
        };
        let Traveller { mut player, units, grace_ms, debt_ms, is_salvaged, .. } = traveller;
        if let Link::Lost { until_ms } = &mut player.link {
            *until_ms = self.stage.now_ms + grace_ms;
        }
        let key = self.seat_player(
            Player { hero, companions: Vec::new(), ..player },
            debt_ms,
            if is_salvaged { Cause::Restart } else { Cause::Transfer },
        );
        let mut ids = vec![Some(self.units[hero as usize].id)];
        for baggage in &units[1..] {
            // A key that is taken here is no reason to lose a pet.
            let mut spawn = spawn(baggage, position);
            spawn.key = self.check_key(&spawn.key).map_or(String::new(), |()| spawn.key);
            ids.push(self.admit_companion(self.units[hero as usize].id, spawn).ok());
        }
        for (baggage, id) in
            units.iter().zip(&ids).filter_map(|(baggage, id)| Some((baggage, (*id)?)))
        {
            // Each held in the last scene, and what this one has no room for is dropped.
            _ = self.set_speed(id, baggage.multiplier).and(self.set_flying(id, baggage.flying));
            _ = self.slot(id).and_then(|slot| {
                baggage.body.map_or(Ok(()), |body| self.set_body(slot, body))?;
                let SetVisibility { phases, hidden, .. } = baggage.visibility;
                self.set_visibility(
                    slot,
                    &SetVisibility { phases, hidden, ..SetVisibility::default() },
                )?;
                self.set_visibility(slot, &baggage.visibility)
            });
            if let Some((mount, seat)) =
                baggage.mount.and_then(|(place, seat)| Some((ids[place]?, seat)))
            {
                _ = self.attach(id, mount, seat);
            }
        }
        self.welcome(key);
        Ok(self.units[hero as usize].id)
    }

    /// The map, without this scene's obstacles, for another scene to share.
    #[doc(hidden)]
    pub fn map(&self) -> Arc<crate::terrain::Terrain> {
        Arc::new(self.stage.terrain.bare())
    }
}
