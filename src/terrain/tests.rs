use super::*;
use crate::proto::round_to_wire;
use crate::testing::{at, drawn, layouts, scattered, walled};

fn trace(terrain: &Terrain, from: DVec3, to: DVec3) -> (Vec<DVec3>, bool) {
    let (way, reached) = Tracer::new(terrain, 0.1).trace(from, to, Passage::Walk);
    (way.to_vec(), reached)
}

#[test]
fn a_line_stops_just_before_a_wall_or_the_edge() {
    let terrain = drawn(&["....#.", "....#."]);
    assert_eq!(trace(&terrain, at(0.5, 1.0), at(5.5, 1.0)), (vec![at(3.99, 1.01)], false));
    assert_eq!(terrain.reach(at(0.5, 0.5), at(-2e7, 0.5), Passage::Walk), at(0.01, 0.5));
}

#[test]
fn nothing_slips_between_touching_corners() {
    let terrain = drawn(&["....", ".#..", "..#.", "...."]);
    for (from, to) in
        [(at(1.5, 2.5), at(2.5, 1.5)), (at(2.5, 1.5), at(1.5, 2.5)), (at(1.99, 2.0), at(2.0, 1.99))]
    {
        assert!(!terrain.is_clear(from, to));
        let (way, reached) = trace(&terrain, from, to);
        assert!(!reached);
        assert_eq!(terrain.grid.cell_at(way.last().unwrap().xz()), terrain.grid.cell_at(from.xz()));
    }
}

#[test]
fn a_graze_bends_and_a_deeper_cut_stops() {
    let terrain = drawn(&["..........", "..######..", "..######.."]);
    for start in [0.5, 1.99] {
        for z in [1.0, 1.05, 1.09] {
            let (way, reached) = trace(&terrain, at(start, z), at(9.5, z));
            assert!(reached && way.len() <= 4, "from {start} at {z}: {way:?}");
        }
    }
    assert_eq!(trace(&terrain, at(0.5, 1.2), at(9.5, 1.2)), (vec![at(1.99, 1.2)], false));
    assert_eq!(trace(&terrain, at(4.5, 0.5), at(4.5, 1.08)), (vec![at(4.5, 0.99)], true));
}

#[test]
fn a_detour_rounds_a_pillar_but_not_a_long_wall() {
    let pillar = drawn(&["...", ".#.", "..."]);
    assert_eq!(pillar.detour(at(0.8, 1.4), at(2.2, 1.4), 4.0, Passage::Walk).unwrap().len(), 3);
    assert_eq!(pillar.detour(at(0.8, 1.4), at(2.2, 1.4), 1.8, Passage::Walk), None);
    let wall = drawn(&["...", ".#.", ".#.", ".#.", ".#.", ".#.", "..."]);
    assert_eq!(wall.detour(at(0.8, 3.5), at(2.2, 3.5), 4.0, Passage::Walk), None);
}

#[test]
fn traces_and_detours_never_touch_a_wall() {
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut bent, mut detours) = (0, 0);
    for _ in 0..300 {
        let terrain = scattered(&mut rng, 12);
        for _ in 0..100 {
            // A coarse lattice, so that many lines run along borders and through corners.
            let mut point =
                || at(f64::from(rng.i32(-4..52)) / 4.0, f64::from(rng.i32(-4..52)) / 4.0);
            let (from, to) = (point(), point());
            if !terrain.is_open(from) {
                continue;
            }
            let (way, reached) = trace(&terrain, from, to);
            assert!(!reached || ground_distance(*way.last().unwrap(), to) < 0.12);
            bent += usize::from(way.len() > 1);
            let detour = terrain.detour(from, to, 4.0, Passage::Walk).unwrap_or_default();
            detours += usize::from(detour.len() > 1);
            for way in [&way[..], &detour[..]] {
                way.iter().fold(from, |last, &next| {
                    assert!(terrain.is_clear(last, next), "{from} to {to} by {way:?}");
                    assert!(terrain.is_open(terrain.snap(between(last, next, 0.5))));
                    next
                });
            }
        }
    }
    assert!(bent > 100 && detours > 100, "{bent} bent, {detours} detours");
}

#[test]
fn an_export_reads_back_and_damage_is_refused() {
    let terrain = drawn(&["..#~", ",,tt"]);
    let copy = Terrain::import(terrain.export()).unwrap();
    assert_eq!((&copy.fixed.cells, copy.hash()), (&terrain.fixed.cells, terrain.hash()));
    assert_ne!(terrain.hash(), drawn(&["..#~", ",,t."]).hash());
    assert!(Terrain::import(&terrain.export()[..terrain.export().len() - 1]).is_err());

    let import =
        |data: crate::proto::TerrainData| Terrain::import(&prost::Message::encode_to_vec(&data));
    let data = crate::proto::TerrainData {
        unit_height: 180,
        version: 1,
        cell_size: 1.0,
        width: 2,
        height: 2,
        runs: vec![u32::MAX, 0],
        ..Default::default()
    };
    assert!(matches!(import(data.clone()), Err(TerrainError::CellCount { expected: 4 })));
    assert!(matches!(
        import(crate::proto::TerrainData { version: 2, ..data }),
        Err(TerrainError::Version(2))
    ));
}

#[test]
fn the_default_spawn_is_open_and_dry_if_it_can_be() {
    assert_eq!(drawn(&["###", "#~#", "##."]).default_spawn(), Some(at(2.5, 2.5)));
    assert_eq!(drawn(&["#~"]).default_spawn(), Some(at(1.5, 0.5)));
    assert_eq!(drawn(&["#"]).default_spawn(), None);
}

#[test]
fn on_every_grid_nothing_gets_out_of_a_ring_one_cell_thick() {
    let mut rng = fastrand::Rng::with_seed(3);
    for layout in layouts() {
        // On squares, the cells of this ring touch only at their corners.
        let terrain = walled(layout, |grid, cell| grid.distance(Cell::default(), cell) == 3);
        let grid = *terrain.grid();
        let is_inside =
            |point: &DVec3| grid.distance(Cell::default(), grid.cell_at(point.xz())) < 3;
        assert_eq!(Terrain::import(terrain.export()).unwrap().grid, grid);
        let (mut here, mut stopped) = (at(0.5, 0.5), 0);
        for _ in 0..4000 {
            // Straight at a corner, and through it.
            let cell = rng.choice(grid.within(Cell::default(), 3).collect::<Vec<_>>()).unwrap();
            let corner = lift(rng.choice(grid.corners(cell).collect::<Vec<_>>()).unwrap(), 0.0);
            let to = round_to_wire(here + (corner - here) * [1.0, 1.02, 2.0][rng.usize(..3)]);
            let (way, reached) = trace(&terrain, here, to);
            let detour = terrain.detour(here, to, 4.0, Passage::Walk).unwrap_or_default();
            assert!(
                way.iter().chain(&detour).all(is_inside),
                "{layout:?}: {here} to {to} by {way:?} or {detour:?}"
            );
            (here, stopped) = (*way.last().unwrap(), stopped + usize::from(!reached));
        }
        assert!((500..3500).contains(&stopped), "{layout:?}: {stopped} of 4000 stopped");
    }
}
