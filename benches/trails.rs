//! What characters that send trails cost a scene, and how long a large level takes to load.
//! docs/performance.md has the results.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use waystride::client::{Character, Pilot, split_frames};
use waystride::config::Config;
use waystride::glam::{DVec2, DVec3};
use waystride::grid::Grid;
use waystride::proto::Closed;
use waystride::proto::scene_event::Kind;
use waystride::scene::{ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene};
use waystride::terrain::{Body, Terrain, lift};

const PLAYERS: usize = 1000;
const SECONDS: u64 = 30;
/// The level is this many squares along each side, of two triangles each.
const SQUARES: u32 = 1000;
const SQUARE: f64 = 0.5;
const SIDE: f64 = SQUARES as f64 * SQUARE;
const FRAME_SECONDS: f64 = 1.0 / 60.0;

/// Hills of up to 35 degrees.
fn height(point: DVec2) -> f64 {
    4.0 * (point.x / 13.0).sin() * (point.y / 17.0).cos()
        + 1.5 * (point.x / 5.0).sin() * (point.y / 6.0).sin()
}

fn level() -> String {
    let (mut text, row) = (String::new(), SQUARES + 1);
    for index in 0..row * row {
        let point = DVec2::new((index % row).into(), (index / row).into()) * SQUARE;
        writeln!(text, "v {} {:.4} {}", point.x, height(point), point.y).unwrap();
    }
    for a in (0..SQUARES).flat_map(|z| (1..=SQUARES).map(move |x| z * row + x)) {
        writeln!(text, "f {a} {} {}\nf {1} {0} {}", a + row, a + 1, a + row + 1).unwrap();
    }
    text
}

fn heightmap() -> Terrain {
    let grid = Grid::new(SIDE as u32, SIDE as u32, 1.0).unwrap();
    let floors =
        grid.cells().map(|cell| (height(grid.centre(cell)) * 100.0).round() as i32).collect();
    Terrain::open(grid).with_heights(floors, Body::default()).unwrap()
}

/// Runs at 6 m/s, turns for half of the time, and jumps every five seconds or so.
struct Player {
    pilot: Pilot,
    position: DVec3,
    angle: f64,
    turn: f64,
    vertical_speed: Option<f64>,
}

impl Player {
    fn step(&mut self, now_ms: u64, rng: &mut fastrand::Rng) {
        match rng.u32(..300) {
            0 => self.vertical_speed = self.vertical_speed.or(Some(8.0)),
            1..4 => self.turn = if rng.bool() { 0.0 } else { rng.f64() * 5.0 - 2.5 },
            _ => {}
        }
        let here = DVec2::new(self.position.x, self.position.z);
        let is_at_edge =
            (here + DVec2::from_angle(self.angle) * 5.0 - SIDE / 2.0).abs().max_element()
                > SIDE / 2.0 - 2.0;
        self.angle += if is_at_edge { 8.0 } else { self.turn } * FRAME_SECONDS;
        let next = here + DVec2::from_angle(self.angle) * 6.0 * FRAME_SECONDS;
        let y = self
            .vertical_speed
            .map(|speed| self.position.y + speed * FRAME_SECONDS)
            .filter(|&y| y > height(next));
        self.vertical_speed = y.and(self.vertical_speed).map(|speed| speed - 20.0 * FRAME_SECONDS);
        self.position = lift(next, y.unwrap_or(height(next)));
        let placed = self.pilot.sync(
            &Character::new(self.position, y.is_none()),
            FRAME_SECONDS * 1000.0,
            now_ms,
        );
        self.position = placed.unwrap_or(self.position);
    }
}

struct Welcomes(Vec<Option<Player>>, Arc<Terrain>);

impl Output for Welcomes {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        if let Some(Kind::Welcome(welcome)) =
            &split_frames(frames).next().unwrap().unwrap().events[0].kind
        {
            let (pilot, position) =
                (Pilot::new(welcome, Arc::clone(&self.1), 50), welcome.position.unwrap().into());
            self.0[client.0 as usize] = Some(Player {
                pilot,
                position,
                angle: client.0 as f64,
                turn: 0.0,
                vertical_speed: None,
            });
        }
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("a player was refused: {closed:?}");
    }
}

struct Bytes(usize);

impl Output for Bytes {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        self.0 += std::hint::black_box(frames).len();
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

/// Times all that the scene does, and none of what the clients do.
fn play(name: &str, mut scene: Scene) {
    let mut rng = fastrand::Rng::with_seed(1);
    scene.keep_events();
    scene.advance(50);
    for client in 0..PLAYERS as u64 {
        let point = DVec2::new(rng.f64(), rng.f64()) * (SIDE - 20.0) + 10.0;
        let token = ResumeToken(std::array::from_fn(|_| rng.u8(..)));
        scene.apply(
            ClientId(client),
            Input::Join(Login::guest("").at(lift(point, height(point))), token),
        );
    }
    let mut welcomes = Welcomes((0..PLAYERS).map(|_| None).collect(), Arc::clone(scene.terrain()));
    scene.publish(&mut welcomes);
    let mut players: Vec<Player> = welcomes.0.into_iter().flatten().collect();

    let (mut busy, mut trails, mut sent) = (Duration::ZERO, 0, Bytes(0));
    for now_ms in (100..=50 + SECONDS * 1000).step_by(50) {
        let mut requests = Vec::new();
        for (client, player) in (0..).zip(&mut players) {
            [33, 17, 0].into_iter().for_each(|ago_ms| player.step(now_ms - ago_ms, &mut rng));
            requests.extend(
                std::iter::from_fn(|| player.pilot.poll(now_ms)).map(|request| (client, request)),
            );
        }
        trails += requests.len();
        let started = Instant::now();
        scene.advance(now_ms);
        requests
            .into_iter()
            .for_each(|(client, request)| scene.apply(ClientId(client), Input::Request(request)));
        scene.publish(&mut sent);
        drop(scene.take_events());
        busy += started.elapsed();
        let violation = scene
            .occurrences()
            .iter()
            .find(|occurrence| matches!(occurrence, Occurrence::Violation { .. }));
        assert_eq!(violation, None, "every trail must be judged to its end");
    }
    let player_seconds = (PLAYERS as u64 * SECONDS) as f64;
    println!(
        "{name}: {PLAYERS} players take {:.3} of a core; each sends {:.1} trails a second at {:.1} µs, and gets {:.1} kB/s",
        busy.as_secs_f64() / SECONDS as f64,
        trails as f64 / player_seconds,
        busy.as_secs_f64() * 1e6 / trails as f64,
        sent.0 as f64 / player_seconds / 1000.0
    );
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hills.obj"), level()).unwrap();
    let text = "movement.sprint_after = \"1h\"\n[[scene]]\nname = \"hills\"\nmap = \"hills.obj\"\n[scene.body]";
    let started = Instant::now();
    let mut config = Config::parse(text, folder.path().join("config.toml")).unwrap();
    println!(
        "an OBJ level of {} triangles loads in {:.1?}",
        2 * SQUARES * SQUARES,
        started.elapsed()
    );

    let scene = config.scenes_mut().remove(0);
    let settings = scene.settings().clone();
    play("that level", scene);
    play("a heightmap", Scene::new(settings, Arc::new(heightmap())).unwrap());
}
