//! `waystride replay`.

mod drawing;
mod report;

use std::fs::File;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;

use super::Outcome;
use crate::config::try_settings;
use crate::record::Replay;
use drawing::Drawing;
use report::{Run, Totals, seconds};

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
        started_at: replay.started_at(),
        totals: Totals::default(),
        drawing: Drawing::default(),
    };
    let (from_ms, to_ms) =
        (run.scene_ms(options.from).unwrap_or(0), run.scene_ms(options.to).unwrap_or(u64::MAX));

    // If the recording is damaged, the ticks before the damage are still reported.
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
