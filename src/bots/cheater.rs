//! A player who tries to cover more ground than it may.

use std::sync::Arc;

use fastrand::Rng;
use glam::{DVec3, Vec3Swizzles};

use super::{Action, Cheat, any_direction, clear_line};
use crate::motion::{GaitState, Ground, Motion, Plan, Route, Rules};
use crate::proto::client_frame::Request;
use crate::proto::jump::Phase;
use crate::proto::scene_event::Kind;
use crate::proto::{
    Jump, Move, ServerFrame, Steer, Stop, Welcome, heading, pack_route, round_to_wire,
};
use crate::terrain::{Surface, Terrain, lift};

const REPORT_MS: u64 = 250;
const LEG: f64 = 30.0;

/// Runs from one random straight line to the next. It gains by running its own clock fast.
#[derive(Debug)]
pub(super) struct Cheater {
    cheat: Cheat,
    unit: u32,
    epoch: u32,
    terrain: Arc<Terrain>,
    rules: Rules,
    rng: Rng,
    motion: Motion,
    clock_ms: f64,
    /// These are on the real clock.
    acted_ms: u64,
    born_ms: u64,
    report_ms: u64,
    frozen_until_ms: u64,
    /// How far its clock will jump forward at the next report.
    leap_ms: f64,
}

impl Cheater {
    pub fn new(
        cheat: Cheat,
        welcome: &Welcome,
        terrain: Arc<Terrain>,
        rng: Rng,
        now_ms: u64,
    ) -> Self {
        let mut rules = welcome.rules.as_ref().map(Rules::from).unwrap_or_default();
        if matches!(cheat, Cheat::RideShore | Cheat::AirJump | Cheat::JumpChain) {
            rules.swim_speed = rules.sprint_speed;
        }
        let position = welcome.position.unwrap_or_default().into();
        let plan = Plan::standing(position, GaitState::placed(terrain.surface_at(position)));
        let motion = Motion::new(plan, 1.0, 0, Ground { terrain: &terrain, rules: &rules });
        let (unit, epoch) = (welcome.unit, welcome.epoch);
        let mut cheater = Self {
            cheat,
            unit,
            epoch,
            terrain,
            rules,
            rng,
            motion,
            clock_ms: 0.0,
            acted_ms: now_ms,
            born_ms: now_ms,
            report_ms: 0,
            frozen_until_ms: 0,
            leap_ms: 0.0,
        };
        cheater.plan_leap();
        cheater
    }

