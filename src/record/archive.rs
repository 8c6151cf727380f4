//! The folder of recordings. One thread does all the writing, so no tick waits for it.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::SystemTime;

use prost::Message;
use tokio::sync::oneshot;

use super::file::{self, HEAD, MAX_CHUNK_BYTES};
use super::ring::Ring;
use crate::config::Record;
use crate::lock;
use crate::proto::recording::{Start, Step, step::Kind};
use crate::scene::Snapshot;
use crate::terrain::Terrain;

/// A recording is ended if this many bytes are waiting to be written.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// How the time is written at the start of a file's name, with 0 for each digit.
const STAMP: &str = "00000000T000000.000Z-";
const EXTENSION: &str = ".recording";

/// Why a recording ended before its scene did.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CutReason {
    MaxBytes,
    MaxFiles,
    SlowDisk,
    Error,
}

impl CutReason {
    /// In the order of the variants.
    pub const LABELS: [&str; 4] = ["max_bytes", "max_files", "slow_disk", "error"];
}

/// One recording's file. It is open only during a write, so that many instances do not use many
/// file descriptors.
#[derive(Debug)]
pub(super) struct RecordFile {
    pub path: PathBuf,
    bytes: AtomicU64,
    /// `is_ended` means that no more steps are accepted. `discards_pending` means that the steps
    /// already queued are dropped too.
    is_ended: AtomicBool,
    discards_pending: AtomicBool,
    is_full: AtomicBool,
}

impl RecordFile {
    /// Whether its scene should go on in a new file.
    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }
}

/// What a scene's steps are added to.
#[derive(Clone, Default)]
pub(super) struct Sinks {
    pub file: Option<Arc<RecordFile>>,
    pub ring: Option<Arc<Mutex<Ring>>>,
}

/// The start of a recording, before its large parts are encoded.
pub(super) struct Head {
    pub start: Start,
    pub snapshot: Option<Snapshot>,
}

impl Head {
    fn encode(self) -> Start {
        Start { snapshot: self.snapshot.map(|it| it.encode()).unwrap_or_default(), ..self.start }
    }
}

/// The path of a ring's file once that is written, or why it cannot be.
pub(crate) type Saving = oneshot::Receiver<Result<PathBuf, String>>;

/// The files that are being written.
type LiveFiles = Vec<Weak<RecordFile>>;
type Job = Box<dyn FnOnce(&ArchiveState, &mut LiveFiles) + Send>;
/// Why a recording cannot go on, as a label and in words.
type Cut = (CutReason, String);

fn failed(error: io::Error) -> Cut {
    (CutReason::Error, error.to_string())
}

struct ArchiveState {
    settings: Record,
    waiting_bytes: AtomicUsize,
    /// The recording of the latest panic. It is not deleted, and does not count toward `max_files`.
    protected: Mutex<Option<PathBuf>>,
    on_end: Box<dyn Fn(CutReason) + Send + Sync>,
}

/// The handle to the writing thread. When it is dropped, the thread writes what is pending and
/// ends.
pub(crate) struct Archive {
    state: Arc<ArchiveState>,
    jobs: mpsc::Sender<Job>,
    started: AtomicU64,
}

