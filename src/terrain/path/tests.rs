use glam::DVec2;

use super::*;
use crate::grid::{Cell, Grid};
use crate::terrain::{Body, Surface, lift};
use crate::testing::{at, drawn, field, layouts, walled};

fn walk(terrain: &Terrain, from: DVec3, to: DVec3) -> Result<Path, PathError> {
    terrain.path(from, to, PathOptions::new(Passage::Walk))
}

/// The steps that a search takes, and its answer.
fn effort(terrain: &Terrain, to: DVec3, options: PathOptions) -> (i64, Result<Path, PathError>) {
    let mut steps = 1 << 40;
    let answer = Search::new(terrain, at(0.5, 0.5), to, options).unwrap().run(terrain, &mut steps);
    ((1 << 40) - steps, answer.unwrap())
}

#[test]
fn a_path_turns_only_where_it_must() {
    let terrain = drawn(&["......", "..#...", "..#...", "..#..."]);
    assert_eq!(walk(&terrain, at(0.2, 0.3), at(5.7, 0.9)).unwrap().points.len(), 2);
    let around = walk(&terrain, at(0.5, 3.5), at(4.5, 3.5)).unwrap();
    assert!(around.points.len() == 4 && around.length < 8.33, "{around:?}");
    assert_eq!(walk(&terrain, at(0.5, 3.5), at(0.5, 3.5)).unwrap().length, 0.0);
}

#[test]
fn a_path_never_slips_between_corners_and_says_why_there_is_none() {
    let terrain = drawn(&[".#", "#."]);
    let errors = [at(1.5, 1.5), at(1.5, 0.5), at(9.0, 0.5), DVec3::NAN]
        .map(|to| walk(&terrain, at(0.5, 0.5), to).unwrap_err());
    assert_eq!(errors, [PathError::Unreachable, PathError::Goal, PathError::Goal, PathError::Goal]);
    assert_eq!(walk(&terrain, at(1.5, 0.5), at(0.5, 0.5)), Err(PathError::Start));
}

#[test]
fn a_path_takes_a_near_bridge_and_swims_past_a_far_one() {
    let mut rows = vec!["..~~~~.."; 12];
    rows[0] = "........";
    let swims = |z| {
        let path = walk(&drawn(&rows), at(0.5, z), at(7.5, z)).unwrap();
        path.points.iter().all(|point| point.z > 1.0)
    };
    assert_eq!([swims(2.5), swims(11.5)], [false, true]);
}

#[test]
fn a_ledge_is_one_way_and_a_flight_goes_over_it() {
    let terrain = Terrain::open(Grid::new(3, 1, 1.0).unwrap());
    let terrain = terrain.with_heights(vec![0, 900, 0], Body::default()).unwrap();
    let (low, high) = (at(0.5, 0.5), DVec3::new(1.5, 9.0, 0.5));
    let found = |from, to, passage| terrain.path(from, to, PathOptions::new(passage)).is_ok();
    assert!(!found(high, low, Passage::Walk) && found(high, low, Passage::Drop));
    assert!(!found(low, high, Passage::Drop));
    let flight = terrain.path(low, at(2.5, 0.5), PathOptions::new(Passage::Fly)).unwrap();
    assert!(flight.length > 17.0 && flight.points.iter().any(|point| point.y == 9.0), "{flight:?}");
}

#[test]
fn a_goal_that_obstacles_shut_in_is_given_up_without_searching_the_map() {
    let mut terrain = field(10_000);
    let goal = Cell { col: 5000, row: 5000 };
    let ring = terrain.grid.within(goal, 4).filter(|&cell| terrain.grid.distance(cell, goal) == 4);
    let spans: Vec<_> = ring.flat_map(|cell| terrain.floors(cell)).map(|floor| floor.id).collect();
    terrain.close(spans);
    let (steps, answer) = effort(&terrain, at(5000.5, 5000.5), PathOptions::new(Passage::Walk));
    assert!(answer == Err(PathError::Unreachable) && steps < 1500, "{answer:?} in {steps} steps");
}

#[test]
fn a_search_stops_at_its_limit_and_gives_the_same_path_in_any_steps() {
    let cells = (0..40_000)
        .map(|id| if id % 200 == 100 && id < 39_800 { Surface::BLOCKED } else { Surface::DRY });
    let terrain = Terrain::new(Grid::new(200, 200, 1.0).unwrap(), cells.collect()).unwrap();
    let (goal, options) = (at(199.5, 0.5), PathOptions::new(Passage::Walk));
    let (steps, answer) = effort(&terrain, goal, PathOptions { max_spans: 500, ..options });
    assert!(answer == Err(PathError::TooFar) && steps < 1000, "{answer:?} in {steps} steps");

    let mut search = Search::new(&terrain, at(0.5, 0.5), goal, options).unwrap();
    let piecemeal = std::iter::repeat_with(|| search.run(&terrain, &mut 7)).flatten().next();
    assert_eq!(piecemeal, Some(Ok(walk(&terrain, at(0.5, 0.5), goal).unwrap())));
}

/// The length of the shortest way across cell edges, found by a simple flood fill.
fn flood(terrain: &Terrain, from: Cell, to: Cell) -> Option<f64> {
    let (mut seen, mut front) = (std::collections::HashSet::from([from]), vec![from]);
    for steps in 0.. {
        if front.is_empty() || front.contains(&to) {
            return front.contains(&to).then_some(f64::from(steps));
        }
        let next = front.iter().flat_map(|&cell| terrain.grid.edge_neighbours(cell));
        front = next
            .filter(|&cell| !terrain.surface(cell).has(Surface::BLOCKED) && seen.insert(cell))
            .collect();
    }
    None
}

#[test]
fn a_path_is_found_just_when_a_flood_gets_there_and_is_no_longer() {
    let (mut rng, mut found, mut refused) = (fastrand::Rng::with_seed(3), 0, 0);
    for layout in layouts() {
        let terrain = walled(layout, |_, _| rng.u32(..100) < 35);
        let open: Vec<Cell> = terrain
            .grid
            .cells()
            .filter(|&cell| !terrain.surface(cell).has(Surface::BLOCKED))
            .collect();
        for _ in 0..200 {
            let [from, to] = [0; 2].map(|_| open[rng.usize(..open.len())]);
            let ends: [DVec2; 2] = [from, to].map(|cell| terrain.grid.centre(cell));
            match (
                walk(&terrain, lift(ends[0], 0.0), lift(ends[1], 0.0)),
                flood(&terrain, from, to),
            ) {
                (Ok(path), Some(length)) => {
                    assert!(
                        path.length <= length * 1.01 + 0.05,
                        "{layout:?}: {path:?}, not {length}"
                    );
                    assert!(path.points.windows(2).all(|leg| terrain.is_clear(leg[0], leg[1])));
                    found += 1;
                }
                (Err(PathError::Unreachable), None) => refused += 1,
                other => panic!("{layout:?}: {from:?} to {to:?} gave {other:?}"),
            }
        }
    }
    assert!(found > 500 && refused > 200, "{found} found, {refused} refused");
}
