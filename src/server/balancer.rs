//! Chooses scenes to move off a node that is overloaded. A scene's load is the number of cores that its ticks keep busy.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// A node must be overloaded in this many samples in a row. So a short burst moves nothing.
const OVERLOADED_SAMPLES: u32 = 2;
/// A scene is not worth moving if it has less than this share of the excess.
const LEAST_RELIEF: f64 = 0.05;
const MAX_CANDIDATES: usize = 8;

pub(super) struct Balancer {
    /// In cores.
    limit: f64,
    sampled: Instant,
    totals: HashMap<String, Duration>,
    overloaded_samples: u32,
}

/// What follows from a sample.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    /// How much more the node could take.
    pub spare: f64,
    /// The scenes to move with their loads, the best first. Move only one.
    pub candidates: Vec<(String, f64)>,
}

impl Balancer {
    pub fn new(limit: f64, now: Instant) -> Self {
        Self { limit, sampled: now, totals: HashMap::new(), overloaded_samples: 0 }
    }

    /// `totals` has the time that each scene's ticks have taken so far.
    pub fn sample(&mut self, totals: HashMap<String, Duration>, now: Instant) -> Plan {
        let seconds = (now - std::mem::replace(&mut self.sampled, now)).as_secs_f64();
        let before = std::mem::replace(&mut self.totals, totals);
        let load = |(name, &total): (&String, &Duration)| {
            // A scene that has left and come back counts from 0 again.
            let earlier = before.get(name).copied().filter(|&it| it <= total).unwrap_or_default();
            (name.clone(), (total - earlier).as_secs_f64() / seconds)
        };
        let mut loads: Vec<(String, f64)> = self.totals.iter().map(load).collect();
        let excess = loads.iter().map(|(_, load)| load).sum::<f64>() - self.limit;
        self.overloaded_samples = if excess > 0.0 { self.overloaded_samples + 1 } else { 0 };
        let is_due = self.overloaded_samples >= OVERLOADED_SAMPLES;
        self.overloaded_samples %= OVERLOADED_SAMPLES;
        loads.retain(|&(_, load)| is_due && load >= LEAST_RELIEF * excess);
        // First the smallest that is enough, since a move pauses its players. Then the largest of the rest.
        let rank = |load: f64| (load < excess, (load - excess).abs());
        loads
            .sort_by(|a, b| rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(std::cmp::Ordering::Equal));
        loads.truncate(MAX_CANDIDATES);
        Plan { spare: (-excess).max(0.0), candidates: loads }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_overload_moves_a_scene_and_the_smallest_that_is_enough_is_first() {
        let (start, mut totals) = (Instant::now(), [0.0; 4]);
        let (mut balancer, mut seconds) = (Balancer::new(1.0, start), 0);
        let mut sample = |loads: [f64; 4]| {
            let scene = |index: usize| {
                totals[index] += loads[index];
                (index.to_string(), Duration::from_secs_f64(totals[index]))
            };
            seconds += 1;
            let plan =
                balancer.sample((0..4).map(scene).collect(), start + Duration::from_secs(seconds));
            (plan.spare, plan.candidates.into_iter().map(|(name, _)| name).collect::<String>())
        };
        let (light, heavy) = ([0.25, 0.25, 0.0, 0.0], [0.75, 0.125, 0.5, 0.0]);
        let plans = [heavy, light, heavy, heavy, heavy].map(&mut sample);
        let expected = [(0.0, ""), (0.5, ""), (0.0, ""), (0.0, "201"), (0.0, "")];
        assert_eq!(plans, expected.map(|(spare, names)| (spare, names.to_owned())));
    }
}