impl Archive {
    pub fn open(
        settings: Record,
        on_end: impl Fn(CutReason) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        fs::create_dir_all(&settings.folder)?;
        let state = Arc::new(ArchiveState {
            settings,
            waiting_bytes: 0.into(),
            protected: Mutex::default(),
            on_end: Box::new(on_end),
        });
        let ((jobs, queue), own) = (mpsc::channel::<Job>(), Arc::clone(&state));
        std::thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut live = Vec::new();
            for job in queue {
                job(&own, &mut live);
            }
        })?;
        Ok(Self { state, jobs, started: 0.into() })
    }

    pub(super) fn settings(&self) -> &Record {
        &self.state.settings
    }

    fn run(&self, job: impl FnOnce(&ArchiveState, &mut LiveFiles) + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }

    /// Whether one of the config's scenes is to be recorded.
    pub(super) fn wants(&self, scene: &str) -> bool {
        self.state.settings.scenes.iter().any(|name| name == scene)
    }

    fn new_file(&self, scene: &str) -> Arc<RecordFile> {
        let time =
            humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['-', ':'], "");
        let scene = scene.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
        let name = format!("{time}-{:04}-{scene}{EXTENSION}", self.started.fetch_add(1, Relaxed));
        let path = self.state.settings.folder.join(name);
        Arc::new(RecordFile {
            path,
            bytes: 0.into(),
            is_ended: false.into(),
            discards_pending: false.into(),
            is_full: false.into(),
        })
    }

    pub(super) fn begin(&self, scene: &str, head: Head, map: Arc<Terrain>) -> Arc<RecordFile> {
        let file = self.new_file(scene);
        let own = Arc::clone(&file);
        self.run(move |state, live| {
            if let Err(cut) = state.create(&own, head.encode(), &map, live) {
                state.cut(&own, cut);
            }
        });
        file
    }

    /// The `token` is dropped once that is done.
    pub(super) fn begin_part(&self, ring: Arc<Mutex<Ring>>, head: Head, token: Arc<()>) {
        self.run(move |_, _| {
            let time_ms = head.snapshot.as_ref().map_or(0, Snapshot::time_ms);
            let start = head.encode();
            lock(&ring).begin_part(start, time_ms);
            drop(token);
        });
    }

    pub(super) fn save(&self, scene: &str, ring: Arc<Mutex<Ring>>, is_protected: bool) -> Saving {
        let (file, (reply, saving)) = (self.new_file(scene), oneshot::channel());
        if is_protected {
            self.protect(&file);
        }
        self.run(move |state, live| {
            let Some((start, map, chunks)) = lock(&ring).contents() else { return };
            let saved =
                state.create(&file, start, &map, live).and_then(|()| state.append(&file, &chunks));
            _ = reply.send(saved.map(|()| file.path.clone()).map_err(|(_, why)| why));
        });
        saving
    }

    pub(super) fn is_behind(&self) -> bool {
        self.state.waiting_bytes.load(Relaxed) > MAX_WAITING_BYTES
    }

    /// Adds encoded steps to some sinks, and takes away each sink that accepts no more.
    pub(super) fn write(&self, sinks: &mut Sinks, steps: Vec<u8>) {
        if self.is_behind() || steps.len() > MAX_CHUNK_BYTES {
            if let Some(file) = std::mem::take(sinks).file {
                match self.is_behind() {
                    true => self.state.end(&file, CutReason::SlowDisk, "the disk does not keep up"),
                    false => self.state.end(
                        &file,
                        CutReason::Error,
                        "one step is too large for a recording",
                    ),
                }
            }
            return;
        }
        sinks.file.take_if(|file| file.is_ended.load(Relaxed));
        self.state.waiting_bytes.fetch_add(steps.len(), Relaxed);
        let Sinks { file, ring } = sinks.clone();
        self.run(move |state, _| {
            state.waiting_bytes.fetch_sub(steps.len(), Relaxed);
            let chunk = file::pack(&steps).map_err(failed);
            if let (Some(ring), Ok(chunk)) = (ring, &chunk) {
                lock(&ring).add(chunk);
            }
            if let Some(file) = file.filter(|file| !file.discards_pending.load(Relaxed)) {
                match chunk.and_then(|chunk| state.append(&file, &chunk)) {
                    Ok(()) => {}
                    // These steps are lost, and the next file begins after them.
                    Err((CutReason::MaxBytes, _)) => {
                        file.discards_pending.store(true, Relaxed);
                        file.is_full.store(true, Relaxed);
                    }
                    Err(cut) => state.cut(&file, cut),
                }
            }
        });
    }

    pub(super) fn protect(&self, recording: &RecordFile) {
        *lock(&self.state.protected) = Some(recording.path.clone());
    }

    /// Waits until all steps so far have been written.
    pub async fn flush(&self) {
        let (sender, done) = oneshot::channel();
        self.run(|_, _| _ = sender.send(()));
        _ = done.await;
    }
}

