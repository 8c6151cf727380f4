//! A whole server on a simulated clock, with every kind of action done to it in a seeded random
//! order.
//!
//! `WAYSTRIDE_SEEDS=500` tries more seeds than usual.

mod actions;
mod checks;
mod raw_client;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use waystride::config::Config;
use waystride::proto::Closed;
use waystride::proto::control::{Command, Event, FindUnits, UnitInfo};
use waystride::record::Replay;
use waystride::scene::{ClientId, Output};
use waystride::server::{LiveScene, Server};

use crate::rig::{config, metric, wait};
use raw_client::Client;

const SIDE: usize = 60;
const RANGE: f64 = 8.0;
const NPCS: usize = 8;
const GRACE_MS: u64 = 1500;
const STEPS: usize = 700;

/// Pillars, and a wall with two gaps.
fn is_wall(col: usize, row: usize) -> bool {
    (col % 9 == 4 && row % 7 >= 5)
        || (col == 33 && !(10..14).contains(&row) && !(40..43).contains(&row))
}

/// What the hooks see, and what they are told.
#[derive(Default)]
struct HookState {
    /// By scene, its clock and its units in its last tick.
    truth: BTreeMap<String, (u64, Vec<UnitInfo>)>,
    doomed: BTreeSet<String>,
}

struct World {
    server: Server,
    folder: tempfile::TempDir,
    hook_state: Arc<Mutex<HookState>>,
    rng: Rng,
    clients: Vec<Client>,
    instances: Vec<String>,
    /// Resume tokens, good and stale.
    tokens: Vec<Vec<u8>>,
    /// How often each kind of thing happened, so that a run which does nothing fails.
    stats: BTreeMap<&'static str, usize>,
    received: u64,
}

fn save_config(folder: &std::path::Path, movement: &str) {
    let scene = |name, other| {
        format!(
            "[[scene]]\nname = \"{name}\"\nmap = \"ground.tmx\"\nview_range = {RANGE}\ngrace = \"{GRACE_MS}ms\"\nmax_players = 12\n\
             npcs = [{{ kind = \"deer\", count = {NPCS} }}]\n\
             zones = [{{ name = \"gate\", class = \"portal\", area = [6, 6, 20, 12], properties = {{ scene = \"{other}\" }} }}]\n"
        )
    };
    let tables =
        format!("record = {{ folder = \"tapes\", max_files = 999 }}\n[movement]\n{movement}\n");
    std::fs::write(
        folder.join("config.toml"),
        config(&(tables + &scene("east", "west") + &scene("west", "east"))),
    )
    .unwrap();
}

impl World {
    fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cells: Vec<&str> = (0..SIDE * SIDE)
            .map(|id| if is_wall(id % SIDE, id / SIDE) { "1" } else { "0" })
            .collect();
        let size = format!("width=\"{SIDE}\" height=\"{SIDE}\"");
        let map = format!(
            "<map orientation=\"orthogonal\" {size} tilewidth=\"8\" tileheight=\"8\"><tileset firstgid=\"1\" name=\"t\" tilecount=\"1\"/><layer name=\"collision\" {size}><data encoding=\"csv\">{}</data></layer></map>",
            cells.join(",")
        );
        std::fs::write(folder.path().join("ground.tmx"), map).unwrap();
        save_config(folder.path(), "");

