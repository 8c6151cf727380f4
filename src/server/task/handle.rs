//! A scene that is running, as other tasks see it.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tonic::Status;

use super::batches::BatchJob;
use super::spectators::SpectatorSender;
use crate::cluster::NodeLease;
use crate::motion::Rules;
use crate::net::Inbox;
use crate::proto::control::{SceneDetails, SceneInfo};
use crate::scene::Validation;
use crate::server::errors::stopping;
use crate::store::Fence;
use crate::terrain::Terrain;

/// How a scene ends on this node.
pub(in crate::server) enum StopReason {
    /// Its players go to the `refuge`, or are kicked.
    Destroy { refuge: Option<String> },
    /// It goes on with its players on the node of this name, or if that is empty on the least loaded.
    Move { to: String },
}

/// With whom to tell once it has.
pub(in crate::server) type StopRequest = (StopReason, oneshot::Sender<()>);

/// A node's right to run a scene.
#[derive(Clone)]
pub(in crate::server) struct SceneLease {
    pub node_lease: Arc<NodeLease>,
    pub fence: Fence,
}

/// What the scene is to do at its next tick.
#[derive(Default)]
pub(in crate::server) struct PendingChanges {
    pub ending: Option<StopRequest>,
    pub tuning: Option<(Rules, Validation)>,
}

pub(in crate::server) struct SceneHandle {
    pub jobs: mpsc::Sender<BatchJob>,
    pub inbox: Arc<Inbox>,
    pub watchers: mpsc::Sender<SpectatorSender>,
    pub details: SceneDetails,
    pub map: Arc<Terrain>,
    /// As of its last tick, and when that ended or the scene was made.
    pub state: Mutex<(SceneInfo, Instant)>,
    pub pending: Mutex<PendingChanges>,
    pub scene_lease: Option<SceneLease>,
}

impl SceneHandle {
    /// Puts something in one of its queues, or fails with `if_full`.
    pub fn offer<T>(&self, queue: &mpsc::Sender<T>, item: T, if_full: &str) -> Result<(), Status> {
        queue.try_send(item).map_err(|error| match error {
            TrySendError::Full(_) => Status::resource_exhausted(if_full),
            TrySendError::Closed(_) => stopping(),
        })?;
        self.inbox.wake.notify_one();
        Ok(())
    }

    pub fn info(&self) -> SceneInfo {
        crate::lock(&self.state).0.clone()
    }

    pub fn request_change(&self, change: impl FnOnce(&mut PendingChanges)) {
        change(&mut crate::lock(&self.pending));
        self.inbox.wake.notify_one();
    }
}
