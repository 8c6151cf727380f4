//! Players joining, losing their connections, resuming and leaving.

use std::collections::{BTreeSet, HashMap};

use glam::DVec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::handoff::{Credentials, PlayerHandoff};
use super::loading::MAX_LOADING_MS;
use super::registry::Players;
use super::request_limits::RequestLimits;
use super::viewpoint::RoundTrips;
use crate::proto::closed::Reason;
use crate::proto::control::SetVisibility;
use crate::proto::control::event::Cause;
use crate::proto::scene_event::Kind;
use crate::proto::{Closed, Enter, Welcome, centimetres};
use crate::scene::context::SceneContext;
use crate::scene::control::Role;
use crate::scene::events::Occurrence;
use crate::scene::io::{ClientId, Identity, Login, Output, ResumeToken};
use crate::scene::movement::Movement;
use crate::scene::requests::Removal;
use crate::scene::saving::Saving;
use crate::scene::spawning;
use crate::scene::view::SceneView;
use crate::sync::frame::Form;
use crate::table::{PlayerKey, Table, UnitSlot};

/// How many ticks pass between two sweeps for the debts that time has paid.
const DEBT_SWEEP_TICKS: u32 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Session {
    credentials: Credentials,
    /// When and why the player is to leave, if it has no connection.
    leaves: Option<(u64, Cause)>,
    /// Until this time the game keeps it in the scene even so.
    kept_until_ms: u64,
    limits: RequestLimits,
    round_trips: RoundTrips,
}

impl Session {
    fn expires_ms(&self) -> Option<u64> {
        self.leaves.map(|(leaves_ms, _)| leaves_ms.max(self.kept_until_ms))
    }
}

/// A player that has a hero, but has not yet been told of it.
#[must_use = "pass it to `Sessions::welcome`"]
pub(super) struct Admitted(PlayerKey);

impl Admitted {
    pub fn key(&self) -> PlayerKey {
        self.0
    }
}

/// A player that the game has been told has left, and whose units are to be removed.
#[must_use = "pass it to `Sessions::finish_leaving`"]
pub(in crate::scene) struct Leaving {
    key: PlayerKey,
    client: Option<ClientId>,
    debt_ms: u64,
}

/// What is left of a player after it has gone.
pub(in crate::scene) struct Departed {
    client: Option<ClientId>,
    token: ResumeToken,
    account: Option<String>,
    pub(super) debt_ms: u64,
    pub(super) last_number: u32,
}

/// A player that is to be added, apart from its hero.
pub(super) struct Newcomer {
    pub account: Option<String>,
    pub credentials: Credentials,
    pub last_number: u32,
    pub debt_ms: u64,
    pub cause: Cause,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::scene) struct Sessions {
    all: Table<PlayerKey, Session>,
    by_token: FxHashMap<ResumeToken, PlayerKey>,
    by_expiry: BTreeSet<(u64, PlayerKey)>,
    /// For each account that left in debt, the time at which the debt will have been paid.
    debts: HashMap<String, u64>,
    /// The last frames for the clients whose players have left in this tick.
    last_frames: Vec<(ClientId, Vec<u8>)>,
    to_close: Vec<(ClientId, Option<Closed>)>,
    /// The tokens of the players who have left for good in this tick.
    ended: Vec<ResumeToken>,
}

/// Fails if the scene is at its `max_players`.
pub(super) fn check_room(movement: &mut Movement) -> Result<(), Closed> {
    let count = movement.players.count();
    if count < movement.context.settings().max_players {
        return Ok(());
    }
    movement.record(Occurrence::AtLimit("max_players"));
    let detail = format!("the scene is at its max_players of {count}");
    Err(Closed { retry_after_ms: 5000, ..Closed::new(Reason::Full, detail) })
}

fn welcome_message(hero: UnitSlot, token: ResumeToken, view: SceneView) -> Welcome {
    let settings = view.context.settings();
    Welcome {
        unit: view.units.id(hero).0,
        epoch: view.controls.client(hero).map_or(0, |client| client.epoch().0),
        scene: settings.name.clone(),
        position: Some(view.halted(hero).0.into()),
        resume: token.0.to_vec(),
        tick_ms: view.context.tick_ms() as u32,
        view_range: centimetres(settings.view_range),
        rules: Some((&settings.rules).into()),
        terrain_hash: view.context.terrain().hash().into(),
        body: settings.body.as_ref().map(Into::into),
    }
}

impl Sessions {
    pub fn begin_tick(&mut self, context: &SceneContext) {
        self.ended.clear();
        if context.tick().is_multiple_of(DEBT_SWEEP_TICKS) {
            self.debts.retain(|_, paid_ms| *paid_ms > context.now_ms());
        }
    }

