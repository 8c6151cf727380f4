//! Zones, from the class and the properties that a map or a config gives them.

use std::collections::BTreeMap;

use glam::DVec2;

use super::marks::{property, same_name};
use super::tiled::{Object, Shape, TiledMap};
use crate::grid::Grid;
use crate::terrain::{CLIMB_SPEED, Zone, ZoneClass};

const USUAL_CLIMB_SPEED: f64 = 3.0;

/// `None` if the class is not that of a zone.
pub(crate) fn zone(
    name: &str,
    class_name: &str,
    outline: impl FnOnce() -> Vec<DVec2>,
    properties: &BTreeMap<String, String>,
) -> Result<Option<Zone>, String> {
    let member = |key| {
        let is_its =
            |name: &str| name.rsplit_once('.').is_some_and(|(_, last)| same_name(last, key));
        properties.iter().find(|(name, _)| is_its(name)).map(|(_, value)| value.trim())
    };
    let text =
        |key| property(properties, key).or_else(|| member(key)).filter(|value| !value.is_empty());
    let class = match class_name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "nosprint" => ZoneClass::NoSprint,
        "safe" => ZoneClass::Safe,
        "nobuild" => ZoneClass::NoBuild,
        "trigger" => ZoneClass::Trigger,
        "trap" => ZoneClass::Trap,
        // One with no top would let a cheat climb for ever. In a Tiled map, such an object is only a link for paths.
        "ladder" if text("max_y").is_some() => {
            let speed = text("speed").map_or(Ok(USUAL_CLIMB_SPEED), |value| {
                let speed = value.parse().ok().filter(|speed| CLIMB_SPEED.contains(speed));
                speed.ok_or_else(|| format!("speed must be from 0.1 to 50 m/s, not {value:?}"))
            })?;
            ZoneClass::Ladder { speed }
        }
        "door" => {
            let open = text("open").is_some_and(|open| !same_name(open, "false") && open != "0");
            ZoneClass::Door { open }
        }
        "portal" => ZoneClass::Portal {
            scene: text("scene").map(Into::into),
            place: text("place").map(Into::into),
        },
        _ => return Ok(None),
    };
    let height = |key, usual| {
        text(key).map_or(Ok(usual), |value| {
            let height = value.parse().ok().filter(|height: &f64| height.is_finite());
            height.ok_or_else(|| format!("{key} must be a number of metres, not {value:?}"))
        })
    };
    let mut zone = Zone::new(name, class, outline());
    zone.heights = height("min_y", f64::NEG_INFINITY)?..=height("max_y", f64::INFINITY)?;
    zone.properties.clone_from(properties);
    if zone.heights.is_empty() { Err("min_y is above max_y".into()) } else { Ok(Some(zone)) }
}

pub(super) fn all(map: &TiledMap, grid: &Grid) -> Result<Vec<Zone>, String> {
    let zones = map.objects.iter().map(|object| of_object(object, object.kind(), map, grid));
    zones.filter_map(Result::transpose).collect()
}

/// The zone that an object is, if it has a class.
pub(super) fn of_object(
    object: &Object,
    class_name: &str,
    map: &TiledMap,
    grid: &Grid,
) -> Result<Option<Zone>, String> {
    let outline = || match object.ground_outline(&map.screen, grid)[..] {
        // A point covers the cell that it is in.
        [point, ref rest @ ..] if rest.iter().all(|&other| other == point) => {
            grid.corners(grid.cell_at(point)).collect()
        }
        // A line's outline goes to its end and back, so that it encloses no area.
        ref line if object.shape == Shape::Line => {
            line.iter().chain(line.iter().rev().skip(1)).copied().collect()
        }
        ref outline => outline.to_vec(),
    };
    let name = if object.name.is_empty() { &format!("#{}", object.id) } else { &object.name };
    zone(name, class_name, outline, &object.properties_with_references())
        .map_err(|problem| format!("in object {}, {problem}", object.id))
}
