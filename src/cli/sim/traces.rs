//! `waystride sim --traces`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{Options, enforced};
use crate::bots::Network;
use crate::cli::Outcome;
use crate::scene::Scene;
use crate::sim::on_all_cores;
use crate::sim::traces::{self, Corrected, Errors, TraceScene};

/// The most corrections that are listed for each link, in the table and in JSON.
const MAX_LISTED: [usize; 2] = [20, 1000];

const HEADING: &str =
    "                                                            observers' error in metres: p50, p99, max
link    traces    hours  corrections   slowed  requests/s   across                 height";

/// Plays the traces. `chosen` is the index of the scene for traces whose folder is not named after
/// a scene.
pub(super) fn run(
    folder: &Path,
    scenes: &[Scene],
    chosen: usize,
    networks: &[Network],
    options: &Options,
) -> Outcome {
    let (files, trace_scenes): (_, Vec<OnceLock<TraceScene>>) =
        (traces::find(folder)?, scenes.iter().map(|_| OnceLock::new()).collect());
    let played = on_all_cores(files.len(), |number| {
        let file = &files[number];
        let parent = file.parent().and_then(Path::file_name).filter(|_| options.scene.is_none());
        let index = scenes
            .iter()
            .position(|scene| parent.is_some_and(|name| *name == *scene.settings().name))
            .unwrap_or(chosen);
        let trace_scene = trace_scenes[index]
            .get_or_init(|| TraceScene::new(&enforced(&scenes[index]), scenes[index].terrain()));
        let name =
            file.strip_prefix(folder).ok().filter(|name| *name != Path::new("")).unwrap_or(file);
        let play = |frames: Vec<_>| {
            let outcomes = networks.iter().map(|&network| {
                trace_scene.play(&name.to_string_lossy(), &frames, network, options.seed)
            });
            outcomes.collect::<Result<Vec<_>, _>>()
        };
        traces::read(file).and_then(play).map_err(|problem| {
            format!(
                "{}{} {problem}",
                file.display(),
                if problem.starts_with("line ") { "," } else { ":" }
            )
        })
    })?;
    let mut totals = vec![traces::Outcome::default(); networks.len()];
    for outcomes in played {
        for (total, outcome) in totals.iter_mut().zip(outcomes) {
            total.add(outcome);
        }
    }
    let used =
        scenes.iter().zip(&trace_scenes).filter(|(_, trace_scene)| trace_scene.get().is_some());
    for (scene, _) in
        used.filter(|(scene, _)| scene.settings().body.is_none() && !scene.terrain().is_flat())
    {
        eprintln!(
            "warning: the scene {:?} has no [scene.body], so its trails are judged on the grid",
            scene.settings().name
        );
    }

    let mut out = std::io::stdout();
    if !options.json {
        writeln!(out, "{HEADING}")?;
    }
    for (network, outcome) in networks.iter().zip(&totals) {
        writeln!(
            out,
            "{}",
            if options.json { object(network, outcome).to_string() } else { row(network, outcome) }
        )?;
    }
    Ok(())
}

fn spread(errors: &Errors) -> [f64; 3] {
    [errors.quantile(0.5), errors.quantile(0.99), (errors.max * 100.0).ceil() / 100.0]
}

fn request_rate(outcome: &traces::Outcome) -> f64 {
    outcome.requests as f64 / outcome.seconds.max(0.001)
}

fn row(network: &Network, outcome: &traces::Outcome) -> String {
    let [across, height] = [&outcome.across, &outcome.height]
        .map(|errors| spread(errors).map(|metres| format!("{metres:.2}")).join(", "));
    let (hours, count, rate) =
        (outcome.seconds / 3600.0, outcome.corrections.len(), request_rate(outcome));
    let slowed = outcome.slowed_seconds / outcome.seconds.max(0.001) * 100.0;
    let mut text = format!(
        "{:<8}{:>6}{hours:>9.3}{count:>13}{slowed:>8.2}%{rate:>12.1}   {across:<23}{height}",
        network.name, outcome.traces
    );
    for Corrected { trace, time, reason, detail } in outcome.corrections.iter().take(MAX_LISTED[0])
    {
        text += &format!("\n    {trace:?} at t = {time:.2}: {reason}: {detail}");
    }
    if count > MAX_LISTED[0] {
        text += &format!("\n    and {} more", count - MAX_LISTED[0]);
    }
    text
}

fn object(network: &Network, outcome: &traces::Outcome) -> Value {
    let mut by_reason = BTreeMap::<&str, u64>::new();
    for it in &outcome.corrections {
        *by_reason.entry(&it.reason).or_default() += 1;
    }
    let listed = outcome.corrections.iter().take(MAX_LISTED[1]);
    let listed = listed.map(
        |it| json!({ "trace": it.trace, "t": it.time, "reason": it.reason, "detail": it.detail }),
    );
    let [across, height] = [&outcome.across, &outcome.height]
        .map(spread)
        .map(|[p50, p99, max]| json!({ "p50": p50, "p99": p99, "max": max }));
    json!({
        "link": network.name,
        "traces": outcome.traces,
        "hours": outcome.seconds / 3600.0,
        "corrections": outcome.corrections.len(),
        "corrections_by_reason": by_reason,
        "corrected": listed.collect::<Vec<_>>(),
        "slowed_hours": outcome.slowed_seconds / 3600.0,
        "requests_per_second": request_rate(outcome),
        "error_across_m": across,
        "error_height_m": height,
    })
}
