//! Follows a unit along its trails, piece by piece.

use glam::{DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::airtime::Airtime;
use super::clock::TrailClock;
use super::course::Course;
use super::momentum::Momentum;
use super::{Limits, TrailCase};
use crate::motion::{Cost, Dash, Route, Stride};
use crate::physics::Footing;
use crate::referee::Fault;
use crate::terrain::{Passage, Surface, between, ground_distance};

/// The longest line between two points of a trail.
const MAX_LEG: f64 = 100.0;
/// The most height in one piece of a line.
const MAX_PIECE_HEIGHT: f64 = 2.0;
/// How far a unit in the air may get ahead of its speed, by the trail's own times.
const MAX_AIR_LEAD: f64 = 1.0;
/// How much longer than its distance takes a dash can be used.
const DASH_GRACE: f64 = 0.25;
/// Firm ground this near is a better place to be put back on than the very edge.
const NEAR_FIRM: f64 = 2.0;

/// What has been found along one trail.
pub(crate) struct Passed {
    /// The way that the unit came, measured in all three dimensions.
    pub route: Route,
    /// Where it landed, and from what height.
    pub landings: SmallVec<[(DVec3, f64); 1]>,
    /// Whether it has fallen out of the world, at the route's end.
    pub is_lost: bool,
    pub(super) cost: Cost,
    pub(super) left_ground: bool,
}

/// The state of a unit at the end of its last trail.
#[derive(Clone, Debug)]
pub(crate) struct Tracker {
    pub(super) position: DVec3,
    pub(super) footing: Footing,
    pub(super) clock: TrailClock,
    pub(super) airtime: Airtime,
    pub(super) momentum: Momentum,
    /// Where it last stood, unless the server has put it in the air since.
    stood: Option<DVec3>,
    /// Where it last stood on firm ground.
    firm: DVec3,
    /// How far it has got ahead of its speed since it last stood.
    air_lead: f64,
    /// How long its dash has left.
    dash_seconds: f64,
}

impl Tracker {
    /// For a unit that the server has put somewhere. If that is in the air, it is rescued to `firm`.
    pub(super) fn new(
        position: DVec3,
        since_ms: u64,
        firm: Option<DVec3>,
        flies: bool,
        trail: &TrailCase,
    ) -> Self {
        let footing = match flies {
            true => Footing::Floor { y: position.y, is_firm: false },
            false => trail.course().footing(position, &trail.limits),
        };
        let stands = matches!(footing, Footing::Floor { .. });
        Self {
            position,
            footing,
            clock: TrailClock::new(since_ms, trail.case),
            airtime: Airtime::new(position.y, stands, &trail.limits),
            momentum: Momentum::default(),
            stood: stands.then_some(position),
            firm: firm
                .filter(|_| !matches!(footing, Footing::Floor { is_firm: true, .. }))
                .unwrap_or(position),
            air_lead: 0.0,
            dash_seconds: 0.0,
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

    pub(super) fn dash(&mut self, dash: Dash, stride: &mut Stride) {
        stride.set_dash(Some(dash));
        self.dash_seconds = dash.metres / dash.speed + DASH_GRACE;
    }

    pub(super) fn launch(&mut self, velocity: DVec3, limits: &Limits) {
        self.airtime.launch(self.position.y, velocity.y, limits);
        self.momentum.launch(velocity);
    }

    /// How it may get from cell to cell of the grid, on its way to a y.
    pub(super) fn passage(&self, y: f64, stride: &Stride) -> Passage {
        let is_on_foot = self.stands() && y <= self.position.y;
        stride.passage(if is_on_foot {
            Passage::Drop
        } else {
            Passage::Jump { top: y.max(self.position.y) }
        })
    }
}

/// One trail being followed.
pub(super) struct Walk<'a> {
    pub tracker: Tracker,
    pub stride: Stride,
    pub passed: Passed,
    /// The best speed and the best multiplier that the client may believe that it has.
    told: (f64, f64),
    trail: &'a TrailCase<'a>,
    course: Course<'a>,
}

impl<'a> Walk<'a> {
    pub fn new(
        tracker: Tracker,
        stride: Stride,
        told: (f64, f64),
        trail: &'a TrailCase<'a>,
    ) -> Self {
        let passed = Passed {
            route: Route::measured(tracker.position, [], true),
            landings: SmallVec::new(),
            is_lost: false,
            cost: Cost::default(),
            left_ground: !tracker.stands(),
        };
        Self { tracker, stride, passed, told, trail, course: trail.course() }
    }

    /// Goes to a trail's next point.
    pub fn leg(&mut self, to: DVec3, seconds: f64) -> Result<(), Fault> {
        let from = self.tracker.position;
        if from.distance(to) > MAX_LEG {
            return Err(Fault::LongLeg { claim: to, metres: from.distance(to) });
        }
        let across = ground_distance(from, to) / self.course.spacing(&self.trail.limits);
        let pieces = across.max((to.y - from.y).abs() / MAX_PIECE_HEIGHT).ceil().max(1.0);
        for piece in 1..=pieces as u32 {
            if !self.passed.is_lost {
                self.piece(between(from, to, f64::from(piece) / pieces), seconds / pieces)?;
            }
        }
        self.passed.route.extend([self.tracker.position]);
        Ok(())
    }

    fn piece(&mut self, to: DVec3, seconds: f64) -> Result<(), Fault> {
        let (from, limits) = (self.tracker.position, &self.trail.limits);
        let passage = self.tracker.passage(to.y, &self.stride);
        let (to, footing) = self.course.pass(from, to, passage, limits)?;
        if let Some(fraction) = (self.trail.barrier)(from, to) {
            return Err(Fault::ThroughObstacle { claim: from.lerp(to, fraction) });
        }
        if self.stride.flies() {
            self.passed.cost +=
                self.stride.travel(from.distance(to), None, self.trail.case.ground.rules);
            self.tracker.stood = Some(to);
        } else {
            self.check_height(to, footing, seconds)?;
            self.charge(to, footing, seconds)?;
            self.set_foot(to, footing);
        }
        self.tracker.position = to;
        self.tracker.dash_seconds -= seconds;
        if self.tracker.dash_seconds <= 0.0 {
            self.stride.set_dash(None);
        }
        self.passed.is_lost = self.course.has_lost(to);
        Ok(())
    }

    fn check_height(&mut self, to: DVec3, footing: Footing, seconds: f64) -> Result<(), Fault> {
        let (tracker, limits) = (&mut self.tracker, &self.trail.limits);
        let steep = [footing, tracker.footing].into_iter().find_map(Footing::steep_normal);
        // Many games switch gravity off for a dash. And a unit that stands at both ends did not fall.
        let is_held_up = self.stride.dash().is_some()
            || (tracker.stands() && matches!(footing, Footing::Floor { .. }));
        if is_held_up {
            tracker.airtime.wait(seconds, limits);
        } else {
            tracker.airtime.pass(seconds, steep, limits);
        }
        tracker.airtime.reach(to, tracker.position.y, limits)
    }

    fn charge(&mut self, to: DVec3, footing: Footing, seconds: f64) -> Result<(), Fault> {
        let (tracker, limits, rules) =
            (&mut self.tracker, &self.trail.limits, self.trail.case.ground.rules);
        let (step, gravity) = (to - tracker.position, limits.body.gravity);
        if let Some(normal) = [footing, tracker.footing].into_iter().find_map(Footing::steep_normal)
            && to.y < tracker.airtime.stood_y
        {
            let free_fall_speed = (2.0 * gravity * (tracker.airtime.peak_y - to.y)).sqrt();
            tracker.momentum.slide(-step.y, seconds, normal, free_fall_speed);
        }
        let across = tracker.momentum.own_distance(step.xz(), seconds);
        let stands = matches!(footing, Footing::Floor { .. });
        let surface = stands.then(|| self.course.surface(to));
        // Rising is free as far as a jump or a slope explains it, which in water they do not.
        let metres =
            if tracker.stands() && surface.is_some_and(|surface| surface.has(Surface::DEEP)) {
                across.max(step.y)
            } else {
                across.max((step.y - tracker.airtime.rise_speed(limits) * seconds) / 2.0)
            };
        let speed_before = self.stride.speed(rules);
        let cost = self.stride.travel(metres, surface, rules);
        self.passed.cost += cost;

        if stands && tracker.stands() {
            tracker.momentum.brake(gravity * seconds);
            tracker.air_lead = 0.0;
            return Ok(());
        }
        // The account goes by real time, and would let a client squeeze a long glide into the time of a jump.
        let speed = self.told.0.max(speed_before.max(self.stride.speed(rules)) * self.told.1);
        tracker.air_lead = (tracker.air_lead + cost.metres - speed * seconds).max(0.0);
        if tracker.air_lead > MAX_AIR_LEAD {
            return Err(Fault::AirSpeed { claim: to, lead: tracker.air_lead, speed });
        }
        Ok(())
    }

    fn set_foot(&mut self, to: DVec3, footing: Footing) {
        let (tracker, limits) = (&mut self.tracker, &self.trail.limits);
        if let Footing::Floor { y, is_firm } = footing {
            self.passed.landings.extend(tracker.fall_height(y, limits).map(|height| (to, height)));
            tracker.airtime.stand(y, limits);
            (tracker.stood, tracker.air_lead) = (Some(to), 0.0);
            if is_firm {
                tracker.firm = to;
            }
        } else {
            self.passed.left_ground = true;
        }
        tracker.footing = footing;
    }
}
