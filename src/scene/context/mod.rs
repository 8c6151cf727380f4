//! What every part of a scene reads: the settings, the ground and the clock.

mod clock;
mod zone_index;

use std::sync::Arc;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use super::error::CommandError;
use super::settings::Settings;
use crate::grid::Cell;
use crate::motion::{Ground, Motion, Rules};
use crate::physics::Level;
use crate::referee::{RefereeContext, Validation};
use crate::terrain::{Passage, PathOptions, SpanId, Surface, Terrain, Zone, lift};
use clock::Clock;
pub(super) use zone_index::ZoneId;
use zone_index::ZoneIndex;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SceneContext {
    /// A snapshot gets these again from its new scene.
    #[serde(skip, default = "no_settings")]
    settings: Settings,
    #[serde(with = "crate::terrain::serial")]
    terrain: Arc<Terrain>,
    #[serde(skip)]
    zone_index: ZoneIndex,
    spawn: DVec3,
    clock: Clock,
    is_trial: bool,
}

fn no_settings() -> Settings {
    Settings::new("")
}

impl SceneContext {
    pub fn new(settings: Settings, terrain: Arc<Terrain>) -> Self {
        Self {
            zone_index: ZoneIndex::new(&settings.zones, terrain.grid().bounds()),
            clock: Clock::new(settings.tick_rate),
            settings,
            terrain,
            spawn: DVec3::ZERO,
            is_trial: false,
        }
    }

    /// For a scene that has been read from a snapshot. It has no ground until it is given its `map`.
    pub fn attach(&mut self, settings: Settings, map: Option<&Terrain>) {
        if let Some(map) = map {
            Arc::make_mut(&mut self.terrain).attach(map);
        }
        self.zone_index = ZoneIndex::new(&settings.zones, self.terrain.grid().bounds());
        self.settings = settings;
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn rules(&self) -> &Rules {
        &self.settings.rules
    }

    pub fn is_enforced(&self) -> bool {
        self.settings.validation == Validation::Enforce
    }

    /// Takes the referee's settings from `rules`. Returns whether the validation has changed.
    pub fn retune(&mut self, rules: &Rules, validation: Validation) -> bool {
        self.settings.rules.retune(rules);
        std::mem::replace(&mut self.settings.validation, validation) != validation
    }

    /// Whether the scene is judging a recording under other rules. A recorded client cannot obey a correction
    /// that it never got. So a trial sends none, and takes every request whatever its epoch.
    pub fn is_trial(&self) -> bool {
        self.is_trial
    }

    pub fn begin_trial(&mut self) {
        self.is_trial = true;
    }

    /// Starts a tick. Returns how late it is, if that is more than half of a tick.
    pub fn advance(&mut self, now_ms: u64) -> Option<u64> {
        self.clock.advance(now_ms, self.settings.rules.max_lag_ms)
    }

    /// Lets the next tick come at any time without being late.
    pub fn pause(&mut self) {
        self.clock.pause();
    }

    pub fn now_ms(&self) -> u64 {
        self.clock.now_ms()
    }

    /// The number of this tick. It wraps round.
    pub fn tick(&self) -> u32 {
        self.clock.tick()
    }

    /// The usual time between two ticks.
    pub fn tick_ms(&self) -> u64 {
        self.clock.tick_ms()
    }

    /// Spreads periodic work over ticks. For each `number`, this is true once in every period.
    pub fn is_turn_of(&self, number: u32, period_ms: u64) -> bool {
        let ticks = (period_ms / self.tick_ms()).max(1) as u32;
        number % ticks == self.tick() % ticks
    }

    /// The time that the server has lost to a recent late tick.
    pub fn lost_ms(&self) -> u64 {
        self.clock.lost_ms()
    }

    /// How late a client's request may be: `max_lag`, plus any time that the server itself has lost.
    pub fn lag_ms(&self) -> u64 {
        self.settings.rules.max_lag_ms + self.lost_ms()
    }

    pub fn terrain(&self) -> &Arc<Terrain> {
        &self.terrain
    }

    pub fn ground(&self) -> Ground<'_> {
        Ground { terrain: &self.terrain, rules: &self.settings.rules }
    }

    /// The triangles that trails are judged on, if the scene has a body.
    pub fn level(&self) -> Option<Level<'_>> {
        let Settings { body, two_sided, .. } = self.settings;
        body.map(|_| Level { terrain: &self.terrain, two_sided })
    }

    /// What the referee needs to judge a unit that is shown with a motion.
    pub fn for_referee<'a>(&'a self, shown: &'a Motion) -> RefereeContext<'a> {
        RefereeContext {
            now_ms: self.now_ms(),
            lag_ms: self.lag_ms(),
            ground: self.ground(),
            shown,
        }
    }

    /// What a unit's feet are in or on.
    pub fn surface_at(&self, position: DVec3) -> Surface {
        self.level()
            .map_or_else(|| self.terrain.surface_at(position), |level| level.surface(position))
    }

    /// Where a unit stands if it is put at a position. Fails if that is not open ground.
    pub fn footing(&self, position: DVec3) -> Result<DVec3, CommandError> {
        let terrain = &self.terrain;
        let open = terrain.is_open(position).then(|| terrain.snap(terrain.on_ground(position)));
        open.ok_or(CommandError::Blocked(position))
    }

    /// The height of a unit that has no body of its own.
    pub fn usual_height(&self) -> f64 {
        self.settings.body.map_or_else(|| self.terrain.body().height(), |body| body.height)
    }

    /// The place with a name, or else the middle of a cell that is written as in "12,34".
    pub fn place(&self, name: &str) -> Option<DVec3> {
        self.settings.place(name).or_else(|| {
            let (col, row) = name.split_once(',')?;
            let cell = Cell { col: col.trim().parse().ok()?, row: row.trim().parse().ok()? };
            let (grid, floor) = (self.terrain.grid(), self.terrain.floors(cell).next()?);
            Some(lift(grid.centre(cell), floor.span.floor()))
        })
    }

    pub fn set_spawn(&mut self, spawn: DVec3) {
        self.spawn = spawn;
    }

    /// The open place nearest to a position, or else the spawn point.
    pub fn open_place(&self, position: Option<DVec3>) -> DVec3 {
        let open = |position| self.terrain.nearest_open(position);
        position.and_then(open).or_else(|| open(self.spawn)).unwrap_or(self.spawn)
    }

    pub fn path_options(&self, passage: Passage) -> PathOptions {
        PathOptions { water_cost: self.rules().water_cost(), ..PathOptions::new(passage) }
    }

    /// Blocks some spans in this scene's own copy of the terrain.
    pub fn close_spans(&mut self, spans: impl IntoIterator<Item = SpanId>) {
        Arc::make_mut(&mut self.terrain).close(spans);
    }

    pub fn reopen_spans(&mut self, spans: impl IntoIterator<Item = SpanId>) {
        Arc::make_mut(&mut self.terrain).reopen(spans);
    }

    pub fn has_zones(&self) -> bool {
        !self.settings.zones.is_empty()
    }

    pub fn zone(&self, id: ZoneId) -> &Zone {
        &self.settings.zones[id.index()]
    }

    /// The zones that reach into the rectangle between two corners, and perhaps a few more, in order.
    pub fn zones_near(&self, a: DVec2, b: DVec2) -> impl Iterator<Item = (ZoneId, &Zone)> {
        self.zone_index.near(a, b).into_iter().map(|id| (id, self.zone(id)))
    }
}
