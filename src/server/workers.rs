//! Runs slow work, such as a path search or building a scene, outside the ticks.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tonic::Status;

use super::errors::stopping;

/// Limits how many jobs run at once, so that they leave threads and memory for the ticks.
#[derive(Clone)]
pub(super) struct Workers(Arc<Semaphore>);

impl Workers {
    pub fn new(cores: usize) -> Self {
        Self(Semaphore::new(cores.div_ceil(2)).into())
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Status> {
        let _permit = self.0.acquire().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| stopping())
    }
}