    /// A player whose time with no connection is over, if there is one, and why it is to leave.
    pub fn expired(&self, now_ms: u64) -> Option<(PlayerKey, Cause)> {
        let &(_, key) = self.by_expiry.first().filter(|(expires_ms, _)| *expires_ms <= now_ms)?;
        Some((key, self.all[key].leaves?.1))
    }

    /// Sends the last frames to the clients that the scene is done with, and closes their connections.
    pub fn end_tick(&mut self, players: &Players, output: &mut impl Output) {
        for (client, frames) in self.last_frames.drain(..) {
            // A client that is back already has had its Welcome, and nothing older may follow that.
            if players.by_client(client).is_none() {
                output.send(client, &frames);
            }
        }
        for (client, closed) in self.to_close.drain(..) {
            output.close(client, closed);
        }
    }

    pub fn take_ended(&mut self) -> Vec<ResumeToken> {
        std::mem::take(&mut self.ended)
    }

    pub(super) fn credentials(&self, key: PlayerKey) -> Credentials {
        self.all[key].credentials
    }

    /// What is left of a player's grace period. It is 0 for a player that is connected.
    pub(super) fn grace_ms(&self, key: PlayerKey, now_ms: u64) -> u64 {
        self.all[key].leaves.map_or(0, |(leaves_ms, _)| leaves_ms.saturating_sub(now_ms))
    }

    /// For how much longer the game keeps a player in the scene.
    pub fn kept_ms(&self, key: PlayerKey, now_ms: u64) -> u32 {
        self.all[key].kept_until_ms.saturating_sub(now_ms) as u32
    }

    pub fn keep_until(&mut self, key: PlayerKey, time_ms: u64) {
        self.reschedule(key, |session| session.kept_until_ms = time_ms);
    }

    /// For a player whose client would take it out of the scene. If the game keeps it, this closes only its connection,
    /// and returns `None`.
    pub fn unless_kept(
        &mut self,
        key: PlayerKey,
        removal: Removal,
        movement: &mut Movement,
    ) -> Option<Removal> {
        let now_ms = movement.context.now_ms();
        if self.kept_ms(key, now_ms) == 0 {
            return Some(removal);
        }
        self.disconnect(key, removal.closed, movement);
        self.reschedule(key, |session| session.leaves = Some((now_ms, removal.cause)));
        movement
            .record(Occurrence::Kept(movement.units.id(movement.players.hero(key)), removal.cause));
        None
    }

    pub fn round_trip_ms(&self, key: PlayerKey) -> Option<u32> {
        self.all[key].round_trips.least_ms()
    }

    pub fn round_trips_mut(&mut self, key: PlayerKey) -> &mut RoundTrips {
        &mut self.all[key].round_trips
    }

    pub fn limits_mut(&mut self, key: PlayerKey) -> &mut RequestLimits {
        &mut self.all[key].limits
    }

    /// A request has come, which shows that the player's client has its latest token.
    pub fn confirm_token(&mut self, key: PlayerKey) {
        if let Some(old) = self.all[key].credentials.old_token.take() {
            self.by_token.remove(&old);
        }
    }

    /// Gives a new connection a new player, or one that is in the scene already.
    pub fn join(
        &mut self,
        client: ClientId,
        (login, token): (Login, ResumeToken),
        movement: &mut Movement,
        saving: &mut Saving,
    ) {
        if movement.players.by_client(client).is_some() {
            return;
        }
        let Login { wait_for_ready, compact, .. } = login;
        let credentials = Credentials { token, old_token: login.token(), wait_for_ready, compact };
        let existing = match &login.identity {
            Identity::Guest => None,
            Identity::Key(account) => movement.players.by_account(account),
            Identity::Token(old) => self.by_token.get(old).copied(),
        };
        let admitted = match existing {
            Some(key) => Ok(self.take_over(key, credentials, movement)),
            None if login.token().is_some() => Err(Closed::new(
                Reason::ResumeExpired,
                "the token is unknown or has expired: log in again",
            )),
            None => self.add_player(login, credentials, movement, saving),
        };
        match admitted {
            Ok(admitted) => self.welcome(admitted, Some(client), 0, movement),
            Err(closed) => self.to_close.push((client, Some(closed))),
        }
    }

