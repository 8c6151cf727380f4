//! Solid units. Each fills the span that it stands in, on a layer apart from the terrain.

use glam::{DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::unit::Unit;
use super::{CommandError, Notice, Scene, UnitId, Validation};
use crate::aoi::entry;
use crate::motion::{Plan, Route};
use crate::proto::correction::Reason;
use crate::proto::unit_motion::Cause;
use crate::terrain::{Floor, Passage, SpanId, Terrain, between};

/// How far short of a solid unit's cell another is put.
const PUSH_BACK: f64 = 0.3;

#[derive(Debug, Default)]
pub(super) struct Solids {
    span_of: FxHashMap<u32, SpanId>,
    counts: FxHashMap<SpanId, u32>,
    /// By slot, for every unit: the distance along its route up to which it has met none.
    checked: Vec<f64>,
}

impl Solids {
    pub fn is_empty(&self) -> bool {
        self.span_of.is_empty()
    }

    pub fn has(&self, slot: u32) -> bool {
        self.span_of.contains_key(&slot)
    }

    fn insert(&mut self, slot: u32, floor: Option<Floor>) {
        // Off the map, where only a scene that does not enforce lets it be, it is in nobody's way.
        let span = floor.map_or(SpanId(u64::MAX), |floor| floor.id);
        if self.span_of.get(&slot) != Some(&span) {
            self.remove(slot);
            self.span_of.insert(slot, span);
            *self.counts.entry(span).or_default() += 1;
        }
    }

    pub fn remove(&mut self, slot: u32) {
        let Some(span) = self.span_of.remove(&slot) else { return };
        if let Some(count @ 2..) = self.counts.remove(&span) {
            self.counts.insert(span, count - 1);
        }
    }

    /// Moves a unit to another floor, if it is solid.
    pub fn follow(&mut self, slot: u32, floor: Option<Floor>) {
        if self.span_of.contains_key(&slot) {
            self.insert(slot, floor);
        }
    }

    /// Notes that a unit has a new route.
    pub fn restart(&mut self, slot: u32) {
        self.checked.get_mut(slot as usize).into_iter().for_each(|checked| *checked = 0.0);
    }

    /// The distance at which part of a route first enters a cell that another unit fills. The cell
    /// that it starts in does not count, so a unit can always walk out of one.
    fn first_met(
        &self,
        slot: u32,
        route: &Route,
        from: f64,
        to: f64,
        terrain: &Terrain,
    ) -> Option<f64> {
        let own = self.span_of.get(&slot);
        let filled = |Floor { id, .. }| {
            self.counts.get(&id).is_some_and(|&count| count > u32::from(own == Some(&id)))
        };
        route.legs(from, to).find_map(|leg| {
            let mut cells = terrain.grid().crossings(leg.from.xz(), leg.to.xz()).skip(1);
            let (_, fraction) = cells.find(|&(cell, fraction)| {
                terrain.floor_in(cell, between(leg.from, leg.to, fraction).y).is_some_and(filled)
            })?;
            Some(leg.start + leg.length * fraction)
        })
    }
}

impl Scene {
    /// Makes a unit fill its cell, so that others who walk into it are pushed back, or stops that.
    /// Followers and fliers pass through, and so do players in a scene that does not enforce. While a
    /// scene has any solid unit, each tick visits every unit that moves.
    #[doc(hidden)]
    pub fn set_solid(&mut self, unit: UnitId, solid: bool) -> Result<(), CommandError> {
        let (slot, now_ms) = (self.slot(unit)?, self.stage.now_ms);
        if !solid {
            self.solids.remove(slot);
            return Ok(());
        }
        if self.solids.is_empty() {
            for &slot in self.slots.values() {
                *entry(&mut self.solids.checked, slot) =
                    self.units[slot as usize].motion.distance(now_ms);
            }
            // In slot order, since the order of wake-ups decides the order of what follows.
            for (slot, _) in self
                .units
                .iter()
                .filter(|(_, unit)| unit.motion.is_moving() && self.slots.contains_key(&unit.id))
            {
                self.wheel.wake_by(slot as u32, now_ms);
            }
        }
        let position = self.units[slot as usize].motion.position(now_ms);
        self.solids.insert(slot, self.stage.terrain.floor_at(position));
        Ok(())
    }

    fn meets_solids(&self, unit: &Unit) -> bool {
        let enforced =
            unit.control.is_none() || self.stage.settings.validation == Validation::Enforce;
        !self.solids.is_empty()
            && unit.follow.is_none()
            && unit.mount.is_none()
            && !unit.motion.flies()
            && enforced
    }

    /// Stops a unit whose route has taken it into a solid one since it was last looked at.
    pub(super) fn bump(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        if !self.meets_solids(unit) || unit.motion.forecast().is_some() {
            return;
        }
        let (route, shown) = (unit.motion.route(), unit.motion.distance(self.stage.now_ms));
        let checked = std::mem::replace(entry(&mut self.solids.checked, slot), shown);
        let Some(met) = self.solids.first_met(slot, route, checked, shown, &self.stage.terrain)
        else {
            return;
        };
        let distance = (met - PUSH_BACK).max(0.0);
        self.remember(slot);
        let unit = &mut self.units[slot as usize];
        let Some(control) = unit.control.as_mut().filter(|control| control.in_hand) else {
            let position = unit.motion.route().position(distance);
            return self.push_back(slot, position);
        };
        // Its client may have stopped or turned in time, and the news be on its way. So it is only
        // shown to stop, until a claim or a long silence says that it did walk in.
        control.halted_by_solid = true;
        unit.motion.halt_at(distance, self.stage.now_ms, self.stage.ground());
        *entry(&mut self.solids.checked, slot) = distance;
        self.fanout.note_motion(slot);
        unit.cause = Cause::Server;
        self.track(slot);
    }

    /// Pushes back a unit that was stopped at a solid one, once no late request can speak for it.
    pub(super) fn confirm_bump(&mut self, slot: u32) {
        let Unit { control: Some(control), motion, .. } = &self.units[slot as usize] else {
            return;
        };
        let (position, due_ms) =
            (motion.position(self.stage.now_ms), motion.since_ms() as u64 + self.stage.lag_ms());
        if control.halted_by_solid && self.is_due(slot, due_ms) {
            self.push_back(slot, position);
        }
    }

    /// Pushes a unit back if the way to its claim meets a solid one, and returns whether it did.
    pub(super) fn bump_on_way(&mut self, slot: u32, claim: Option<DVec3>) -> bool {
        let unit = &self.units[slot as usize];
        let (Some(control), Some(claim), true) = (&unit.control, claim, self.meets_solids(unit))
        else {
            return false;
        };
        let Ok(way) = control.referee.way_to((claim, false), self.stage.case(&unit.motion)) else {
            return false;
        };
        // The part that the unit was shown to walk has been checked, against the solids as they were.
        let (route, reached) = (unit.motion.route(), way.along + way.tail.length());
        let from = reached.min(unit.motion.distance(self.stage.now_ms));
        let rest =
            Route::new(route.position(from), route.points(from, reached).chain([way.tail.end()]));
        let met =
            self.solids.first_met(slot, &rest, 0.0, f64::INFINITY, &self.stage.terrain).is_some();
        if met {
            self.push_back(slot, rest.start());
        }
        met
    }

    /// Pushes a unit back if its trail meets a solid one, and returns whether it did.
    pub(super) fn bump_on_trail(&mut self, slot: u32, route: &Route) -> bool {
        let meets = self.meets_solids(&self.units[slot as usize]) && !self.is_trial();
        let met = meets
            .then(|| self.solids.first_met(slot, route, 0.0, f64::INFINITY, &self.stage.terrain))
            .flatten();
        if let Some(met) = met {
            self.push_back(slot, route.position((met - PUSH_BACK).max(0.0)));
        }
        met.is_some()
    }

    fn push_back(&mut self, slot: u32, position: DVec3) {
        let (halted, stride) = self.halted(slot);
        let position = match self.units[slot as usize].pose.is_exact {
            true => self.character_ground(Some(slot)).rest(position).unwrap_or(halted),
            false => self.stage.terrain.settle(position, Passage::Walk),
        };
        let client_driven = self.units[slot as usize].is_client_driven();
        self.overrule(slot, Plan::standing(position, stride), Cause::Server);
        if client_driven {
            self.notices.push(Notice::PushedBack(self.units[slot as usize].id));
            self.send_correction(slot, Reason::Occupied, "a solid unit is in the way".into());
        }
    }
}
