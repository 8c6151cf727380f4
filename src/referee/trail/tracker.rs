//! What the referee knows of a unit that sends trails.

use glam::DVec3;

use super::airtime::Airtime;
use super::clock::TrailClock;
use super::momentum::Momentum;
use super::{Limits, TrailContext};
use crate::motion::{Dash, GaitState};
use crate::physics::Footing;
use crate::referee::Fault;
use crate::terrain::Passage;

/// How much longer than its distance takes a dash can be used.
const DASH_GRACE: f64 = 0.25;
/// Firm ground this near is a better place to be put back on than the very edge.
const NEAR_FIRM: f64 = 2.0;

/// The state of a unit at the end of its last trail.
#[derive(Clone, Debug)]
pub(crate) struct Tracker {
    pub(super) position: DVec3,
    pub(super) footing: Footing,
    pub(super) clock: TrailClock,
    pub(super) airtime: Airtime,
    pub(super) momentum: Momentum,
    /// Where it last stood, unless the server has put it in the air since.
    pub(super) stood: Option<DVec3>,
    /// Where it last stood on firm ground.
    pub(super) firm: DVec3,
    /// How far it has got ahead of its speed since it last stood.
    pub(super) air_lead: f64,
    /// How long its dash has left.
    pub(super) dash_seconds: f64,
    /// Set if the server has put it down for want of a trail, and its client has yet to be told.
    pub(super) timed_out: Option<Fault>,
}

impl Tracker {
    /// For a unit that the server has put somewhere. If that is in the air, it is rescued to `firm`.
    pub(super) fn new(
        position: DVec3,
        since_ms: u64,
        firm: Option<DVec3>,
        flies: bool,
        trail: &TrailContext,
    ) -> Self {
        let footing = match flies {
            true => Footing::Floor { y: position.y, is_firm: false },
            false => trail.course().footing(position, &trail.limits),
        };
        let stands = matches!(footing, Footing::Floor { .. });
        Self {
            position,
            footing,
            clock: TrailClock::new(since_ms, trail.context),
            airtime: Airtime::new(position.y, stands, &trail.limits),
            momentum: Momentum::default(),
            stood: stands.then_some(position),
            firm: firm
                .filter(|_| !matches!(footing, Footing::Floor { is_firm: true, .. }))
                .unwrap_or(position),
            air_lead: 0.0,
            dash_seconds: 0.0,
            timed_out: None,
        }
    }

    /// The end of its last trail.
    pub fn position(&self) -> DVec3 {
        self.position
    }

    /// Whether something holds it up there: a floor, water or flight.
    pub fn stands(&self) -> bool {
        matches!(self.footing, Footing::Floor { .. })
    }

    /// Whether it would be hanging in the air if its client said no more.
    pub fn is_falling(&self) -> bool {
        self.footing == Footing::Air || (!self.stands() && self.clock.has_heard())
    }

    /// What is wrong with staying where it is.
    pub fn silence(&self) -> Fault {
        if self.footing == Footing::Air {
            Fault::Silent
        } else {
            Fault::StandsOnSteep { claim: self.position }
        }
    }

    pub fn firm_ground(&self) -> DVec3 {
        self.firm
    }

    /// When the next trail of a unit that moves is later than any stall explains.
    pub fn overdue_ms(&self, lag_ms: u64) -> u64 {
        self.clock.overdue_ms(lag_ms)
    }

    /// Where to put it back after a fault: where it last stood, unless that would undo a long fall.
    pub fn fallback(&self, limits: &Limits) -> Option<DVec3> {
        let stood = self.stood.filter(|stood| {
            stood.y - self.position.y <= limits.jump_height + limits.body.max_step
        })?;
        Some(if !self.stands() && stood.distance(self.firm) <= NEAR_FIRM {
            self.firm
        } else {
            stood
        })
    }

    /// The height of its fall, if it came down at a y now and that is more than a step.
    pub fn fall_height(&self, y: f64, limits: &Limits) -> Option<f64> {
        let height = self.airtime.peak_y - y;
        (!self.stands() && height > limits.body.max_step).then_some(height)
    }

    pub(super) fn dash(&mut self, dash: Dash, gait_state: &mut GaitState) {
        gait_state.set_dash(Some(dash));
        self.dash_seconds = dash.metres / dash.speed + DASH_GRACE;
    }

    pub(super) fn launch(&mut self, velocity: DVec3, limits: &Limits) {
        self.airtime.launch(self.position.y, velocity.y, limits);
        self.momentum.launch(velocity);
    }

    /// How it may get from cell to cell of the grid, on its way to a y.
    pub(super) fn passage(&self, y: f64, gait_state: &GaitState) -> Passage {
        let is_on_foot = self.stands() && y <= self.position.y;
        gait_state.passage(if is_on_foot {
            Passage::Drop
        } else {
            Passage::Jump { top: y.max(self.position.y) }
        })
    }
}
