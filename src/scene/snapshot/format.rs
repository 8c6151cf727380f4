//! The bytes of a snapshot.
//!
//! They are "WAYSNAP\n", the version in four big-endian bytes, the XXH64 of the rest in eight, and the length of the content in
//! four little-endian bytes. The content follows as one LZ4 block. It is MessagePack, with each struct as an array of its
//! fields, and each variant of an enum by its name.
//!
//! So the order of a struct's fields is a part of the format. Add a field at the end, with `#[serde(default)]`. Any other change
//! needs a new version, and code that reads the old one. `tests/fixtures/v1.snapshot` must always open.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

use super::basis::Basis;
use super::reader::Reader;
use crate::scene::*;
use crate::serial;

const MAGIC: &[u8; 8] = b"WAYSNAP\n";
const VERSION: u32 = 1;

/// Why a snapshot cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// It has a format that this build does not know.
    #[error(
        "the snapshot has version {0}, and this build reads version {VERSION}; use a newer Waystride"
    )]
    Version(u32),
    /// It is not whole, or is no snapshot at all.
    #[error("the snapshot is damaged: {0}")]
    Damaged(String),
}

/// A field of [`Scene`] that is missing here fails to compile.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Scene")]
struct Fields {
    context: SceneContext,
    units: Units,
    world: World,
    followers: Followers,
    controls: Controls,
    orders: Orders,
    players: Players,
    sessions: Sessions,
    transfers: TransferQueue,
    ties: Ties,
    obstacles: Obstacles,
    buildings: Buildings,
    solids: Solids,
    zones: Zones,
    ranges: Ranges,
    projectiles: Projectiles,
    timed_effects: TimedEffects,
    replication: Replication,
    events: Events,
    saving: Saving,
    #[serde(skip)]
    due: Vec<UnitSlot>,
}

pub(super) fn write(basis: &Basis, scene: &Scene) -> Vec<u8> {
    let mut to = rmp_serde::Serializer::new(Vec::new());
    let written =
        serial::with_sharing(|| basis.serialize(&mut to).and(Fields::serialize(scene, &mut to)));
    written.expect("a Vec takes any bytes, and every field has a form");
    let packed = lz4_flex::block::compress_prepend_size(to.get_ref());
    [&MAGIC[..], &VERSION.to_be_bytes(), &xxh64(&packed, 0).to_be_bytes(), &packed].concat()
}

fn damaged(what: impl ToString) -> SnapshotError {
    SnapshotError::Damaged(what.to_string())
}

pub(super) fn read(bytes: &[u8]) -> Result<(Basis, Box<Scene>), SnapshotError> {
    let head = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_first_chunk());
    let (&version, rest) = head.ok_or_else(|| damaged("it does not begin as one"))?;
    if version != VERSION.to_be_bytes() {
        return Err(SnapshotError::Version(u32::from_be_bytes(version)));
    }
    let whole =
        rest.split_first_chunk().filter(|(sum, packed)| **sum == xxh64(packed, 0).to_be_bytes());
    let (_, packed) = whole.ok_or_else(|| damaged("its checksum is wrong"))?;
    let content = lz4_flex::block::decompress_size_prepended(packed).map_err(damaged)?;
    let from = &mut Reader(&content);
    serial::with_sharing(|| {
        Ok((Basis::deserialize(&mut *from)?, Fields::deserialize(from)?.into()))
    })
    .map_err(|error: serde::de::value::Error| damaged(error))
}
