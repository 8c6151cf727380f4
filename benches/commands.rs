//! Batched commands into one scene over gRPC on loopback, as fast as it takes them, while the scene's
//! ticks are counted. docs/performance.md has the result.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use waystride::config::Config;
use waystride::proto::control::control_client::ControlClient;
use waystride::proto::control::{
    Batch, Command, Event, MoveTo, Position, Profile, SetSpeed, Spawn, Teleport,
};
use waystride::server::{LiveScene, Server};

/// As in the `waystride` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const UNITS: u32 = 20_000;
const BATCH: u32 = 2000;
const CALLERS: u64 = 12;
const SPAN: Duration = Duration::from_secs(10);

fn near_home(unit: u32, rng: &mut fastrand::Rng) -> Option<Position> {
    let [x, z] =
        [unit % 140, unit / 140].map(|line| 20.0 + f64::from(line) * 13.0 + 12.0 * rng.f64());
    Some(Position { x, y: 0.0, z })
}

/// Eight in ten are moves.
fn order(rng: &mut fastrand::Rng) -> Command {
    let unit = rng.u32(1..=UNITS);
    match rng.u32(..10) {
        0 => Command::on(unit, SetSpeed { multiplier: Some(0.5 + rng.f64()) }),
        1 => Command::on(unit, Teleport { position: near_home(unit, rng) }),
        _ => Command::on(unit, MoveTo { goal: near_home(unit, rng), ..MoveTo::default() }),
    }
}

#[tokio::main]
async fn main() {
    let config =
        "listen = { admin = \"127.0.0.1:0\" }\nscene = [{ name = \"field\", size = [2000, 2000] }]";
    let ticks = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&ticks);
    let server = Server::start_with(Config::parse(config, "config.toml").unwrap(), move |_| {
        let ticks = Arc::clone(&noted);
        Some(Box::new(move |scene: &mut LiveScene, _: &[Event]| {
            ticks.lock().unwrap().push(scene.now_ms())
        }))
    });
    let (server, mut rng) = (server.unwrap(), fastrand::Rng::with_seed(1));
    let mut client = ControlClient::connect(format!("http://{}", server.admin_address().unwrap()))
        .await
        .unwrap();
    for first in (1..=UNITS).step_by(BATCH as usize) {
        let spawn = |unit| {
            Command::new(Spawn {
                profile: Some(Profile::new("npc", "")),
                position: near_home(unit, &mut rng),
                ..Spawn::default()
            })
        };
        client
            .execute(Batch {
                commands: (first..first + BATCH).map(spawn).collect(),
                ..Batch::default()
            })
            .await
            .unwrap();
    }

    ticks.lock().unwrap().clear();
    let started = Instant::now();
    let callers = (0..CALLERS).map(|seed| {
        let (mut client, mut rng) = (client.clone(), fastrand::Rng::with_seed(seed));
        tokio::spawn(async move {
            let mut done = 0;
            while started.elapsed() < SPAN {
                let commands = (0..BATCH).map(|_| order(&mut rng)).collect();
                let outcomes = client
                    .execute(Batch { commands, ..Batch::default() })
                    .await
                    .unwrap()
                    .into_inner()
                    .outcomes;
                assert!(outcomes.iter().all(|outcome| outcome.failure.is_none()));
                done += outcomes.len();
            }
            done
        })
    });
    let mut done = 0;
    for caller in callers.collect::<Vec<_>>() {
        done += caller.await.unwrap();
    }
    let (seconds, ticks) = (started.elapsed().as_secs_f64(), ticks.lock().unwrap().clone());
    let longest = ticks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    println!(
        "{:.0} commands a second, at {:.1} ticks a second; the longest gap between two was {longest} ms",
        done as f64 / seconds,
        ticks.len() as f64 / seconds
    );
}
