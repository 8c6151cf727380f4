//! What stops a capsule that moves in a straight line.

use glam::DVec3;
use parry3d_f64::math::Pose;
use parry3d_f64::query::ShapeCastOptions;
use parry3d_f64::query::details::cast_shapes_support_map_support_map;

use super::faces::{Face, Nearest};
use super::{Capsule, Faces, MARGIN, from_parry, to_parry};

/// A capsule that goes into a face by no more than this counts as only touching it.
const TOUCH: f64 = 0.02;
/// A contact comes from behind a face if it is further behind the face's plane than the angle with this sine.
const BEHIND: f64 = 0.05;

/// Where a sweep was stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub fraction: f64,
    /// From the face towards the capsule.
    pub normal: DVec3,
}

/// The part of a capsule that no engine allows into a wall. It is thinner and shorter than the capsule, and its bottom is
/// raised by one step.
struct Core {
    bottom: DVec3,
    top: DVec3,
    radius: f64,
}

impl Core {
    fn new(capsule: &Capsule, feet: DVec3) -> Self {
        let radius = capsule.core_radius();
        let top = (capsule.height - MARGIN - radius).max(capsule.height / 2.0);
        let bottom = (capsule.max_step.max(MARGIN) + radius).min(top);
        Self { bottom: feet + DVec3::Y * bottom, top: feet + DVec3::Y * top, radius }
    }

    fn middle(&self) -> DVec3 {
        self.bottom.midpoint(self.top)
    }

    /// Whether the core's axis, from its lowest point to its highest, goes through a face that points downwards.
    fn is_pierced_by(&self, face: &Face) -> bool {
        let [low, high] = [self.bottom - DVec3::Y * self.radius, self.top + DVec3::Y * self.radius];
        let depth = DVec3::Y * 2.0 * TOUCH;
        face.normal.y < 0.0 && face.crossing(low + depth, high - depth).is_some()
    }

    /// Whether a face reaches into the box that the core passes through between two offsets.
    fn may_touch(&self, face: &Face, first: DVec3, last: DVec3) -> bool {
        let [a, b, c] = face.triangle.vertices().map(from_parry);
        let reach = self.radius + TOUCH;
        let (low, high) =
            (self.bottom + first.min(last) - reach, self.top + first.max(last) + reach);
        (a.min(b).min(c).cmple(high) & a.max(b).max(c).cmpge(low)).all()
    }

    /// Where a face stops the core. A hit after the fraction `limit` may be left out.
    fn hit(&self, face: &Face, way: DVec3, limit: f64) -> Option<Hit> {
        let (approach, middle) = (face.normal.dot(way), self.middle());
        let [bottom, top] = [self.bottom, self.top].map(|end| face.clearance(end));
        let is_behind = bottom.max(top) < 0.0;
        if !face.is_certain || approach >= 0.0 || is_behind {
            return None;
        }
        // These cheap tests avoid nearly all of the shape casts, which are most of the cost.
        let reaches_plane = ((self.radius - bottom.min(top)) / approach).max(0.0);
        if reaches_plane > limit || !self.may_touch(face, way * reaches_plane, way * limit) {
            return None;
        }
        let shape = parry3d_f64::shape::Capsule::new(
            to_parry(self.bottom),
            to_parry(self.top),
            self.radius,
        );
        let options = ShapeCastOptions {
            compute_impact_geometry_on_penetration: false,
            ..ShapeCastOptions::with_max_time_of_impact(1.0)
        };
        let hit = cast_shapes_support_map_support_map(
            &Pose::IDENTITY,
            to_parry(way),
            &face.triangle,
            &shape,
            options,
        );
        let contact = match hit {
            Some(hit) if hit.time_of_impact > 0.0 => {
                Some(Hit { fraction: hit.time_of_impact, normal: from_parry(hit.normal1) })
            }
            _ => {
                let nearest =
                    hit.and_then(|_| face.nearest(self.bottom, self.top, self.radius + TOUCH));
                match nearest.filter(|nearest| nearest.distance > (self.radius - TOUCH).max(0.0)) {
                    Some(Nearest { normal, .. }) if normal.dot(way) >= 0.0 => return None,
                    touching => {
                        touching.map(|Nearest { normal, .. }| Hit { fraction: 0.0, normal })
                    }
                }
            }
        };
        // An edge that is touched from behind its face stops nothing. On a closed solid, the face next to it is
        // touched from the front at the same time, and that one stops the core.
        //
        // There is also no contact if the capsule starts inside the face, because it came through the back or was
        // placed there. In both cases it may move freely, as long as its centre does not pass through the face.
        contact.filter(|hit| hit.normal.dot(face.normal) > -BEHIND).or_else(|| {
            let fraction = face.crossing(middle, middle + way)?;
            Some(Hit { fraction, normal: face.normal })
        })
    }
}

impl Faces {
    /// The first face that a capsule runs into.
    pub fn sweep(&self, from: DVec3, to: DVec3, capsule: &Capsule) -> Option<Hit> {
        let core = Core::new(capsule, from);
        self.0.iter().fold(None, |first: Option<Hit>, face| {
            let hit = core.hit(face, to - from, first.map_or(1.0, |first| first.fraction));
            first.into_iter().chain(hit).min_by(|a, b| a.fraction.total_cmp(&b.fraction))
        })
    }

    /// Like [`sweep`](Self::sweep), but also sweeps with the feet lifted out of any floor that they are in. The raised
    /// bottom lets the feet sink into a floor, and a character must not use that to pass under a low beam.
    pub fn sweep_upright(&self, from: DVec3, to: DVec3, capsule: &Capsule) -> Option<Hit> {
        let lifted = |feet: DVec3| {
            let knee = feet + DVec3::Y * (capsule.max_step + MARGIN);
            let fraction = self.landing(knee, feet + DVec3::Y * TOUCH, capsule)?;
            Some(knee.lerp(feet + DVec3::Y * TOUCH, fraction))
        };
        let hit = self.sweep(from, to, capsule).or_else(|| {
            let end = lifted(to)?;
            self.sweep(lifted(from).unwrap_or(from), end, capsule)
        })?;
        // An engine pushes a capsule that has fallen through the back of a ceiling out in any direction, and often
        // into the faces next to that one. So for such a capsule, only its middle must stay clear.
        if !self.is_in_ceiling(from.lerp(to, hit.fraction), capsule) {
            return Some(hit);
        }
        let middle = Core::new(capsule, from).middle();
        self.cast_ray(middle, middle + (to - from))
            .map(|(fraction, normal)| Hit { fraction, normal })
    }

    /// Whether a capsule is part of the way through a ceiling. It can get there only through the ceiling's back.
    pub fn is_in_ceiling(&self, feet: DVec3, capsule: &Capsule) -> bool {
        let core = Core::new(capsule, feet);
        self.0.iter().any(|face| core.is_pierced_by(face))
    }

    /// The fraction of a segment at which the feet come down on a floor.
    pub fn landing(&self, from: DVec3, to: DVec3, capsule: &Capsule) -> Option<f64> {
        let (fraction, normal) = self.cast_ray(from, to)?;
        capsule.is_floor(normal).then_some(fraction)
    }
}
