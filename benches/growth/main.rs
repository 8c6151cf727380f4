//! What each command and request costs in a scene, and in one of ten times the size. docs/performance.md has the result.

mod actions;
mod town;

use std::time::Instant;

use actions::{COMMANDS, Case, REQUESTS, Step, play};
use town::Town;

/// The blocks along one side of each town. The second has ten times as many in all.
const SIZES: [i32; 2] = [19, 60];
const ROUNDS: usize = 60;
const MOST_GROWTH: f64 = 2.0;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let mut towns = SIZES.map(Town::new);
    let [small, large] =
        towns.each_ref().map(|town| (town.scene.unit_count(), town.scene.player_count()));
    println!("(units, players): {small:?} and {large:?}");
    println!("{:32}{:>10}{:>10}{:>8}{:>8}{:>8}", "", "µs", "µs", "growth", "steps", "steps");
    let nothing: Case = ("an empty tick", |_| Step::Nothing);
    let mut worst = (0.0, "");
    for &case in [&nothing].into_iter().chain(COMMANDS).chain(REQUESTS) {
        let (mut times, mut steps) = ([Vec::new(), Vec::new()], [0; 2]);
        for _ in 0..ROUNDS {
            for (index, town) in towns.iter_mut().enumerate() {
                play(town, case, |step| {
                    // A tick of the larger town pushes more out of the caches, so each step starts with none.
                    evict_caches();
                    let started = Instant::now();
                    steps[index] += waystride::work::measure(step).1;
                    times[index].push(started.elapsed().as_secs_f64() * 1e6);
                });
            }
        }
        let ([small, large], [few, many]) =
            (times.map(median), steps.map(|sum| sum / ROUNDS as u64));
        println!("{:32}{small:10.1}{large:10.1}{:8.2}{few:8}{many:8}", case.0, large / small);
        if large / small > worst.0 {
            worst = (large / small, case.0);
        }
    }
    assert!(towns.iter().all(|town| town.listener.corrections == 0), "a request was refused");
    println!("the most growth is {:.2}, of {}", worst.0, worst.1);
    assert!(worst.0 <= MOST_GROWTH);
}

/// Reads more than a processor's last cache holds, which is 32 MiB for the one in the manual.
fn evict_caches() {
    thread_local!(static BALLAST: Vec<u8> = vec![1; 128 << 20]);
    BALLAST.with(|bytes| {
        std::hint::black_box(bytes.iter().step_by(64).map(|&it| u64::from(it)).sum::<u64>())
    });
}
