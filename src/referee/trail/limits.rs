//! The limits that a unit's trails must stay within.

use crate::motion::{CharacterBody, Ground};
use crate::physics::Capsule;

/// A scene with no body does not know the engine's gravity, so it only requires units to fall with this much.
const WEAKEST_GRAVITY: f64 = 5.0;

/// Allows for the collision margin around an engine's capsule, and for the long frames of a slow machine.
const LEAST_SPARE_HEIGHT: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(super) body: CharacterBody,
    pub capsule: Capsule,
    /// How high a jump goes, and how long it may take to start down again.
    pub(super) jump_height: f64,
    pub(super) jump_seconds: f64,
    /// How far above the arc of a jump the unit may be: one step, but at least enough for the differences between
    /// engines.
    pub(super) spare_height: f64,
}

/// The height that a unit reaches from an upward speed. It includes the rise in half a frame, which an engine at 30
/// frames a second adds to the true arc.
pub(super) fn arc_height(speed: f64, gravity: f64) -> f64 {
    speed * speed / (2.0 * gravity) + speed / 60.0
}

impl Limits {
    /// Limits that allow whatever any one of these bodies could do.
    pub fn of_bodies(
        mut body: CharacterBody,
        others: impl IntoIterator<Item = CharacterBody>,
    ) -> Self {
        let mut support_radius = body.radius;
        let mut jump_height = arc_height(body.jump_speed, body.gravity);
        let mut jump_seconds = body.jump_speed / body.gravity;
        for other in others {
            support_radius = support_radius.max(other.radius);
            jump_height = jump_height.max(arc_height(other.jump_speed, other.gravity));
            jump_seconds = jump_seconds.max(other.jump_speed / other.gravity);
            let glides =
                [body.glide_speed, other.glide_speed].into_iter().filter(|&speed| speed > 0.0);
            body = CharacterBody {
                radius: body.radius.min(other.radius),
                height: body.height.min(other.height),
                max_step: body.max_step.max(other.max_step),
                max_slope: body.max_slope.max(other.max_slope),
                gravity: body.gravity.min(other.gravity),
                jump_speed: body.jump_speed.max(other.jump_speed),
                air_jumps: body.air_jumps.max(other.air_jumps),
                glide_speed: glides.reduce(f64::min).unwrap_or(0.0),
            };
        }
        Self {
            body,
            capsule: Capsule::new(&body, support_radius),
            jump_height,
            jump_seconds,
            spare_height: body.max_step.max(LEAST_SPARE_HEIGHT),
        }
    }

    /// The limits for a scene with no body. They come from the jump settings for routes.
    pub fn of_grid(Ground { terrain, rules }: Ground) -> Self {
        let body = CharacterBody {
            max_step: if terrain.is_flat() {
                0.0
            } else {
                f64::from(terrain.body().max_step_cm) / 100.0
            },
            max_slope: 70.0,
            gravity: WEAKEST_GRAVITY,
            jump_speed: rules.jump_max_speed,
            ..CharacterBody::default()
        };
        Self {
            jump_height: rules.jump_max_height,
            jump_seconds: rules.jump_max_ms as f64 / 2000.0,
            ..Self::of_bodies(body, [])
        }
    }
}
