//! The store backend that uses Valkey.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glam::DVec3;
use prost::Message;
use redis::{Cmd, ToRedisArgs};

use super::valkey::ValkeyConnection;
use super::{Cluster, ClusterError};
use crate::grid::Cell;
use crate::proto::cluster as stored;
use crate::store::{Backend, Changes, Contents, Fence, Place, encode_unit};

/// The changes to one scene, in the form that the script takes.
#[derive(Default)]
pub(super) struct Edits {
    places: Vec<Vec<u8>>,
    /// Each of these has two lists: the fields to remove, and the fields and values to set.
    units: [Vec<Vec<u8>>; 2],
    owners: [Vec<Vec<u8>>; 2],
}

fn edit([removed, set]: &mut [Vec<Vec<u8>>; 2], field: &str, value: Option<impl ToRedisArgs>) {
    match value {
        Some(value) => (field, value).write_redis_args(set),
        None => field.write_redis_args(removed),
    }
}

impl Edits {
    pub fn place(&mut self, key: &str, scene: &str, position: DVec3) {
        let place = stored::Place { scene: scene.into(), position: Some(position.into()) };
        (key, place.encode_to_vec()).write_redis_args(&mut self.places);
    }

    pub fn unit(&mut self, key: &str, recipe: Option<&[u8]>) {
        edit(&mut self.units, key, recipe);
    }

    pub fn owner(&mut self, Cell { col, row }: Cell, owner: Option<&str>) {
        edit(&mut self.owners, &format!("{col},{row}"), owner);
    }

    pub fn add_to(&self, call: &mut Cmd) {
        for list in [&self.places].into_iter().chain(&self.units).chain(&self.owners) {
            call.arg(list.len()).arg(list);
        }
    }
}

pub(crate) struct ValkeyStore {
    cluster: Arc<Cluster>,
    connection: ValkeyConnection,
    writes: u64,
}

impl ValkeyStore {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        Self {
            cluster: Arc::clone(cluster),
            connection: ValkeyConnection::new(&cluster.connection.valkey),
            writes: 0,
        }
    }

    fn wait<T>(
        &self,
        call: impl Future<Output = Result<T, ClusterError>>,
    ) -> Result<T, ClusterError> {
        self.connection.valkey.runtime.block_on(call)
    }

    /// Reads a hash one page at a time, so that a large scene does not block Valkey. The pages are
    /// consistent because only the scene's own node writes to it.
    fn read_all(&self, name: &str) -> Result<BTreeMap<String, Vec<u8>>, String> {
        let (key, mut all, mut cursor) = (self.connection.valkey.key(name), BTreeMap::new(), 0u64);
        loop {
            let mut scan = redis::cmd("HSCAN");
            let page =
                self.wait(self.connection.query(scan.arg(&key).arg(cursor).arg("COUNT").arg(1000)));
            let (next, page): (u64, HashMap<String, Vec<u8>>) =
                page.map_err(|error| error.to_string())?;
            all.extend(page);
            cursor = next;
            if cursor == 0 {
                return Ok(all);
            }
        }
    }
}

impl Backend for ValkeyStore {
    fn load(&mut self, scene: &str) -> Result<Contents, String> {
        let owner = |(cell, owner): (String, Vec<u8>)| {
            let parsed =
                cell.split_once(',').and_then(|(col, row)| col.parse().ok().zip(row.parse().ok()));
            let parsed =
                parsed.map(|(col, row)| Cell { col, row }).zip(String::from_utf8(owner).ok());
            parsed.ok_or_else(|| format!("the owner of the cell {cell:?} is damaged"))
        };
        Ok(Contents {
            owners: self
                .read_all(&format!("owners:{scene}"))?
                .into_iter()
                .map(owner)
                .collect::<Result<_, _>>()?,
            units: self.read_all(&format!("units:{scene}"))?,
        })
    }

    fn place(&mut self, key: &str) -> Result<Option<Place>, String> {
        let bytes = self.wait(
            self.connection
                .query(redis::cmd("HGET").arg(self.connection.valkey.key("places")).arg(key)),
        );
        let bytes: Option<Vec<u8>> = bytes.map_err(|error| error.to_string())?;
        let warn = |error: &_| tracing::warn!(key, %error, "a player's place is damaged, so it starts at the spawn point");
        let place =
            bytes.and_then(|bytes| stored::Place::decode(&bytes[..]).inspect_err(warn).ok());
        Ok(place.map(|place| (place.scene.into(), place.position.unwrap_or_default().into())))
    }

    fn write(&mut self, changes: &Changes) -> Result<Vec<Fence>, String> {
        let mut scenes = HashMap::<&Fence, Edits>::new();
        for (key, (fence, position)) in &changes.players {
            scenes.entry(fence).or_default().place(key, &fence.scene, *position);
        }
        for ((fence, key), commands) in &changes.units {
            scenes.entry(fence).or_default().unit(key, encode_unit(commands).as_deref());
        }
        for ((fence, cell), owner) in &changes.owners {
            scenes.entry(fence).or_default().owner(*cell, owner.as_deref());
        }
        self.writes += 1;
        let stale =
            self.cluster.node_lease().ok_or(ClusterError::LeaseLost).and_then(|node_lease| {
                let mut call = node_lease.operation("write");
                call.arg(self.writes);
                for (fence, edits) in &scenes {
                    edits.add_to(call.arg(&*fence.scene).arg(fence.number));
                }
                self.wait(node_lease.call::<Vec<u64>>(&self.connection, &call))
            });
        let written = scenes.into_keys().cloned();
        match stale {
            Ok(fences) => Ok(written.filter(|fence| fences.contains(&fence.number)).collect()),
            Err(ClusterError::LeaseLost) => Ok(written.collect()),
            Err(error) => Err(error.to_string()),
        }
    }
}
