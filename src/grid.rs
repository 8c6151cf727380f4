//! Cells and their places on the ground. No other module converts between the two.
//!
//! A point on the ground is a [`DVec2`] of the world's x and z, in metres.

use glam::DVec2;

/// A cell's column and row, on the map or off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// Counted along x.
    pub col: i32,
    /// Counted along z.
    pub row: i32,
}

/// Why a [`Grid`] cannot be made.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GridError {
    /// The cell size is out of range.
    #[error("a cell must be from 0.05 to 10,000 m wide, not {0}")]
    CellSize(f64),
    /// The grid is empty or too large.
    #[error("the ground must be at least one cell and at most 1,000 km a side, not {0} by {1} m")]
    Size(f64, f64),
}

/// A rectangle of square cells with a corner at the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    width: u32,
    height: u32,
    cell_size: f64,
}

impl Grid {
    /// A grid of `width` columns and `height` rows, each `cell_size` metres across.
    pub fn new(width: u32, height: u32, cell_size: f64) -> Result<Self, GridError> {
        // A cell must hold whole-centimetre points that are clear of its borders.
        if !(0.05..=10_000.0).contains(&cell_size) {
            return Err(GridError::CellSize(cell_size));
        }
        let grid = Self { width, height, cell_size };
        let size = grid.size();
        if width == 0 || height == 0 || size.max_element() > 1e6 {
            return Err(GridError::Size(size.x, size.y));
        }
        Ok(grid)
    }

    /// The number of columns.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The side of a cell, in metres.
    pub fn cell_size(&self) -> f64 {
        self.cell_size
    }

    /// The corner opposite the origin.
    pub fn size(&self) -> DVec2 {
        DVec2::new(self.width.into(), self.height.into()) * self.cell_size
    }

    /// The cell that holds a point. A border belongs to the cell with the higher number.
    pub fn cell_at(&self, point: DVec2) -> Cell {
        let cell = (point / self.cell_size).floor().as_ivec2();
        Cell { col: cell.x, row: cell.y }
    }

    /// `row * width + col`, for a cell on the map.
    pub fn id(&self, Cell { col, row }: Cell) -> Option<u64> {
        let (col, row) = (u32::try_from(col).ok()?, u32::try_from(row).ok()?);
        (col < self.width && row < self.height)
            .then(|| u64::from(row) * u64::from(self.width) + u64::from(col))
    }

    /// The middle of a cell.
    pub fn centre(&self, cell: Cell) -> DVec2 {
        self.low_corner(cell) + self.cell_size / 2.0
    }

    fn low_corner(&self, cell: Cell) -> DVec2 {
        DVec2::new(cell.col.into(), cell.row.into()) * self.cell_size
    }

    pub(crate) fn corners(&self, cell: Cell) -> [DVec2; 4] {
        [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y]
            .map(|corner| self.low_corner(cell) + corner * self.cell_size)
    }

    /// The point of a cell nearest to `point` that stays inside when rounded to centimetres.
    pub(crate) fn nearest_inside(&self, cell: Cell, point: DVec2) -> DVec2 {
        let low = self.low_corner(cell);
        point.clamp(low + 0.01, low + (self.cell_size - 0.01))
    }

    /// The cells, on the map or off it, within `reach` of a point along both axes.
    pub(crate) fn cells_near(
        &self,
        point: DVec2,
        reach: f64,
    ) -> impl Iterator<Item = Cell> + use<> {
        let (low, high) = (self.cell_at(point - reach), self.cell_at(point + reach));
        (low.row..=high.row)
            .flat_map(move |row| (low.col..=high.col).map(move |col| Cell { col, row }))
    }

    /// Every cell that a segment crosses, each with the fraction of the segment at which it is
    /// entered. Each shares an edge with the one before, so a diagonal never skips a corner.
    pub(crate) fn crossings(
        &self,
        from: DVec2,
        to: DVec2,
    ) -> impl Iterator<Item = (Cell, f64)> + use<> {
        let (size, last) = (self.cell_size, self.cell_at(to));
        // The fraction at which the segment leaves `index` on one axis, and the index after it.
        let exit = move |index: i32, last: i32, from: f64, to: f64| {
            let next = if last > index { index + 1 } else { index.saturating_sub(1) };
            let border = f64::from(index.max(next)) * size;
            (if index == last { f64::INFINITY } else { (border - from) / (to - from) }, next)
        };
        std::iter::successors(
            Some((self.cell_at(from), 0.0)),
            move |&(cell, entered): &(Cell, f64)| {
                (cell != last).then(|| {
                    let (at_col, col) = exit(cell.col, last.col, from.x, to.x);
                    let (at_row, row) = exit(cell.row, last.row, from.y, to.y);
                    let next = if cell.row == last.row || (cell.col != last.col && at_col <= at_row)
                    {
                        Cell { col, ..cell }
                    } else {
                        Cell { row, ..cell }
                    };
                    (next, at_col.min(at_row).max(entered).min(1.0))
                })
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_just_below_zero_is_off_the_map() {
        let grid = Grid::new(4, 3, 2.0).unwrap();
        let cell = grid.cell_at(DVec2::new(-0.001, 5.9));
        assert_eq!((cell, grid.id(cell)), (Cell { col: -1, row: 2 }, None));
        assert_eq!(grid.id(grid.cell_at(DVec2::new(7.9, 2.0))), Some(7));
    }

    #[test]
    fn unusable_sizes_are_refused() {
        assert_eq!(Grid::new(1, 1, 0.0), Err(GridError::CellSize(0.0)));
        assert!(Grid::new(1, 1, f64::NAN).is_err());
        assert_eq!(Grid::new(0, 1, 1.0), Err(GridError::Size(0.0, 1.0)));
        assert!(Grid::new(u32::MAX, 1, 1.0).is_err());
    }

    #[test]
    fn crossings_step_edge_to_edge_and_miss_no_cell() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let grid = Grid::new(50, 50, [0.32, 1.0, 2.5][rng.usize(..3)]).unwrap();
            let mut point = || DVec2::new(rng.i32(-20..20).into(), rng.i32(-20..20).into()) / 2.0;
            let (from, to) = (point(), point());
            let cells: Vec<Cell> = grid.crossings(from, to).map(|(cell, _)| cell).collect();
            assert_eq!(cells.last(), Some(&grid.cell_at(to)));
            for pair in cells.windows(2) {
                assert_eq!(
                    (pair[0].col - pair[1].col).abs() + (pair[0].row - pair[1].row).abs(),
                    1
                );
            }
            for _ in 0..50 {
                let sample = from + (to - from) * rng.f64();
                assert!(cells.contains(&grid.cell_at(sample)), "{from} to {to} misses {sample}");
            }
        }
    }
}
