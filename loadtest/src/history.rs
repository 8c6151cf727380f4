//! What each bot has done. Other bots check what they see against this.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use tokio::time::Instant;
use waystride::client;
use waystride::glam::DVec3;

use crate::util::lock;

/// How many of a bot's moves, and of its motions, are remembered.
const MOVES: usize = 32;
const MOTIONS: usize = 256;
/// Motions older than this are of no more use to the audit.
const MEMORY_MS: u64 = 10_000;

/// The audit reads this many tracks and then pauses. It shares cores with the bots, and must not
/// make them late.
const BATCH: usize = 250;
const BATCH_PAUSE: std::time::Duration = std::time::Duration::from_micros(500);

/// A route that a bot sent.
#[derive(Clone, Copy)]
pub struct Sent {
    pub from: DVec3,
    pub to: DVec3,
    /// When it should have been sent. Delays are measured from this time, so that they are not
    /// hidden when the load test itself falls behind.
    pub due: Instant,
}

#[derive(Default)]
pub struct Track {
    pub unit: u32,
    sent: VecDeque<Sent>,
    /// The motions of the bot's own unit, each with the scene's time when it was received.
    motions: VecDeque<(u64, client::Track)>,
    /// The scene's time up to which `motions` is complete.
    pub received_ms: u64,
}

impl Track {
    pub fn note_sent(&mut self, sent: Sent) {
        self.sent.truncate(MOVES - 1);
        self.sent.push_front(sent);
    }

    /// The routes that it sent, newest first.
    pub fn sent(&self) -> impl Iterator<Item = &Sent> {
        self.sent.iter()
    }

    pub fn note_motion(&mut self, time_ms: u64, motion: client::Track) {
        let recent = self
            .motions
            .partition_point(|(received_at_ms, _)| received_at_ms + MEMORY_MS > time_ms);
        self.motions.truncate((recent + 1).min(MOTIONS));
        self.motions.push_front((time_ms, motion));
    }

    /// Where the bot was at one of the scene's ticks, if it knows.
    pub fn position(&self, time_ms: u64) -> Option<DVec3> {
        let (_, motion) =
            self.motions.iter().find(|(received_at_ms, _)| *received_at_ms <= time_ms)?;
        (time_ms <= self.received_ms).then(|| motion.position(time_ms as f64))
    }
}

pub struct History {
    tracks: Vec<Mutex<Track>>,
    by_unit: RwLock<HashMap<u32, usize>>,
}

impl History {
    pub fn new(bots: usize) -> Self {
        Self { tracks: (0..bots).map(|_| Mutex::default()).collect(), by_unit: RwLock::default() }
    }

    /// Starts a bot's track. A reconnect starts a new track, because the bot has missed some
    /// motions.
    pub fn register(&self, bot: usize, unit: u32) {
        let old = std::mem::replace(&mut *self.track(bot), Track { unit, ..Track::default() });
        let mut by_unit = self.by_unit.write().unwrap_or_else(PoisonError::into_inner);
        by_unit.remove(&old.unit);
        by_unit.insert(unit, bot);
    }

    pub fn track(&self, bot: usize) -> MutexGuard<'_, Track> {
        lock(&self.tracks[bot])
    }

    /// The track of a unit, if it is a bot's.
    pub fn of_unit(&self, unit: u32) -> Option<MutexGuard<'_, Track>> {
        let bot = *self.by_unit.read().unwrap_or_else(PoisonError::into_inner).get(&unit)?;
        Some(self.track(bot))
    }

    /// Each bot's unit and position at one of the scene's ticks.
    pub fn positions(&self, time_ms: u64) -> HashMap<u32, DVec3> {
        let mut positions = HashMap::new();
        for batch in self.tracks.chunks(BATCH) {
            std::thread::sleep(BATCH_PAUSE);
            positions.extend(
                batch
                    .iter()
                    .map(lock)
                    .filter_map(|track| Some((track.unit, track.position(time_ms)?))),
            );
        }
        positions
    }
}
