//! All that one tick sends to its clients.

use smallvec::SmallVec;

use super::io::ClientId;
use super::players::registry::Players;
use crate::parallel;
use crate::sync::Outgoing;

/// A thread takes this many clients at a time.
const PART: usize = 32;
/// The fewest clients for which another thread is worth waking, if each takes a socket write.
const CLIENTS_A_THREAD: usize = 128;

/// The frames of one tick, for [`Output::send_all`](super::Output::send_all). A client is in it once at most, with one or more
/// frames, each behind its length.
pub struct TickFrames<'a> {
    outgoing: Outgoing<'a>,
    players: &'a Players,
    threads: usize,
}

impl std::fmt::Debug for TickFrames<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'a> TickFrames<'a> {
    pub(super) fn new(outgoing: Outgoing<'a>, players: &'a Players, threads: usize) -> Self {
        Self { outgoing, players, threads }
    }

    #[inline]
    fn get(&self, index: usize) -> Option<(ClientId, &'a [u8])> {
        let (player, frames) = self.outgoing.get(index)?;
        Some((self.players.client(player)?, frames))
    }

    /// Each client with its frames, the most urgent first.
    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &'a [u8])> {
        (0..self.outgoing.count()).filter_map(|index| self.get(index))
    }

    /// Gives all the clients to `send`, a few at a time, on up to [`Settings::threads`](super::Settings::threads) threads. It
    /// returns when every call has returned.
    pub fn in_parallel(&self, send: impl Fn(&[(ClientId, &'a [u8])]) + Sync) {
        let count = self.outgoing.count();
        let threads = parallel::threads_for(count, CLIENTS_A_THREAD, self.threads);
        parallel::for_each(&mut vec![(); threads], (0..count).step_by(PART), |(), first| {
            let indices = first..count.min(first + PART);
            // A short loop lets the processor load all their players at once.
            for index in indices.clone() {
                std::hint::black_box(self.players.client(self.outgoing.watcher(index)));
            }
            let part = indices.filter_map(|index| self.get(index));
            send(&part.collect::<SmallVec<[_; PART]>>());
        });
    }
}
