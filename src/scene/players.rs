//! Players: joining, losing the connection, resuming and leaving.

use std::collections::{BTreeSet, HashMap};

use glam::DVec3;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::unit::Unit;
use super::{ClientId, Login, Output, Scene, Spawn, Token, Validation};
use crate::proto::closed::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::{Closed, Welcome, centimetres};

/// How many ticks pass between two sweeps for debts that time has paid.
const DEBT_SWEEP_TICKS: u32 = 256;

#[derive(Debug)]
pub(super) struct Player {
    pub hero: u32,
    pub companions: Vec<u32>,
    /// The game's id for it. A guest has none.
    account: Option<String>,
    link: Link,
    token: Token,
    /// The token that it resumed with, which holds until it is known to have the new one.
    old_token: Option<Token>,
    last_epoch: u32,
    /// The tick in which it was last sent terrain.
    pub terrain_tick: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Connected(ClientId),
    Lost { until_ms: u64 },
}

/// A player's key here is also its key in the fan-out.
#[derive(Debug, Default)]
pub(super) struct Players {
    all: Slab<Player>,
    by_client: FxHashMap<ClientId, u32>,
    by_token: FxHashMap<Token, u32>,
    by_expiry: BTreeSet<(u64, u32)>,
    by_account: HashMap<String, u32>,
    /// For players who left in debt, the time at which it will have been paid.
    debts: HashMap<String, u64>,
    dismissed: Vec<(ClientId, Option<Closed>)>,
}

impl Players {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&mut self, key: u32) -> &mut Player {
        &mut self.all[key as usize]
    }

    pub fn client(&self, key: u32) -> Option<ClientId> {
        match self.all.get(key as usize)?.link {
            Link::Connected(client) => Some(client),
            Link::Lost { .. } => None,
        }
    }

    /// The player behind a request, which shows that the client has its latest token.
    pub fn hear(&mut self, client: ClientId) -> Option<u32> {
        let key = *self.by_client.get(&client)?;
        if let Some(old) = self.get(key).old_token.take() {
            self.by_token.remove(&old);
        }
        Some(key)
    }

    pub fn connected(&self) -> impl Iterator<Item = u32> {
        self.by_client.values().copied()
    }

    pub fn next_epoch(&mut self, key: u32) -> u32 {
        let player = self.get(key);
        player.last_epoch = player.last_epoch.wrapping_add(1);
        player.last_epoch
    }

    pub fn close_dismissed(&mut self, output: &mut impl Output) {
        self.dismissed.drain(..).for_each(|(client, closed)| output.close(client, closed));
    }

    fn index(&mut self, key: u32) {
        let player = &self.all[key as usize];
        self.by_token
            .extend(player.old_token.into_iter().chain([player.token]).map(|token| (token, key)));
        match player.link {
            Link::Connected(client) => _ = self.by_client.insert(client, key),
            Link::Lost { until_ms } => _ = self.by_expiry.insert((until_ms, key)),
        }
    }

    /// Takes a player out of the indexes, and closes its connection if it has one.
    fn detach(&mut self, key: u32, closed: Option<Closed>) {
        let player = &self.all[key as usize];
        player
            .old_token
            .iter()
            .chain([&player.token])
            .for_each(|token| _ = self.by_token.remove(token));
        match player.link {
            Link::Connected(client) => {
                self.by_client.remove(&client);
                self.dismissed.push((client, closed));
            }
            Link::Lost { until_ms } => _ = self.by_expiry.remove(&(until_ms, key)),
        }
    }
}

impl Scene {
    pub(super) fn join(&mut self, client: ClientId, login: Login, token: Token) {
        if self.players.by_client.contains_key(&client) {
            return;
        }
        let joined = match login {
            Login::Guest { name, position } => self.add_player(client, None, name, position, token),
            Login::Player { key: account, name, position } => {
                match self.players.by_account.get(&account) {
                    Some(&key) => Ok(self.take_over(key, client, None, token)),
                    None => self.add_player(client, Some(account), name, position, token),
                }
            }
            Login::Resume(old) => match self.players.by_token.get(&old) {
                Some(&key) => Ok(self.take_over(key, client, Some(old), token)),
                None => Err(Closed::new(
                    Reason::ResumeExpired,
                    "the token is unknown or has expired: log in again",
                )),
            },
        };
        match joined {
            Ok(key) => self.welcome(key),
            Err(closed) => self.players.dismissed.push((client, Some(closed))),
        }
    }

