//! What a snapshot costs a large scene, and how long a scene pauses when it moves. The second needs `valkey-server` on the PATH.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/server/cluster/valkey.rs"]
mod valkey;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::time::sleep;
use waystride::client::{Connection, ConnectionError};
use waystride::config::Config;
use waystride::glam::{DVec2, DVec3};
use waystride::grid::Grid;
use waystride::proto::client_frame::Request;
use waystride::proto::control::event::Kind;
use waystride::proto::control::{Batch, Chase, Command, FindUnits, Spawn, Subscription};
use waystride::proto::{Closed, Hello, Move, pack_route, scene_event};
use waystride::scene::{
    ClientId, Input, Login, Npcs, Output, ResumeToken, Scene, Settings, Snapshot,
};
use waystride::server::Server;
use waystride::terrain::{Terrain, lift};

/// As in the `waystride` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOVES: usize = 50;
const BOTS: usize = 1000;
const CHASERS_A_BOT: usize = 10;

struct Discard;

impl Output for Discard {
    fn send(&mut self, _: ClientId, _: &[u8]) {}

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("a player was closed: {closed:?}");
    }
}

fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// The median, the 99th percentile and the largest.
fn spread(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [50, 99, 100].map(|percent| values[(values.len() - 1) * percent / 100].round())
}

/// 5,000 players who each send a route every second, among 100,000 NPCs that wander. As in a server, a tick only copies the scene,
/// and another thread encodes that while the next ticks run.
fn ticks() {
    let (mut settings, mut rng) = (Settings::new("bench"), fastrand::Rng::with_seed(1));
    settings.npcs = vec![Npcs::new("deer", 100_000)];
    let map = Arc::new(Terrain::open(Grid::new(6500, 6500, 1.0).unwrap()));
    let mut scene = Scene::new(settings.clone(), Arc::clone(&map)).unwrap();
    let (mut plain, mut copying, mut encodings) = (Vec::new(), Vec::new(), Vec::new());
    let mut beside_encoding = Vec::new();
    for tick in 0..2400u64 {
        let started = Instant::now();
        scene.advance(50 * (tick + 1));
        for client in (tick % 20..5000).step_by(20).map(ClientId) {
            let input = match scene.hero_of(client) {
                None => {
                    let position = lift(DVec2::new(rng.f64(), rng.f64()) * 5000.0 + 750.0, 0.0);
                    let token = ResumeToken(std::array::from_fn(|_| rng.u8(..)));
                    Input::Join(Login::player(client.0.to_string(), "").at(position), token)
                }
                Some(hero) => {
                    let here = scene.position(hero).unwrap();
                    let route = pack_route([
                        here,
                        here + lift(DVec2::from_angle(rng.f64() * 6.3) * 7.0, 0.0),
                    ])
                    .collect();
                    Input::Request(Request::Move(Move {
                        unit: hero.0,
                        epoch: 1,
                        route,
                        ..Move::default()
                    }))
                }
            };
            scene.apply(client, input);
        }
        scene.publish(&mut Discard);
        if tick >= 400 && tick % 200 == 0 {
            let snapshot = scene.snapshot();
            copying.push(millis(started));
            encodings.push(std::thread::spawn(move || {
                let started = Instant::now();
                (snapshot.encode(), millis(started))
            }));
        } else if encodings.last().is_some_and(|it: &std::thread::JoinHandle<_>| !it.is_finished())
        {
            beside_encoding.push(millis(started));
        } else if tick >= 400 {
            plain.push(millis(started));
        }
    }
    let (mut all, times): (Vec<_>, Vec<_>) =
        encodings.into_iter().map(|it| it.join().unwrap()).unzip();
    let (bytes, started) = (all.pop().unwrap(), Instant::now());
    let restored = Snapshot::decode(&bytes).unwrap().restore(settings, map).unwrap();
    println!(
        "Restoring takes {:.0} ms. A snapshot has {:.1} MB.",
        millis(started),
        bytes.len() as f64 / 1e6
    );
    let moving = scene.heroes().filter(|&it| scene.position(it) != restored.position(it)).count();
    assert!(restored.unit_count() == 105_000 && moving > 4900, "{moving} players have moved");
    println!(
        "In ms, as the median, p99 and most:\n  ticks that copy the scene {:?}",
        spread(copying)
    );
    println!("  ticks while it is encoded {:?}", spread(beside_encoding));
    println!("  other ticks {:?}\n  encoding {:?}", spread(plain), spread(times));
}

#[derive(Default)]
struct Seen {
    pauses_ms: Vec<f64>,
    corrections: usize,
}

