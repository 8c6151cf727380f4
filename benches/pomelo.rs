//! Tower upkeep beside pomelo-aoi's, in turns, on one trace. It needs Node.js and npm.

mod support;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use support::{Crowd, Upkeep};

const WATCHERS: usize = 50_000;
const SIDE: f64 = 2000.0;
/// The width of our towers at a view range of 50 m.
const TOWER: f64 = 54.0;
/// The first ticks are not timed: they let the crowd get going and the JIT warm up.
const WARM_UP: usize = 60;
const TIMED: usize = 100;
const ROUNDS: usize = 5;

/// Milliseconds a tick, and ids listed a tick.
type Figures = (f64, f64);

fn main() {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers");
    let installed = Command::new("npm").args(["ci", "--silent"]).current_dir(&peers).status();
    assert!(installed.expect("this benchmark needs npm").success());

    let mut crowd = Crowd::new(WATCHERS, SIDE);
    let mut trace = vec![crowd.positions.clone()];
    for _ in 0..WARM_UP + TIMED {
        crowd.step(|_, _, _| ());
        trace.push(crowd.positions.clone());
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = BufWriter::new(&file);
    for coordinate in trace.iter().flatten().flat_map(|position| position.to_array()) {
        writer.write_all(&coordinate.to_ne_bytes()).unwrap();
    }
    writer.flush().unwrap();

    println!("{WATCHERS} moving watchers on {SIDE} x {SIDE} m: ms a tick (ids listed a tick)");
    let mut ratios: Vec<f64> = (0..ROUNDS)
        .map(|_| {
            let (ours, theirs) = (waystride(&trace), pomelo(&peers, file.path()));
            println!(
                "waystride {:.3} ({:.0})   pomelo-aoi {:.2} ({:.0})",
                ours.0, ours.1, theirs.0, theirs.1
            );
            theirs.0 / ours.0
        })
        .collect();
    ratios.sort_by(f64::total_cmp);
    println!(
        "pomelo-aoi takes {:.0} times as long (from {:.0} to {:.0})",
        ratios[ROUNDS / 2],
        ratios[0],
        ratios[ROUNDS - 1]
    );
}

fn waystride(trace: &[Vec<waystride::glam::DVec2>]) -> Figures {
    let mut upkeep = Upkeep::new(&Crowd::new(WATCHERS, SIDE));
    trace[1..=WARM_UP].iter().for_each(|positions| _ = upkeep.tick(positions));
    let started = Instant::now();
    let listed: usize = trace[WARM_UP + 1..].iter().map(|positions| upkeep.tick(positions)).sum();
    (started.elapsed().as_secs_f64() * 1000.0 / TIMED as f64, listed as f64 / TIMED as f64)
}

fn pomelo(peers: &Path, trace: &Path) -> Figures {
    let numbers = [WATCHERS as f64, SIDE, TOWER, WARM_UP as f64].map(|number| number.to_string());
    let output = Command::new("node")
        .arg(peers.join("pomelo.mjs"))
        .arg(trace)
        .args(numbers)
        .output()
        .expect("this benchmark needs Node.js");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
