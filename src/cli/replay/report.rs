//! What `waystride replay` prints.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::drawing::Drawing;
use super::{Moment, Options};
use crate::cli::Outcome;
use crate::proto::{self, Closed, correction::Reason};
use crate::record::{Replay, Tick};
use crate::scene::{ClientId, Fact, Finding, Output, Scene, UnitId};

#[derive(Default)]
pub(super) struct Totals {
    pub ticks: u64,
    sent_bytes: u64,
    pub claims: u64,
    pub first_difference_ms: Option<u64>,
    /// By kind of line, and then by reason.
    lines: BTreeMap<&'static str, BTreeMap<String, u64>>,
}

impl Output for Totals {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        self.sent_bytes += frames.len() as u64;
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

pub(super) struct Run<'a> {
    pub options: &'a Options,
    pub started_at: SystemTime,
    pub totals: Totals,
    pub drawing: Drawing,
}

pub(super) fn seconds(time_ms: u64) -> String {
    format!("{:.2}s", time_ms as f64 / 1000.0)
}

impl Run<'_> {
    pub fn scene_ms(&self, moment: Option<Moment>) -> Option<u64> {
        let time = match moment? {
            Moment::Scene(time) => time,
            Moment::Utc(time) => time.duration_since(self.started_at).unwrap_or_default(),
        };
        Some(time.as_millis().try_into().unwrap_or(u64::MAX))
    }

    pub fn utc(&self, time_ms: u64) -> String {
        humantime::format_rfc3339_seconds(self.started_at + Duration::from_millis(time_ms))
            .to_string()
    }

    fn is_wanted(&self, unit: UnitId, scene: &Scene) -> bool {
        self.options.unit.as_ref().is_none_or(|wanted| {
            wanted.parse() == Ok(unit.0)
                || self.drawing.has(unit)
                || scene.names(unit).is_some_and(|names| names.contains(wanted))
        })
    }

    pub fn take(&mut self, tick: &Tick, scene: &Scene) -> Outcome {
        let findings = tick.findings.iter().map(|finding| (finding, false));
        for (finding, is_trial) in findings.chain(tick.trial.iter().map(|finding| (finding, true)))
        {
            if !self.is_wanted(finding.unit, scene) {
                continue;
            }
            match &finding.fact {
                Fact::Claim(_) => self.totals.claims += 1,
                Fact::Correction(reason, detail) => {
                    self.list("corrected", finding, *reason, detail, scene)?
                }
                Fact::Violation(reason, detail) => self.list(
                    if is_trial { "trial" } else { "observed" },
                    finding,
                    *reason,
                    detail,
                    scene,
                )?,
            }
            if self.options.draw.is_some() && !is_trial {
                self.drawing.add(finding, scene.now_ms())?;
            }
        }
        self.drawing.follow(scene)
    }

    fn list(
        &mut self,
        kind: &'static str,
        finding: &Finding,
        reason: Reason,
        detail: &str,
        scene: &Scene,
    ) -> Outcome {
        let (unit, at, time_ms) = (finding.unit.0, finding.position, scene.now_ms());
        let (reason, [key, name]) =
            (proto::label(reason.as_str_name()), scene.names(finding.unit).unwrap_or_default());
        let utc = self.utc(time_ms);
        let line = if self.options.json {
            json!({ "kind": kind, "time_ms": time_ms, "utc": utc, "unit": unit, "key": key, "name": name, "reason": reason, "position": at.to_array(), "detail": detail }).to_string()
        } else {
            let (time, who) = (seconds(time_ms), if key.is_empty() { name } else { key });
            format!(
                "{utc} {time:>9} {kind:<9} unit {unit} {who:?} at {:.2}, {:.2}: {reason}: {detail}",
                at.x, at.z
            )
        };
        *self.totals.lines.entry(kind).or_default().entry(reason).or_default() += 1;
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }

    pub fn sum_up(&self, replay: &Replay<impl std::io::Read>) -> Result<(), Box<dyn Error>> {
        let Totals { ticks, sent_bytes, claims, first_difference_ms, lines } = &self.totals;
        let (scene, time_ms, mut out) =
            (&replay.scene().settings().name, replay.scene().now_ms(), std::io::stdout());
        if replay.is_cut_short() {
            eprintln!(
                "warning: the recording's last second is cut short, as it may be while it is written"
            );
        }
        if self.options.json {
            let totals = json!({ "kind": "totals", "scene": scene, "time_ms": time_ms, "ticks": ticks, "sent_bytes": sent_bytes,
                "same_bytes": first_difference_ms.is_none(), "claims": claims, "counts": lines });
            return Ok(writeln!(out, "{totals}")?);
        }
        let verdict = if first_difference_ms.is_none() { "the same as" } else { "NOT the same as" };
        writeln!(
            out,
            "\nScene {scene:?}, up to {} ({}): {ticks} ticks and {sent_bytes} bytes, {verdict} were sent.",
            seconds(time_ms),
            self.utc(time_ms)
        )?;
        let count = |kind| {
            let reasons: Vec<String> = lines
                .get(kind)
                .into_iter()
                .flatten()
                .map(|(reason, count)| format!("{count} {reason}"))
                .collect();
            if reasons.is_empty() { "none".into() } else { reasons.join(", ") }
        };
        writeln!(out, "Claims: {claims}. Corrected: {}.", count("corrected"))?;
        if lines.contains_key("observed") {
            writeln!(out, "Only observed: {}.", count("observed"))?;
        }
        if !self.options.set.is_empty() {
            writeln!(
                out,
                "With {}, these would be corrected: {}.",
                self.options.set.join(" "),
                count("trial")
            )?;
        }
        Ok(())
    }
}
