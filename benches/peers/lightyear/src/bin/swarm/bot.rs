//! Where a player of the standard load is, and where it goes next.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::time::Instant;

use lightyear_peer::load::{MOVE_CM, Point, Route};

/// How many directions a bot tries for one with room for its whole move.
const DIRECTIONS: usize = 8;
/// How many moves a bot remembers, so that a witness can tell when one was due.
const HISTORY: usize = 32;

pub struct Move {
    pub route: Route,
    pub start: Instant,
    pub due: Instant,
}

pub struct Bot {
    /// The latest comes first.
    pub moves: VecDeque<Move>,
    pub joined: bool,
    side_cm: i32,
}

impl Bot {
    pub fn new(side_cm: i32) -> Self {
        let at = Point { x: fastrand::i32(0..side_cm), z: fastrand::i32(0..side_cm) };
        let now = Instant::now();
        let stand = Move { route: Route { from: at, to: at }, start: now, due: now };
        Self { moves: [stand].into(), joined: false, side_cm }
    }

    pub fn route(&self) -> Route {
        self.moves[0].route
    }

    pub fn position(&self, now: Instant) -> Point {
        self.route().position_after(now.saturating_duration_since(self.moves[0].start))
    }

    pub fn set_off(&mut self, due: Instant, now: Instant) {
        let from = self.position(now);
        let route = Route { from, to: self.goal(from) };
        self.moves.truncate(HISTORY - 1);
        self.moves.push_front(Move { route, start: now, due });
    }

    fn goal(&self, from: Point) -> Point {
        let step =
            |at: i32, part: f64| (at + (MOVE_CM * part).round() as i32).clamp(0, self.side_cm);
        let mut best = from;
        for _ in 0..DIRECTIONS {
            let (sin, cos) = (TAU * fastrand::f64()).sin_cos();
            let goal = Point { x: step(from.x, cos), z: step(from.z, sin) };
            if from.distance(goal) > from.distance(best) {
                best = goal;
            }
            if from.distance(best) >= MOVE_CM - 2.0 {
                break;
            }
        }
        best
    }
}
