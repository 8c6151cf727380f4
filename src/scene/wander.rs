//! NPCs that stroll around where they started.

use std::sync::Arc;

use glam::{DVec2, DVec3};
use prost::Message;

use super::{Scene, SceneError};
use crate::proto::{Enter, round_to_wire};
use crate::terrain::{Surface, lift};

/// How many random points are tried for each NPC before its area counts as unusable.
const PLACING_TRIES: usize = 10_000;
/// How long an NPC stands before it picks another goal, if it cannot get to one.
const RETRY_MS: u64 = 250;

#[derive(Debug)]
pub(super) struct Wander {
    home: DVec3,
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
            let area = npcs.area.unwrap_or_else(|| self.stage.terrain.grid().bounds());
            for _ in 0..npcs.count {
                let home = (0..PLACING_TRIES)
                    .find_map(|_| self.stage.terrain.draw_place(area, Surface::DEEP, &mut self.rng))
                    .ok_or(SceneError::Npcs(group))?;
                let slot =
                    self.add_unit(home, Arc::clone(&profile)).ok_or(SceneError::Npcs(group))?;
                self.units[slot as usize].multiplier =
                    npcs.speed / self.stage.settings.rules.run_speed;
                self.update_pace(slot);
                self.enter_zones(slot);
                if npcs.roam > 0.0 {
                    let rest_ms = self.rng.u64(..=npcs.rest_ms) as u32;
                    self.units[slot as usize].wander =
                        Some(Wander { home, group: group as u32, rest_ms });
                    self.wheel.wake_by(slot, rest_ms.into());
                }
            }
        }
        Ok(())
    }

    /// Sends a wandering unit on its next walk, if it has rested.
    pub(super) fn wander(&mut self, slot: u32) {
        let (unit, now_ms) = (&mut self.units[slot as usize], self.stage.now_ms);
        let idle = !unit.motion.is_moving()
            && !unit.is_held()
            && unit.errand.is_none()
            && unit.control.is_none();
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
        let (home, roam) = (wander.home, npcs.roam);
        self.stroll(slot, round_to_wire(home + lift(offset, 0.0)), home, roam);
        if !self.units[slot as usize].motion.is_moving() {
            self.rest_briefly(slot);
        }
    }

    /// Has an NPC that got nowhere try again soon.
    pub(super) fn rest_briefly(&mut self, slot: u32) {
        self.wheel.wake_by(slot, self.stage.now_ms + RETRY_MS);
    }
}