fn is_recording(name: &str) -> bool {
    let fits = |(got, wanted): (u8, u8)| got == wanted || (wanted == b'0' && got.is_ascii_digit());
    name.ends_with(EXTENSION)
        && name.len() > STAMP.len()
        && name.bytes().zip(STAMP.bytes()).all(fits)
}

impl ArchiveState {
    fn end(&self, recording: &RecordFile, reason: CutReason, why: &str) {
        if !recording.is_ended.swap(true, Relaxed) {
            tracing::warn!(file = ?recording.path, why, "a recording has ended, and its scene goes on");
            (self.on_end)(reason);
        }
    }

    fn cut(&self, recording: &RecordFile, (reason, why): Cut) {
        recording.discards_pending.store(true, Relaxed);
        self.end(recording, reason, &why);
    }

    /// Makes a file that has only its start.
    fn create(
        &self,
        recording: &Arc<RecordFile>,
        start: Start,
        map: &Terrain,
        live: &mut LiveFiles,
    ) -> Result<(), Cut> {
        let Record { max_bytes, max_files, .. } = self.settings;
        let start = Start { terrain: map.export_with_mesh(), ..start };
        let step = Step { kind: Some(Kind::Start(start)) }.encode_length_delimited_to_vec();
        if step.len() > MAX_CHUNK_BYTES {
            return Err((CutReason::Error, "the scene is too large for a recording".into()));
        }
        let bytes = [&HEAD[..], &file::pack(&step).map_err(failed)?].concat();
        // Otherwise the scene would do little but begin new files.
        if bytes.len() as u64 > max_bytes / 2 {
            return Err((
                CutReason::MaxBytes,
                format!("the scene alone takes over half of record.max_bytes of {max_bytes}"),
            ));
        } else if !self.make_room(live).map_err(failed)? {
            return Err((
                CutReason::MaxFiles,
                format!("record.max_files is {max_files}, and as many are being written"),
            ));
        }
        live.push(Arc::downgrade(recording));
        self.append(recording, &bytes)
    }

    fn append(&self, recording: &RecordFile, bytes: &[u8]) -> Result<(), Cut> {
        let (max_bytes, before) = (self.settings.max_bytes, recording.bytes.load(Relaxed));
        let after = before + bytes.len() as u64;
        if after > max_bytes {
            return Err((
                CutReason::MaxBytes,
                format!("it is over record.max_bytes of {max_bytes}"),
            ));
        }
        let file = crate::private_file().append(true).create_new(before == 0).open(&recording.path);
        file.and_then(|mut file| file.write_all(bytes)).map_err(failed)?;
        recording.bytes.store(after, Relaxed);
        // The last quarter is for the steps that come before the scene begins its next file.
        recording.is_full.store(after > max_bytes / 4 * 3, Relaxed);
        Ok(())
    }

    /// Removes the oldest recordings that have ended, until there is room for one more.
    fn make_room(&self, live: &mut LiveFiles) -> io::Result<bool> {
        live.retain(|recording| {
            recording.upgrade().is_some_and(|recording| !recording.is_ended.load(Relaxed))
        });
        let Some(kept) = self.settings.max_files.checked_sub(live.len() + 1) else {
            return Ok(false);
        };
        let in_use: Vec<Arc<RecordFile>> = live.iter().filter_map(Weak::upgrade).collect();
        let protected = lock(&self.protected).clone();
        let entries = fs::read_dir(&self.settings.folder)?.flatten();
        let mut ended: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_recording))
            .map(|entry| entry.path())
            .filter(|path| {
                protected.as_ref() != Some(path)
                    && in_use.iter().all(|recording| recording.path != *path)
            })
            .collect();
        ended.sort();
        ended.iter().rev().skip(kept).try_for_each(fs::remove_file).and(Ok(true))
    }
}
