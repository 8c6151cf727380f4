//! How the server overrules a client: epochs, corrections, and who moves a unit at what pace.

use glam::DVec3;

use super::Scene;
use super::grants::Grants;
use super::unit::{Control, Pose, Unit};
use crate::motion::{Plan, Stride};
use crate::proto::correction::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::unit_control::Mode;
use crate::proto::unit_motion::Cause;
use crate::proto::{Correction, UnitBody, UnitControl, UnitPace};
use crate::referee::{Fault, Referee};
use crate::terrain::Passage;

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
            in_hand: true,
            halted_by_solid: false,
            borrowed: false,
            dashes: Grants::NONE,
            launches: Grants::NONE,
        }));
    }

    /// Where a unit would be, and in what stride, if it stopped dead: on the ground, unless it flies.
    pub(super) fn halted(&self, slot: u32) -> (DVec3, Stride) {
        let (motion, now_ms, ground) =
            (&self.units[slot as usize].motion, self.stage.now_ms, self.stage.ground());
        let mut stride = motion.stride(now_ms, ground);
        let (position, is_jumping) =
            (motion.position(now_ms), self.units[slot as usize].pose.leap.is_some());
        let position = if self.units[slot as usize].pose.is_exact {
            self.character_ground(Some(slot)).halt(&self.units[slot as usize])
        } else {
            let position = if is_jumping { ground.terrain.snap(position) } else { position };
            ground.terrain.settle(position, stride.passage(Passage::Walk))
        };
        stride.land(self.stage.surface_at(position));
        stride.halt();
        stride.set_dash(None);
        stride.set_off(None, false, ground.rules);
        (position, stride)
    }

    /// Stops a unit where it is shown.
    pub(super) fn stand(&mut self, slot: u32) {
        let (position, stride) = self.halted(slot);
        self.overrule(slot, Plan::standing(position, stride), Cause::Server);
    }

    /// A plan to stand at a place that a unit is put on. One that flies goes on flying.
    pub(super) fn placed(&self, slot: u32, position: DVec3) -> Plan {
        let passage =
            if self.units[slot as usize].motion.flies() { Passage::Fly } else { Passage::Walk };
        self.placed_exactly(slot, self.stage.terrain.settle(position, passage))
    }

    /// As [`placed`](Self::placed), at a position that is not to be fitted to the grid.
    pub(super) fn placed_exactly(&self, slot: u32, position: DVec3) -> Plan {
        let mut stride = Stride::placed(self.stage.surface_at(position));
        stride.set_flying(self.units[slot as usize].motion.flies());
        Plan::standing(position, stride)
    }

    /// Fits a plan of the server's to the level's triangles, if an engine may take the unit over from it.
    /// Returns whether its heights are exact.
    fn fit_to_level(&self, slot: u32, plan: &mut Plan, cause: Cause) -> bool {
        let unit = &self.units[slot as usize];
        if unit.control.is_none()
            && unit.pose.is_exact
            && !plan.stride.flies()
            && plan.route.length() == 0.0
        {
            // No engine moves it any more, so it goes back on the grid.
            plan.route = crate::motion::Route::standing(self.open_place(Some(plan.route.start())));
        }
        if self.stage.settings.body.is_none() || unit.control.is_none() {
            return false;
        } else if plan.route.length() > 0.0 {
            return cause == Cause::Forced && unit.tracker().is_some();
        }
        // What the server does with a unit that is on the level already is on the level too.
        if !plan.stride.flies()
            && (cause == Cause::Snap || !unit.pose.is_exact || unit.tracker().is_none())
        {
            let position = plan.route.start();
            let rest = self.character_ground(Some(slot)).rest(position).unwrap_or(position);
            // A client that sends routes must stay on a floor of the grid.
            let suits = unit.tracker().is_some()
                || self.stage.terrain.leads(position, rest, Passage::Walk)
                || !self.stage.terrain.is_open(position);
            plan.route = crate::motion::Route::standing(if suits { rest } else { position });
        }
        true
    }

    /// Puts a unit on a plan of the server's. A player's unit pays for the travel shown so far and
    /// starts a new epoch, so that requests already on their way are dropped.
    pub(super) fn overrule(&mut self, slot: u32, mut plan: Plan, cause: Cause) {
        self.trim_breadcrumbs(slot);
        self.interrupt_errand(slot, cause);
        let is_exact = self.fit_to_level(slot, &mut plan, cause);
        let (start, end) = (plan.route.start(), plan.route.end());
        let unit = &mut self.units[slot as usize];
        plan.stride.lead_to_swim(unit.motion.is_led_to_swim());
        unit.shoved = cause == Cause::Forced;
        let (in_hand, mut changed_hands) = (!unit.is_held(), false);
        if let Some(control) = &mut unit.control {
            let case = self.stage.case(&unit.motion);
            if control.in_hand {
                control.referee.settle(case);
            }
            control.referee.start_epoch(case);
            control.referee.begin(&plan);
            control.epoch = self.players.next_epoch(control.player);
            changed_hands = std::mem::replace(&mut control.in_hand, in_hand) != in_hand;
            if !in_hand {
                control.ease = 1.0;
            }
        }
        // A unit that is shoved does not turn to face the way that it goes.
        let pose = Pose {
            facing: unit.facing(self.stage.now_ms),
            strafing: unit.shoved,
            pitch: unit.pose.pitch,
            is_exact,
            ..Pose::default()
        };
        self.set_plan(slot, plan, pose, cause);
        self.restart_trails(slot, start, end, cause);
        if changed_hands {
            self.send_control(slot, None);
        }
        // Whatever else drives the unit carries on from here.
        self.wheel.wake_by(slot, self.stage.now_ms);
        self.update_pace(slot);
    }

    /// Tells a unit's player who moves it, or else the given mode.
    pub(super) fn send_control(&mut self, slot: u32, mode: Option<Mode>) {
        if let Unit { id, control: Some(control), .. } = &self.units[slot as usize] {
            let mode = mode.unwrap_or(if control.in_hand { Mode::Client } else { Mode::Server });
            let event = UnitControl { unit: id.0, epoch: control.epoch, mode: mode.into() };
            self.fanout.tell_first(control.player, Kind::Control(event));
        }
    }

    pub(super) fn pull_back(&mut self, slot: u32, fault: &Fault, detail: String) {
        self.stand_on_trail(slot);
        if let Unit { control: Some(control), motion, .. } = &mut self.units[slot as usize] {
            control.frozen_until_ms =
                self.stage.now_ms + control.referee.freeze_ms(fault, self.stage.case(motion));
        }
        self.send_correction(slot, fault.reason(), detail);
    }

    /// Tells a unit's player, if it has one, where the unit now stands.
    pub(super) fn send_correction(&mut self, slot: u32, reason: Reason, detail: String) {
        if self.units[slot as usize].control.is_some() {
            self.note_fact(slot, || super::Fact::Correction(reason, detail.clone()));
        }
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

    /// Readies a unit for a new connection. One that the game holds carries on as it is, or else
    /// reconnecting would be a way out of a knock-back.
    pub(super) fn hand_over(&mut self, slot: u32) {
        if !self.units[slot as usize].is_held() {
            self.stand_on_trail(slot);
        }
        if let Some(control) = &mut self.units[slot as usize].control {
            (control.dashes, control.launches) = (Grants::NONE, Grants::NONE);
        }
    }

    /// Tells a player what a Welcome does not say about one of its units.
    pub(super) fn brief(&mut self, slot: u32, is_hero: bool) {
        let unit = &self.units[slot as usize];
        if !is_hero || unit.is_held() || unit.motion.flies() {
            self.send_control(slot, None);
        }
        if self.units[slot as usize].motion.pace() != 1.0 {
            self.send_pace(slot);
        }
        self.send_body(slot);
        if let Some(control) = &mut self.units[slot as usize].control
            && control.in_hand
            && control.frozen_until_ms > self.stage.now_ms
        {
            control.epoch = self.players.next_epoch(control.player);
            self.send_correction(
                slot,
                Reason::TooFast,
                "the unit is still paying for travel on its last connection".into(),
            );
        }
    }

    /// Tells a unit's player of its body, if that is not the scene's.
    pub(super) fn send_body(&mut self, slot: u32) {
        if let Unit { id, control: Some(control), body: Some(own), .. } = &self.units[slot as usize]
            && let Some(body) = &self.stage.settings.body
        {
            let body = Some((&body.changed_by(&own.change())).into());
            self.fanout.tell_first(control.player, Kind::Body(UnitBody { unit: id.0, body }));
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
        if unit.mount.is_some() {
            return;
        }
        // A client's copy is in thousandths, and must be the same number.
        let thousandths =
            |control: &Control| (unit.multiplier * control.ease * 1000.0 + 1e-6).floor() / 1000.0;
        let pace = unit.control.as_deref().map_or(unit.multiplier, thousandths);
        if pace != unit.motion.pace() {
            self.alter(slot, pace, |_| ());
            self.send_pace(slot);
        }
    }
}
