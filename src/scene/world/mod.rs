//! Where the units are: their motions, their towers, their timers and their history.
//!
//! Only [`World`] changes a motion. Each method that does so keeps the towers, the timers and the history right,
//! and returns a [`MotionChange`] for the other parts.
//!
//! A position is a function of time. So a unit is visited only when it changes gait, leaves its tower or arrives,
//! or when a rule has set its timer.

pub(super) mod breadcrumbs;
mod decks;
pub(super) mod followers;
mod history;
mod kinematics;
mod long_routes;
mod timers;
mod voyage;

use glam::{DVec2, DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::SceneContext;
use crate::aoi::{Block, Bounds, Tower, Towers};
use crate::copy_on_write::PagedTable;
use crate::motion::{GaitState, Motion, Plan, Route};
use crate::prefetch::prefetch;
use crate::proto::Gait;
use crate::table::UnitSlot;
pub(super) use decks::{Aboard, DeckUnit};
use history::{History, RewindBounds};
pub(super) use kinematics::{Kinematics, Pose};
use long_routes::LongRoutes;
use timers::TimerWheel;
pub(super) use voyage::Voyage;

/// What a change to a unit's motion did.
#[must_use = "the other parts of the scene must be told"]
#[derive(Clone, Copy)]
pub(super) struct MotionChange {
    pub slot: UnitSlot,
    /// Where the unit is now, along its route.
    pub position: DVec3,
    pub old_gait: Gait,
    pub old_speed: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct World {
    units: PagedTable<UnitSlot, Kinematics>,
    towers: Towers,
    timers: TimerWheel,
    rewind_bounds: RewindBounds,
    long_routes: LongRoutes,
    /// The towers in which a unit that moves is visited in every tick, each with the number of reasons for that.
    polled_towers: FxHashMap<Tower, u32>,
    decks: FxHashMap<UnitSlot, DeckUnit>,
}

impl World {
    pub fn new(towers: Towers) -> Self {
        Self {
            units: PagedTable::default(),
            towers,
            timers: TimerWheel::new(),
            rewind_bounds: RewindBounds::default(),
            long_routes: LongRoutes::default(),
            polled_towers: FxHashMap::default(),
            decks: FxHashMap::default(),
        }
    }

    /// Adds a standing unit. Its position `is_exact` if it is on a level's triangles, and not on the grid.
    pub fn add(&mut self, slot: UnitSlot, position: DVec3, is_exact: bool, context: &SceneContext) {
        let plan =
            Plan::standing(position, GaitState::placed(context.terrain().surface_at(position)));
        let unit = Kinematics {
            motion: Motion::new(plan, 1.0, context.now_ms(), context.ground()),
            pose: Pose { is_exact, ..Pose::default() },
            resend_at: f64::INFINITY,
            history: History::default(),
            aboard: None,
        };
        self.units.put(slot, unit);
        self.towers.place(slot, position.xz());
    }

    /// The unit's last position can still be read until the end of the tick.
    pub fn remove(&mut self, slot: UnitSlot) {
        self.towers.remove(slot);
        self.timers.cancel(slot);
        self.long_routes.remove(slot);
        self.units[slot].history = History::default();
        self.set_aboard(slot, None);
        self.decks.remove(&slot);
    }

    pub fn add_deck(&mut self, slot: UnitSlot, deck: DeckUnit) {
        self.decks.insert(slot, deck);
    }

    #[inline]
    pub fn deck(&self, slot: UnitSlot) -> Option<&DeckUnit> {
        if self.decks.is_empty() { None } else { self.decks.get(&slot) }
    }

    pub fn deck_mut(&mut self, slot: UnitSlot) -> Option<&mut DeckUnit> {
        self.decks.get_mut(&slot)
    }

    pub fn deck_count(&self) -> usize {
        self.decks.len()
    }

    #[inline]
    pub fn aboard(&self, slot: UnitSlot) -> Option<&Aboard> {
        if self.decks.is_empty() { None } else { self.units[slot].aboard.as_deref() }
    }

    /// What a unit does by itself. For a passenger, that is in its deck's coordinates.
    #[inline]
    pub fn own_motion(&self, slot: UnitSlot) -> &Motion {
        self.aboard(slot).map_or(self.motion(slot), |aboard| &aboard.motion)
    }

    #[inline]
    fn set_aboard(&mut self, slot: UnitSlot, aboard: Option<Box<Aboard>>) {
        if self.decks.is_empty() {
            return;
        }
        let new = aboard.as_ref().map(|it| it.deck);
        let old = std::mem::replace(&mut self.units[slot].aboard, aboard).map(|it| it.deck);
        if old != new {
            if let Some(deck) = old.and_then(|deck| self.decks.get_mut(&deck)) {
                deck.passengers.remove(&slot);
            }
            if let Some(deck) = new.and_then(|deck| self.decks.get_mut(&deck)) {
                deck.passengers.insert(slot);
            }
        }
    }

    pub fn unit(&self, slot: UnitSlot) -> &Kinematics {
        &self.units[slot]
    }

    pub fn motion(&self, slot: UnitSlot) -> &Motion {
        &self.units[slot].motion
    }

    pub fn pose(&self, slot: UnitSlot) -> &Pose {
        &self.units[slot].pose
    }

    pub fn position(&self, slot: UnitSlot, context: &SceneContext) -> DVec3 {
        self.units[slot].position(context.now_ms(), context.terrain())
    }

    /// Where a unit was shown some time ago.
    pub fn position_ago(&self, slot: UnitSlot, ago_ms: u32, context: &SceneContext) -> DVec3 {
        if ago_ms == 0 {
            return self.position(slot, context);
        }
        let (unit, now_ms) = (&self.units[slot], context.now_ms());
        let recorded = unit.history.position(now_ms, ago_ms);
        recorded.unwrap_or_else(|| unit.motion.position(now_ms.saturating_sub(ago_ms.into())))
    }

    /// Every unit that was within a distance of a point some time ago. There may be others too, some more than
    /// once, and some that have been removed since.
    pub fn near_ago(
        &self,
        point: DVec2,
        distance: f64,
        ago_ms: u32,
        context: &SceneContext,
    ) -> impl Iterator<Item = UnitSlot> {
        let reach = self.rewind_bounds.reach(ago_ms, context.rules().top_speed());
        let displaced = self.rewind_bounds.displaced().filter(move |_| ago_ms > 0);
        self.towers.near(point, distance + reach).chain(displaced)
    }

    /// Every unit that is in an area or whose route goes on into it. There may be others too, some more than once.
    pub fn routes_near(&self, area: Bounds) -> impl Iterator<Item = UnitSlot> {
        self.long_routes.near(area, &self.towers)
    }

    pub fn towers(&self) -> &Towers {
        &self.towers
    }

    /// Sets the phases in which others see a unit. With 0, nobody does.
    pub fn set_visible_phases(&mut self, slot: UnitSlot, phases: u32) {
        if self.visible_phases(slot) != phases {
            self.towers.set_phases(slot, phases);
        }
    }

    pub fn visible_phases(&self, slot: UnitSlot) -> u32 {
        self.towers.phases(slot)[0]
    }

    /// Starts a tick, and appends the units whose timers have fired.
    pub fn advance(&mut self, context: &SceneContext, due: &mut Vec<UnitSlot>) {
        self.rewind_bounds.advance(context.now_ms(), context.rules().max_lag_ms);
        self.timers.advance(context.now_ms(), due);
    }

    /// Ends a tick, after all clients have been told who has changed tower.
    pub fn end_tick(&mut self) {
        self.towers.commit();
    }

    /// Has a unit visited in the first tick at or after a time, or earlier.
    pub fn wake_by(&mut self, slot: UnitSlot, time_ms: u64) {
        self.timers.wake_by(slot, time_ms);
    }

    pub fn has_timers(&self) -> bool {
        !self.timers.is_empty()
    }

    /// Has each unit that moves in some towers visited in every tick. Returns the members of those
    /// towers for which this is new.
    pub fn start_polling(&mut self, block: Block, now_ms: u64) -> Vec<UnitSlot> {
        let mut slots = Vec::new();
        for tower in block.towers() {
            let reasons = self.polled_towers.entry(tower).or_default();
            *reasons += 1;
            if *reasons == 1 {
                slots.extend(self.towers.members(tower));
            }
        }
        crate::work::count(slots.len());
        for &slot in &slots {
            if self.motion(slot).is_moving() {
                self.timers.wake_by(slot, now_ms);
            }
        }
        slots
    }

    /// Whether any tower of an area is polled.
    pub fn is_polled(&self, area: Bounds) -> bool {
        self.towers.reaching(area).towers().any(|tower| self.polled_towers.contains_key(&tower))
    }

    /// Undoes one call of [`start_polling`](Self::start_polling).
    pub fn stop_polling(&mut self, block: Block) {
        for tower in block.towers() {
            match self.polled_towers.get_mut(&tower) {
                Some(reasons @ 2..) => *reasons -= 1,
                _ => _ = self.polled_towers.remove(&tower),
            }
        }
    }

    /// Starts a unit on a new plan, at the pace that it has. For a passenger, the plan is the projection of its `aboard`.
    pub fn start(
        &mut self,
        slot: UnitSlot,
        (plan, aboard): (Plan, Option<Box<Aboard>>),
        mut pose: Pose,
        context: &SceneContext,
    ) -> MotionChange {
        self.set_aboard(slot, aboard);
        let (unit, now_ms) = (&self.units[slot], context.now_ms());
        if !pose.strafing {
            pose.facing = unit.facing(now_ms);
        }
        let (start, resend_at) = (plan.route.start(), plan.route.horizon(0.0, pose.route_parts).1);
        self.long_routes.set(slot, &plan.route);
        let motion = Motion::new(plan, unit.motion.pace(), now_ms, context.ground());
        if !pose.is_projectile {
            self.rewind_bounds.note_restart(slot, unit.motion.position(now_ms), start);
        }
        self.change(slot, context, |unit| {
            (unit.motion, unit.pose, unit.resend_at) = (motion, pose, resend_at);
        })
    }

    /// Gives a unit a copy of another's motion.
    pub fn copy(&mut self, slot: UnitSlot, from: UnitSlot, context: &SceneContext) -> MotionChange {
        let [shown, start] = [slot, from].map(|slot| self.motion(slot).position(context.now_ms()));
        self.rewind_bounds.note_restart(slot, shown, start);
        self.set_aboard(slot, self.units[from].aboard.clone());
        let Kinematics { ref motion, pose, resend_at, .. } = self.units[from];
        let (motion, pose) = (motion.clone(), Pose { slide: 0, ..pose });
        self.change(slot, context, |unit| {
            (unit.motion, unit.pose, unit.resend_at) = (motion, pose, resend_at);
        })
    }

    /// Changes a unit's pace or its gait state, on the route that it has.
    pub fn alter(
        &mut self,
        slot: UnitSlot,
        pace: f64,
        context: &SceneContext,
        change: impl FnOnce(&mut GaitState),
    ) -> MotionChange {
        self.change(slot, context, |unit| {
            let (now_ms, ground) = (context.now_ms(), context.ground());
            unit.motion.alter(now_ms, pace, ground, change);
            if let Some(aboard) = &mut unit.aboard {
                aboard.motion.alter(now_ms, pace, ground, |own| {
                    *own = unit.motion.gait_state(now_ms, ground)
                });
            }
        })
    }

    /// Ends a unit's jump. It goes on along the route that it has.
    pub fn land(&mut self, slot: UnitSlot, context: &SceneContext) -> MotionChange {
        let unit = &mut self.units[slot];
        unit.pose.leap = None;
        let surface = context.terrain().surface_at(unit.motion.position(context.now_ms()));
        let pace = unit.motion.pace();
        self.alter(slot, pace, context, |gait_state| gait_state.land(surface))
    }

    /// Stands a unit at a distance that it has just passed. It keeps its route, so that a claim can still be on it.
    pub fn halt_at(
        &mut self,
        slot: UnitSlot,
        distance: f64,
        context: &SceneContext,
    ) -> MotionChange {
        self.change(slot, context, |unit| {
            unit.motion.halt_at(distance, context.now_ms(), context.ground());
        })
    }

    /// Adds to a unit's route.
    pub fn extend(&mut self, slot: UnitSlot, more: &Route, context: &SceneContext) -> MotionChange {
        let now_ms = context.now_ms();
        let change = self.change(slot, context, |unit| {
            unit.motion.extend(more, now_ms, context.ground());
            let distance = unit.motion.distance(now_ms);
            unit.resend_at = unit.motion.route().horizon(distance, unit.pose.route_parts).1;
        });
        self.long_routes.set(slot, self.units[slot].motion.route());
        change
    }

    /// Ends a unit's route at a distance.
    pub fn cut(&mut self, slot: UnitSlot, distance: f64, context: &SceneContext) -> MotionChange {
        self.change(slot, context, |unit| {
            unit.motion.cut(distance, context.now_ms(), context.ground());
        })
    }

    /// Takes a unit through each change of gait that is due, and its arrival. Also returns whether its gait
    /// or its speed has changed.
    pub fn catch_up(
        &mut self,
        slot: UnitSlot,
        context: &SceneContext,
        gait_changed: impl FnMut(Gait),
    ) -> (MotionChange, bool) {
        let (motion, now_ms) = (self.motion(slot), context.now_ms());
        if motion.stretch_ends_ms().is_none_or(|end_ms| end_ms > now_ms as f64) {
            return (self.track(slot, context), false);
        }
        let mut has_changed = false;
        let change = self.change(slot, context, |unit| {
            has_changed = unit.motion.catch_up(now_ms, context.ground(), gait_changed);
        });
        let motion = self.motion(slot);
        if motion.distance(now_ms) >= motion.route().length() {
            self.long_routes.remove(slot);
        }
        (change, has_changed)
    }

    /// Whether observers now need the next part of a unit's route. It is true once for each part.
    pub fn take_resend(&mut self, slot: UnitSlot, now_ms: u64) -> bool {
        let unit = &mut self.units[slot];
        let distance = unit.motion.distance(now_ms);
        let is_due = distance >= unit.resend_at;
        if is_due {
            unit.resend_at = unit.motion.route().horizon(distance, unit.pose.route_parts).1;
        }
        is_due
    }

    /// Every change to a motion goes through here.
    #[inline]
    fn change(
        &mut self,
        slot: UnitSlot,
        context: &SceneContext,
        change: impl FnOnce(&mut Kinematics),
    ) -> MotionChange {
        let unit = &mut self.units[slot];
        let (old_gait, old_speed) = (unit.motion.gait(), unit.motion.speed());
        if !unit.pose.is_projectile {
            self.rewind_bounds.note_speed(slot, old_speed);
            unit.history.record(&unit.motion, context.now_ms(), context.rules().max_lag_ms);
        }
        change(unit);
        MotionChange { old_gait, old_speed, ..self.track(slot, context) }
    }

    /// Puts a unit in its tower, and sets its timer for the next thing that will happen on its route.
    pub fn track(&mut self, slot: UnitSlot, context: &SceneContext) -> MotionChange {
        let (Kinematics { motion, pose, resend_at, .. }, now_ms) =
            (&self.units[slot], context.now_ms());
        if !pose.is_projectile {
            self.rewind_bounds.note_speed(slot, motion.speed());
        }
        let distance = motion.distance(now_ms);
        let position = motion.route().position(distance);
        self.towers.place(slot, position.xz());
        if motion.is_moving() {
            let is_polled = |tower| self.polled_towers.contains_key(&tower);
            if !self.polled_towers.is_empty() && self.towers.tower(slot).is_some_and(is_polled) {
                self.timers.wake_by(slot, now_ms);
            } else if motion.speed() > context.rules().top_speed() {
                // The rewind bounds forget a speed that is not noted again.
                self.timers.wake_by(slot, now_ms + context.rules().max_lag_ms / 2);
            }
        }
        if let Some(ends_ms) = motion.stretch_ends_ms()
            && let Some(tower) = self.towers.tower(slot)
        {
            let exit = motion.route().exit(distance, motion.end(), self.towers.bounds(tower));
            let exit_ms =
                motion.time_at(exit.unwrap_or(f64::INFINITY).min(*resend_at)).unwrap_or(ends_ms);
            self.timers.wake_by(slot, exit_ms.min(ends_ms).ceil() as u64);
        }
        MotionChange { slot, position, old_gait: motion.gait(), old_speed: motion.speed() }
    }

    pub fn prefetch(&self, slots: &[UnitSlot]) {
        prefetch(slots, |slot| {
            let unit = &self.units[slot];
            let is_shared = self.units.is_shared(slot);
            (unit.motion.sample_fields(), unit.pose.facing, unit.history.len(), is_shared)
        });
        prefetch(slots, |slot| self.towers.tower(slot));
        self.timers.prefetch(slots);
        // The address of a history's points is known only once its unit has been loaded.
        prefetch(slots, |slot| self.units[slot].history.time_range());
    }

    pub fn check_invariants(&self, slot: UnitSlot, context: &SceneContext) {
        let motion = self.motion(slot);
        assert!(self.towers.tower(slot).is_some(), "a unit is in no tower");
        assert!(motion.position(context.now_ms()).is_finite(), "a position is not a number");
        let needs_timer = motion.stretch_ends_ms().is_some();
        let deck = self.units[slot].aboard.as_ref().map(|aboard| self.deck(aboard.deck));
        assert!(
            deck.is_none_or(|deck| deck.is_some_and(|it| it.passengers.contains(&slot))),
            "a passenger has no deck"
        );
        assert!(!needs_timer || self.timers.is_set(slot), "a moving unit has no timer");
    }
}
