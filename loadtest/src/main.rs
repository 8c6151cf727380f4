//! `waystride-loadtest`: a swarm of bots on real connections, which audit what they are told.

mod arena;
mod audit;
mod bot;
mod ledger;
mod mind;
mod nuisance;
mod report;
mod sieve;
mod skim;
mod swarm;
mod tally;
mod witness;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tokio::runtime::Builder;
use waystride::bots::{Cheat, Network};

/// Files that the process needs besides one for each bot.
const SPARE_FILES: u64 = 64;

type Error = Box<dyn std::error::Error + Send + Sync>;

/// Loads a Waystride server with bots. Exits with 1 if the run failed, and 2 if it could not start.
#[derive(Debug, Parser)]
#[command(version)]
struct Options {
    /// The server's TCP listener
    #[arg(long, default_value = "127.0.0.1:7450")]
    addr: String,
    /// The scene to join [default: the server's first]
    #[arg(long)]
    scene: Option<String>,
    /// How many bots
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    bots: u32,
    /// How long to measure, once all the bots are in
    #[arg(long, default_value = "20s", value_parser = span)]
    duration: Duration,
    /// How long to wait between the last join and the measuring
    #[arg(long, value_parser = span)]
    warm_up: Option<Duration>,
    /// How many bots decode all that they hear, and time and audit it [default: all]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    witnesses: Option<u32>,
    /// The scene's max_visible, if it has one, for the audit to go by
    #[arg(long)]
    max_visible: Option<usize>,
    /// New connections a second
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    ramp: u32,
    /// Square metres for each bot, as far as the scene has room
    #[arg(long, default_value_t = 420.0, value_parser = positive)]
    area_per_bot: f64,
    /// The length of a move, in metres
    #[arg(long, default_value_t = 12.0, value_parser = positive)]
    move_length: f64,
    /// The time between a bot's moves
    #[arg(long, default_value = "1s", value_parser = span)]
    move_every: Duration,
    /// How the honest bots play
    #[arg(long, value_enum, default_value_t = mind::Play::Standard)]
    play: mind::Play,
    /// Put each bot behind a simulated link: lan, wifi or mobile
    #[arg(long)]
    link: Option<Network>,
    /// Have some of the bots cheat, by the names that `waystride sim` gives
    #[arg(long, value_delimiter = ',')]
    cheat: Vec<Cheat>,
    /// How many of the bots use each cheat
    #[arg(long, default_value_t = 1, requires = "cheat")]
    cheaters: usize,
    /// The percentage of the bots that leave and come back in a minute
    #[arg(long, value_name = "PERCENT", value_parser = positive)]
    churn: Option<f64>,
    /// Add connections that misbehave, and come back whenever they are dropped
    #[arg(long, value_enum, value_delimiter = ',')]
    nuisance: Vec<nuisance::Nuisance>,
    /// How many there are of each nuisance
    #[arg(long, default_value_t = 1, requires = "nuisance", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    nuisances: u32,
    /// At the end, have every bot drop its connection and resume at once, and time that
    #[arg(long)]
    storm: bool,
    /// Decides where the bots start and go
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Options {
    /// They are spread evenly over the order of joining.
    fn is_witness(&self, bot: usize) -> bool {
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

/// Opens a socket, within a time limit.
async fn dial(address: std::net::SocketAddr) -> std::io::Result<tokio::net::TcpStream> {
    let socket =
        tokio::time::timeout(Duration::from_secs(30), tokio::net::TcpStream::connect(address))
            .await??;
    socket.set_nodelay(true).and(Ok(socket))
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(options: Options) -> Result<bool, Error> {
    if options.cheat.len().saturating_mul(options.cheaters) > options.bots as usize {
        return Err("there are more cheaters than bots; raise --bots or lower --cheaters".into());
    }
    let needed = u64::from(options.bots)
        + options.nuisance.len() as u64 * u64::from(options.nuisances)
        + SPARE_FILES;
    let allowed = rlimit::increase_nofile_limit(needed)?;
    if allowed < needed {
        let bots = options.bots;
        return Err(format!("the open-file limit is {allowed}, and {bots} bots need {needed}; raise it with `ulimit -n {needed}`").into());
    }
    let json = options.json;
    let is_pinned = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let mut runtime =
        if is_pinned { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let report = runtime.enable_all().build()?.block_on(swarm::run(options))?;
    writeln!(
        std::io::stdout(),
        "{}",
        if json { serde_json::to_string_pretty(&report)? } else { report.to_string() }
    )?;
    Ok(report.passed)
}
