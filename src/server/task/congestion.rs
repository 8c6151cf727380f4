//! Tells a scene which clients are not keeping up with their bulk data.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::net::ClientLink;
use crate::record::LiveScene;
use crate::scene::ClientId;

/// Only a client that has been sent this many bytes in one tick is watched, so the usual frames cost nothing here.
pub(super) const LARGE_WRITE_BYTES: usize = 4 << 10;
/// A client is congested while it has more than this queued, beyond what the kernel has taken.
const MAX_QUEUED_BYTES: usize = 16 << 10;

/// The clients that are being watched, each with whether the scene has it as congested.
#[derive(Default)]
pub(super) struct Congestion(FxHashMap<ClientId, bool>);

impl Congestion {
    pub fn watch(&mut self, client: ClientId) {
        self.0.entry(client).or_default();
    }

    /// A client that comes to the scene again starts there as not congested.
    pub fn forget(&mut self, client: ClientId) {
        self.0.remove(&client);
    }

    /// Call it once a tick. By then, a connection's task has had time to send what the last tick queued.
    pub fn update(&mut self, links: &FxHashMap<ClientId, Arc<ClientLink>>, scene: &mut LiveScene) {
        self.0.retain(|client, was_congested| {
            let Some(link) = links.get(client) else { return false };
            let is_congested = link.outbox.queued_bytes() > MAX_QUEUED_BYTES;
            if std::mem::replace(was_congested, is_congested) != is_congested {
                scene.set_congested(*client, is_congested);
            }
            is_congested
        });
    }
}
