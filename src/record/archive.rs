//! The folder of recordings. One thread does all the writing, and no tick waits.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::SystemTime;

use tokio::sync::oneshot;

use super::file::{self, HEAD, MAX_CHUNK_BYTES};
use crate::config::Record;

/// A recording ends if this much is waiting for the disk.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// How the time is written at the start of a file's name, with 0 for each digit.
const STAMP: &str = "00000000T000000.000Z-";
const EXTENSION: &str = ".recording";

/// Why a recording ended before its scene did.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    MaxBytes,
    MaxFiles,
    SlowDisk,
    Error,
}

impl Ending {
    /// In the order of the variants.
    pub const LABELS: [&str; 4] = ["max_bytes", "max_files", "slow_disk", "error"];
}

/// One recording. Its file is open only while it is written to, so instances cost no descriptors.
#[derive(Debug)]
pub(super) struct Reel {
    path: PathBuf,
    bytes: AtomicU64,
    /// Whether it takes no more steps, and whether those that are waiting are of no use either.
    is_over: AtomicBool,
    is_shut: AtomicBool,
}

enum Job {
    Write(Arc<Reel>, Vec<u8>),
    Report(oneshot::Sender<()>),
}

struct Shared {
    settings: Record,
    waiting_bytes: AtomicUsize,
    /// The recording of the latest panic, which is kept besides `max_files`.
    spared: Mutex<Option<PathBuf>>,
    on_end: Box<dyn Fn(Ending) + Send + Sync>,
}

/// The thread ends when this is dropped, once it has written what it has.
pub(crate) struct Archive {
    shared: Arc<Shared>,
    jobs: mpsc::Sender<Job>,
    started: AtomicU64,
}

impl Archive {
    pub fn open(
        settings: Record,
        on_end: impl Fn(Ending) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        fs::create_dir_all(&settings.folder)?;
        let shared = Arc::new(Shared {
            settings,
            waiting_bytes: 0.into(),
            spared: Mutex::default(),
            on_end: Box::new(on_end),
        });
        let ((jobs, queue), own) = (mpsc::channel(), Arc::clone(&shared));
        std::thread::Builder::new().name("recorder".into()).spawn(move || own.serve(queue))?;
        Ok(Self { shared, jobs, started: 0.into() })
    }

    /// Whether one of the config's scenes is to be recorded.
    pub fn wants(&self, scene: &str) -> bool {
        self.shared.settings.scenes.iter().any(|name| name == scene)
    }

    pub(super) fn begin(&self, scene: &str) -> Arc<Reel> {
        let time =
            humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(['-', ':'], "");
        let scene = scene.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
        let name = format!("{time}-{:04}-{scene}{EXTENSION}", self.started.fetch_add(1, Relaxed));
        let path = self.shared.settings.folder.join(name);
        Arc::new(Reel { path, bytes: 0.into(), is_over: false.into(), is_shut: false.into() })
    }

    /// Adds encoded steps to a recording, and returns whether it takes more.
    pub(super) fn write(&self, reel: &Arc<Reel>, steps: Vec<u8>) -> bool {
        if self.shared.waiting_bytes.load(Relaxed) > MAX_WAITING_BYTES {
            self.shared.end(reel, Ending::SlowDisk, "the disk does not keep up");
        } else if steps.len() > MAX_CHUNK_BYTES {
            self.shared.end(reel, Ending::Error, "one step is too large for a recording");
        }
        if reel.is_over.load(Relaxed) {
            return false;
        }
        self.shared.waiting_bytes.fetch_add(steps.len(), Relaxed);
        self.jobs.send(Job::Write(Arc::clone(reel), steps)).is_ok()
    }

    pub(super) fn spare(&self, reel: &Reel) {
        *crate::lock(&self.shared.spared) = Some(reel.path.clone());
    }

    /// Waits until all that was handed over has been written.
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

impl Shared {
    fn end(&self, reel: &Reel, ending: Ending, why: &str) {
        if !reel.is_over.swap(true, Relaxed) {
            tracing::warn!(file = ?reel.path, why, "a recording has ended, and its scene goes on");
            (self.on_end)(ending);
        }
    }

    fn serve(&self, jobs: mpsc::Receiver<Job>) {
        let mut live = Vec::new();
        for job in jobs {
            let (reel, steps) = match job {
                Job::Write(reel, steps) => (reel, steps),
                Job::Report(done) => {
                    _ = done.send(());
                    continue;
                }
            };
            self.waiting_bytes.fetch_sub(steps.len(), Relaxed);
            if reel.is_shut.load(Relaxed) {
                continue;
            }
            let outcome = self.append(&reel, &steps, &mut live);
            if let Some((ending, why)) =
                outcome.unwrap_or_else(|error| Some((Ending::Error, error.to_string())))
            {
                reel.is_shut.store(true, Relaxed);
                self.end(&reel, ending, &why);
            }
        }
    }

    /// Returns the limit that stands in the way, if one does.
    fn append(
        &self,
        reel: &Arc<Reel>,
        steps: &[u8],
        live: &mut Vec<Weak<Reel>>,
    ) -> io::Result<Option<(Ending, String)>> {
        let (Record { max_bytes, max_files, .. }, before) =
            (&self.settings, reel.bytes.load(Relaxed));
        let bytes = [if before == 0 { &HEAD[..] } else { &[] }, &file::pack(steps)?].concat();
        if before + bytes.len() as u64 > *max_bytes {
            return Ok(Some((
                Ending::MaxBytes,
                format!("it is at record.max_bytes of {max_bytes}"),
            )));
        }
        if before == 0 {
            if !self.make_room(live)? {
                return Ok(Some((
                    Ending::MaxFiles,
                    format!("record.max_files is {max_files}, and as many are being written"),
                )));
            }
            live.push(Arc::downgrade(reel));
        }
        let mut options = OpenOptions::new();
        // It has the players' resume tokens.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create_new(before == 0).open(&reel.path)?.write_all(&bytes)?;
        reel.bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(None)
    }

    /// Removes the oldest recordings that have ended, until there is room for one more.
    fn make_room(&self, live: &mut Vec<Weak<Reel>>) -> io::Result<bool> {
        live.retain(|reel| reel.upgrade().is_some_and(|reel| !reel.is_over.load(Relaxed)));
        let Some(kept) = self.settings.max_files.checked_sub(live.len() + 1) else {
            return Ok(false);
        };
        let in_use: Vec<Arc<Reel>> = live.iter().filter_map(Weak::upgrade).collect();
        let spared = crate::lock(&self.spared).clone();
        let entries = fs::read_dir(&self.settings.folder)?.flatten();
        let mut ended: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_recording))
            .map(|entry| entry.path())
            .filter(|path| {
                spared.as_ref() != Some(path) && in_use.iter().all(|reel| reel.path != *path)
            })
            .collect();
        ended.sort();
        ended.iter().rev().skip(kept).try_for_each(fs::remove_file).and(Ok(true))
    }
}
