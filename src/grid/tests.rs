use std::collections::{BTreeSet, HashMap};

use glam::UVec2;

use super::*;
use crate::testing::layouts;

fn cell(col: i32, row: i32) -> Cell {
    Cell { col, row }
}

/// Each kind, with cells on both sides of zero.
fn grids() -> impl Iterator<Item = Grid> {
    layouts()
        .into_iter()
        .zip([0.32, 1.0, 2.5].into_iter().cycle())
        .map(|(layout, size)| Grid::with_layout(layout, cell(-3, -2), 8, 7, size).unwrap())
}

/// A random point that is well inside a cell.
fn inside(grid: &Grid, cell: Cell, rng: &mut fastrand::Rng) -> DVec2 {
    let corners: Vec<DVec2> = grid.corners(cell).collect();
    let side = rng.usize(..corners.len());
    grid.centre(cell)
        .lerp(corners[side].lerp(corners[(side + 1) % corners.len()], rng.f64()), rng.f64() * 0.999)
}

fn shared_corners(grid: &Grid, a: Cell, b: Cell) -> usize {
    grid.corners(a)
        .filter(|corner| grid.corners(b).any(|other| other.distance(*corner) < 1e-9))
        .count()
}

#[test]
fn a_point_just_below_zero_is_off_the_map() {
    let grid = Grid::new(4, 3, 2.0).unwrap();
    assert_eq!((grid.cell_at(DVec2::new(-0.001, 5.9)), grid.id(cell(-1, 2))), (cell(-1, 2), None));
    assert_eq!(grid.id(grid.cell_at(DVec2::new(7.9, 2.0))), Some(7));
}

#[test]
fn the_nearest_vertex_rounds_and_clamps() {
    let grid = Grid::new(4, 3, 2.0).unwrap();
    let nearest = [(2.9, 3.1), (99.0, 2.9), (99.0, 99.0), (-0.001, -7.0)]
        .map(|point| grid.nearest_vertex(point.into()));
    assert_eq!(nearest.map(|vertex| vertex.cell), [cell(1, 2), cell(4, 1), cell(4, 3), cell(0, 0)]);
    assert_eq!(nearest.map(|vertex| grid.vertex_cells(vertex).count()), [4, 2, 1, 1]);
}

#[test]
fn unusable_grids_are_refused() {
    assert_eq!(Grid::new(1, 1, 0.0), Err(GridError::CellSize(0.0)));
    assert!(Grid::new(1, 1, f64::NAN).is_err());
    assert_eq!(Grid::new(0, 1, 1.0), Err(GridError::Empty));
    assert_eq!(Grid::new(u32::MAX, 1, 1.0), Err(GridError::TooFar));
    for layout in layouts() {
        assert_eq!(
            Grid::with_layout(layout, cell(i32::MAX, i32::MIN), 2, 2, 1.0),
            Err(GridError::TooFar)
        );
    }
}

#[test]
fn a_centred_diamond_screen_rounds_half_up() {
    let screen = Screen::new(Layout::Diamond, UVec2::new(128, 64), 0, 20).unwrap().centred();
    assert_eq!(
        [(320.0, 480.0), (64.0, 0.0)].map(|pixel| screen.cell_at(pixel.into())),
        [cell(10, 5), cell(1, 0)]
    );
    assert_eq!(screen.centre(cell(10, 5)), DVec2::new(320.0, 480.0));
}

#[test]
fn every_point_inside_a_cell_comes_back_to_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for grid in grids() {
        let (screen, (low, high)) =
            (Screen::new(grid.layout, UVec2::new(48, 48), 24, 7).unwrap(), grid.bounds());
        for (id, cell) in (0..).zip(grid.cells()) {
            assert_eq!(
                (grid.id(cell), grid.cell(id), screen.cell_at(screen.centre(cell))),
                (Some(id), Some(cell), cell)
            );
            for _ in 0..40 {
                let point = inside(&grid, cell, &mut rng);
                let pixel = screen.to_pixel(point, &grid);
                assert_eq!([grid.cell_at(point), screen.cell_at(pixel)], [cell; 2], "{grid:?}");
                assert!(
                    screen.to_ground(pixel, &grid).distance(point) < 1e-9
                        && point.clamp(low, high) == point
                );
                let rounded = (grid.nearest_inside(cell, point * 3.0) * 100.0).round() / 100.0;
                assert_eq!(grid.cell_at(rounded), cell);
            }
        }
    }
}

