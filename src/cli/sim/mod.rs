//! `waystride sim`.

mod traces;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::{ConfigFile, Outcome};
use crate::bots::{Cheat, Network, Style};
use crate::scene::{Scene, Settings, Validation};
use crate::sim::{self, Player, TrailCheat, Trial};

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    file: ConfigFile,
    /// The scene whose map and settings to use [default: the first]
    #[arg(long)]
    scene: Option<String>,
    /// Play the .csv and .csv.gz files in this folder, which an engine has recorded, in place of the bots.
    /// Without --scene, those in a folder that has a scene's name are played in that scene
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["hours", "cheat_hours", "cheat"])]
    traces: Option<PathBuf>,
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
    #[arg(long, value_delimiter = ',', value_parser = cheat)]
    cheat: Vec<Player>,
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

/// Every cheat. Each way of moving starts with a row that has no cheat, for comparison.
fn cheats() -> impl Iterator<Item = (&'static str, Player)> {
    let routes = [(NO_CHEAT, Cheat::Speed(1.0))].into_iter().chain(Cheat::ALL);
    let trails = [(NO_CHEAT_ON_TRAILS, TrailCheat::Speed(1.0))].into_iter().chain(TrailCheat::ALL);
    let routes = routes.map(|(name, cheat)| (name, Player::Routes(Style::Cheating(cheat))));
    routes.chain(trails.map(|(name, cheat)| (name, Player::Trails(cheat))))
}

fn cheat(text: &str) -> Result<Player, String> {
    let named = || cheats().filter(|(name, _)| ![NO_CHEAT, NO_CHEAT_ON_TRAILS].contains(name));
    let found = named().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, player)| player);
    found.ok_or_else(|| {
        format!("use one of {}", named().map(|(name, _)| name).collect::<Vec<_>>().join(", "))
    })
}

/// The scene's settings with validation enforced. The simulation shows what enforcing would do,
/// whatever mode the scene has.
fn enforced(scene: &Scene) -> Settings {
    Settings { validation: Validation::Enforce, ..scene.settings().clone() }
}

pub(super) fn run(options: &Options) -> Outcome {
    let config = options.file.load()?;
    for warning in &config.warnings {
        eprintln!("warning: {warning}");
    }
    let names: Vec<&String> = config.scenes.iter().map(|scene| &scene.settings().name).collect();
    let index =
        names.iter().position(|&name| options.scene.as_ref().is_none_or(|asked| asked == name));
    let index = index
        .ok_or_else(|| format!("{} has no such scene; use one of {names:?}", config.source))?;
    let networks = if options.link.is_empty() { &Network::ALL[..] } else { &options.link };
    if let Some(folder) = &options.traces {
        return traces::run(folder, &config.scenes, index, networks, options);
    }
    let (scene, settings) = (&config.scenes[index], enforced(&config.scenes[index]));
    let can_play = |player: &Player| match player {
        Player::Routes(_) => !settings.trails_only,
        Player::Trails(_) => settings.body.is_some(),
    };
    if let Some((name, _)) =
        cheats().find(|(_, player)| options.cheat.contains(player) && !can_play(player))
    {
        return Err(format!(
            "{name} cannot play in the scene {:?}: a cheat with trails needs [scene.body], and one with routes needs trails_only to be off",
            settings.name
        ).into());
    }
    let honest = [("predicting", Style::Predicting), ("following", Style::Following)];
    let honest = honest
        .into_iter()
        .map(|(name, style)| (name, Player::Routes(style)))
        .filter(|(_, player)| can_play(player));
    let is_asked = |name, player: &Player| {
        let is_alike =
            |other: &Player| std::mem::discriminant(other) == std::mem::discriminant(player);
        let is_baseline =
            [NO_CHEAT, NO_CHEAT_ON_TRAILS].contains(&name) && options.cheat.iter().any(is_alike);
        options.cheat.is_empty() || options.cheat.contains(player) || is_baseline
    };
    let cheats = cheats().filter(|(name, player)| can_play(player) && is_asked(name, player));
    let tables = [
        (HONEST_HEADING, options.hours, honest.collect::<Vec<_>>()),
        (CHEAT_HEADING, options.cheat_hours, cheats.collect()),
    ];

    let (mut out, started, mut played) = (std::io::stdout(), Instant::now(), 0.0);
    for (heading, hours, players) in
        tables.into_iter().filter(|(_, hours, players)| *hours > 0.0 && !players.is_empty())
    {
        if !options.json {
            writeln!(out, "{heading}")?;
        }
        for (name, player) in players {
            for &network in networks {
                let outcome = Trial { player, network, hours, seed: options.seed }
                    .run(&settings, scene.terrain())?;
                played += outcome.hours;
                writeln!(
                    out,
                    "{}",
                    if options.json {
                        object(name, network, &outcome)
                    } else {
                        row(name, player, network, &outcome)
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

const NO_CHEAT: &str = "(no cheat)";
const NO_CHEAT_ON_TRAILS: &str = "(no cheat, trails)";
const HONEST_HEADING: &str =
    "\nhonest player       link       hours  corrections  an hour   slowed  through walls";
const CHEAT_HEADING: &str = "\ncheat               link       hours  corrections     gain    burst  through walls  impossible moves";

fn row(name: &str, player: Player, network: Network, outcome: &sim::Outcome) -> String {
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
    let impossible = if let Player::Trails(_) = player {
        format!("{:>18}", outcome.impossible_moves)
    } else {
        String::new()
    };
    let examples: String = examples.iter().map(|example| format!("\n    {example}")).collect();
    format!(
        "{name:<20}{link:<8}{hours:>8.1}{corrections:>13}{figures}{through_walls:>15}{impossible}{examples}"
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
        "impossible_moves": outcome.impossible_moves,
        "gain": outcome.gain,
        "burst_m": outcome.gain.map(|_| outcome.burst),
    });
    object.to_string()
}
