//! Finds how many socket writes a scene's tick has time for.

use std::time::Duration;

use crate::scene::Pacing;

/// The fraction of the tick period within which a tick should finish. The rest is for reading
/// requests.
const TARGET: f64 = 0.6;
/// A timer may fire this late on an idle machine.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// The weight of each tick in the moving average. It is small enough that pacing starts only after
/// several slow ticks.
const WEIGHT: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Pacer {
    load: f64,
    quota: Option<f64>,
}

impl Pacer {
    /// Returns the write quota for the next tick. `taken` is measured from when the last tick was
    /// due, so it includes time that other scenes or programs had the core.
    pub fn next(&mut self, taken: Duration, period: Duration, last: Pacing) -> Option<usize> {
        let (load, writes) = (
            taken.saturating_sub(TIMER_SLACK).div_duration_f64(period).min(1.0),
            last.writes as f64,
        );
        self.load += WEIGHT * (load - self.load);
        self.quota = match self.quota {
            None => (self.load > TARGET).then_some(0.9 * writes),
            Some(_) if !last.is_holding && self.load < 0.9 * TARGET => None,
            // Keep the quota near the real number of writes. Urgent updates can push that number
            // above the quota, and a quiet period can leave it far below.
            Some(quota) => Some(
                quota.clamp(0.8 * writes, 1.2 * writes + 8.0) * (1.0 + 0.3 * (TARGET - load)) + 1.0,
            ),
        };
        self.quota.map(|quota| quota as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(50);

    /// Returns each tick's writes and milliseconds, when every client has updates and a write takes
    /// 10 µs.
    fn run(pacer: &mut Pacer, clients: usize, ticks: usize) -> Vec<(usize, u128)> {
        let mut quota = pacer.quota.map(|quota| quota as usize);
        let mut tick = |_| {
            let writes = quota.unwrap_or(clients).clamp(clients / 6, clients);
            let taken = Duration::from_micros(3000 + 10 * writes as u64);
            quota = pacer.next(
                taken,
                PERIOD,
                Pacing { writes, is_holding: writes < clients, delay_ms: 0 },
            );
            (writes, taken.as_millis())
        };
        (0..ticks).map(&mut tick).collect()
    }

    #[test]
    fn it_holds_back_only_as_much_as_it_must_and_recovers() {
        let mut pacer = Pacer::default();
        assert!(run(&mut pacer, 2500, 100).iter().all(|&(writes, _)| writes == 2500));
        for clients in [3500, 6000, 12_000, 4000] {
            assert!(
                run(&mut pacer, clients, 100)[40..].iter().all(|(_, ms)| (30..=33).contains(ms)),
                "{clients}"
            );
        }
        assert_eq!(run(&mut pacer, 24_000, 100)[99].0, 4000);
        assert_eq!((run(&mut pacer, 2500, 20)[19].0, pacer.quota), (2500, None));
    }

    #[test]
    fn one_long_pause_starts_nothing() {
        let mut pacer = Pacer::default();
        run(&mut pacer, 1500, 50);
        assert_eq!(pacer.next(Duration::from_secs(9), PERIOD, Pacing::default()), None);
    }
}
