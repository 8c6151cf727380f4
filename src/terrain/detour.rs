//! Short ways around corners, for a client that rounded one between two reports.

use glam::{DVec3, Vec3Swizzles};

use super::sweep::Waypoints;
use super::{Terrain, ground_distance, lift};
use crate::proto::round_to_wire;

/// The most corners that a search considers.
const MAX_CORNERS: usize = 16;

impl Terrain {
    /// The shortest clear way between two positions, if one is at most `limit` metres long.
    pub(crate) fn detour(&self, from: DVec3, to: DVec3, limit: f64) -> Option<Waypoints> {
        let mut points = self.corners_between(from, to, limit);
        points.push(to);
        // Dijkstra's search, on so few points that a scan serves as the queue.
        let mut waiting: Vec<_> =
            points.into_iter().map(|point| (point, f64::INFINITY, Waypoints::new())).collect();
        let (mut at, mut walked, mut way) = (from, 0.0, Waypoints::new());
        while at != to {
            for (point, best, before) in &mut waiting {
                let length = walked + ground_distance(at, *point);
                if length < *best && length <= limit && self.is_clear(at, *point) {
                    (*best, *before) = (length, way.clone());
                }
            }
            let nearest =
                (0..waiting.len()).min_by(|&a, &b| waiting[a].1.total_cmp(&waiting[b].1))?;
            (at, walked, way) = waiting.swap_remove(nearest);
            if walked > limit {
                return None;
            }
            way.push(at);
        }
        Some(way)
    }

    /// Points just outside the jutting corners that a way of at most `limit` metres could touch.
    fn corners_between(&self, from: DVec3, to: DVec3, limit: f64) -> Vec<DVec3> {
        let through = |point: &DVec3| ground_distance(from, *point) + ground_distance(*point, to);
        let mut points = Vec::new();
        let nearby = self.grid.cells_near(from.midpoint(to).xz(), limit / 2.0);
        for wall in nearby.filter(|&cell| self.is_blocked(cell)) {
            for corner in self.grid.corners(wall) {
                if self.grid.cells_near(corner, 0.01).filter(|&cell| self.is_blocked(cell)).count()
                    == 1
                {
                    let outwards = (corner - self.grid.centre(wall)).normalize();
                    points.push(round_to_wire(lift(corner + outwards * 0.02, to.y)));
                }
            }
        }
        points.retain(|point| through(point) <= limit);
        points.sort_by(|a, b| through(a).total_cmp(&through(b)));
        points.truncate(MAX_CORNERS);
        points
    }
}
