//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{ValueEnum, value_parser};

use crate::relay::Relay;
use crate::variant::{Congestion, Load, Variant};

pub const SERVER: &str = "waystride";
pub const LOAD_TESTER: &str = "waystride-loadtest";

/// Measures Waystride over TCP and QUIC on a link that delays and loses packets. Run it as root.
///
/// It takes the server and the load tester from $WAYSTRIDE_BINARIES, or else from target/release.
#[derive(Clone, clap::Parser)]
pub struct Options {
    /// How many bots each variant has
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(2..=1000))]
    pub bots: u32,
    /// How long to measure each load
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u64).range(3..=3600))]
    pub seconds: u64,
    /// Seconds between the last join and the measuring
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=60))]
    pub warm_up: u64,
    /// How many times to measure, each with another seed
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
    pub rounds: u32,
    /// The transports, which run at the same time
    #[arg(long, value_delimiter = ',', default_values_t = Variant::value_variants().to_vec())]
    pub variants: Vec<Variant>,
    /// How the bots play
    #[arg(long, value_delimiter = ',', default_values_t = Load::value_variants().to_vec())]
    pub loads: Vec<Load>,
    /// The link's delay, each way
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u64).range(0..=500))]
    pub delay_ms: u64,
    /// The percentage of packets that the link drops, each way
    #[arg(long, default_value_t = 2.0, value_parser = percentage)]
    pub loss: f64,
    /// The thin variants' minimum RTO. The default is just above Linux's 40 ms delayed ACK
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..=200))]
    pub rto_min_ms: u32,
    /// The congestion control of both TCP and QUIC. Most distributions and quinn default to cubic
    #[arg(long, default_value = "cubic")]
    pub congestion: Congestion,
    /// Decides which packets are lost and where the bots go
    #[arg(long, default_value_t = 1)]
    pub seed: u32,
    #[arg(skip)]
    pub binaries: PathBuf,
    #[command(subcommand)]
    pub role: Option<Role>,
}

/// What the benchmark starts copies of itself to do.
#[derive(Clone, clap::Subcommand)]
pub enum Role {
    #[command(hide = true)]
    Relay(Relay),
}

impl Options {
    /// Finds the binaries, and puts the lists in the table's order without repeats.
    pub fn check(&mut self) -> Result<()> {
        self.variants.sort();
        self.variants.dedup();
        self.loads.sort();
        self.loads.dedup();
        let folder = std::env::var_os("WAYSTRIDE_BINARIES")
            .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/release").into());
        self.binaries = std::path::absolute(folder).context("WAYSTRIDE_BINARIES is not a path")?;
        for path in [SERVER, LOAD_TESTER].map(|name| self.binaries.join(name)) {
            ensure!(
                path.is_file(),
                "there is no {}; run `cargo build --release --workspace` or set WAYSTRIDE_BINARIES",
                path.display()
            );
        }
        Ok(())
    }

    pub fn seed_of(&self, round: u32) -> u64 {
        u64::from(self.seed) + u64::from(round) - 1
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=20.0).contains(it)).ok_or("must be a number from 0 to 20")
}
