//! Loading maps, sweeps and paths. docs/performance.md has the results.

use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use criterion::{Criterion, Throughput};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use waystride::glam::{DVec2, DVec3};
use waystride::grid::{Axis, Cell, Grid, Layout, Parity, Stagger};
use waystride::map::{Map, Options};
use waystride::proto::Closed;
use waystride::proto::control::{Command, MoveTo, Spawn};
use waystride::scene::{ClientId, Output, Scene, Settings};
use waystride::terrain::{Passage, PathOptions, Surface, Terrain, lift};

/// Blocks of 4 by 4 cells, a fifth of which are walls.
fn is_wall(col: u32, row: u32) -> bool {
    fastrand::Rng::with_seed(u64::from(col / 4) << 32 | u64::from(row / 4)).u32(..5) == 0
}

fn town(layout: Layout, side: u32) -> Terrain {
    let grid = Grid::with_layout(layout, Cell::default(), side, side, 1.0).unwrap();
    let surface = |cell: Cell| {
        if is_wall(cell.col as u32, cell.row as u32) { Surface::BLOCKED } else { Surface::DRY }
    };
    Terrain::new(grid, grid.cells().map(surface).collect()).unwrap()
}

fn keep() -> Terrain {
    Map::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("maps/keep.obj"), &Options::default())
        .unwrap()
        .terrain
}

fn tmx(side: u32) -> String {
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
    for row in 0..side {
        let gids: Vec<u8> =
            (0..side).flat_map(|col| u32::from(is_wall(col, row)).to_le_bytes()).collect();
        packed.write_all(&gids).unwrap();
    }
    format!(
        r#"<map orientation="orthogonal" width="{side}" height="{side}" tilewidth="8" tileheight="8"><tileset firstgid="1" tilecount="1"/>
        <layer name="collision" width="{side}" height="{side}"><data encoding="base64" compression="zlib">{}</data></layer></map>"#,
        BASE64_STANDARD.encode(packed.finish().unwrap())
    )
}

/// All that a scene needs of a map: its cells, its regions and its export.
fn load(text: &str) -> Terrain {
    let terrain = Map::parse(text, Path::new("town.tmx"), &Options::default()).unwrap().terrain;
    terrain.prepare();
    terrain
}

/// Linux only.
fn resident_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmRSS"))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0)
}

fn loading(criterion: &mut Criterion) {
    let texts = [1024, 2048, 4096].map(|side| (side, tmx(side)));
    // Before anything else is loaded, so that it is not given memory that another has freed.
    let (before, largest) = (resident_bytes(), load(&texts[2].1));
    if let Some((before, after)) = before.zip(resident_bytes()) {
        println!(
            "load/4096: {:.2} bytes a cell stay resident",
            (after - before) / (4096.0 * 4096.0)
        );
    }
    drop(largest);
    let mut group = criterion.benchmark_group("load");
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);
    for (side, text) in &texts {
        group.throughput(Throughput::Elements((side * side).into()));
        group.bench_function(side.to_string(), |bencher| bencher.iter(|| load(text)));
    }
}

/// Pairs of places on the mainland, a distance apart.
fn pairs(
    terrain: &Terrain,
    metres: f64,
    keep: impl Fn(DVec3, DVec3) -> bool,
) -> Vec<(DVec3, DVec3)> {
    let mut rng = fastrand::Rng::with_seed(1);
    let on_mainland =
        |place| terrain.floor_at(place).is_some_and(|floor| terrain.is_mainland(floor));
    let pair = || {
        let from = terrain.draw_place(terrain.grid().bounds(), Surface::DEEP, &mut rng)?;
        let to = from + lift(DVec2::from_angle(rng.f64() * std::f64::consts::TAU), 0.0) * metres;
        (on_mainland(from) && on_mainland(to) && keep(from, to))
            .then(|| (from, terrain.snap(terrain.on_ground(to))))
    };
    std::iter::repeat_with(pair).flatten().take(200).collect()
}

fn ways(criterion: &mut Criterion) {
    let hexagons = Layout::Hexagonal(Stagger { axis: Axis::Y, index: Parity::Odd });
    let grounds = [
        ("squares", town(Layout::Square, 2048)),
        ("hexagons", town(hexagons, 2048)),
        ("storeys", keep()),
    ];
    for (name, terrain) in &grounds {
        let mut clear =
            pairs(terrain, 12.0, |from, to| terrain.is_clear(from, to)).into_iter().cycle();
        criterion.bench_function(&format!("sweep/{name}/12 m"), |bencher| {
            bencher.iter(|| clear.next().map(|(from, to)| terrain.is_clear(black_box(from), to)))
        });
        for metres in [30.0, 1000.0].into_iter().filter(|&metres| metres < terrain.grid().size().x)
        {
            let mut trips =
                pairs(terrain, metres, |from, to| !terrain.is_clear(from, to)).into_iter().cycle();
            criterion.bench_function(&format!("path/{name}/{metres} m"), |bencher| {
                bencher.iter(|| {
                    trips.next().map(|(from, to)| {
                        terrain.path(from, to, PathOptions::new(Passage::Walk)).unwrap()
                    })
                })
            });
        }
    }
}

struct Nobody;

impl Output for Nobody {
    fn send(&mut self, _: ClientId, _: &[u8]) {}
    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

/// The ticks of a scene in which every unit is sent a kilometre at the same moment.
fn rush() {
    let terrain = Arc::new(town(Layout::Square, 2048));
    let mut scene = Scene::new(Settings::new("town"), Arc::clone(&terrain)).unwrap();
    scene.advance(50);
    for (from, to) in pairs(&terrain, 1000.0, |_, _| true) {
        let spawn = Spawn { position: Some(from.into()), ..Spawn::default() };
        let unit = scene.try_execute(&Command::new(spawn)).unwrap().unit;
        scene
            .try_execute(&Command::on(unit, MoveTo { goal: Some(to.into()), ..MoveTo::default() }))
            .unwrap();
    }
    let mut ticks: Vec<Duration> = (2..202)
        .map(|tick| {
            let started = Instant::now();
            scene.advance(50 * tick);
            scene.publish(&mut Nobody);
            started.elapsed()
        })
        .collect();
    ticks.sort();
    println!(
        "rush: of 200 ticks, the median took {:.2?} and the longest {:.2?}",
        ticks[100], ticks[199]
    );
}

fn main() {
    let mut criterion =
        Criterion::default().measurement_time(Duration::from_secs(3)).configure_from_args();
    loading(&mut criterion);
    ways(&mut criterion);
    rush();
    criterion.final_summary();
}
