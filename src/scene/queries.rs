//! What the game asks of a scene: who is where, and what lies between two places.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::error::within;
use super::error::{place_of, require};
use super::{CommandError, Scene};
use crate::proto::control::find_units::Shape;
use crate::proto::control::{FindPath, FindUnits, LineOfSight, Outcome, Profile, UnitInfo};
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

fn holds(shape: Shape, offset: DVec2, ahead: DVec2) -> bool {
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

/// A path that has been asked for, with all that its search needs, so that it can be done elsewhere.
pub(crate) struct PathQuery {
    terrain: std::sync::Arc<Terrain>,
    ends: [DVec3; 2],
    options: PathOptions,
}

impl PathQuery {
    pub fn shares_ground(&self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(&self.terrain, &other.terrain)
    }
    pub fn run(self) -> Result<Outcome, CommandError> {
        let path = self.terrain.path(self.ends[0], self.ends[1], self.options)?;
        Ok(Outcome {
            path: path.points.into_iter().map(Into::into).collect(),
            ..Outcome::default()
        })
    }
}

impl Scene {
    pub(super) fn describe(&self, slot: u32, ago_ms: u32) -> UnitInfo {
        let (unit, enter) = (&self.units[slot as usize], self.profile(slot));
        let zones =
            unit.zones.iter().map(|&zone| self.stage.settings.zones[zone as usize].name.clone());
        let building = self.estate.building(slot);
        UnitInfo {
            id: unit.id.0,
            profile: Some(Profile {
                kind: enter.kind,
                name: enter.name,
                key: enter.key,
                appearance: enter.appearance,
            }),
            position: Some(self.position_ago(slot, ago_ms).into()),
            pitch: unit.pose.pitch.into(),
            rotation: unit.facing(self.stage.now_ms).into(),
            gait: unit.motion.gait().into(),
            moving: unit.motion.is_moving(),
            hidden: self.is_unseen(slot),
            phases: unit.phases,
            owner: building
                .map(|building| building.owner.as_str())
                .or(self.sight.owners.of(slot))
                .unwrap_or_default()
                .into(),
            zones: zones.collect(),
            site: building.map(|building| building.site()),
        }
    }

    pub(super) fn find_units(
        &self,
        own: Option<u32>,
        query: &FindUnits,
    ) -> Result<Vec<UnitInfo>, CommandError> {
        let (rules, ago_ms) = (&self.stage.settings.rules, query.ago_ms);
        require(u64::from(ago_ms) <= rules.max_lag_ms, "ago_ms may be max_lag at most")?;
        require(query.limit <= MAX_LIMIT, "a limit may be 10,000 at most")?;
        let is_wanted = |&slot: &u32| {
            let unit =
                self.units.get(slot as usize).filter(|unit| self.slots.contains_key(&unit.id));
            unit.is_some_and(|unit| unit.id.0 > query.after) && Some(slot) != own
        };
        let mut found: Vec<(f64, u32)> = match query.shape {
            None => {
                let slots = self.units.iter().map(|(slot, _)| slot as u32).filter(is_wanted);
                slots.map(|slot| (self.units[slot as usize].id.0.into(), slot)).collect()
            }
            Some(shape) => {
                let middle = match (query.centre, own) {
                    (None, Some(own)) => self.position_ago(own, ago_ms),
                    (middle, _) => {
                        place_of(middle, "a shape needs a `centre`, or a unit to be around")?
                    }
                };
                let facing = own
                    .map_or(0.0, |own| self.units[own as usize].facing(self.stage.now_ms).into());
                let heading = within(
                    query.heading.unwrap_or(facing),
                    -1e6..=1e6,
                    "a heading must be a number of degrees",
                )?;
                let height =
                    within(query.height.unwrap_or(1e9), 0.0..=1e9, "a height must be 0 or more")?;
                let ahead = DVec2::from(heading.to_radians().sin_cos());
                let near = self
                    .towers
                    .near(middle.xz(), reach(shape)? + self.stir.reach(ago_ms, rules.top_speed()));
                let slots = near.chain(self.stir.jumped().filter(|_| ago_ms > 0)).filter(is_wanted);
                let inside = slots.filter_map(|slot| {
                    let offset = self.position_ago(slot, ago_ms) - middle;
                    (offset.y.abs() <= height && holds(shape, offset.xz(), ahead))
                        .then(|| (offset.xz().length(), slot))
                });
                inside.collect()
            }
        };
        found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        found.dedup();
        let of_kind = found
            .into_iter()
            .filter(|&(_, slot)| query.kind.is_empty() || self.profile(slot).kind == query.kind);
        let infos = of_kind.map(|(_, slot)| {
            let mut info = self.describe(slot, ago_ms);
            info.profile.iter_mut().for_each(|profile| profile.appearance = Vec::new());
            info
        });
        Ok(infos.take(if query.limit == 0 { USUAL_LIMIT } else { query.limit } as usize).collect())
    }

    pub(crate) fn path_query(&self, query: &FindPath) -> Result<PathQuery, CommandError> {
        let [from, to] =
            [query.from, query.to].map(|end| place_of(end, "a path needs a `from` and a `to`"));
        let on_foot = if query.falling { Passage::Drop } else { Passage::Walk };
        let options = self.path_options(if query.flying { Passage::Fly } else { on_foot });
        Ok(PathQuery { terrain: self.stage.terrain.clone(), ends: [from?, to?], options })
    }

    pub(super) fn line_of_sight(&self, query: &LineOfSight) -> Result<bool, CommandError> {
        let [from, to] =
            [query.from, query.to].map(|end| place_of(end, "a line needs a `from` and a `to`"));
        let (from, to, terrain) = (from?, to?, &self.stage.terrain);
        let cells = ground_distance(from, to) / terrain.grid().cell_size();
        require(cells <= MAX_SIGHT_CELLS, "a line of sight may cross 32,768 cells")?;
        Ok(terrain.sees(from, to))
    }
}
