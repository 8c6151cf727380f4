//! What a scene shows to tools: what it is made of, and all that moves in it.

use glam::{DVec2, Vec3Swizzles};

use super::commands::place_of;
use super::{CommandError, Scene};
use crate::proto::control::{Area, SceneDetails, ZoneInfo};
use crate::sync::frame;
use crate::terrain::{Purpose, Zone, lift};

const MAX_SPECTATORS: usize = 16;
/// Each has its Enter written in one tick.
const MAX_FIRST_UNITS: usize = 20_000;

fn zone_info(zone: &Zone) -> ZoneInfo {
    let (scene, place) = match &zone.purpose {
        Purpose::Portal { scene, place } => (scene.clone(), place.clone()),
        _ => (None, None),
    };
    ZoneInfo {
        name: zone.name.clone(),
        class: zone.purpose.class().into(),
        outline: zone.outline.iter().map(|&corner| lift(corner, 0.0).into()).collect(),
        to_scene: scene.unwrap_or_default(),
        to_place: place.unwrap_or_default(),
    }
}

/// The ground's corners, if the area has both.
pub(crate) fn corners(area: Area) -> Result<(DVec2, DVec2), CommandError> {
    let [low, high] =
        [area.low, area.high].map(|corner| place_of(corner, "an area needs a `low` and a `high`"));
    Ok((low?.xz(), high?.xz()))
}

impl Scene {
    pub(crate) fn details(&self) -> SceneDetails {
        let (settings, terrain) = (&self.stage.settings, &self.stage.terrain);
        let [low, high] = <[DVec2; 2]>::from(terrain.grid().bounds())
            .map(|corner| Some(lift(corner, 0.0).into()));
        SceneDetails {
            name: settings.name.clone(),
            terrain_hash: terrain.hash().into(),
            tick_rate: settings.tick_rate,
            view_range: settings.view_range,
            tower_size: self.towers.side(),
            bounds: Some(Area { low, high }),
            zones: settings.zones.iter().map(zone_info).collect(),
        }
    }

    /// Starts keeping the news between two corners, or says which limit that would pass.
    pub(crate) fn add_spectator(
        &mut self,
        area: Option<(DVec2, DVec2)>,
    ) -> Result<usize, &'static str> {
        let (low, high) = area.unwrap_or(self.stage.terrain.grid().bounds());
        let block = self.towers.block(low, high);
        if self.fanout.spectators.count() >= MAX_SPECTATORS {
            Err("a scene may have 16 watchers")
        } else if self.towers.within(block).nth(MAX_FIRST_UNITS).is_some() {
            Err("there are over 20,000 units to watch; name a smaller area")
        } else {
            Ok(self.fanout.spectators.add(block, self.obstacles.events()))
        }
    }

    pub(crate) fn remove_spectator(&mut self, key: usize) {
        self.fanout.spectators.remove(key);
    }

    /// A spectator's length-prefixed frames, to be taken after each tick. There is one a second at least.
    pub(crate) fn take_spectacle(&mut self, key: usize, is_first: bool) -> Vec<u8> {
        let (events, stage, mut frames) =
            (self.fanout.spectators.take(key), &self.stage, Vec::new());
        if events.is_empty() && (is_first || stage.tick % stage.settings.tick_rate.max(1) == 0) {
            frame::write_empty_frame(stage.tick, stage.now_ms, &mut frames);
        }
        frame::write_frames(stage.tick, stage.now_ms, &events, &mut frames);
        frames
    }
}
