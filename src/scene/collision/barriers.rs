//! What blocks a trail without being among the level's triangles: doors, buildings, obstacles and the
//! walls of a Tiled map.

use glam::{DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::obstacles::Obstacles;
use crate::scene::context::SceneContext;
use crate::terrain::{Floor, Zone, ZoneClass, between};

#[derive(Clone, Copy)]
pub(in crate::scene) struct Barriers<'a> {
    context: &'a SceneContext,
    obstacles: &'a Obstacles,
}

impl<'a> Barriers<'a> {
    pub fn new(context: &'a SceneContext, obstacles: &'a Obstacles) -> Self {
        Self { context, obstacles }
    }

    /// The fraction of a line at which it meets one. In a scene with no body, the grid's sweep finds them.
    pub fn first(&self, from: DVec3, to: DVec3) -> Option<f64> {
        let terrain = self.context.terrain();
        if self.context.settings().body.is_none()
            || (terrain.has_storeys() && !terrain.has_obstacles())
        {
            return None;
        }
        terrain.grid().crossings(from.xz(), to.xz()).find_map(|(cell, entered)| {
            let floor = terrain
                .floor_in(cell, between(from, to, entered).y)
                .filter(|floor| !floor.is_open())?;
            // A door closes every cell that it touches, but an engine lets a character right up to it.
            let doors = self.doors_on(floor);
            let mut names: SmallVec<[&str; 2]> =
                doors.iter().map(|door| door.name.as_str()).collect();
            names.sort_unstable();
            names.dedup();
            if doors.is_empty() || terrain.obstacles_on(floor.id) > names.len() {
                return Some(entered);
            }
            let entries = doors.iter().filter_map(|door| door.first_entry(from.xz(), to.xz()));
            entries.min_by(f64::total_cmp)
        })
    }

    /// The shut doors that have closed a floor.
    fn doors_on(&self, floor: Floor) -> SmallVec<[&Zone; 2]> {
        let grid = self.context.terrain().grid();
        let (middle, reach) = (grid.centre(floor.cell), grid.cell_size());
        let near = self.context.zones_near(middle - reach, middle + reach);
        near.map(|(_, zone)| zone)
            .filter(|zone| {
                matches!(zone.class, ZoneClass::Door { .. })
                    && self.obstacles.covers(&zone.name, floor.id)
            })
            .collect()
    }
}
