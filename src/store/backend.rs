//! The interface that the SQLite and Valkey backends implement, and the data that passes through
//! it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glam::DVec3;
use prost::Message;

use crate::grid::Cell;
use crate::proto::control::command::Action;
use crate::proto::control::{Batch, Command, SetCellOwner};

/// A scene's name, and a position in it.
pub(crate) type Place = (Arc<str>, DVec3);

/// A fencing token: the right to write one scene's data. In a cluster, each new owner of the scene
/// gets a higher number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fence {
    pub scene: Arc<str>,
    pub number: u64,
}

/// Changes that wait to be written. Only the latest value of each item is kept, so this never grows
/// larger than the scenes, however slow the disk is.
#[derive(Default)]
pub(crate) struct Changes {
    pub players: HashMap<String, (Fence, DVec3)>,
    /// An empty list of commands means that the unit was removed.
    pub units: HashMap<(Fence, String), Vec<Command>>,
    pub owners: HashMap<(Fence, Cell), Option<Arc<str>>>,
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.players.is_empty() && !self.is_urgent()
    }

    pub(super) fn is_urgent(&self) -> bool {
        !self.units.is_empty() || !self.owners.is_empty()
    }

    pub(super) fn extend(&mut self, later: Self) {
        self.players.extend(later.players);
        self.units.extend(later.units);
        self.owners.extend(later.owners);
    }
}

/// What is stored for a scene.
pub(crate) struct Contents {
    pub owners: Vec<(Cell, String)>,
    /// The units by key, as [`encode_unit`] encoded them.
    pub units: BTreeMap<String, Vec<u8>>,
}

/// Encodes a unit as a Batch that creates it again. Returns `None` for a removed unit.
pub(crate) fn encode_unit(commands: &[Command]) -> Option<Vec<u8>> {
    (!commands.is_empty())
        .then(|| Batch { commands: commands.into(), ..Batch::default() }.encode_to_vec())
}

impl Contents {
    /// The commands that restore the scene: first the cell owners, then the buildings, then the
    /// other units.
    pub fn commands(self) -> Result<Vec<Command>, String> {
        let decode = |(key, bytes): (String, Vec<u8>)| {
            let batch = Batch::decode(&bytes[..])
                .map_err(|error| format!("the unit {key:?} is damaged: {error}"))?;
            Ok(batch.commands)
        };
        let mut recipes: Vec<Vec<Command>> =
            self.units.into_iter().map(decode).collect::<Result<_, String>>()?;
        recipes.sort_by_key(|recipe| {
            !matches!(
                recipe.first().and_then(|first| first.action.as_ref()),
                Some(Action::Build(_))
            )
        });
        let owners = self
            .owners
            .into_iter()
            .map(|(cell, owner)| Command::new(SetCellOwner { cells: vec![cell.into()], owner }));
        Ok(owners.chain(recipes.into_iter().flatten()).collect())
    }
}

/// A place to store data. Its methods run on the store's own thread, and may block.
pub(crate) trait Backend: Send {
    fn load(&mut self, scene: &str) -> Result<Contents, String>;

    fn place(&mut self, key: &str) -> Result<Option<Place>, String>;

    /// Writes the changes atomically. Returns the fences that are no longer valid, whose changes
    /// were skipped. After a failure, the same changes are passed again.
    fn write(&mut self, changes: &Changes) -> Result<Vec<Fence>, String>;
}
