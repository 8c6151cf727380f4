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

// What goes in and comes out.
mod error;
mod events;
mod execute;
mod findings;
mod io;
mod queries;
pub(crate) mod ranges;
mod saving;
mod settings;
mod watch;

// Units, and the tick that keeps them, their towers and their timers in step.
mod describer;
mod history;
mod labels;
mod profile;
mod spawn;
mod stage;
mod tick;
mod unit;
mod wheel;

// Players.
mod companions;
mod loading;
mod messages;
mod players;
mod presence;
mod sight;
mod transfer;
mod traveller;

// Clients' requests, and the referee's answers.
mod barriers;
mod bodies;
mod characters;
mod client_timers;
mod grants;
mod overrule;
mod requests;
mod trails;

// Units that the server moves.
mod breadcrumbs;
mod duties;
mod effects;
mod errands;
mod follow;
mod riders;
mod searches;
mod wander;

// What is on the ground.
mod buildings;
mod obstacles;
mod owners;
mod sensors;
mod solids;
mod zones;

use std::sync::Arc;

use glam::DVec3;
use rustc_hash::FxHashMap;
use slab::Slab;

use crate::aoi::{TooManyTowers, Towers};
use crate::proto::UnitMotion;
pub use crate::referee::Validation;
pub use crate::sync::Pacing;
use crate::sync::{Beat, Fanout, Limits};
use crate::terrain::Terrain;
use describer::Describer;
pub use error::CommandError;
pub use findings::{Fact, Finding};
pub(crate) use io::Identity;
pub use io::{ClientId, Input, Login, Notice, Output, ResumeToken, UnitId};
use obstacles::Obstacles;
use players::Players;
pub(crate) use queries::PathQuery;
pub(crate) use saving::Record;
use searches::Searches;
pub use settings::{Npcs, Settings};
use solids::Solids;
pub use spawn::Spawn;
use stage::Stage;
pub use traveller::{Destination, Traveller};
use unit::Unit;
pub(crate) use watch::corners;
use wheel::Wheel;

