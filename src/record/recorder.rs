//! Where the steps of one scene go: to a file, to a ring in memory, or to both.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use prost::Message;

use super::archive::{Archive, Head, RecordFile, Saving, Sinks};
use super::ring::Ring;
use super::start;
use crate::lock;
use crate::proto::recording::{Step, step::Kind};
use crate::scene::Scene;

/// Steps are sent to the archive when they reach `CHUNK_BYTES`, or the oldest is `CHUNK_MS` old.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNK_MS: u64 = 1000;

/// Apart from [`add`](Self::add), its methods are for the time between two ticks.
pub(crate) struct Recorder {
    archive: Arc<Archive>,
    sinks: Sinks,
    /// The ring's parts are made on the archive's thread. This is shared with the job that makes one.
    new_part: Arc<()>,
    steps: Vec<u8>,
    written_ms: u64,
}

fn head(scene: &Scene, last_id: Option<u32>) -> Head {
    Head {
        start: start::write(
            scene.settings(),
            last_id.unwrap_or(0),
            crate::unix_ms().saturating_sub(scene.now_ms()),
        ),
        snapshot: last_id.is_none().then(|| scene.snapshot()),
    }
}

impl Recorder {
    /// It records nothing yet.
    pub fn new(archive: &Arc<Archive>) -> Self {
        let (sinks, new_part, steps) = Default::default();
        Self { archive: Arc::clone(archive), sinks, new_part, steps, written_ms: 0 }
    }

    /// Whether the config has one of its scenes written to files.
    pub fn writes_files_of(&self, template: &str) -> bool {
        self.archive.wants(template) && self.archive.settings().keep_ms.is_none()
    }

    pub(super) fn is_on(&self) -> bool {
        self.sinks.file.is_some() || self.sinks.ring.is_some()
    }

    pub fn file(&self) -> Option<PathBuf> {
        self.sinks.file.as_ref().map(|file| file.path.clone())
    }

    /// Begins a file. For a scene that has only been [created](Scene::after), pass its `last_id`, and the file needs no snapshot.
    pub fn start_file(&mut self, scene: &Scene, last_id: Option<u32>) {
        self.stop_file();
        let name = &scene.settings().name;
        self.sinks.file = Some(self.archive.begin(name, head(scene, last_id), scene.map()));
    }

    pub fn stop_file(&mut self) {
        self.flush();
        self.sinks.file = None;
    }

    /// Starts keeping the scene's last minutes, if the config asks for that.
    pub fn start_ring(&mut self, scene: &Scene, template: &str) {
        let settings = self.archive.settings();
        if let Some(keep_ms) = settings.keep_ms.filter(|_| self.archive.wants(template)) {
            let ring = Arc::new(Mutex::new(Ring::new(scene.map(), keep_ms, settings.keep_bytes)));
            self.begin_part(ring, scene);
        }
    }

    fn begin_part(&mut self, ring: Arc<Mutex<Ring>>, scene: &Scene) {
        self.flush();
        self.archive.begin_part(Arc::clone(&ring), head(scene, None), Arc::clone(&self.new_part));
        self.sinks.ring = Some(ring);
    }

    /// Writes the scene's last minutes to a file. `None` if they are not kept.
    pub fn save(&mut self, scene: &str) -> Option<Saving> {
        self.flush();
        Some(self.archive.save(scene, self.sinks.ring.clone()?, false))
    }

    /// Goes on in a new file, or in a new part of the ring, if either is due.
    pub fn roll_over(&mut self, scene: &Scene, template: &str) {
        if self.sinks.file.as_deref().is_some_and(RecordFile::is_full) {
            self.start_file(scene, None);
        }
        match self.sinks.ring.clone() {
            _ if Arc::strong_count(&self.new_part) > 1 => {}
            Some(ring) if lock(&ring).wants_snapshot(scene.now_ms()) => {
                self.begin_part(ring, scene)
            }
            None if !self.archive.is_behind() => self.start_ring(scene, template),
            _ => {}
        }
    }

    /// Ends the recording after a panic. That of the first panic in a row (`is_first`) is protected, so that the recordings of
    /// the restarts do not replace it.
    pub fn end_with_panic(mut self, scene: &str, is_first: bool) {
        self.flush();
        match (&self.sinks.ring, &self.sinks.file) {
            _ if !is_first => {}
            (Some(ring), _) => drop(self.archive.save(scene, Arc::clone(ring), true)),
            (None, Some(file)) => self.archive.protect(file),
            (None, None) => {}
        }
    }

    #[inline]
    pub(super) fn add(&mut self, step: Kind, now_ms: u64) {
        _ = Step { kind: Some(step) }.encode_length_delimited(&mut self.steps);
        if self.steps.len() >= CHUNK_BYTES || now_ms >= self.written_ms + CHUNK_MS {
            self.written_ms = now_ms;
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.steps.is_empty() {
            self.archive.write(&mut self.sinks, std::mem::take(&mut self.steps));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.flush();
    }
}
