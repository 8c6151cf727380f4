//! Decides when a scene ticks.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, Interval, MissedTickBehavior};

/// Scenes are spread over this many moments in a tick period, because scenes that tick at the same
/// moment wait for each other. More moments would only wake the thread more often.
const PHASES: u32 = 5;
/// A scene that has been idle for this long ticks only once in this period.
const IDLE_PERIOD: Duration = Duration::from_secs(1);

/// Spreads the ticks of a server's scenes over the tick period.
pub(in crate::server) struct TickSchedule {
    /// The moment that all ticks are timed from.
    origin: Instant,
    timers_made: AtomicU32,
}

impl TickSchedule {
    pub fn new() -> Self {
        Self { origin: Instant::now(), timers_made: 0.into() }
    }

    pub(super) fn timer(&self, tick_rate: u32) -> TickTimer {
        TickTimer::new(tick_rate, self.origin, self.timers_made.fetch_add(1, Ordering::Relaxed))
    }
}

pub(super) struct TickTimer {
    pub period: Duration,
    origin: Instant,
    interval: Interval,
    /// When the timer started or last woke from idle. No tick counts as due before this, so the
    /// sleep does not count as lateness.
    awake_since: Instant,
    busy_at: Instant,
}

impl TickTimer {
    /// `number` is the scene's index on this server. All of a server's scenes use the same
    /// `origin`.
    fn new(tick_rate: u32, origin: Instant, number: u32) -> Self {
        let (period, now) = (Duration::from_secs(1) / tick_rate.max(1), Instant::now());
        let origin = origin + period * (number % PHASES * 3 % PHASES) / PHASES;
        let mut timer = Self {
            period,
            origin,
            interval: tokio::time::interval(period),
            awake_since: now,
            busy_at: now,
        };
        // By default, tokio makes up for a stall with a burst of ticks. One long tick is better.
        timer.interval.set_missed_tick_behavior(MissedTickBehavior::Skip);
        timer.wake();
        timer
    }

    /// Makes the most recent scheduled tick due now.
    fn wake(&mut self) {
        self.awake_since = Instant::now();
        let past = (self.awake_since - self.origin).as_nanos() % self.period.as_nanos();
        self.interval
            .reset_at(self.origin.max(self.awake_since - Duration::from_nanos(past as u64)));
    }

    /// Waits for the next tick, and returns when it was due.
    pub async fn tick(&mut self) -> Instant {
        self.interval.tick().await.max(self.awake_since)
    }

    /// Sleeps after a tick if the scene has been idle for `IDLE_PERIOD`. The sleep lasts that long
    /// again, or until `wake` is notified. Returns whether it slept.
    pub async fn sleep_if_idle(&mut self, is_idle: bool, ended: Instant, wake: &Notify) -> bool {
        if !is_idle {
            self.busy_at = ended;
        }
        let sleeps = ended >= self.busy_at + IDLE_PERIOD;
        if sleeps {
            if tokio::time::timeout(IDLE_PERIOD, wake.notified()).await.is_ok() {
                self.busy_at = Instant::now();
            }
            self.wake();
        }
        sleeps
    }
}