    fn add_player(
        &mut self,
        client: ClientId,
        account: Option<String>,
        name: String,
        position: Option<DVec3>,
        token: Token,
    ) -> Result<u32, Closed> {
        let full =
            |detail: String| Closed { retry_after_ms: 5000, ..Closed::new(Reason::Full, detail) };
        if self.players.count() >= self.stage.settings.max_players {
            return Err(full(format!(
                "the scene is at its max_players of {}",
                self.players.count()
            )));
        }
        let key = account.clone().unwrap_or_default();
        let spawn = Spawn { name, key, ..Spawn::new("player", position.unwrap_or(self.spawn)) };
        let hero = self
            .place(spawn, None)
            .map_err(|error| Closed::new(Reason::Refused, error.to_string()))?;
        let key = self.players.all.vacant_key() as u32;
        self.add_control(hero, key);
        if let Some(account) = &account {
            self.players.by_account.insert(account.clone(), key);
            if let Some(paid_ms) = self.players.debts.remove(account)
                && let Unit { control: Some(control), motion, .. } = &mut self.units[hero as usize]
            {
                let debt = paid_ms.saturating_sub(self.stage.now_ms) as f64 / 1000.0;
                control.frozen_until_ms = paid_ms;
                control.referee.bring_debt(debt, self.stage.case(motion));
            }
        }
        self.players.all.insert(Player {
            hero,
            companions: Vec::new(),
            account,
            link: Link::Connected(client),
            token,
            old_token: None,
            last_epoch: 0,
            terrain_tick: None,
        });
        Ok(key)
    }

    fn take_over(
        &mut self,
        key: u32,
        client: ClientId,
        old_token: Option<Token>,
        token: Token,
    ) -> u32 {
        self.players.detach(
            key,
            Some(Closed::new(Reason::Replaced, "another connection took over this player")),
        );
        self.fanout.unwatch(key, &self.towers);
        let player = self.players.get(key);
        (player.link, player.old_token, player.token) = (Link::Connected(client), old_token, token);
        key
    }

    fn welcome(&mut self, key: u32) {
        self.players.index(key);
        let &mut Player { hero, token, .. } = self.players.get(key);
        let companions = self.players.get(key).companions.clone();
        companions.iter().chain([&hero]).for_each(|&slot| self.hand_over(slot));
        let epoch = self.units[hero as usize].control.as_ref().map_or(0, |control| control.epoch);
        let (position, _) = self.halted(hero);
        let settings = &self.stage.settings;
        let welcome = Welcome {
            unit: self.units[hero as usize].id.0,
            epoch,
            scene: settings.name.clone(),
            position: Some(position.into()),
            resume: token.0.to_vec(),
            tick_ms: self.stage.tick_ms() as u32,
            view_range: centimetres(settings.view_range),
            rules: Some((&settings.rules).into()),
            terrain_hash: self.stage.terrain.hash().into(),
        };
        self.fanout.watch(key, hero);
        self.fanout.tell_first(key, Kind::Welcome(welcome));
        self.list_obstacles(key);
        self.brief(hero, true);
        for slot in companions {
            self.fanout.pin(key, slot, true);
            self.brief(slot, false);
        }
    }

    pub(super) fn lose(&mut self, client: ClientId) {
        let Some(&key) = self.players.by_client.get(&client) else { return };
        self.players.detach(key, None);
        self.fanout.unwatch(key, &self.towers);
        self.players.get(key).link =
            Link::Lost { until_ms: self.stage.now_ms + self.stage.settings.grace_ms };
        self.players.index(key);
    }

    pub(super) fn remove_player(&mut self, key: u32, closed: Option<Closed>) {
        self.players.detach(key, closed);
        self.fanout.unwatch(key, &self.towers);
        let player = self.players.get(key);
        let (hero, account, companions) =
            (player.hero, player.account.take(), std::mem::take(&mut player.companions));
        if let Some(account) = account {
            self.players.by_account.remove(&account);
            // This charges the travel that is still open, whoever was moving it.
            self.stand(hero);
            if let Unit { control: Some(control), motion, .. } = &mut self.units[hero as usize] {
                let debt_ms =
                    (control.referee.debt(self.stage.case(motion)) * 1000.0).ceil() as u64;
                let enforced = self.stage.settings.validation == Validation::Enforce;
                self.players.debts.extend(
                    (enforced && debt_ms > 0).then_some((account, self.stage.now_ms + debt_ms)),
                );
            }
        }
        // The units go first: one that follows another gets a new epoch when its leader leaves.
        companions.into_iter().chain([hero]).for_each(|slot| self.remove_unit(slot));
        self.players.all.remove(key as usize);
    }

    pub(super) fn expire_players(&mut self) {
        if self.stage.tick.is_multiple_of(DEBT_SWEEP_TICKS) {
            self.players.debts.retain(|_, paid_ms| *paid_ms > self.stage.now_ms);
        }
        while let Some(&(until_ms, key)) = self.players.by_expiry.first()
            && until_ms <= self.stage.now_ms
        {
            self.remove_player(key, None);
        }
    }
}
