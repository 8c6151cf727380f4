//! What one measurement found, and the reasons to doubt it.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::link::{Counts, LATE};
use crate::variant::Trial;

pub struct Outcome {
    pub trial: Trial,
    pub report: Report,
    pub window: Window,
    /// Of the idle link.
    pub round_trip: Duration,
    /// The bot-minutes in which corrections were counted.
    pub minutes_played: f64,
}

/// What the benchmark itself saw while the load tester measured.
pub struct Window {
    pub time: Duration,
    pub link: Counts,
    pub relay_cpu: Duration,
    pub kernel_drops: u64,
}

/// The part of the load tester's report that is shown.
pub struct Report {
    pub seconds: f64,
    pub connected: f64,
    pub corrections: f64,
    pub view_errors: f64,
    pub delivery_p50_ms: Option<f64>,
    pub delivery_p99_ms: Option<f64>,
    /// Older load testers do not report stalls.
    pub stalls: Option<f64>,
    pub stall_p99_ms: Option<f64>,
    json: Value,
}

impl Report {
    pub fn parse(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text)?;
        let optional = |key: &str| json[key].as_f64();
        let number = |key| optional(key).with_context(|| format!("it has no `{key}`"));
        Ok(Self {
            seconds: number("seconds")?,
            connected: number("connected")?,
            corrections: number("corrections")?,
            view_errors: number("view_errors")?,
            delivery_p50_ms: optional("delivery_p50_ms"),
            delivery_p99_ms: optional("delivery_p99_ms"),
            stalls: optional("stalls"),
            stall_p99_ms: optional("stall_p99_ms"),
            json,
        })
    }
}

impl Outcome {
    /// What a reader should know before trusting this row.
    pub fn notes(&self) -> Vec<String> {
        let (json, link) = (&self.report.json, self.window.link);
        let (bots, connected) = (&json["bots"], &json["connected"]);
        let late = 100.0 * link.late as f64 / link.passed.max(1) as f64;
        let overflow = self.window.kernel_drops + link.spilled;
        let notes = [
            (connected != bots).then(|| format!("only {connected} of {bots} bots joined")),
            (json["disconnects"] != 0).then(|| format!("{} disconnects", json["disconnects"])),
            (self.report.corrections > 0.0)
                .then(|| format!("corrections were for {}", json["corrections_by_reason"])),
            json["errors"].get(0).map(|error| format!("the first error was {error}")),
            (json["swarm_was_bottleneck"] == true).then(|| "the load tester fell behind".into()),
            // Fewer than this cannot move a p99 by much.
            (late >= 0.5).then(|| format!("the link held {late:.1}% of packets {LATE:?} too long")),
            (overflow > 0).then(|| format!("full queues lost {overflow} packets")),
        ];
        notes.into_iter().flatten().collect()
    }
}
