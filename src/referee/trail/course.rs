//! The two kinds of ground that trails are judged on: a level's triangles, or the grid.

use glam::{DVec3, Vec3Swizzles};

use super::Limits;
use crate::motion::Ground;
use crate::physics::{Faces, Footing, Level};
use crate::referee::Fault;
use crate::terrain::{Passage, Surface, Tracer, ground_distance};

/// On flat ground, feet this close to it are on it.
const FLAT_TOLERANCE: f64 = 0.05;

pub(super) enum Course<'a> {
    Level(Level<'a>, Faces),
    Grid(Ground<'a>),
}

impl<'a> Course<'a> {
    pub fn new(level: Option<Level<'a>>, ground: Ground<'a>) -> Self {
        level.map_or(Self::Grid(ground), |level| Self::Level(level, Faces::default()))
    }

    /// How far apart the points are at which a unit's footing is looked at.
    pub fn spacing(&self, limits: &Limits) -> f64 {
        match self {
            Self::Level(..) => limits.capsule.width().max(0.3),
            Self::Grid(ground) => (ground.terrain.grid().cell_size() / 2.0).max(0.25),
        }
    }

    /// Takes a unit straight to a point. Returns where that leaves it, and its footing there. On the grid,
    /// `passage` decides which floors it can get onto.
    pub fn pass(
        &mut self,
        from: DVec3,
        to: DVec3,
        passage: Passage,
        limits: &Limits,
    ) -> Result<(DVec3, Footing), Fault> {
        match self {
            Self::Level(level, faces) => {
                let passed = level.pass(from, to, &limits.capsule, faces);
                passed.map_err(|hit| Fault::ThroughFace { claim: from.lerp(to, hit.fraction) })?;
                let (low, high) = level.terrain.grid().bounds();
                let is_off = |point: DVec3| point.xz().distance(point.xz().clamp(low, high));
                if passage == Passage::Fly && is_off(to) > is_off(from).max(limits.capsule.width())
                {
                    return Err(Fault::InWall { claim: to });
                }
                Ok((to, level.footing_among(faces, to, &limits.capsule)))
            }
            Self::Grid(ground) => {
                let Ground { terrain, rules } = *ground;
                let in_air = !passage.is_on_foot();
                let nudged =
                    terrain.nudge((terrain.snap(to), in_air), rules.wall_tolerance, from, passage);
                let nudged = nudged.ok_or(Fault::InWall { claim: to })?;
                let (way, reached) =
                    Tracer::new(terrain, rules.wall_tolerance).trace(from, nudged, passage);
                let end = way.last().copied().unwrap_or(from);
                if !reached {
                    return Err(Fault::BehindWall { claim: to });
                } else if terrain.has_storeys() && !terrain.on_one_floor(end, end.with_y(to.y)) {
                    return Err(Fault::OtherStorey { claim: to });
                }
                let end = end.with_y(to.y.max(terrain.on_ground(end).y - limits.body.max_step));
                Ok((end, self.footing(end, limits)))
            }
        }
    }

    pub fn footing(&self, feet: DVec3, limits: &Limits) -> Footing {
        match self {
            Self::Level(level, _) => level.footing(feet, &limits.capsule),
            Self::Grid(Ground { terrain, .. }) => {
                let y = terrain.on_ground(feet).y;
                let stands = feet.y - y <= limits.body.max_step.max(FLAT_TOLERANCE);
                if stands { Footing::Floor { y, is_firm: true } } else { Footing::Air }
            }
        }
    }

    pub fn surface(&self, feet: DVec3) -> Surface {
        match self {
            Self::Level(level, _) => level.surface(feet),
            Self::Grid(ground) => ground.terrain.surface_at(feet),
        }
    }

    pub fn has_lost(&self, feet: DVec3) -> bool {
        matches!(self, Self::Level(level, _) if level.has_lost(feet))
    }

    /// For a forecast: the fraction of a line at which something stops the unit, and whether that stops it
    /// only over the ground, as a wall does.
    pub fn obstruction(
        &mut self,
        from: DVec3,
        to: DVec3,
        passage: Passage,
        limits: &Limits,
    ) -> Option<(f64, bool)> {
        let is_falling = to.y < from.y && !passage.is_on_foot();
        match self {
            Self::Level(level, faces) => {
                level.gather(from, to, &limits.capsule, faces);
                let landing =
                    is_falling.then(|| faces.landing(from, to, &limits.capsule)).flatten();
                let hit = faces
                    .sweep(from, to, &limits.capsule)
                    .map(|hit| (hit.fraction, hit.normal.y.abs() < 0.5));
                landing
                    .map(|fraction| (fraction, false))
                    .into_iter()
                    .chain(hit)
                    .min_by(|a, b| a.0.total_cmp(&b.0))
            }
            Self::Grid(Ground { terrain, .. }) => {
                let length = ground_distance(from, to);
                let reached = ground_distance(from, terrain.reach(from, to, passage));
                if reached < length - 0.02 {
                    return Some((reached / length, true));
                }
                let floor = terrain.on_ground(to.with_y(from.y)).y;
                (is_falling && to.y < floor)
                    .then(|| (((from.y - floor) / (from.y - to.y)).max(0.0), false))
            }
        }
    }
}
