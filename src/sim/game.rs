//! Simulated game logic, which keeps changing a player's speed and position.

use fastrand::Rng;
use glam::{DVec2, DVec3};

use crate::proto::control::command::Action;
use crate::proto::control::{Command, GrantDash, KnockBack, SetRooted, SetSpeed, Teleport};
use crate::scene::{CommandError, Scene, UnitId};
use crate::terrain::{Surface, Terrain, lift};

/// The mean times between speed changes, between other interferences, and between server pauses.
const SPEED_CHANGE_MS: u64 = 12_000;
const INTERFERENCE_MS: u64 = 30_000;
const PAUSE_MS: u64 = 300_000;
pub(super) const LONGEST_PAUSE_MS: u64 = 3000;

pub(super) struct Game {
    rng: Rng,
    /// Whether it roots, knocks back and teleports the player. This is off for cheats, because it would hide what they
    /// gain.
    interferes: bool,
    pub multiplier: f64,
    speed_ms: u64,
    interfere_ms: u64,
    unroot_ms: u64,
    pause_ms: u64,
}

impl Game {
    pub fn new(mut rng: Rng, interferes: bool) -> Self {
        let [speed_ms, interfere_ms, pause_ms] =
            [SPEED_CHANGE_MS, INTERFERENCE_MS, PAUSE_MS].map(|mean_ms| rng.u64(..2 * mean_ms));
        Self {
            rng,
            interferes,
            multiplier: 1.0,
            speed_ms,
            interfere_ms,
            unroot_ms: u64::MAX,
            pause_ms,
        }
    }

    /// How long the server pauses before its next tick.
    pub fn pause_ms(&mut self, now_ms: u64) -> u64 {
        if now_ms < self.pause_ms {
            return 0;
        }
        self.pause_ms = now_ms + self.rng.u64(..2 * PAUSE_MS);
        self.rng.u64(..=LONGEST_PAUSE_MS)
    }

    /// Gives a unit the present multiplier.
    pub fn send_speed(&self, scene: &mut Scene, unit: UnitId) -> Result<(), CommandError> {
        order(scene, unit, SetSpeed { multiplier: Some(self.multiplier) })
    }

    /// Runs the commands that are due. Returns whether it teleported the unit.
    pub fn run_due_commands(
        &mut self,
        scene: &mut Scene,
        unit: UnitId,
        now_ms: u64,
    ) -> Result<bool, CommandError> {
        if now_ms >= self.speed_ms {
            // Half of the speed changes are followed directly by another, with no return to normal speed.
            let plain = self.multiplier != 1.0 && self.rng.bool();
            self.multiplier = if plain {
                1.0
            } else {
                [0.0, 0.3, 0.5, 0.5, 0.7, 1.3, 1.5, 1.5, 2.0][self.rng.usize(..9)]
            };
            self.speed_ms = now_ms
                + if plain { self.rng.u64(..2 * SPEED_CHANGE_MS) } else { self.rng.u64(500..6000) };
            self.send_speed(scene, unit)?;
        }
        if now_ms >= self.unroot_ms {
            self.unroot_ms = u64::MAX;
            order(scene, unit, SetRooted { rooted: false })?;
        }
        if !self.interferes || now_ms < self.interfere_ms {
            return Ok(false);
        }
        self.interfere_ms = now_ms + self.rng.u64(..2 * INTERFERENCE_MS);
        match self.rng.u8(..8) {
            0 | 1 => {
                self.unroot_ms = now_ms + self.rng.u64(..2000);
                order(scene, unit, SetRooted { rooted: true })?;
            }
            2 | 3 => {
                // From so far away, the direction does not depend on where the unit is.
                let from = lift(DVec2::from_angle(self.rng.f64() * 7.0) * -1e6, 0.0);
                order(
                    scene,
                    unit,
                    KnockBack { from: Some(from.into()), distance: 6.0, speed: 15.0 },
                )?;
            }
            4 => {
                let Some(position) = anywhere(scene.terrain(), &mut self.rng) else {
                    return Ok(false);
                };
                return order(scene, unit, Teleport { position: Some(position.into()) })
                    .map(|()| true);
            }
            _ => order(scene, unit, GrantDash { distance: 8.0, speed: 25.0, valid_ms: 10_000 })?,
        }
        Ok(false)
    }
}

pub(super) fn order(
    scene: &mut Scene,
    unit: UnitId,
    action: impl Into<Action>,
) -> Result<(), CommandError> {
    scene.try_execute(&Command::on(unit.0, action)).map(drop)
}

/// A random open position, unless a thousand tries find none.
pub(super) fn anywhere(terrain: &Terrain, rng: &mut Rng) -> Option<DVec3> {
    let bounds = terrain.grid().bounds();
    (0..1000).find_map(|_| terrain.draw_place(bounds, Surface::BLOCKED, rng))
}
