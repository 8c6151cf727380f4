//! A player with a small character controller of its own, which sends trails and may cheat with them.

use std::sync::Arc;

use fastrand::Rng;
use glam::{DVec2, DVec3};

use crate::bots::{Action, FRAME_MS};
use crate::client::{Character, Pilot};
use crate::motion::CharacterBody;
use crate::physics::{Capsule, Faces, Footing, Level};
use crate::proto::client_frame::Request;
use crate::proto::{ServerFrame, Trail, Welcome};
use crate::terrain::{Surface, Terrain, lift};

const FRAME_SECONDS: f64 = FRAME_MS as f64 / 1000.0;
/// The referee's capsule is this much smaller than the body. The controller adds it back, to collide at full size.
const SKIN: f64 = 0.15;
/// How fast it climbs a wall or sinks into a floor.
const CREEP_SPEED: f64 = 3.0;
/// A cheat that lies about time reports this fraction of the real time.
const CLOCK_LIE: f64 = 0.3;

/// A way to cheat with trails. Each obeys corrections.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrailCheat {
    /// Moves at this multiple of its allowed speed. At 1 it is honest.
    Speed(f64),
    /// Runs as if there were no walls.
    ClipWalls,
    /// Goes straight up any wall or slope that stops it.
    ClimbWalls,
    /// Stays at the top of a jump for five seconds.
    Hover,
    /// Jumps again each time that it starts to fall, up to five times.
    ExtraJumps,
    /// Falls with a tenth of the gravity.
    SlowFall,
    /// Goes down through the floor.
    Sink,
    /// Jumps in slow motion, with times that make each jump look right.
    SlowClock,
    /// Does everything twice as fast, with times that make that look right.
    FastClock,
    /// Glides at full speed, and reports that this took only as long as a jump. It adds the missing time to its next
    /// trail on the ground.
    SqueezeTimes,
}

impl TrailCheat {
    /// The cheats that `waystride sim` runs in a scene with a body, with their names.
    pub const ALL: [(&str, Self); 11] = [
        ("trail-speed-1.1", Self::Speed(1.1)),
        ("trail-speed-3", Self::Speed(3.0)),
        ("trail-clip-walls", Self::ClipWalls),
        ("climb-walls", Self::ClimbWalls),
        ("hover", Self::Hover),
        ("extra-jumps", Self::ExtraJumps),
        ("slow-fall", Self::SlowFall),
        ("sink", Self::Sink),
        ("slow-clock", Self::SlowClock),
        ("fast-clock", Self::FastClock),
        ("squeeze-times", Self::SqueezeTimes),
    ];
}

pub(super) struct Runner {
    cheat: TrailCheat,
    terrain: Arc<Terrain>,
    body: CharacterBody,
    rng: Rng,
    pilot: Option<Pilot>,
    position: DVec3,
    direction: DVec2,
    /// `None` on the floor.
    vertical_speed: Option<f64>,
    /// The seconds since it left the floor, and the seconds for which it will continue to sink.
    air_seconds: f64,
    sink_seconds: f64,
    /// Whether its last trail ended in the air, and the time that it has left out of its trails.
    was_airborne: bool,
    owed_ms: u32,
    faces: Faces,
}

impl Runner {
    pub fn new(cheat: TrailCheat, terrain: Arc<Terrain>, body: CharacterBody, seed: u64) -> Self {
        Self {
            cheat,
            terrain,
            body,
            rng: Rng::with_seed(seed),
            pilot: None,
            position: DVec3::ZERO,
            direction: DVec2::X,
            vertical_speed: None,
            air_seconds: 0.0,
            sink_seconds: 0.0,
            was_airborne: false,
            owed_ms: 0,
            faces: Faces::default(),
        }
    }

