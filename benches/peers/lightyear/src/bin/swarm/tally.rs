//! What the swarm counts, and its report in the terms of `waystride-loadtest`.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::Outcome;

/// A swarm that sends this late, or is this busy, is measuring itself.
const LATE_SEND_MS: f64 = 25.0;
const BUSY: f64 = 0.85;
const EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Tally {
    pub measuring: bool,
    pub connected: usize,
    pub disconnects: usize,
    pub view_errors: usize,
    pub views_checked: usize,
    pub units_seen: usize,
    /// The UDP payload of all the bots.
    pub received_bytes: usize,
    pub near: Vec<Duration>,
    pub far: Vec<Duration>,
    pub send_delays: Vec<Duration>,
    /// How long each frame of a witness took, which is what Bevy adds to a delivery.
    pub witness_frames: Vec<Duration>,
    pub errors: Vec<String>,
}

impl Tally {
    pub fn note(&mut self, error: String) {
        if self.errors.len() < EXAMPLES {
            self.errors.push(error);
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub passed: bool,
    seconds: f64,
    bots: usize,
    connected: usize,
    disconnects: usize,
    view_errors: usize,
    views_checked: usize,
    units_in_view: f64,
    requests: usize,
    deliveries: usize,
    delivery_p99_ms: Option<f64>,
    near_p99_ms: Option<f64>,
    far_p99_ms: Option<f64>,
    bytes_per_bot_second: f64,
    swarm_cores: f64,
    swarm_send_delay_p99_ms: Option<f64>,
    swarm_was_bottleneck: bool,
    witness_frame_p99_ms: Option<f64>,
    errors: Vec<String>,
}

/// The time during which the swarm measures.
pub struct Window {
    start: Instant,
    cpu: Duration,
}

impl Window {
    pub fn open(tally: &mut Tally) -> Outcome<Self> {
        tally.measuring = true;
        tally.received_bytes = 0;
        Ok(Self { start: Instant::now(), cpu: cpu_time()? })
    }

    pub fn close(self, mut tally: Tally, bots: usize) -> Outcome<Report> {
        let seconds = self.start.elapsed().as_secs_f64();
        let cores = (cpu_time()? - self.cpu).as_secs_f64() / seconds;
        let send_delay = p99_ms(&mut tally.send_delays);
        let mut deliveries = [tally.near.as_slice(), &tally.far].concat();
        if tally.views_checked == 0 {
            tally.errors.push("no view was checked, so the run shows nothing".into());
        }
        Ok(Report {
            passed: tally.connected == bots && tally.errors.is_empty(),
            seconds: rounded(seconds),
            bots,
            connected: tally.connected,
            disconnects: tally.disconnects,
            view_errors: tally.view_errors,
            views_checked: tally.views_checked,
            units_in_view: rounded(tally.units_seen as f64 / tally.views_checked as f64),
            requests: tally.send_delays.len(),
            deliveries: deliveries.len(),
            delivery_p99_ms: p99_ms(&mut deliveries),
            near_p99_ms: p99_ms(&mut tally.near),
            far_p99_ms: p99_ms(&mut tally.far),
            bytes_per_bot_second: rounded(
                tally.received_bytes as f64 / tally.connected as f64 / seconds,
            ),
            swarm_cores: rounded(cores),
            swarm_send_delay_p99_ms: send_delay,
            swarm_was_bottleneck: cores > BUSY || send_delay.is_some_and(|ms| ms > LATE_SEND_MS),
            witness_frame_p99_ms: p99_ms(&mut tally.witness_frames),
            errors: tally.errors,
        })
    }
}

/// User and system time, which Linux gives in hundredths of a second.
fn cpu_time() -> Outcome<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(") ").ok_or("/proc/self/stat has no command")?;
    let times = fields.split(' ').skip(11).take(2).map(str::parse::<u64>);
    Ok(Duration::from_millis(10 * times.sum::<Result<u64, _>>()?))
}

fn rounded(value: f64) -> f64 {
    if value.is_finite() { (value * 100.0).round() / 100.0 } else { 0.0 }
}

fn p99_ms(samples: &mut [Duration]) -> Option<f64> {
    let rank = (samples.len() * 99).div_ceil(100).checked_sub(1)?;
    Some(rounded(1000.0 * samples.select_nth_unstable(rank).1.as_secs_f64()))
}
