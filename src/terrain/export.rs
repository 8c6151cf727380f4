//! Terrain as clients download it.

use prost::Message;

use super::{MAX_CELLS, Surface, Terrain};
use crate::grid::{Axis, Cell, Grid, GridError, Layout, Parity, Stagger};
use crate::proto::{TerrainData, terrain_data};

const VERSION: u32 = 1;

/// Why a [`Terrain`] cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TerrainError {
    /// The bytes are not a [`TerrainData`].
    #[error("the terrain data is damaged: {0}")]
    Damaged(#[from] prost::DecodeError),
    /// The data has a format that this build does not know.
    #[error("the terrain data has version {0}, and this build reads version {VERSION}")]
    Version(u32),
    /// The data has a kind of grid that this build does not know.
    #[error("the terrain data has the unknown layout {0}")]
    Layout(i32),
    /// The grid is unusable.
    #[error(transparent)]
    Grid(#[from] GridError),
    /// There are more than [`MAX_CELLS`].
    #[error("a map may have {MAX_CELLS} cells, and this one has {0}")]
    TooLarge(u64),
    /// The surfaces do not fill the grid exactly.
    #[error("the surfaces do not match the grid's {expected} cells")]
    CellCount {
        /// The grid's width times its height.
        expected: usize,
    },
}

#[derive(Debug)]
pub(super) struct Export {
    bytes: Vec<u8>,
    hash: String,
}

pub(super) fn cell_count(grid: &Grid) -> Result<usize, TerrainError> {
    let cells = u64::from(grid.width()) * u64::from(grid.height());
    if cells > MAX_CELLS { Err(TerrainError::TooLarge(cells)) } else { Ok(cells as usize) }
}

impl Terrain {
    /// The terrain as an encoded [`TerrainData`].
    pub fn export(&self) -> &[u8] {
        &self.exported().bytes
    }

    /// Sixteen hex digits that identify the exported terrain.
    pub fn hash(&self) -> &str {
        &self.exported().hash
    }

    fn exported(&self) -> &Export {
        self.export.get_or_init(|| {
            let runs = self
                .cells
                .chunk_by(|a, b| a == b)
                .flat_map(|run| [run.len() as u32, run[0].0.into()]);
            let data = TerrainData {
                version: VERSION,
                cell_size: self.grid.cell_size(),
                width: self.grid.width(),
                height: self.grid.height(),
                runs: runs.collect(),
                layout: match self.grid.layout() {
                    Layout::Square => terrain_data::Layout::Square,
                    Layout::Diamond => terrain_data::Layout::Diamond,
                    Layout::Staggered(_) => terrain_data::Layout::Staggered,
                    Layout::Hexagonal(_) => terrain_data::Layout::Hexagonal,
                }
                .into(),
                stagger_x: self
                    .grid
                    .layout()
                    .stagger()
                    .is_some_and(|stagger| stagger.axis == Axis::X),
                stagger_even: self
                    .grid
                    .layout()
                    .stagger()
                    .is_some_and(|stagger| stagger.index == Parity::Even),
                first_col: self.grid.first().col,
                first_row: self.grid.first().row,
            };
            let bytes = data.encode_to_vec();
            Export { hash: format!("{:016x}", xxhash_rust::xxh64::xxh64(&bytes, 0)), bytes }
        })
    }

    /// Reads what [`export`](Self::export) wrote.
    pub fn import(bytes: &[u8]) -> Result<Self, TerrainError> {
        let data = TerrainData::decode(bytes)?;
        if data.version != VERSION {
            return Err(TerrainError::Version(data.version));
        }
        let stagger = Stagger {
            axis: if data.stagger_x { Axis::X } else { Axis::Y },
            index: if data.stagger_even { Parity::Even } else { Parity::Odd },
        };
        let layout = match terrain_data::Layout::try_from(data.layout)
            .map_err(|_| TerrainError::Layout(data.layout))?
        {
            terrain_data::Layout::Square => Layout::Square,
            terrain_data::Layout::Diamond => Layout::Diamond,
            terrain_data::Layout::Staggered => Layout::Staggered(stagger),
            terrain_data::Layout::Hexagonal => Layout::Hexagonal(stagger),
        };
        let first = Cell { col: data.first_col, row: data.first_row };
        let grid = Grid::with_layout(layout, first, data.width, data.height, data.cell_size)?;
        if data.runs.is_empty() {
            return Ok(Self::open(grid));
        }
        let expected = cell_count(&grid)?;
        let mut cells = Vec::new();
        for &[count, flags] in data.runs.as_chunks().0 {
            if count as usize > expected - cells.len() {
                return Err(TerrainError::CellCount { expected });
            }
            cells.resize(cells.len() + count as usize, Surface(flags as u8));
        }
        Self::new(grid, cells)
    }
}
