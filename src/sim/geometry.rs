//! A level's ground, for the checker of trails. It has its own geometry code, and shares none with the referee.

use std::sync::Arc;

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};
use rustc_hash::FxHashMap;

use crate::terrain::{Terrain, lift};

/// The cell size of the spatial hash that holds the triangles.
const SQUARE: f64 = 2.0;
/// A triangle that covers more squares than this is not put in the hash. Every query tests it.
const MAX_SQUARES: i32 = 1000;

pub(super) struct Geometry {
    pub terrain: Arc<Terrain>,
    squares: FxHashMap<IVec2, Vec<u32>>,
    large: Vec<u32>,
}

fn square(point: DVec2) -> IVec2 {
    (point / SQUARE).floor().as_ivec2()
}

/// The fraction of a segment at which it goes into the front of a triangle, and that triangle's normal.
fn pierce([a, b, c]: [DVec3; 3], from: DVec3, to: DVec3) -> Option<(f64, DVec3)> {
    let normal = (b - a).cross(c - a).try_normalize()?;
    let (before, after) = (normal.dot(from - a), normal.dot(to - a));
    (before > 0.0 && after <= 0.0).then_some(())?;
    let fraction = before / (before - after);
    let point = from.lerp(to, fraction);
    let is_within = [(a, b), (b, c), (c, a)]
        .iter()
        .all(|&(p, q)| (q - p).cross(point - p).dot(normal) >= -1e-9);
    is_within.then_some((fraction, normal))
}

impl Geometry {
    pub fn new(terrain: &Arc<Terrain>) -> Self {
        let mut geometry =
            Self { terrain: Arc::clone(terrain), squares: FxHashMap::default(), large: Vec::new() };
        for (number, [a, b, c]) in
            (0..).zip(terrain.mesh().map_or(&[][..], |mesh| mesh.triangles()))
        {
            let [low, high] =
                [a.min(*b).min(*c), a.max(*b).max(*c)].map(|corner| square(corner.xz().as_dvec2()));
            if (high - low + 1).as_i64vec2().element_product() > MAX_SQUARES.into() {
                geometry.large.push(number);
                continue;
            }
            for square in
                (low.x..=high.x).flat_map(|x| (low.y..=high.y).map(move |y| IVec2::new(x, y)))
            {
                geometry.squares.entry(square).or_default().push(number);
            }
        }
        geometry
    }

    /// The y of the normal of the first face that a short segment goes into, if there is one.
    pub fn hit(&self, from: DVec3, to: DVec3) -> Option<f64> {
        let Some(mesh) = self.terrain.mesh() else {
            let [before, after] = [from, to].map(|point| Some(point.y - self.height(point.xz())?));
            let rise = |along: DVec2| {
                Some((self.height(to.xz() + along)? - self.height(to.xz())?) / along.length())
            };
            let gradient = DVec2::new(
                rise(DVec2::X * 0.01).unwrap_or(0.0),
                rise(DVec2::Y * 0.01).unwrap_or(0.0),
            );
            return (before? > 0.0 && after? <= 0.0).then(|| lift(gradient, 1.0).normalize().y);
        };
        let (first, last) = (square(from.xz()), square(to.xz()));
        let mut squares = vec![first, last, first.with_x(last.x), first.with_y(last.y)];
        squares.dedup();
        let near = squares
            .iter()
            .filter_map(|square| self.squares.get(square))
            .flatten()
            .chain(&self.large);
        let hits = near.filter_map(|&number| {
            pierce(mesh.triangles()[number as usize].map(|it| it.as_dvec3()), from, to)
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, normal)| normal.y)
    }

    /// The height of ground that has no triangles, interpolated between the centres of its cells.
    fn height(&self, point: DVec2) -> Option<f64> {
        let (grid, size) = (self.terrain.grid(), self.terrain.grid().cell_size());
        grid.contains(grid.cell_at(point)).then_some(())?;
        let at = |offset: DVec2| {
            let inside = (point + offset * size)
                .clamp(self.terrain.bounds().0, self.terrain.bounds().1 - 0.01);
            self.terrain.on_ground(lift(inside, 0.0)).y
        };
        let part = (point / size - 0.5).rem_euclid(DVec2::ONE);
        let line = |z| at(DVec2::new(-0.5, z)) * (1.0 - part.x) + at(DVec2::new(0.5, z)) * part.x;
        Some(line(-0.5) * (1.0 - part.y) + line(0.5) * part.y)
    }
}
