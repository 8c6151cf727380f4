//! Chooses where the server puts a character, so that it is not in a wall or under the floor in the client's engine.

use glam::{DVec3, Vec3Swizzles};

use super::{Capsule, Faces, Footing, Level, MARGIN};
use crate::proto::round_to_wire;
use crate::terrain::mesh::Mesh;
use crate::terrain::{Surface, lift};

/// How far a resting capsule may go into a face. This is more than the wire's rounding error.
const SKIN: f64 = 0.03;
/// The most times that a capsule is pushed to free it from the faces around it.
const MAX_PUSHES: usize = 4;
/// The most steps of a knock-back, each as long as the capsule's radius.
const MAX_STEPS: usize = 4096;
/// Feet this close above the surface of deep water are in it.
const WATER_LINE: f64 = 0.1;
/// The height above its feet at which a character is certain to be above the ground that it stands on.
const KNEE: f64 = 2.0 * MARGIN;

impl Level<'_> {
    /// What a character's feet are in or on. Water that is only below them does not count.
    pub fn surface(&self, feet: DVec3) -> Surface {
        match self.terrain.floor_at(feet).map(|floor| floor.span) {
            Some(span) if !span.surface.has(Surface::DEEP) || self.is_in(span.floor(), feet) => {
                span.surface
            }
            _ => Surface::DRY,
        }
    }

    /// Whether the feet are in the water whose surface is at `water_y`. The grid does not store the bottom of the water,
    /// so this checks the triangles. A character can get under the bottom by falling around the edge of the level.
    fn is_in(&self, water_y: f64, feet: DVec3) -> bool {
        let knee = feet + DVec3::Y * KNEE;
        let is_under_bed = |mesh: &Mesh| {
            knee.y < water_y
                && !self.is_crossed(knee, knee.with_y(mesh.lowest_y() - 1.0))
                && self.is_crossed(knee, knee.with_y(water_y))
        };
        feet.y <= water_y + WATER_LINE && !self.terrain.mesh().is_some_and(is_under_bed)
    }

    /// As [`Faces::footing`], for the faces around `feet`. Deep water holds a character up too.
    pub fn footing_among(&self, faces: &Faces, feet: DVec3, capsule: &Capsule) -> Footing {
        if !self.surface(feet).has(Surface::DEEP) {
            return faces.footing(feet, capsule);
        }
        // A swimmer whose head is above the water can jump as if it stood on the surface.
        let y = self.terrain.on_ground(feet).y.clamp(feet.y, feet.y + capsule.height);
        Footing::Floor { y, is_firm: false }
    }

    pub fn footing(&self, feet: DVec3, capsule: &Capsule) -> Footing {
        let mut faces = Faces::default();
        self.gather(feet, feet, capsule, &mut faces);
        self.footing_among(&faces, feet, capsule)
    }

    /// Whether a character can stand at a position, and that position is not inside a solid object.
    pub fn holds(&self, feet: DVec3, capsule: &Capsule) -> bool {
        let (mut faces, knee, sky) =
            (Faces::default(), feet + DVec3::Y * KNEE, feet + DVec3::Y * 1000.0);
        Level { two_sided: false, ..*self }.gather(feet, sky, capsule, &mut faces);
        let above =
            faces.0.iter().filter_map(|face| Some((face.crossing(knee, sky)?, face.normal.y)));
        let is_inside = above
            .min_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal))
            .is_some_and(|(_, normal_y)| normal_y > 0.0);
        !is_inside && matches!(self.footing(feet, capsule), Footing::Floor { .. })
    }

    /// The y of the ground or the water under a position, within a depth.
    fn ground_below(
        &self,
        feet: DVec3,
        depth: f64,
        capsule: &Capsule,
        faces: &mut Faces,
    ) -> Option<f64> {
        // On a heightmap, a cell's floor can be any distance below the real surface if a steep slope crosses the cell.
        let is_from_grid = self.terrain.mesh().is_none() && self.terrain.on_ground(feet) == feet;
        let above = if is_from_grid {
            1e5
        } else {
            capsule.max_step.max(capsule.radius * capsule.max_gradient()) + MARGIN
        };
        let (from, to) = (feet + DVec3::Y * above, feet - DVec3::Y * depth);
        self.gather(from, to, capsule, faces);
        let ground =
            faces.cast_ray(from, to).map(|(fraction, _)| from.y + (to.y - from.y) * fraction);
        let water =
            self.terrain.floor_at(feet).filter(|floor| floor.span.surface.has(Surface::DEEP));
        let water = water.map(|floor| floor.span.floor()).filter(|&y| (to.y..=feet.y).contains(&y));
        ground.into_iter().chain(water).reduce(f64::max)
    }

    /// Where a character comes to rest at or straight below a position, if there is any ground there.
    pub fn rest(&self, mut feet: DVec3, capsule: &Capsule) -> Option<DVec3> {
        let mut faces = Faces::default();
        match self.footing(feet, capsule) {
            Footing::Floor { y, is_firm: true } => feet.y = y,
            Footing::Floor { .. } => {}
            _ => feet.y = self.ground_below(feet, 1e5, capsule, &mut faces)?,
        }
        for _ in 0..MAX_PUSHES {
            self.gather(feet, feet, capsule, &mut faces);
            let contacts = faces.contacts(feet, capsule, capsule.radius - SKIN);
            let Some(contact) = contacts.iter().find(|contact| contact.normal.y > -0.5) else {
                break;
            };
            let (depth, normal) = (capsule.radius - contact.distance, contact.normal);
            let push = if normal.y > 0.5 {
                DVec3::Y * depth / normal.y
            } else {
                lift(normal.xz(), 0.0) * depth
            };
            if faces.sweep(feet, feet + push, capsule).is_some() {
                break;
            }
            feet += push;
        }
        Some(round_to_wire(feet))
    }

    /// The points that a character passes when it is moved along the ground by `offset`, as in a knock-back. A wall stops
    /// it. It keeps its height beyond a ledge, and also if it swims or `flies`.
    pub fn push(&self, from: DVec3, offset: DVec3, flies: bool, capsule: &Capsule) -> Vec<DVec3> {
        let steps = (offset.length() / capsule.radius).ceil();
        let (step, mut faces, mut points) = (offset / steps, Faces::default(), vec![from]);
        let mut feet = from;
        for _ in 0..(steps as usize).min(MAX_STEPS) {
            let reach = capsule.max_step + capsule.radius * capsule.max_gradient();
            let ground =
                self.ground_below(feet + step, reach, capsule, &mut faces).filter(|_| !flies);
            let swims = self.surface(feet + step).has(Surface::DEEP);
            let next =
                (feet + step).with_y(ground.filter(|&y| !swims || y > feet.y).unwrap_or(feet.y));
            self.gather(feet, next, capsule, &mut faces);
            let climbs_cliff = next.y > feet.y
                && !matches!(self.footing_among(&faces, next, capsule), Footing::Floor { .. });
            if climbs_cliff || faces.sweep(feet, next, capsule).is_some() {
                break;
            }
            feet = next;
            points.push(round_to_wire(feet));
        }
        points
    }
}
