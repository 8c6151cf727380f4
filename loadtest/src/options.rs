//! The command line.

use std::time::Duration;

use waystride::bots::{Cheat, Network};

/// Loads a Waystride server with bots. Exits with 1 if the run failed, and 2 if it could not start.
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Options {
    /// The server's listener: HOST:PORT for TCP, or that after tls://, ws:// or wss://
    #[arg(long, default_value = "127.0.0.1:7450")]
    pub addr: String,
    /// The scene to join [default: the server's first]
    #[arg(long)]
    pub scene: Option<String>,
    /// How many bots
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub bots: u32,
    /// How long to measure, once all the bots are in
    #[arg(long, default_value = "20s", value_parser = span)]
    pub duration: Duration,
    /// How long to wait between the last join and the measuring
    #[arg(long, value_parser = span)]
    pub warm_up: Option<Duration>,
    /// How many bots decode, time and check everything that they receive [default: all]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub witnesses: Option<u32>,
    /// The scene's max_visible, if it has one, for the audit to go by
    #[arg(long)]
    pub max_visible: Option<usize>,
    /// New connections a second
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    pub ramp: u32,
    /// Square metres for each bot, as far as the scene has room
    #[arg(long, default_value_t = 420.0, value_parser = positive)]
    pub area_per_bot: f64,
    /// The length of a move, in metres
    #[arg(long, default_value_t = 12.0, value_parser = positive)]
    pub move_length: f64,
    /// The time between a bot's moves
    #[arg(long, default_value = "1s", value_parser = span)]
    pub move_every: Duration,
    /// How the honest bots play
    #[arg(long, value_enum, default_value_t = Play::Standard)]
    pub play: Play,
    /// Put each bot behind a simulated link: lan, wifi or mobile
    #[arg(long)]
    pub link: Option<Network>,
    /// Have some of the bots cheat, by the names that `waystride sim` gives
    #[arg(long, value_delimiter = ',')]
    pub cheat: Vec<Cheat>,
    /// How many of the bots use each cheat
    #[arg(long, default_value_t = 1, requires = "cheat")]
    pub cheaters: usize,
    /// The percentage of the bots that leave and come back in a minute
    #[arg(long, value_name = "PERCENT", value_parser = positive)]
    pub churn: Option<f64>,
    /// Add connections that misbehave, and come back whenever they are dropped
    #[arg(long, value_enum, value_delimiter = ',')]
    pub nuisance: Vec<BadClient>,
    /// How many there are of each nuisance
    #[arg(long, default_value_t = 1, requires = "nuisance", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub nuisances: u32,
    /// At the end, have every bot drop its connection and resume at once, and time that
    #[arg(long)]
    pub storm: bool,
    /// Do not ask for compact frames, as a client of the first release
    #[arg(long)]
    pub plain_frames: bool,
    /// Decides where the bots start and go
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Play {
    /// One straight move at a steady rate
    Standard,
    /// Joystick, clicks and jumps, predicting gaits
    Predicting,
    /// The same, at whatever speed the server last told it
    Following,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum BadClient {
    /// Joins and pings, and never reads
    StalledReader,
    /// Joins, and pings as fast as it can
    Flood,
    /// Goes silent at once, within its Hello, or after it
    HalfOpen,
}

impl Options {
    /// Whether a bot is one of the `--witnesses`. They are spread evenly over the order of joining.
    pub fn decodes_everything(&self, bot: usize) -> bool {
        let (bots, witnesses) = (u64::from(self.bots), self.witnesses.unwrap_or(self.bots));
        bot as u64 * u64::from(witnesses) % bots < witnesses.into()
    }
}

fn span(text: &str) -> Result<Duration, String> {
    let span = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let usable = Duration::from_millis(10)..=Duration::from_secs(7 * 86_400);
    usable.contains(&span).then_some(span).ok_or_else(|| "must be from 10ms to 7days".into())
}

fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number| (0.01..=1e9).contains(number))
        .ok_or_else(|| "must be a number from 0.01 to 1e9".into())
}