/// Runs to and fro. A pause is the time from its last frame on one node to its Welcome on the next.
async fn play(mut client: Connection, seen: Arc<Mutex<Seen>>) {
    let (mut heard, mut turns) = (Instant::now(), tokio::time::interval(Duration::from_secs(2)));
    let (home, unit) = (DVec3::from(client.welcome().position.unwrap()), client.welcome().unit);
    let mut here = home;
    loop {
        tokio::select! {
            frame = client.next_frame() => match frame {
                Ok(frame) => {
                    let is_correction = |it: &&waystride::proto::SceneEvent| matches!(it.kind, Some(scene_event::Kind::Correction(_)));
                    seen.lock().unwrap().corrections += frame.events.iter().filter(is_correction).count();
                    heard = Instant::now();
                }
                Err(ConnectionError::Closed(closed)) if !closed.ticket.is_empty() => {
                    client = Connection::join(closed.address, Hello { ticket: closed.ticket, ..Hello::default() }).await.unwrap();
                    seen.lock().unwrap().pauses_ms.push(millis(heard));
                    assert_eq!(client.welcome().unit, unit);
                    (here, heard) = (client.welcome().position.unwrap().into(), Instant::now());
                    turns.reset_immediately();
                }
                Err(error) => panic!("{error}"),
            },
            _ = turns.tick() => {
                let goal = here + (home + lift(DVec2::from_angle(fastrand::f64() * 6.3) * 9.0, 0.0) - here).normalize_or_zero() * 11.0;
                let route = pack_route([std::mem::replace(&mut here, goal), goal]).collect();
                _ = client.send(Request::Move(Move { unit, epoch: client.welcome().epoch, route, ..Move::default() })).await;
                turns.reset();
            }
        }
    }
}

async fn moves() {
    let valkey = valkey::Valkey::start();
    let config = format!(
        "listen = {{ tcp = \"127.0.0.1:0\", admin = \"127.0.0.1:0\" }}\ncluster.url = \"{}\"\nscene = [{{ name = \"field\", size = [2000, 2000] }}]",
        valkey.url()
    );
    let nodes =
        [(); 2].map(|()| Server::start(Config::parse(&config, "bench.toml").unwrap()).unwrap());
    let (control, seen) = (nodes[0].control(), Arc::<Mutex<Seen>>::default());
    while control.execute(Batch::default()).await.is_err() {
        sleep(Duration::from_millis(100)).await;
    }
    let run = async |commands| {
        control.execute(Batch { commands, ..Batch::default() }).await.unwrap().outcomes
    };
    let mut joins = tokio::task::JoinSet::new();
    for bot in 0..BOTS {
        let home =
            DVec3::new(50.0 + (bot % 32) as f64 * 60.0, 0.0, 50.0 + (bot / 32) as f64 * 60.0);
        let hello = Hello { position: Some(home.into()), ..Hello::default() };
        let (address, seen) = (nodes[0].tcp_address().unwrap(), Arc::clone(&seen));
        joins.spawn(async move {
            let client = Connection::join(address, hello).await.unwrap();
            let hero = client.welcome().unit;
            (hero, home, tokio::spawn(play(client, seen)))
        });
        sleep(Duration::from_millis(2)).await;
    }
    let bots = joins.join_all().await;
    let each = || bots.iter().flat_map(|bot| std::iter::repeat_n(bot, CHASERS_A_BOT));
    let spawn = |home: DVec3| Spawn {
        position: Some((home + lift(DVec2::from_angle(fastrand::f64() * 6.3) * 15.0, 0.0)).into()),
        ..Spawn::default()
    };
    let wolves = run(each().map(|bot| Command::new(spawn(bot.1))).collect()).await;
    let chase = |hero: u32| Chase { target: Some(hero.into()), distance: 1.5, ..Chase::default() };
    run(wolves
        .iter()
        .zip(each())
        .map(|(wolf, bot)| Command::on(wolf.unit, chase(bot.0)))
        .collect())
    .await;
    let expected: BTreeSet<u32> =
        wolves.iter().map(|it| it.unit).chain(bots.iter().map(|it| it.0)).collect();
    let kinds =
        [Kind::SceneRestarted, Kind::Left, Kind::Joined, Kind::NoPath].map(Into::into).into();
    let mut events =
        control.subscribe(Subscription { kinds, ..Subscription::default() }).await.unwrap();

    let mut fewest_moving = usize::MAX;
    for round in 1..=MOVES {
        sleep(Duration::from_millis(1500)).await;
        control.move_scene("field", None).await.unwrap();
        while seen.lock().unwrap().pauses_ms.len() < round * BOTS {
            assert!(!bots.iter().any(|bot| bot.2.is_finished()), "a bot has failed");
            sleep(Duration::from_millis(20)).await;
        }
        sleep(Duration::from_millis(500)).await;
        let mut units = Vec::new();
        for after in [0, 6000] {
            let query = FindUnits { limit: 6000, after, ..FindUnits::default() };
            units.append(&mut run(vec![Command::new(query)]).await[0].units);
        }
        assert!(units.iter().map(|it| &it.id).eq(&expected), "a unit is lost or doubled");
        fewest_moving = fewest_moving.min(units.iter().filter(|it| it.moving && !it.hero).count());
    }
    let mut unexpected = Vec::new();
    while let Ok(more) = tokio::time::timeout(Duration::from_millis(200), events.next()).await {
        unexpected.extend(more.unwrap().events);
    }
    let Seen { pauses_ms, corrections } = std::mem::take(&mut *seen.lock().unwrap());
    println!(
        "{MOVES} moves: {corrections} corrections, {} events of loss, and at least {fewest_moving} chasers moving after each",
        unexpected.len()
    );
    println!("A bot's pause in ms, as the median, p99 and most: {:?}", spread(pauses_ms));
    for bot in bots {
        bot.2.abort();
    }
}

fn main() {
    let wants =
        |part: &str| std::env::args().skip(1).all(|word| word.starts_with('-') || word == part);
    if wants("ticks") {
        ticks();
    }
    if wants("moves") {
        rlimit::increase_nofile_limit(16_384).unwrap();
        tokio::runtime::Runtime::new().unwrap().block_on(moves());
    }
}
