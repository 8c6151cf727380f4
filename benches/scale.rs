//! Very many NPCs in one scene, with no sockets, and very many idle instances in one server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use waystride::config::Config;
use waystride::glam::DVec3;
use waystride::grid::Grid;
use waystride::proto::Closed;
use waystride::scene::{ClientId, Input, Login, Npcs, Output, ResumeToken, Scene, Settings};
use waystride::server::Server;
use waystride::terrain::Terrain;

const ROUNDS: usize = 5;
const TICKS: usize = 100;
const INSTANCES: usize = 1000;

struct Count(usize);

impl Output for Count {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        self.0 += frames.len();
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("a watcher was closed: {closed:?}");
    }
}

/// 420 m² for each NPC that moves, and a watcher for each thousand. They stroll with no rest.
fn world(moving: u32, standing: u32) -> Scene {
    let (side, mut settings) = ((f64::from(moving) * 420.0).sqrt(), Settings::new("bench"));
    let (mut deer, mut rocks) = (Npcs::new("deer", moving), Npcs::new("rock", standing));
    (deer.rest_ms, rocks.roam) = (0, 0.0);
    settings.npcs = vec![deer, rocks];
    let terrain = Terrain::open(Grid::new(side as u32, side as u32, 1.0).unwrap());
    let (mut scene, mut rng) =
        (Scene::new(settings, Arc::new(terrain)).unwrap(), fastrand::Rng::with_seed(1));
    scene.advance(50);
    for client in 0..u64::from(moving) / 1000 {
        let position = Some(DVec3::new(rng.f64(), 0.0, rng.f64()) * (side - 2.0));
        let token = ResumeToken(std::array::from_fn(|index| client.to_le_bytes()[index % 8]));
        scene.apply(ClientId(client), Input::Join(Login::guest("").at(position), token));
    }
    scene.publish(&mut Count(0));
    // They all set off together, and take a while to fall out of step.
    run(&mut scene, 1200);
    scene
}

/// Each tick's milliseconds.
fn run(scene: &mut Scene, ticks: usize) -> Vec<f64> {
    let mut sent = Count(0);
    let tick = |_| {
        let started = Instant::now();
        scene.advance(scene.now_ms() + 50);
        scene.publish(&mut sent);
        started.elapsed().as_secs_f64() * 1000.0
    };
    let times = (0..ticks).map(tick).collect();
    assert!(sent.0 > ticks * scene.player_count(), "the watchers heard next to nothing");
    times
}

fn npcs() {
    let sizes = [(100_000, 0), (1_000_000, 0), (1_000_000, 1_000_000)];
    let mut scenes = sizes.map(|(moving, standing)| (world(moving, standing), Vec::new()));
    for _ in 0..ROUNDS {
        scenes.iter_mut().for_each(|(scene, times)| times.extend(run(scene, TICKS)));
    }
    let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
    let smallest = mean(&scenes[0].1);
    for ((moving, standing), (_, mut times)) in sizes.into_iter().zip(scenes) {
        let rounds: Vec<f64> = times.chunks(TICKS).map(mean).collect();
        times.sort_by(f64::total_cmp);
        let (mean, p99) = (mean(&times), times[times.len() * 99 / 100]);
        println!(
            "{moving} moving, {standing} standing: {mean:.2} ms a tick ({:.1} x the first), p99 {p99:.2}, rounds {rounds:.2?}",
            mean / smallest
        );
    }
}

/// Linux counts this thread's time on a core in nanoseconds.
fn cpu_time() -> Option<Duration> {
    Some(Duration::from_nanos(
        std::fs::read_to_string("/proc/thread-self/schedstat")
            .ok()?
            .split(' ')
            .next()?
            .parse()
            .ok()?,
    ))
}

async fn instances() {
    let config = "[listen]\n[[scene]]\nname = \"den\"\nsize = [200, 200]\nnpcs = [{ kind = \"chest\", count = 20, roam = 0 }]";
    let server = Server::start(Config::parse(config, "bench.toml").unwrap()).unwrap();
    for number in 0..INSTANCES {
        server.control().create_scene(&format!("den {number}"), "den").await.unwrap();
    }
    // An instance counts as idle after a second.
    tokio::time::sleep(Duration::from_secs(2)).await;
    let mut shares = Vec::new();
    for _ in 0..ROUNDS {
        let (started, cpu) = (Instant::now(), cpu_time().expect("this part needs Linux"));
        tokio::time::sleep(Duration::from_secs(3)).await;
        shares.push(100.0 * (cpu_time().unwrap() - cpu).div_duration_f64(started.elapsed()));
    }
    assert!(
        server
            .control()
            .list_scenes()
            .await
            .unwrap()
            .iter()
            .all(|scene| scene.ticks > 0 && scene.units == 20)
    );
    println!("{INSTANCES} idle instances: {shares:.2?} % of a core");
}

fn main() {
    let wants =
        |part: &str| std::env::args().skip(1).all(|word| word.starts_with('-') || word == part);
    if wants("npcs") {
        npcs();
    }
    if wants("instances") {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(instances());
    }
}
