//! One scene as a plain value: the same calls at the same times give the same bytes.
//!
//! A tick is [`Scene::advance`], then any inputs and commands, then [`Scene::publish`].
//!
//! ```
//! # use std::sync::Arc;
//! # use waystride::{grid::Grid, proto::Closed, scene::*, terrain::Terrain};
//! struct Bytes(usize);
//!
//! impl Output for Bytes {
//!     fn send(&mut self, _: ClientId, frames: &[u8]) {
//!         self.0 += frames.len();
//!     }
//!     fn close(&mut self, _: ClientId, _: Option<Closed>) {}
//! }
//!
//! let terrain = Arc::new(Terrain::open(Grid::new(500, 500, 1.0)?));
//! let mut scene = Scene::new(Settings::new("field"), terrain)?;
//! let mut sent = Bytes(0);
//!
//! scene.advance(50);
//! scene.apply(ClientId(1), Input::Join(Login::guest("Ada"), ResumeToken([7; 20])));
//! scene.publish(&mut sent);
//! assert!(sent.0 > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// docs/architecture.md has a diagram of the parts.

// What goes in and comes out.
mod error;
mod io;
pub(crate) mod setting_ranges;
mod settings;
mod tick_frames;

// The parts. Each owns its state.
mod collision;
mod context;
mod control;
mod events;
mod orders;
mod players;
mod projectiles;
mod replication;
mod saving;
mod timed_effects;
mod triggers;
mod units;
mod world;

// Ways to borrow several parts at once.
mod movement;
mod parts;
mod view;

// Rules with no state of their own.
mod commands;
mod decks;
mod effects;
mod requests;
mod spawning;

// What a server needs of a scene, beyond its public methods.
mod hosting;

// A whole scene as bytes, and the ways back from them.
mod snapshot;

use std::sync::Arc;

use glam::DVec3;

use crate::aoi::Towers;
pub use crate::physics::DeckShape;
use crate::physics::Level;
use crate::proto::control::{Command, Event, Outcome};
pub use crate::referee::Validation;
pub use crate::sync::Pacing;
use crate::table::UnitSlot;
use crate::terrain::Terrain;
use collision::buildings::Buildings;
use collision::clearing;
use collision::obstacles::Obstacles;
use collision::solids::Solids;
pub(crate) use commands::queries::PathQuery;
use context::SceneContext;
use control::Controls;
pub(crate) use error::corners;
pub use error::{CommandError, SceneError};
use events::Events;
pub use events::{Fact, Finding, Occurrence};
pub(crate) use io::Identity;
pub use io::{ClientId, Input, Login, Output, ResumeToken, UnitId};
use movement::{Movement, WorldAccess};
use orders::{Orders, riding};
use parts::Parts;
pub use players::handoff::PlayerHandoff;
use players::registry::Players;
use players::sessions::Sessions;
use players::ties::Ties;
pub use players::transfer_queue::Destination;
use players::transfer_queue::TransferQueue;
use players::transfers;
use projectiles::Projectiles;
use replication::Replication;
use requests::Removal;
use saving::Saving;
pub(crate) use saving::{Record, SaveScope, StoredScene, StoredUnit};
pub use settings::{Npcs, Settings};
pub(crate) use snapshot::players::Absentee;
pub use snapshot::{Snapshot, SnapshotError};
pub use tick_frames::TickFrames;
use timed_effects::TimedEffects;
use triggers::ranges::Ranges;
use triggers::zones::Zones;
use units::Units;
use view::SceneView;
use world::World;
use world::followers::Followers;

/// The memory that this many inputs need is loaded at once.
pub(crate) const PREFETCHED_INPUTS: usize = 16;
/// A debug build checks the invariants of about this many units in each tick.
const UNITS_CHECKED_A_TICK: usize = 64;

/// The units and players of one map.
#[derive(Clone, Debug)]
pub struct Scene {
    context: SceneContext,
    units: Units,
    world: World,
    followers: Followers,
    controls: Controls,
    orders: Orders,
    players: Players,
    sessions: Sessions,
    transfers: TransferQueue,
    ties: Ties,
    obstacles: Obstacles,
    buildings: Buildings,
    solids: Solids,
    zones: Zones,
    ranges: Ranges,
    projectiles: Projectiles,
    timed_effects: TimedEffects,
    replication: Replication,
    events: Events,
    saving: Saving,
    /// The units that a tick visits. It is kept only for its allocation.
    due: Vec<UnitSlot>,
}

impl Scene {
    /// A scene with its NPCs and no players, at time 0.
    pub fn new(settings: Settings, terrain: Arc<Terrain>) -> Result<Self, SceneError> {
        Self::after(0, settings, terrain)
    }

