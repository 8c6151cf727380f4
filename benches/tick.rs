//! Times tower upkeep and the whole tick, spread out and crowded, with no sockets.
//!
//! With the argument `cores`, it times a scene of 50,000 players on one thread and on two instead.

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use support::{Crowd, Upkeep};
use waystride::grid::Grid;
use waystride::proto::{Closed, Move, client_frame::Request, pack_route};
use waystride::scene::{
    ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene, Settings, TickFrames,
};
use waystride::terrain::{Terrain, lift};

/// As in the `waystride` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TICK_MS: u64 = 50;

/// The side of a square with the standard load's 420 m² for each player.
fn spread(players: usize) -> f64 {
    (players as f64 * 420.0).sqrt().ceil()
}

/// Reads all the bytes, in place of a socket.
#[derive(Default)]
struct Checksum(AtomicU64);

impl Output for Checksum {
    fn send(&mut self, client: ClientId, _: &[u8]) {
        panic!("{client:?} has left");
    }

    fn send_all(&mut self, frames: &TickFrames) {
        frames.in_parallel(|part| {
            let hashes =
                part.iter().map(|(client, frames)| xxhash_rust::xxh64::xxh64(frames, client.0));
            self.0.fetch_add(hashes.fold(0, u64::wrapping_add), Relaxed);
        });
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("a player was closed: {closed:?}");
    }
}

struct Game {
    scene: Scene,
    crowd: Crowd,
    now_ms: u64,
    sent: Checksum,
}

impl Game {
    fn new(players: usize, side: f64, threads: usize) -> Self {
        let mut settings = Settings::new("bench");
        settings.threads = threads;
        settings.rules.sprint_distance = f64::MAX;
        let terrain = Terrain::open(Grid::new(side as u32, side as u32, 1.0).unwrap());
        let (mut scene, crowd) =
            (Scene::new(settings, Arc::new(terrain)).unwrap(), Crowd::new(players, side));
        scene.advance(TICK_MS);
        for (client, &position) in (0_u64..).zip(&crowd.positions) {
            let mut login = Login::guest(format!("bot {client}")).at(lift(position, 0.0));
            login.compact = true;
            let token = ResumeToken(std::array::from_fn(|index| client.to_le_bytes()[index % 8]));
            scene.apply(ClientId(client), Input::Join(login, token));
        }
        scene.publish(&mut Checksum::default());
        let mut game = Self { scene, crowd, now_ms: TICK_MS, sent: Checksum::default() };
        (0..100).for_each(|_| _ = game.tick());
        game
    }

    /// Returns the time that the scene took before `publish`, and in all. That leaves out making up the requests.
    fn tick(&mut self) -> [Duration; 2] {
        let mut requests = Vec::new();
        self.crowd.step(|index, from, to| {
            let route = pack_route([lift(from, 0.0), lift(to, 0.0)]).collect();
            let request =
                Request::Move(Move { unit: index as u32 + 1, epoch: 1, route, ..Move::default() });
            requests.push((ClientId(index as u64), Input::Request(request)));
        });
        self.now_ms += TICK_MS;
        let started = Instant::now();
        self.scene.advance(self.now_ms);
        self.scene.apply_all(requests);
        let before_publish = started.elapsed();
        self.scene.publish(&mut self.sent);
        let elapsed = [before_publish, started.elapsed()];
        assert!(
            !self
                .scene
                .occurrences()
                .iter()
                .any(|occurrence| matches!(occurrence, Occurrence::Violation { .. }))
        );
        elapsed
    }

    /// A scene that dropped the requests would be quick, and the figure would mean nothing.
    fn assert_in_step(&self) {
        for (unit, &expected) in self.scene.units().zip(&self.crowd.positions) {
            assert!(self.scene.position(unit).unwrap().distance(lift(expected, 0.0)) < 0.05);
        }
    }
}

/// Runs 100 ticks, and returns the mean of what [`Game::tick`] gives, in milliseconds.
fn round(game: &mut Game) -> [f64; 2] {
    let ticks: Vec<_> = (0..100).map(|_| game.tick()).collect();
    let total = |part: usize| ticks.iter().map(|it| it[part]).sum::<Duration>();
    [0, 1].map(|part| 1000.0 * total(part).as_secs_f64() / ticks.len() as f64)
}

/// The scenes take turns. It prints a line of JSON for each round, with mean times in milliseconds.
///
/// `twins_ms` shows what the machine allows. It is the tick of two scenes that share nothing, and run at once on one thread each.
fn cores() {
    let mut games = [1, 2, 1, 1].map(|threads| Game::new(50_000, spread(50_000), threads));
    for _ in 0..5 {
        let [one, two, twin, other_twin] = &mut games;
        let [[before_publish, one], [before_publish_on_two, two]] = [one, two].map(round);
        let twins = std::thread::scope(|scope| {
            let other = scope.spawn(|| round(other_twin));
            round(twin)[1].midpoint(other.join().unwrap()[1])
        });
        // Two threads halve the part of `publish` that they share. Any cost of sharing counts as not shared.
        let publish = [one - before_publish, two - before_publish_on_two];
        let serial = before_publish + (2.0 * publish[1] - publish[0]).clamp(0.0, publish[0]);
        println!(
            "{}",
            serde_json::json!({ "one_ms": one, "two_ms": two, "twins_ms": twins, "requests_ms": before_publish, "serial_ms": serial })
        );
    }
    games.iter().for_each(Game::assert_in_step);
    assert_eq!(games[0].sent.0.load(Relaxed), games[1].sent.0.load(Relaxed), "the bytes differ");
}

fn main() {
    if std::env::args().any(|word| word == "cores") {
        return cores();
    }
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("towers");
    for (name, watchers, side) in [
        ("10000 on 2 km", 10_000, 2000.0),
        ("50000 on 2 km", 50_000, 2000.0),
        ("2000 on 150 m", 2000, 150.0),
    ] {
        let mut crowd = Crowd::new(watchers, side);
        let mut upkeep = Upkeep::new(&crowd);
        let mut tick = || {
            crowd.step(|_, _, _| ());
            let started = Instant::now();
            upkeep.tick(&crowd.positions);
            started.elapsed()
        };
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|ticks| (0..ticks).map(|_| tick()).sum())
        });
    }
    group.finish();

    let mut group = criterion.benchmark_group("tick");
    group.sampling_mode(SamplingMode::Flat);
    for (name, players, side) in [
        ("1000 spread", 1000, spread(1000)),
        ("10000 spread", 10_000, spread(10_000)),
        ("2000 on 150 m", 2000, 150.0),
    ] {
        let mut game = Game::new(players, side, 1);
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|ticks| (0..ticks).map(|_| game.tick()[1]).sum())
        });
        game.assert_in_step();
    }
    group.finish();
    criterion.final_summary();
}
