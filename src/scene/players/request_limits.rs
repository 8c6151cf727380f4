//! How much one player may ask of a scene, apart from moving.

use crate::scene::context::SceneContext;

/// What a client may send to the game in a second, and for how long it may save that up.
const MESSAGES_A_SECOND: f64 = 100.0;
const BYTES_A_SECOND: f64 = 65_536.0;
const BURST_MS: f64 = 10_000.0;

#[derive(Debug, Default)]
pub(in crate::scene) struct RequestLimits {
    /// The tick in which it was last sent terrain.
    terrain_tick: Option<u32>,
    /// The time at which its messages so far will have been paid for.
    messages_paid_ms: f64,
}

impl RequestLimits {
    /// A client gets one part of the terrain in a tick.
    pub fn allow_terrain(&mut self, tick: u32) -> bool {
        self.terrain_tick.replace(tick) != Some(tick)
    }

    pub fn allow_message(&mut self, bytes: usize, context: &SceneContext) -> bool {
        let now_ms = context.now_ms() as f64;
        let cost_ms = 1000.0 * (1.0 / MESSAGES_A_SECOND).max(bytes as f64 / BYTES_A_SECOND);
        self.messages_paid_ms = self.messages_paid_ms.max(now_ms) + cost_ms;
        // The messages that a stall has delayed come all at once.
        self.messages_paid_ms <= now_ms + BURST_MS + context.lag_ms() as f64
    }
}
