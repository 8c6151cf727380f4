//! What comes due for a client-driven unit between its requests.

use super::unit::{Pose, Unit};
use super::{Notice, Scene, Validation};
use crate::motion::Plan;
use crate::proto::unit_motion::Cause;
use crate::referee;

/// How often a unit that is slowed for debt is checked for having repaid it.
const DEBT_CHECK_MS: u64 = 200;

impl Scene {
    /// Does whatever has come due for a player's unit, and books a visit for what has not.
    pub(super) fn run_client_timers(&mut self, slot: u32) {
        if self.units[slot as usize].is_client_driven() {
            if self.units[slot as usize].tracker().is_some() {
                self.await_trail(slot);
            } else {
                self.confirm_bump(slot);
                self.force_landing(slot);
                self.lose_momentum(slot);
            }
            self.collect_debt(slot);
            self.report_burst(slot);
        }
    }

    /// Whether a time has come. If not, the unit is woken when it does.
    pub(super) fn is_due(&mut self, slot: u32, time_ms: u64) -> bool {
        if time_ms > self.stage.now_ms {
            self.wheel.wake_by(slot, time_ms);
        }
        time_ms <= self.stage.now_ms
    }

    /// The route stays, so that a landing that is only late still finds its claim on it.
    fn force_landing(&mut self, slot: u32) {
        let Unit { control: Some(control), pose: Pose { leap: Some(_), .. }, .. } =
            &self.units[slot as usize]
        else {
            return;
        };
        if self.is_due(
            slot,
            control.took_off_ms + self.stage.settings.rules.jump_max_ms + self.stage.lost_ms(),
        ) {
            self.mark_landing(slot);
            let unit = &mut self.units[slot as usize];
            unit.pose.leap = None;
            let surface = self.stage.terrain.surface_at(unit.motion.position(self.stage.now_ms));
            let pace = unit.motion.pace();
            self.alter(slot, pace, |stride| stride.land(surface));
        }
    }

    /// Ends a sprint once the unit has stood for longer than a stall could explain.
    fn lose_momentum(&mut self, slot: u32) {
        let Unit { motion, pose, .. } = &self.units[slot as usize];
        let standing = !motion.is_moving() && !pose.against_wall && pose.leap.is_none();
        if !standing || !motion.stride(self.stage.now_ms, self.stage.ground()).has_momentum() {
            return;
        }
        if self.is_due(slot, motion.since_ms() as u64 + self.stage.lag_ms()) {
            let (position, stride) = self.halted(slot);
            let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] else {
                return;
            };
            let plan = Plan::standing(position, stride);
            control.referee.settle(self.stage.case(motion));
            control.referee.begin(&plan);
            self.set_plan(slot, plan, Pose::default(), Cause::Client);
        }
    }

    /// Slows a unit while it is in debt.
    fn collect_debt(&mut self, slot: u32) {
        let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] else {
            return;
        };
        let case = self.stage.case(motion);
        if self.stage.settings.validation != Validation::Enforce {
            return control.referee.excuse_debt(case);
        }
        if case.now_ms < control.frozen_until_ms {
            // The freeze is collecting it.
            return self.wheel.wake_by(slot, control.frozen_until_ms);
        }
        control.ease = referee::ease(control.referee.debt(case), control.ease, case);
        if control.ease < 1.0 {
            self.wheel.wake_by(slot, self.stage.now_ms + DEBT_CHECK_MS);
        }
        self.update_pace(slot);
    }

    fn report_burst(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        let Some(control) = &mut unit.control else { return };
        let Some(over_ms) = control.referee.burst.large_until_ms(&self.stage.settings.rules) else {
            return;
        };
        if over_ms > self.stage.now_ms {
            return self.wheel.wake_by(slot, over_ms);
        }
        let lead = control.referee.burst.take();
        if self.stage.settings.validation != Validation::Off {
            self.notices.push(Notice::CatchUp {
                unit: unit.id,
                metres: lead.metres,
                seconds: lead.seconds,
            });
        }
    }
}
