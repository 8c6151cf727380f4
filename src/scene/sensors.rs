//! Units that want to know when heroes come near.

use std::collections::BTreeMap;

use glam::Vec3Swizzles;

use super::error::within;
use super::{CommandError, Scene, UnitId};
use crate::proto::control::event::Kind;

const PERIOD_MS: u64 = 250;
/// A hero is let go only this much further out, so that one on the edge is not news at every look.
const RELEASE: f64 = 1.1;

#[derive(Debug, Default)]
pub(super) struct Sensor {
    pub radius: f64,
    /// In order.
    inside: Vec<UnitId>,
    look_ms: u64,
}

pub(super) type Sensors = BTreeMap<u32, Sensor>;

impl Scene {
    /// Asks for events as the heroes that a unit can see come within a radius of it and leave it. A
    /// radius of 0 ends that.
    #[doc(hidden)]
    pub fn set_range(&mut self, unit: UnitId, radius: f64) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        if within(radius, 0.0..=500.0, "a range must be from 0 to 500 m")? == 0.0 {
            self.sensors.remove(&slot);
        } else {
            // Those that are made together do not all look in the same tick.
            let look_ms = self.stage.now_ms + u64::from(unit.0) * 50 % PERIOD_MS;
            self.sensors.entry(slot).or_insert(Sensor { look_ms, ..Sensor::default() }).radius =
                radius;
            self.wheel.wake_by(slot, look_ms);
        }
        Ok(())
    }

    pub(super) fn sense(&mut self, slot: u32) {
        let Some(&Sensor { radius, look_ms, .. }) = self.sensors.get(&slot) else { return };
        if !self.is_due(slot, look_ms) {
            return;
        }
        let (now_ms, unit) = (self.stage.now_ms, &self.units[slot as usize]);
        let (here, id, before) =
            (unit.motion.position(now_ms), unit.id, self.sensors[&slot].inside.clone());
        let near = self.towers.near(here.xz(), RELEASE * radius).filter_map(|other| {
            let hero = &self.units[other as usize];
            let is_seen = other != slot
                && hero.control.is_some()
                && self.towers.phases(other)[0] & unit.phases != 0;
            self.player_of_hero(other).filter(|_| is_seen)?;
            let reach =
                if before.binary_search(&hero.id).is_ok() { RELEASE * radius } else { radius };
            (hero.motion.position(now_ms).distance(here) <= reach).then_some(hero.id)
        });
        let mut inside: Vec<UnitId> = near.collect();
        inside.sort_unstable();
        for (these, those, kind) in
            [(&before, &inside, Kind::RangeLeft), (&inside, &before, Kind::RangeEntered)]
        {
            for &hero in these.iter().filter(|hero| those.binary_search(hero).is_err()) {
                // One that has left the scene has had its own event.
                if let Ok(hero) = self.slot(hero) {
                    let key = self.keys.of(slot).unwrap_or_default().into();
                    self.emit_with(hero, kind, |event| {
                        (event.other, event.other_key) = (id.0, key)
                    });
                }
            }
        }
        self.sensors.insert(slot, Sensor { radius, inside, look_ms: now_ms + PERIOD_MS });
        self.wheel.wake_by(slot, now_ms + PERIOD_MS);
    }
}
