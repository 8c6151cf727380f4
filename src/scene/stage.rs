//! The ground and the clock that every unit in a scene shares.

use std::sync::Arc;

use super::Settings;
use crate::motion::{Ground, Motion};
use crate::physics::Level;
use crate::referee::Case;
use crate::terrain::Terrain;

#[derive(Debug)]
pub(super) struct Stage {
    pub settings: Settings,
    pub terrain: Arc<Terrain>,
    pub tick: u32,
    pub now_ms: u64,
    /// Whether the next tick may come at any time without being late.
    pub is_resting: bool,
    /// The longest recent gap between ticks, less a tick, and when it stops counting.
    lost_ms: u64,
    lost_until_ms: u64,
}

impl Stage {
    pub fn new(settings: Settings, terrain: Arc<Terrain>) -> Self {
        Self {
            settings,
            terrain,
            tick: 0,
            now_ms: 0,
            is_resting: true,
            lost_ms: 0,
            lost_until_ms: 0,
        }
    }

    pub fn tick_ms(&self) -> u64 {
        (1000.0 / f64::from(self.settings.tick_rate.max(1))).round() as u64
    }

    /// Starts a tick. Returns the time lost, if it is late by more than half a period.
    pub fn advance(&mut self, now_ms: u64) -> Option<u64> {
        let gap_ms = if std::mem::take(&mut self.is_resting) {
            0
        } else {
            now_ms.saturating_sub(self.now_ms)
        };
        self.now_ms = self.now_ms.max(now_ms);
        self.tick = self.tick.wrapping_add(1);
        if self.now_ms > self.lost_until_ms {
            self.lost_ms = 0;
        }
        let late_ms =
            gap_ms.checked_sub(self.tick_ms()).filter(|late_ms| late_ms * 2 > self.tick_ms())?;
        // The requests that piled up take a few ticks to get through.
        if late_ms >= self.lost_ms {
            (self.lost_ms, self.lost_until_ms) =
                (late_ms, self.now_ms + self.settings.rules.max_lag_ms);
        }
        Some(late_ms)
    }

    /// Time that the server has just lost, which is never held against a client.
    pub fn lost_ms(&self) -> u64 {
        self.lost_ms
    }

    pub fn lag_ms(&self) -> u64 {
        self.settings.rules.max_lag_ms + self.lost_ms
    }

    pub fn ground(&self) -> Ground<'_> {
        Ground { terrain: &self.terrain, rules: &self.settings.rules }
    }

    /// What a unit's feet are in or on.
    pub fn surface_at(&self, position: glam::DVec3) -> crate::terrain::Surface {
        self.level()
            .map_or_else(|| self.terrain.surface_at(position), |level| level.surface(position))
    }

    /// The triangles that trails are judged on, if the scene has a body.
    pub fn level(&self) -> Option<Level<'_>> {
        self.settings
            .body
            .map(|_| Level { terrain: &self.terrain, two_sided: self.settings.two_sided })
    }

    pub fn case<'a>(&'a self, shown: &'a Motion) -> Case<'a> {
        Case { now_ms: self.now_ms, lag_ms: self.lag_ms(), ground: self.ground(), shown }
    }
}
