//! The `[[scene]]` tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec2, DVec3};

use super::error::InvalidValue;
use super::ground::LoadMap;
use super::scene_table::Table;
use super::scene_table::{NpcsTable, name};
use super::values::{Numbers, Place, millis, number, whole};
use crate::map::Map;
use crate::motion::Rules;
use crate::scene::{DeckShape, Npcs, Scene, SceneError, Settings, setting_ranges as ranges};

fn none() -> InvalidValue {
    InvalidValue::new(
        "scene",
        "there is none; add a [[scene]] with a `name`, and a `size` or a `map`",
    )
}

pub(super) fn build_all(
    tables: Vec<Table>,
    rules: &Rules,
    decks: &BTreeMap<String, DeckShape>,
    load_map: LoadMap,
    warnings: &mut Vec<String>,
) -> Result<Vec<Scene>, InvalidValue> {
    if tables.is_empty() {
        return Err(none());
    }
    let mut scenes: Vec<Scene> = Vec::new();
    for (index, table) in tables.into_iter().enumerate() {
        let scene = match scenes.iter().position(|scene| scene.settings().name == table.name) {
            Some(twin) => Err(InvalidValue::new(
                "name",
                format!("{:?} is also the name of scene[{twin}]; rename one", table.name),
            )),
            None => table.build(rules, decks, load_map, warnings),
        };
        scenes.push(scene.map_err(|invalid| invalid.within(&format!("scene[{index}]")))?);
    }
    Ok(scenes)
}

/// A warning for each portal whose destination is not in the config. It is not an error, because
/// the destination may be an instance.
pub(super) fn dangling_portals(settings: &Settings, all: &[Scene]) -> Vec<String> {
    let dangling = settings.zones.iter().filter_map(|zone| {
        let crate::terrain::ZoneClass::Portal { scene, place } = &zone.class else { return None };
        let name = scene.as_ref().unwrap_or(&settings.name);
        let lack = match (all.iter().find(|other| other.settings().name == *name), place) {
            _ if scene.is_none() && place.is_none() => {
                "nowhere, since it has no property `scene` or `place`".into()
            }
            (None, _) => format!("to the scene {name:?}, which is not in the config"),
            (Some(other), Some(place)) if !other.has_place(place) => {
                format!("to the place {place:?}, which {name:?} does not have")
            }
            _ => return None,
        };
        Some(format!("in scene {:?}, the portal {:?} leads {lack}", settings.name, zone.name))
    });
    dangling.collect()
}

