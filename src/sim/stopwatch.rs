//! Checks speed: how long would an honest player need to travel through the claims that the server accepted?
//!
//! It walks the lines between the claims in small steps, with its own implementation of the gait rules, so that a bug in
//! the referee cannot hide itself. When in doubt, it overestimates the gain. For example, a Stop or a correction also
//! ends this walker's sprint, so the claims take longer.

use glam::DVec3;

use crate::motion::Rules;
use crate::terrain::{Surface, Terrain};

const STEP: f64 = 0.02;
/// What a fast clock may gain without limit. It counts as gain, but not as a burst, which it would look like after an
/// hour.
const CLOCK_ALLOWANCE: f64 = 1.005;

#[derive(Default)]
pub(super) struct Stopwatch {
    last: Option<DVec3>,
    swimming: bool,
    sprinting: bool,
    run_up: f64,
    /// The distance that the last legal jump can still carry.
    air: f64,
    /// The seconds that the claims take, and the seconds that the player has had, at its multiplier.
    needed_seconds: f64,
    earned: f64,
    /// `earned` when the last claim arrived.
    earned_at_claim: f64,
    /// The metres that the player is ahead over its best recent period, and the largest value that this has had.
    lead: f64,
    pub burst: f64,
}

impl Stopwatch {
    /// Records a position that the server put the player back at. This does not count as travel.
    pub fn put_back(&mut self, position: DVec3) {
        self.last = Some(position);
    }

    pub fn earn(&mut self, seconds: f64) {
        self.earned += seconds;
    }

    /// Records a position that the server accepted or chose. `waited` is the time that the player earned while the
    /// request was in the server's queue.
    pub fn confirm(&mut self, to: DVec3, waited: f64, terrain: &Terrain, rules: &Rules) {
        let from = self.last.replace(to).unwrap_or(to);
        // Speeds are over the ground, so a step up or a fall takes no time.
        let length = from.with_y(to.y).distance(to);
        let steps = (length / STEP).ceil();
        for step in 0..steps as u32 {
            self.step(
                terrain.surface_at(from.lerp(to, (f64::from(step) + 0.5) / steps)),
                length / steps,
                rules,
            );
        }
        let arrived = self.earned_at_claim.max(self.earned - waited);
        let since = arrived - std::mem::replace(&mut self.earned_at_claim, arrived);
        self.lead = (self.lead + length - since * rules.top_speed() * CLOCK_ALLOWANCE).max(0.0);
        self.burst = self.burst.max(self.lead);
    }

    fn step(&mut self, surface: Surface, metres: f64, rules: &Rules) {
        if self.air <= 0.0 {
            self.swimming =
                surface.has(Surface::DEEP) || (self.swimming && surface.has(Surface::SHALLOW));
            if self.swimming || surface.has(Surface::NO_SPRINT) {
                self.halt();
            } else if self.run_up >= rules.sprint_distance && !surface.has(Surface::SHALLOW) {
                self.sprinting = true;
            }
        }
        (self.run_up, self.air) = (self.run_up + metres, self.air - metres);
        self.needed_seconds += metres / self.speed(rules);
    }

    fn speed(&self, rules: &Rules) -> f64 {
        match (self.swimming, self.sprinting) {
            (true, _) => rules.swim_speed,
            (false, true) => rules.sprint_speed,
            (false, false) => rules.run_speed,
        }
    }

    pub fn halt(&mut self) {
        (self.sprinting, self.run_up) = (false, 0.0);
    }

    /// A jump from the ground keeps the gait. One from the air adds nothing.
    pub fn jump(&mut self, terrain: &Terrain, rules: &Rules) {
        if self.air <= 0.0 {
            self.step(terrain.surface_at(self.last.unwrap_or_default()), 0.0, rules);
            self.air = self.speed(rules) * rules.jump_max_ms as f64 / 1000.0;
        }
    }

    pub fn land(&mut self) {
        self.air = 0.0;
    }

    pub fn gain(&self) -> f64 {
        if self.earned > 0.0 { self.needed_seconds / self.earned - 1.0 } else { 0.0 }
    }
}
