//! The way that a unit must have taken from its route to a claim.

use std::ops::Range;

use glam::DVec3;
use smallvec::SmallVec;

use super::route::Leg;
use super::{Cost, GaitState, Ground, Passages, Route};
use crate::terrain::{Passage, Tracer, between};

/// The longest way around a corner, from the route to a claim.
const MAX_DETOUR: f64 = 4.0;
/// A claim this close to the route counts as exactly on it. The difference is only rounding.
const ROUNDING: f64 = 0.02;
/// The most legs of the route from which a way to one claim is tried.
const MAX_TRIES: usize = 8;

/// The way to a claim: first `along` the route for some distance, and then from there to the claim.
#[derive(Clone, Debug)]
pub(crate) struct Way {
    pub along: f64,
    /// The part from the route to the claim. If the claim was slightly inside a wall, it ends just outside the wall.
    pub tail: Route,
    /// From the nearest point of the route to the claim.
    pub offset: DVec3,
}

/// Why there is no way to a claim.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Miss {
    /// The claim is too far from the route. The value is the shortest distance between them.
    TooFar(f64),
    InWall,
    BehindWall,
    OtherStorey,
}

/// The point at which a leg is closest to the claim.
#[derive(Clone, Copy)]
struct Pass {
    leg: Leg,
    distance: f64,
    point: DVec3,
    gap: f64,
}

impl Way {
    /// Finds the way to a claim, which may be in the middle of a jump. `unsettled` is a range of distances along `route`:
    /// from the end of the settled travel to the unit's shown position.
    pub fn find(
        route: &Route,
        unsettled: Range<f64>,
        (claim, in_jump): (DVec3, bool),
        passages: Passages,
        ground: Ground,
    ) -> Result<Self, Miss> {
        let settled = unsettled.start;
        let Ground { terrain, rules } = ground;
        let here = route.position(settled);
        let spot = Leg { from: here, to: here, start: settled.min(route.length()), length: 0.0 };
        let legs =
            route.legs(settled, f64::INFINITY).chain((settled >= route.length()).then_some(spot));
        let flown = passages.first == Passage::Fly;
        let mut passes: SmallVec<[Pass; 2]> =
            legs.map(|leg| Pass::new(leg, claim, flown)).collect();
        let nearest = *passes
            .iter()
            .min_by(|a, b| a.gap.total_cmp(&b.gap))
            .ok_or(Miss::TooFar(f64::INFINITY))?;
        passes.retain(|pass| pass.gap <= rules.tolerance);
        let earliest = passes.first().ok_or(Miss::TooFar(nearest.gap))?.distance;

        // A route may pass the claim more than once. The earliest pass is preferred, because it costs the least. But the
        // legs on both sides of a waypoint count as one pass, and the unit was on the nearer of them.
        let same_pass =
            passes.partition_point(|pass| pass.distance <= earliest + 2.0 * rules.tolerance);
        passes[..same_pass].sort_by_key(|pass| (pass.gap / ROUNDING) as u32);
        // A claim that is exactly on a leg which the unit has reached comes before all others. A short cut to it could
        // cross different ground, and then the server would calculate a different gait than the client did.
        passes.sort_by_key(|pass| {
            pass.gap > ROUNDING || pass.distance > unsettled.end + 2.0 * rules.tolerance
        });
        passes.truncate(MAX_TRIES);

        // A jump can end a little beyond the point of the route that is nearest to the claim.
        let passage_at = |distance: f64| passages.at(distance - rules.tolerance);
        let claim = terrain
            .nudge(
                (claim, in_jump || flown),
                rules.wall_tolerance,
                nearest.point,
                passage_at(nearest.distance),
            )
            .ok_or(Miss::InWall)?;
        let (mut tracer, mut miss) = (Tracer::new(terrain, rules.wall_tolerance), Miss::BehindWall);
        let mut straight = |along: f64, from: DVec3, pass: &Pass| {
            let from =
                if terrain.is_flat() { from } else { terrain.snap_by(from, passages.at(along)) };
            let (points, reached) = tracer.trace(from, claim, passage_at(pass.distance));
            let tail = reached.then(|| Route::measured(from, points, flown))?;
            if terrain.has_storeys()
                && !terrain.on_one_floor(tail.end(), tail.end().with_y(claim.y))
            {
                miss = Miss::OtherStorey;
                return None;
            }
            Some((along, tail))
        };
        let direct = passes.iter().find_map(|pass| {
            let chord =
                (pass.gap > ROUNDING).then(|| straight(pass.leg.start, pass.leg.from, pass));
            chord.flatten().or_else(|| {
                straight(
                    pass.distance,
                    terrain.snap_by(pass.point, passages.at(pass.distance)),
                    pass,
                )
            })
        });
        // The unit may have left its route much earlier, for example if it stayed on a ledge or landed on one.
        let from_afar = || {
            let along = settled.min(route.length());
            (!terrain.is_flat()).then(|| straight(along, here, &passes[0])).flatten()
        };
        let found = direct.or_else(from_afar).or_else(|| passes[0].detour(claim, flown, ground));
        let (along, tail) = found.ok_or(miss)?;
        let offset = tail.measure(claim - nearest.point);
        Ok(Self { along, tail, offset })
    }

    /// Advances a gait state from the start of `route` to the claim, and returns the cost of that travel.
    pub fn cover(&self, route: &Route, gait_state: &mut GaitState, ground: Ground) -> Cost {
        let mut cost = gait_state.cover(route, 0.0, self.along, ground);
        cost += gait_state.cover(&self.tail, 0.0, self.tail.length(), ground);
        cost
    }
}

impl Pass {
    fn new(leg: Leg, claim: DVec3, flown: bool) -> Self {
        let measure = |offset: DVec3| if flown { offset } else { offset.with_y(0.0) };
        let (along, aside) = (measure(leg.to - leg.from), claim - leg.from);
        let squared = along.length_squared();
        let fraction =
            if squared > 0.0 { (aside.dot(along) / squared).clamp(0.0, 1.0) } else { 0.0 };
        let point = between(leg.from, leg.to, fraction);
        Self {
            leg,
            distance: leg.start + leg.length * fraction,
            point,
            gap: measure(claim - point).length(),
        }
    }

    /// Finds a way around whatever is between the leg and the claim. A unit that passed a pillar on the other side left
    /// the leg before the pillar, so a way that starts further back is tried first. The detour never includes a jump or a
    /// fall, because that would let a unit leave a bridge and come back under it.
    fn detour(&self, claim: DVec3, flown: bool, ground: Ground) -> Option<(f64, Route)> {
        let passage = if flown { Passage::Fly } else { Passage::Walk };
        let back = (self.distance - MAX_DETOUR / 2.0).max(self.leg.start);
        let fraction =
            if self.leg.length > 0.0 { (back - self.leg.start) / self.leg.length } else { 0.0 };
        let starts =
            [(back, between(self.leg.from, self.leg.to, fraction)), (self.distance, self.point)];
        starts.into_iter().find_map(|(along, from)| {
            let from = ground.terrain.snap(from);
            let way = ground.terrain.detour(from, claim, MAX_DETOUR, passage)?;
            Some((along, Route::measured(from, way, flown)))
        })
    }
}
