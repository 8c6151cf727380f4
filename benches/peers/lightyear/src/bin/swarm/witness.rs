//! A real lightyear client, which decodes its view, times the moves in it and audits it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use lightyear::prelude::client::NetcodeClient;
use lightyear::prelude::*;
use lightyear_peer::load::{NEAR_CM, Route, VIEW_RANGE_CM};
use lightyear_peer::protocol::{Moves, Player};

use crate::bot::Bot;
use crate::client::ClientApp;
use crate::tally::Tally;

const AUDIT_EVERY: Duration = Duration::from_secs(1);
/// The audit compares a view with where the bots are now, so it allows for a second of delay.
const AUDIT_SLACK_CM: f64 = 1800.0;

pub struct Witness {
    pub client: ClientApp,
    number: usize,
    players: QueryState<(Entity, &'static Player)>,
    /// When the route of each player in view began. A player that comes back is a new entity.
    starts: EntityHashMap<u32>,
    audit_due: Instant,
}

impl Witness {
    pub fn new(number: usize, netcode: NetcodeClient) -> Self {
        let mut client = ClientApp::new(netcode);
        let players = client.app.world_mut().query();
        let audit_due = Instant::now() + AUDIT_EVERY.mul_f64(fastrand::f64());
        Self { client, number, players, starts: default(), audit_due }
    }

    pub fn connect(&mut self) {
        self.client.app.update();
        self.client.app.world_mut().trigger(Connect { entity: self.client.entity });
    }

    pub fn is_connected(&self) -> bool {
        self.client.app.world().get::<Connected>(self.client.entity).is_some()
    }

    pub fn queue(&mut self, route: Route) {
        self.client.part::<MessageSender<Route>>().send::<Moves>(route);
    }

    /// Runs one frame, which reads all that is on the link and answers it.
    pub fn step(&mut self, bots: &[Bot], tally: &mut Tally) {
        let began = Instant::now();
        self.client.app.update();
        let now = Instant::now();
        if tally.measuring {
            tally.witness_frames.push(now - began);
        }
        self.players.update_archetypes(self.client.app.world());
        for (entity, player) in self.players.iter_manual(self.client.app.world()) {
            // The route with which a player enters the view is no delivery.
            let known = self.starts.insert(entity, player.start_ms);
            if tally.measuring && known.is_some_and(|start_ms| start_ms != player.start_ms) {
                self.time(player, now, bots, tally);
            }
        }
        if now < self.audit_due {
            return;
        }
        while self.audit_due <= now {
            self.audit_due += AUDIT_EVERY;
        }
        self.starts.retain(|&entity, _| self.client.app.world().get_entity(entity).is_ok());
        if tally.measuring {
            self.audit(now, bots, tally);
        }
    }

    fn time(&self, player: &Player, now: Instant, bots: &[Bot], tally: &mut Tally) {
        let id = player.id as usize;
        if id == self.number {
            return;
        }
        let asked =
            bots.get(id).and_then(|bot| bot.moves.iter().find(|made| made.route == player.route));
        let Some(made) = asked else {
            return self.fault(id, "is on a route that it did not ask for", tally);
        };
        let near = made.route.from.distance(bots[self.number].position(made.start)) <= NEAR_CM;
        let samples = if near { &mut tally.near } else { &mut tally.far };
        samples.push(now - made.due);
    }

    fn audit(&self, now: Instant, bots: &[Bot], tally: &mut Tally) {
        let players = self.players.iter_manual(self.client.app.world());
        let seen: HashSet<_> = players.map(|(_, player)| player.id as usize).collect();
        let here = bots[self.number].position(now);
        tally.views_checked += 1;
        tally.units_seen += seen.len().saturating_sub(1);
        for &id in &seen {
            let offset = bots.get(id).map(|bot| here.offset_to(bot.position(now)));
            if offset
                .is_none_or(|(x, z)| x.abs().max(z.abs()) > 2.5 * VIEW_RANGE_CM + AUDIT_SLACK_CM)
            {
                self.fault(id, "is far off, but in view", tally);
            }
        }
        for (id, bot) in bots.iter().enumerate() {
            let close = here.distance(bot.position(now)) < VIEW_RANGE_CM - AUDIT_SLACK_CM;
            if close && bot.joined && !seen.contains(&id) {
                self.fault(id, "is close by, but not in view", tally);
            }
        }
    }

    fn fault(&self, id: usize, what: &str, tally: &mut Tally) {
        tally.view_errors += 1;
        tally.note(format!("for bot {}, bot {id} {what}", self.number));
    }
}
