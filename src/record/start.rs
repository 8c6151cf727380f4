//! Converts a scene's settings to and from their recorded form.

use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use prost::Message;

use super::file::{RecordingError, damaged};
use crate::motion::{CharacterBody, Rules};
use crate::proto::TriangleMesh;
use crate::proto::control::Position;
use crate::proto::recording::{self, Start, Tuning, tuning};
use crate::scene::setting_ranges as ranges;
use crate::scene::{DeckShape, Npcs, Settings, Validation};
use crate::terrain::mesh::Mesh;
use crate::terrain::{Terrain, Zone, ZoneClass};

const VALIDATIONS: [(Validation, tuning::Validation); 3] = [
    (Validation::Enforce, tuning::Validation::Enforce),
    (Validation::Observe, tuning::Validation::Observe),
    (Validation::Off, tuning::Validation::Off),
];

pub(super) fn write_tuning(rules: &Rules, validation: Validation) -> Tuning {
    let validation = VALIDATIONS.iter().find(|(own, _)| *own == validation);
    Tuning { rules: Some(rules.into()), validation: validation.map_or(0, |(_, wire)| *wire as i32) }
}

/// It leaves out the terrain and any snapshot, which are large.
pub(super) fn write(settings: &Settings, last_unit: u32, unix_ms: u64) -> Start {
    let small = |number: usize| number.try_into().unwrap_or(u32::MAX);
    let npcs = |npcs: &Npcs| recording::Npcs {
        kind: npcs.kind.clone(),
        count: npcs.count,
        area: npcs.area.iter().flat_map(|(low, high)| [low.x, low.y, high.x, high.y]).collect(),
        speed: npcs.speed,
        roam: npcs.roam,
        rest_ms: npcs.rest_ms as u32,
    };
    let place = |(name, position): &(String, DVec3)| recording::Place {
        name: name.clone(),
        position: Some((*position).into()),
    };
    let deck = |(name, shape): (&String, &DeckShape)| recording::DeckModel {
        name: name.clone(),
        mesh: shape.mesh().map(Mesh::encode).unwrap_or_default().encode_to_vec(),
    };
    Start {
        server_version: env!("CARGO_PKG_VERSION").into(),
        unix_ms,
        last_unit,
        terrain: Vec::new(),
        snapshot: Vec::new(),
        name: settings.name.clone(),
        tick_rate: settings.tick_rate,
        view_range: settings.view_range,
        max_visible: settings.max_visible.map(small),
        byte_budget: settings.byte_budget,
        far_delay_ms: settings.far_delay_ms as u32,
        spawn: settings.spawn.map(Into::into),
        tuning: Some(write_tuning(&settings.rules, settings.validation)),
        grace_ms: settings.grace_ms as u32,
        max_players: small(settings.max_players),
        max_units: small(settings.max_units),
        npcs: settings.npcs.iter().map(npcs).collect(),
        seed: settings.seed,
        zones: settings.zones.iter().map(write_zone).collect(),
        places: settings.places.iter().map(place).collect(),
        path_steps: settings.path_steps,
        body: settings.body.as_ref().map(Into::into),
        two_sided: settings.two_sided,
        trails_only: settings.trails_only,
        max_rewind_ms: Some(settings.max_rewind_ms as u32),
        decks: settings.decks.iter().map(deck).collect(),
    }
}

/// A zone's properties are left out, because the scene does not use them.
fn write_zone(zone: &Zone) -> recording::Zone {
    let (to_scene, to_place) = zone.class.destination();
    recording::Zone {
        name: zone.name.clone(),
        class: zone.class.name().into(),
        outline: zone.outline.iter().flat_map(DVec2::to_array).collect(),
        min_y: *zone.heights.start(),
        max_y: *zone.heights.end(),
        open: zone.class == ZoneClass::Door { open: true },
        to_scene,
        to_place,
        speed: if let ZoneClass::Ladder { speed } = zone.class { speed } else { 0.0 },
    }
}

fn within<T: PartialOrd>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, RecordingError> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(damaged(format!("its {key} is out of range")))
    }
}

fn coordinate(value: f64) -> Result<f64, RecordingError> {
    within("coordinate", value, -f64::MAX..=f64::MAX)
}

pub(super) fn read_position(position: Option<Position>) -> Result<Option<DVec3>, RecordingError> {
    position
        .map(|Position { x, y, z }| Ok(DVec3::new(coordinate(x)?, coordinate(y)?, coordinate(z)?)))
        .transpose()
}

fn read_points(numbers: &[f64]) -> Result<Vec<DVec2>, RecordingError> {
    numbers
        .as_chunks()
        .0
        .iter()
        .map(|&[x, z]| Ok(DVec2::new(coordinate(x)?, coordinate(z)?)))
        .collect()
}

