//! Moves one of the player's units at once, and reports that in as few requests as will do.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::DVec3;

use crate::motion::{Ground, Intent, Motion, Plan, Route, Rules, Stride};
use crate::proto::client_frame::Request;
use crate::proto::scene_event::Kind;
use crate::proto::{
    Gait, Move, ServerFrame, Stop, UnitMotion, Welcome, heading, pack_route, unpack_route,
};
use crate::terrain::{Surface, Terrain};

/// How long a unit stands at its route's end before the pilot calls it a stop. The server would
/// wait for `max_lag`, and the two clocks could then disagree on whether the sprint is over.
const LINGER_MS: f64 = 250.0;

/// Predicts one unit with the server's own movement code.
///
/// Times are milliseconds on any clock that never goes back. Call [`poll`](Self::poll) after each
/// order and on each frame of the game, and send what it returns.
#[derive(Clone, Debug)]
pub struct Pilot {
    unit: u32,
    epoch: u32,
    terrain: Arc<Terrain>,
    rules: Rules,
    motion: Motion,
    frozen_until_ms: u64,
    requests: VecDeque<Request>,
}

impl Pilot {
    /// A pilot for the hero of a Welcome.
    pub fn new(welcome: &Welcome, terrain: Arc<Terrain>, now_ms: u64) -> Self {
        let rules = welcome.rules.as_ref().map(Rules::from).unwrap_or_default();
        let position = welcome.position.unwrap_or_default().into();
        let plan = Plan::standing(position, Stride::placed(terrain.surface_at(position)));
        let motion = Motion::new(plan, 1.0, now_ms, Ground { terrain: &terrain, rules: &rules });
        Self {
            unit: welcome.unit,
            epoch: welcome.epoch,
            terrain,
            rules,
            motion,
            frozen_until_ms: 0,
            requests: VecDeque::new(),
        }
    }

    /// Where the unit is.
    pub fn position(&mut self, now_ms: u64) -> DVec3 {
        self.motion.catch_up(now_ms, Ground { terrain: &self.terrain, rules: &self.rules }, |_| ());
        self.terrain.snap(self.motion.position(now_ms))
    }

    /// Sets off through some points, as far as the walls allow.
    pub fn go(&mut self, path: &[DVec3], now_ms: u64) {
        let start = self.position(now_ms);
        let route = pack_route(
            std::iter::once(start).chain(path.iter().copied()).take(self.rules.max_route_points),
        )
        .collect();
        self.order(
            Request::Move(Move { unit: self.unit, epoch: self.epoch, route, ..Move::default() }),
            now_ms,
        );
    }

    /// Stops.
    pub fn stop(&mut self, now_ms: u64) {
        let position = Some(self.position(now_ms).into());
        let rotation =
            self.motion.route().direction(self.motion.distance(now_ms)).map_or(0, heading);
        self.order(
            Request::Stop(Stop {
                unit: self.unit,
                epoch: self.epoch,
                position,
                rotation,
                slide: 0,
            }),
            now_ms,
        );
    }

    fn order(&mut self, request: Request, now_ms: u64) {
        let ground = Ground { terrain: &self.terrain, rules: &self.rules };
        let Some(intent) = Intent::read(&request).filter(|_| now_ms >= self.frozen_until_ms) else {
            return;
        };
        let from = (intent.claim.unwrap_or_default(), self.motion.stride(now_ms, ground));
        let pace = self.motion.pace();
        let (plan, _) = intent.plan(from, (false, pace), now_ms, ground, |start, rest| {
            Route::lay(start, rest, ground)
        });
        self.motion = Motion::new(plan, pace, now_ms, ground);
        self.requests.push_back(request);
    }

    /// The next request to send, if there is one.
    pub fn poll(&mut self, now_ms: u64) -> Option<Request> {
        self.position(now_ms);
        let ground = Ground { terrain: &self.terrain, rules: &self.rules };
        let lingered =
            !self.motion.is_moving() && now_ms as f64 >= self.motion.since_ms() + LINGER_MS;
        if lingered && self.motion.stride(now_ms, ground).has_momentum() {
            self.stop(now_ms);
        }
        self.requests.pop_front()
    }

    /// Takes in what a frame says about this unit.
    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        let mut overruled = false;
        for event in frame.events.iter().filter_map(|event| event.kind.as_ref()) {
            match event {
                Kind::Correction(correction) if correction.unit == self.unit => {
                    (self.epoch, self.frozen_until_ms) =
                        (correction.epoch, now_ms + u64::from(correction.freeze_ms));
                    overruled = true;
                }
                Kind::Motion(motion) if overruled && motion.unit == self.unit => {
                    self.obey(motion, now_ms)
                }
                Kind::Pace(pace) if pace.unit == self.unit => {
                    self.position(now_ms);
                    let ground = Ground { terrain: &self.terrain, rules: &self.rules };
                    self.motion.alter(now_ms, f64::from(pace.per_mille) / 1000.0, ground, |_| ());
                }
                _ => {}
            }
        }
    }

    fn obey(&mut self, motion: &UnitMotion, now_ms: u64) {
        let Some(position) = unpack_route(&motion.route).next() else { return };
        let stride =
            Stride::placed(if motion.gait() == Gait::Swim { Surface::DEEP } else { Surface::DRY });
        let ground = Ground { terrain: &self.terrain, rules: &self.rules };
        self.motion =
            Motion::new(Plan::standing(position, stride), self.motion.pace(), now_ms, ground);
        self.requests.clear();
    }
}
