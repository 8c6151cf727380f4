//! The stages of a run: connect the bots, measure, and disconnect.

use std::sync::Arc;
use std::time::Duration;

use cpu_time::ProcessTime;
use fastrand::Rng;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use waystride::client::Connection;

use crate::bot::Bot;
use crate::options::Options;
use crate::report::Report;
use crate::swarm::Swarm;
use crate::util::{Error, lock};

/// How far the audit stays behind the scene, so that every bot has received the ticks that it
/// checks.
const AUDIT_DELAY_MS: u64 = 2000;

pub async fn run(options: Options) -> Result<Report, Error> {
    let swarm = Arc::new(Swarm::discover(options).await?);
    let stop = CancellationToken::new();
    let auditor = tokio::spawn(audit_until(Arc::clone(&swarm), stop.clone()));
    let mut bots = JoinSet::new();
    let mut timing = (Duration::ZERO, Duration::ZERO);
    let stages = async {
        ramp_up(&swarm, &mut bots, &stop).await;
        let _bad_clients = start_bad_clients(&swarm);
        sleep(swarm.options.warm_up.unwrap_or_default()).await;
        measure(&swarm, &mut timing).await;
        swarm.set_measuring(false);
        if swarm.options.storm {
            storm(&swarm).await;
        }
    };
    let finished = tokio::select! {
        () = stages => true,
        _ = tokio::signal::ctrl_c() => false,
    };
    swarm.set_measuring(false);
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

/// Returns when every bot has joined or failed to join.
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
                .map_err(|error| lock(&swarm.stats).note(format!("a bot could not join: {error}")))
                .ok()?;
            lock(&swarm.stats).connected += 1;
            bot.live(stop).await.map_err(|error| swarm.record_disconnect(&error)).ok()
        });
    }
    // Joining has its own time limit, so this ends.
    while bar.position() < count.into() {
        sleep(Duration::from_millis(20)).await;
    }
    bar.finish_and_clear();
}

/// Measures for `--duration`. It keeps the wall time and CPU time in `timing` up to date, in case
/// the run is interrupted.
async fn measure(swarm: &Swarm, timing: &mut (Duration, Duration)) {
    let bar = progress(swarm.options.duration.as_secs(), "measuring {bar:40} {pos}/{len} s");
    let (started, cpu) = (Instant::now(), ProcessTime::now());
    let end = started + swarm.options.duration;

    swarm.take_skipped_bytes();
    swarm.set_measuring(true);
    if bar.is_hidden() {
        eprintln!("measuring");
    }
    let anyone_left = || {
        let stats = lock(&swarm.stats);
        u64::from(stats.connected) > stats.disconnects
    };
    while Instant::now() < end && anyone_left() {
        sleep_until(end.min(Instant::now() + Duration::from_millis(100))).await;
        *timing = (started.elapsed(), cpu.elapsed());
        lock(&swarm.stats).received_bytes += swarm.take_skipped_bytes();
        bar.set_position(timing.0.as_secs());
    }
    bar.finish_and_clear();
}

/// Starts the bad clients. They run until the returned set is dropped.
fn start_bad_clients(swarm: &Arc<Swarm>) -> JoinSet<()> {
    let mut rng = Rng::with_seed(!swarm.options.seed);
    let all = swarm.options.nuisance.repeat(swarm.options.nuisances as usize);
    all.into_iter().map(|kind| kind.run(Arc::clone(swarm), rng.fork())).collect()
}

/// Makes all bots reconnect at once, and returns when each has reconnected or failed. Joining has a
/// time limit, so this ends.
async fn storm(swarm: &Swarm) {
    let started = Instant::now();
    swarm.storm.cancel();
    let is_over = || {
        let stats = lock(&swarm.stats);
        stats.storm_reconnects + stats.disconnects >= stats.connected.into()
    };
    while !is_over() {
        sleep(Duration::from_millis(10)).await;
    }
    lock(&swarm.stats).storm = Some(started.elapsed());
}

async fn audit_until(swarm: Arc<Swarm>, stop: CancellationToken) {
    while stop.run_until_cancelled(sleep(Duration::from_secs(1))).await.is_some() {
        let swarm = Arc::clone(&swarm);
        let _ = tokio::task::spawn_blocking(move || swarm.audit(AUDIT_DELAY_MS)).await;
    }
}
