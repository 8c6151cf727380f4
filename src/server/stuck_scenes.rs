//! Gives away a scene that has stopped ticking on a node that is otherwise alive, as with a hook that never returns.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use metrics::Counter;
use tokio::time::Instant;

use super::scenes::table::SceneTable;
use super::task::connections::shutdown_notice;
use super::task::handle::{SceneHandle, SceneLease};
use crate::lock;
use crate::net::InboxMessage;

const PERIOD: Duration = Duration::from_millis(250);

pub(super) struct StuckScenes {
    table: Arc<SceneTable>,
    /// The table does not have the scenes that have been asked to stop, and those may be stuck too. Each is with the
    /// time at which it was last seen to be paused.
    watched: Mutex<Vec<(Weak<SceneHandle>, Instant)>>,
    counter: Counter,
}

impl StuckScenes {
    pub fn new(table: Arc<SceneTable>, counter: Counter) -> Self {
        Self { table, watched: Mutex::default(), counter }
    }

    pub fn watch(&self, handle: &Arc<SceneHandle>) {
        lock(&self.watched).push((Arc::downgrade(handle), Instant::now()));
    }

    /// Run it on a thread that no scene can block.
    pub async fn run(self: Arc<Self>, stuck_after: Duration) {
        loop {
            tokio::time::sleep(PERIOD).await;
            lock(&self.watched).retain_mut(|(handle, paused)| {
                let Some(handle) = handle.upgrade() else { return false };
                if handle.inbox.is_paused() {
                    *paused = Instant::now();
                }
                let is_stuck = lock(&handle.state).1.max(*paused).elapsed() > stuck_after;
                if is_stuck {
                    self.abandon(&handle);
                }
                !is_stuck
            });
        }
    }

    fn abandon(&self, handle: &Arc<SceneHandle>) {
        let lease = handle.scene_lease.as_ref().filter(|it| it.node_lease.is_valid());
        let Some(SceneLease { node_lease, fence, abandoned }) = lease else { return };
        tracing::error!(
            scene = &*fence.scene,
            "a scene is stuck, so it is given to another node; the third time in a row, it stops until a node starts"
        );
        self.counter.increment(1);
        abandoned.cancel();
        self.table.close(handle);
        let (players, mut links) = self.table.directory.evict(&handle.inbox);
        node_lease.abandon(fence, &players);
        for message in handle.inbox.take_messages() {
            if let InboxMessage::Join(join) = message {
                links.push(join.link);
            }
        }
        for link in links {
            link.outbox.close(shutdown_notice("the scene was stuck", 0));
        }
    }
}
