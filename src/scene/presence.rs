//! Players joining, losing the connection, resuming and leaving.

use glam::DVec3;

use super::loading::MAX_LOADING_MS;
use super::players::{Link, Player};
use super::unit::Unit;
use super::{ClientId, Identity, Login, ResumeToken, Scene, Spawn, Validation};
use crate::proto::closed::Reason;
use crate::proto::control::event::{Cause, Kind as EventKind};
use crate::proto::scene_event::Kind;
use crate::proto::{Closed, Welcome, centimetres};

/// How many ticks pass between two sweeps for debts that time has paid.
const DEBT_SWEEP_TICKS: u32 = 256;

impl Scene {
    /// The hero of a connection.
    pub fn hero_of(&self, client: ClientId) -> Option<super::UnitId> {
        let &key = self.players.by_client.get(&client)?;
        Some(self.units[self.players.peek(key).hero as usize].id)
    }

    /// Every hero.
    pub fn heroes(&self) -> impl Iterator<Item = super::UnitId> {
        self.players.all.iter().map(|(_, player)| self.units[player.hero as usize].id)
    }

    /// The last tokens of the players who have left for good since this was last called, in this tick.
    pub(crate) fn take_gone(&mut self) -> Vec<ResumeToken> {
        std::mem::take(&mut self.players.gone)
    }