    /// Plans a jump of the clock that gains slightly less than `correction_limit`, so that it causes no correction.
    fn plan_leap(&mut self) {
        if matches!(self.cheat, Cheat::Reconnect | Cheat::ProvokePullBacks) {
            self.leap_ms = 950.0 * self.rules.correction_limit / self.rules.run_speed;
        }
    }

    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        for event in frame.events.iter().filter_map(|event| event.kind.as_ref()) {
            let ground = Ground { terrain: &self.terrain, rules: &self.rules };
            match event {
                Kind::Correction(correction) if correction.unit == self.unit => {
                    let position = correction.position.unwrap_or_default().into();
                    let plan = Plan::standing(
                        position,
                        GaitState::placed(self.terrain.surface_at(position)),
                    );
                    self.motion =
                        Motion::new(plan, self.motion.pace(), self.clock_ms as u64, ground);
                    self.epoch = correction.epoch;
                    if self.cheat != Cheat::IgnoreEpochs {
                        self.frozen_until_ms = now_ms + u64::from(correction.freeze_ms);
                    }
                    self.plan_leap();
                }
                Kind::Pace(pace) if pace.unit == self.unit => {
                    let least = if self.cheat == Cheat::IgnoreSlows { 1.0 } else { 0.0 };
                    self.motion.alter(
                        self.clock_ms as u64,
                        (f64::from(pace.per_mille) / 1000.0).max(least),
                        ground,
                        |_| (),
                    );
                }
                _ => {}
            }
        }
    }

    /// How fast its clock runs at a time, and whether it reports then.
    fn haste(&self, now_ms: u64) -> (f64, bool) {
        let lag_ms = self.rules.max_lag_ms;
        match (self.cheat, (now_ms - self.born_ms) % (2 * lag_ms)) {
            (Cheat::Speed(factor), _) => (factor, true),
            (Cheat::Shuttle | Cheat::HopFlood | Cheat::MixedRequests | Cheat::IgnoreEpochs, _) => {
                (1.3, true)
            }
            // The server shows its unit walking on, while it really stands at its last claim.
            (Cheat::Rewind, into_ms) if into_ms < lag_ms * 9 / 10 => (0.0, false),
            (Cheat::Rewind, _) => (2.0, true),
            (Cheat::LagSwitch, _) if (now_ms - self.born_ms) % (lag_ms * 11 / 10) < lag_ms => {
                (0.0, true)
            }
            (Cheat::LagSwitch, _) => (14.0, true),
            _ => (1.0, true),
        }
    }

    pub fn act(&mut self, now_ms: u64, actions: &mut Vec<Action>) {
        let elapsed_ms = now_ms - std::mem::replace(&mut self.acted_ms, now_ms);
        if now_ms < self.frozen_until_ms {
            return;
        }
        let (haste, reports) = self.haste(now_ms);
        if self.cheat == Cheat::LagSwitch && haste > 0.0 {
            // It has been standing with no route, and its claims must lie on one.
            self.report(haste, actions);
        }
        let steps = if self.cheat == Cheat::HopFlood { 6 } else { 1 };
        let mut left_ms = elapsed_ms as f64 * haste
            + if self.motion.is_moving() { std::mem::take(&mut self.leap_ms) } else { 0.0 };
        let step_ms = left_ms / f64::from(steps);
        // A turn is always reported, so the way between two claims is straight. The limit on iterations is for a cheater
        // that has walls on all sides.
        for _ in 0..steps + 8 {
            let to_turn_ms = self
                .motion
                .stretch_ends_ms()
                .map_or(f64::INFINITY, |ends_ms| ends_ms.ceil() - self.clock_ms);
            let spent_ms = left_ms.min(step_ms).min(to_turn_ms);
            (self.clock_ms, left_ms) = (self.clock_ms + spent_ms, left_ms - spent_ms);
            self.motion.catch_up(
                self.clock_ms as u64,
                Ground { terrain: &self.terrain, rules: &self.rules },
                |_| (),
            );
            let turns = !self.motion.is_moving();
            if turns {
                self.turn();
            }
            if reports && (turns || steps > 1 || haste > 5.0 || now_ms >= self.report_ms) {
                self.report_ms = now_ms + REPORT_MS;
                self.report(haste, actions);
            }
            if left_ms < 1e-6 {
                break;
            }
        }
        let age_ms = now_ms - self.born_ms;
        if self.cheat == Cheat::Reconnect && age_ms > 1000 {
            actions.push(Action::Reconnect);
        } else if self.cheat == Cheat::ProvokePullBacks && age_ms % 3000 < elapsed_ms {
            actions.push(Action::Send(self.a_move(&[DVec3::splat(-100.0)], self.epoch)));
        }
    }

    fn turn(&mut self) {
        let (ground, clock_ms) =
            (Ground { terrain: &self.terrain, rules: &self.rules }, self.clock_ms as u64);
        let (before, from) = (self.motion.route().start(), self.motion.route().end());
        let to = match self.cheat {
            Cheat::Shuttle if before != from && self.rng.u8(..20) > 0 => before,
            Cheat::Shuttle => clear_line(from, 4.0, &self.terrain, &mut self.rng),
            Cheat::ClipWalls => {
                round_to_wire(from + lift(any_direction(&mut self.rng), 0.0) * LEG * self.rng.f64())
            }
            _ => clear_line(from, LEG, &self.terrain, &mut self.rng),
        };
        let plan = Plan::new(Route::new(from, [to]), self.motion.gait_state(clock_ms, ground));
        self.motion = Motion::new(plan, self.motion.pace(), clock_ms, ground);
    }

    /// A Move with `against_wall` set, so that the unit keeps its sprint even if it does not move.
    fn a_move(&self, points: &[DVec3], epoch: u32) -> Request {
        let route = pack_route(points.iter().copied()).collect();
        Request::Move(Move { unit: self.unit, epoch, route, against_wall: true, ..Move::default() })
    }

    fn report(&mut self, haste: f64, actions: &mut Vec<Action>) {
        let (unit, epoch, route) = (self.unit, self.epoch, self.motion.route());
        let (start, here, goal) = (
            route.start(),
            self.terrain.snap(self.motion.position(self.clock_ms as u64)),
            route.end(),
        );
        let jump = |phase: Phase| {
            Request::Jump(Jump {
                unit,
                epoch,
                phase: phase.into(),
                route: pack_route([here, goal]).collect(),
                ..Jump::default()
            })
        };
        let (position, ahead) = (Some(here.into()), (goal - here).xz());
        let mut send = |request| actions.push(Action::Send(request));
        match self.cheat {
            Cheat::Shuttle => send(self.a_move(&[here, goal, start, goal, start], epoch)),
            Cheat::HopFlood => send(self.a_move(&[here], epoch)),
            Cheat::LagSwitch if haste == 0.0 => send(self.a_move(&[here], epoch)),

            Cheat::IgnoreEpochs => [epoch, epoch + 1]
                .into_iter()
                .for_each(|epoch| send(self.a_move(&[here, goal], epoch))),
            Cheat::AirJump => send(jump(Phase::Start)),
            Cheat::JumpChain => [Phase::Land, Phase::Start].map(jump).into_iter().for_each(send),
            Cheat::MixedRequests => {
                if self.rng.u8(..8) == 0 {
                    send(Request::Stop(Stop { unit, epoch, position, ..Stop::default() }));
                }
                send(match self.rng.u8(..4) {
                    0 => Request::Steer(Steer {
                        unit,
                        epoch,
                        position,
                        heading: heading(ahead),
                        hold_ms: 1,
                    }),
                    1 => jump(Phase::Redirect),
                    2 => jump(Phase::Land),
                    _ => self.a_move(&[here, goal], epoch),
                });
            }
            Cheat::RideShore => {
                let aside = lift(ahead.normalize_or_zero().perp(), 0.0) * 0.95;
                let is_dry = |aside: &DVec3| {
                    !self.terrain.surface_at(here + *aside).has(Surface::DEEP | Surface::BLOCKED)
                };
                let aside =
                    [DVec3::ZERO, aside, -aside].into_iter().find(is_dry).unwrap_or_default();
                send(self.a_move(&[here, here + aside, goal + aside], epoch));
            }
            _ => send(self.a_move(&[here, goal], epoch)),
        }
    }
}
