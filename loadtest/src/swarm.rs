//! A run: scout the scene, bring the bots in, measure, and leave.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cpu_time::ProcessTime;
use fastrand::Rng;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use waystride::client::{Connection, ConnectionError};
use waystride::proto::Hello;

use crate::arena::Arena;
use crate::audit::{Sighting, Truth};
use crate::bot::Bot;
use crate::ledger::{Ledger, lock};
use crate::report::Report;
use crate::sieve::Sieve;
use crate::tally::Tally;
use crate::{Error, Options};

/// How far the audit stays behind, so that every bot has heard of the ticks that it checks.
const AUDIT_DELAY_MS: u64 = 2000;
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

pub async fn run(options: Options) -> Result<Report, Error> {
    let swarm = Arc::new(Swarm::scout(options).await?);
    let stop = CancellationToken::new();
    let auditor = tokio::spawn(audit_until(Arc::clone(&swarm), stop.clone()));
    let mut bots = JoinSet::new();
    let mut timing = (Duration::ZERO, Duration::ZERO);
    let course = async {
        ramp_up(&swarm, &mut bots, &stop).await;
        let _nuisances = pester(&swarm);
        sleep(swarm.options.warm_up.unwrap_or_default()).await;
        measure(&swarm, &mut timing).await;
        swarm.measuring.store(false, Ordering::Relaxed);
        if swarm.options.storm {
            storm(&swarm).await;
        }
    };
    let finished = tokio::select! {
        () = course => true,
        _ = tokio::signal::ctrl_c() => false,
    };
    swarm.measuring.store(false, Ordering::Relaxed);
    stop.cancel();

    let clients = bots.join_all().await;
    auditor.await?;
    swarm.audit(0);
    clients.into_iter().flatten().map(Connection::leave).collect::<JoinSet<_>>().join_all().await;
    Ok(Report::new(&swarm, timing, finished))
}

fn progress(length: u64, template: &str) -> ProgressBar {
    ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()))
}

/// Returns once every bot has got in or given up.
async fn ramp_up(
    swarm: &Arc<Swarm>,
    bots: &mut JoinSet<Option<Connection>>,
    stop: &CancellationToken,
) {
    let Options { bots: count, ramp, seed, .. } = swarm.options;
    let bar = progress(count.into(), "joining   {bar:40} {pos}/{len} bots");
    let (mut rng, started) = (Rng::with_seed(seed), Instant::now());
    for number in 0..count {
        sleep_until(started + Duration::from_secs(number.into()) / ramp).await;
        let (swarm, rng, bar, stop) =
            (Arc::clone(swarm), rng.fork(), bar.clone(), stop.child_token());
        bots.spawn(async move {
            let joined = Bot::join(number as usize, Arc::clone(&swarm), rng, None).await;
            bar.inc(1);
            let bot = joined
                .map_err(|error| lock(&swarm.tally).note(format!("a bot could not join: {error}")))
                .ok()?;
            lock(&swarm.tally).connected += 1;
            bot.live(stop).await.map_err(|error| swarm.drop_out(&error)).ok()
        });
    }
    // Joining has its own time limit, so this ends.
    while bar.position() < count.into() {
        sleep(Duration::from_millis(20)).await;
    }
    bar.finish_and_clear();
}

/// Keeps `timing`, the wall time and the CPU time so far, up to date in case it is interrupted.
async fn measure(swarm: &Swarm, timing: &mut (Duration, Duration)) {
    let bar = progress(swarm.options.duration.as_secs(), "measuring {bar:40} {pos}/{len} s");
    let (started, cpu) = (Instant::now(), ProcessTime::now());
    let end = started + swarm.options.duration;
    let skipped_bytes = || swarm.sieves.iter().map(|sieve| sieve.take_skipped_bytes()).sum::<u64>();
    skipped_bytes();
    swarm.measuring.store(true, Ordering::Relaxed);
    if bar.is_hidden() {
        eprintln!("measuring");
    }
    let anyone_left = || {
        let tally = lock(&swarm.tally);
        u64::from(tally.connected) > tally.disconnects
    };
    while Instant::now() < end && anyone_left() {
        sleep_until(end.min(Instant::now() + Duration::from_millis(100))).await;
        *timing = (started.elapsed(), cpu.elapsed());
        lock(&swarm.tally).received_bytes += skipped_bytes();
        bar.set_position(timing.0.as_secs());
    }
    bar.finish_and_clear();
}

/// They go on until the set is dropped.
fn pester(swarm: &Arc<Swarm>) -> JoinSet<()> {
    let mut rng = Rng::with_seed(!swarm.options.seed);
    let all = swarm.options.nuisance.repeat(swarm.options.nuisances as usize);
    all.into_iter().map(|nuisance| nuisance.pester(Arc::clone(swarm), rng.fork())).collect()
}

/// Returns once every bot is back or has failed, which the time limit on joining sees to.
async fn storm(swarm: &Swarm) {
    let started = Instant::now();
    swarm.storm.cancel();
    let is_over = || {
        let tally = lock(&swarm.tally);
        tally.weathered + tally.disconnects >= tally.connected.into()
    };
    while !is_over() {
        sleep(Duration::from_millis(10)).await;
    }
    lock(&swarm.tally).storm = Some(started.elapsed());
}

async fn audit_until(swarm: Arc<Swarm>, stop: CancellationToken) {
    while stop.run_until_cancelled(sleep(Duration::from_secs(1))).await.is_some() {
        let swarm = Arc::clone(&swarm);
        let _ = tokio::task::spawn_blocking(move || swarm.audit(AUDIT_DELAY_MS)).await;
    }
}

impl Swarm {
    /// Joins once to learn the ground.
    async fn scout(options: Options) -> Result<Self, Error> {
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

    pub fn is_measuring(&self) -> bool {
        self.measuring.load(Ordering::Relaxed)
    }

    pub fn submit(&self, sighting: Sighting) {
        let mut sightings = lock(&self.sightings);
        if sightings.len() < AUDIT_BACKLOG * self.options.bots as usize {
            sightings.push(sighting);
        }
    }

    fn drop_out(&self, error: &ConnectionError) {
        let mut tally = lock(&self.tally);
        tally.disconnects += 1;
        tally.view_errors += u64::from(matches!(error, ConnectionError::View(_)));
        tally.note(format!("a bot lost its connection: {error}"));
    }

    /// Checks the sightings that are at least `delay_ms` older than the newest.
    fn audit(&self, delay_ms: u64) {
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
                errors.into_iter().for_each(|error| tally.view_error(error));
            }
        }
    }
}