    pub(super) fn join(&mut self, client: ClientId, login: Login, token: ResumeToken) {
        if self.players.by_client.contains_key(&client) {
            return;
        }
        let Login { identity, name, position, wait_for_ready } = login;
        let newcomer =
            |account| Player::new(account, Link::Connected(client), token, wait_for_ready);
        let joined = match identity {
            Identity::Guest => self.add_player(
                newcomer(None),
                name,
                position.unwrap_or_else(|| self.open_place(None)),
            ),
            Identity::Key(account) => match self.players.by_account(&account) {
                Some(key) => Ok(self.take_over(key, newcomer(None))),
                None => {
                    let exact =
                        position.filter(|&position| self.character_ground(None).holds(position));
                    self.add_player(
                        newcomer(Some(account)),
                        name,
                        exact.unwrap_or_else(|| self.open_place(position)),
                    )
                }
            },
            Identity::Token(old) => match self.players.by_token.get(&old) {
                Some(&key) => {
                    Ok(self.take_over(key, Player { old_token: Some(old), ..newcomer(None) }))
                }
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

    pub(super) fn check_room(&mut self) -> Result<(), Closed> {
        if self.players.count() < self.stage.settings.max_players {
            return Ok(());
        }
        self.notices.push(super::Notice::AtLimit("max_players"));
        let detail = format!("the scene is at its max_players of {}", self.players.count());
        Err(Closed { retry_after_ms: 5000, ..Closed::new(Reason::Full, detail) })
    }

    fn add_player(&mut self, player: Player, name: String, position: DVec3) -> Result<u32, Closed> {
        self.check_room()?;
        let key = player.account.clone().unwrap_or_default();
        let spawn = Spawn { name, key, ..Spawn::new("player", position) };
        let is_exact = self.character_ground(None).holds(position);
        let placed =
            if is_exact { self.place_at(spawn, None, &[]) } else { self.admit(spawn, None) };
        let hero = placed.map_err(|error| Closed::new(Reason::Refused, error.to_string()))?;
        self.units[hero as usize].pose.is_exact = is_exact;
        let paid_ms =
            player.account.as_ref().and_then(|account| self.players.debts.remove(account));
        let debt_ms = paid_ms.unwrap_or(0).saturating_sub(self.stage.now_ms);
        Ok(self.seat_player(Player { hero, ..player }, debt_ms, Cause::Login))
    }

    /// Adds a player whose hero has just been placed. A [`welcome`](Self::welcome) must follow.
    pub(super) fn seat_player(&mut self, mut player: Player, debt_ms: u64, cause: Cause) -> u32 {
        let (key, hero, now_ms) =
            (self.players.all.vacant_key() as u32, player.hero, self.stage.now_ms);
        player.loading_until_ms = player.wait_for_ready.then_some(now_ms + MAX_LOADING_MS);
        (player.terrain_tick, player.camera, player.spoken_until_ms) = (None, None, 0.0);
        player.held = Some(Default::default());
        self.players.by_account.extend(player.account.clone().map(|account| (account, key)));
        self.players.all.insert(player);
        self.add_control(hero, key);
        if let (1.., Unit { control: Some(control), motion, .. }) =
            (debt_ms, &mut self.units[hero as usize])
        {
            control.frozen_until_ms = now_ms + debt_ms;
            control.referee.bring_debt(debt_ms as f64 / 1000.0, self.stage.case(motion));
        }
        self.emit_with(hero, EventKind::Joined, |event| event.set_cause(cause));
        self.enter_zones(hero);
        self.save(hero);
        key
    }

    /// Gives a player the connection of a `newcomer`.
    fn take_over(&mut self, key: u32, newcomer: Player) -> u32 {
        let replaced = Closed::new(Reason::Replaced, "another connection took over this player");
        self.players.detach(key, Some(replaced));
        self.fanout.unwatch(key, &self.towers);
        let player = self.players.get(key);
        (player.link, player.token, player.old_token) =
            (newcomer.link, newcomer.token, newcomer.old_token);
        // It is not hidden now, or reconnecting would be a way out of a fight.
        player.wait_for_ready = newcomer.wait_for_ready;
        let hero = player.hero;
        self.emit(hero, EventKind::Reconnected);
        key
    }

    pub(super) fn welcome(&mut self, key: u32) {
        self.players.index(key);
        let Player { hero, token, link, .. } = *self.players.peek(key);
        let units: Vec<u32> = self.players.peek(key).units().collect();
        units.iter().rev().for_each(|&slot| self.hand_over(slot));
        if let Link::Connected(_) = link {
            let epoch =
                self.units[hero as usize].control.as_ref().map_or(0, |control| control.epoch);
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
                body: settings.body.as_ref().map(Into::into),
            };
            self.fanout.watch(key, hero);
            self.fanout.tell_first(key, Kind::Welcome(welcome));
            self.list_obstacles(key);
        }
        for slot in units {
            self.show(slot);
            self.brief(slot, slot == hero);
        }
        self.tell_held(key);
    }

    pub(super) fn lose(&mut self, client: ClientId) {
        let Some(&key) = self.players.by_client.get(&client) else { return };
        self.players.detach(key, None);
        self.fanout.unwatch(key, &self.towers);
        self.players.get(key).link =
            Link::Lost { until_ms: self.stage.now_ms + self.stage.settings.grace_ms };
        self.players.index(key);
        self.emit(self.players.peek(key).hero, EventKind::Disconnected);
    }

    /// Removes a player for good, and ends its connection.
    pub(super) fn remove_player(&mut self, key: u32, cause: Cause, closed: Option<Closed>) {
        let (player, debt_ms) = self.take_player(key, cause);
        self.players.dismissed.extend(player.client().map(|client| (client, closed)));
        self.players.gone.push(player.token);
        let paid_ms = self.stage.now_ms + debt_ms;
        self.players
            .debts
            .extend(player.account.filter(|_| debt_ms > 0).map(|account| (account, paid_ms)));
    }

    /// Takes a player and its units out of the scene. Returns it with the time that it still owes.
    pub(super) fn take_player(&mut self, key: u32, cause: Cause) -> (Player, u64) {
        let unsent = self.fanout.take_unsent(key, self.stage.tick, self.stage.now_ms);
        let client = self.players.unindex(key).filter(|_| !unsent.is_empty());
        self.players.parting.extend(client.map(|client| (client, unsent)));
        self.fanout.unwatch(key, &self.towers);
        let hero = self.players.peek(key).hero;
        // This charges the travel that is still open, whoever was moving it. No event comes of that
        // travel, since it was only shown.
        if self.units[hero as usize].motion.forecast().is_some() {
            // But leaving is no way out of a fall.
            self.stand_on_trail(hero);
        } else {
            self.unheard(|scene| scene.stand(hero));
        }
        let mut debt_ms = 0;
        if let Unit { control: Some(control), motion, .. } = &mut self.units[hero as usize]
            && self.stage.settings.validation == Validation::Enforce
        {
            debt_ms = (control.referee.debt(self.stage.case(motion)) * 1000.0).ceil() as u64;
        }
        self.save(hero);
        self.emit_with(hero, EventKind::Left, |event| event.set_cause(cause));
        // The units go first: one that follows another gets a new epoch when its leader leaves.
        for slot in self.players.peek(key).units().collect::<Vec<_>>().into_iter().rev() {
            if self.is_borrowed(slot) { self.release(slot) } else { self.remove_unit(slot) }
        }
        let player = self.players.all.remove(key as usize);
        player.account.iter().for_each(|account| _ = self.players.by_account.remove(account));
        (player, debt_ms)
    }

    pub(super) fn expire_players(&mut self) {
        self.players.gone.clear();
        if self.stage.tick.is_multiple_of(DEBT_SWEEP_TICKS) {
            self.players.debts.retain(|_, paid_ms| *paid_ms > self.stage.now_ms);
        }
        while let Some(&(until_ms, key)) = self.players.by_expiry.first()
            && until_ms <= self.stage.now_ms
        {
            self.remove_player(key, Cause::Expired, None);
        }
    }
}
