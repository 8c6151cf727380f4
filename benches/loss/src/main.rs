//! `waystride-loss`: the server and its load tester, over TCP and QUIC on a link that loses packets.

mod link;
mod namespace;
mod network;
mod options;
mod outcome;
mod process;
mod quic;
mod relay;
mod rig;
mod table;
mod variant;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use options::Options;
use outcome::Outcome;
use rig::Rig;
use variant::Trial;

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Dropping the runtime drops every rig, which ends its processes and removes its namespaces.
fn run(mut options: Options) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if let Some(options::Role::Relay(relay)) = options.role.take() {
        return runtime.block_on(relay.run());
    }
    options.check()?;
    allow_files(options.bots)?;
    runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let mut quit = signal(SignalKind::quit())?;
        let mut outcomes = Vec::new();
        let result = tokio::select! {
            result = measure(&options, &mut outcomes) => result,
            _ = interrupt.recv() => Err(anyhow!("interrupted")),
            _ = terminate.recv() => Err(anyhow!("terminated")),
            _ = hangup.recv() => Err(anyhow!("the terminal closed")),
            _ = quit.recv() => Err(anyhow!("told to quit")),
        };
        // The rounds that ended before a failure or a signal are still worth having.
        if !outcomes.is_empty() {
            write!(std::io::stdout(), "{}", table::render(&options, &outcomes))?;
        }
        result
    })
}

/// A relay holds two sockets for each bot, and inherits this limit.
fn allow_files(bots: u32) -> Result<()> {
    let (needed, (soft, hard)) = (2 * u64::from(bots) + 64, getrlimit(Resource::RLIMIT_NOFILE)?);
    ensure!(hard >= needed, "the open-file limit is {hard}, and {bots} bots need {needed}");
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(needed), hard)?)
}

async fn measure(options: &Options, outcomes: &mut Vec<Outcome>) -> Result<()> {
    for round in 1..=options.rounds {
        for &load in &options.loads {
            eprintln!("round {round} of {}: the {load} load", options.rounds);
            let mut rigs = Vec::new();
            for &variant in &options.variants {
                let trial = Trial { variant, load, round };
                rigs.push((trial, Rig::start(options, trial).await.context(trial)?));
            }
            // Side by side, every variant meets the same noise from the machine.
            let mut runs = JoinSet::new();
            for (trial, rig) in rigs {
                runs.spawn(async move { rig.measure().await.context(trial) });
            }
            while let Some(outcome) = runs.join_next().await {
                outcomes.push(outcome??);
            }
        }
    }
    Ok(())
}
