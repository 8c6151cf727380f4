use glam::DVec3;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::proto::Gait;
use crate::terrain::Passage;
use crate::terrain::{Surface, ground_distance};
use crate::testing::{at, drawn, field, scattered};

fn motion(route: Route, ground: Ground) -> Motion {
    let gait_state = GaitState::placed(ground.terrain.surface_at(route.start()));
    Motion::new(Plan::new(route, gait_state), 1.0, 0, ground)
}

/// Each new gait on a straight walk along a strip of cells, and the x at which it begins.
fn gaits(strip: &str, prepare: impl FnOnce(&mut GaitState, &Rules)) -> Vec<(Gait, f64)> {
    let (terrain, rules) = (drawn(&[strip]), Rules { sprint_distance: 4.0, ..Rules::default() });
    let ground = Ground { terrain: &terrain, rules: &rules };
    let route = Route::new(at(0.0, 0.5), [at(strip.len() as f64 - 0.01, 0.5)]);
    let mut gait_state = GaitState::placed(Surface::DRY);
    prepare(&mut gait_state, &rules);
    let (mut changes, mut from) = (Vec::new(), 0.0);
    loop {
        from = gait_state.walk(&route, from, route.length(), ground);
        if from == route.length() {
            return changes;
        }
        changes.push((gait_state.gait(), (from * 100.0).round() / 100.0));
    }
}

#[test]
fn swimming_starts_in_deep_water_and_ends_on_dry_land() {
    let expected =
        [(Gait::Sprint, 4.0), (Gait::Swim, 7.0), (Gait::Run, 10.0), (Gait::Sprint, 14.0)];
    assert_eq!(gaits(".....,,~,,.....", |_, _| ()), expected);
}

#[test]
fn a_town_ends_a_sprint_and_its_run_up() {
    assert_eq!(
        gaits(".....tt......", |_, _| ()),
        [(Gait::Sprint, 4.0), (Gait::Run, 5.0), (Gait::Sprint, 11.0)]
    );
}

#[test]
fn a_sprint_does_not_start_in_the_shallows() {
    assert_eq!(gaits("..,,,,..", |_, _| ()), [(Gait::Sprint, 6.0)]);
}

#[test]
fn a_short_trip_or_a_slow_walk_never_sprints() {
    assert_eq!(
        gaits("..........", |gait_state, rules| gait_state.set_off(Some(29.0), false, rules)),
        []
    );
    assert_eq!(gaits("..........", |gait_state, rules| gait_state.set_off(None, true, rules)), []);
    assert_eq!(
        gaits("..........", |gait_state, rules| gait_state.set_off(Some(30.0), false, rules)),
        [(Gait::Sprint, 4.0)]
    );
}

#[test]
fn a_jump_clears_water_only_as_far_as_it_can_carry() {
    assert_eq!(
        gaits(".~~~~~~~~~~~~~~~", |gait_state, rules| gait_state.take_off(0.0, 1.0, 0, rules)),
        [(Gait::Swim, 12.0)]
    );
}

#[test]
fn negative_and_repeated_points_are_ordinary() {
    let route =
        Route::new(at(-3.0, -4.0), [at(-3.0, -4.0), at(0.0, 0.0), at(0.0, 0.0), at(0.0, -5.0)]);
    assert_eq!(route.length(), 10.0);
    assert_eq!(
        [-1.0, 2.5, 7.0, 99.0].map(|d| route.position(d)),
        [at(-3.0, -4.0), at(-1.5, -2.0), at(0.0, -2.0), at(0.0, -5.0)]
    );
}

#[test]
fn a_route_is_cut_to_the_limits() {
    let (terrain, rules) = (field(5000), Rules::default());
    let ground = Ground { terrain: &terrain, rules: &rules };
    let steps = |count| (1..count).map(|step| at(f64::from(step), 0.0));
    assert_eq!(
        Route::lay(DVec3::ZERO, steps(64), Passages::all(Passage::Walk), ground),
        (Route::new(DVec3::ZERO, steps(64)), true)
    );
    assert_eq!(
        Route::lay(DVec3::ZERO, steps(65), Passages::all(Passage::Walk), ground),
        (Route::new(DVec3::ZERO, steps(64)), false)
    );
    let (route, whole) =
        Route::lay(DVec3::ZERO, [at(2e7, 0.0)], Passages::all(Passage::Walk), ground);
    assert_eq!((route.end(), whole), (at(2000.0, 0.0), false));
}

#[test]
fn the_earliest_pass_of_a_route_that_doubles_back_counts() {
    let (terrain, rules) = (field(100), Rules::default());
    let ground = Ground { terrain: &terrain, rules: &rules };
    let route = Route::new(at(10.0, 10.0), [at(30.0, 10.0), at(10.0, 10.5)]);
    let length = |settled, claim| {
        Way::find(&route, settled..settled, (claim, false), Passages::all(Passage::Walk), ground)
            .map(|way| (way.along + way.tail.length()).round())
    };
    assert_eq!(length(0.0, at(14.0, 10.4)), Ok(4.0));
    assert_eq!(length(8.0, at(14.0, 10.4)), Ok(36.0));
    assert_eq!(length(0.0, at(14.0, 8.0)), Err(Miss::TooFar(2.0)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn position_does_not_depend_on_how_often_anyone_looks(
        seed: u64,
        points in prop::collection::vec((0..1200, 0..1200), 1..12),
        period in 1..700usize,
    ) {
        let (terrain, rules) = (scattered(&mut fastrand::Rng::with_seed(seed), 12), Rules { sprint_distance: 2.0, ..Rules::default() });
        let ground = Ground { terrain: &terrain, rules: &rules };
        let route = Route::new(at(6.0, 6.0), points.iter().map(|&(x, z)| at(f64::from(x) / 100.0, f64::from(z) / 100.0)));
        let mut watched = motion(route.clone(), ground);
        let mut last = (0, route.start());
        for now in (0..8000).step_by(period) {
            watched.catch_up(now, ground, |_| ());
            let mut fresh = motion(route.clone(), ground);
            fresh.catch_up(now, ground, |_| ());
            prop_assert_eq!(watched.position(now), fresh.position(now));
            prop_assert!(ground_distance(last.1, watched.position(now)) <= 0.009 * (now - last.0) as f64 + 1e-9);
            // The time that the referee charges for that distance equals the time that it took.
            if watched.is_moving() {
                let cost = GaitState::placed(terrain.surface_at(route.start())).cover(&route, 0.0, watched.distance(now), ground);
                prop_assert!((cost.seconds - now as f64 / 1000.0).abs() < 1e-4);
            }
            last = (now, watched.position(now));
        }
    }
}

#[test]
fn a_route_that_a_bend_has_made_too_long_ends_where_it_is() {
    let (terrain, rules) = (
        drawn(&["...........", ".....#....."]),
        Rules { max_route_length: 10.0, ..Rules::default() },
    );
    let (ground, end) = (Ground { terrain: &terrain, rules: &rules }, at(10.5, 1.05));
    let (route, _) = Route::lay(at(0.5, 1.05), [end, end], Passages::all(Passage::Walk), ground);
    assert_eq!(route.end(), end);
}
