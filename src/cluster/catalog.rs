//! Lists the cluster's nodes and scenes, and assigns scenes to nodes. These calls need no lease.

use std::collections::BTreeMap;

use prost::Message;
use redis::{FromRedisValue, ParsingError, Value};

use super::{Cluster, ClusterError};
use crate::proto::control::{NodeInfo, SceneInfo};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// The id of the node's current lease, or 0 if there is no node.
    pub id: u64,
    /// The counts of players and scenes are set only by [`Cluster::nodes`].
    pub info: NodeInfo,
}

impl FromRedisValue for Node {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (id, info, answers): (u64, Vec<u8>, bool) = FromRedisValue::from_redis_value(value)?;
        let info = NodeInfo::decode(&info[..]).map_err(|error| error.to_string())?;
        Ok(Self { id, info: NodeInfo { silent: !answers, ..info } })
    }
}

impl Node {
    /// Why `scene`, which is listed on this node, cannot be used now. It is `None` if the scene can
    /// be used.
    pub fn unavailable_reason(&self, scene: &str) -> Option<String> {
        match (self.id, self.info.silent) {
            (0, _) => Some(format!("the scene {scene:?} is waiting for a node to take it")),
            (_, true) => Some(format!(
                "the node with the scene {scene:?} is silent; another takes over when its lease runs out"
            )),
            _ => None,
        }
    }
}

/// A scene of the cluster.
pub(crate) struct Listing {
    pub name: String,
    /// The configured scene that it is built from. It equals `name` unless the scene is an
    /// instance.
    pub template: String,
    pub node: Node,
}

impl FromRedisValue for Listing {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (name, template, node) = FromRedisValue::from_redis_value(value)?;
        Ok(Self { name, template, node })
    }
}

impl From<Listing> for SceneInfo {
    fn from(Listing { name, template, node }: Listing) -> Self {
        Self {
            template: if template == name { String::new() } else { template },
            name,
            node: node.info.name,
            ..Self::default()
        }
    }
}

#[derive(PartialEq)]
pub(crate) enum AssignResult {
    Done,
    Exists,
    NoNode,
    /// No node can take the scene now, but a node that is not responding might later.
    Later,
}

impl Cluster {
    pub async fn nodes(&self) -> Result<Vec<Node>, ClusterError> {
        let nodes: Vec<(Node, u32, bool, u32)> =
            self.connection.query(&self.connection.valkey.operation("list_nodes")).await?;
        let count = |(Node { id, info }, players, draining, scenes)| Node {
            id,
            info: NodeInfo { players, draining, scenes, ..info },
        };
        let mut nodes: Vec<Node> = nodes.into_iter().map(count).collect();
        nodes.sort_by(|a, b| (&a.info.name, a.id).cmp(&(&b.info.name, b.id)));
        Ok(nodes)
    }

    pub async fn find_scene(&self, name: &str) -> Result<Option<Listing>, ClusterError> {
        self.connection.query(self.connection.valkey.operation("find_scene").arg(name)).await
    }

    /// All scenes of the cluster, by name.
    pub async fn scenes(&self) -> Result<BTreeMap<String, Listing>, ClusterError> {
        let (mut all, mut cursor) = (BTreeMap::new(), 0u64);
        loop {
            let page: Vec<Listing>;
            (cursor, page) = self
                .connection
                .query(self.connection.valkey.operation("list_scenes").arg(cursor))
                .await?;
            all.extend(page.into_iter().map(|scene| (scene.name.clone(), scene)));
            if cursor == 0 {
                return Ok(all);
            }
        }
    }

    /// Asks the least loaded node to start an instance.
    pub async fn create_scene(
        &self,
        name: &str,
        template: &str,
    ) -> Result<AssignResult, ClusterError> {
        self.place("create_scene", name, template).await
    }

    /// Asks a scene's node to move it to the node named `to`. If that is empty, it goes to the
    /// least loaded node.
    pub async fn move_scene(&self, name: &str, to: &str) -> Result<AssignResult, ClusterError> {
        self.place("move_scene", name, to).await
    }

    async fn place(
        &self,
        operation: &str,
        name: &str,
        detail: &str,
    ) -> Result<AssignResult, ClusterError> {
        let answer: String = self
            .connection
            .query(self.connection.valkey.operation(operation).arg(name).arg(detail))
            .await?;
        Ok(match &*answer {
            "done" => AssignResult::Done,
            "exists" => AssignResult::Exists,
            "later" => AssignResult::Later,
            _ => AssignResult::NoNode,
        })
    }

    /// Stops assigning scenes to a node, and tells it to move away the scenes that it has.
    pub async fn drain(&self, node: u64) -> Result<(), ClusterError> {
        self.connection.query(self.connection.valkey.operation("drain").arg(node)).await
    }
}
