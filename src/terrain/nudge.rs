//! Positions that are a little off, by rounding or by a client's physics, and where they belong.

use glam::{DVec3, Vec3Swizzles};

use super::{Floor, Passage, Terrain, Waypoints, ground_distance, lift};
use crate::grid::Cell;
use crate::proto::round_to_wire;

/// How far a nudged point ends up clear of the wall, on the diagonal.
const CLEARANCE: f64 = 0.015;
/// How far past a ledge a body with some width can still stand on it.
const OVERHANG: f64 = 0.5;
/// How far rounding moves a point.
const ROUNDING: f64 = 0.02;

impl Terrain {
    /// A position rounded for the wire, without the rounding taking it into another cell.
    pub fn snap(&self, position: DVec3) -> DVec3 {
        self.snap_by(position, Passage::Fly)
    }

    /// As [`snap`](Self::snap), for a point of a route that is gone along by `passage`.
    pub(crate) fn snap_by(&self, position: DVec3, passage: Passage) -> DVec3 {
        let own = self.floor_at(position).filter(Floor::is_open);
        // A route may pass exactly through the corner of a wall, or on foot through that of a ledge.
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

    /// The point of `cell` nearest to `position`, as the wire can carry it.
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

    /// How far a y is from one that a unit on a floor would have.
    fn misfit(&self, floor: Floor, y: f64, in_air: bool) -> f64 {
        match floor.span.floor() - y {
            _ if self.is_flat() => 0.0,
            depth if in_air => depth,
            depth => depth.abs(),
        }
    }

    fn suits(&self, floor: Floor, y: f64, in_air: bool) -> bool {
        self.misfit(floor, y, in_air) <= self.fixed.body.max_step() + ROUNDING
    }

    /// The nudges whose floors match a position's y more closely than its `own` does.
    fn better(
        &self,
        position: DVec3,
        own: Option<Floor>,
        tolerance: f64,
        in_air: bool,
    ) -> impl Iterator<Item = DVec3> {
        let misfit = move |floor| self.misfit(floor, position.y, in_air);
        let body = self.fixed.body;
        let most = own.map_or(f64::INFINITY, |own| {
            misfit(own).min(body.max_step().max(body.height() / 2.0) + ROUNDING)
        });
        let mut points = self.nudges(position, tolerance);
        points.retain(|point| self.floor_at(*point).is_some_and(|floor| misfit(floor) < most));
        points.sort_by_key(|&point| {
            !self.floor_at(point).is_some_and(|floor| self.suits(floor, position.y, in_air))
        });
        points.into_iter()
    }

    /// What a client means by a position: the position itself, or one beside it if it is within
    /// `tolerance` inside a wall, or if a unit that is not `in_air` hangs just over a ledge there. For
    /// choice, that is one to which `passage` leads straight from `from`.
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
