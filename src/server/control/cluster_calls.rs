//! The control API's calls about a cluster as a whole.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};
use tonic::Status;

use super::Control;
use crate::cluster::{AssignResult, Cluster};
use crate::net::no_scene;
use crate::proto::control::{ListScenesRequest, NodeInfo, SceneInfo};
use crate::server::node::HANDOVER;

/// How long a node has to list its scenes.
const LISTING: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);

impl Control {
    fn need_cluster(&self) -> Result<&Cluster, Status> {
        let alone = || {
            Status::failed_precondition("this server is not a node; its config has no [cluster]")
        };
        self.parts.cluster.as_deref().ok_or_else(alone)
    }

    /// Lists every scene of the cluster. A scene has its counts only if its node answers in time.
    pub(super) async fn gather_scenes(
        &self,
        cluster: &Cluster,
        own: Vec<SceneInfo>,
    ) -> Result<Vec<SceneInfo>, Status> {
        let (listings, own_id) =
            (cluster.scenes().await?, cluster.node_lease().map_or(0, |node_lease| node_lease.id));
        let others = listings
            .values()
            .map(|listing| &listing.node)
            .filter(|node| node.id != own_id && !node.info.silent);
        let others: BTreeMap<u64, NodeInfo> =
            others.map(|node| (node.id, node.info.clone())).collect();
        let ask = |node| async move {
            let mut peer = self.peer(cluster, &node).ok()?;
            Some(
                timeout(LISTING, peer.list_scenes(ListScenesRequest {}))
                    .await
                    .ok()?
                    .ok()?
                    .into_inner()
                    .scenes,
            )
        };
        let reported =
            join_all(others.into_values().map(ask)).await.into_iter().flatten().flatten();
        let mut reported: HashMap<String, SceneInfo> =
            reported.chain(own).map(|scene| (scene.name.clone(), scene)).collect();
        Ok(listings
            .into_values()
            .map(|listing| reported.remove(&listing.name).unwrap_or_else(|| listing.into()))
            .collect())
    }

    /// Waits until a scene is running, on any node other than `leaving`.
    pub(super) async fn await_scene(
        &self,
        cluster: &Cluster,
        name: &str,
        leaving: Option<u64>,
    ) -> Result<SceneInfo, Status> {
        let deadline = Instant::now() + HANDOVER;
        while Instant::now() < deadline {
            let listing =
                cluster.find_scene(name).await?.ok_or_else(|| Status::not_found(no_scene(name)))?;
            if Some(listing.node.id) != leaving {
                return self.describe_scene(name).await.and(Ok(listing.into()));
            }
            sleep(POLL).await;
        }
        Err(Status::unavailable("the scene's node has not given it up yet"))
    }

    /// The cluster's nodes, in the order of their names.
    pub async fn list_nodes(&self) -> Result<Vec<NodeInfo>, Status> {
        Ok(self.need_cluster()?.nodes().await?.into_iter().map(|node| node.info).collect())
    }

    /// Moves a scene to the named node. With no name, it goes to the least loaded node.
    pub async fn move_scene(&self, name: &str, node: Option<&str>) -> Result<SceneInfo, Status> {
        let (cluster, name) = (self.need_cluster()?, self.or_first(name));
        let before =
            cluster.find_scene(&name).await?.ok_or_else(|| Status::not_found(no_scene(&name)))?;
        if let Some(unavailable_reason) = before.node.unavailable_reason(&name) {
            Err(Status::unavailable(unavailable_reason))
        } else if node == Some(&before.node.info.name) {
            Ok(before.into())
        } else {
            let which =
                node.map_or("no other node".into(), |node| format!("no node called {node:?}"));
            match cluster.move_scene(&name, node.unwrap_or_default()).await? {
                AssignResult::Done => self.await_scene(cluster, &name, Some(before.node.id)).await,
                AssignResult::Later => Err(Status::unavailable(format!(
                    "{which} can take the scene now, and one is silent"
                ))),
                _ => Err(Status::failed_precondition(format!(
                    "{which} can take the scene; `waystride ctl nodes` lists them"
                ))),
            }
        }
    }

    /// Makes a node move its scenes to the other nodes, and returns when it has none left. With no
    /// name, this node is drained.
    pub async fn drain_node(&self, node: Option<&str>) -> Result<NodeInfo, Status> {
        let (cluster, name) = (self.need_cluster()?, node.unwrap_or(&self.parts.info.node));
        let deadline = Instant::now() + self.parts.drain_timeout + HANDOVER;
        let mut has_asked = false;
        loop {
            let (named, others): (Vec<_>, Vec<_>) =
                cluster.nodes().await?.into_iter().partition(|node| node.info.name == name);
            // Take the last node with this name. Any others are earlier runs whose leases have not
            // expired yet.
            let Some(node) = named.into_iter().next_back() else {
                let names: Vec<_> = others.iter().take(10).map(|node| &node.info.name).collect();
                return Err(Status::not_found(format!(
                    "there is no node {name:?}; try one of {names:?}"
                )));
            };
            let left = node.info.scenes;
            if left > 0 && others.iter().all(|other| other.info.draining || other.info.silent) {
                return Err(Status::failed_precondition(
                    "no other node can take its scenes; start one first",
                ));
            } else if !std::mem::replace(&mut has_asked, true) {
                cluster.drain(node.id).await?;
            } else if left == 0 {
                return Ok(node.info);
            } else if Instant::now() >= deadline {
                return Err(Status::deadline_exceeded(format!(
                    "the node is draining, but still has {left} scenes"
                )));
            }
            sleep(5 * POLL).await;
        }
    }
}
