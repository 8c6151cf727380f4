//! Turns the unit's movement into requests, and predicts the effect of each request.

use glam::DVec3;

use super::Pilot;
use crate::motion::{Dash, Intent, Motion, Route, StartState, Way};
use crate::proto::client_frame::Request;
use crate::proto::jump::Phase;
use crate::proto::{Jump, Move, pack_route};

impl Pilot {
    /// Reports the rest of the route that the unit is on.
    pub(super) fn report_onward(&mut self, phase: Option<Phase>, now_ms: u64) {
        let onward = self.ahead(now_ms).into_iter().skip(1);
        self.report(onward, phase, now_ms);
    }

    pub(super) fn report(
        &mut self,
        ahead: impl IntoIterator<Item = DVec3>,
        phase: Option<Phase>,
        now_ms: u64,
    ) {
        let mut points = std::iter::once(self.position(now_ms)).chain(ahead);
        let part: Vec<DVec3> =
            points.by_ref().take(self.environment.rules.max_route_points).collect();
        let terrain = &self.environment.terrain;
        let falling =
            !terrain.is_flat() && !part.windows(2).all(|leg| terrain.is_clear(leg[0], leg[1]));
        let (unit, epoch, route) = (self.unit, self.epoch, pack_route(part).collect());
        let request = match phase.or(self.leap.map(|_| Phase::Redirect)) {
            Some(phase) => Request::Jump(Jump {
                unit,
                epoch,
                phase: phase.into(),
                route,
                rotation: self.rotation(now_ms),
                leap: self.leap,
            }),
            None => {
                let against_wall = self.course.is_some_and(|(_, against_wall)| against_wall);
                Request::Move(Move {
                    unit,
                    epoch,
                    route,
                    trip_distance: self.trip,
                    against_wall,
                    falling,
                    ..Move::default()
                })
            }
        };
        if self.order(request, None, now_ms) {
            self.rest.extend(points);
        }
    }

    /// Queues a request, and predicts what the server will do with it. Returns true if the unit
    /// started on the whole route, and false if the route was cut short or the order ignored.
    pub(super) fn order(&mut self, request: Request, dash: Option<Dash>, now_ms: u64) -> bool {
        self.rest.clear();
        let Some(intent) = Intent::read(&request).filter(|_| self.takes_orders(now_ms)) else {
            return false;
        };
        (self.path_request, self.facing) = (None, self.rotation(now_ms));
        let (position, mut gait_state, ground) =
            (intent.claim.unwrap_or_default(), self.gait_state(now_ms), self.environment.ground());
        // The server does not know the exact curve that the joystick steered. Compute the gait from
        // the reported route as the server will, so that the two agree.
        if let Some((start, shown)) = self.reported.take()
            && let Ok(way) = Way::find(
                shown.route(),
                0.0..0.0,
                (position, intent.is_in_jump()),
                start.passages(now_ms, ground.rules),
                ground,
            )
        {
            gait_state = start;
            way.cover(shown.route(), &mut gait_state, ground);
        }
        let (airborne, pace) = (self.leap.is_some(), self.motion.pace());
        let start_state = StartState {
            position,
            gait_state,
            now_ms,
            airborne,
            pace,
            speed_cap: f64::INFINITY,
            dash,
        };
        let (plan, whole) = intent.plan(start_state, ground, |start, rest, passages| {
            Route::lay(start, rest, passages, ground)
        });
        let start = plan.gait_state;
        self.motion = Motion::new(plan, pace, now_ms, ground);
        self.needs_stop = self.motion.is_moving();
        self.reported = self.course.map(|_| (start, self.motion.clone()));
        self.requests.push_back(request);
        whole
    }
}
