//! A scene that is running, as other tasks see it.

use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::sync::oneshot;
use tokio::time::Instant;
use tonic::Status;

use super::batches::Job;
use super::control::stopping;
use super::watch::Seat;
use crate::motion::Rules;
use crate::net::Inbox;
use crate::proto::control::{SceneDetails, SceneInfo};
use crate::scene::Validation;
use crate::terrain::Terrain;

/// An order to end an instance: where its players go, and whom to tell once they have.
pub(super) type Ending = (Option<String>, oneshot::Sender<()>);

/// What the scene is to do at its next tick.
#[derive(Default)]
pub(super) struct Orders {
    pub ending: Option<Ending>,
    pub tuning: Option<(Rules, Validation)>,
}

pub(super) struct Handle {
    pub jobs: mpsc::Sender<Job>,
    pub inbox: Arc<Inbox>,
    pub watchers: mpsc::Sender<Seat>,
    pub details: SceneDetails,
    pub map: Arc<Terrain>,
    /// As of its last tick, and when that ended or the scene was made.
    pub state: Mutex<(SceneInfo, Instant)>,
    pub orders: Mutex<Orders>,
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

    pub fn order(&self, change: impl FnOnce(&mut Orders)) {
        change(&mut crate::lock(&self.orders));
        self.inbox.bell.notify_one();
    }
}