impl Table {
    fn build(
        self,
        rules: &Rules,
        decks: &BTreeMap<String, DeckShape>,
        load_map: LoadMap,
        warnings: &mut Vec<String>,
    ) -> Result<Scene, InvalidValue> {
        let defaults = Settings::new("");
        let map = self.ground(load_map)?;
        if self.body.is_some()
            && map.tiled.is_some()
            && !map.terrain.is_flat()
            && self.heightmap.is_none()
        {
            return Err(InvalidValue::new(
                "body",
                "a Tiled map's elevations are not triangles; remove this table to have trails judged on the grid",
            ));
        }
        warnings.extend(
            map.warnings().iter().map(|warning| format!("in scene {:?}, {warning}", self.name)),
        );
        let objects = map.described_objects().collect();
        let (spawn, places, Map { terrain, zones, .. }) = (self.spawn(&map)?, map.places(), map);
        let zone_names: Vec<String> = zones.iter().map(|zone| zone.name.clone()).collect();
        let npcs = self.npcs.iter().enumerate().map(|(index, npcs)| {
            npcs.check().map_err(|invalid| invalid.within(&format!("npcs[{index}]")))
        });
        let settings = Settings {
            name: name("name", &self.name)?,
            tick_rate: whole("tick_rate", self.tick_rate, ranges::TICK_RATE, defaults.tick_rate)?,
            view_range: number(
                "view_range",
                self.view_range,
                ranges::VIEW_RANGE,
                defaults.view_range,
            )?,
            max_visible: self
                .max_visible
                .map(|most| whole("max_visible", Some(most), ranges::MAX_VISIBLE, 0))
                .transpose()?
                .map(|most| most as usize),
            byte_budget: self
                .byte_budget
                .map(|bytes| whole("byte_budget", Some(bytes), ranges::BYTE_BUDGET, 0))
                .transpose()?,
            far_delay_ms: millis("far_delay", self.far_delay, 0..=2000, defaults.far_delay_ms)?,
            spawn,
            rules: rules.clone(),
            validation: self.validation,
            grace_ms: millis("grace", self.grace, 0..=3_600_000, defaults.grace_ms)?,
            max_players: whole(
                "max_players",
                self.max_players,
                1..=10_000_000,
                defaults.max_players as u32,
            )? as usize,
            max_units: whole(
                "max_units",
                self.max_units,
                ranges::MAX_UNITS,
                defaults.max_units as u32,
            )? as usize,
            npcs: npcs.collect::<Result<_, _>>()?,
            seed: whole("seed", self.seed, 0..=u32::MAX, 0)?.into(),
            zones,
            places,
            path_steps: whole(
                "path_steps",
                self.path_steps,
                ranges::PATH_STEPS,
                defaults.path_steps,
            )?,
            threads: whole("threads", self.threads, 1..=1024, crate::cores() as u32)? as usize,
            body: self.body()?,
            two_sided: self.body.as_ref().is_some_and(|body| body.two_sided),
            trails_only: self.body.as_ref().is_some_and(|body| body.trails_only),
            max_rewind_ms: millis(
                "max_rewind",
                self.max_rewind,
                0..=60_000,
                defaults.max_rewind_ms,
            )?,
            instance_timeout_ms: self
                .instance_timeout
                .map(|it| millis("instance_timeout", Some(it), 1000..=86_400_000, 0))
                .transpose()?,
            objects,
            decks: decks.clone(),
        };
        Scene::new(settings, Arc::new(terrain)).map_err(|error| match error {
            SceneError::TickRate => InvalidValue::new("tick_rate", error.to_string()),
            SceneError::Towers(_) => InvalidValue::new("view_range", error.to_string()),
            SceneError::Spawn => InvalidValue::new(
                "spawn",
                format!("{error}; move it, or leave it out to start near the middle"),
            ),
            SceneError::NoGround => InvalidValue::new(
                "blocked",
                format!("{error}; name another layer, or list its floor in except_tiles"),
            ),
            SceneError::Body(problem) => InvalidValue::new("body", problem),
            SceneError::TooManyNpcs => InvalidValue::new("max_units", format!("{error}; raise it")),
            SceneError::Npcs(index) => InvalidValue::new(
                format!("npcs[{index}].area"),
                format!("{error}; move or widen it"),
            ),
            SceneError::Door(index, _) => {
                let key = match (index + self.zones.len()).checked_sub(zone_names.len()) {
                    Some(index) => format!("zones[{index}]"),
                    None => "map".into(),
                };
                InvalidValue::new(
                    key,
                    format!("the door {:?} cannot be shut: {error}", zone_names[index]),
                )
            }
        })
    }

    pub fn body(&self) -> Result<Option<crate::motion::CharacterBody>, InvalidValue> {
        self.body.as_ref().map(super::body::BodyTable::check).transpose()
    }

    /// The spawn point, if the table or the map has one.
    fn spawn(&self, map: &Map) -> Result<Option<DVec3>, InvalidValue> {
        match &self.spawn {
            None => Ok(map.spawn()),
            Some(Place::At(point)) => Ok(Some(*point)),
            Some(Place::Named(name)) => map.place(name).map(Some).ok_or_else(|| {
                InvalidValue::new("spawn", format!("the scene's map has no object called {name:?}; `waystride map info` lists them"))
            }),
        }
    }
}

impl NpcsTable {
    fn check(&self) -> Result<Npcs, InvalidValue> {
        let defaults = Npcs::new("", 1);
        Ok(Npcs {
            kind: name("kind", &self.kind)?,
            count: whole("count", self.count, 0..=10_000_000, defaults.count)?,
            area: self
                .area
                .map(|Numbers([x1, z1, x2, z2])| (DVec2::new(x1, z1), DVec2::new(x2, z2))),
            speed: number("speed", self.speed, ranges::SPEED, defaults.speed)?,
            roam: number("roam", self.roam, ranges::ROAM, defaults.roam)?,
            rest_ms: millis("rest", self.rest, 0..=3_600_000, defaults.rest_ms)?,
        })
    }
}
