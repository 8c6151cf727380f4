//! Standing orders, which send a unit on one errand after another: patrols and chases.

use glam::DVec3;

use super::error::require;
use super::error::within;
use super::{CommandError, Notice, Scene, UnitId};
use crate::terrain::{PathError, ground_distance};

const MAX_POINTS: usize = 256;
/// How often a chaser looks at its target.
const LOOK_MS: u64 = 250;
/// A chaser aims this far into its distance, and keeps its path until the target is this far off it.
const MARGIN: f64 = 0.8;
const LEAST_SHIFT: f64 = 0.3;

#[derive(Debug)]
pub(super) enum Duty {
    /// `next` is the point that it is going to or resting before.
    Patrol { points: Vec<DVec3>, next: usize, rest_ms: u32, set_off_ms: u64 },
    /// `aim` is where the target was when its path was asked for.
    Chase { target: UnitId, distance: f64, aim: Option<DVec3>, look_ms: u64 },
}

impl Scene {
    /// Sends a unit round some points for ever, by paths, with a rest at each.
    #[doc(hidden)]
    pub fn patrol(
        &mut self,
        unit: UnitId,
        points: &[DVec3],
        rest_ms: u32,
    ) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        require((2..=MAX_POINTS).contains(&points.len()), "a patrol needs from 2 to 256 points")?;
        points.iter().try_for_each(|&point| self.can_reach(slot, point, false))?;
        self.take_up(slot, Duty::Patrol { points: points.into(), next: 0, rest_ms, set_off_ms: 0 });
        Ok(())
    }

    /// Keeps a unit within a distance of another, by paths, until there is no way or no target.
    #[doc(hidden)]
    pub fn chase(
        &mut self,
        unit: UnitId,
        target: UnitId,
        distance: f64,
    ) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        require(self.slot(target)? != slot, "a unit cannot chase itself")?;
        let distance = within(distance, 0.1..=1000.0, "a distance must be from 0.1 to 1,000 m")?;
        self.take_up(slot, Duty::Chase { target, distance, aim: None, look_ms: 0 });
        Ok(())
    }

    fn take_up(&mut self, slot: u32, duty: Duty) {
        self.drop_orders(slot);
        self.units[slot as usize].duty = Some(Box::new(duty));
        self.stand_unless_shoved(slot);
        self.do_duty(slot);
    }

    /// Stops a unit that was sent somewhere, patrols, chases, follows or rides, and gives it back to
    /// whatever moved it before.
    #[doc(hidden)]
    pub fn halt(&mut self, unit: UnitId) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        if self.drop_orders(slot) {
            self.stand_unless_shoved(slot);
        }
        Ok(())
    }

    /// Returns whether the unit had any.
    pub(super) fn drop_orders(&mut self, slot: u32) -> bool {
        let unit = &mut self.units[slot as usize];
        let had = unit.duty.take().is_some()
            | unit.errand.take_if(|errand| errand.is_the_games()).is_some();
        had | self.end_following(slot) | self.dismount(slot)
    }

    /// A unit has got to the end of an errand of the game's.
    pub(super) fn note_arrival(&mut self, slot: u32) {
        let (unit, now_ms) = (&mut self.units[slot as usize], self.stage.now_ms);
        match unit.duty.as_deref_mut() {
            // It has only got to where the target was.
            Some(Duty::Chase { look_ms, .. }) => return *look_ms = 0,
            Some(Duty::Patrol { points, next, rest_ms, set_off_ms }) => {
                (*next, *set_off_ms) = ((*next + 1) % points.len(), now_ms + u64::from(*rest_ms));
            }
            None => {}
        }
        unit.under_way = false;
        self.notices.push(Notice::Arrived(unit.id));
    }

    pub(super) fn do_duty(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        match unit.duty.as_deref().filter(|_| !unit.is_detained()) {
            Some(&Duty::Patrol { ref points, next, set_off_ms, .. }) if unit.errand.is_none() => {
                let goal = points[next];
                if self.is_due(slot, set_off_ms) {
                    self.start_errand(slot, goal, false, 0.0);
                }
            }
            Some(&Duty::Chase { target, distance, aim, look_ms }) => {
                if !self.is_due(slot, look_ms) {
                    return;
                }
                let aim = self.pursue(slot, target, distance, aim);
                let look_ms = self.stage.now_ms + LOOK_MS;
                if let Some(duty) = &mut self.units[slot as usize].duty {
                    **duty = Duty::Chase { target, distance, aim, look_ms };
                    self.wheel.wake_by(slot, look_ms);
                }
            }
            _ => {}
        }
    }

    /// Returns where the chaser is now making for, unless it has caught up.
    fn pursue(
        &mut self,
        slot: u32,
        target: UnitId,
        distance: f64,
        aim: Option<DVec3>,
    ) -> Option<DVec3> {
        let Ok(target) = self.slot(target) else {
            self.give_up(slot, PathError::TargetGone);
            return None;
        };
        let ((here, _), (there, _), terrain) =
            (self.halted(slot), self.halted(target), &self.stage.terrain);
        let there =
            terrain.approach(here, there).filter(|_| !terrain.is_open(there)).unwrap_or(there);
        let eyes = DVec3::Y * f64::from(terrain.body().height_cm) / 200.0;
        if here.distance(there) <= distance && terrain.sees(here + eyes, there + eyes) {
            let unit = &mut self.units[slot as usize];
            // It may have been within reach from the start.
            let is_news = aim.is_some()
                || matches!(unit.duty.as_deref(), Some(Duty::Chase { look_ms: 0, .. }));
            if is_news {
                unit.under_way = false;
                self.notices.push(Notice::Arrived(unit.id));
            }
            if unit.errand.take().is_some() {
                self.stand(slot);
            }
            return None;
        }
        let shift = LEAST_SHIFT.max(0.1 * ground_distance(here, there));
        let is_current = |aim: &DVec3| aim.distance(there) < shift || self.awaits_path(slot);
        if let Some(aim) =
            aim.filter(|aim| self.units[slot as usize].errand.is_some() && is_current(aim))
        {
            return Some(aim);
        }
        // Round a corner, it would otherwise stop short for ever.
        let short = if here.distance(there) <= distance { 0.0 } else { MARGIN * distance };
        self.start_errand(slot, there, true, short);
        Some(there)
    }

    /// Ends a unit's errand and its duty.
    pub(super) fn give_up(&mut self, slot: u32, error: PathError) {
        let unit = &mut self.units[slot as usize];
        (unit.errand, unit.duty) = (None, None);
        self.notices.push(Notice::NoPath(unit.id, error));
        self.saving.touch(slot);
        self.stand(slot);
    }
}
