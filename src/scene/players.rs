//! A scene's players, by each thing that they are known by.

use std::collections::{BTreeSet, HashMap};

use rustc_hash::FxHashMap;
use slab::Slab;

use super::messages::Held;
use super::sight::Camera;
use super::{ClientId, Output, ResumeToken};
use crate::proto::Closed;

#[derive(Clone, Debug)]
pub(super) struct Player {
    pub hero: u32,
    pub companions: Vec<u32>,
    /// The game's id for it. A guest has none.
    pub account: Option<String>,
    pub link: Link,
    pub token: ResumeToken,
    /// The token that it resumed with, which holds until it is known to have the new one.
    pub old_token: Option<ResumeToken>,
    pub last_epoch: u32,
    /// The tick in which it was last sent terrain.
    pub terrain_tick: Option<u32>,
    /// Whether it is hidden in each new scene until its client is ready, and until when at most.
    pub wait_for_ready: bool,
    pub loading_until_ms: Option<u64>,
    pub camera: Option<Camera>,
    /// Whether the fan-out has its view away from its hero.
    pub looks_away: bool,
    /// When its messages so far are paid for.
    pub spoken_until_ms: f64,
    /// What the game has told it, until its client has first been welcomed to this scene.
    pub held: Option<Held>,
}

impl Player {
    /// One that has no hero yet.
    pub fn new(
        account: Option<String>,
        link: Link,
        token: ResumeToken,
        wait_for_ready: bool,
    ) -> Self {
        Self {
            hero: 0,
            companions: Vec::new(),
            account,
            link,
            token,
            old_token: None,
            last_epoch: 0,
            terrain_tick: None,
            wait_for_ready,
            loading_until_ms: None,
            camera: None,
            looks_away: false,
            spoken_until_ms: 0.0,
            held: None,
        }
    }

    pub fn client(&self) -> Option<ClientId> {
        match self.link {
            Link::Connected(client) => Some(client),
            Link::Lost { .. } => None,
        }
    }

    /// Its hero, and then its companions.
    pub fn units(&self) -> impl Iterator<Item = u32> + use<> {
        std::iter::once(self.hero).chain(self.companions.clone())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    Connected(ClientId),
    Lost { until_ms: u64 },
}

/// A player's key here is also its key in the fan-out.
#[derive(Debug, Default)]
pub(super) struct Players {
    pub all: Slab<Player>,
    pub by_client: FxHashMap<ClientId, u32>,
    pub by_token: FxHashMap<ResumeToken, u32>,
    pub by_expiry: BTreeSet<(u64, u32)>,
    pub by_account: HashMap<String, u32>,
    /// For players who left in debt, the time at which it will have been paid.
    pub debts: HashMap<String, u64>,
    /// The last frames for clients whose players have left in this tick.
    pub parting: Vec<(ClientId, Vec<u8>)>,
    pub dismissed: Vec<(ClientId, Option<Closed>)>,
    /// The tokens of those who have left for good in this tick.
    pub gone: Vec<ResumeToken>,
}

impl Players {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&mut self, key: u32) -> &mut Player {
        &mut self.all[key as usize]
    }

    pub fn peek(&self, key: u32) -> &Player {
        &self.all[key as usize]
    }

    pub fn by_account(&self, account: &str) -> Option<u32> {
        self.by_account.get(account).copied()
    }

    pub fn client(&self, key: u32) -> Option<ClientId> {
        self.all.get(key as usize)?.client()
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
        // One that is back already has had its Welcome, which nothing older may follow.
        let gone =
            self.parting.drain(..).filter(|(client, _)| !self.by_client.contains_key(client));
        gone.for_each(|(client, frames)| output.send(client, &frames));
        self.dismissed.drain(..).for_each(|(client, closed)| output.close(client, closed));
    }

    pub fn index(&mut self, key: u32) {
        let player = &self.all[key as usize];
        self.by_token
            .extend(player.old_token.into_iter().chain([player.token]).map(|token| (token, key)));
        match player.link {
            Link::Connected(client) => _ = self.by_client.insert(client, key),
            Link::Lost { until_ms } => _ = self.by_expiry.insert((until_ms, key)),
        }
    }

    /// Undoes [`index`](Self::index), and returns the player's connection.
    pub fn unindex(&mut self, key: u32) -> Option<ClientId> {
        let player = &self.all[key as usize];
        player
            .old_token
            .iter()
            .chain([&player.token])
            .for_each(|token| _ = self.by_token.remove(token));
        match player.link {
            Link::Connected(client) => _ = self.by_client.remove(&client),
            Link::Lost { until_ms } => _ = self.by_expiry.remove(&(until_ms, key)),
        }
        player.client()
    }

    /// Unindexes a player, and ends its connection.
    pub fn detach(&mut self, key: u32, closed: Option<Closed>) {
        let client = self.unindex(key);
        self.dismissed.extend(client.map(|client| (client, closed)));
    }
}
