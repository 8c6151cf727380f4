//! What a scene shows to tools: what it is made of, and everything that moves in it.

use glam::DVec2;

use super::Replication;
use crate::proto::control::{Area, Place, SceneDetails, ZoneInfo};
use crate::scene::context::SceneContext;
use crate::scene::view::SceneView;
use crate::sync::frame::Form;
use crate::terrain::{Zone, lift};

const MAX_SPECTATORS: usize = 16;
/// The most units in a new spectator's area, and the most bytes in their profiles. All their Enters are written in
/// one tick.
const MAX_FIRST_UNITS: usize = 20_000;
const MAX_FIRST_BYTES: usize = 16 << 20;

fn zone_info(zone: &Zone) -> ZoneInfo {
    let (scene, place) = zone.class.destination();
    ZoneInfo {
        name: zone.name.clone(),
        class: zone.class.name().into(),
        outline: zone.outline.iter().map(|&corner| lift(corner, 0.0).into()).collect(),
        scene: scene.unwrap_or_default(),
        place: place.unwrap_or_default(),
        properties: zone.properties.clone().into_iter().collect(),
    }
}

impl Replication {
    /// It leaves out the objects, which all the instances of a scene share.
    pub fn describe_scene(view: SceneView) -> SceneDetails {
        let (settings, terrain) = (view.context.settings(), view.context.terrain());
        let [low, high] = <[DVec2; 2]>::from(terrain.grid().bounds())
            .map(|corner| Some(lift(corner, 0.0).into()));
        let places = settings.places.iter();
        SceneDetails {
            name: settings.name.clone(),
            terrain_hash: terrain.hash().into(),
            tick_rate: settings.tick_rate,
            view_range: settings.view_range,
            tower_size: view.world.towers().side(),
            bounds: Some(Area { low, high }),
            zones: settings.zones.iter().map(zone_info).collect(),
            places: places
                .map(|(name, at)| Place { name: name.clone(), position: Some((*at).into()) })
                .collect(),
            ..SceneDetails::default()
        }
    }

    /// Starts keeping the news between two corners. An error says which limit that would pass.
    pub fn add_spectator(
        &mut self,
        area: Option<(DVec2, DVec2)>,
        view: SceneView,
    ) -> Result<usize, &'static str> {
        let (low, high) = area.unwrap_or(view.context.terrain().grid().bounds());
        let block = view.world.towers().block(low, high);
        if self.fanout.spectators.count() >= MAX_SPECTATORS {
            Err("a scene may have 16 watchers")
        } else if view.world.towers().within(block).nth(MAX_FIRST_UNITS).is_some() {
            Err("there are over 20,000 units to watch; name a smaller area")
        } else if view
            .world
            .towers()
            .within(block)
            .map(|slot| view.units.profile(slot).bytes().len() + self.attributes.size(slot))
            .sum::<usize>()
            > MAX_FIRST_BYTES
        {
            Err("the units to watch have over 16 MiB of profiles; name a smaller area")
        } else {
            Ok(self
                .fanout
                .spectators
                .add(block, self.downloads.obstacle_events().flatten().copied().collect()))
        }
    }

    pub fn remove_spectator(&mut self, key: usize) {
        self.fanout.spectators.remove(key);
    }

    pub fn has_spectators(&self) -> bool {
        self.fanout.spectators.count() > 0
    }

    /// A spectator's frames, each behind its length. There is at least one frame a second.
    pub fn take_spectator_frames(
        &mut self,
        key: usize,
        is_first: bool,
        context: &SceneContext,
    ) -> Vec<u8> {
        let (events, mut frames) = (self.fanout.spectators.take(key), Vec::new());
        let is_due = is_first || context.tick().is_multiple_of(context.settings().tick_rate);
        if events.is_empty() && is_due {
            Form::Plain.write_frame(context.tick(), context.now_ms(), &[], &mut frames);
        }
        Form::Plain.write_frames(context.tick(), context.now_ms(), &events, &mut frames);
        frames
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3Swizzles;

    use super::*;
    use crate::client::{View, split_frames};
    use crate::proto::Closed;
    use crate::proto::control::{Command, Despawn, SetVisibility, Spawn, Teleport};
    use crate::scene::{ClientId, Npcs, Output, Scene, Settings};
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
                let position = Some(place.into());
                let command = match (rng.u8(..20), unit) {
                    (0, Some(unit)) => Command::on(unit.0, Despawn {}),
                    (1..8, Some(unit)) => Command::on(unit.0, Teleport { position }),
                    (8..19, Some(unit)) => Command::on(
                        unit.0,
                        SetVisibility { hidden: Some(rng.bool()), ..SetVisibility::default() },
                    ),
                    _ => Command::new(Spawn { position, ..Spawn::default() }),
                };
                scene.try_execute(&command).unwrap();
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
                split_frames(&scene.take_spectator_frames(*key, false))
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
