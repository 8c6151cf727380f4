//! Replays traces through the SDK and a scene, on a simulated clock. A trace is a game engine's recording of where a
//! character was.

mod errors;
mod file;
mod playback;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use errors::Errors;
pub use file::{Frame, parse, read};

use crate::bots::Network;
use crate::scene::Settings;
use crate::terrain::Terrain;

/// How many folders deep traces are looked for.
const MAX_DEPTH: usize = 8;

/// A correction that a trace caused.
#[derive(Clone, Debug, PartialEq)]
pub struct Corrected {
    /// The trace's name.
    pub trace: String,
    /// The `t` at which the trail was sent.
    pub time: f64,
    /// As in logs and metrics.
    pub reason: String,
    /// What was claimed and what was allowed.
    pub detail: String,
}

/// The results of some traces on one link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// How many were played.
    pub traces: u64,
    /// How long they are, without what was skipped after corrections.
    pub seconds: f64,
    /// For how much of that the server told the character to slow down, since it had gone too fast.
    pub slowed_seconds: f64,
    /// The trails that were sent.
    pub requests: u64,
    /// In order.
    pub corrections: Vec<Corrected>,
    /// The horizontal distance between where an observer drew the character and where it really was at the time that was
    /// drawn.
    pub across: Errors,
    /// The vertical distance between the same two positions.
    pub height: Errors,
}

impl Outcome {
    /// Adds the results of other traces.
    pub fn add(&mut self, other: Self) {
        self.traces += other.traces;
        self.seconds += other.seconds;
        self.slowed_seconds += other.slowed_seconds;
        self.requests += other.requests;
        self.corrections.extend(other.corrections);
        self.across.add(&other.across);
        self.height.add(&other.height);
    }
}

/// A scene to play traces in. Each trace gets its own copy.
#[derive(Debug)]
pub struct TraceScene {
    settings: Settings,
    terrain: Arc<Terrain>,
}

impl TraceScene {
    /// With a scene's settings and ground.
    pub fn new(settings: &Settings, terrain: &Terrain) -> Self {
        Self {
            settings: super::for_one_player(settings, terrain),
            terrain: Arc::new(terrain.bare()),
        }
    }

    /// Plays one trace. The same name and seed give the same outcome.
    pub fn play(
        &self,
        name: &str,
        frames: &[Frame],
        network: Network,
        seed: u64,
    ) -> Result<Outcome, String> {
        playback::play(
            self,
            name,
            frames,
            network,
            xxhash_rust::xxh64::xxh64(name.as_bytes(), seed),
        )
    }
}

/// The trace files in a folder and its subfolders, sorted by path. If `path` is a file, returns only that file.
pub fn find(path: &Path) -> Result<Vec<PathBuf>, String> {
    let (mut found, mut waiting) = (Vec::new(), vec![(path.to_owned(), 0)]);
    while let Some((path, depth)) = waiting.pop() {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if path.is_file() && (depth == 0 || name.ends_with(".csv") || name.ends_with(".csv.gz")) {
            found.push(path);
        } else if depth == 0 || (path.is_dir() && depth < MAX_DEPTH) {
            let entries = path
                .read_dir()
                .map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
            // macOS keeps a file's attributes in a second file, whose name starts with a dot.
            let shown = entries
                .flatten()
                .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
            waiting.extend(shown.map(|entry| (entry.path(), depth + 1)));
        }
    }
    found.sort();
    if found.is_empty() {
        return Err(format!("{} has no .csv or .csv.gz file in it", path.display()));
    }
    Ok(found)
}
