//! `waystride-loadtest`: many bots on real connections, which check what the server sends them.

mod audit;
mod bad_client;
mod behaviour;
mod bot;
mod checker;
mod frame_filter;
mod history;
mod options;
mod own_events;
mod play_area;
mod report;
mod run;
mod stalls;
mod stats;
mod swarm;
mod transport;
mod util;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use options::Options;
use util::Error;

/// Files that the process needs besides one for each bot.
const SPARE_FILES: u64 = 64;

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
    let report = runtime.enable_all().build()?.block_on(run::run(options))?;
    writeln!(
        std::io::stdout(),
        "{}",
        if json { serde_json::to_string_pretty(&report)? } else { report.to_string() }
    )?;
    Ok(report.passed)
}
