//! The store, in Valkey.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glam::DVec3;
use prost::Message;
use redis::{Cmd, ToRedisArgs};

use super::valkey::Line;
use super::{Cluster, Trouble};
use crate::grid::Cell;
use crate::proto::cluster as stored;
use crate::store::{Backend, Changes, Contents, Deed, Place, encode_unit};

/// What is to be written for one scene, as the script takes it.
#[derive(Default)]
pub(super) struct Edits {
    places: Vec<Vec<u8>>,
    /// For each, the fields to remove, and the fields and values to set.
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

pub(crate) struct Vault {
    cluster: Arc<Cluster>,
    line: Line,
    writes: u64,
}

impl Vault {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        Self { cluster: Arc::clone(cluster), line: Line::new(&cluster.line.valkey), writes: 0 }
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
        self.line.valkey.runtime.block_on(call)
    }

    /// A page at a time, so that a large scene does not hold Valkey up. Only its owner writes it meanwhile.
    fn read_all(&self, name: &str) -> Result<BTreeMap<String, Vec<u8>>, String> {
        let (key, mut all, mut cursor) = (self.line.valkey.key(name), BTreeMap::new(), 0u64);
        loop {
            let mut scan = redis::cmd("HSCAN");
            let page =
                self.wait(self.line.query(scan.arg(&key).arg(cursor).arg("COUNT").arg(1000)));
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

impl Backend for Vault {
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
        let bytes = self
            .wait(self.line.query(redis::cmd("HGET").arg(self.line.valkey.key("places")).arg(key)));
        let bytes: Option<Vec<u8>> = bytes.map_err(|error| error.to_string())?;
        let warn = |error: &_| tracing::warn!(key, %error, "a player's place is damaged, so it starts at the spawn point");
        let place =
            bytes.and_then(|bytes| stored::Place::decode(&bytes[..]).inspect_err(warn).ok());
        Ok(place.map(|place| (place.scene.into(), place.position.unwrap_or_default().into())))
    }

    fn write(&mut self, changes: &Changes) -> Result<Vec<Deed>, String> {
        let mut scenes = HashMap::<&Deed, Edits>::new();
        for (key, (deed, position)) in &changes.players {
            scenes.entry(deed).or_default().place(key, &deed.scene, *position);
        }
        for ((deed, key), commands) in &changes.units {
            scenes.entry(deed).or_default().unit(key, encode_unit(commands).as_deref());
        }
        for ((deed, cell), owner) in &changes.owners {
            scenes.entry(deed).or_default().owner(*cell, owner.as_deref());
        }
        self.writes += 1;
        let stale = self.cluster.term().ok_or(Trouble::Gone).and_then(|term| {
            let mut call = term.operation("write");
            call.arg(self.writes);
            for (deed, edits) in &scenes { edits.add_to(call.arg(&*deed.scene).arg(deed.fence)); }
            self.wait(term.call::<Vec<u64>>(&self.line, &call))
        });
        let deeds = scenes.into_keys().cloned();
        match stale {
            Ok(fences) => Ok(deeds.filter(|deed| fences.contains(&deed.fence)).collect()),
            Err(Trouble::Gone) => Ok(deeds.collect()),
            Err(trouble) => Err(trouble.to_string()),
        }
    }
}
