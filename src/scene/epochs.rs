//! The life of a client-driven unit between requests: epochs, corrections and timers.

use glam::DVec3;

use super::unit::{Control, Pose, Unit};
use super::{Scene, Validation};
use crate::motion::{Plan, Stride};
use crate::proto::correction::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{Correction, UnitPace};
use crate::referee::{self, Fault, Referee};

/// How often a unit that is slowed for debt is checked for having repaid it.
const DEBT_CHECK_MS: u64 = 200;

impl Scene {
    pub(super) fn add_control(&mut self, slot: u32, player: u32) {
        let unit = &mut self.units[slot as usize];
        let referee = Referee::new(self.stage.case(&unit.motion));
        unit.control = Some(Box::new(Control {
            player,
            epoch: 0,
            referee,
            frozen_until_ms: 0,
            took_off_ms: 0,
            ease: 1.0,
        }));
    }

    /// Where a unit would be, and in what stride, if it stopped dead on the ground.
    pub(super) fn halted(&self, slot: u32) -> (DVec3, Stride) {
        let (motion, now_ms, ground) =
            (&self.units[slot as usize].motion, self.stage.now_ms, self.stage.ground());
        let position = ground.terrain.snap(ground.terrain.on_ground(motion.position(now_ms)));
        let mut stride = motion.stride(now_ms, ground);
        stride.land(ground.terrain.surface_at(position));
        stride.halt();
        (position, stride)
    }

    /// Stops a unit where it is shown, under a new epoch, and returns both.
    pub(super) fn stand(&mut self, slot: u32) -> (u32, DVec3) {
        let (position, stride) = self.halted(slot);
        (self.overrule(slot, Plan::standing(position, stride), Cause::Server), position)
    }

    /// Puts a unit on a plan of the server's. A player's unit pays for the travel shown so far and
    /// starts a new epoch, which is returned, so that requests already on their way are dropped.
    pub(super) fn overrule(&mut self, slot: u32, plan: Plan, cause: Cause) -> u32 {
        let Unit { control, motion, .. } = &mut self.units[slot as usize];
        let epoch = control.as_mut().map_or(0, |control| {
            let case = self.stage.case(motion);
            control.referee.settle(case);
            control.referee.start_epoch(case);
            control.referee.begin(&plan);
            control.epoch = self.players.next_epoch(control.player);
            control.epoch
        });
        self.set_plan(slot, plan, Pose::default(), cause);
        self.run_client_timers(slot);
        epoch
    }

    pub(super) fn pull_back(&mut self, slot: u32, fault: &Fault, detail: String) {
        self.stand(slot);
        if let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] {
            control.frozen_until_ms =
                self.stage.now_ms + control.referee.freeze_ms(fault, self.stage.case(motion));
        }
        self.send_correction(slot, fault.reason(), detail);
    }

    /// Tells a unit's player, if it has one, where the unit now stands.
    pub(super) fn send_correction(&mut self, slot: u32, reason: Reason, detail: String) {
        let unit = &self.units[slot as usize];
        let Some(control) = &unit.control else { return };
        let correction = Correction {
            unit: unit.id.0,
            epoch: control.epoch,
            position: Some(unit.motion.route().start().into()),
            reason: reason.into(),
            freeze_ms: control.frozen_until_ms.saturating_sub(self.stage.now_ms) as u32,
            detail,
        };
        self.fanout.tell_first(control.player, Kind::Correction(correction));
    }

    /// Tells a player who has just been welcomed what is out of the ordinary about a unit.
    pub(super) fn brief(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        // A Welcome cannot tell of a freeze. The debt behind it stays, and slows the unit instead.
        unit.control.iter_mut().for_each(|control| control.frozen_until_ms = 0);
        if unit.motion.pace() != 1.0 {
            self.send_pace(slot);
        }
    }

    fn send_pace(&mut self, slot: u32) {
        if let Unit { id, control: Some(control), motion, .. } = &self.units[slot as usize] {
            let per_mille = (motion.pace() * 1000.0).round() as u32;
            self.fanout.tell_first(control.player, Kind::Pace(UnitPace { unit: id.0, per_mille }));
        }
    }

    /// Applies a change in the game's multiplier, or in how much debt slows the unit.
    pub(super) fn update_pace(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        // A client's copy is in thousandths, and must be the same number.
        let thousandths =
            |control: &Control| (unit.multiplier * control.ease * 1000.0 + 1e-6).floor() / 1000.0;
        let pace = unit.control.as_deref().map_or(unit.multiplier, thousandths);
        if pace != unit.motion.pace() {
            self.alter(slot, pace, |_| ());
            self.send_pace(slot);
        }
    }

    /// Does whatever has come due for a player's unit, and books a visit for what has not.
    pub(super) fn run_client_timers(&mut self, slot: u32) {
        if self.units[slot as usize].control.is_some() {
            self.force_landing(slot);
            self.lose_momentum(slot);
            self.collect_debt(slot);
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

    /// Slows a unit while it is in debt. A scene that does not enforce writes the debt off.
    fn collect_debt(&mut self, slot: u32) {
        let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] else {
            return;
        };
        let case = self.stage.case(motion);
        let debt = control.referee.debt(case);
        if self.stage.settings.validation == Validation::Enforce {
            control.ease = referee::ease(debt, control.ease, case);
        } else if debt > 0.0 {
            control.referee.set_debt(0.0, case);
        }
        if control.ease < 1.0 {
            self.wheel.wake_by(slot, self.stage.now_ms + DEBT_CHECK_MS);
        }
        self.update_pace(slot);
    }
}
