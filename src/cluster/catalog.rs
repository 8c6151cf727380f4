//! The cluster's nodes and scenes, as anyone may read and change them.

use std::collections::BTreeMap;

use prost::Message;
use redis::{FromRedisValue, ParsingError, Value};

use super::{Cluster, ClusterError};
use crate::proto::control::{NodeInfo, SceneInfo};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// That of its term, or 0 where there is no node.
    pub id: u64,
    /// Without its counts, unless it is from [`Cluster::nodes`].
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
    /// Why a scene that this node is said to have cannot be used now, if it cannot.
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
    /// Its own name, unless it is an instance.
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
    /// No node can take it now, but one that is silent might.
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

    /// By their names.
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

    /// Has the least loaded node start an instance.
    pub async fn create_scene(
        &self,
        name: &str,
        template: &str,
    ) -> Result<AssignResult, ClusterError> {
        self.place("create_scene", name, template).await
    }

    /// Has a scene's node give it to the node of a name, or if that is empty to the least loaded.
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

    /// Gives a node no more scenes, and has it give up those that it has.
    pub async fn drain(&self, node: u64) -> Result<(), ClusterError> {
        self.connection.query(self.connection.valkey.operation("drain").arg(node)).await
    }
}
