//! Turns what a scene did in a tick into metrics and log lines.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::net::NetMetrics;
use crate::proto;
use crate::proto::correction::Reason;
use crate::scene::{Occurrence, Scene};
use crate::server::metrics::SceneMetrics;

/// The most lines of one kind that a scene logs in a window. The metrics count everything.
const LINES: u32 = 20;
const WINDOW: Duration = Duration::from_secs(10);

#[derive(Default)]
struct LogLimiter {
    opened: Option<Instant>,
    used: u32,
    skipped: u64,
}

impl LogLimiter {
    /// Returns `None` if no more lines may be logged now. Otherwise returns how many were skipped
    /// since the last line.
    fn take(&mut self, now: Instant) -> Option<u64> {
        if self.opened.is_none_or(|opened| now - opened >= WINDOW) {
            (self.opened, self.used) = (Some(now), 0);
        }
        if self.used == LINES {
            self.skipped += 1;
            return None;
        }
        self.used += 1;
        Some(std::mem::take(&mut self.skipped))
    }
}

pub(super) struct Reporter {
    metrics: SceneMetrics,
    net: Arc<NetMetrics>,
    counts: [usize; 2],
    violations: LogLimiter,
    delay_ms: u64,
    catch_ups: LogLimiter,
    overruns: LogLimiter,
}

impl Reporter {
    pub fn new(metrics: SceneMetrics, net: Arc<NetMetrics>) -> Self {
        Self {
            metrics,
            net,
            counts: [0; 2],
            delay_ms: 0,
            violations: LogLimiter::default(),
            catch_ups: LogLimiter::default(),
            overruns: LogLimiter::default(),
        }
    }

    pub fn report(&mut self, scene: &Scene, Range { start: started, end }: Range<Instant>) {
        let (metrics, name) = (&self.metrics, scene.settings().name.as_str());
        for occurrence in scene.occurrences() {
            match occurrence {
                Occurrence::Overrun(late_ms) => {
                    metrics.overruns.increment(1);
                    if let Some(skipped) = self.overruns.take(started) {
                        tracing::warn!(scene = name, late_ms, skipped, "a tick was late");
                    }
                }
                Occurrence::Violation { unit, reason, detail, enforced } => {
                    let counters = if *enforced { &metrics.corrections } else { &metrics.observed };
                    if let Some(counter) = counters.get(reason) {
                        counter.increment(1);
                    }
                    if let Some(skipped) = self.violations.take(started) {
                        let (reason, outcome) = (
                            proto::label(reason.as_str_name()),
                            if *enforced { "corrected" } else { "would have corrected" },
                        );
                        tracing::info!(
                            scene = name,
                            unit = unit.0,
                            reason,
                            detail,
                            skipped,
                            "{outcome} a unit"
                        );
                    }
                }
                Occurrence::AtLimit(limit) => self.net.hit(limit),
                Occurrence::PushedBack(_) => {
                    if let Some(counter) = metrics.corrections.get(&Reason::Occupied) {
                        counter.increment(1);
                    }
                }
                Occurrence::CatchUp { unit, metres, seconds } => {
                    metrics.catch_ups.increment(1);
                    if let Some(skipped) = self.catch_ups.take(started) {
                        let [metres, seconds] =
                            [metres, seconds].map(|figure| (figure * 100.0).round() / 100.0);
                        tracing::info!(
                            scene = name,
                            unit = unit.0,
                            metres,
                            seconds,
                            skipped,
                            "a unit caught up in a burst"
                        );
                    }
                }
                _ => {}
            }
        }
        metrics.tick_seconds.record(end - started);
        let pacing = scene.pacing();
        if pacing.is_holding {
            metrics.paced_ticks.increment(1);
        }
        self.show_delay(pacing.delay_ms);
        self.count([scene.unit_count(), scene.player_count()]);
    }

    pub fn note_restart(&self) {
        self.metrics.restarts.increment(1);
    }

    /// Sets the gauge only when the value changes. Instances share the gauge, so an idle one would
    /// otherwise overwrite a busy one's value.
    fn show_delay(&mut self, delay_ms: u64) {
        if std::mem::replace(&mut self.delay_ms, delay_ms) != delay_ms {
            self.metrics.news_delay.set(Duration::from_millis(delay_ms));
        }
    }

    /// Adds the difference to the gauges instead of setting them, because the instances of one
    /// scene share them.
    fn count(&mut self, counts: [usize; 2]) {
        let before = std::mem::replace(&mut self.counts, counts);
        for (index, gauge) in [&self.metrics.units, &self.metrics.players].into_iter().enumerate() {
            if counts[index] != before[index] {
                gauge.increment(counts[index] as f64 - before[index] as f64);
            }
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.count([0; 2]);
        self.show_delay(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_off_and_counted_in_the_next_window() {
        let (mut quota, now) = (LogLimiter::default(), Instant::now());
        assert_eq!((0..1000).filter_map(|_| quota.take(now)).count(), 20);
        assert_eq!([quota.take(now + WINDOW), quota.take(now + WINDOW)], [Some(980), Some(0)]);
    }
}
