//! The triangles of each kind of ground.

use glam::{DVec2, DVec3, Vec3Swizzles};
use parry3d_f64::math::Pose;
use parry3d_f64::query::details::closest_points_support_map_support_map;
use parry3d_f64::query::{ClosestPoints, Ray, RayCast};
use parry3d_f64::shape::{Segment, Triangle};

use super::{Capsule, MARGIN, from_parry, to_parry};
use crate::grid::{Cell, Layout};
use crate::terrain::{Terrain, lift};

/// The work that is counted for finding the faces near a line, and for testing a capsule against each.
const STEPS_A_GATHER: usize = 10;
const STEPS_A_FACE: usize = 5;

/// A character that is this many metres below the level has fallen out of the world.
const LOST_DEPTH: f64 = 10.0;
/// The same limit for a character that is directly under a heightmap or flat ground.
const UNDER_DEPTH: f64 = 2.0;

/// A terrain as triangles: those of its 3D level, of its heights, or of its flat ground.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level<'a> {
    pub terrain: &'a Terrain,
    /// Whether the back of a face stops a capsule too. In most engines it does not.
    pub two_sided: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Face {
    pub triangle: Triangle,
    /// The unit vector that points out of the front of the face.
    pub normal: DVec3,
    /// False if an engine may not have this face. A character can then stand on it, but it blocks nothing.
    pub is_certain: bool,
}

/// The point of a face that is nearest to a capsule's axis.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    pub point: DVec3,
    pub distance: f64,
    /// From the point towards the axis.
    pub normal: DVec3,
}

impl Face {
    /// `None` if the axis is further away than `reach`, or goes through the face.
    pub fn nearest(&self, bottom: DVec3, top: DVec3, reach: f64) -> Option<Nearest> {
        let axis = Segment::new(to_parry(bottom), to_parry(top));
        let ClosestPoints::WithinMargin(point, on_axis) =
            closest_points_support_map_support_map(&Pose::IDENTITY, &self.triangle, &axis, reach)
        else {
            return None;
        };
        let (normal, distance) = from_parry(on_axis - point).normalize_and_length();
        (distance <= reach).then(|| Nearest { point: from_parry(point), distance, normal })
    }

    /// How far a point is in front of the face's plane.
    pub fn clearance(&self, point: DVec3) -> f64 {
        self.normal.dot(point - from_parry(self.triangle.a))
    }

    /// The fraction of a segment at which it passes through the face.
    pub fn crossing(&self, from: DVec3, to: DVec3) -> Option<f64> {
        let ray = Ray::new(to_parry(from), to_parry(to - from));
        let crosses_plane = self.clearance(from) * self.clearance(to) <= 0.0;
        crosses_plane.then(|| self.triangle.cast_local_ray(&ray, 1.0, false))?
    }
}

/// The faces near one piece of a unit's way. Reuse one value for many pieces, to keep its allocation.
#[derive(Debug, Default)]
pub(crate) struct Faces(pub(super) Vec<Face>);

impl Faces {
    /// Where a segment first passes through the front of a face, and that face's normal.
    pub(super) fn cast_ray(&self, from: DVec3, to: DVec3) -> Option<(f64, DVec3)> {
        let fronts = self.0.iter().filter(|face| face.normal.dot(to - from) < 0.0);
        let hits = fronts.filter_map(|face| Some((face.crossing(from, to)?, face.normal)));
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

impl Level<'_> {
    /// Prepares a terrain's triangles for queries. Fails with the reason if the terrain cannot provide triangles.
    pub fn prepare(terrain: &Terrain) -> Result<(), &'static str> {
        match terrain.mesh() {
            Some(mesh) => _ = mesh.prepare(),
            None if terrain.has_storeys() => {
                return Err(
                    "the map has no triangles; a navmesh and a file from `map export` never have any, and for another .terrain file, bake it again with this version",
                );
            }
            None if !terrain.is_flat() && terrain.grid().layout() != Layout::Square => {
                return Err(
                    "a map with heights must have an orthogonal grid to be read as triangles",
                );
            }
            None => {}
        }
        Ok(())
    }

