//! A scene that is running, as other tasks see it.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tonic::Status;

use super::batches::Job;
use super::spectators::Seat;
use crate::cluster::Term;
use crate::motion::Rules;
use crate::net::Inbox;
use crate::proto::control::{SceneDetails, SceneInfo};
use crate::scene::Validation;
use crate::server::errors::stopping;
use crate::store::Deed;
use crate::terrain::Terrain;

/// How a scene ends on this node.
pub(in crate::server) enum Fate {
    /// Its players go to the `refuge`, or are kicked.
    Destroy { refuge: Option<String> },
    /// It goes on with its players on the node of this name, or if that is empty on the least loaded.
    Move { to: String },
}

/// With whom to tell once it has.
pub(in crate::server) type Ending = (Fate, oneshot::Sender<()>);

/// A node's right to run a scene.
#[derive(Clone)]
pub(in crate::server) struct Tenure {
    pub term: Arc<Term>,
    pub deed: Deed,
}

/// What the scene is to do at its next tick.
#[derive(Default)]
pub(in crate::server) struct Orders {
    pub ending: Option<Ending>,
    pub tuning: Option<(Rules, Validation)>,
}

pub(in crate::server) struct Handle {
    pub jobs: mpsc::Sender<Job>,
    pub inbox: Arc<Inbox>,
    pub watchers: mpsc::Sender<Seat>,
    pub details: SceneDetails,
    pub map: Arc<Terrain>,
    /// As of its last tick, and when that ended or the scene was made.
    pub state: Mutex<(SceneInfo, Instant)>,
    pub orders: Mutex<Orders>,
    pub tenure: Option<Tenure>,
}

impl Handle {
    /// Puts something in one of its queues, or fails with `if_full`.
    pub fn offer<T>(&self, queue: &mpsc::Sender<T>, item: T, if_full: &str) -> Result<(), Status> {
        queue.try_send(item).map_err(|error| match error {
            TrySendError::Full(_) => Status::resource_exhausted(if_full),
            TrySendError::Closed(_) => stopping(),
        })?;
        self.inbox.bell.notify_one();
        Ok(())
    }

    pub fn info(&self) -> SceneInfo {
        crate::lock(&self.state).0.clone()
    }

    pub fn order(&self, change: impl FnOnce(&mut Orders)) {
        change(&mut crate::lock(&self.orders));
        self.inbox.bell.notify_one();
    }
}
