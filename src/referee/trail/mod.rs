//! Judges trails: the ways that characters which an engine moves have been. docs/engines.md gives the rules.

mod airtime;
mod clock;
mod course;
mod forecast;
mod limits;
mod momentum;
mod report;
mod tracker;
mod walk;

use glam::DVec3;

use super::{Case, Fault, Referee};
use crate::motion::{Dash, Plan, Route};
use crate::physics::Level;
use course::Course;
pub(crate) use limits::Limits;
pub(crate) use report::Report;
pub(crate) use tracker::Tracker;
pub(crate) use walk::Passed;
use walk::Walk;

/// The circumstances of a ruling on a trail.
pub(crate) struct TrailCase<'a> {
    pub case: Case<'a>,
    /// `None` in a scene with no body, where trails are judged on the grid.
    pub level: Option<Level<'a>>,
    pub limits: Limits,
    /// If not, a unit is shown to move just as its client says.
    pub is_enforced: bool,
    /// The fraction of a line at which it meets a door, a building or a wall that has no triangles.
    pub barrier: &'a dyn Fn(DVec3, DVec3) -> Option<f64>,
}

impl<'a> TrailCase<'a> {
    fn course(&self) -> Course<'a> {
        Course::new(self.level, self.case.ground)
    }
}

/// What a client starts to use at the end of a trail, if the game has granted it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Boosts {
    pub dash: Option<Dash>,
    pub launch: Option<DVec3>,
}

impl Referee {
    /// The unit's state, if its last request was a trail.
    pub fn tracker(&self) -> Option<&Tracker> {
        self.tracker.as_deref()
    }

    /// The gait at the end of its last trail.
    pub fn gait(&self) -> crate::proto::Gait {
        self.stride.gait()
    }

    /// Has the next trail start from where the unit has been since a time. One that was `carried` there, and
    /// not teleported, can still be rescued to the ground that it last stood on.
    pub fn start_tracking(
        &mut self,
        position: DVec3,
        since_ms: u64,
        carried: bool,
        trail: &TrailCase,
    ) {
        let firm = self.tracker().filter(|_| carried).map(Tracker::firm_ground);
        self.tracker =
            Some(Box::new(Tracker::new(position, since_ms, firm, self.stride.flies(), trail)));
    }

    /// Has the next trail corrected, whatever it says. A correction that was sent now could be followed by a
    /// second, for the trails that the same stall goes on holding back.
    pub fn time_out(&mut self, fault: Fault) {
        if let Some(tracker) = &mut self.tracker {
            tracker.timed_out = Some(fault);
        }
    }

    pub fn stop_tracking(&mut self) {
        self.tracker = None;
    }

    /// Rules on a trail, and charges for it if it stands. One that does not changes nothing.
    pub fn judge_trail(&mut self, report: &Report, trail: &TrailCase) -> Result<Passed, Fault> {
        let case = trail.case;
        let mut tracker = self.tracker().cloned().ok_or(Fault::Malformed)?;
        if let Some(fault) = tracker.timed_out {
            return Err(fault);
        }
        tracker.clock.hear(report.elapsed_ms(), case)?;
        let told = (self.account.top_speed(), self.account.top_multiplier(case.now_ms));
        let (mut walk, most_seconds) =
            (Walk::new(tracker, self.stride, told, trail), self.account.most_seconds(case));
        walk.stride.set_off(None, false, case.ground.rules);
        for (point, seconds) in report.points() {
            walk.leg(point, seconds)?;
            // The account is about to refuse it, so there is no need to look at the rest.
            if walk.passed.cost.seconds > most_seconds {
                break;
            }
        }
        let Walk { tracker, stride, passed, .. } = walk;
        if passed.left_ground {
            tracker.clock.check_punctual(case)?;
        }
        let spending = self.account.spend(passed.cost, stride.speed(case.ground.rules), case);
        spending.map_err(|overdraft| Fault::TooFast {
            claim: tracker.position,
            travel: passed.cost.metres,
            overdraft,
        })?;
        self.burst.add(passed.cost, case);
        (self.route, self.stride) = (Route::standing(tracker.position), stride);
        self.tracker = Some(Box::new(tracker));
        Ok(passed)
    }

    /// Lets a trail stand that broke the rules, and goes on from its end.
    pub fn pardon_trail(&mut self, position: DVec3, trail: &TrailCase) {
        self.pardon(trail.case);
        self.route = Route::standing(position);
        self.start_tracking(position, trail.case.now_ms, true, trail);
    }

    /// Starts whatever the last trail's `boosts` are, and returns how to show the unit until the next one.
    pub fn forecast(&mut self, report: &Report, boosts: Boosts, trail: &TrailCase) -> Option<Plan> {
        let (tracker, stride) = (self.tracker.as_deref_mut()?, &mut self.stride);
        if let Some(dash) = boosts.dash {
            tracker.dash(dash, stride);
        }
        if let Some(velocity) = boosts.launch {
            tracker.launch(velocity, &trail.limits);
        }
        stride.lead_to_swim(trail.case.shown.is_led_to_swim());
        if report.velocity == DVec3::ZERO && report.gravity == 0.0 {
            stride.halt();
        }
        let own_speed = stride.speed(trail.case.ground.rules) * trail.case.shown.pace();
        Some(tracker.forecast(report, *stride, own_speed.max(self.account.top_speed()), trail))
    }
}
