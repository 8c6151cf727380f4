//! `waystride sim`.

use std::io::Write;
use std::time::Instant;

use serde_json::json;

use super::{ConfigFile, Outcome};
use crate::bots::{Cheat, Network, Style};
use crate::scene::{Settings, Validation};
use crate::sim::{self, Trial};

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    file: ConfigFile,
    /// The scene whose map and settings to use [default: the first]
    #[arg(long)]
    scene: Option<String>,
    /// Player-hours for each kind of honest player on each link
    #[arg(long, default_value_t = 10.0, value_parser = hours)]
    hours: f64,
    /// Player-hours for each cheat on each link. Under an hour, a one-off lead looks like a gain
    #[arg(long, default_value_t = 1.0, value_parser = hours)]
    cheat_hours: f64,
    /// Only these links: lan, wifi, mobile
    #[arg(long, value_delimiter = ',')]
    link: Vec<Network>,
    /// Only these cheats, by their names in the report
    #[arg(long, value_delimiter = ',')]
    cheat: Vec<Cheat>,
    /// The same seed gives the same figures
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print one JSON object for each row
    #[arg(long)]
    json: bool,
}

fn hours(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|hours| (0.0..=100_000.0).contains(hours))
        .ok_or("must be a number from 0 to 100000")
}

pub(super) fn run(options: &Options) -> Outcome {
    let config = options.file.load()?;
    config.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let names: Vec<&String> = config.scenes.iter().map(|scene| &scene.settings().name).collect();
    let index =
        names.iter().position(|&name| options.scene.as_ref().is_none_or(|asked| asked == name));
    let scene = &config.scenes[index
        .ok_or_else(|| format!("{} has no such scene; use one of {names:?}", config.source))?];
    // The question is what enforcing would do, whatever the scene does today.
    let settings = Settings { validation: Validation::Enforce, ..scene.settings().clone() };

    let networks = if options.link.is_empty() { &Network::ALL[..] } else { &options.link };
    let honest = [("predicting", Style::Predicting), ("following", Style::Following)];
    let cheats = Cheat::ALL
        .into_iter()
        .filter(|(_, cheat)| options.cheat.is_empty() || options.cheat.contains(cheat));
    let cheats = [("(no cheat)", Cheat::Speed(1.0))]
        .into_iter()
        .chain(cheats)
        .map(|(name, cheat)| (name, Style::Cheating(cheat)));
    let tables = [
        (HONEST_HEADING, options.hours, honest.to_vec()),
        (CHEAT_HEADING, options.cheat_hours, cheats.collect()),
    ];

    let (mut out, started, mut played) = (std::io::stdout(), Instant::now(), 0.0);
    for (heading, hours, players) in tables.into_iter().filter(|(_, hours, _)| *hours > 0.0) {
        if !options.json {
            writeln!(out, "{heading}")?;
        }
        for (name, style) in players {
            for &network in networks {
                let outcome = Trial { style, network, hours, seed: options.seed }
                    .run(&settings, scene.terrain())?;
                played += outcome.hours;
                writeln!(
                    out,
                    "{}",
                    if options.json {
                        object(name, network, &outcome)
                    } else {
                        row(name, network, &outcome)
                    }
                )?;
            }
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    eprintln!(
        "\n{played:.0} player-hours in {:?} took {seconds:.1} s: {:.0} times real time",
        settings.name,
        played * 3600.0 / seconds
    );
    Ok(())
}

const HONEST_HEADING: &str =
    "\nhonest player       link       hours  corrections  an hour   slowed  through walls";
const CHEAT_HEADING: &str =
    "\ncheat               link       hours  corrections     gain    burst  through walls";

fn row(name: &str, network: Network, outcome: &sim::Outcome) -> String {
    let sim::Outcome { hours, through_walls, .. } = *outcome;
    let (link, corrections) = (network.name, outcome.correction_count());
    let (figures, examples) = match outcome.gain {
        Some(gain) => (format!("{:>+8.2}% {:>6.1} m", gain * 100.0, outcome.burst), &[][..]),
        None => (
            format!(
                "{:>9.3} {:>7.2}%",
                corrections as f64 / hours,
                outcome.slowed_hours / hours * 100.0
            ),
            &outcome.examples[..],
        ),
    };
    let examples: String = examples.iter().map(|example| format!("\n    {example}")).collect();
    format!(
        "{name:<20}{link:<8}{hours:>8.1}{corrections:>13}{figures}{through_walls:>15}{examples}"
    )
}

fn object(name: &str, network: Network, outcome: &sim::Outcome) -> String {
    let object = json!({
        "player": name,
        "link": network.name,
        "hours": outcome.hours,
        "corrections": outcome.correction_count(),
        "corrections_by_reason": outcome.corrections,
        "examples": outcome.examples,
        "slowed_hours": outcome.slowed_hours,
        "swum_hours": outcome.swum_hours,
        "catch_ups": outcome.catch_ups,
        "through_walls": outcome.through_walls,
        "gain": outcome.gain,
        "burst_m": outcome.gain.map(|_| outcome.burst),
    });
    object.to_string()
}
