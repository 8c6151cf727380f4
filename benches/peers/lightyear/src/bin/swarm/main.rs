//! Puts the standard load on `server`, with the flags and the report of `waystride-loadtest`.

mod bare;
mod bot;
mod client;
mod connection;
mod options;
mod swarm;
mod tally;
mod wire;
mod witness;

use std::process::ExitCode;

use lightyear_peer::flags::give_up;

use crate::options::Options;
use crate::swarm::Swarm;
use crate::tally::{Report, Window};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let report = run().unwrap_or_else(|error| give_up(error));
    println!("{}", serde_json::to_string_pretty(&report).unwrap_or_else(|error| give_up(error)));
    if report.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run() -> Outcome<Report> {
    let options = Options::read()?;
    let mut swarm = Swarm::new(&options)?;
    // Nobody moves until all are in, so that the cost of joining does not decide how many it holds.
    swarm.join_all(&options)?;
    swarm.start_moving();
    swarm.run_for(options.warm_up)?;
    eprintln!("measuring");
    let window = Window::open(&mut swarm.tally)?;
    swarm.run_for(options.duration)?;
    window.close(swarm.tally, options.bots)
}
