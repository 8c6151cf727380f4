//! The way that a unit must have taken from its route to a claim.

use std::ops::Range;

use glam::DVec3;
use smallvec::SmallVec;

use super::route::Leg;
use super::{Cost, Ground, Route, Stride};
use crate::terrain::{Tracer, between, ground_distance, nearest_fraction};

/// The longest way around a corner, from the route to a claim.
const MAX_DETOUR: f64 = 4.0;
/// A claim this close is on the route, and was only rounded.
const ROUNDING: f64 = 0.02;
/// The most legs from which one claim is tried.
const MAX_TRIES: usize = 8;

/// Along a route for some distance, then off it to a claim.
#[derive(Clone, Debug)]
pub(crate) struct Way {
    pub along: f64,
    /// Ends at the claim, nudged out of any wall.
    pub tail: Route,
    /// From the nearest point of the route to the claim.
    pub offset: DVec3,
}

/// Why there is no way to a claim.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Miss {
    /// The route comes no nearer than this.
    TooFar(f64),
    InWall,
    BehindWall,
}

/// Where a leg passes the claim.
#[derive(Clone, Copy)]
struct Pass {
    leg: Leg,
    distance: f64,
    point: DVec3,
    gap: f64,
}

impl Way {
    /// Finds the way to a claim. `unsettled` runs from the first distance along `route` that still
    /// counts to the one at which the unit is shown.
    pub fn find(
        route: &Route,
        unsettled: Range<f64>,
        claim: DVec3,
        ground: Ground,
    ) -> Result<Self, Miss> {
        let settled = unsettled.start;
        let Ground { terrain, rules } = ground;
        let here = route.position(settled);
        let spot = Leg { from: here, to: here, start: settled.min(route.length()), length: 0.0 };
        let legs =
            route.legs(settled, f64::INFINITY).chain((settled >= route.length()).then_some(spot));
        let mut passes: SmallVec<[Pass; 2]> = legs.map(|leg| Pass::new(leg, claim)).collect();
        let nearest = *passes
            .iter()
            .min_by(|a, b| a.gap.total_cmp(&b.gap))
            .ok_or(Miss::TooFar(f64::INFINITY))?;
        passes.retain(|pass| pass.gap <= rules.tolerance);
        let earliest = passes.first().ok_or(Miss::TooFar(nearest.gap))?.distance;

        // A route may double back, so the earliest pass counts, as the cheapest. But the legs on both
        // sides of a waypoint are one pass, and there the nearer leg is the one that the unit was on.
        let same_pass =
            passes.partition_point(|pass| pass.distance <= earliest + 2.0 * rules.tolerance);
        passes[..same_pass].sort_by_key(|pass| (pass.gap / ROUNDING) as u32);
        // And a claim exactly on a leg that the unit has got to is believed: a short cut to it could
        // cross other ground, and leave the unit in another gait than its client has it in.
        passes.sort_by_key(|pass| {
            pass.gap > ROUNDING || pass.distance > unsettled.end + 2.0 * rules.tolerance
        });
        passes.truncate(MAX_TRIES);

        let claim =
            terrain.nudge(claim, rules.wall_tolerance, nearest.point).ok_or(Miss::InWall)?;
        let mut tracer = Tracer::new(terrain, rules.wall_tolerance);
        let mut straight = |along: f64, from: DVec3| {
            let (points, reached) = tracer.trace(from, claim);
            reached.then(|| (along, Route::new(from, points)))
        };
        let direct = passes.iter().find_map(|pass| {
            let chord = (pass.gap > ROUNDING).then(|| straight(pass.leg.start, pass.leg.from));
            chord.flatten().or_else(|| straight(pass.distance, terrain.snap(pass.point)))
        });
        let (along, tail) =
            direct.or_else(|| passes[0].detour(claim, ground)).ok_or(Miss::BehindWall)?;
        Ok(Self { along, tail, offset: (claim - nearest.point).with_y(0.0) })
    }

    /// Takes a stride from the start of `route` to the claim, and returns what that takes.
    pub fn cover(&self, route: &Route, stride: &mut Stride, ground: Ground) -> Cost {
        let mut cost = stride.cover(route, 0.0, self.along, ground);
        cost += stride.cover(&self.tail, 0.0, self.tail.length(), ground);
        cost
    }
}

impl Pass {
    fn new(leg: Leg, claim: DVec3) -> Self {
        let fraction = nearest_fraction(leg.from, leg.to, claim);
        let point = between(leg.from, leg.to, fraction);
        Self {
            leg,
            distance: leg.start + leg.length * fraction,
            point,
            gap: ground_distance(point, claim),
        }
    }

    /// Around whatever is between the leg and the claim. A unit that passed a pillar on the other
    /// side left the leg before it, so the way from further back is the one that it pays for.
    fn detour(&self, claim: DVec3, ground: Ground) -> Option<(f64, Route)> {
        let back = (self.distance - MAX_DETOUR / 2.0).max(self.leg.start);
        let fraction =
            if self.leg.length > 0.0 { (back - self.leg.start) / self.leg.length } else { 0.0 };
        let starts =
            [(back, between(self.leg.from, self.leg.to, fraction)), (self.distance, self.point)];
        starts.into_iter().find_map(|(along, from)| {
            let from = ground.terrain.snap(from);
            Some((along, Route::new(from, ground.terrain.detour(from, claim, MAX_DETOUR)?)))
        })
    }
}
