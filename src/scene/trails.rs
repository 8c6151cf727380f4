//! What a scene does with a client's trails.

use glam::DVec3;

use super::barriers::Barriers;
use super::characters::CharacterGround;
use super::unit::{Pose, Unit};
use super::{Fact, Scene, Validation};
use crate::motion::{Ballistic, Forecast, Intent, Plan};
use crate::proto::client_frame::Request;
use crate::proto::control::event::Kind;
use crate::proto::correction::Reason;
use crate::proto::unit_motion::Cause;
use crate::proto::{Leap, Stop, Trail, round_to_wire};
use crate::referee::Referee;
use crate::referee::trail::{Boosts, Passed, Report, TrailCase};

impl Scene {
    /// With no slot, for a unit that has the scene's own body.
    pub(super) fn character_ground(&self, slot: Option<u32>) -> CharacterGround<'_> {
        let barriers = Barriers {
            stage: &self.stage,
            obstacles: &self.obstacles,
            zone_index: &self.zone_index,
        };
        CharacterGround::new(slot.map(|slot| &self.units[slot as usize]), barriers)
    }

    /// Has the referee of a player's unit do something that bears on its trails.
    pub(super) fn with_referee<T>(
        &mut self,
        slot: u32,
        act: impl FnOnce(&mut Referee, &TrailCase) -> T,
    ) -> Option<T> {
        let barriers = Barriers {
            stage: &self.stage,
            obstacles: &self.obstacles,
            zone_index: &self.zone_index,
        };
        let unit = &mut self.units[slot as usize];
        let ground = CharacterGround::new(Some(unit), barriers);
        let referee = &mut unit.control.as_mut()?.referee;
        Some(ground.judge(&unit.motion, |trail| act(referee, trail)))
    }

    pub(super) fn take_trail(&mut self, player: u32, trail: &Trail) {
        let Some(slot) = self.obeying(player, trail.unit, trail.epoch) else { return };
        let report = Report::read(trail);
        if let (Ok(report), None) = (&report, self.units[slot as usize].tracker())
            && !self.begin_trails(player, slot, trail, report)
        {
            return;
        }
        self.note_fact(slot, || Fact::Claim(report.ok().map(|report| report.last)));
        self.reveal(player);
        let report = match report {
            Ok(report) => report,
            Err(fault) => {
                self.report_fault(slot, None, &fault);
                return;
            }
        };
        match self.with_referee(slot, |referee, case| referee.judge_trail(&report, case)) {
            Some(Ok(passed)) if self.take_passed(slot, &passed) => {}
            Some(Err(fault)) if self.report_fault(slot, fault.blocked_at(), &fault) => {
                let position = super::requests::onto_map(report.last, self.stage.terrain.bounds());
                self.with_referee(slot, |referee, case| referee.pardon_trail(position, case));
            }
            _ => return,
        }
        self.show_forecast(slot, trail, &report);
    }

    /// Readies a unit for its first trail, or its first after a route. Returns whether its epoch still holds.
    fn begin_trails(&mut self, player: u32, slot: u32, trail: &Trail, report: &Report) -> bool {
        let unit = &self.units[slot as usize];
        if unit.motion.route().length() > 0.0 || unit.pose.leap.is_some() || unit.errand.is_some() {
            // The first point says where it left that route.
            let position = report.points().next().map(|(point, _)| point.into());
            let stop = Request::Stop(Stop {
                unit: trail.unit,
                epoch: trail.epoch,
                position,
                ..Stop::default()
            });
            Intent::read(&stop).into_iter().for_each(|intent| self.steer(player, &intent));
        }
        let (unit, ground) = (&self.units[slot as usize], self.character_ground(Some(slot)));
        let position = unit.motion.position(self.stage.now_ms);
        let is_placed = unit.pose.is_exact || unit.motion.flies();
        let position = if is_placed { position } else { ground.rest(position).unwrap_or(position) };
        let placed_ms = unit.motion.since_ms() as u64;
        let holds = self.obeying(player, trail.unit, trail.epoch).is_some();
        if holds {
            self.with_referee(slot, |referee, case| {
                referee.start_tracking(position, placed_ms, false, case)
            });
        }
        holds
    }

    /// Acts on what a unit has passed. Returns whether its client still moves it from there.
    fn take_passed(&mut self, slot: u32, passed: &Passed) -> bool {
        if self.bump_on_trail(slot, &passed.route) {
            return false;
        }
        self.survey_trail(slot, &passed.route);
        for &(position, height) in &passed.landings {
            self.note_landing(slot, position, height);
        }
        if passed.is_lost
            && let Some(place) = self.rescue(slot)
        {
            self.overrule(slot, self.placed_exactly(slot, place), Cause::Snap);
            self.send_correction(slot, Reason::Teleport, "the unit fell out of the world".into());
        }
        !passed.is_lost
    }

    /// The server has put a unit on a route from `start` to `end`. If it sends trails, they go on from there.
    pub(super) fn restart_trails(&mut self, slot: u32, start: DVec3, end: DVec3, cause: Cause) {
        if self.units[slot as usize].tracker().is_some() {
            if cause != Cause::Snap && !self.units[slot as usize].motion.flies() {
                self.end_fall(slot, start);
            }
            let now_ms = self.stage.now_ms;
            self.with_referee(slot, |referee, case| {
                referee.start_tracking(end, now_ms, cause != Cause::Snap, case)
            });
        }
    }

    /// A fall that something other than a trail cuts short is still a fall.
    pub(super) fn end_fall(&mut self, slot: u32, position: DVec3) {
        let limits = || self.character_ground(Some(slot)).limits;
        let tracker = self.units[slot as usize].tracker();
        if let Some(height) = tracker.and_then(|tracker| tracker.fall_height(position.y, &limits()))
        {
            self.note_landing(slot, position, height);
        }
    }

    fn note_landing(&mut self, slot: u32, position: DVec3, height: f64) {
        let gait = self.units[slot as usize].control.as_ref().map(|control| control.referee.gait());
        self.emit_with(slot, Kind::Landed, |event| {
            (event.position, event.height) = (Some(position.into()), height);
            event.set_gait(gait.unwrap_or_default());
        });
    }

    /// Tells the game that a unit has nothing below it, and returns the firm ground to put it back on.
    fn rescue(&mut self, slot: u32) -> Option<DVec3> {
        let tracker = self.units[slot as usize].tracker()?;
        let (position, firm) = (tracker.position(), tracker.firm_ground());
        self.emit_with(slot, Kind::LeftWorld, |event| event.position = Some(position.into()));
        let ground = self.character_ground(Some(slot));
        let rest = ground.rest(round_to_wire(firm)).filter(|&rest| !ground.is_barred(rest));
        Some(rest.unwrap_or_else(|| self.open_place(Some(firm))))
    }

    /// The last place that a unit's trails have shown to be good, if its client moves it by those.
    fn fallback(&mut self, slot: u32) -> Option<DVec3> {
        let (unit, ground) = (&self.units[slot as usize], self.character_ground(Some(slot)));
        let tracker = unit.tracker().filter(|_| unit.is_client_driven())?;
        let stood = tracker.fallback(&ground.limits).filter(|&place| !ground.is_barred(place));
        let place = round_to_wire(stood.unwrap_or(tracker.position()));
        if unit.motion.flies() {
            Some(place)
        } else {
            ground.rest(place).or_else(|| self.rescue(slot))
        }
    }

    /// As [`stand`](Self::stand), for a stop that a client can bring about whenever it likes. A forecast is
    /// only that client's word, so it does not count.
    pub(super) fn stand_on_trail(&mut self, slot: u32) {
        match self.fallback(slot) {
            Some(place) => self.overrule(slot, self.placed_exactly(slot, place), Cause::Server),
            None => self.stand(slot),
        }
    }

    fn show_forecast(&mut self, slot: u32, trail: &Trail, report: &Report) {
        let Unit { control: Some(control), multiplier, .. } = &mut self.units[slot as usize] else {
            return;
        };
        let boosts = Boosts {
            dash: control.take_dash(trail.dash, *multiplier, &self.stage),
            launch: control.launches.take(trail.launch, &self.stage),
        };
        let plan = self.with_referee(slot, |referee, case| referee.forecast(report, boosts, case));
        let Some(plan) = plan.flatten() else { return };
        // A released client knows that a unit is in the air by its Leap.
        let ballistic = plan.forecast.as_ref().and_then(|forecast| forecast.ballistic);
        let is_airborne = |ballistic: &Ballistic| {
            ballistic.gravity > 0.0
                || self.units[slot as usize].tracker().is_some_and(|tracker| !tracker.stands())
        };
        let leap =
            ballistic.filter(is_airborne).map(crate::proto::Ballistic::from).map(|wire| Leap {
                vertical_speed: wire.vertical_speed,
                remaining_ms: wire.duration_ms,
                ..Leap::default()
            });
        let pose = Pose {
            facing: (trail.rotation.unwrap_or_default() % 360) as u16,
            strafing: trail.rotation.is_some(),
            pitch: trail.pitch as i8,
            leap,
            is_exact: true,
            ..Pose::default()
        };
        self.set_plan(slot, plan, pose, Cause::Client);
        self.run_client_timers(slot);
    }

    /// Deals with a unit that was moving or falling, and whose trails have stopped coming.
    pub(super) fn await_trail(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        let (Some(control), Some(tracker)) = (&unit.control, unit.tracker()) else { return };
        let is_guessed = unit.motion.forecast().is_some_and(|forecast| {
            forecast.ballistic.is_some() || unit.motion.route().length() > 0.0
        });
        let (is_falling, position) = (tracker.is_falling(), round_to_wire(tracker.position()));
        let fault = tracker.silence();
        let due_ms = tracker
            .overdue_ms(self.stage.lag_ms())
            .max(control.frozen_until_ms + self.stage.lag_ms());
        if !(is_guessed || is_falling) || !self.is_due(slot, due_ms) {
            return;
        }
        let is_enforced = self.stage.settings.validation == Validation::Enforce && !self.is_trial();
        let landing = (is_falling && is_enforced).then(|| self.fallback(slot)).flatten();
        if !is_guessed && landing.is_none() {
            return;
        }
        // It goes back to a place that is known, and keeps its epoch for any trail that is only late.
        let (unit, now_ms) = (&self.units[slot as usize], self.stage.now_ms);
        let mut plan = Plan::standing(
            landing.unwrap_or(position),
            unit.motion.stride(now_ms, self.stage.ground()),
        );
        plan.forecast = Some(Box::new(Forecast { start_ms: now_ms, speed: 0.0, ballistic: None }));
        if let Some(control) =
            self.units[slot as usize].control.as_mut().filter(|_| landing.is_some())
        {
            control.referee.begin(&plan);
        }
        self.set_plan(
            slot,
            plan,
            Pose { leap: None, ..self.units[slot as usize].pose },
            Cause::Client,
        );
        if let Some(place) = landing {
            self.restart_trails(slot, place, place, Cause::Server);
            self.with_referee(slot, |referee, _| referee.time_out(fault));
        }
    }
}
