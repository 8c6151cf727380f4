//! Moves one of the player's units at once, and reports that in as few requests as will do.

mod frames;
mod report;
mod riding;
mod state;
mod stick;
mod sync;

use std::collections::VecDeque;
use std::sync::Arc;

use glam::{DVec2, DVec3};

use crate::motion::{Dash, GaitState, Ground, Motion, Plan, Route, Rules};
use crate::proto::client_frame::Request;
use crate::proto::jump::Phase;
use crate::proto::{
    DashGrant, GoTo, Leap, Move, Steer, Stop, Welcome, centimetres, metres, pack_route,
};
use crate::terrain::{Passage, Terrain, lift};

/// How long a unit stands at its route's end before the pilot calls it a stop. The server would wait
/// for `max_lag` to open a portal, and the two clocks could disagree on whether the sprint is over.
const LINGER_MS: f64 = 250.0;
/// The most requests waiting for [`Pilot::poll`]. Beyond it, orders are ignored.
const MAX_REQUESTS: usize = 256;

/// The terrain and the rules, apart from the pilot so that they can be lent while it changes.
#[derive(Clone, Debug)]
struct Environment {
    terrain: Arc<Terrain>,
    rules: Rules,
}

impl Environment {
    fn ground(&self) -> Ground<'_> {
        Ground { terrain: &self.terrain, rules: &self.rules }
    }
}

/// How far a GoTo has got.
#[derive(Clone, Copy, Debug, PartialEq)]
enum PathRequest {
    Pending,
    /// The server's routes for the unit are its own, on a trip of this length.
    Found(f64),
}

/// Predicts one unit with the server's own movement code.
///
/// Times are milliseconds on any clock that never goes back. Give it every frame through
/// [`hear`](Self::hear), and on each frame of the game send whatever [`poll`](Self::poll) returns.
/// Orders are ignored while the unit is frozen or the server moves it, and if a number is not finite.
#[derive(Clone, Debug)]
pub struct Pilot {
    unit: u32,
    epoch: u32,
    environment: Environment,
    /// What the unit really does.
    motion: Motion,
    /// Under a joystick, what the server was last told: the gait state that the unit set off in, and
    /// how it would be moving had it kept to that route.
    reported: Option<(GaitState, Motion)>,
    /// The joystick's course, and whether it is against a wall.
    course: Option<(DVec2, bool)>,
    /// The points of a long path that did not fit in the last request.
    rest: Vec<DVec3>,
    /// The length of a clicked trip in centimetres, or 0.
    trip: u32,
    /// The spans that each building in view blocks.
    buildings: Arc<rustc_hash::FxHashMap<u32, Vec<u64>>>,
    path_request: Option<PathRequest>,
    /// The id of the last GoTo.
    path_id: u32,
    leap: Option<Leap>,
    grant: Option<(DashGrant, u64)>,
    frozen_until_ms: u64,
    is_client_controlled: bool,
    /// Whether the unit has set off since it last said where it stood.
    needs_stop: bool,
    /// Where it faces while it has no route.
    facing: u32,
    predicts_gaits: bool,
    requests: VecDeque<Request>,
    engine: sync::EngineState,
    /// The id of the unit that this one rides, or 0.
    mount: u32,
    /// A copy of the mount's pilot, if this client predicts the mount. The session refreshes the copy
    /// whenever it lends this pilot to the game.
    mount_pilot: Option<Box<Pilot>>,
}

impl Pilot {
    /// A pilot for the hero of a Welcome.
    pub fn new(welcome: &Welcome, terrain: Arc<Terrain>, now_ms: u64) -> Self {
        let position = welcome.position.unwrap_or_default().into();
        let plan = Plan::standing(position, GaitState::placed(terrain.surface_at(position)));
        let environment = Environment {
            terrain,
            rules: welcome.rules.as_ref().map(Rules::from).unwrap_or_default(),
        };
        Self {
            unit: welcome.unit,
            epoch: welcome.epoch,
            motion: Motion::new(plan, 1.0, now_ms, environment.ground()),
            environment,
            reported: None,
            course: None,
            rest: Vec::new(),
            trip: 0,
            buildings: Default::default(),
            path_request: None,
            path_id: 0,
            leap: None,
            grant: None,
            frozen_until_ms: 0,
            is_client_controlled: true,
            needs_stop: false,
            facing: 0,
            predicts_gaits: true,
            requests: VecDeque::new(),
            engine: sync::EngineState::new(welcome),
            mount: 0,
            mount_pilot: None,
        }
    }

