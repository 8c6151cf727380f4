//! Puts the referee on trial: bots play over simulated links against a real scene, on a made-up
//! clock, and judges that share no code with the referee say what they got away with.

mod game;
mod session;
mod stopwatch;
mod walls;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::bots::{Network, Style};
use crate::scene::{Scene, SceneError, Settings};
use crate::terrain::Terrain;

/// An honest player's first minutes, with no credit saved, are its riskiest, so it has many short
/// sessions. A cheat's are long, so that a one-off lead is not taken for a lasting gain.
const HONEST_SESSION_MS: u64 = 900_000;
const CHEAT_SESSION_MS: u64 = 3_600_000;
/// How many corrections are kept to show.
const EXAMPLES: usize = 3;

/// One kind of player on one kind of link.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// How it plays.
    pub style: Style,
    /// Its link.
    pub network: Network,
    /// The player-hours to play.
    pub hours: f64,
    /// The same seed gives the same outcome, on any number of threads.
    pub seed: u64,
}

/// What came of a trial.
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
    /// Times that the server had it in a wall or took it through one.
    pub through_walls: u64,
    /// For a cheat's best session: the time that its accepted claims take an honest player, over the
    /// time that it had, less one.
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
            gain: self.gain.into_iter().chain(other.gain).reduce(f64::max),
            burst: self.burst.max(other.burst),
            ..self
        }
    }
}

impl Trial {
    /// Plays on all cores, with a scene's settings and ground. Each player has a scene to itself.
    pub fn run(&self, settings: &Settings, terrain: &Arc<Terrain>) -> Result<Outcome, SceneError> {
        // Nothing but the player's own unit matters here, and one tower is the quickest to set up.
        let spawn = settings.spawn.or_else(|| terrain.default_spawn());
        let settings = Settings { npcs: Vec::new(), view_range: 1e6, spawn, ..settings.clone() };
        let total_ms = (self.hours * 3.6e6) as u64;
        let each_ms = if matches!(self.style, Style::Cheating(_)) {
            CHEAT_SESSION_MS
        } else {
            HONEST_SESSION_MS
        };
        let (sessions, next) = ((total_ms / each_ms).max(1), AtomicU64::new(0));
        let work = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&number| number < sessions);
            let play = |number: u64| {
                let seed = xxhash_rust::xxh64::xxh64(&number.to_le_bytes(), self.seed);
                let scene = Scene::new(settings.clone(), Arc::clone(terrain))?;
                Ok((number, session::play(scene, self, total_ms / sessions, seed)))
            };
            numbers.map(play).collect::<Vec<Result<_, SceneError>>>()
        };
        let outcomes = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..std::thread::available_parallelism().map_or(1, usize::from))
                .map(|_| scope.spawn(work))
                .collect();
            let finish = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().flat_map(finish).collect::<Result<BTreeMap<u64, Outcome>, _>>()
        })?;
        Ok(outcomes.into_values().fold(Outcome::default(), Outcome::add))
    }
}
