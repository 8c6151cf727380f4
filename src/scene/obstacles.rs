//! Doors and buildings: what closes part of a scene's ground for a while, and what that does to the
//! units in its way.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::error::require;
use super::{CommandError, Notice, Scene, SceneError, Validation};
use crate::proto::Obstacle;
use crate::proto::correction::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::referee::Fault;
use crate::terrain::{Floor, SpanId, Zone, ZoneClass};

/// The most obstacles in a scene, and the most spans under them all. Each client is sent them.
const MAX_OBSTACLES: usize = 4096;
const MAX_SPANS: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 64;
/// The most closings that are remembered as an excuse for a late client.
const MAX_RECENT: usize = 256;

/// The low and high corners of some ground.
type Bounds = (DVec2, DVec2);

#[derive(Debug, Default)]
pub(super) struct Obstacles {
    by_name: BTreeMap<String, Vec<SpanId>>,
    spans: usize,
    /// When and where, oldest first.
    recent: VecDeque<(u64, Bounds)>,
}

impl Obstacles {
    /// Whether the obstacle with a name is on a span.
    pub fn covers(&self, name: &str, span: SpanId) -> bool {
        self.by_name.get(name).is_some_and(|spans| spans.binary_search(&span).is_ok())
    }

    pub fn events(&self) -> impl Iterator<Item = Kind> {
        self.by_name.iter().map(|(name, spans)| event(name, true, spans))
    }
}

fn event(name: &str, closed: bool, spans: &[SpanId]) -> Kind {
    let spans = spans.iter().map(|span| span.0).collect();
    Kind::Obstacle(Obstacle { name: name.into(), closed, spans })
}

fn overlap((low, high): Bounds, other: Bounds) -> bool {
    low.cmple(other.1).all() && other.0.cmple(high).all()
}

impl Scene {
    /// Blocks some floors of this scene alone, under a name, in place of any obstacle of that name.
    /// Routes across them are cut, and units on them are put on the nearest open ground.
    #[doc(hidden)]
    pub fn block(&mut self, name: &str, floors: &[Floor]) -> Result<(), CommandError> {
        let (terrain, old) = (&self.stage.terrain, self.obstacles.by_name.get(name));
        let mut spans: Vec<SpanId> = floors.iter().map(|floor| floor.id).collect();
        spans.sort_unstable();
        spans.dedup();

        require(name.len() <= MAX_NAME_BYTES, "an obstacle's name must fit in 64 bytes")?;
        require(!spans.is_empty(), "an obstacle must be on at least one floor of the map")?;
        require(
            (old.is_some() || self.obstacles.by_name.len() < MAX_OBSTACLES)
                && self.obstacles.spans - old.map_or(0, Vec::len) + spans.len() <= MAX_SPANS,
            "a scene may have 4,096 obstacles, on 65,536 floors in all",
        )?;
        require(
            floors
                .iter()
                .all(|floor| terrain.floor(floor.id).is_some_and(|own| own.cell == floor.cell)),
            "a floor is of another map",
        )?;
        if old == Some(&spans) {
            return Ok(());
        }

        self.unblock(name);
        let floors: Vec<Floor> =
            spans.iter().filter_map(|&span| self.stage.terrain.floor(span)).collect();
        self.tell_everyone(&event(name, true, &spans));
        self.obstacles.spans += spans.len();
        self.obstacles.by_name.insert(name.into(), spans);
        self.close(&floors);
        Ok(())
    }

    /// Closes some floors, and sees to the units in the way.
    pub(super) fn close(&mut self, floors: &[Floor]) {
        Arc::make_mut(&mut self.stage.terrain).close(floors.iter().map(|floor| floor.id));
        let grid = self.stage.terrain.grid();
        let middles = floors.iter().map(|floor| grid.centre(floor.cell));
        let (low, high) = crate::grid::bounds_of(middles);
        let bounds = (low - grid.cell_size(), high + grid.cell_size());
        if self.obstacles.recent.len() == MAX_RECENT {
            self.obstacles.recent.pop_front();
        }
        self.obstacles.recent.push_back((self.stage.now_ms, bounds));
        // Stored buildings come back all together, and the units are seen to after the last.
        if !self.saving.is_restoring {
            self.clear_units(bounds);
        }
    }

    /// Takes an obstacle away, and returns whether there was one.
    #[doc(hidden)]
    pub fn unblock(&mut self, name: &str) -> bool {
        let Some(spans) = self.obstacles.by_name.remove(name) else { return false };
        self.obstacles.spans -= spans.len();
        Arc::make_mut(&mut self.stage.terrain).reopen(spans.iter().copied());
        self.tell_everyone(&event(name, false, &spans));
        true
    }

    /// Opens or shuts every door of a name among the scene's zones. A shut door is an obstacle of
    /// that name.
    #[doc(hidden)]
    pub fn set_door(&mut self, name: &str, open: bool) -> Result<(), CommandError> {
        let zones = self.stage.settings.zones.iter();
        let mut doors = zones
            .filter(|zone| matches!(zone.class, ZoneClass::Door { .. }) && zone.name == name)
            .peekable();
        doors.peek().ok_or_else(|| CommandError::unknown("door", name))?;
        if open {
            self.unblock(name);
            return Ok(());
        }
        let floors: Option<Vec<_>> =
            doors.map(|door| self.stage.terrain.floors_in(door, Zone::MAX_DOOR_CELLS)).collect();
        self.block(
            name,
            &floors.ok_or(CommandError::Invalid("a door may cover 65,536 cells"))?.concat(),
        )
    }