    /// A pilot for a companion, on the ground as this one knows it. It takes over when it hears the frame
    /// with that unit's `UnitControl`. Its gait depends on its master, so it goes at the told speed.
    pub fn companion(&self, unit: u32, now_ms: u64) -> Self {
        let mut pilot = Self {
            unit,
            is_client_controlled: false,
            grant: None,
            frozen_until_ms: 0,
            ..self.clone()
        };
        pilot.engine = self.engine.for_companion();
        (pilot.mount, pilot.mount_pilot) = (0, None);
        pilot.forget_orders();
        let plan = Plan::standing(self.motion.position(now_ms), GaitState::default());
        pilot.motion = Motion::new(plan, self.motion.pace(), now_ms, self.environment.ground());
        pilot.with_server_speed(now_ms)
    }

    /// Makes it go at whatever speed the server last told it, and leave gaits to the server.
    #[must_use]
    pub fn with_server_speed(mut self, now_ms: u64) -> Self {
        // With every gait at 1 m/s, the pace is the speed.
        let speed = self.motion.speed();
        let rules = &mut self.environment.rules;
        [rules.run_speed, rules.sprint_speed, rules.swim_speed, rules.fly_speed] = [1.0; 4];
        self.predicts_gaits = false;
        self.motion.alter(now_ms, speed, self.environment.ground(), |_| ());
        self
    }

    /// Sets off through some points, off any ledges, as far as the walls allow. A long path is sent
    /// in parts.
    pub fn go(&mut self, path: &[DVec3], now_ms: u64) {
        self.set_off(path, 0, now_ms);
    }

    /// As [`go`](Self::go), for a whole trip, which is made without sprinting if it is short.
    pub fn click(&mut self, path: &[DVec3], now_ms: u64) {
        let length = Route::new(self.position(now_ms), path.iter().copied()).length();
        self.set_off(path, centimetres(length), now_ms);
    }

    fn set_off(&mut self, path: &[DVec3], trip: u32, now_ms: u64) {
        if path.iter().all(|point| point.is_finite()) {
            (self.course, self.trip) = (None, trip);
            self.report(path.iter().copied(), None, now_ms);
        }
    }

    /// Stops, and has the server find a way to a goal, off ledges too if `falling`. Returns the id
    /// that its `PathAnswer` will have, unless the order is ignored, as it is in a jump.
    pub fn go_to(&mut self, goal: DVec3, falling: bool, now_ms: u64) -> Option<u32> {
        if self.leap.is_some() || !self.takes_orders(now_ms) || !goal.is_finite() {
            return None;
        }
        (self.course, self.trip, self.path_id) = (None, 0, self.path_id.wrapping_add(1));
        let (position, goal) = (Some(self.position(now_ms).into()), Some(goal.into()));
        let request =
            GoTo { unit: self.unit, epoch: self.epoch, position, goal, id: self.path_id, falling };
        self.order(Request::GoTo(request), None, now_ms);
        self.path_request = Some(PathRequest::Pending);
        Some(self.path_id)
    }

    /// Goes along a heading for a time, or until a wall. In the air it is ignored.
    pub fn steer(&mut self, heading: u32, hold_ms: u32, now_ms: u64) {
        if self.leap.is_none() {
            (self.course, self.trip) = (None, 0);
            let position = Some(self.position(now_ms).into());
            self.order(
                Request::Steer(Steer {
                    unit: self.unit,
                    epoch: self.epoch,
                    position,
                    heading,
                    hold_ms,
                }),
                None,
                now_ms,
            );
        }
    }

