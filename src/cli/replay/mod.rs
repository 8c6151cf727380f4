//! `waystride replay`.

mod drawing;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use serde_json::json;

use super::Outcome;
use crate::config::try_settings;
use crate::proto::{self, Closed, correction::Reason};
use crate::record::{Replay, Tick};
use crate::scene::{ClientId, Fact, Finding, Output, Scene, UnitId};
use drawing::Drawing;

#[derive(Args)]
#[command(
    after_help = "A TIME is on the scene's clock, as in 90s or '1h 5m', or in UTC, as in 2031-05-04T18:30:00Z.\n\
    It exits with 1 if the recording is damaged, or does not give the bytes that it gave."
)]
pub(super) struct Options {
    /// A file from the folder that `[record]` names
    recording: PathBuf,
    /// Only the units with this key, name or id
    #[arg(long)]
    unit: Option<String>,
    /// Leave out what came before this
    #[arg(long, value_name = "TIME", value_parser = moment)]
    from: Option<Moment>,
    /// Stop at this
    #[arg(long, value_name = "TIME", value_parser = moment)]
    to: Option<Moment>,
    /// Also judge the claims with another referee setting, such as max_lag=4s; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Draw the unit's claims against the server's positions, in an .svg or .png file
    #[arg(long, value_name = "FILE", requires = "unit")]
    draw: Option<PathBuf>,
    /// Print a line of JSON for each correction, and one for the totals
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
enum Moment {
    Scene(Duration),
    Utc(SystemTime),
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let on_scene = seconds.or_else(|| humantime::parse_duration(text).ok()).map(Moment::Scene);
    on_scene
        .or_else(|| humantime::parse_rfc3339_weak(text).ok().map(Moment::Utc))
        .ok_or("give a time such as 90s, or 2031-05-04T18:30:00Z")
}

#[derive(Default)]
struct Totals {
    ticks: u64,
    sent_bytes: u64,
    claims: u64,
    first_difference_ms: Option<u64>,
    /// By kind of line, and then by reason.
    lines: BTreeMap<&'static str, BTreeMap<String, u64>>,
}

impl Output for Totals {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        self.sent_bytes += frames.len() as u64;
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

struct Run<'a> {
    options: &'a Options,
    born: SystemTime,
    totals: Totals,
    drawing: Drawing,
}

pub(super) fn run(options: &Options) -> Outcome {
    let name = options.recording.display();
    let file = File::open(&options.recording)
        .map_err(|error| format!("{name} cannot be read: {error}"))?;
    let mut replay =
        Replay::open(BufReader::new(file)).map_err(|error| format!("{name} {error}"))?;
    if !options.set.is_empty() {
        let (set, rules) = (options.set.clone(), &replay.scene().settings().rules);
        try_settings(rules, &set).map_err(|error| format!("--set: {error}"))?;
        replay = replay
            .try_rules(move |rules| _ = try_settings(rules, &set).map(|tried| *rules = tried))?;
    }
    options.draw.as_deref().map(crate::map::Format::of).transpose()?;
    let mut run = Run {
        options,
        born: replay.born(),
        totals: Totals::default(),
        drawing: Drawing::default(),
    };
    let (from_ms, to_ms) =
        (run.scene_ms(options.from).unwrap_or(0), run.scene_ms(options.to).unwrap_or(u64::MAX));

    // What came before a damaged part is still worth having.
    let mut is_in_time = options.from.or(options.to).is_none();
    let failure = loop {
        let played = catch_unwind(AssertUnwindSafe(|| replay.tick(&mut run.totals)));
        let now_ms = replay.scene().now_ms();
        match played {
            Err(_) => break Some(format!("the scene panics at {}", seconds(now_ms))),
            Ok(Err(error)) => break Some(format!("after {}, {name} {error}", seconds(now_ms))),
            Ok(Ok(Some(tick))) if now_ms <= to_ms => {
                run.totals.ticks += 1;
                run.totals.first_difference_ms =
                    run.totals.first_difference_ms.or((!tick.is_same).then_some(now_ms));
                if now_ms >= from_ms {
                    is_in_time = true;
                    run.take(&tick, replay.scene())?;
                }
            }
            _ => break None,
        }
    };
    let (first, last) = (run.utc(0), run.utc(replay.scene().now_ms()));
    if !is_in_time && failure.is_none() {
        let end = if replay.scene().now_ms() < from_ms {
            format!(" and ends at {last}")
        } else {
            String::new()
        };
        return Err(
            format!("{name} has nothing in that time; its clock starts at {first}{end}").into()
        );
    } else if options.to.is_some() && replay.scene().now_ms() < to_ms {
        eprintln!("warning: the recording ends at {last}, which is before --to");
    }
    run.sum_up(&replay)?;
    if let Some(file) = &options.draw {
        run.drawing.save(replay.scene(), file)?;
    } else if options.unit.is_some() && run.totals.claims == 0 {
        eprintln!("warning: no unit with that key, name or id made a claim in that time");
    }
    let difference = run.totals.first_difference_ms.map(|time_ms| {
        let (its, own) = (replay.server_version().escape_debug(), env!("CARGO_PKG_VERSION"));
        format!("from {} on, the bytes are not those that were sent; version {its} recorded it, and this is {own}", seconds(time_ms))
    });
    failure.or(difference).map_or(Ok(()), |error| Err(error.into()))
}

fn seconds(time_ms: u64) -> String {
    format!("{:.2}s", time_ms as f64 / 1000.0)
}

impl Run<'_> {
    fn scene_ms(&self, moment: Option<Moment>) -> Option<u64> {
        let time = match moment? {
            Moment::Scene(time) => time,
            Moment::Utc(time) => time.duration_since(self.born).unwrap_or_default(),
        };
        Some(time.as_millis().try_into().unwrap_or(u64::MAX))
    }

    fn utc(&self, time_ms: u64) -> String {
        humantime::format_rfc3339_seconds(self.born + Duration::from_millis(time_ms)).to_string()
    }

    fn is_wanted(&self, unit: UnitId, scene: &Scene) -> bool {
        self.options.unit.as_ref().is_none_or(|wanted| {
            wanted.parse() == Ok(unit.0)
                || self.drawing.has(unit)
                || scene.names(unit).is_some_and(|names| names.contains(wanted))
        })
    }

    fn take(&mut self, tick: &Tick, scene: &Scene) -> Outcome {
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
                Fact::Objection(reason, detail) => self.list(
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

    fn sum_up(&self, replay: &Replay<impl std::io::Read>) -> Result<(), Box<dyn Error>> {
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
