//! What a scene shows to tools: what it is made of, and all that moves in it.

use glam::{DVec2, Vec3Swizzles};

use super::error::place_of;
use super::{CommandError, Scene};
use crate::proto::control::{Area, SceneDetails, ZoneInfo};
use crate::sync::frame;
use crate::terrain::{Zone, lift};

const MAX_SPECTATORS: usize = 16;
/// Each has its Enter written in one tick.
const MAX_FIRST_UNITS: usize = 20_000;

fn zone_info(zone: &Zone) -> ZoneInfo {
    let (scene, place) = zone.class.destination();
    ZoneInfo {
        name: zone.name.clone(),
        class: zone.class.name().into(),
        outline: zone.outline.iter().map(|&corner| lift(corner, 0.0).into()).collect(),
        scene: scene.unwrap_or_default(),
        place: place.unwrap_or_default(),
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
            places: settings
                .places
                .iter()
                .map(|(name, position)| crate::proto::control::Place {
                    name: name.clone(),
                    position: Some((*position).into()),
                })
                .collect(),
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
            frame::write_frame(stage.tick, stage.now_ms, &[], &mut frames);
        }
        frame::write_frames(stage.tick, stage.now_ms, &events, &mut frames);
        frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::{View, split_frames};
    use crate::proto::Closed;
    use crate::proto::control::{Command, SetVisibility};
    use crate::scene::{ClientId, Npcs, Output, Settings, Spawn};
    use crate::testing::{at, field};

    struct Nobody;

    impl Output for Nobody {
        fn send(&mut self, _: ClientId, _: &[u8]) {}
        fn close(&mut self, _: ClientId, _: Option<Closed>) {}
    }

    #[test]
    fn a_spectator_knows_just_what_is_in_its_area_through_any_churn() {
        let (mut settings, mut rng) = (Settings::new(""), fastrand::Rng::with_seed(1));
        (settings.view_range, settings.npcs) =
            (10.0, vec![Npcs { speed: 9.0, rest_ms: 300, ..Npcs::new("deer", 60) }]);
        let (mut scene, mut views) = (Scene::new(settings, field(80).into()).unwrap(), Vec::new());
        for tick in 1..1500 {
            scene.advance(tick * 50);
            for _ in 0..rng.u8(..4) {
                let (unit, place) = (
                    rng.choice(scene.units().collect::<Vec<_>>()),
                    at(rng.f64() * 79.0, rng.f64() * 79.0),
                );
                match (rng.u8(..20), unit) {
                    (0, Some(unit)) => scene.despawn(unit).unwrap(),
                    (1..8, Some(unit)) => scene.teleport(unit, place).unwrap(),
                    (8..19, Some(unit)) => {
                        scene.execute(&Command::on(
                            unit.0,
                            SetVisibility { hidden: Some(rng.bool()), ..SetVisibility::default() },
                        ));
                    }
                    _ => _ = scene.spawn(Spawn::new("rock", place)).unwrap(),
                }
            }
            if tick % 100 == 1 {
                let low = DVec2::new(rng.f64(), rng.f64()) * 50.0;
                views.push((
                    scene.add_spectator(Some((low, low + 30.0))).unwrap(),
                    low,
                    View::default(),
                ));
            }
            scene.publish(&mut Nobody);
            for (key, low, view) in &mut views {
                split_frames(&scene.take_spectacle(*key, false))
                    .for_each(|frame| view.apply(&frame.unwrap()).unwrap());
                assert_eq!(
                    view.units().count(),
                    scene.units().filter(|unit| view.unit(unit.0).is_some()).count()
                );
                for unit in scene.units() {
                    let real = scene.position(unit).unwrap();
                    let outside = (real.xz() - (*low + 15.0)).abs().max_element() - 15.0;
                    match view.unit(unit.0) {
                        Some(seen) => assert!(
                            outside < 11.3
                                && seen.position(scene.now_ms() as f64).distance(real) < 0.05
                        ),
                        None => assert!(outside > -0.5),
                    }
                }
            }
        }
    }
}