#[test]
fn neighbours_vertices_and_distances_agree_with_the_shapes() {
    for grid in grids() {
        for cell in grid.cells() {
            let sharing = |corners| {
                grid.cells()
                    .filter(|&other| shared_corners(&grid, cell, other) == corners)
                    .collect::<BTreeSet<_>>()
            };
            assert_eq!(grid.edge_neighbours(cell).collect::<BTreeSet<_>>(), sharing(2), "{grid:?}");
            assert_eq!(grid.corner_neighbours(cell).collect::<BTreeSet<_>>(), sharing(1));
            for corner in grid.corners(cell) {
                let vertex = grid.nearest_vertex(corner + 0.01);
                let meeting = grid.cells().filter(|&other| {
                    grid.corners(other).any(|point| point.distance(corner) < 1e-9)
                });
                assert!(grid.vertex_position(vertex).distance(corner) < 1e-9);
                assert_eq!(grid.vertex_cells(vertex).collect::<BTreeSet<_>>(), meeting.collect());
            }
        }
        let mut steps = HashMap::from([(cell(1, 1), 0)]);
        for ring in 0..3 {
            let next: Vec<Cell> =
                steps.keys().flat_map(|&cell| grid.edge_neighbours(cell)).collect();
            next.into_iter().for_each(|cell| _ = steps.entry(cell).or_insert(ring + 1));
        }
        assert!(steps.iter().all(|(&other, &steps)| grid.distance(cell(1, 1), other) == steps));
        assert_eq!(
            grid.within(cell(1, 1), 3).collect::<BTreeSet<_>>(),
            steps.into_keys().collect()
        );
        assert_eq!(grid.within(cell(1, 1), u32::MAX).count(), 56);
    }
}

#[test]
fn footprints_overlap_when_they_share_a_cell_even_as_a_cross() {
    let mut rng = fastrand::Rng::with_seed(2);
    for grid in grids() {
        let across = Footprint { anchor: cell(0, 0), width: 9, depth: 1 };
        let middle = grid.layout.lattice(grid.covered(across).nth(4).unwrap());
        assert!(grid.overlap(
            across,
            Footprint { anchor: grid.layout.cell(middle - 4 * IVec2::Y), width: 1, depth: 9 }
        ));
        for _ in 0..500 {
            let [a, b] = [(); 2].map(|()| Footprint {
                anchor: cell(rng.i32(-3..3), rng.i32(-3..3)),
                width: rng.u16(..5),
                depth: rng.u16(..5),
            });
            assert_eq!(
                grid.overlap(a, b),
                grid.covered(a).any(|cell| grid.covered(b).any(|other| other == cell))
            );
        }
    }
}

#[test]
fn crossings_step_edge_to_edge_and_miss_no_cell() {
    let mut rng = fastrand::Rng::with_seed(3);
    for grid in grids() {
        for _ in 0..1500 {
            // Corners and middles, so that many lines run along borders and end on them.
            let [from, to] = [(); 2].map(|()| {
                let cell = grid.cell(rng.u64(..56)).unwrap();
                grid.corners(cell).nth(rng.usize(..8)).unwrap_or(if rng.bool() {
                    grid.centre(cell)
                } else {
                    inside(&grid, cell, &mut rng)
                })
            });
            let cells: Vec<Cell> = grid.crossings(from, to).map(|(cell, _)| cell).collect();
            assert_eq!(cells.last(), Some(&grid.cell_at(to)));
            assert!(
                cells.windows(2).all(|pair| grid.distance(pair[0], pair[1]) == 1),
                "{grid:?}: {from} to {to}"
            );
            for _ in 0..20 {
                let sample = from + (to - from) * rng.f64();
                let around = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
                    .map(|step| grid.cell_at(sample + DVec2::from(step) * 1e-9));
                assert!(
                    around.iter().any(|cell| cells.contains(cell)),
                    "{grid:?}: {from} to {to} misses {sample}"
                );
            }
        }
    }
}

#[test]
fn no_point_is_too_far_out_to_be_looked_at() {
    for grid in grids() {
        for point in [DVec2::MAX, DVec2::MIN, DVec2::new(3e7, -3e7), DVec2::new(f64::INFINITY, 0.0)]
        {
            assert!(
                !grid.contains(grid.cell_at(point))
                    && grid.vertex_cells(grid.nearest_vertex(point)).count() > 0,
                "{grid:?} {point}"
            );
        }
    }
}
