//! What the game asks of a scene: who is where, and what lies between two places.

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::proto::Enter;
use crate::proto::control::find_units::Shape;
use crate::proto::control::{FindPath, FindUnits, LineOfSight, Outcome, Profile, UnitInfo};
use crate::scene::context::SceneContext;
use crate::scene::error::{CommandError, place_of, require, within};
use crate::scene::parts::Parts;
use crate::table::UnitSlot;
use crate::terrain::{Passage, PathOptions, Terrain, ground_distance};

const USUAL_LIMIT: u32 = 1000;
const MAX_LIMIT: u32 = 10_000;
const MAX_SIGHT_CELLS: f64 = 32_768.0;

/// How far a shape reaches from its middle.
fn reach(shape: Shape) -> Result<f64, CommandError> {
    let length =
        |length| within(length, 0.0..=1e7, "a radius, width or length must be from 0 to 10,000 km");
    match shape {
        Shape::Circle(circle) => length(circle.radius),
        Shape::Box(area) => Ok(length(area.width)?.hypot(length(area.length)?) / 2.0),
        Shape::Cone(cone) => within(cone.angle, 0.0..=360.0, "an angle must be from 0 to 360°")
            .and(length(cone.radius)),
    }
}

/// Whether a shape that points `ahead` contains the point at an offset from its middle.
fn contains(shape: Shape, offset: DVec2, ahead: DVec2) -> bool {
    let (along, across) = (offset.dot(ahead), offset.perp_dot(ahead).abs());
    match shape {
        Shape::Circle(circle) => offset.length() <= circle.radius,
        Shape::Box(area) => {
            along.abs() <= area.length / 2.0 + 1e-9 && across <= area.width / 2.0 + 1e-9
        }
        Shape::Cone(cone) => {
            offset.length() <= cone.radius
                && (offset == DVec2::ZERO
                    || across.atan2(along).to_degrees() <= cone.angle / 2.0 + 1e-9)
        }
    }
}

/// A FindPath, with all that its search needs. So the search can run on another thread.
pub(crate) struct PathQuery {
    terrain: Arc<Terrain>,
    ends: [DVec3; 2],
    options: PathOptions,
}

impl PathQuery {
    pub(in crate::scene) fn new(
        query: &FindPath,
        context: &SceneContext,
    ) -> Result<Self, CommandError> {
        let [from, to] =
            [query.from, query.to].map(|end| place_of(end, "a path needs a `from` and a `to`"));
        let on_foot = if query.falling { Passage::Drop } else { Passage::Walk };
        let options = context.path_options(if query.flying { Passage::Fly } else { on_foot });
        Ok(Self { terrain: Arc::clone(context.terrain()), ends: [from?, to?], options })
    }

    pub fn shares_ground(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.terrain, &other.terrain)
    }

    pub fn run(self) -> Result<Outcome, CommandError> {
        let path = self.terrain.path(self.ends[0], self.ends[1], self.options)?;
        Ok(Outcome {
            path: path.points.into_iter().map(Into::into).collect(),
            ..Outcome::default()
        })
    }
}

pub(super) fn line_of_sight(
    query: &LineOfSight,
    context: &SceneContext,
) -> Result<bool, CommandError> {
    let [from, to] =
        [query.from, query.to].map(|end| place_of(end, "a line needs a `from` and a `to`"));
    let (from, to, terrain) = (from?, to?, context.terrain());
    let cells = ground_distance(from, to) / terrain.grid().cell_size();
    require(cells <= MAX_SIGHT_CELLS, "a line of sight may cross 32,768 cells")?;
    Ok(terrain.sees(from, to))
}

/// A unit as it is now, at the position where it was shown some time ago.
pub(super) fn describe(
    slot: UnitSlot,
    ago_ms: u32,
    Parts { movement, buildings, .. }: &Parts,
) -> UnitInfo {
    let (context, unit, building) =
        (movement.context, movement.world.unit(slot), buildings.describe(slot));
    let Enter { kind, name, key, appearance, .. } = movement.units.profile(slot).decode();
    let owner = building.map(|(_, owner)| owner).or(movement.replication.owner(slot));
    UnitInfo {
        id: movement.units.id(slot).0,
        profile: Some(Profile { kind, name, key, appearance }),
        position: Some(movement.world.position_ago(slot, ago_ms, context).into()),
        pitch: unit.pose().pitch.into(),
        rotation: unit.facing(context.now_ms()).into(),
        gait: unit.motion().gait().into(),
        moving: unit.motion().is_moving(),
        hidden: movement.replication.is_hidden(slot, movement.controls),
        phases: movement.replication.phases(slot),
        owner: owner.unwrap_or_default().into(),
        zones: movement
            .zones
            .of(slot)
            .iter()
            .map(|&zone| context.zone(zone).name.clone())
            .collect(),
        site: building.map(|(site, _)| site),
    }
}

/// The query is `around` a unit, if its command names one. That unit is left out.
pub(super) fn find_units(
    around: Option<UnitSlot>,
    query: &FindUnits,
    parts: &Parts,
) -> Result<Vec<UnitInfo>, CommandError> {
    let (view, ago_ms) = (parts.movement.view(), query.ago_ms);
    require(u64::from(ago_ms) <= view.context.rules().max_lag_ms, "ago_ms may be max_lag at most")?;
    require(query.limit <= MAX_LIMIT, "a limit may be 10,000 at most")?;
    let is_wanted = |&slot: &UnitSlot| {
        view.units.contains(slot) && view.units.id(slot).0 > query.after && Some(slot) != around
    };
    let position = |slot| view.world.position_ago(slot, ago_ms, view.context);
    // Each has the number that it is sorted by.
    let mut found: Vec<(f64, UnitSlot)> = match query.shape {
        None => view
            .units
            .slots()
            .filter(is_wanted)
            .map(|slot| (view.units.id(slot).0.into(), slot))
            .collect(),
        Some(shape) => {
            let middle = match (query.centre, around) {
                (None, Some(slot)) => position(slot),
                (middle, _) => {
                    place_of(middle, "a shape needs a `centre`, or a unit to be around")?
                }
            };
            let facing =
                around.map_or(0, |slot| view.world.unit(slot).facing(view.context.now_ms()));
            let heading = query.heading.unwrap_or(facing.into());
            within(heading, -1e6..=1e6, "a heading must be a number of degrees")?;
            let height =
                within(query.height.unwrap_or(1e9), 0.0..=1e9, "a height must be 0 or more")?;
            let ahead = DVec2::from(heading.to_radians().sin_cos());
            let near = view.world.near_ago(middle.xz(), reach(shape)?, ago_ms, view.context);
            let inside = near.filter(is_wanted).filter_map(|slot| {
                let offset = position(slot) - middle;
                let is_inside = offset.y.abs() <= height && contains(shape, offset.xz(), ahead);
                is_inside.then(|| (offset.xz().length(), slot))
            });
            inside.collect()
        }
    };
    found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    found.dedup();
    let is_of_kind = |&slot: &UnitSlot| {
        query.kind.is_empty() || view.units.profile(slot).decode().kind == query.kind
    };
    let infos = found.into_iter().map(|(_, slot)| slot).filter(is_of_kind).map(|slot| {
        let info = describe(slot, ago_ms, parts);
        let profile = info.profile.map(|profile| Profile { appearance: Vec::new(), ..profile });
        UnitInfo { profile, ..info }
    });
    Ok(infos.take(if query.limit == 0 { USUAL_LIMIT } else { query.limit } as usize).collect())
}
