//! What the bots count.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;

/// How many different errors are kept to show.
const EXAMPLES: usize = 5;

/// Times in microseconds, to two significant figures.
pub struct Times(Option<Histogram<u64>>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new_with_max(3_600_000_000, 2).ok())
    }
}

impl Times {
    pub fn record(&mut self, time: Duration) {
        if let Some(histogram) = &mut self.0 {
            histogram.saturating_record(time.as_micros() as u64);
        }
    }

    pub fn count(&self) -> u64 {
        self.0.as_ref().map_or(0, Histogram::len)
    }

    /// A quantile in milliseconds, if there is any sample.
    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        let histogram = self.0.as_ref().filter(|histogram| !histogram.is_empty())?;
        Some((histogram.value_at_quantile(quantile) as f64 / 100.0).round() / 10.0)
    }
}

/// The results of a run. Faults count from the first connection. Everything else counts only after
/// every bot has joined.
#[derive(Default)]
pub struct Stats {
    pub connected: u32,
    pub disconnects: u64,
    pub corrections: BTreeMap<String, u64>,
    pub cheat_corrections: u64,
    pub rejoins: u64,
    pub nuisances_dropped: BTreeMap<String, u64>,
    pub bad_clients_kept: u64,
    /// How many bots have reconnected in the `--storm`. `storm` is how long all of them took.
    pub storm_reconnects: u64,
    pub storm: Option<Duration>,
    pub view_errors: u64,
    pub examples: Vec<String>,
    pub views_checked: u64,
    pub units_seen: u64,
    pub requests: u64,
    pub received_bytes: i64,
    pub delivery: Times,
    pub near: Times,
    pub far: Times,
    pub stalls: Times,
    /// The delay from when a move was due to when the load test sent it.
    pub send_delay: Times,
}

impl Stats {
    pub fn note(&mut self, example: String) {
        if self.examples.len() < EXAMPLES && !self.examples.contains(&example) {
            self.examples.push(example);
        }
    }

    pub fn view_error(&mut self, example: String) {
        self.view_errors += 1;
        self.note(example);
    }
}
