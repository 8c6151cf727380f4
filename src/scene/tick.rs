//! Keeps units, towers and timers in step. A unit's position is a function of time, so it is
//! visited only when it changes gait, leaves its tower, arrives, or has a timer run out.

use std::hint::black_box;
use std::sync::Arc;

use glam::{DVec3, Vec3Swizzles};

use super::unit::{Pose, Unit};
use super::{Notice, Scene, UnitId};
use crate::motion::{Motion, Plan, Stride};
use crate::proto::unit_motion::Cause;

const WARM_BATCH: usize = 32;

impl Scene {
    /// Adds a standing unit, unless the ids have run out.
    pub(super) fn add_unit(&mut self, position: DVec3, profile: Arc<[u8]>) -> Option<u32> {
        self.last_id = self.last_id.checked_add(1)?;
        let id = UnitId(self.last_id);
        let plan =
            Plan::standing(position, Stride::placed(self.stage.terrain.surface_at(position)));
        let motion = Motion::new(plan, 1.0, self.stage.now_ms, self.stage.ground());
        let (pose, cause) = (Pose::default(), Cause::Server);
        let unit = Unit {
            id,
            profile,
            motion,
            pose,
            cause,
            multiplier: 1.0,
            rooted: false,
            shoved: false,
            control: None,
            follow: None,
            wander: None,
            errand: None,
            retell_at: f64::INFINITY,
            duty: None,
            mount: None,
            seized: false,
            is_building: false,
            under_way: false,
            phases: crate::aoi::USUAL_PHASE,
            hidden: false,
            zones: Default::default(),
            surveyed: 0.0,
            past: Default::default(),
            body: None,
        };
        let slot = self.units.insert(unit) as u32;
        self.slots.insert(id, slot);
        self.towers.place(slot, position.xz());
        Some(slot)
    }

    pub(super) fn remove_unit(&mut self, slot: u32) {
        self.note_notices();
        self.drop_orders(slot);
        self.dismiss_followers(slot);
        self.throw_riders(slot);
        self.vacate(slot);
        self.stop_saving(slot);
        self.lose_sight(slot);
        self.keys.set(slot, "");
        self.sensors.remove(&slot);
        self.solids.remove(slot);
        self.units[slot as usize].errand = None;
        self.slots.remove(&self.units[slot as usize].id);
        self.towers.remove(slot);
        self.wheel.cancel(slot);
        self.removed.push(slot);
    }

    /// Starts a unit on a plan.
    pub(super) fn set_plan(&mut self, slot: u32, plan: Plan, mut pose: Pose, cause: Cause) {
        self.drop_breadcrumbs(slot, plan.route.start(), pose.leap);
        self.solids.restart(slot);
        self.remember_until(slot, plan.route.start());
        self.survey_end(slot, plan.route.start(), cause == Cause::Snap);
        let (unit, now_ms) = (&mut self.units[slot as usize], self.stage.now_ms);
        if !pose.strafing {
            pose.facing = unit.facing(now_ms);
        }
        if cause == Cause::Snap {
            self.fanout.note_vacancy(slot, unit.motion.position(now_ms).xz());
        }
        let (gait, speed) = (unit.motion.gait(), unit.motion.speed());
        unit.motion = Motion::new(plan, unit.motion.pace(), now_ms, self.stage.ground());
        (unit.pose, unit.retell_at) = (pose, unit.motion.route().horizon(0.0).1);
        unit.control.iter_mut().for_each(|control| control.halted_by_solid = false);
        // Observers must not smooth over a teleport just because something followed it in its tick.
        let is_first = self.fanout.note_motion(slot);
        if is_first || unit.cause != Cause::Snap {
            unit.cause = if unit.motion.is_dashing() { Cause::Forced } else { cause };
        }
        if unit.motion.gait() != gait {
            self.notices.push(Notice::GaitChanged(unit.id, unit.motion.gait()));
        } else if is_first
            && unit.cause == Cause::Client
            && (unit.motion.speed() == speed || unit.motion.forecast().is_some())
        {
            self.fanout.note_echo(slot);
        }
        self.track(slot);
        self.note_progress(slot);
        self.survey_on(slot);
    }

    /// Changes a unit's pace or stride on the route that it has.
    pub(super) fn alter(&mut self, slot: u32, pace: f64, change: impl FnOnce(&mut Stride)) {
        self.remember(slot);
        let unit = &mut self.units[slot as usize];
        let gait = unit.motion.gait();
        unit.motion.alter(self.stage.now_ms, pace, self.stage.ground(), change);
        if unit.motion.gait() != gait {
            self.notices.push(Notice::GaitChanged(unit.id, unit.motion.gait()));
        }
        self.announce(slot);
        self.track(slot);
        self.survey_on(slot);
    }

