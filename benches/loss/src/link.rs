//! Carries IP packets between two TUN devices, late and with some missing, as netem would.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tun_rs::SyncDevice;

pub const MTU: u16 = 1500;
/// A packet that leaves this long after it was due shows that the machine is too busy.
pub const LATE: Duration = Duration::from_millis(10);
const MAX_IN_FLIGHT: usize = 65_536;

/// Packets in both directions together.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub passed: u64,
    pub dropped: u64,
    /// Of whole IP packets, dropped ones included, since their sender paid for those too.
    pub bytes: u64,
    pub late: u64,
    /// Larger than the MTU, which means that an offload merged them.
    pub merged: u64,
    /// Dropped because the link could not hold or deliver them, and not by chance.
    pub spilled: u64,
}

#[derive(Clone, Default)]
pub struct Link {
    counts: Arc<Mutex<Counts>>,
}

type Packet = (Instant, Vec<u8>);

impl Link {
    /// Starts threads that run until the devices are deleted. Threads can sleep for less than a
    /// millisecond, which tokio's timers cannot.
    pub fn start(ends: [SyncDevice; 2], delay: Duration, loss: f64, seed: u64) -> Self {
        let (link, mut rng) = (Self::default(), Rng::with_seed(seed));
        let [one, other] = ends.map(Arc::new);
        for (from, to) in [(Arc::clone(&one), Arc::clone(&other)), (other, one)] {
            let (queue, queued) = sync_channel(MAX_IN_FLIGHT);
            let (reader, writer, rng) = (link.clone(), link.clone(), rng.fork());
            thread::spawn(move || reader.collect(&from, &queue, delay, loss, rng));
            thread::spawn(move || writer.deliver(&to, queued));
        }
        link
    }

    /// Returns the counts since the last call.
    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut self.counts())
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn collect(
        &self,
        from: &SyncDevice,
        queue: &SyncSender<Packet>,
        delay: Duration,
        loss: f64,
        mut rng: Rng,
    ) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length) = from.recv(&mut buffer) {
            let (due, is_lost) = (Instant::now() + delay, rng.f64() < loss);
            let spilled = !is_lost && queue.try_send((due, buffer[..length].to_vec())).is_err();
            let mut counts = self.counts();
            counts.bytes += length as u64;
            counts.merged += u64::from(length > MTU.into());
            counts.dropped += u64::from(is_lost || spilled);
            counts.spilled += u64::from(spilled);
        }
    }

    fn deliver(&self, to: &SyncDevice, queued: Receiver<Packet>) {
        for (due, packet) in queued {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let (is_late, is_sent) = (due.elapsed() > LATE, to.send(&packet).is_ok());
            let mut counts = self.counts();
            counts.late += u64::from(is_late);
            counts.passed += u64::from(is_sent);
            counts.dropped += u64::from(!is_sent);
            counts.spilled += u64::from(!is_sent);
        }
    }
}
