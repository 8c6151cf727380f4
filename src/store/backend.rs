//! What SQLite and Valkey each do for the store.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glam::DVec3;
use prost::Message;

use crate::grid::Cell;
use crate::proto::control::command::Action;
use crate::proto::control::{Batch, Command, SetCellOwner};

/// A scene's name, and a position in it.
pub(crate) type Place = (Arc<str>, DVec3);

/// The right to write a scene. In a cluster, each new owner has a higher fence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fence {
    pub scene: Arc<str>,
    pub number: u64,
}

/// Only the latest of each thing is kept, so however slow the disk, this is no larger than the scenes.
#[derive(Default)]
pub(crate) struct Changes {
    pub players: HashMap<String, (Fence, DVec3)>,
    /// With no commands, the unit is gone.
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
    /// By key, as [`encode_unit`] made them.
    pub units: BTreeMap<String, Vec<u8>>,
}

/// A unit as it is stored: a Batch that makes it again. `None` for one that is gone.
pub(crate) fn encode_unit(commands: &[Command]) -> Option<Vec<u8>> {
    (!commands.is_empty())
        .then(|| Batch { commands: commands.into(), ..Batch::default() }.encode_to_vec())
}

impl Contents {
    /// The commands that put it back: the cells' owners, the buildings, and then the other units.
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

/// It is called on the store's own thread, and may block.
pub(crate) trait Backend: Send {
    fn load(&mut self, scene: &str) -> Result<Contents, String>;

    fn place(&mut self, key: &str) -> Result<Option<Place>, String>;

    /// Writes all of the changes or none, apart from those under the deeds that it returns, which no longer
    /// hold. After a failure it is given them again.
    fn write(&mut self, changes: &Changes) -> Result<Vec<Fence>, String>;
}
