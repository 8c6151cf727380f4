//! Times tower upkeep and the whole tick, spread out and crowded, with no sockets.

mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use support::{Crowd, Upkeep};
use waystride::grid::Grid;
use waystride::proto::{Closed, Move, client_frame::Request, pack_route};
use waystride::scene::{ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene, Settings};
use waystride::terrain::{Terrain, lift};

const TICK_MS: u64 = 50;

/// The side of a square with the standard load's 420 m² for each player.
fn spread(players: usize) -> f64 {
    (players as f64 * 420.0).sqrt().ceil()
}

struct Discard;

impl Output for Discard {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        std::hint::black_box(frames);
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("a player was closed: {closed:?}");
    }
}

struct Game {
    scene: Scene,
    crowd: Crowd,
    now_ms: u64,
}

impl Game {
    fn new(players: usize, side: f64) -> Self {
        let mut settings = Settings::new("bench");
        settings.rules.sprint_distance = f64::MAX;
        let terrain = Terrain::open(Grid::new(side as u32, side as u32, 1.0).unwrap());
        let (mut scene, crowd) =
            (Scene::new(settings, Arc::new(terrain)).unwrap(), Crowd::new(players, side));
        scene.advance(TICK_MS);
        for (client, &position) in (0_u64..).zip(&crowd.positions) {
            let login = Login::guest(format!("bot {client}")).at(lift(position, 0.0));
            let token = ResumeToken(std::array::from_fn(|index| client.to_le_bytes()[index % 8]));
            scene.apply(ClientId(client), Input::Join(login, token));
        }
        scene.publish(&mut Discard);
        let mut game = Self { scene, crowd, now_ms: TICK_MS };
        (0..100).for_each(|_| _ = game.tick());
        game
    }

    /// Returns the time that the scene took, which leaves out making up the requests.
    fn tick(&mut self) -> Duration {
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
        requests.into_iter().for_each(|(client, input)| self.scene.apply(client, input));
        self.scene.publish(&mut Discard);
        let elapsed = started.elapsed();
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

fn main() {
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
        let mut game = Game::new(players, side);
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|ticks| (0..ticks).map(|_| game.tick()).sum())
        });
        game.assert_in_step();
    }
    group.finish();
    criterion.final_summary();
}