    fn add_player(
        &mut self,
        login: Login,
        credentials: Credentials,
        movement: &mut Movement,
        saving: &mut Saving,
    ) -> Result<Admitted, Closed> {
        check_room(movement)?;
        let account = login.key().map(String::from);
        let holds = |position: &DVec3| movement.view().character_ground(None).holds(*position);
        // A guest is refused a place that is blocked. Anyone else gets the nearest open one.
        let position = login.position.filter(|position| account.is_none() || holds(position));
        let position = position.unwrap_or_else(|| movement.context.open_place(login.position));
        let key = account.clone().unwrap_or_default();
        let profile = Enter { kind: "player".into(), name: login.name, key, ..Enter::default() };
        let hero = if holds(&position) {
            spawning::add_at(&profile, position, true, movement)
        } else {
            spawning::add_on_ground(&profile, position, movement)
        };
        let hero = hero.map_err(|error| Closed::new(Reason::Refused, error.to_string()))?;
        let paid_ms = account.as_ref().and_then(|account| self.debts.remove(account));
        let debt_ms = paid_ms.unwrap_or(0).saturating_sub(movement.context.now_ms());
        let newcomer =
            Newcomer { account, credentials, last_number: 0, debt_ms, cause: Cause::Login };
        let admitted = self.admit(hero, newcomer, movement, saving);
        let (hidden, phases) = (Some(login.hidden), login.phases);
        // This cannot fail, because neither field has a limit.
        _ = movement
            .set_visibility(hero, &SetVisibility { hidden, phases, ..SetVisibility::default() });
        Ok(admitted)
    }

    /// Makes a player of a unit that has just been added.
    pub(super) fn admit(
        &mut self,
        hero: UnitSlot,
        Newcomer { account, credentials, last_number, debt_ms, cause }: Newcomer,
        movement: &mut Movement,
        saving: &mut Saving,
    ) -> Admitted {
        let key = movement.players.add(hero, account, last_number);
        let (limits, round_trips) = Default::default();
        self.all
            .put(key, Session { credentials, leaves: None, kept_until_ms: 0, limits, round_trips });
        let loading_until_ms = movement.context.now_ms() + MAX_LOADING_MS;
        movement
            .replication
            .add_player(key, credentials.wait_for_ready.then_some(loading_until_ms));
        let referee_context = movement.context.for_referee(movement.world.motion(hero));
        movement.controls.attach_client(hero, key, Role::Hero, referee_context);
        if let Some((client, referee_context)) = movement.client(hero).filter(|_| debt_ms > 0) {
            client.bring_debt(debt_ms, referee_context);
        }
        movement.record(Occurrence::Joined(movement.units.id(hero), cause));
        movement.place_in_zones(hero);
        saving.save_hero(hero, movement.view());
        Admitted(key)
    }

    /// The player is not hidden while the new client loads, or reconnecting would be a way out of a fight.
    fn take_over(
        &mut self,
        key: PlayerKey,
        credentials: Credentials,
        movement: &mut Movement,
    ) -> Admitted {
        let replaced = Closed::new(Reason::Replaced, "another connection took over this player");
        self.disconnect(key, Some(replaced), movement);
        self.forget(key);
        (self.all[key].credentials, self.all[key].round_trips) =
            (credentials, RoundTrips::default());
        movement.record(Occurrence::Reconnected(movement.units.id(movement.players.hero(key))));
        Admitted(key)
    }

    /// Tells a player's client of the scene and of its units. With no client, the player waits for `grace_ms`.
    pub(super) fn welcome(
        &mut self,
        Admitted(key): Admitted,
        client: Option<ClientId>,
        grace_ms: u64,
        movement: &mut Movement,
    ) {
        let Credentials { token, old_token, compact, .. } = self.credentials(key);
        self.by_token.extend(old_token.into_iter().chain([token]).map(|token| (token, key)));
        let units = movement.players.units(key);
        for &slot in units.iter().rev() {
            // This client may be one that sends trails.
            movement.controls.set_held(slot, false);
            // A unit that the game moves goes on as it is, or reconnecting would be a way out of a knock-back.
            if movement.controls.is_free(slot) {
                movement.stand_at_checked_place(slot);
            }
            if let Some(control) = movement.controls.client_mut(slot) {
                control.revoke_grants();
            }
        }
        if let Some(client) = client {
            movement.players.connect(key, client);
            let welcome = welcome_message(units[0], token, movement.view());
            let form = if compact { Form::Compact } else { Form::Plain };
            movement.replication.connect(key, units[0], form, Kind::Welcome(welcome));
        } else {
            self.expire_at(key, movement.context.now_ms() + grace_ms);
        }
        for slot in units {
            movement.update_visibility(slot);
            movement.introduce(slot);
        }
    }

    /// A connection has broken. Its player stays for the grace period.
    pub fn connection_lost(&mut self, client: ClientId, movement: &mut Movement) {
        let Some(key) = movement.players.by_client(client) else { return };
        self.disconnect(key, None, movement);
        self.expire_at(key, movement.context.now_ms() + movement.context.settings().grace_ms);
        movement.record(Occurrence::Disconnected(movement.units.id(movement.players.hero(key))));
    }

