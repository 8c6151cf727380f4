//! The signals that tell the server's tasks how far a shutdown has come.

use tokio_util::sync::CancellationToken;

/// The stages of a shutdown, in order. Cancelling `stop` also cancels the other two.
#[derive(Clone)]
pub(super) struct Shutdown {
    /// No new players are admitted.
    pub draining: CancellationToken,
    /// Each scene runs one more tick, and ends.
    pub last_tick: CancellationToken,
    /// All remaining tasks end.
    pub stop: CancellationToken,
}

impl Shutdown {
    pub fn new() -> Self {
        let stop = CancellationToken::new();
        Self { draining: stop.child_token(), last_tick: stop.child_token(), stop }
    }
}
