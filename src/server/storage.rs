//! Where the server stores things, and whether it can at the moment.

use std::sync::Arc;

use crate::cluster::Cluster;
use crate::store::Store;

#[derive(Clone)]
pub(super) struct Storage {
    pub store: Option<Arc<Store>>,
    /// In a cluster, the store writes to the cluster's Valkey.
    pub cluster: Option<Arc<Cluster>>,
}

impl Storage {
    /// Why nothing can be stored now, or `None` if storing works.
    pub fn error(&self) -> Option<String> {
        let cluster_error = self.cluster.as_ref().and_then(|cluster| cluster.last_error());
        cluster_error.map(|error| error.to_string()).or_else(|| self.store.as_ref()?.last_error())
    }
}
