//! Every kind of ground, and a script of questions about each.

use fastrand::Rng;
use prost::Message;
use waystride::glam::DVec3;
use waystride::grid::{Cell, Grid};
use waystride::proto::TerrainData;
use waystride::terrain::{Body, Surface, Terrain};

use super::recorder::Recorder;
use super::script::encode;
use crate::levels::{anywhere, bridge, layouts, ruin, strewn};

/// Patches of each surface, with room to sprint between a few pillars.
fn meadow(grid: Grid, rng: &mut Rng) -> Terrain {
    let kinds = [
        Surface::DRY,
        Surface::DEEP,
        Surface::DRY,
        Surface::SHALLOW,
        Surface::NO_SPRINT,
        Surface::DRY,
    ];
    let surface = |Cell { col, row }| {
        if rng.u8(..25) == 0 {
            Surface::BLOCKED
        } else {
            kinds[(col / 5 + row / 7 * 2) as usize % kinds.len()]
        }
    };
    Terrain::new(grid, grid.cells().map(surface).collect()).unwrap()
}

pub fn terrains(rng: &mut Rng) -> Vec<(&'static str, Terrain)> {
    let (all, grid) = (layouts(), Grid::new(30, 30, 1.5).unwrap());
    let [staggered, hexagonal] =
        [2, 3].map(|first| (0..4).map(|n| all[first + 2 * n]).collect::<Vec<_>>());
    let hills =
        grid.cells().map(|Cell { col, row }| (col - 15).abs() * 30 + row / 6 * 110).collect();
    let turn = rng.usize(..4);
    let variant = |n: usize| (turn + n) % 4;
    vec![
        ("open", Terrain::open(Grid::new(200, 200, 1.0).unwrap())),
        ("meadow", meadow(grid, rng)),
        ("hills", meadow(grid, rng).with_heights(hills, Body::default()).unwrap()),
        ("bridge", bridge()),
        ("diamond", strewn(all[1], rng)),
        ("staggered", strewn(staggered[variant(0)], rng)),
        ("staggered-ruin", ruin(staggered[variant(3)], rng)),
        ("hexagonal", strewn(hexagonal[variant(0)], rng)),
        ("hexagonal-ruin", ruin(hexagonal[variant(3)], rng)),
        ("square-ruin", ruin(all[0], rng)),
    ]
}

pub fn record(script: &mut Recorder, terrain: Terrain, rng: &mut Rng) {
    let data = TerrainData::decode(terrain.export()).unwrap();
    let small = TerrainData {
        width: 2,
        height: 2,
        runs: vec![],
        floors: vec![],
        columns: vec![],
        ..data.clone()
    };
    let spoilt = match rng.u8(..6) {
        0 => TerrainData { version: 2, ..small.clone() },
        1 => TerrainData { cell_size: 0.0, ..small.clone() },
        2 => TerrainData { runs: vec![u32::MAX, 0], ..small.clone() },
        3 => TerrainData { floors: vec![1, 2, 3], ..small.clone() },
        4 => TerrainData { columns: vec![4, 2, 0, 200], ..small.clone() },
        _ => TerrainData { layout: 9, ..small.clone() },
    };
    let restaggered = TerrainData { stagger_x: !data.stagger_x, ..small };
    assert_eq!(script.run(&format!("terrain {}", encode(&spoilt.encode_to_vec()))), ["0"]);
    for bytes in [&restaggered.encode_to_vec(), terrain.export()] {
        script.run(&format!("terrain {}", encode(bytes)));
        script.run("bounds");
        for _ in 0..3 {
            let cell = script.call("cell", &[0; 3].map(|_| rng.f64() * 30.0 - 15.0));
            script.call("corners", &cell[..2]);
            script.call("covered", &[cell[0], cell[1], 2.0, 3.0]);
        }
    }
    for _ in 0..12 {
        let (from, to) = (anywhere(&terrain, rng), anywhere(&terrain, rng));
        let near = from + (to - from).clamp_length_max(4.0) + DVec3::Y * rng.f64();
        script.call("snap", &near.to_array());
        let floor = script.call("floor", &near.to_array());
        let closed = &floor[..floor.len().min(rng.usize(..2))];
        script.call("close", closed);
        let line =
            [&[rng.u8(..4).into(), from.y + 1.5], &from.to_array()[..], &near.to_array()].concat();
        script.call("reach", &line);
        script.call("leads", &line);
        script.call("reopen", closed);
    }
}
