//! NPCs that stroll around where they started.

use std::sync::Arc;

use glam::{DVec2, Vec3Swizzles};
use prost::Message;

use super::unit::Pose;
use super::{Scene, SceneError};
use crate::motion::{Plan, Route};
use crate::proto::unit_motion::Cause;
use crate::proto::{Enter, round_to_wire};
use crate::terrain::{Surface, lift};

/// How many random points are tried for each NPC before its area counts as unusable.
const PLACING_TRIES: usize = 10_000;

#[derive(Debug)]
pub(super) struct Wander {
    home: DVec2,
    /// Its index in the settings.
    group: u32,
    /// How long it stands after this walk.
    rest_ms: u32,
}

impl Scene {
    pub(super) fn populate(&mut self) -> Result<(), SceneError> {
        for (group, npcs) in self.stage.settings.npcs.clone().into_iter().enumerate() {
            let profile: Arc<[u8]> =
                Enter { kind: npcs.kind, ..Enter::default() }.encode_to_vec().into();
            let (low, high) = npcs.area.unwrap_or_else(|| self.stage.terrain.grid().bounds());
            for _ in 0..npcs.count {
                let point = || {
                    round_to_wire(lift(
                        low + (high - low) * DVec2::new(self.rng.f64(), self.rng.f64()),
                        0.0,
                    ))
                };
                let home = std::iter::repeat_with(point)
                    .take(PLACING_TRIES)
                    .find(|&point| {
                        !self.stage.terrain.surface_at(point).has(Surface::BLOCKED | Surface::DEEP)
                    })
                    .ok_or(SceneError::Npcs(group))?;
                let slot =
                    self.add_unit(home, Arc::clone(&profile)).ok_or(SceneError::Npcs(group))?;
                self.units[slot as usize].multiplier =
                    npcs.speed / self.stage.settings.rules.run_speed;
                self.update_pace(slot);
                if npcs.roam > 0.0 {
                    let rest_ms = self.rng.u64(..=npcs.rest_ms) as u32;
                    self.units[slot as usize].wander =
                        Some(Wander { home: home.xz(), group: group as u32, rest_ms });
                    self.wheel.wake_by(slot, rest_ms.into());
                }
            }
        }
        Ok(())
    }

    /// Sends a wandering unit on its next walk, if it has rested.
    pub(super) fn wander(&mut self, slot: u32) {
        let (unit, now_ms, ground) =
            (&mut self.units[slot as usize], self.stage.now_ms, self.stage.ground());
        let idle = !unit.motion.is_moving() && !unit.is_held();
        let Some(wander) = unit.wander.as_mut().filter(|_| idle) else {
            return;
        };
        let rested_ms = unit.motion.since_ms() as u64 + u64::from(wander.rest_ms);
        if now_ms < rested_ms {
            return self.wheel.wake_by(slot, rested_ms);
        }
        let npcs = &self.stage.settings.npcs[wander.group as usize];
        wander.rest_ms = self.rng.u64(..=npcs.rest_ms) as u32;
        let offset = DVec2::from_angle(self.rng.f64() * std::f64::consts::TAU)
            * npcs.roam
            * self.rng.f64().sqrt();
        let from = ground.terrain.snap(unit.motion.position(now_ms));
        let to = ground.terrain.reach(from, round_to_wire(lift(wander.home + offset, 0.0)));
        let mut stride = unit.motion.stride(now_ms, ground);
        stride.set_off(None, true, ground.rules);
        if to == from {
            // It faces a wall, and nobody needs to hear of that.
            return self.wheel.wake_by(slot, now_ms + 250);
        }
        self.set_plan(
            slot,
            Plan::new(Route::new(from, [to]), stride),
            Pose::default(),
            Cause::Server,
        );
    }
}
