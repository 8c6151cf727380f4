//! What a movement request asks for, in one form for Move, GoTo, Steer, Stop and Jump.

use glam::DVec3;

use super::{Dash, GaitState, Ground, Passages, Plan, Route};
use crate::proto::client_frame::Request;
use crate::proto::{Leap, Point, direction, jump::Phase, metres, unpack_route};
use crate::terrain::{Passage, lift};

const DEFAULT_HOLD_MS: u32 = 500;
const MAX_HOLD_MS: u32 = 10_000;

/// The kinds of request, each with the fields that only that kind has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RequestKind {
    Move { trip: Option<f64>, speed: Option<f64>, against_wall: bool, falling: bool, dash: u32 },
    GoTo { goal: DVec3, id: u32, falling: bool },
    Steer { heading: u32, hold_ms: u32 },
    Stop { slide: u32 },
    Jump { phase: Phase, leap: Leap },
}

/// The state of a unit at the start of a request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartState {
    pub position: DVec3,
    pub gait_state: GaitState,
    pub now_ms: u64,
    /// Whether it is in the air once the request is made.
    pub airborne: bool,
    pub pace: f64,
    /// The speed limit that the client chose earlier. A jump does not change it.
    pub speed_cap: f64,
    /// The dash that the request names, if that was granted.
    pub dash: Option<Dash>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Intent<'a> {
    pub unit: u32,
    pub epoch: u32,
    /// Where the client says that the unit is. `None` if the request is malformed.
    pub claim: Option<DVec3>,
    pub rotation: Option<u32>,
    pub kind: RequestKind,
    /// The route after the claim.
    ahead: &'a [i32],
}

impl<'a> Intent<'a> {
    /// Reads a request, if it is about movement.
    pub fn read(request: &'a Request) -> Option<Self> {
        let split = |route: &'a [i32]| match route {
            &[x, y, z, ref ahead @ ..] if ahead.len() % 3 == 0 => (Some(Point { x, y, z }), ahead),
            _ => (None, &[][..]),
        };
        let (unit, epoch, (claim, ahead), rotation, kind) = match request {
            Request::Move(it) => {
                let trip = (it.trip_distance > 0).then(|| metres(it.trip_distance));
                let kind = RequestKind::Move {
                    trip,
                    speed: it.speed.map(metres),
                    against_wall: it.against_wall,
                    falling: it.falling,
                    dash: it.dash,
                };
                (it.unit, it.epoch, split(&it.route), it.rotation, kind)
            }
            Request::GoTo(it) => {
                let goal = it.goal.unwrap_or_default().into();
                let kind = RequestKind::GoTo { goal, id: it.id, falling: it.falling };
                (it.unit, it.epoch, (it.goal.and(it.position), &[][..]), None, kind)
            }
            Request::Steer(it) => {
                let hold_ms =
                    if it.hold_ms == 0 { DEFAULT_HOLD_MS } else { it.hold_ms.min(MAX_HOLD_MS) };
                let kind = RequestKind::Steer { heading: it.heading, hold_ms };
                (it.unit, it.epoch, (it.position, &[][..]), Some(it.heading), kind)
            }
            Request::Stop(it) => (
                it.unit,
                it.epoch,
                (it.position, &[][..]),
                Some(it.rotation),
                RequestKind::Stop { slide: it.slide },
            ),
            Request::Jump(it) => {
                let kind =
                    RequestKind::Jump { phase: it.phase(), leap: it.leap.unwrap_or_default() };
                let route = if it.phase() == Phase::Unspecified { &[][..] } else { &it.route };
                (it.unit, it.epoch, split(route), Some(it.rotation), kind)
            }
            _ => return None,
        };
        Some(Self {
            unit,
            epoch,
            claim: claim.map(DVec3::from),
            rotation: rotation.map(|angle| angle % 360),
            kind,
            ahead,
        })
    }

    /// Whether the claim is in the middle of a jump, and not at either end.
    pub fn is_in_jump(&self) -> bool {
        matches!(self.kind, RequestKind::Jump { phase: Phase::Redirect, .. })
    }

    /// The jump arc that the unit is on after this request. A redirect after the landing is an ordinary move, and so is
    /// any jump by a unit that flies.
    pub fn leap(&self, was_airborne: bool, flies: bool) -> Option<Leap> {
        match self.kind {
            _ if flies => None,
            RequestKind::Jump { phase: Phase::Start, leap } => Some(leap),
            RequestKind::Jump { phase: Phase::Redirect, leap } if was_airborne => Some(leap),
            _ => None,
        }
    }

    /// Returns the plan that this request starts, and whether its route is complete (was not cut short). `lay` builds the
    /// route from its start, the requested points, and the way that the unit may move between them.
    pub fn plan(
        &self,
        start_state: StartState,
        ground: Ground,
        lay: impl FnOnce(DVec3, &mut dyn Iterator<Item = DVec3>, Passages) -> (Route, bool),
    ) -> (Plan, bool) {
        let StartState { position, mut gait_state, now_ms, airborne, pace, .. } = start_state;
        gait_state.set_dash(start_state.dash);
        let Ground { terrain, rules } = ground;
        // A stall may delay a redirect until after the landing. Its route must still be able to cross the gap that the
        // unit jumped over.
        let mut passages = gait_state.passages(now_ms, rules);
        if !airborne {
            gait_state.land(terrain.surface_at(position));
        }
        let (mut speed_cap, mut halt_ms, mut ray) = (f64::INFINITY, f64::INFINITY, None);
        match self.kind {
            RequestKind::Move { against_wall: false, .. } if self.ahead.is_empty() => {
                gait_state.halt()
            }
            RequestKind::Move { trip, speed, .. } => {
                speed_cap = speed.unwrap_or(speed_cap);
                gait_state.set_off(trip, speed_cap <= rules.run_speed * pace, rules);
            }
            RequestKind::Steer { heading, hold_ms } => {
                // The ray continues past the hold time, because the client may really be further along it. Its length is
                // the same for any pace up to 2, so an ordinary speed boost does not change how it is rounded at a
                // corner.
                let seconds = (u64::from(hold_ms) + rules.max_lag_ms) as f64 / 1000.0;
                ray = Some(
                    position
                        + lift(direction(heading), 0.0)
                            * seconds
                            * rules.top_speed()
                            * pace.max(2.0),
                );
                halt_ms = (now_ms + u64::from(hold_ms)) as f64;
                gait_state.set_off(None, false, rules);
            }
            RequestKind::GoTo { .. } => {}
            RequestKind::Stop { .. } => gait_state.halt(),
            RequestKind::Jump { phase, .. } => {
                speed_cap = start_state.speed_cap;
                if phase == Phase::Start && airborne {
                    gait_state.land(terrain.surface_at(position));
                    gait_state.take_off(
                        terrain.on_ground(position).y,
                        pace.max(1.0),
                        now_ms,
                        rules,
                    );
                }
            }
        }
        let posture =
            if airborne { gait_state.jump(rules) } else { gait_state.passage(Passage::Walk) };
        match self.kind {
            _ if terrain.is_flat() => passages = Passages::all(posture),
            RequestKind::Move { falling: false, .. } => passages = Passages::all(posture),
            RequestKind::Jump { phase: Phase::Redirect, .. } => {}
            _ => passages = gait_state.passages(now_ms, rules),
        }
        let start = terrain.level(position, posture);
        let (route, whole) = lay(start, &mut unpack_route(self.ahead).chain(ray), passages);
        (Plan { speed_cap, halt_ms, ..Plan::new(route, gait_state) }, whole || ray.is_some())
    }
}