    /// Whether a character has fallen well below any ground that it could land on.
    pub fn is_out_of_world(&self, feet: DVec3) -> bool {
        let cell = self.terrain.grid().cell_at(feet.xz());
        match self.terrain.mesh() {
            Some(mesh) => feet.y < mesh.lowest_y() - LOST_DEPTH,
            None if !self.terrain.grid().contains(cell) => feet.y < self.height(cell) - LOST_DEPTH,
            // There is no ground under a heightmap, but a character can get there by going around its edge.
            None => {
                let around = (-1..=1).flat_map(|x| (-1..=1).map(move |z| (x, z)));
                let mut cells = std::iter::once((0, 0))
                    .chain(around)
                    .map(|(x, z)| Cell { col: cell.col + x, row: cell.row + z });
                cells.all(|cell| feet.y < self.height(cell) - UNDER_DEPTH)
            }
        }
    }

    /// The floor of a cell, or of the nearest one on the map.
    fn height(&self, Cell { col, row }: Cell) -> f64 {
        let (first, last) = (self.terrain.grid().first(), self.terrain.grid().last());
        let cell =
            Cell { col: col.clamp(first.col, last.col), row: row.clamp(first.row, last.row) };
        self.terrain.floors(cell).next().map_or(0.0, |floor| floor.span.floor())
    }

    /// Whether a segment passes through any face, from either side.
    pub(super) fn is_crossed(&self, from: DVec3, to: DVec3) -> bool {
        let (ray, mut is_crossed) = (Ray::new(to_parry(from), to_parry(to - from)), false);
        self.visit(from.min(to), from.max(to), |corners, _| {
            is_crossed |= Triangle::from(corners.map(to_parry)).intersects_local_ray(&ray, 1.0);
        });
        is_crossed
    }

    /// Collects every face that a capsule may touch or stand on between two positions.
    pub fn gather(&self, from: DVec3, to: DVec3, capsule: &Capsule, faces: &mut Faces) {
        let reach = capsule.support_radius + MARGIN;
        let low = from.min(to) - DVec3::new(reach, 2.0 * MARGIN, reach);
        let high =
            from.max(to) + DVec3::new(reach, capsule.height + capsule.max_step.max(0.0), reach);
        faces.0.clear();
        self.visit(low, high, |[a, b, c], is_certain| {
            let overlaps = a.min(b).min(c).cmple(high).all() && a.max(b).max(c).cmpge(low).all();
            if overlaps && let Some(normal) = (b - a).cross(c - a).try_normalize() {
                let triangle = Triangle::new(to_parry(a), to_parry(b), to_parry(c));
                faces.0.push(Face { triangle, normal, is_certain });
                if self.two_sided {
                    faces.0.push(Face { triangle, normal: -normal, is_certain });
                }
            }
        });
        crate::work::count(STEPS_A_GATHER + STEPS_A_FACE * faces.0.len());
    }

    /// Visits every triangle that overlaps the box between two corners, and possibly some others. The flag is the face's
    /// `is_certain`.
    fn visit(&self, low: DVec3, high: DVec3, mut visit: impl FnMut([DVec3; 3], bool)) {
        if let Some(mesh) = self.terrain.mesh() {
            return mesh.visit(low, high, |corners| visit(corners, true));
        }
        let mut quad = |[near, right, far, across]: [DVec3; 4], is_certain| {
            visit([near, far, right], is_certain);
            visit([right, far, across], is_certain);
        };
        let grid = self.terrain.grid();
        let bounds = self.terrain.bounds();
        let (start, end) = (low.xz().max(bounds.0), high.xz().min(bounds.1));
        if start.cmpge(end).any() {
            return;
        }
        if self.terrain.is_flat() {
            let corners = [start, start.with_x(end.x), start.with_y(end.y), end];
            return quad(corners.map(|corner| lift(corner, 0.0)), true);
        }
        // There is a vertex at the centre of each cell. The outer half of a cell at the map's edge is level, but an
        // engine may not have that half at all.
        let vertex = |col, row| {
            let cell = Cell { col, row };
            lift(grid.centre(cell).clamp(bounds.0, bounds.1), self.height(cell))
        };
        let half = DVec2::splat(grid.cell_size() / 2.0);
        let (first, last) = (grid.cell_at(start - half), grid.cell_at(end - half));
        for row in first.row..=last.row {
            let mut left = [vertex(first.col, row), vertex(first.col, row + 1)];
            for col in first.col..=last.col {
                let right = [vertex(col + 1, row), vertex(col + 1, row + 1)];
                let is_inner = grid.contains(Cell { col, row })
                    && grid.contains(Cell { col: col + 1, row: row + 1 });
                quad([left[0], right[0], left[1], right[1]], is_inner);
                left = right;
            }
        }
    }
}
