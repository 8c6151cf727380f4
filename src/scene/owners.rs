//! Who owns which cells.

use std::sync::Arc;

use super::buildings::{MAX_CELLS, MAX_SIDE};
use super::error::require;
use super::{CommandError, Scene, labels};
use crate::grid::Cell;
use crate::proto::control::{CellInfo, FindCells, SetCellOwner};

const MAX_CELLS_A_COMMAND: usize = 10_000;

impl Scene {
    pub(super) fn set_cell_owner(&mut self, order: &SetCellOwner) -> Result<(), CommandError> {
        let (grid, owners) = (self.stage.terrain.grid(), &mut self.estate.owners);
        labels::check(&order.owner)?;
        require(order.cells.len() <= MAX_CELLS_A_COMMAND, "a command may name 10,000 cells")?;
        require(
            order.cells.iter().all(|&cell| grid.contains(cell.into())),
            "a cell is off the map",
        )?;
        require(
            order.owner.is_empty() || owners.len() < MAX_CELLS,
            "8 million cells of a scene may have owners",
        )?;
        let owner: Option<Arc<str>> =
            (!order.owner.is_empty()).then(|| order.owner.as_str().into());
        for cell in order.cells.iter().map(|&cell| Cell::from(cell)) {
            match &owner {
                Some(owner) => owners.insert(cell, Arc::clone(owner)),
                None => owners.remove(&cell),
            };
            self.saving.note_owner(cell, owner.clone());
        }
        Ok(())
    }

    pub(super) fn find_cells(&self, query: &FindCells) -> Result<Vec<CellInfo>, CommandError> {
        require(query.steps <= MAX_SIDE, "steps may be 64 at most")?;
        let middle =
            query.centre.ok_or(CommandError::Invalid("a range of cells needs a `centre`"))?;
        let infos =
            self.stage.terrain.grid().within(middle.into(), query.steps).filter_map(|cell| {
                let (owner, slot) = (self.estate.owners.get(&cell), self.estate.built.get(&cell));
                (owner.is_some() || slot.is_some()).then(|| CellInfo {
                    cell: Some(cell.into()),
                    owner: owner.map(ToString::to_string).unwrap_or_default(),
                    building: slot.map_or(0, |&slot| self.units[slot as usize].id.0),
                })
            });
        Ok(infos.collect())
    }
}