    /// For a player of a snapshot, whose connection is not here. It waits for its client, and so do its messages.
    pub fn await_client(&mut self, key: PlayerKey, grace_ms: u64, movement: &mut Movement) {
        if movement.players.disconnect(key).is_some() {
            movement.replication.disconnect(key, movement.world.towers());
            movement.replication.keep_messages(key);
            self.expire_at(key, movement.context.now_ms() + grace_ms);
        }
    }

    pub fn token(&self, key: PlayerKey) -> ResumeToken {
        self.credentials(key).token
    }

    /// Replaces a player's tokens with those that it has been given since a snapshot.
    pub fn set_tokens(
        &mut self,
        key: PlayerKey,
        token: ResumeToken,
        old_token: Option<ResumeToken>,
    ) {
        let leaves = self.all[key].leaves;
        self.forget(key);
        self.reschedule(key, |session| {
            session.credentials = Credentials { token, old_token, ..session.credentials };
            session.leaves = leaves;
        });
        self.by_token.extend(old_token.into_iter().chain([token]).map(|token| (token, key)));
    }

    /// Gives a player of a snapshot the connection that it had when its scene panicked.
    pub fn reconnect(&mut self, key: PlayerKey, later: &PlayerHandoff, movement: &mut Movement) {
        self.forget(key);
        self.all[key].credentials = later.credentials;
        movement.players.set_last_number(key, later.last_number);
        self.welcome(Admitted(key), later.client, later.grace_ms, movement);
    }

    fn disconnect(&mut self, key: PlayerKey, closed: Option<Closed>, movement: &mut Movement) {
        self.to_close.extend(movement.players.disconnect(key).map(|client| (client, closed)));
        movement.replication.disconnect(key, movement.world.towers());
    }

    fn expire_at(&mut self, key: PlayerKey, expires_ms: u64) {
        self.reschedule(key, |session| session.leaves = Some((expires_ms, Cause::Expired)));
    }

    /// Makes a change to when a player expires.
    fn reschedule(&mut self, key: PlayerKey, change: impl FnOnce(&mut Session)) {
        let session = &mut self.all[key];
        if let Some(expires_ms) = session.expires_ms() {
            self.by_expiry.remove(&(expires_ms, key));
        }
        change(session);
        self.by_expiry.extend(session.expires_ms().map(|expires_ms| (expires_ms, key)));
    }

    /// Makes a player's tokens stop working, and cancels its expiry.
    fn forget(&mut self, key: PlayerKey) {
        let Credentials { token, old_token, .. } = self.credentials(key);
        for token in old_token.iter().chain([&token]) {
            self.by_token.remove(token);
        }
        self.reschedule(key, |session| session.leaves = None);
    }

    /// Stops a player's hero, saves its place, and tells the game that it has left. Its connection stays open.
    pub fn begin_leaving(
        &mut self,
        key: PlayerKey,
        cause: Cause,
        movement: &mut Movement,
        saving: &mut Saving,
    ) -> Leaving {
        let unsent =
            movement.replication.remove_player(key, movement.context, movement.world.towers());
        let (client, hero) = (movement.players.disconnect(key), movement.players.hero(key));
        self.last_frames
            .extend(client.filter(|_| !unsent.is_empty()).map(|client| (client, unsent)));
        self.forget(key);
        // The stop charges the hero for the travel that no claim has covered yet.
        if movement.world.motion(hero).forecast().is_some() {
            // The game must hear of a fall, or leaving would be a way out of it.
            movement.stand_at_checked_place(hero);
        } else {
            // That travel was only shown, so it must cause no event.
            movement.silently(|movement| movement.stand(hero));
        }
        let is_enforced = movement.context.is_enforced();
        let client_control = movement.client(hero).filter(|_| is_enforced);
        let debt = client_control
            .map_or(0.0, |(control, referee_context)| control.referee_mut().debt(referee_context));
        saving.save_hero(hero, movement.view());
        movement.record(Occurrence::Left(movement.units.id(hero), cause));
        Leaving { key, client, debt_ms: (debt * 1000.0).ceil() as u64 }
    }

    pub fn finish_leaving(
        &self,
        Leaving { key, client, debt_ms }: Leaving,
        players: &mut Players,
    ) -> Departed {
        let (account, last_number) =
            (players.account(key).map(String::from), players.last_number(key));
        players.remove(key);
        Departed { client, token: self.credentials(key).token, account, debt_ms, last_number }
    }

    /// Closes the connection of a player who has left for good, and remembers its debt.
    pub fn end(&mut self, player: Departed, closed: Option<Closed>, now_ms: u64) {
        self.to_close.extend(player.client.map(|client| (client, closed)));
        self.ended.push(player.token);
        if let Some(account) = player.account.filter(|_| player.debt_ms > 0) {
            self.debts.insert(account, now_ms + player.debt_ms);
        }
    }
}