pub(super) fn read_tuning(tuning: Tuning) -> Result<(Rules, Validation), RecordingError> {
    let rules = Rules::from(&tuning.rules.unwrap_or_default());
    for speed in [rules.run_speed, rules.sprint_speed, rules.swim_speed, rules.fly_speed] {
        within("speed", speed, ranges::SPEED)?;
    }
    within("max_lag", rules.max_lag_ms, ranges::MAX_LAG_MS)?;
    within("tolerance", rules.tolerance, ranges::TOLERANCE)?;
    within("wall_tolerance", rules.wall_tolerance, ranges::WALL_TOLERANCE)?;
    within("max_route_points", rules.max_route_points as u32, ranges::ROUTE_POINTS)?;
    within("max_route_length", rules.max_route_length, ranges::ROUTE_LENGTH)?;
    within("jump_max_height", rules.jump_max_height, ranges::JUMP_HEIGHT)?;
    within("jump_max_time", rules.jump_max_ms, ranges::JUMP_MS)?;
    let validation = VALIDATIONS.iter().find(|(_, wire)| *wire == tuning.validation());
    Ok((rules, validation.ok_or_else(|| damaged("it has an unknown validation"))?.0))
}

fn read_zone(zone: &recording::Zone) -> Result<Zone, RecordingError> {
    let portal = ZoneClass::Portal { scene: zone.to_scene.clone(), place: zone.to_place.clone() };
    let classes = [
        ZoneClass::NoSprint,
        ZoneClass::Safe,
        ZoneClass::NoBuild,
        ZoneClass::Trigger,
        ZoneClass::Trap,
        ZoneClass::Door { open: zone.open },
        ZoneClass::Ladder { speed: zone.speed },
        portal,
    ];
    let class = classes.into_iter().find(|class| class.name() == zone.class);
    within("zone", zone.min_y, f64::NEG_INFINITY..=zone.max_y)?;
    within("zone", zone.outline.len(), 2..=usize::MAX)?;
    let class = class.ok_or_else(|| damaged("it has an unknown class of zone"))?;
    if let ZoneClass::Ladder { speed } = class {
        within("ladder's speed", speed, crate::terrain::CLIMB_SPEED)?;
    }
    Ok(Zone {
        heights: zone.min_y..=zone.max_y,
        ..Zone::new(&zone.name, class, read_points(&zone.outline)?)
    })
}

pub(super) fn read(start: &Start) -> Result<(Settings, Arc<Terrain>), RecordingError> {
    let npcs = |npcs: &recording::Npcs| {
        Ok::<_, RecordingError>(Npcs {
            kind: npcs.kind.clone(),
            count: npcs.count,
            area: read_points(&npcs.area)?.first_chunk().map(|&[low, high]| (low, high)),
            speed: within("NPCs' speed", npcs.speed, ranges::SPEED)?,
            roam: within("NPCs' roam", npcs.roam, ranges::ROAM)?,
            rest_ms: npcs.rest_ms.into(),
        })
    };
    let place = |place: &recording::Place| {
        Ok::<_, RecordingError>((
            place.name.clone(),
            read_position(place.position)?.unwrap_or_default(),
        ))
    };
    let deck = |deck: &recording::DeckModel| {
        let mesh = Mesh::decode(&TriangleMesh::decode(&deck.mesh[..]).map_err(damaged)?)
            .map_err(damaged)?;
        Ok((
            deck.name.clone(),
            DeckShape::new(mesh).ok_or_else(|| damaged("a deck has no triangles"))?,
        ))
    };
    let (rules, validation) = read_tuning(start.tuning.unwrap_or_default())?;
    // The limit is the year 9000, because much later times cannot be formatted.
    within("time", start.unix_ms, 0..=221_845_392_000_000)?;
    let defaults = Settings::new("");
    let settings = Settings {
        name: start.name.clone(),
        tick_rate: within("tick_rate", start.tick_rate, ranges::TICK_RATE)?,
        view_range: within("view_range", start.view_range, ranges::VIEW_RANGE)?,
        max_visible: start
            .max_visible
            .map(|most| within("max_visible", most, ranges::MAX_VISIBLE).map(|most| most as usize))
            .transpose()?,
        byte_budget: start
            .byte_budget
            .map(|bytes| within("byte_budget", bytes, ranges::BYTE_BUDGET))
            .transpose()?,
        far_delay_ms: start.far_delay_ms.into(),
        spawn: read_position(start.spawn)?,
        rules,
        validation,
        grace_ms: start.grace_ms.into(),
        max_players: start.max_players as usize,
        max_units: within("max_units", start.max_units, ranges::MAX_UNITS)? as usize,
        npcs: start.npcs.iter().map(npcs).collect::<Result<_, _>>()?,
        seed: start.seed,
        zones: start.zones.iter().map(read_zone).collect::<Result<_, _>>()?,
        places: start.places.iter().map(place).collect::<Result<_, _>>()?,
        path_steps: within("path_steps", start.path_steps, ranges::PATH_STEPS)?,
        body: start.body.map(|body| CharacterBody::default().changed_by(&body)),
        two_sided: start.two_sided,
        trails_only: start.trails_only,
        max_rewind_ms: start.max_rewind_ms.map_or(defaults.max_rewind_ms, Into::into),
        decks: start.decks.iter().map(deck).collect::<Result<_, RecordingError>>()?,
        ..defaults
    };
    Ok((settings, Arc::new(Terrain::import(&start.terrain).map_err(damaged)?)))
}
