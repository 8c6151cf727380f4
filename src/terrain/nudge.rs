//! Repairs positions that are slightly wrong because of rounding or a client's physics. To *nudge* a position is to move
//! it a short way, out of a wall or back onto a ledge.

use glam::{DVec3, Vec3Swizzles};

use super::{Floor, Passage, Terrain, Waypoints, ground_distance, lift};
use crate::grid::Cell;
use crate::proto::round_to_wire;

/// The distance between a nudged point and the wall, measured diagonally.
const CLEARANCE: f64 = 0.015;
/// How far past a ledge a body with some width can still stand on it.
const OVERHANG: f64 = 0.5;
/// An upper bound on how far rounding moves a point.
const ROUNDING: f64 = 0.02;

impl Terrain {
    /// Rounds a position to the wire's centimetres, without moving it into another cell.
    pub fn snap(&self, position: DVec3) -> DVec3 {
        self.snap_by(position, Passage::Fly)
    }

    /// Like [`snap`](Self::snap), for a point on a route that the unit travels by `passage`.
    pub(crate) fn snap_by(&self, position: DVec3, passage: Passage) -> DVec3 {
        let own = self.floor_at(position).filter(Floor::is_open);
        // A route may pass exactly through the corner of a wall. On foot, it may also pass through the corner of a ledge.
        let in_air = !passage.is_on_foot() || self.is_flat();
        if !own.is_some_and(|own| self.suits(own, position.y, in_air)) {
            let is_over = own.filter(|own| own.span.floor() < position.y);
            let is_beside = |point: &DVec3| {
                is_over.zip(self.floor_at(*point)).is_none_or(|(own, floor)| {
                    self.is_at_corner(position) && self.fixed.body.fits(own.span, floor.span)
                })
            };
            if let Some(beside) = self.better(position, own, ROUNDING, in_air).find(is_beside) {
                return beside;
            }
        }
        let rounded = round_to_wire(position);
        match own {
            Some(own) if self.grid.cell_at(rounded.xz()) != own.cell => {
                self.inside(own.cell, position)
            }
            _ => rounded,
        }
    }

    /// Where a unit that stops at a point of its route comes to rest.
    pub(crate) fn settle(&self, position: DVec3, passage: Passage) -> DVec3 {
        self.level(self.snap_by(position, passage), passage)
    }

    fn is_at_corner(&self, position: DVec3) -> bool {
        let mut corners = self.grid.corners(self.grid.cell_at(position.xz()));
        corners.any(|corner| corner.distance(position.xz()) < 1e-6)
    }

    /// The point of `cell` that is nearest to `position`, rounded to the wire's centimetres.
    pub(super) fn inside(&self, cell: Cell, position: DVec3) -> DVec3 {
        round_to_wire(lift(self.grid.nearest_inside(cell, position.xz()), position.y))
    }

    /// Open points within `tolerance` of a position, one in each cell, nearest first.
    pub(super) fn nudges(&self, position: DVec3, tolerance: f64) -> Waypoints {
        let cells = self.grid.cells_near(position.xz(), tolerance);
        let gap = |point: &DVec3| ground_distance(*point, position);
        let mut points: Waypoints = cells
            .map(|cell| self.inside(cell, position))
            .filter(|point| gap(point) <= tolerance + CLEARANCE && self.is_open(*point))
            .collect();
        points.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        points
    }

    /// How far `y` is from a height that a unit on this floor could have.
    fn height_error(&self, floor: Floor, y: f64, in_air: bool) -> f64 {
        match floor.span.floor() - y {
            _ if self.is_flat() => 0.0,
            depth if in_air => depth,
            depth => depth.abs(),
        }
    }

    fn suits(&self, floor: Floor, y: f64, in_air: bool) -> bool {
        self.height_error(floor, y, in_air) <= self.fixed.body.max_step() + ROUNDING
    }

    /// The nearby open points whose floors match the position's y better than its `own` floor does.
    fn better(
        &self,
        position: DVec3,
        own: Option<Floor>,
        tolerance: f64,
        in_air: bool,
    ) -> impl Iterator<Item = DVec3> {
        let height_error = move |floor| self.height_error(floor, position.y, in_air);
        let body = self.fixed.body;
        let most = own.map_or(f64::INFINITY, |own| {
            height_error(own).min(body.max_step().max(body.height() / 2.0) + ROUNDING)
        });
        let mut points = self.nudges(position, tolerance);
        points
            .retain(|point| self.floor_at(*point).is_some_and(|floor| height_error(floor) < most));
        points.sort_by_key(|&point| {
            !self.floor_at(point).is_some_and(|floor| self.suits(floor, position.y, in_air))
        });
        points.into_iter()
    }

    /// The position that a client meant. Normally that is the position itself. It is a nearby point if the position is up
    /// to `tolerance` inside a wall, or if the unit is not `in_air` and is just past a ledge. A point that the unit can
    /// reach in a straight line from `from`, by `passage`, is preferred.
    pub(crate) fn nudge(
        &self,
        (position, in_air): (DVec3, bool),
        tolerance: f64,
        from: DVec3,
        passage: Passage,
    ) -> Option<DVec3> {
        let own = self.floor_at(position).filter(Floor::is_open);
        let leads = |point: &DVec3| self.leads(from, *point, passage);
        let beside = match own {
            Some(own) if self.suits(own, position.y, in_air) => None,
            Some(floor) if floor.span.floor() < position.y => {
                self.better(position, own, tolerance.max(OVERHANG), in_air).take(4).find(leads)
            }
            _ => self.better(position, own, tolerance, in_air).min_by_key(|point| !leads(point)),
        };
        beside.or(own.map(|_| position))
    }
}
