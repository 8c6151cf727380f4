//! All that one tick sends to its clients.

use smallvec::SmallVec;

use super::io::ClientId;
use super::players::registry::Players;
use crate::parallel;
use crate::prefetch::prefetch;
use crate::sync::Outgoing;
use crate::table::PlayerKey;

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
    fn get(&self, player: PlayerKey) -> Option<(ClientId, &'a [u8])> {
        Some((self.players.client(player)?, self.outgoing.frames(player)?))
    }

    /// Each client with its frames, the most urgent first.
    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &'a [u8])> {
        self.outgoing.in_recorded_order().iter().filter_map(|&player| self.get(player))
    }

    /// Gives all the clients to `send`, a few at a time, on up to [`Settings::threads`](super::Settings::threads) threads. It
    /// returns when every call has returned.
    pub fn in_parallel(&self, send: impl Fn(&[(ClientId, &'a [u8])]) + Sync) {
        let players = self.outgoing.in_write_order();
        let threads = parallel::threads_for(players.len(), CLIENTS_A_THREAD, self.threads);
        parallel::for_each(&mut vec![(); threads], players.chunks(PART), |(), players| {
            let part: SmallVec<[_; PART]> = players.iter().filter_map(|&it| self.get(it)).collect();
            prefetch(&part, |(_, frames)| (frames.first().copied(), frames.last().copied()));
            send(&part);
        });
    }
}
