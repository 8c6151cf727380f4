//! The state that all the bots of a run share.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tokio_util::sync::CancellationToken;
use waystride::client::{Connection, ConnectionError};
use waystride::proto::Hello;

use crate::arena::Arena;
use crate::audit::{Sighting, Truth};
use crate::ledger::Ledger;
use crate::options::Options;
use crate::sieve::Sieve;
use crate::tally::Tally;
use crate::util::{Error, lock};

/// The most seconds of sightings that wait for the audit. Any more are dropped, unchecked.
const AUDIT_BACKLOG: usize = 8;

/// What all the bots share.
pub struct Swarm {
    pub options: Options,
    pub address: SocketAddr,
    pub scene: String,
    pub arena: Arena,
    pub ledger: Ledger,
    pub tally: Mutex<Tally>,
    /// Cancelled when all the bots are to reconnect.
    pub storm: CancellationToken,
    sieves: Vec<Arc<Sieve>>,
    view_range: f64,
    measuring: AtomicBool,
    sightings: Mutex<Vec<Sighting>>,
}

impl Swarm {
    /// Joins once to learn the ground.
    pub async fn scout(options: Options) -> Result<Self, Error> {
        let hello = Hello {
            scene: options.scene.clone().unwrap_or_default(),
            name: "scout".into(),
            ..Hello::default()
        };
        let mut scout =
            Connection::join(&options.addr, hello).await.map_err(|error| match error {
                ConnectionError::Io(error) => {
                    format!(
                        "cannot connect to {}: {error}; is the server running there?",
                        options.addr
                    )
                }
                error => format!("cannot join at {}: {error}", options.addr),
            })?;
        let terrain = scout.download_terrain().await?;
        let (welcome, address) = (scout.welcome().clone(), scout.server_address()?);
        scout.leave().await?;
        let threads =
            std::thread::available_parallelism().map_or(1, usize::from).div_ceil(2).min(8);
        Ok(Self {
            storm: CancellationToken::new(),
            sieves: (0..threads).map(|_| Sieve::start()).collect::<Result<_, _>>()?,
            address,
            scene: welcome.scene,
            arena: Arena::new(terrain, options.area_per_bot * f64::from(options.bots)),
            ledger: Ledger::new(options.bots as usize),
            tally: Mutex::default(),
            view_range: f64::from(welcome.view_range) / 100.0,
            measuring: AtomicBool::new(false),
            sightings: Mutex::default(),
            options,
        })
    }

    /// For a guest somewhere in the arena.
    pub fn hello(&self, name: &str, rng: &mut Rng) -> Hello {
        let position = self.arena.place(rng).map(Into::into);
        Hello { scene: self.scene.clone(), name: name.into(), position, ..Hello::default() }
    }

    pub async fn connect(&self, bot: usize, hello: Hello) -> Result<Connection, ConnectionError> {
        if self.options.is_witness(bot) {
            return Connection::join(self.address, hello).await;
        }
        let sieve = &self.sieves[bot % self.sieves.len()];
        Connection::join_over(sieve.connect(self.address).await?, hello).await
    }

    /// The bytes that the frame filters have dropped since the last call.
    pub fn take_skipped_bytes(&self) -> u64 {
        self.sieves.iter().map(|sieve| sieve.take_skipped_bytes()).sum()
    }

    pub fn set_measuring(&self, is_measuring: bool) {
        self.measuring.store(is_measuring, Ordering::Relaxed);
    }

    pub fn is_measuring(&self) -> bool {
        self.measuring.load(Ordering::Relaxed)
    }

    pub fn submit(&self, sighting: Sighting) {
        let mut sightings = lock(&self.sightings);
        if sightings.len() < AUDIT_BACKLOG * self.options.bots as usize {
            sightings.push(sighting);
        }
    }

    pub fn drop_out(&self, error: &ConnectionError) {
        let mut tally = lock(&self.tally);
        tally.disconnects += 1;
        tally.view_errors += u64::from(matches!(error, ConnectionError::View(_)));
        tally.note(format!("a bot lost its connection: {error}"));
    }

    /// Checks the sightings that are at least `delay_ms` older than the newest.
    pub fn audit(&self, delay_ms: u64) {
        let mut by_tick: BTreeMap<u64, Vec<Sighting>> = BTreeMap::new();
        let mut waiting = lock(&self.sightings);
        let newest_ms = waiting.iter().map(|sighting| sighting.time_ms).max().unwrap_or(0);
        for sighting in waiting.extract_if(.., |sighting| sighting.time_ms + delay_ms <= newest_ms)
        {
            by_tick.entry(sighting.time_ms).or_default().push(sighting);
        }
        drop(waiting);
        for (time_ms, sightings) in by_tick {
            let truth = Truth::new(
                self.ledger.positions(time_ms),
                self.view_range,
                self.options.max_visible,
            );
            for sighting in sightings {
                let Some(errors) = truth.check(&sighting) else { continue };
                let mut tally = lock(&self.tally);
                tally.views_checked += 1;
                tally.units_seen += sighting.units.len().saturating_sub(1) as u64;
                for error in errors {
                    tally.view_error(error);
                }
            }
        }
    }
}
