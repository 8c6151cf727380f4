//! The moves between the middles of cells that the sweep allows.

use glam::DVec3;
use smallvec::SmallVec;

use crate::terrain::{Floor, Passage, Terrain, lift};

/// Whether diagonal moves are allowed. They are not for flight over ground with heights, where there are too many ways
/// around a corner.
pub(super) fn has_diagonals(terrain: &Terrain, passage: Passage) -> bool {
    !terrain.grid.is_hexagonal() && (passage != Passage::Fly || terrain.is_flat())
}

/// Calls `visit` with each floor that one move can reach, and the length of that move in cells.
#[inline]
pub(super) fn onward(
    terrain: &Terrain,
    from: Floor,
    passage: Passage,
    mut visit: impl FnMut(Floor, f32),
) {
    let grid = &terrain.grid;
    if passage == Passage::Fly && !terrain.is_flat() {
        let around = grid.edge_neighbours(from.cell).flat_map(|cell| terrain.floors(cell));
        return around
            .filter(|next| next.is_open() && terrain.fixed.body.fits(from.span, next.span))
            .for_each(|next| visit(next, 1.0));
    }
    let step = |from: Floor, cell| terrain.step(from.span, cell, passage, 0.0);
    let sides: SmallVec<[Option<Floor>; 6]> =
        grid.around(from.cell).map(|cell| step(from, cell)).collect();
    sides.iter().flatten().for_each(|&next| visit(next, 1.0));
    if !has_diagonals(terrain, passage) {
        return;
    }
    // Rounding decides on which side of the corner the sweep passes, so both sides must be passable.
    for (index, corner) in grid.diagonals(from.cell).enumerate() {
        if let (Some(a), Some(b)) = (sides[index], sides[(index + 1) % 4])
            && let Some(next) = step(a, corner)
            && (terrain.is_flat() || step(b, corner) == Some(next))
        {
            visit(next, std::f32::consts::SQRT_2);
        }
    }
}

/// The floors from which a move across an edge leads to `to`.
pub(super) fn leading_to(
    terrain: &Terrain,
    to: Floor,
    passage: Passage,
) -> impl Iterator<Item = Floor> {
    let around = terrain.grid.edge_neighbours(to.cell).flat_map(|cell| terrain.floors(cell));
    around.filter(move |from| {
        from.is_open()
            && match passage {
                Passage::Fly => terrain.fixed.body.fits(from.span, to.span),
                _ => terrain.step(from.span, to.cell, passage, 0.0) == Some(to),
            }
    })
}

/// A line from one end to the other through the middles of some floors. A flight keeps its height
/// until it has to change it, and then goes straight up or down.
pub(super) fn line(
    terrain: &Terrain,
    [from, to]: [DVec3; 2],
    floors: &[Floor],
    passage: Passage,
) -> Vec<DVec3> {
    let mut points = vec![from];
    let mut last = from;
    for floor in floors {
        let middle = terrain.inside(floor.cell, lift(terrain.grid.centre(floor.cell), last.y));
        let middle = terrain.level_in(floor.span, middle, passage);
        if passage == Passage::Fly {
            points.push(last.with_y(middle.y));
        }
        points.push(middle);
        last = middle;
    }
    points.push(to);
    points.dedup();
    points
}