    /// As [`new`](Self::new), in place of a scene whose last unit id was `last_id`.
    pub(crate) fn after(
        last_id: u32,
        settings: Settings,
        terrain: Arc<Terrain>,
    ) -> Result<Self, SceneError> {
        Self::empty(last_id, settings, terrain)?.with_npcs()
    }

    fn with_npcs(mut self) -> Result<Self, SceneError> {
        let Parts { movement, orders, .. } = &mut self.parts();
        orders.populate(movement).map_err(SceneError::Npcs)?;
        Ok(self)
    }

    fn empty(last_id: u32, settings: Settings, terrain: Arc<Terrain>) -> Result<Self, SceneError> {
        let npc_count: u64 = settings.npcs.iter().map(|npcs| u64::from(npcs.count)).sum();
        if !setting_ranges::TICK_RATE.contains(&settings.tick_rate) {
            return Err(SceneError::TickRate);
        } else if npc_count > settings.max_units as u64 {
            return Err(SceneError::TooManyNpcs);
        }
        let grid = terrain.grid();
        let towers = Towers::new(grid.size(), settings.view_range)?.starting_at(grid.bounds().0);
        if let Some(body) = &settings.body {
            body.check().map_err(|(_, rule)| SceneError::Body(rule))?;
            Level::prepare(&terrain).map_err(SceneError::Body)?;
        }
        terrain.prepare();

        let mut context = SceneContext::new(settings, terrain);
        let (obstacles, shut_doors) =
            Obstacles::new(&mut context).map_err(|(zone, error)| SceneError::Door(zone, error))?;
        context.set_spawn(match context.settings().spawn {
            Some(spawn) => context.footing(spawn).map_err(|_| SceneError::Spawn)?,
            None => context.terrain().default_spawn().ok_or(SceneError::NoGround)?,
        });
        let mut scene = Self {
            replication: Replication::new(context.settings(), &towers),
            orders: Orders::new(&context),
            zones: Zones::new(&context),
            context,
            units: Units::new(last_id),
            world: World::new(towers),
            followers: Followers::default(),
            controls: Controls::default(),
            players: Players::default(),
            sessions: Sessions::default(),
            transfers: TransferQueue::default(),
            ties: Ties::default(),
            obstacles,
            buildings: Buildings::default(),
            solids: Solids::default(),
            ranges: Ranges::default(),
            projectiles: Projectiles::default(),
            timed_effects: TimedEffects::default(),
            events: Events::default(),
            saving: Saving::default(),
            due: Vec::new(),
        };
        for door in &shut_doors {
            clearing::announce(door, &mut scene.parts().movement);
        }
        Ok(scene)
    }

    /// Starts a tick by bringing the scene to a time, which must be above 0. Time never goes back.
    pub fn advance(&mut self, now_ms: u64) {
        self.events.begin_tick();
        if let Some(late_ms) = self.context.advance(now_ms) {
            self.parts().movement.record(Occurrence::Overrun(late_ms));
        }
        let mut due = std::mem::take(&mut self.due);
        due.clear();
        self.world.advance(&self.context, &mut due);
        self.parts().visit(&due);
        self.due = due;
        let Parts { movement, projectiles, buildings, .. } = &mut self.parts();
        projectiles.advance(buildings, movement);
        commands::end_timed_effects(self);

        self.ties.begin_tick(self.context.now_ms());
        self.sessions.begin_tick(&self.context);
        while let Some((player, cause)) = self.sessions.expired(self.context.now_ms()) {
            self.parts().remove_player(player, Removal { cause, closed: None });
        }
    }

    /// Acts on something that a connection did. Nothing a client sends can make this fail.
    pub fn apply(&mut self, client: ClientId, input: Input) {
        let mut parts = self.parts();
        let Parts { movement, sessions, orders, saving, .. } = &mut parts;
        match input {
            Input::Join(login, token) => sessions.join(client, (login, token), movement, saving),
            Input::Lost => sessions.connection_lost(client, movement),
            Input::Request(request) => {
                if let Some(player) = movement.players.by_client(client)
                    && let Some(removal) =
                        requests::handle(player, request, sessions, orders, movement)
                    && let Some(removal) = sessions.unless_kept(player, removal, movement)
                {
                    parts.remove_player(player, removal);
                }
            }
        }
    }

    /// As [`apply`](Self::apply) for each input in turn. In a large scene this is faster, because it loads what several need
    /// from memory at once.
    pub fn apply_all(&mut self, inputs: impl IntoIterator<Item = (ClientId, Input)>) {
        let (mut inputs, mut batch) = (inputs.into_iter().fuse().peekable(), Vec::new());
        while inputs.peek().is_some() {
            batch.extend(inputs.by_ref().take(PREFETCHED_INPUTS));
            self.prefetch_clients(batch.iter().map(|(client, _)| *client));
            for (client, input) in batch.drain(..) {
                self.apply(client, input);
            }
        }
    }

