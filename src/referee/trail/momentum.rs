//! Speed over the ground that is not a unit's own: that of a slide down a steep face, or of a launch.

use glam::{DVec2, DVec3, Vec3Swizzles};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Momentum(DVec2);

impl Momentum {
    pub fn launch(&mut self, velocity: DVec3) {
        self.0 = velocity.xz();
    }

    pub fn speed(&self) -> f64 {
        self.0.length()
    }

    /// A unit that drops along a face is pushed away from it, at no more than `top_speed`.
    pub fn slide(&mut self, drop: f64, seconds: f64, normal: DVec3, top_speed: f64) {
        if drop > 0.0 && seconds > 0.0 {
            let push =
                normal.xz() * (drop / seconds * normal.y / normal.xz().length_squared().max(1e-6));
            let push = push.clamp_length_max(top_speed);
            if push.length_squared() > self.0.length_squared() || push.dot(self.0) < 0.0 {
                self.0 = push;
            }
        }
    }

    /// Friction, for a unit on a floor.
    pub fn brake(&mut self, loss: f64) {
        self.0 = self.0.clamp_length_max((self.speed() - loss).max(0.0));
    }

    /// How much of a step over the ground the unit made by itself.
    pub fn own_distance(&self, step: DVec2, seconds: f64) -> f64 {
        let carried = self.0 * seconds;
        let part = (step.dot(carried) / carried.length_squared().max(1e-12)).clamp(0.0, 1.0);
        step.distance(carried * part)
    }
}