    pub fn welcome(&mut self, welcome: &Welcome, now_ms: u64) {
        self.pilot = Some(Pilot::new(welcome, Arc::clone(&self.terrain), now_ms));
    }

    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        self.pilot.iter_mut().for_each(|pilot| pilot.handle_frame(frame, now_ms));
    }

    pub fn act(&mut self, now_ms: u64, actions: &mut Vec<Action>) {
        let Some(mut pilot) = self.pilot.take() else { return };
        let factor = if let TrailCheat::Speed(factor) = self.cheat { factor } else { 1.0 };
        for _ in 0..if self.cheat == TrailCheat::FastClock { 2 } else { 1 } {
            self.step(pilot.max_speed(now_ms) * factor);
        }
        let character = Character::new(self.position, self.vertical_speed.is_none());
        if let Some(position) = pilot.sync(&character, FRAME_MS as f64, now_ms) {
            (self.position, self.vertical_speed, self.air_seconds) = (position, None, 0.0);
            (self.sink_seconds, self.was_airborne, self.owed_ms) = (0.0, false, 0);
            self.turn();
        }
        while let Some(mut request) = pilot.poll(now_ms) {
            if let Request::Trail(trail) = &mut request {
                self.lie_about_times(trail);
            }
            actions.push(Action::Send(request));
        }
        self.pilot = Some(pilot);
    }

    fn lie_about_times(&mut self, trail: &mut Trail) {
        let is_in_air =
            std::mem::replace(&mut self.was_airborne, trail.gravity > 0) && trail.gravity > 0;
        for elapsed_ms in &mut trail.elapsed_ms {
            match self.cheat {
                TrailCheat::FastClock => *elapsed_ms *= 2,
                TrailCheat::SlowClock | TrailCheat::SqueezeTimes if is_in_air => {
                    let told_ms = (f64::from(*elapsed_ms) * CLOCK_LIE) as u32;
                    self.owed_ms += std::mem::replace(elapsed_ms, told_ms) - told_ms;
                }
                TrailCheat::SqueezeTimes
                    if self.vertical_speed.is_none() && self.air_seconds == 0.0 =>
                {
                    *elapsed_ms += std::mem::take(&mut self.owed_ms);
                }
                _ => {}
            }
        }
    }

    fn turn(&mut self) {
        self.direction = DVec2::from_angle(self.rng.f64() * std::f64::consts::TAU);
    }

    /// Whether an event that happens once in `every` seconds on average happens in this frame.
    fn chance(&mut self, every: f64) -> bool {
        self.rng.f64() * every < FRAME_SECONDS
    }

    fn step(&mut self, speed: f64) {
        let (terrain, CharacterBody { radius, height, .. }) =
            (Arc::clone(&self.terrain), self.body);
        let level = Level { terrain: &terrain, two_sided: false };
        let body = CharacterBody { radius: radius + SKIN, height: height + SKIN, ..self.body };
        if self.chance(6.0) {
            self.turn();
        }
        if self.cheat == TrailCheat::Sink && self.vertical_speed.is_none() && self.chance(5.0) {
            self.sink_seconds = 1.0;
        }
        if self.sink_seconds > 0.0 {
            self.sink_seconds -= FRAME_SECONDS;
            self.position.y -= CREEP_SPEED * FRAME_SECONDS;
            return;
        }
        if self.vertical_speed.is_none() && level.surface(self.position).has(Surface::DEEP) {
            self.position = terrain.on_ground(self.position);
        }
        if self.vertical_speed.is_none() && self.chance(4.0) {
            self.vertical_speed = Some(self.body.jump_speed);
        }
        match self.vertical_speed {
            None => self.run(
                lift(self.direction, 0.0) * speed * FRAME_SECONDS,
                level,
                &Capsule::new(&body, radius),
            ),
            Some(vertical_speed) => self.fly(
                speed,
                vertical_speed,
                level,
                &Capsule::new(&CharacterBody { max_step: 0.0, ..body }, radius),
            ),
        }
    }

    fn run(&mut self, step: DVec3, level: Level, capsule: &Capsule) {
        self.air_seconds = (self.air_seconds.min(0.5) - FRAME_SECONDS).max(0.0);
        // At a wall it turns and tries again in the same frame, so that it loses no time.
        for _ in 0..8 {
            let step = lift(self.direction, 0.0) * step.length();
            let end = level
                .push(self.position, step, false, capsule)
                .last()
                .copied()
                .unwrap_or(self.position);
            let is_on_map = self
                .terrain
                .grid()
                .contains(self.terrain.grid().cell_at(DVec2::new(end.x, end.z) + self.direction));
            let is_stopped = (end - self.position).dot(step) < step.length_squared() * 0.9;
            match self.cheat {
                _ if !is_on_map => {}
                _ if !is_stopped => {
                    self.position = (self.position + step).with_y(end.y);
                    let stands =
                        matches!(level.footing(self.position, capsule), Footing::Floor { .. });
                    self.vertical_speed = (!stands).then_some(0.0);
                    return;
                }
                TrailCheat::ClipWalls => return self.position += step,
                TrailCheat::ClimbWalls => return self.vertical_speed = Some(CREEP_SPEED),
                _ => {}
            }
            self.turn();
        }
    }

    fn fly(&mut self, mut speed: f64, mut vertical_speed: f64, level: Level, capsule: &Capsule) {
        let (mut gravity, mut seconds, is_falling) =
            (self.body.gravity, FRAME_SECONDS, vertical_speed <= 0.0);
        let jump_seconds = self.body.jump_speed / gravity;
        match self.cheat {
            TrailCheat::Hover if is_falling && self.air_seconds < 5.0 => {
                (gravity, vertical_speed) = (0.0, 0.0)
            }
            TrailCheat::ExtraJumps if is_falling && self.air_seconds < 5.5 * jump_seconds => {
                vertical_speed = self.body.jump_speed
            }
            TrailCheat::SlowFall if is_falling => gravity /= 10.0,
            TrailCheat::SlowClock => seconds *= CLOCK_LIE,
            TrailCheat::SqueezeTimes => (seconds, speed) = (seconds * CLOCK_LIE, speed / CLOCK_LIE),
            _ => {}
        }
        self.air_seconds += FRAME_SECONDS;
        let mut step =
            lift(self.direction * speed, vertical_speed - gravity * seconds / 2.0) * seconds;
        vertical_speed -= gravity * seconds;
        for tries_left in (0..4).rev() {
            if tries_left == 0 {
                // It is in a corner, so it only drops.
                step = DVec3::Y * vertical_speed.min(0.0) * seconds;
                self.turn();
            }
            let (from, to) = (self.position, self.position + step);
            level.gather(from, to, capsule, &mut self.faces);
            let Some(hit) = self.faces.sweep(from, to, capsule) else {
                self.position = to;
                break;
            };
            if hit.normal.y > 0.75 && step.y < 0.0 {
                let touch = from.lerp(to, hit.fraction);
                self.position = level
                    .rest(touch, &Capsule::new(&self.body, self.body.radius))
                    .filter(|rest| rest.distance(touch) < 0.5)
                    .unwrap_or(touch);
                vertical_speed = vertical_speed.min(-0.1);
                break;
            } else if self.cheat == TrailCheat::ClimbWalls && hit.normal.y > -0.5 && step.x != 0.0 {
                (step, vertical_speed) = (DVec3::Y * CREEP_SPEED * seconds, CREEP_SPEED);
            } else {
                step -= hit.normal * (step.dot(hit.normal) - 0.01);
                vertical_speed =
                    if hit.normal.y < -0.5 { vertical_speed.min(0.0) } else { vertical_speed };
            }
        }
        let lands = vertical_speed < 0.0
            && matches!(level.footing(self.position, capsule), Footing::Floor { y, .. } if self.position.y - y < 0.05);
        self.vertical_speed = (!lands).then_some(vertical_speed);
    }
}
