//! A character's capsule against the triangles of a level. There is no physics world here, only
//! queries, and parry does their geometry.

mod faces;
mod footing;
mod placing;
mod sweep;

use glam::DVec3;

use crate::motion::CharacterBody;
pub(crate) use faces::{Faces, Level};
pub(crate) use footing::Footing;

/// How much thinner and shorter a capsule is against walls, and how much wider against floors. It covers
/// the 8 cm by which a trail may cut a corner, and the differences between engines.
const MARGIN: f64 = 0.15;
/// How many degrees steeper than `max_slope` a floor may be.
const SLOPE_MARGIN: f64 = 3.0;

/// A body, as the queries need it. Positions are at its feet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capsule {
    /// The radius that must fit between walls.
    radius: f64,
    /// The radius that floors support. It is larger while a body has just shrunk.
    support_radius: f64,
    height: f64,
    max_step: f64,
    /// The least y of a floor's normal.
    min_floor_normal: f64,
}

impl Capsule {
    pub fn new(body: &CharacterBody, support_radius: f64) -> Self {
        Self {
            radius: body.radius,
            support_radius,
            height: body.height,
            max_step: body.max_step,
            // The standard library's cosine may differ between platforms, and replays must not.
            min_floor_normal: libm::cos((body.max_slope + SLOPE_MARGIN).to_radians()),
        }
    }

    pub fn stepping_at_most(self, height: f64) -> Self {
        Self { max_step: self.max_step.min(height), ..self }
    }

    /// The rise of the steepest floor, for each metre across.
    pub fn max_gradient(&self) -> f64 {
        (1.0 - self.min_floor_normal * self.min_floor_normal).sqrt() / self.min_floor_normal
    }

    /// How near to a wall its axis may come.
    pub fn core_radius(&self) -> f64 {
        (self.radius.min(self.height / 2.0) - MARGIN).max(0.01)
    }

    /// The widest gap in a floor that cannot be fallen into.
    pub fn width(&self) -> f64 {
        2.0 * self.support_radius
    }

    fn is_floor(&self, normal: DVec3) -> bool {
        normal.y >= self.min_floor_normal
    }
}

/// parry has its own version of glam.
fn to_parry(point: DVec3) -> parry3d_f64::math::Vector {
    point.to_array().into()
}

fn from_parry(point: parry3d_f64::math::Vector) -> DVec3 {
    point.to_array().into()
}
