//! The handle through which other tasks reach a running scene.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::batches::BatchJob;
use super::recording::RecordRequest;
use super::spectators::SpectatorSender;
use crate::cluster::NodeLease;
use crate::motion::Rules;
use crate::net::Inbox;
use crate::proto::control::{MapObject, SceneDetails, SceneInfo};
use crate::scene::{Scene, Validation};
use crate::server::errors::stopping;
use crate::store::Fence;
use crate::terrain::Terrain;

/// Half of what a gRPC client takes by default.
const MAX_OBJECT_BYTES: usize = 2 << 20;

/// Why a scene stops on this node.
pub(in crate::server) enum StopReason {
    /// It is destroyed. Its players go to the scene `refuge`, or are kicked if there is none.
    Destroy { refuge: Option<String> },
    /// It goes on from a snapshot, on the node named `to`.
    Carry { to: String },
    /// Only its players and what is stored move, to the node named `to`, which cannot read a snapshot. If that is empty,
    /// they move to the least loaded node.
    Move { to: String },
}

/// Why to stop, and the channel for the reply once the scene has stopped.
pub(in crate::server) type StopRequest = (StopReason, oneshot::Sender<()>);

/// A node's right to run a scene.
#[derive(Clone)]
pub(in crate::server) struct SceneLease {
    pub node_lease: Arc<NodeLease>,
    pub fence: Fence,
    /// Cancelled if the node gives the scene away because it is stuck.
    pub abandoned: CancellationToken,
}

/// Changes that the scene's task applies at its next tick.
#[derive(Default)]
pub(in crate::server) struct PendingChanges {
    pub ending: Option<StopRequest>,
    pub tuning: Option<(Rules, Validation)>,
    pub has_new_map: bool,
    pub recordings: Vec<RecordRequest>,
}

/// What a scene has from its map. Only a reload changes it.
#[derive(Clone)]
pub(in crate::server) struct Ground {
    /// It has no objects. Those are shared with the other instances of the scene.
    details: SceneDetails,
    objects: Arc<[MapObject]>,
    map: Arc<Terrain>,
}

impl Ground {
    pub fn of(scene: &Scene) -> Self {
        Self {
            details: scene.details(),
            objects: Arc::clone(&scene.settings().objects),
            map: scene.map(),
        }
    }
}

pub(in crate::server) struct SceneHandle {
    pub jobs: mpsc::Sender<BatchJob>,
    pub inbox: Arc<Inbox>,
    pub watchers: mpsc::Sender<SpectatorSender>,
    pub ground: Mutex<Ground>,
    /// The scene's counts at its last tick, and when that tick ended. Before the first tick, the
    /// time is when the scene was created.
    pub state: Mutex<(SceneInfo, Instant)>,
    /// How long its ticks have taken, on all their threads together.
    pub thread_time: Mutex<std::time::Duration>,
    pub pending: Mutex<PendingChanges>,
    pub scene_lease: Option<SceneLease>,
}

impl SceneHandle {
    /// Puts an item in one of the scene's queues. If the queue is full, fails with the message
    /// `if_full`.
    pub fn offer<T>(&self, queue: &mpsc::Sender<T>, item: T, if_full: &str) -> Result<(), Status> {
        queue.try_send(item).map_err(|error| match error {
            TrySendError::Full(_) => Status::resource_exhausted(if_full),
            TrySendError::Closed(_) => stopping(),
        })?;
        self.inbox.wake.notify_one();
        Ok(())
    }

    pub fn map(&self) -> Arc<Terrain> {
        Arc::clone(&crate::lock(&self.ground).map)
    }

    pub fn describe(&self) -> SceneDetails {
        let Ground { details, objects: all, .. } = crate::lock(&self.ground).clone();
        let mut bytes = 0;
        let fits = |object: &&MapObject| {
            bytes += prost::Message::encoded_len(*object);
            bytes <= MAX_OBJECT_BYTES
        };
        let objects: Vec<_> = all.iter().take_while(fits).cloned().collect();
        let objects_left_out = (all.len() - objects.len()) as u32;
        SceneDetails { objects, objects_left_out, ..details }
    }

    pub fn info(&self) -> SceneInfo {
        crate::lock(&self.state).0.clone()
    }

    pub fn request_change(&self, change: impl FnOnce(&mut PendingChanges)) {
        change(&mut crate::lock(&self.pending));
        self.inbox.wake.notify_one();
    }
}