    /// Stops. In the air, it drops straight down.
    pub fn stop(&mut self, now_ms: u64) {
        self.course = None;
        if self.leap.is_some() {
            return self.report([], None, now_ms);
        }
        let (position, rotation) = (Some(self.position(now_ms).into()), self.rotation(now_ms));
        self.order(
            Request::Stop(Stop {
                unit: self.unit,
                epoch: self.epoch,
                position,
                rotation,
                slide: 0,
            }),
            None,
            now_ms,
        );
    }

    /// Leaves the ground, and carries on the way that it was going.
    pub fn jump(&mut self, leap: Leap, now_ms: u64) {
        if self.leap.is_none() && !self.motion.flies() && self.takes_orders(now_ms) {
            self.leap = Some(leap);
            self.report_onward(Some(Phase::Start), now_ms);
        }
    }

    /// Comes down, and carries on the way that it was going.
    pub fn land(&mut self, now_ms: u64) {
        if self.leap.take().is_some() {
            self.report_onward(Some(Phase::Land), now_ms);
            // A Jump cannot say that the unit is pushing at a wall, which is what keeps its sprint.
            if self.course.is_some_and(|(_, against_wall)| against_wall) {
                self.report_onward(None, now_ms);
            }
        }
    }

    /// Dashes in a direction if the server has granted one, and returns whether it did. For a unit that is
    /// [synced](Self::sync), the game's engine makes the dash, at [`max_speed`](Self::max_speed).
    pub fn dash(&mut self, direction: DVec2, now_ms: u64) -> bool {
        let is_placed = !self.engine.is_used || self.engine.writer.is_some();
        let able =
            self.leap.is_none() && self.is_free(now_ms) && is_placed && direction.is_finite();
        let Some((grant, _)) = self.grant.take_if(|(_, until_ms)| able && now_ms <= *until_ms)
        else {
            return false;
        };
        if self.engine.is_used {
            self.start_dash(&grant, now_ms);
            return true;
        }
        let (start, distance) = (self.position(now_ms), metres(grant.distance));
        let route =
            pack_route([start, start + lift(direction.normalize_or_zero(), 0.0) * distance])
                .collect();
        let request = Move {
            unit: self.unit,
            epoch: self.epoch,
            route,
            falling: true,
            dash: grant.id,
            ..Move::default()
        };
        (self.course, self.trip) = (None, 0);
        let dash = Dash { metres: distance, speed: metres(grant.speed), multiplier: 1.0 };
        self.order(Request::Move(request), Some(dash), now_ms);
        true
    }

    /// The next request to send, if there is one.
    pub fn poll(&mut self, now_ms: u64) -> Option<Request> {
        self.motion.catch_up(now_ms, self.environment.ground(), |_| ());
        let busy = self.course.is_some()
            || self.leap.is_some()
            || self.path_request == Some(PathRequest::Pending);
        let idle = !self.motion.is_moving() && !busy;
        if idle
            && now_ms as f64 >= self.motion.since_ms() + LINGER_MS
            && (self.needs_stop || self.gait_state(now_ms).has_momentum())
        {
            self.stop(now_ms);
        } else if self.has_strayed(now_ms) || self.needs_next_part(now_ms) {
            self.report_onward(None, now_ms);
        }
        self.requests.pop_front()
    }

    fn takes_orders(&self, now_ms: u64) -> bool {
        self.is_free(now_ms) && !self.engine.is_used
    }

    fn needs_next_part(&self, now_ms: u64) -> bool {
        !self.rest.is_empty() && self.motion.distance(now_ms) * 2.0 >= self.motion.end()
    }

    fn gait_state(&self, now_ms: u64) -> GaitState {
        self.motion.gait_state(now_ms, self.environment.ground())
    }

    /// How the unit would get from cell to cell if it turned now.
    fn passage(&self, now_ms: u64) -> Passage {
        self.gait_state(now_ms).passages(now_ms, &self.environment.rules).first
    }

    fn forget_orders(&mut self) {
        (self.reported, self.course, self.leap, self.path_request) = (None, None, None, None);
        self.needs_stop = false;
        self.engine.interrupt();
        self.requests.clear();
        self.rest.clear();
    }
}
