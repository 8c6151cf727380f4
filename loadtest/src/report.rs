//! The outcome of a run, as a table or as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::swarm::Swarm;
use crate::util::lock;

/// If the load test sends this late, or uses more than `BUSY` of its cores, its results show its
/// own limits and not the server's.
const LATE_SEND_MS: f64 = 25.0;
const BUSY: f64 = 0.85;

#[derive(serde::Serialize)]
pub struct Report {
    pub passed: bool,
    scene: String,
    area_m: [f64; 2],
    seconds: f64,
    bots: u32,
    connected: u32,
    disconnects: u64,
    corrections: u64,
    corrections_by_reason: BTreeMap<String, u64>,
    cheaters: usize,
    cheat_corrections: u64,
    rejoins: u64,
    nuisances_dropped: BTreeMap<String, u64>,
    storm_seconds: Option<f64>,
    view_errors: u64,
    views_checked: u64,
    units_in_view: f64,
    requests: u64,
    deliveries: u64,
    delivery_p50_ms: Option<f64>,
    delivery_p99_ms: Option<f64>,
    delivery_max_ms: Option<f64>,
    near_p99_ms: Option<f64>,
    far_p99_ms: Option<f64>,
    stalls: u64,
    stall_p99_ms: Option<f64>,
    received_bytes: u64,
    bytes_per_bot_second: f64,
    swarm_cores: f64,
    swarm_send_delay_p99_ms: Option<f64>,
    swarm_was_bottleneck: bool,
    errors: Vec<String>,
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 100.0).round() / 100.0 } else { 0.0 }
}

impl Report {
    pub fn new(swarm: &Swarm, (wall, cpu): (Duration, Duration), finished: bool) -> Self {
        let mut stats = std::mem::take(&mut *lock(&swarm.stats));
        if !finished {
            stats.examples.push("the run was interrupted".into());
        } else if stats.views_checked == 0 {
            stats.examples.push("no view was checked, so the run shows nothing".into());
        }
        let (seconds, corrections) = (wall.as_secs_f64(), stats.corrections.values().sum());
        let (swarm_cores, send_delay) =
            (ratio(cpu.as_secs_f64(), seconds), stats.send_delay.quantile_ms(0.99));
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
        let faults = stats.disconnects + corrections + stats.view_errors + stats.bad_clients_kept;
        Self {
            passed: finished
                && stats.connected == swarm.options.bots
                && faults == 0
                && stats.views_checked > 0,
            scene: swarm.scene.clone(),
            area_m: swarm.play_area.size().round().into(),
            seconds: ratio(seconds, 1.0),
            bots: swarm.options.bots,
            connected: stats.connected,
            disconnects: stats.disconnects,
            corrections,
            corrections_by_reason: stats.corrections,
            cheaters: swarm.options.cheat.len() * swarm.options.cheaters,
            cheat_corrections: stats.cheat_corrections,
            rejoins: stats.rejoins,
            nuisances_dropped: stats.nuisances_dropped,
            storm_seconds: stats.storm.map(|time| ratio(time.as_secs_f64(), 1.0)),
            view_errors: stats.view_errors,
            views_checked: stats.views_checked,
            units_in_view: ratio(stats.units_seen as f64, stats.views_checked as f64),
            requests: stats.requests,
            deliveries: stats.delivery.count(),
            delivery_p50_ms: stats.delivery.quantile_ms(0.5),
            delivery_p99_ms: stats.delivery.quantile_ms(0.99),
            delivery_max_ms: stats.delivery.quantile_ms(1.0),
            near_p99_ms: stats.near.quantile_ms(0.99),
            far_p99_ms: stats.far.quantile_ms(0.99),
            stalls: stats.stalls.count(),
            stall_p99_ms: stats.stalls.quantile_ms(0.99),
            received_bytes: stats.received_bytes.max(0) as u64,
            bytes_per_bot_second: ratio(
                stats.received_bytes as f64,
                f64::from(stats.connected) * seconds,
            )
            .round(),
            swarm_cores,
            swarm_send_delay_p99_ms: send_delay,
            swarm_was_bottleneck: swarm_cores > BUSY * cores
                || send_delay.is_some_and(|delay| delay > LATE_SEND_MS),
            errors: stats.examples,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ms = |time: Option<f64>| time.map_or("-".into(), |time| format!("{time} ms"));
        let reasons: String = self
            .corrections_by_reason
            .iter()
            .map(|(reason, count)| format!("  {reason}: {count}"))
            .collect();
        let [p50, p99, max] =
            [self.delivery_p50_ms, self.delivery_p99_ms, self.delivery_max_ms].map(ms);
        let rows = [
            (
                "scene",
                format!(
                    "{:?}, on {} x {} m, for {} s",
                    self.scene, self.area_m[0], self.area_m[1], self.seconds
                ),
            ),
            ("connected", format!("{} of {}", self.connected, self.bots)),
            ("disconnects", self.disconnects.to_string()),
            ("corrections", format!("{}{reasons}", self.corrections)),
            (
                "view errors",
                format!(
                    "{} in {} views of {:.0} units each",
                    self.view_errors, self.views_checked, self.units_in_view
                ),
            ),
            (
                "delivery",
                format!("p50 {p50}, p99 {p99}, max {max}, over {} deliveries", self.deliveries),
            ),
            (
                "by distance",
                format!(
                    "p99 {} from within 10 m, and {} from further",
                    ms(self.near_p99_ms),
                    ms(self.far_p99_ms)
                ),
            ),
            (
                "traffic",
                format!(
                    "{} requests; each bot received {} bytes a second",
                    self.requests, self.bytes_per_bot_second
                ),
            ),
            (
                "swarm",
                format!(
                    "{} cores; p99 of its own delay in sending {}",
                    self.swarm_cores,
                    ms(self.swarm_send_delay_p99_ms)
                ),
            ),
        ];
        let extras = [
            (self.cheaters > 0).then(|| {
                (
                    "cheaters",
                    format!("{} bots, corrected {} times", self.cheaters, self.cheat_corrections),
                )
            }),
            (self.stalls > 0).then(|| {
                ("stalls", format!("{}, with a p99 of {}", self.stalls, ms(self.stall_p99_ms)))
            }),
            (self.rejoins > 0).then(|| ("rejoins", self.rejoins.to_string())),
            self.storm_seconds.map(|seconds| ("storm", format!("over in {seconds} s"))),
        ];
        let nuisances = self
            .nuisances_dropped
            .iter()
            .map(|(name, count)| ("nuisance", format!("{name}: dropped {count} times")));
        let rows = rows.into_iter().chain(extras.into_iter().flatten()).chain(nuisances);
        for (name, value) in rows {
            writeln!(f, "{name:<13}{value}")?;
        }
        for error in &self.errors {
            writeln!(f, "{:<13}{error}", "error")?;
        }
        if self.swarm_was_bottleneck {
            writeln!(
                f,
                "\nThe swarm itself was the bottleneck, so the delivery times overstate the server's."
            )?;
            writeln!(f, "Give it more cores, or fewer bots.")?;
        }
        write!(f, "\n{}", if self.passed { "PASSED" } else { "FAILED" })
    }
}
