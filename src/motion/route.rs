//! Polylines, addressed by the distance along them.

use glam::{DVec2, DVec3, Vec3Swizzles};
use smallvec::{SmallVec, smallvec};

use super::Ground;
use crate::proto::round_to_wire;
use crate::terrain::{Tracer, between, ground_distance, nearest_fraction};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Waypoint {
    position: DVec3,
    distance: f64,
}

/// One straight piece of a route.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub from: DVec3,
    pub to: DVec3,
    /// The distance along the route at `from`.
    pub start: f64,
    pub length: f64,
}

/// A line through one or more points. Distances along it are metres on the ground plane.
#[derive(Clone, Debug, PartialEq)]
pub struct Route(SmallVec<[Waypoint; 2]>);

impl Route {
    /// A route from `start` through `rest`. A point that goes nowhere is dropped.
    pub fn new(start: DVec3, rest: impl IntoIterator<Item = DVec3>) -> Self {
        let mut route = Self::standing(start);
        route.extend(rest);
        route
    }

    pub(crate) fn standing(position: DVec3) -> Self {
        Self(smallvec![Waypoint { position, distance: 0.0 }])
    }

    pub(crate) fn extend(&mut self, points: impl IntoIterator<Item = DVec3>) {
        for position in points {
            let step = ground_distance(self.end(), position);
            if step > 1e-6 {
                self.0.push(Waypoint { position, distance: self.length() + step });
            }
        }
    }

    /// As much of a route as the walls and the rules' limits allow, and whether that is all of it.
    pub(crate) fn lay(
        start: DVec3,
        rest: impl IntoIterator<Item = DVec3>,
        ground: Ground,
    ) -> (Self, bool) {
        let mut tracer = Tracer::new(ground.terrain, ground.rules.wall_tolerance);
        Self::lay_with(start, rest, ground, |route, to| {
            let (way, reached) = tracer.trace(route.end(), to);
            route.extend(way);
            reached
        })
    }

    /// Applies the limits, and leaves it to `step` to extend the route and say if it may go on.
    pub(crate) fn lay_with(
        start: DVec3,
        rest: impl IntoIterator<Item = DVec3>,
        ground: Ground,
        mut step: impl FnMut(&mut Self, DVec3) -> bool,
    ) -> (Self, bool) {
        let mut route = Self::standing(start);
        let whole = rest.into_iter().enumerate().all(|(index, point)| {
            let (room, needed) = (
                ground.rules.max_route_length - route.length(),
                ground_distance(route.end(), point),
            );
            let fits = needed <= room;
            let to = round_to_wire(if fits {
                point
            } else {
                between(route.end(), point, room.max(0.0) / needed)
            });
            index + 1 < ground.rules.max_route_points && step(&mut route, to) && fits
        });
        (route, whole)
    }

    /// The first point.
    pub fn start(&self) -> DVec3 {
        self.0[0].position
    }

    /// The last point.
    pub fn end(&self) -> DVec3 {
        self.0[self.0.len() - 1].position
    }

    /// The distance from the first point to the last.
    pub fn length(&self) -> f64 {
        self.0[self.0.len() - 1].distance
    }

    /// The index of the last waypoint at or before a distance.
    fn passed(&self, distance: f64) -> usize {
        self.0.partition_point(|point| point.distance <= distance).saturating_sub(1)
    }

    /// The position at a distance along the route, or the nearer end if it is beyond either.
    pub fn position(&self, distance: f64) -> DVec3 {
        match self.0[self.passed(distance)..] {
            [from, to, ..] => {
                let fraction = (distance - from.distance) / (to.distance - from.distance);
                between(from.position, to.position, fraction.max(0.0))
            }
            _ => self.end(),
        }
    }

    /// The direction of travel at a distance; at the end, that of the last leg.
    pub fn direction(&self, distance: f64) -> Option<DVec2> {
        let index = self.passed(distance).min(self.0.len().checked_sub(2)?);
        (self.0[index + 1].position - self.0[index].position).xz().try_normalize()
    }

    /// The points of the part between two distances, which are at least the one at `from`.
    pub fn points(&self, from: f64, to: f64) -> impl Iterator<Item = DVec3> {
        std::iter::once(self.position(from)).chain(self.legs(from, to).map(|leg| leg.to))
    }

    /// The legs between two distances, the first and last trimmed to fit.
    pub(crate) fn legs(&self, from: f64, to: f64) -> impl Iterator<Item = Leg> {
        self.0[self.passed(from)..].windows(2).map_while(move |pair| {
            let (a, b) = (pair[0], pair[1]);
            let at = |distance| {
                between(a.position, b.position, (distance - a.distance) / (b.distance - a.distance))
            };
            let (start, end) = (a.distance.max(from), b.distance.min(to));
            (start < end).then(|| Leg { from: at(start), to: at(end), start, length: end - start })
        })
    }

    /// The distance at which the route passes closest to a point. Of passes that are about as
    /// close, it is the one nearest to `expected`.
    pub(crate) fn nearest(&self, point: DVec3, expected: f64) -> f64 {
        let passes = self
            .legs(0.0, f64::INFINITY)
            .map(|leg| leg.start + leg.length * nearest_fraction(leg.from, leg.to, point));
        let miss = |distance: &f64| {
            ground_distance(self.position(*distance), point) + 0.01 * (distance - expected).abs()
        };
        passes.min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(0.0)
    }

    /// The first distance between `from` and `to` at which the route leaves a rectangle.
    pub(crate) fn exit(&self, from: f64, to: f64, (low, high): (DVec2, DVec2)) -> Option<f64> {
        self.legs(from, to).find_map(|leg| {
            let (start, end) = (leg.from.xz(), leg.to.xz());
            let border = end.clamp(low, high);
            let fractions =
                DVec2::select(border.cmpeq(end), DVec2::ONE, (border - start) / (end - start));
            (border != end).then(|| leg.start + leg.length * fractions.min_element().max(0.0))
        })
    }
}
