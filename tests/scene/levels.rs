//! Ground with heights.

use waystride::glam::DVec3;
use waystride::grid::{Axis, Cell, Grid, Layout, Parity, Stagger};
use waystride::terrain::{Body, Span, Surface, Terrain};

pub fn up(x: f64, y: f64, z: f64) -> DVec3 {
    DVec3::new(x, y, z)
}

/// Floors in centimetres, lowest first. Each but the lowest is a slab 20 cm thick.
pub fn storeys(grid: Grid, mut floors: impl FnMut(Cell) -> Vec<(i32, Surface)>) -> Terrain {
    let columns = grid.cells().map(|cell| {
        let floors = floors(cell);
        let ceilings = floors.iter().skip(1).map(|(above, _)| above - 20).chain([Span::SKY_CM]);
        let spans = floors.iter().zip(ceilings);
        spans
            .map(|(&(floor_cm, surface), ceiling_cm)| Span { floor_cm, ceiling_cm, surface })
            .collect::<Vec<_>>()
    });
    Terrain::with_storeys(grid, columns, Body::default()).unwrap()
}

/// 40 m square. Between z 18 and 22, a ramp rises from x 2 to a bridge 4 m up, from x 12 to 30. The
/// bridge crosses a river between x 24 and 28. After a gap, a pier as high stands from x 33 to 36.
/// There is a 2 m block from x 10 to 14 and z 4 to 8, and a slab 1.9 m up over x 20 to 22 there.
pub fn bridge() -> Terrain {
    storeys(Grid::new(40, 40, 1.0).unwrap(), |Cell { col, row }| {
        let ground = (0, if (24..28).contains(&col) { Surface::DEEP } else { Surface::DRY });
        match (col, row) {
            (2..12, 18..22) => vec![((col - 1) * 40, Surface::DRY)],
            (12..30, 18..22) => vec![ground, (400, Surface::DRY)],
            (33..36, 18..22) => vec![(400, Surface::DRY)],
            (10..14, 4..8) => vec![(200, Surface::DRY)],
            (20..22, 4..8) => vec![(190, Surface::DRY)],
            _ => vec![ground],
        }
    })
}

pub fn layouts() -> Vec<Layout> {
    let staggers = [Axis::X, Axis::Y]
        .into_iter()
        .flat_map(|axis| [Parity::Odd, Parity::Even].map(|index| Stagger { axis, index }));
    let offset =
        staggers.flat_map(|stagger| [Layout::Staggered(stagger), Layout::Hexagonal(stagger)]);
    [Layout::Square, Layout::Diamond].into_iter().chain(offset).collect()
}

fn grid(layout: Layout, rng: &mut fastrand::Rng) -> Grid {
    let size = [0.3, 0.5, 1.0][rng.usize(..3)];
    Grid::with_layout(layout, Cell { col: -12, row: -12 }, 24, 24, size).unwrap()
}

fn any_surface(rng: &mut fastrand::Rng, walls: u32) -> Surface {
    match rng.u32(..100) {
        roll if roll < walls => Surface::BLOCKED,
        90.. => Surface::DEEP,
        _ => Surface::DRY,
    }
}

/// Flat, with walls and water strewn over it.
pub fn strewn(layout: Layout, rng: &mut fastrand::Rng) -> Terrain {
    let grid = grid(layout, rng);
    Terrain::new(grid, grid.cells().map(|_| any_surface(rng, 22)).collect()).unwrap()
}

/// Rough ground with pillars and holes. It rises at one side to meet a deck, which has holes too.
pub fn ruin(layout: Layout, rng: &mut fastrand::Rng) -> Terrain {
    storeys(grid(layout, rng), |Cell { col, .. }| {
        let (ground, deck) = ((col * 25).max(0) + rng.i32(0..20), 290);
        let mut floors = vec![(ground, any_surface(rng, 4))];
        match rng.u32(..100) {
            ..4 => floors.clear(),
            4..10 => floors[0].0 += rng.i32(60..500),
            10..22 => {}
            _ if ground + 200 <= deck => floors.push((deck, any_surface(rng, 4))),
            _ if rng.bool() => floors[0].0 = floors[0].0.max(deck),
            _ => {}
        }
        floors
    })
}

/// The middle of any open floor, or a point near it.
pub fn anywhere(terrain: &Terrain, rng: &mut fastrand::Rng) -> DVec3 {
    let cells: Vec<Cell> = terrain.grid().cells().collect();
    loop {
        let cell = cells[rng.usize(..cells.len())];
        let floors: Vec<_> = terrain.floors(cell).filter(|floor| floor.is_open()).collect();
        if let Some(floor) = rng.choice(floors) {
            let spread = if rng.bool() { 0.0 } else { 0.6 * terrain.grid().cell_size() };
            let point = terrain.grid().centre(cell)
                + spread * (waystride::glam::DVec2::new(rng.f64(), rng.f64()) - 0.5);
            return terrain.snap(up(point.x, floor.span.floor(), point.y));
        }
    }
}
