//! Ground for the unit tests.

use glam::DVec3;

use crate::grid::{Axis, Cell, Grid, Layout, Parity, Stagger};
use crate::terrain::{Surface, Terrain};

pub fn at(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

pub fn field(side: u32) -> Terrain {
    Terrain::open(Grid::new(side, side, 1.0).unwrap())
}

/// Cells of one metre: `#` is a wall, `~` deep water, `,` shallows and `t` a no-sprint town.
pub fn drawn(rows: &[&str]) -> Terrain {
    let cells = rows.iter().flat_map(|row| row.chars()).map(|mark| match mark {
        '#' => Surface::BLOCKED,
        '~' => Surface::DEEP,
        ',' => Surface::SHALLOW,
        't' => Surface::NO_SPRINT,
        _ => Surface::DRY,
    });
    let grid = Grid::new(rows[0].len() as u32, rows.len() as u32, 1.0).unwrap();
    Terrain::new(grid, cells.collect()).unwrap()
}

/// A square with every kind of cell strewn over it.
pub fn scattered(rng: &mut fastrand::Rng, side: usize) -> Terrain {
    let mut row = || {
        (0..side)
            .map(|_| rng.choice("............##~,t".chars().collect::<Vec<_>>()).unwrap())
            .collect()
    };
    let rows: Vec<String> = (0..side).map(|_| row()).collect();
    drawn(&rows.iter().map(String::as_str).collect::<Vec<_>>())
}

pub fn layouts() -> Vec<Layout> {
    let staggers = [Axis::X, Axis::Y]
        .into_iter()
        .flat_map(|axis| [Parity::Odd, Parity::Even].map(|index| Stagger { axis, index }));
    let offset =
        staggers.flat_map(|stagger| [Layout::Staggered(stagger), Layout::Hexagonal(stagger)]);
    [Layout::Square, Layout::Diamond].into_iter().chain(offset).collect()
}

/// Cells of one metre on both sides of zero, blocked where `is_wall` says.
pub fn walled(layout: Layout, mut is_wall: impl FnMut(&Grid, Cell) -> bool) -> Terrain {
    let grid = Grid::with_layout(layout, Cell { col: -8, row: -8 }, 16, 16, 1.0).unwrap();
    let cells =
        grid.cells().map(|cell| if is_wall(&grid, cell) { Surface::BLOCKED } else { Surface::DRY });
    Terrain::new(grid, cells.collect()).unwrap()
}
