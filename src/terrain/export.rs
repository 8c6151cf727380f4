//! Terrain as clients download it.

use prost::Message;

use super::{MAX_CELLS, Surface, Terrain};
use crate::grid::{Grid, GridError};
use crate::proto::TerrainData;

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
        let grid = Grid::new(data.width, data.height, data.cell_size)?;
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
