//! The folder of recordings. One thread does all the writing, so no tick waits for it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::SystemTime;

use tokio::sync::oneshot;

use super::file::{self, HEAD, MAX_CHUNK_BYTES};
use crate::config::Record;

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
    path: PathBuf,
    bytes: AtomicU64,
    /// `is_ended` means that no more steps are accepted. `discards_pending` means that the steps
    /// already queued are dropped too.
    is_ended: AtomicBool,
    discards_pending: AtomicBool,
}

enum Job {
    Write(Arc<RecordFile>, Vec<u8>),
    Report(oneshot::Sender<()>),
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
        let ((jobs, queue), own) = (mpsc::channel(), Arc::clone(&state));
        std::thread::Builder::new().name("recorder".into()).spawn(move || own.serve(queue))?;
        Ok(Self { state, jobs, started: 0.into() })
    }

    /// Whether one of the config's scenes is to be recorded.
    pub fn wants(&self, scene: &str) -> bool {
        self.state.settings.scenes.iter().any(|name| name == scene)
    }

    pub(super) fn begin(&self, scene: &str) -> Arc<RecordFile> {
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
        })
    }

    /// Adds encoded steps to a recording, and returns whether the recording accepts more.
    pub(super) fn write(&self, recording: &Arc<RecordFile>, steps: Vec<u8>) -> bool {
        if self.state.waiting_bytes.load(Relaxed) > MAX_WAITING_BYTES {
            self.state.end(recording, CutReason::SlowDisk, "the disk does not keep up");
        } else if steps.len() > MAX_CHUNK_BYTES {
            self.state.end(recording, CutReason::Error, "one step is too large for a recording");
        }
        if recording.is_ended.load(Relaxed) {
            return false;
        }
        self.state.waiting_bytes.fetch_add(steps.len(), Relaxed);
        self.jobs.send(Job::Write(Arc::clone(recording), steps)).is_ok()
    }

    pub(super) fn protect(&self, recording: &RecordFile) {
        *crate::lock(&self.state.protected) = Some(recording.path.clone());
    }

    /// Waits until all steps so far have been written.
    pub async fn flush(&self) {
        let (sender, done) = oneshot::channel();
        _ = self.jobs.send(Job::Report(sender));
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

    fn serve(&self, jobs: mpsc::Receiver<Job>) {
        let mut live = Vec::new();
        for job in jobs {
            let (recording, steps) = match job {
                Job::Write(recording, steps) => (recording, steps),
                Job::Report(done) => {
                    _ = done.send(());
                    continue;
                }
            };
            self.waiting_bytes.fetch_sub(steps.len(), Relaxed);
            if recording.discards_pending.load(Relaxed) {
                continue;
            }
            let outcome = self.append(&recording, &steps, &mut live);
            if let Some((reason, why)) =
                outcome.unwrap_or_else(|error| Some((CutReason::Error, error.to_string())))
            {
                recording.discards_pending.store(true, Relaxed);
                self.end(&recording, reason, &why);
            }
        }
    }

    /// Appends steps to a file. If a limit prevents that, returns the limit and a message.
    fn append(
        &self,
        recording: &Arc<RecordFile>,
        steps: &[u8],
        live: &mut Vec<Weak<RecordFile>>,
    ) -> io::Result<Option<(CutReason, String)>> {
        let (Record { max_bytes, max_files, .. }, before) =
            (&self.settings, recording.bytes.load(Relaxed));
        let bytes = [if before == 0 { &HEAD[..] } else { &[] }, &file::pack(steps)?].concat();
        if before + bytes.len() as u64 > *max_bytes {
            return Ok(Some((
                CutReason::MaxBytes,
                format!("it is at record.max_bytes of {max_bytes}"),
            )));
        }
        if before == 0 {
            if !self.make_room(live)? {
                return Ok(Some((
                    CutReason::MaxFiles,
                    format!("record.max_files is {max_files}, and as many are being written"),
                )));
            }
            live.push(Arc::downgrade(recording));
        }
        let mut options = OpenOptions::new();
        // Only the owner may read the file, because it holds the players' resume tokens.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create_new(before == 0).open(&recording.path)?.write_all(&bytes)?;
        recording.bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(None)
    }

    /// Removes the oldest recordings that have ended, until there is room for one more.
    fn make_room(&self, live: &mut Vec<Weak<RecordFile>>) -> io::Result<bool> {
        live.retain(|recording| {
            recording.upgrade().is_some_and(|recording| !recording.is_ended.load(Relaxed))
        });
        let Some(kept) = self.settings.max_files.checked_sub(live.len() + 1) else {
            return Ok(false);
        };
        let in_use: Vec<Arc<RecordFile>> = live.iter().filter_map(Weak::upgrade).collect();
        let protected = crate::lock(&self.protected).clone();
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
