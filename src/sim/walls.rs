//! Checks walls with a flood fill of cells, a method that has nothing in common with the referee's sweep.

use std::collections::VecDeque;

use glam::{DVec3, Vec3Swizzles};
use rustc_hash::FxHashSet;

use crate::grid::Cell;
use crate::terrain::{Surface, Terrain};

/// The referee's longest detour.
const DETOUR: f64 = 4.0;
/// After this many cells, the flood fill gives up and reports that the positions are not connected.
const MAX_CELLS: usize = 100_000;

fn is_open(cell: Cell, terrain: &Terrain) -> bool {
    !terrain.surface(cell).has(Surface::BLOCKED)
}

/// Whether a position is outside all walls, allowing for rounding.
pub(super) fn is_outside_walls(position: DVec3, terrain: &Terrain) -> bool {
    [(0.0, 0.0), (1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
        .into_iter()
        .any(|(x, z)| terrain.is_open(position + DVec3::new(x, 0.0, z) * 1e-6))
}

/// Whether open cells that share edges lead from one position to another, in no more steps than
/// the straight line and a detour could take.
pub(super) fn are_joined(from: DVec3, to: DVec3, terrain: &Terrain) -> bool {
    let (start, goal) = (terrain.grid().cell_at(from.xz()), terrain.grid().cell_at(to.xz()));
    let left = |cell: Cell| terrain.grid().distance(cell, goal);
    if left(start) <= 1 {
        return true;
    }
    let most =
        left(start) + 2 + (DETOUR * std::f64::consts::SQRT_2 / terrain.grid().cell_size()) as u32;
    let (mut seen, mut queue) = (FxHashSet::default(), VecDeque::from([(start, 0)]));
    while let Some((cell, steps)) = queue.pop_front() {
        if cell == goal {
            return true;
        }
        if seen.len() > MAX_CELLS || !seen.insert((cell, steps)) {
            continue;
        }
        for next in terrain.grid().edge_neighbours(cell) {
            if is_open(next, terrain) && steps + 1 + left(next) <= most {
                // Steps towards the goal go first, so that open ground needs no flooding.
                if left(next) < left(cell) {
                    queue.push_front((next, steps + 1))
                } else {
                    queue.push_back((next, steps + 1))
                }
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, drawn};

    #[test]
    fn a_pillar_can_be_passed_but_not_a_wall_or_a_diagonal() {
        assert!(are_joined(at(0.5, 1.5), at(2.5, 1.5), &drawn(&["...", ".#.", "..."])));
        assert!(!are_joined(at(0.5, 1.5), at(2.5, 1.5), &drawn(&[".#.", ".#.", ".#."])));
        assert!(!are_joined(at(0.5, 0.5), at(1.5, 1.5), &drawn(&[".#", "#."])));
        assert!(!are_joined(
            at(0.5, 0.5),
            at(2.5, 0.5),
            &drawn(&[".#.", ".#.", ".#.", ".#.", ".#.", "..."])
        ));
    }
}
