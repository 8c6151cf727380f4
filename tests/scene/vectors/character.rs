//! A game engine's character, for the scripts that send trails.

use fastrand::Rng;
use waystride::glam::{DVec2, DVec3};
use waystride::grid::Grid;
use waystride::terrain::{Body, Surface, Terrain, lift};

use super::recorder::Recorder;

/// A ramp that rises by 0.2 m for each metre of x, with a pond on it.
pub fn terrain() -> Terrain {
    let grid = Grid::new(40, 40, 1.0).unwrap();
    let surfaces = grid.cells().map(|cell| if cell.row < 8 { Surface::DEEP } else { Surface::DRY });
    let floors = grid.cells().map(|cell| cell.col * 20 + 10).collect();
    Terrain::new(grid, surfaces.collect()).unwrap().with_heights(floors, Body::default()).unwrap()
}

#[derive(Default)]
pub struct Character {
    position: DVec3,
    velocity: DVec3,
    is_airborne: bool,
    angle: f64,
    turn: f64,
    throttle: f64,
    look: Option<[f64; 2]>,
    last_ms: u64,
}

impl Character {
    pub fn step(&mut self, unit: f64, now_ms: u64, script: &mut Recorder, rng: &mut Rng) {
        // Like an engine, it does not make up all of a long frame.
        let delta_ms =
            ((now_ms - std::mem::replace(&mut self.last_ms, now_ms)) as f64).min(60.0) * 0.999;
        let (limits, seconds) = (script.call("limits", &[unit]), delta_ms / 1000.0);
        let Some(&speed) = limits.first() else { return };
        match rng.u32(..90) {
            0..3 => self.throttle = [0.0, 0.3, 1.0, 1.0, 1.0, 2.5][rng.usize(..6)],
            3..6 => self.turn = [0.0, 1.0, -3.0][rng.usize(..3)],
            6..8 if !self.is_airborne => (self.velocity.y, self.is_airborne) = (8.0, true),
            8 | 9 => {
                self.look =
                    rng.bool().then(|| [rng.f64() * 200.0 - 100.0, rng.f64() * 900.0 - 450.0])
            }
            10..14 => self.look = self.look.map(|[pitch, rotation]| [pitch, rotation + 7.0]),
            14..17 => _ = script.call("dash", &[unit, 1.0, 0.0]),
            17..20 => {
                if let [_, y, _] = script.call("launch", &[unit])[..] {
                    (self.velocity.y, self.is_airborne) = (y, true);
                }
            }
            20 => _ = script.call("go", &[unit, 5.0, 0.0, 5.0]),
            21 => _ = script.call("stick", &[unit, 1.0, 0.0]),
            22 => _ = script.call("jump", &[unit, 500.0, 800.0]),
            23 => _ = script.call("go_to", &[unit, 5.0, 0.0, 5.0, 0.0]),
            24..27 => _ = script.call("pitch", &[unit]),
            _ => {}
        }
        self.angle += self.turn * seconds;
        let way = lift(DVec2::from_angle(self.angle), 0.0);
        if !(1.0..39.0).contains(&(self.position + way).x)
            || !(1.0..39.0).contains(&(self.position + way).z)
        {
            self.angle += 2.0;
        } else {
            self.position += way * speed * self.throttle * seconds;
        }
        let glide_speed = limits.get(8).copied().filter(|&speed| speed > 0.0).unwrap_or(50.0);
        self.velocity.y = (self.velocity.y - 20.0 * seconds).max(-glide_speed);
        self.position.y += self.velocity.y * seconds;
        // Half of the ramp is taken as stairs.
        let floor =
            if self.position.z > 20.0 { self.position.x.round() } else { self.position.x } * 0.2;
        if !self.is_airborne || self.position.y <= floor {
            (self.position.y, self.velocity.y, self.is_airborne) = (floor, 0.0, false);
        }
        let mut step = [
            &[unit][..],
            &self.position.to_array(),
            &[u8::from(!self.is_airborne).into(), delta_ms],
        ]
        .concat();
        step.extend(self.look.map_or(vec![0.0], Vec::from));
        if let [x, y, z] = script.call("sync", &step)[..] {
            (self.position, self.velocity, self.is_airborne) =
                (DVec3::new(x, y, z), DVec3::ZERO, false);
        }
    }
}
