//! The cells that a drawn shape covers.

use glam::DVec2;

use super::tiled::{Object, Shape, widen};
use crate::grid::{Axis, Cell, Grid, Screen};

/// The most work for one surface's shapes, counted in cells filled. It takes about a second.
const MAX_WORK: f64 = 4e8;
/// The cost of following a line through one cell, and of testing an edge against a line of cells, in the same units.
const CROSSING_WORK: f64 = 40.0;
const EDGE_WORK: f64 = 2.0;

pub(super) struct Painter {
    screen: Screen,
    grid: Grid,
    work: f64,
}

impl Painter {
    pub fn new(screen: Screen, grid: Grid) -> Self {
        Self { screen, grid, work: 0.0 }
    }

    fn spend(&mut self, work: f64) -> Option<()> {
        self.work += work;
        (self.work <= MAX_WORK).then_some(())
    }

    /// Marks the cells that a line crosses, or whose centres are inside a closed shape. Fails if the shapes so far have
    /// taken too much work.
    pub fn cover(&mut self, object: &Object, mark: &mut impl FnMut(Cell)) -> Result<(), String> {
        self.paint(object, mark).ok_or_else(|| {
            format!("at object {}, the shapes that mark cells become too many or too large; use a tile layer", object.id)
        })
    }

    fn paint(&mut self, object: &Object, mark: &mut impl FnMut(Cell)) -> Option<()> {
        let outline = object.ground_outline(&self.screen, &self.grid);
        let line = match (object.shape, &outline[..]) {
            (Shape::Point, &[point]) => vec![point; 2],
            (Shape::Line, _) => outline.clone(),
            (Shape::Rectangle, &[a, b, c, d]) => spine([a, b, c, d]).into(),
            _ => Vec::new(),
        };
        for pair in line.windows(2) {
            self.spend(CROSSING_WORK * pair[0].distance(pair[1]) / self.grid.cell_size())?;
            self.grid.crossings(pair[0], pair[1]).for_each(|(cell, _)| mark(cell));
        }
        if matches!(object.shape, Shape::Rectangle | Shape::Area) {
            self.fill(&outline, mark)
        } else {
            Some(())
        }
    }

    /// A scanline fill. The scanlines are lines of cells whose centres are evenly spaced: rows, or columns if the columns
    /// are the staggered lines.
    fn fill(&mut self, outline: &[DVec2], mark: &mut impl FnMut(Cell)) -> Option<()> {
        let grid = self.grid;
        let by_columns = grid.layout().stagger().is_some_and(|stagger| stagger.axis == Axis::X);
        // Swaps a cell's column and row if the scanlines are columns. Applying it twice gives the original cell.
        let turn =
            |cell: Cell| if by_columns { Cell { col: cell.row, row: cell.col } } else { cell };
        let corners = outline.iter().map(|&point| turn(grid.cell_at(point)));
        let Some((low, high)) = corners.fold(None, |range, cell| Some(widen(range, (cell, cell))))
        else {
            return Some(());
        };
        let (first, last) = (turn(grid.first()), turn(grid.last()));

        for row in (low.row - 1).max(first.row)..=(high.row + 1).min(last.row) {
            let origin = grid.centre(turn(Cell { col: 0, row }));
            let step = grid.centre(turn(Cell { col: 1, row })) - origin;
            let edges = outline.iter().zip(outline.iter().cycle().skip(1));
            let crossings = edges.filter_map(|(&a, &b)| {
                let (side_a, side_b) = (step.perp_dot(a - origin), step.perp_dot(b - origin));
                let col = || {
                    (a.lerp(b, side_a / (side_a - side_b)) - origin).dot(step)
                        / step.length_squared()
                };
                ((side_a > 0.0) != (side_b > 0.0)).then(col)
            });
            let mut crossings: Vec<f64> = crossings.collect();
            self.spend(EDGE_WORK * outline.len() as f64 + CROSSING_WORK * crossings.len() as f64)?;
            crossings.sort_by(f64::total_cmp);
            for &[from, to] in crossings.as_chunks().0 {
                let cols =
                    (from.ceil() as i32).max(first.col)..(to.ceil() as i32).min(last.col + 1);
                self.spend(cols.len() as f64)?;
                cols.for_each(|col| mark(turn(Cell { col, row })));
            }
        }
        Some(())
    }
}

/// A rectangle's long centre line. Without it, a wall that is thinner than a cell could miss the centre of every cell.
fn spine([a, b, c, d]: [DVec2; 4]) -> [DVec2; 2] {
    let (from, to) = if a.distance(b) > a.distance(d) {
        (a.midpoint(d), b.midpoint(c))
    } else {
        (a.midpoint(b), d.midpoint(c))
    };
    let inset = (to - from).normalize_or_zero() * a.distance(b).min(a.distance(d)) / 2.0;
    [from + inset, to - inset]
}