    /// Runs a command of the control API. One that fails changes nothing.
    pub fn execute(&mut self, command: &Command) -> Outcome {
        self.try_execute(command).unwrap_or_else(Outcome::from)
    }

    /// As [`execute`](Self::execute), with a failure as an error.
    pub fn try_execute(&mut self, command: &Command) -> Result<Outcome, CommandError> {
        commands::execute(command, self)
    }

    /// Ends a tick by telling each client its news.
    ///
    /// Only a server can take a player to another scene. Here, such a transfer ends with a `TRANSFER_FAILED` event.
    pub fn publish(&mut self, output: &mut impl Output) {
        let Parts { movement, orders, ranges, .. } = &mut self.parts();
        transfers::move_within(orders, movement);
        transfers::refuse_the_rest(movement);
        orders.search_paths(movement);
        riding::carry_along(movement);
        ranges.follow_crossings(movement);
        movement.replication.update_references(
            movement.units,
            &movement.world,
            movement.controls,
            movement.players,
        );
        self.saving.note_orders(self.events.this_tick(), &self.units);

        let Self { context, units, world, controls, players, obstacles, replication, .. } = self;
        replication
            .publish(SceneView { context, units, world, controls, players, obstacles }, output);
        self.sessions.end_tick(&self.players, output);
        self.world.end_tick();
        self.units.free_removed();
        if cfg!(debug_assertions) {
            crate::work::uncounted(|| self.check_invariants());
        }
    }

    fn check_invariants(&mut self) {
        // A large scene is checked a piece at a time.
        let step = self.units.count() / UNITS_CHECKED_A_TICK + 1;
        let (first, parts) = (self.context.tick() as usize % step, self.parts());
        parts.check_invariants(parts.movement.units.slots().skip(first).step_by(step));
    }

    fn view(&self) -> SceneView<'_> {
        let Self { context, units, world, controls, players, obstacles, .. } = self;
        SceneView { context, units, world, controls, players, obstacles }
    }

    fn parts(&mut self) -> Parts<'_> {
        Parts {
            movement: Movement {
                context: &self.context,
                obstacles: &self.obstacles,
                units: &mut self.units,
                world: WorldAccess::new(&mut self.world, self.context.now_ms()),
                controls: &mut self.controls,
                players: &mut self.players,
                followers: &mut self.followers,
                solids: &mut self.solids,
                zones: &mut self.zones,
                transfers: &mut self.transfers,
                replication: &mut self.replication,
                events: &mut self.events,
            },
            orders: &mut self.orders,
            sessions: &mut self.sessions,
            ties: &mut self.ties,
            buildings: &mut self.buildings,
            ranges: &mut self.ranges,
            projectiles: &mut self.projectiles,
            timed_effects: &mut self.timed_effects,
            saving: &mut self.saving,
        }
    }

    /// Starts keeping events, each until [`take_events`](Self::take_events) is called.
    pub fn keep_events(&mut self) {
        self.events.keep_for_game();
    }

    /// The events since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.events.take_for_game()
    }

    /// The time that the scene was last brought to.
    pub fn now_ms(&self) -> u64 {
        self.context.now_ms()
    }

    /// The scene's settings.
    pub fn settings(&self) -> &Settings {
        self.context.settings()
    }

    /// The ground, with the obstacles that are on it now.
    pub fn terrain(&self) -> &Arc<Terrain> {
        self.context.terrain()
    }

    /// Where a unit is now.
    pub fn position(&self, unit: UnitId) -> Option<DVec3> {
        Some(self.view().position(self.units.slot(unit).ok()?))
    }

    /// The unit with a key.
    pub fn find(&self, key: &str) -> Option<UnitId> {
        self.units.find(key).map(|slot| self.units.id(slot))
    }

    /// Every unit, projectiles included. The order is the same for the same calls.
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.units.slots().map(|slot| self.units.id(slot))
    }

    /// Every hero.
    pub fn heroes(&self) -> impl Iterator<Item = UnitId> {
        self.players.keys().map(|player| self.units.id(self.players.hero(player)))
    }

    /// The hero of a connection.
    pub fn hero_of(&self, client: ClientId) -> Option<UnitId> {
        Some(self.units.id(self.players.hero(self.players.by_client(client)?)))
    }

    /// The number of units, heroes included.
    pub fn unit_count(&self) -> usize {
        self.units.count()
    }

    /// The number of players, those in their grace period included.
    pub fn player_count(&self) -> usize {
        self.players.count()
    }
}