    pub(super) fn shut_doors(&mut self) -> Result<(), SceneError> {
        for index in 0..self.stage.settings.zones.len() {
            let zone = &self.stage.settings.zones[index];
            if zone.class == (ZoneClass::Door { open: false })
                && !self.obstacles.by_name.contains_key(&zone.name)
            {
                self.set_door(&zone.name.clone(), false)
                    .map_err(|error| SceneError::Door(index, error))?;
            }
        }
        // Nobody can have missed these.
        self.obstacles.recent.clear();
        Ok(())
    }

    fn tell_everyone(&mut self, event: &Kind) {
        self.fanout.spectators.tell(event);
        for player in self.players.connected() {
            self.fanout.tell_first(player, event.clone());
        }
    }

    /// Tells a newcomer of every obstacle.
    pub(super) fn list_obstacles(&mut self, player: u32) {
        self.obstacles.events().for_each(|event| self.fanout.tell_first(player, event));
    }

    pub(super) fn clear_units(&mut self, bounds: Bounds) {
        let (now_ms, enforced) =
            (self.stage.now_ms, self.stage.settings.validation == Validation::Enforce);
        let near =
            self.units.iter().filter(|(_, unit)| !unit.is_building && unit.mount.is_none()).filter(
                |(_, unit)| {
                    let (route, distance) = (unit.motion.route(), unit.motion.distance(now_ms));
                    let mut before = route.position(distance).xz();
                    let passes = route.points(distance, f64::INFINITY).any(|point| {
                        let from = std::mem::replace(&mut before, point.xz());
                        overlap(bounds, (from.min(before), from.max(before)))
                    });
                    passes
                        && (enforced || !unit.is_client_driven())
                        && self.slots.contains_key(&unit.id)
                },
            );
        for slot in near.map(|(slot, _)| slot as u32).collect::<Vec<_>>() {
            let position = self.units[slot as usize].position(now_ms, &self.stage.terrain);
            let is_clear = match self.units[slot as usize].pose.is_exact {
                true => !self.character_ground(Some(slot)).is_barred(position),
                false => self.stage.terrain.is_open(position),
            };
            if is_clear {
                self.cut_route(slot);
            } else {
                self.push_out(slot, position);
            }
        }
    }

    fn cut_route(&mut self, slot: u32) {
        self.remember(slot);
        let (unit, now_ms, ground) =
            (&mut self.units[slot as usize], self.stage.now_ms, self.stage.ground());
        let Some(distance) = unit.motion.route().stop(unit.motion.distance(now_ms), ground.terrain)
        else {
            return;
        };
        unit.control.iter_mut().for_each(|control| control.referee.cut(distance));
        let shortened = distance < unit.motion.end();
        unit.motion.cut(distance, now_ms, ground);
        if shortened && unit.motion.forecast().is_some() {
            self.fanout.note_motion(slot);
        } else if shortened {
            self.notices.push(Notice::RouteCut(unit.id));
            if self.fanout.note_motion(slot) || unit.cause != Cause::Snap {
                unit.cause = if unit.shoved { Cause::Forced } else { Cause::Server };
            }
            self.wheel.wake_by(slot, now_ms);
        }
    }

    fn push_out(&mut self, slot: u32, position: DVec3) {
        let place = self
            .stage
            .terrain
            .way_out(position)
            .map_or_else(|| self.open_place(None), |place| place.with_y(place.y.max(position.y)));
        self.overrule(slot, self.placed(slot, place), Cause::Snap);
        self.lose_breadcrumbs(slot);
        self.excuse(slot, "an obstacle closed where the unit was");
    }

    /// Corrects a client that went where an obstacle had closed before it could hear of that, without
    /// holding it against it. Returns whether this is such a case.
    pub(super) fn turn_back_at_obstacle(
        &mut self,
        slot: u32,
        claim: Option<DVec3>,
        fault: &Fault,
    ) -> bool {
        let (Some(claim), Reason::Blocked | Reason::TooFar) = (claim, fault.reason()) else {
            return false;
        };
        // The news may have been stalled on its way down, and the request on its way up.
        let (now_ms, window_ms) = (self.stage.now_ms, 2 * self.stage.lag_ms());
        let motion = &self.units[slot as usize].motion;
        let (end, speed) =
            (motion.route().end().xz(), self.stage.settings.rules.top_speed() * motion.pace());
        let explains = |&(closed_ms, bounds): &(u64, Bounds)| {
            now_ms <= closed_ms + window_ms
                && overlap(bounds, (end.min(claim.xz()), end.max(claim.xz())))
                && end.distance(claim.xz()) <= speed * window_ms as f64 / 1000.0
        };
        let excused = self.obstacles.recent.iter().any(explains);
        if excused {
            self.stand_on_trail(slot);
            self.excuse(slot, "an obstacle has just closed in the unit's way");
        }
        excused
    }

    fn excuse(&mut self, slot: u32, detail: &str) {
        if self.units[slot as usize].control.is_some() {
            self.notices.push(Notice::PushedBack(self.units[slot as usize].id));
            self.send_correction(slot, Reason::Occupied, detail.into());
        }
    }
}