        let hook_state = Arc::<Mutex<HookState>>::default();
        let own = Arc::clone(&hook_state);
        let hooks = move |name: &str| {
            let (hook_state, name) = (Arc::clone(&own), name.to_owned());
            let hook = move |scene: &mut LiveScene, _: &[Event]| {
                if hook_state.lock().unwrap().doomed.remove(&name) {
                    std::panic::resume_unwind(Box::new("doomed"));
                }
                let units = scene.execute(&Command::new(FindUnits::default())).units;
                hook_state.lock().unwrap().truth.insert(name.clone(), (scene.now_ms(), units));
            };
            Some(Box::new(hook) as _)
        };
        let server =
            Server::start_with(Config::load(folder.path().join("config.toml")).unwrap(), hooks)
                .unwrap();
        let (clients, instances, tokens, stats) = Default::default();
        Self {
            server,
            folder,
            hook_state,
            rng: Rng::with_seed(seed),
            clients,
            instances,
            tokens,
            stats,
            received: 0,
        }
    }

    fn count(&mut self, what: &'static str, times: usize) {
        *self.stats.entry(what).or_default() += times;
    }

    /// Once everyone has gone, only the NPCs may be left.
    async fn check_nothing_is_left(&mut self, tasks: usize) {
        self.clients.clear();
        self.hook_state.lock().unwrap().doomed.clear();
        for name in self.instances.drain(..) {
            self.server.control().destroy_scene(&name, Some("east")).await.unwrap();
        }
        wait(10_000 + 2 * GRACE_MS).await;
        for name in ["east", "west"] {
            let units = self.hook_state.lock().unwrap().truth[name].1.clone();
            let kinds: Vec<String> = units
                .into_iter()
                .map(|unit| unit.profile.unwrap().kind)
                .filter(|kind| kind != "crate")
                .collect();
            assert_eq!(kinds, ["deer"; NPCS]);
        }
        let left = ["connections", "players", "online_players", "scenes", "ready"]
            .map(|name| metric(&self.server, &format!("waystride_{name}")));
        assert_eq!((left, alive_tasks()), ([0.0, 0.0, 0.0, 2.0, 1.0], tasks));
    }
}

fn alive_tasks() -> usize {
    tokio::runtime::Handle::current().metrics().num_alive_tasks()
}

struct Bytes(u64);

impl Output for Bytes {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        self.0 += frames.len() as u64;
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

async fn simulate(seed: u64) -> BTreeMap<&'static str, usize> {
    let mut world = World::new(seed);
    // Wait until a moment between the scenes' ticks.
    wait(55).await;
    let (tasks, mut checker) = (alive_tasks(), checks::Checker::default());
    for step in 0..STEPS {
        world.act_randomly(step).await;
        wait(50).await;
        world.listen();
        let truth = world.hook_state.lock().unwrap().truth.clone();
        let pairs = checker
            .check(&truth, &world.clients)
            .unwrap_or_else(|fault| panic!("seed {seed}, step {step}: {fault}"));
        world.count("pairs in view", pairs);
    }
    world.check_nothing_is_left(tasks).await;
    world.count("restarts", metric(&world.server, "waystride_scene_restarts_total") as usize);
    world.count("corrections", metric(&world.server, "waystride_corrections_total") as usize);
    world.server.shutdown().await;

    let mut replayed = Bytes(0);
    for file in crate::replay::recordings(world.folder.path()) {
        let mut replay = Replay::open(std::fs::File::open(&file).unwrap()).unwrap();
        while let Some(tick) = replay.tick(&mut replayed).unwrap() {
            assert!(
                tick.is_same,
                "seed {seed}: {file:?} differs at {} ms",
                replay.scene().now_ms()
            );
        }
    }
    assert!(
        replayed.0 > world.received * 9 / 10,
        "seed {seed}: {} of {} bytes were replayed",
        replayed.0,
        world.received
    );
    world.stats
}

fn run(seed: u64) -> BTreeMap<&'static str, usize> {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(simulate(seed))
}

#[test]
fn nothing_is_doubled_walled_in_misshown_or_left_behind_and_it_all_replays() {
    let (seeds, mut totals) = (
        std::env::var("WAYSTRIDE_SEEDS").map_or(8, |seeds| seeds.parse().unwrap()),
        BTreeMap::new(),
    );
    for (what, count) in (0..seeds).flat_map(run) {
        *totals.entry(what).or_insert(0) += count;
    }
    for (what, least) in [
        ("pairs in view", 20_000),
        ("resumes", 20),
        ("transfers", 100),
        ("replaced", 20),
        ("restarts", 8),
        ("corrections", 50),
    ] {
        assert!(totals.get(what) >= Some(&least), "too few {what}: {totals:?}");
    }
}

#[test]
fn a_seed_plays_the_same_way_each_time() {
    assert_eq!(run(1000), run(1000));
}
