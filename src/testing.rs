//! Ground for the unit tests.

use glam::DVec3;

use crate::grid::Grid;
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