    /// Has observers told of a motion that carries on from the one before.
    fn announce(&mut self, slot: u32) {
        if self.fanout.note_motion(slot) {
            let unit = &mut self.units[slot as usize];
            (unit.cause, unit.pose.slide) = (unit.steady_cause(), 0);
        }
    }

    /// Tells observers the next part of a long route, if that is due.
    fn retell(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        let distance = unit.motion.distance(self.stage.now_ms);
        if distance >= unit.retell_at {
            unit.retell_at = unit.motion.route().horizon(distance).1;
            let pace = unit.motion.pace();
            self.alter(slot, pace, |_| ());
        }
    }

    /// Puts a unit in its tower, and books its next visit.
    pub(super) fn track(&mut self, slot: u32) {
        let (Unit { motion, control, multiplier, retell_at, .. }, now_ms) =
            (&mut self.units[slot as usize], self.stage.now_ms);
        if let Some(control) = control {
            control.referee.watch(*multiplier, self.stage.case(motion));
        }
        self.stir.note_speed(motion.speed());
        let distance = motion.distance(now_ms);
        let position = motion.route().position(distance);
        self.towers.place(slot, position.xz());
        if control.is_some() {
            self.fanout.note_course(
                slot,
                position.xz(),
                if motion.is_moving() { motion.speed() } else { 0.0 },
                now_ms,
            );
        }
        if !self.solids.is_empty() {
            self.solids.follow(slot, self.stage.terrain.floor_at(position));
            // What is in its way can change at any tick, so nothing can be booked ahead.
            if motion.is_moving() {
                self.wheel.wake_by(slot, now_ms);
            }
        }
        if let Some(ends_ms) = motion.stretch_ends_ms()
            && let Some(tower) = self.towers.tower(slot)
        {
            let exit = motion.route().exit(distance, motion.end(), self.towers.bounds(tower));
            let exit_ms =
                motion.time_at(exit.unwrap_or(f64::INFINITY).min(*retell_at)).unwrap_or(ends_ms);
            self.wheel.wake_by(slot, exit_ms.min(ends_ms).ceil() as u64);
        }
    }

    pub(super) fn wake_units(&mut self) {
        let mut woken = std::mem::take(&mut self.woken);
        self.wheel.advance(self.stage.now_ms, &mut woken);
        // All catch up first, since the timers of one unit may look at another.
        for (index, &slot) in woken.iter().enumerate() {
            self.warm(&woken, index);
            if self.units[slot as usize]
                .motion
                .stretch_ends_ms()
                .is_some_and(|end_ms| end_ms <= self.stage.now_ms as f64)
            {
                self.remember(slot);
            }
            let unit = &mut self.units[slot as usize];
            let news = unit.motion.catch_up(self.stage.now_ms, self.stage.ground(), |gait| {
                self.notices.push(Notice::GaitChanged(unit.id, gait));
            });
            if news {
                self.announce(slot);
            }
            self.track(slot);
        }
        for (index, &slot) in woken.iter().enumerate() {
            self.warm(&woken, index);
            self.retell(slot);
            self.bump(slot);
            self.end_shove(slot);
            self.run_errand(slot);
            self.do_duty(slot);
            self.run_client_timers(slot);
            self.follow_breadcrumbs(slot);
            self.wander(slot);
            self.survey_on(slot);
            self.note_progress(slot);
            self.sense(slot);
            self.end_loading(slot);
        }
        woken.clear();
        self.woken = woken;
    }

    /// At the start of each batch of `slots`, reads a little of all that is kept about its units. In a large
    /// scene none of that is in the cache, and reads that do not depend on each other wait for memory together.
    fn warm(&self, slots: &[u32], index: usize) {
        if !index.is_multiple_of(WARM_BATCH) {
            return;
        }
        let batch = &slots[index..slots.len().min(index + WARM_BATCH)];
        for &slot in batch {
            let unit = &self.units[slot as usize];
            unit.motion.warm();
            black_box((
                unit.id,
                unit.multiplier,
                unit.rooted,
                unit.pose.facing,
                unit.wander.is_some(),
                unit.control.is_some(),
                unit.zones.len(),
                unit.past.len(),
            ));
            black_box((self.towers.tower(slot), self.fanout.has_moved(slot)));
            self.wheel.warm(slot);
        }
        batch.iter().for_each(|&slot| self.units[slot as usize].past.warm());
    }
}
