//! An honest player that moves almost all the time. Standing still earns credit, which would make the test easier.

use std::sync::Arc;

use fastrand::Rng;
use glam::DVec2;

use super::{FRAME_MS, any_direction, clear_line};
use crate::client::Pilot;
use crate::proto::{Leap, Welcome, heading};
use crate::terrain::Terrain;

#[derive(Clone, Copy, Debug)]
enum Input {
    /// A joystick that turns by this many radians a second, whatever is in the way.
    Stick(f64),
    /// The same, through Steer.
    Steer(f64),
    /// Paths of up to this many legs, each replaced at a random moment.
    Click(usize),
    Rest,
}

#[derive(Debug)]
pub(super) struct Player {
    pub pilot: Pilot,
    terrain: Arc<Terrain>,
    rng: Rng,
    input: Input,
    input_until_ms: u64,
    direction: DVec2,
    /// When it next clicks or sends a Steer.
    again_ms: u64,
    land_ms: u64,
    leap: Leap,
}

impl Player {
    pub fn new(
        predicts: bool,
        welcome: &Welcome,
        terrain: Arc<Terrain>,
        rng: Rng,
        now_ms: u64,
    ) -> Self {
        let pilot = Pilot::new(welcome, Arc::clone(&terrain), now_ms);
        let rules = welcome.rules.unwrap_or_default();
        Self {
            pilot: if predicts { pilot } else { pilot.with_server_speed(now_ms) },
            terrain,
            rng,
            input: Input::Rest,
            input_until_ms: 0,
            direction: DVec2::X,
            again_ms: 0,
            land_ms: 0,
            leap: Leap {
                vertical_speed: rules.jump_max_speed as i32 / 2,
                remaining_ms: rules.jump_max_ms / 2,
                ..Leap::default()
            },
        }
    }

    /// Whether something that happens once in `every_ms` on average happens in this frame.
    fn chance(&mut self, every_ms: u64) -> bool {
        self.rng.u64(..every_ms) < FRAME_MS
    }

    fn any_turn(&mut self) -> f64 {
        [0.0, 0.0, 0.5, 2.0, 6.0][self.rng.usize(..5)] * (self.rng.f64() * 2.0 - 1.0)
    }

    pub fn act(&mut self, now_ms: u64) {
        if now_ms >= self.input_until_ms {
            let (input, most_ms) = match self.rng.u8(..10) {
                0..4 => (Input::Stick(self.any_turn()), 30_000),
                4 => (Input::Steer(self.any_turn()), 30_000),
                5..8 => (Input::Click(self.rng.usize(1..12)), 30_000),
                _ => (Input::Rest, 3000),
            };
            (self.input, self.input_until_ms, self.again_ms) =
                (input, now_ms + self.rng.u64(..most_ms), 0);
        }
        if self.pilot.is_airborne() {
            if now_ms >= self.land_ms {
                self.pilot.land(now_ms);
            }
        } else if self.chance(6000) {
            self.pilot.jump(self.leap, now_ms);
            self.land_ms =
                now_ms + u64::from(self.leap.remaining_ms) * self.rng.u64(40..=100) / 100;
        } else if self.chance(2000) && self.pilot.dash(self.direction, now_ms) {
            self.again_ms = now_ms + 500;
        }
        self.play(now_ms);
    }

    fn play(&mut self, now_ms: u64) {
        if let Input::Stick(turn) | Input::Steer(turn) = self.input {
            self.direction =
                DVec2::from_angle(turn * FRAME_MS as f64 / 1000.0).rotate(self.direction);
            if self.chance(2500) {
                self.direction = any_direction(&mut self.rng);
                self.input = if let Input::Stick(_) = self.input {
                    Input::Stick(self.any_turn())
                } else {
                    Input::Steer(self.any_turn())
                };
            }
        }
        let input = self.input;
        match input {
            Input::Stick(_) => self.pilot.stick(Some(self.direction), now_ms),
            Input::Steer(_) if now_ms >= self.again_ms => {
                self.pilot.steer(heading(self.direction), 500, now_ms);
                self.again_ms = now_ms + self.rng.u64(100..450);
            }
            Input::Click(legs)
                if now_ms >= self.again_ms || (!self.pilot.is_moving() && self.chance(200)) =>
            {
                let mut at = self.pilot.position(now_ms);
                let leg = |_| {
                    at = clear_line(at, 1.0 + self.rng.f64() * 25.0, &self.terrain, &mut self.rng);
                    at
                };
                let path: Vec<_> = (0..legs).map(leg).collect();
                self.pilot.click(&path, now_ms);
                let most_ms = [300, 2000, 20_000][self.rng.usize(..3)];
                self.again_ms = now_ms + self.rng.u64(..most_ms);
            }
            Input::Rest if self.again_ms == 0 => {
                self.pilot.stop(now_ms);
                self.again_ms = u64::MAX;
            }
            _ => {}
        }
    }
}
