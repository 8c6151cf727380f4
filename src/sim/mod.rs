//! Tests the referee by simulation. Bots play over simulated links against a real scene, on a simulated clock. Checkers
//! that share no code with the referee measure what the bots gained.

mod character;
mod game;
mod geometry;
mod physics_judge;
mod session;
mod stopwatch;
pub mod traces;
mod walls;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::bots::{Network, Style};
use crate::scene::{Scene, SceneError, Settings};
use crate::terrain::Terrain;
pub use character::TrailCheat;
use geometry::Geometry;

/// An honest player is most likely to be corrected in its first minutes, when it has no credit saved, so it plays many
/// short sessions. A cheat plays long sessions, so that a one-time lead is not mistaken for a lasting gain.
const HONEST_SESSION_MS: u64 = 900_000;
const CHEAT_SESSION_MS: u64 = 3_600_000;
/// The most by which a player's clock is fast or slow. Real ones are ten times better.
const CLOCK_ERROR: f64 = 0.001;
/// How many corrections are kept to show.
const EXAMPLES: usize = 3;

/// How a simulated player moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Player {
    /// By routes.
    Routes(Style),
    /// By trails, in a scene with a body.
    Trails(TrailCheat),
}

impl Player {
    /// Whether its gain is measured. If so, it plays long sessions in which the game never moves it.
    fn is_timed(self) -> bool {
        matches!(self, Self::Routes(Style::Cheating(_)) | Self::Trails(_))
    }
}

/// One kind of player on one kind of link.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// How it plays.
    pub player: Player,
    /// Its link.
    pub network: Network,
    /// The player-hours to play.
    pub hours: f64,
    /// The same seed gives the same outcome, on any number of threads.
    pub seed: u64,
}

/// The results of a trial.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The player-hours played.
    pub hours: f64,
    /// Corrections by reason, not counting the game's own teleports.
    pub corrections: BTreeMap<String, u64>,
    /// The details of the first few.
    pub examples: Vec<String>,
    /// The hours for which debt slowed the player.
    pub slowed_hours: f64,
    /// The hours for which it swam.
    pub swum_hours: f64,
    /// Bursts large enough for the scene to report.
    pub catch_ups: u64,
    /// How many times the server put it inside a wall or moved it through one.
    pub through_walls: u64,
    /// For a player that sends trails: jumps and falls that the server accepted, and that its body cannot make.
    pub impossible_moves: u64,
    /// For a cheat's best session: `needed / had - 1`. `needed` is the time that an honest player would need for the
    /// accepted claims, and `had` is the time that the cheat had.
    pub gain: Option<f64>,
    /// For a cheat: the most metres that it ever got ahead of the fastest honest player.
    pub burst: f64,
}

impl Outcome {
    /// All its corrections.
    pub fn correction_count(&self) -> u64 {
        self.corrections.values().sum()
    }

    fn add(mut self, other: Self) -> Self {
        other
            .corrections
            .into_iter()
            .for_each(|(reason, count)| *self.corrections.entry(reason).or_default() += count);
        self.examples.extend(other.examples);
        self.examples.truncate(EXAMPLES);
        Self {
            hours: self.hours + other.hours,
            slowed_hours: self.slowed_hours + other.slowed_hours,
            swum_hours: self.swum_hours + other.swum_hours,
            catch_ups: self.catch_ups + other.catch_ups,
            through_walls: self.through_walls + other.through_walls,
            impossible_moves: self.impossible_moves + other.impossible_moves,
            gain: self.gain.into_iter().chain(other.gain).reduce(f64::max),
            burst: self.burst.max(other.burst),
            ..self
        }
    }
}

impl Trial {
    /// Plays on all cores, with a scene's settings and ground. Each player has a scene to itself.
    pub fn run(&self, settings: &Settings, terrain: &Arc<Terrain>) -> Result<Outcome, SceneError> {
        let settings = for_one_player(settings, terrain);
        let geometry = matches!(self.player, Player::Trails(_)).then(|| Geometry::new(terrain));
        let total_ms = (self.hours * 3.6e6) as u64;
        let each_ms = if self.player.is_timed() { CHEAT_SESSION_MS } else { HONEST_SESSION_MS };
        let sessions = (total_ms / each_ms).max(1);
        let outcomes = on_all_cores(sessions as usize, |number| {
            let seed = xxhash_rust::xxh64::xxh64(&(number as u64).to_le_bytes(), self.seed);
            let scene = Scene::new(settings.clone(), Arc::clone(terrain))?;
            Ok::<_, SceneError>(session::play(
                scene,
                self,
                geometry.as_ref(),
                total_ms / sessions,
                seed,
            ))
        })?;
        Ok(outcomes.into_iter().fold(Outcome::default(), Outcome::add))
    }
}

/// Settings for a scene with one player. It needs no NPCs, and a single tower is the fastest to set up.
fn for_one_player(settings: &Settings, terrain: &Terrain) -> Settings {
    let spawn = settings.spawn.or_else(|| terrain.default_spawn());
    Settings { npcs: Vec::new(), view_range: 1e6, spawn, ..settings.clone() }
}

/// Does some numbered jobs, and returns their results in order, or the error of the first that failed.
pub fn on_all_cores<T: Send, E: Send>(
    count: usize,
    job: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let results = numbers.take_while(|&number| number < count).map(|number| {
            (number, job(number).inspect_err(|_| _ = next.fetch_max(count, Ordering::Relaxed)))
        });
        results.collect::<Vec<_>>()
    };
    let results: BTreeMap<usize, Result<T, E>> = std::thread::scope(|scope| {
        let cores = crate::cores();
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        let finish = |thread: std::thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().flat_map(finish).collect()
    });
    results.into_values().collect()
}