/// Why a [`Scene`] cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// The view range is too small.
    #[error(transparent)]
    Towers(#[from] TooManyTowers),
    /// The tick rate is not from 1 to 200.
    #[error("the tick rate must be from 1 to 200")]
    TickRate,
    /// The spawn point is not on open ground.
    #[error("the spawn point is in a wall or off the map")]
    Spawn,
    /// There is nowhere to stand.
    #[error("every cell of the map is blocked")]
    NoGround,
    /// The group at this index of [`Settings::npcs`] has nowhere to stand.
    #[error("there is too little open, dry ground in their area")]
    Npcs(usize),
    /// The NPCs alone are more than [`Settings::max_units`].
    #[error("the scene has more NPCs than this")]
    TooManyNpcs,
    /// The door at this index of [`Settings::zones`] cannot be shut.
    #[error("{1}")]
    Door(usize, CommandError),
    /// [`Settings::body`] is out of range, or the terrain cannot be had as triangles.
    #[error("{0}")]
    Body(&'static str),
}

/// The units and players of one map.
#[derive(Debug)]
pub struct Scene {
    stage: Stage,
    spawn: DVec3,
    /// A unit's key here is its slot, by which the towers, the wheel and the fan-out know it.
    units: Slab<Unit>,
    slots: FxHashMap<UnitId, u32>,
    last_id: u32,
    /// Units that are gone, but keep their slots until their Leave has been sent.
    removed: Vec<u32>,
    players: Players,
    /// By a leader's slot, those of its followers.
    followers: FxHashMap<u32, Vec<u32>>,
    /// By a mount's slot, those of its riders.
    riders: FxHashMap<u32, Vec<u32>>,
    keys: labels::Labels,
    sight: sight::Sight,
    sensors: sensors::Sensors,
    speech: messages::Speech,
    estate: buildings::Estate,
    zone_index: zones::ZoneIndex,
    stir: history::Stir,
    transfers: Vec<(UnitId, Destination)>,
    journal: events::Journal,
    inquest: Option<findings::Inquest>,
    saving: saving::Saving,
    solids: Solids,
    obstacles: Obstacles,
    searches: Searches,
    towers: Towers,
    wheel: Wheel,
    fanout: Fanout,
    notices: Vec<Notice>,
    rng: fastrand::Rng,
    /// Scratch space, kept for its allocations.
    woken: Vec<u32>,
    message: UnitMotion,
}

impl Scene {
    /// A scene with its NPCs and no players, at time 0.
    pub fn new(settings: Settings, terrain: Arc<Terrain>) -> Result<Self, SceneError> {
        Self::after(0, settings, terrain)
    }

    /// As [`new`](Self::new), in place of a scene whose unit ids had come as far as `last_id`.
    pub(crate) fn after(
        last_id: u32,
        settings: Settings,
        terrain: Arc<Terrain>,
    ) -> Result<Self, SceneError> {
        if !ranges::TICK_RATE.contains(&settings.tick_rate) {
            return Err(SceneError::TickRate);
        } else if settings.npcs.iter().map(|npcs| u64::from(npcs.count)).sum::<u64>()
            > settings.max_units as u64
        {
            return Err(SceneError::TooManyNpcs);
        }
        let towers = Towers::new(terrain.grid().size(), settings.view_range)?
            .starting_at(terrain.grid().bounds().0);
        if let Some(body) = &settings.body {
            body.check().map_err(|(_, rule)| SceneError::Body(rule))?;
            crate::physics::Level::prepare(&terrain).map_err(SceneError::Body)?;
        }
        terrain.prepare();
        let Settings { max_visible, byte_budget, far_delay_ms, .. } = settings;
        let mut scene = Self {
            rng: fastrand::Rng::with_seed(settings.seed),
            zone_index: zones::ZoneIndex::new(&settings.zones, terrain.grid().bounds()),
            stage: Stage::new(settings, terrain),
            spawn: DVec3::ZERO,
            units: Slab::new(),
            slots: FxHashMap::default(),
            last_id,
            removed: Vec::new(),
            players: Players::default(),
            followers: FxHashMap::default(),
            riders: Default::default(),
            keys: Default::default(),
            sight: Default::default(),
            sensors: Default::default(),
            speech: Default::default(),
            estate: Default::default(),
            stir: Default::default(),
            transfers: Default::default(),
            journal: Default::default(),
            inquest: None,
            saving: Default::default(),
            solids: Solids::default(),
            obstacles: Obstacles::default(),
            searches: Searches::default(),
            fanout: Fanout::new(&towers, Limits { max_visible, byte_budget, far_delay_ms }),
            towers,
            wheel: Wheel::new(),
            notices: Vec::new(),
            woken: Vec::new(),
            message: UnitMotion::default(),
        };
        scene.shut_doors()?;
        scene.spawn = match scene.stage.settings.spawn {
            Some(spawn) => scene.footing(spawn).map_err(|_| SceneError::Spawn)?,
            None => scene.stage.terrain.default_spawn().ok_or(SceneError::NoGround)?,
        };
        scene.populate()?;
        Ok(scene)
    }

    /// Starts a tick by bringing the scene to a time, which must be above 0. Time never goes back.
    pub fn advance(&mut self, now_ms: u64) {
        self.note_notices();
        self.notices.clear();
        self.journal.noticed = 0;
        self.notices.extend(self.stage.advance(now_ms).map(Notice::Overrun));
        self.stir.advance(self.stage.now_ms, self.stage.settings.rules.max_lag_ms);
        self.wake_units();
        self.expire_players();
    }

    /// Acts on something that a connection did. Nothing a client sends can make this fail.
    pub fn apply(&mut self, client: ClientId, input: Input) {
        match input {
            Input::Join(login, token) => self.join(client, login, token),
            Input::Request(request) => self.request(client, &request),
            Input::Lost => self.lose(client),
        }
    }

    /// Ends a tick by telling each client its news.
    pub fn publish(&mut self, output: &mut impl Output) {
        self.transfer_within();
        self.search_paths();
        self.lead_companions();
        self.carry_riders();
        self.review_sight();
        self.note_notices();
        let Stage { tick, now_ms, ref terrain, .. } = self.stage;
        let mut describer = Describer {
            units: &self.units,
            terrain,
            speech: &self.speech,
            now_ms,
            message: &mut self.message,
        };
        let beat = Beat { tick, time_ms: now_ms, period_ms: self.stage.tick_ms() };
        self.fanout.publish(beat, &self.towers, &mut describer, |player, frames| {
            if let Some(client) = self.players.client(player) {
                output.send(client, frames);
            }
        });
        self.players.close_dismissed(output);
        self.towers.commit();
        self.speech.clear();
        for slot in self.removed.drain(..) {
            self.units.remove(slot as usize);
        }
    }

    /// Has each tick send to about this many clients, or with `None` to all that have news. A client's
    /// own events and news from within 10 m never wait, and the rest waits for `far_delay_ms` at most.
    #[doc(hidden)]
    pub fn set_write_quota(&mut self, writes: Option<usize>) {
        self.fanout.set_write_quota(writes);
    }

    /// Changes the validation and, of the rules, `max_lag_ms`, the tolerances, the correction limit and the
    /// limits on jumps. Like a command, it belongs within a tick.
    #[doc(hidden)]
    pub fn retune(&mut self, rules: &crate::motion::Rules, validation: Validation) {
        self.stage.settings.rules.retune(rules);
        if std::mem::replace(&mut self.stage.settings.validation, validation) == validation {
            return;
        }
        // What was let stand is not held against anyone now, and nobody is left slowed or in a wall.
        let slots: Vec<u32> =
            self.players.all.iter().flat_map(|(_, player)| player.units()).collect();
        for slot in slots {
            if let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] {
                control.referee.forgive(self.stage.case(motion));
                control.ease = 1.0;
                self.update_pace(slot);
            }
        }
        self.clear_units(self.stage.terrain.grid().bounds());
    }

    pub(crate) fn last_id(&self) -> u32 {
        self.last_id
    }

    /// Whether nothing can happen until there is an input or a command.
    pub(crate) fn is_idle(&self) -> bool {
        self.players.count() == 0
            && self.wheel.is_empty()
            && self.searches.is_empty()
            && self.transfers.is_empty()
            && self.fanout.spectators.count() == 0
    }

    /// Has the wait for the next tick not count as time lost.
    pub(crate) fn rest(&mut self) {
        self.stage.is_resting = true;
    }

    /// What the last [`publish`](Self::publish) sent and held back.
    #[doc(hidden)]
    pub fn pacing(&self) -> Pacing {
        self.fanout.pacing()
    }

    /// What has happened since this tick began. The list is whole after [`publish`](Self::publish).
    #[doc(hidden)]
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The time that the scene was last brought to.
    pub fn now_ms(&self) -> u64 {
        self.stage.now_ms
    }

    /// The scene's settings.
    pub fn settings(&self) -> &Settings {
        &self.stage.settings
    }

    /// The ground, with the obstacles that are on it now.
    pub fn terrain(&self) -> &Arc<Terrain> {
        &self.stage.terrain
    }

    /// Where a unit is now.
    pub fn position(&self, unit: UnitId) -> Option<DVec3> {
        Some(
            self.units[*self.slots.get(&unit)? as usize]
                .position(self.stage.now_ms, &self.stage.terrain),
        )
    }

    /// Every unit, oldest slot first.
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.units.iter().map(|(_, unit)| unit.id).filter(|id| self.slots.contains_key(id))
    }

    /// The number of units, heroes included.
    pub fn unit_count(&self) -> usize {
        self.slots.len()
    }

    /// The number of players, those in their grace period included.
    pub fn player_count(&self) -> usize {
        self.players.count()
    }
}
