//! The time rule against stalls, slows and speeders.

use waystride::proto::client_frame::Request;
use waystride::proto::correction::Reason;
use waystride::proto::{Goodbye, Move};
use waystride::scene::{Login, Occurrence, Validation};
use waystride::terrain::Surface;

use crate::commands::Commands;
use crate::runner::Runner;
use crate::world::{World, assert_near, at, field, no_sprint, painted, when};

fn catch_ups(world: &World) -> Vec<f64> {
    world
        .occurrences
        .iter()
        .filter_map(|occurrence| {
            if let Occurrence::CatchUp { metres, .. } = occurrence { Some(*metres) } else { None }
        })
        .collect()
}

#[test]
fn a_short_stall_costs_nothing_and_a_long_one_a_single_correction() {
    for (stall_ms, most) in [(1000, 0), (1900, 0), (10_000, 1)] {
        let mut world = World::plain();
        let mut runner = Runner::join(&mut world, at(10.0, 10.0), 50);
        runner.run(&mut world, 3000);
        runner.stalled_until_ms = world.now_ms + stall_ms;
        runner.run(&mut world, stall_ms + 5000);
        assert!(world.clients[runner.client].reasons().len() <= most, "{stall_ms} ms");
        assert_near(world.place(runner.client), runner.here, 1.0);
        assert!(runner.here.x > 60.0, "play did not go on");
    }
}

#[test]
fn a_large_catch_up_is_reported_and_a_small_one_is_not() {
    for (stall_ms, reported) in [(500, 0), (1500, 1)] {
        let mut world = World::plain();
        let mut runner = Runner::join(&mut world, at(10.0, 10.0), 0);
        runner.run(&mut world, 1000);
        runner.stalled_until_ms = world.now_ms + stall_ms;
        runner.run(&mut world, 4000);
        assert_eq!(catch_ups(&world).len(), reported);
        assert!(catch_ups(&world).iter().all(|metres| (metres - 9.0).abs() < 0.5));
    }
}

#[test]
fn a_server_pause_is_not_held_against_a_client() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    world.go(client, &[at(10.0, 10.0), at(200.0, 10.0)]);
    world.run(1000);
    // It turned at once, and ran on for the eight seconds that the server hung.
    world.now_ms += 8000;
    (0..32)
        .map(|step| at(16.0, 10.0 + 1.5 * f64::from(step)))
        .for_each(|here| world.go(client, &[here, here + at(0.0, 12.0)]));
    world.run(1000);
    assert_eq!((world.clients[client].reasons(), catch_ups(&world)), (vec![], vec![]));
    assert_near(world.place(client), at(16.0, 62.2), 0.01);
}

#[test]
fn moves_in_flight_do_not_undo_a_teleport() {
    for distance in [3.0, 500.0] {
        let mut world = World::plain();
        let mut runner = Runner::join(&mut world, at(10.0, 10.0), 150);
        runner.run(&mut world, 2000);
        let (unit, to) =
            (world.hero(runner.client), world.place(runner.client) + at(0.0, distance));
        world.tick_with(|scene| scene.teleport(unit, to)).unwrap();
        for _ in 0..40 {
            runner.run(&mut world, 50);
            assert_eq!(world.place(runner.client).z, to.z);
        }
        assert!(world.place(runner.client).x > to.x + 9.0);
        assert_eq!(
            (world.clients[runner.client].reasons(), world.occurrences),
            (vec![Reason::Teleport], vec![])
        );
    }
}

/// Runs through twenty slows of three seconds, and returns the corrections and the metres gained.
fn through_slows(multiplier: f64, own_speed: Option<f64>, stall_ms: u64) -> (usize, f64) {
    let mut world = World::plain();
    let mut runner = Runner::join(&mut world, at(10.0, 10.0), 150);
    runner.own_speed = own_speed;
    let (unit, mut fair) = (world.hero(runner.client), 10.0);
    for (multiplier, span_ms) in [(1.0, 7000), (multiplier, 3000)].into_iter().cycle().take(41) {
        world.tick_with(|scene| scene.set_speed(unit, multiplier)).unwrap();
        if multiplier < 1.0 {
            runner.stalled_until_ms = world.now_ms + stall_ms;
        }
        runner.run(&mut world, span_ms);
        fair += 6.0 * multiplier * (span_ms + 50) as f64 / 1000.0;
    }
    (world.clients[runner.client].reasons().len(), world.place(runner.client).x - fair)
}

#[test]
fn a_client_that_hears_late_of_a_slow_is_not_corrected_and_gains_nothing() {
    for multiplier in [0.5, 0.0] {
        for stall_ms in [0, 1500] {
            let (corrections, gained) = through_slows(multiplier, None, stall_ms);
            assert!(
                corrections == 0 && gained < 10.0,
                "x{multiplier}, {stall_ms} ms: {corrections}, {gained} m"
            );
        }
    }
}

#[test]
fn a_client_that_ignores_slows_gains_nothing_lasting() {
    for multiplier in [0.5, 0.0] {
        // Unchecked, it would be 180 or 360 m ahead.
        let (corrections, gained) = through_slows(multiplier, Some(6.0), 0);
        assert!(corrections > 0 && gained < 30.0, "x{multiplier}: {corrections}, {gained} m");
    }
}

#[test]
fn a_minute_of_standing_buys_one_max_lag() {
    let mut world = World::plain();
    let mut runner = Runner::join(&mut world, at(10.0, 10.0), 0);
    world.run(60_000);
    runner.own_speed = Some(30.0);
    let mut best: f64 = 0.0;
    for tick in 0..400 {
        runner.run(&mut world, 50);
        best = best.max(world.place(runner.client).x - 10.0 - 0.3 * f64::from(tick));
    }
    // Twelve metres of credit, three of overdraft, and the allowance for clocks.
    assert!((12.0..15.7).contains(&best), "{best} m");
    assert!(
        world.clients[runner.client]
            .corrections()
            .iter()
            .any(|it| it.reason() == Reason::TooFast && it.freeze_ms > 300)
    );
}

#[test]
fn sidling_off_the_route_adds_up_to_a_freeze_unless_it_is_slow() {
    for (pause_ms, reasons) in [(250, vec![Reason::Drift]), (3000, vec![])] {
        let mut world = World::plain();
        let client = world.join(at(10.0, 10.0));
        for step in 1..=3 {
            world.run(pause_ms);
            world.stop(client, at(10.0, 10.0 + 1.4 * f64::from(step)));
        }
        world.tick();
        assert_eq!(world.clients[client].reasons(), reasons);
        assert!(
            world.clients[client]
                .corrections()
                .iter()
                .all(|it| it.freeze_ms > 600 && it.detail.contains("add up to 3.86 m"))
        );
    }
}

#[test]
fn debt_survives_a_resume_and_a_new_login() {
    for relogin in [false, true] {
        let mut world = World::plain();
        let login = |x| Login::player("ada", "").at(at(x, 10.0));
        let mut client = world.connect(login(10.0));
        world.tick();
        // Each connection opens with a leap that a clean account just allows.
        for _ in 0..100 {
            let here = world.place(client);
            world.go(client, &[here, here + at(9.0, 0.0)]);
            world.stop(client, here + at(2.9, 0.0));
            world.tick();
            if relogin {
                let x = world.place(client).x;
                world.send(client, Request::Goodbye(Goodbye {}));
                client = world.connect(login(x));
                world.tick();
            } else {
                client = world.resume(client);
            }
        }
        // Ten seconds are 60 m, and a clean slate each time would give 290.
        assert!(world.place(client).x - 10.0 < 66.0, "relogin {relogin}: {}", world.place(client));
        assert_eq!(world.scene.unit_count(), 1);
    }
}

#[test]
fn observing_reports_what_enforcing_would_correct_and_changes_nothing() {
    for (validation, expected) in
        [(Validation::Observe, vec![Reason::Blocked, Reason::TooFar]), (Validation::Off, vec![])]
    {
        let mut settings = no_sprint();
        settings.validation = validation;
        let mut world =
            World::new(settings, painted(99, |col, _| when(col == 20, Surface::BLOCKED)));
        let client = world.join(at(18.0, 5.0));
        world.go(client, &[at(18.0, 5.0), at(21.2, 5.0)]);
        world.run(1000);
        assert_eq!(world.place(client), at(21.2, 5.0));
        for (claim, place) in [(at(21.2, 5.0), at(21.2, 5.0)), (at(2e7, 5.0), at(98.99, 5.0))] {
            world.stop(client, claim);
            world.tick();
            assert_eq!(world.place(client), place);
        }
        let reported = world.occurrences.iter().filter_map(|occurrence| match occurrence {
            Occurrence::Violation { reason, enforced: false, .. } => Some(*reason),
            _ => None,
        });
        assert_eq!(
            (reported.collect::<Vec<_>>(), world.clients[client].reasons()),
            (expected, vec![])
        );
    }
}

#[test]
fn a_speeder_is_not_slowed_where_the_scene_only_observes() {
    let mut settings = no_sprint();
    settings.validation = Validation::Observe;
    let mut world = World::new(settings, field(5000));
    let mut runner = Runner::join(&mut world, at(10.0, 10.0), 0);
    runner.own_speed = Some(9.0);
    runner.run(&mut world, 30_000);
    assert_near(world.place(runner.client), runner.here, 0.5);
    assert!(
        world.clients[runner.client]
            .motions(world.hero(runner.client))
            .iter()
            .all(|motion| motion.speed == 600)
    );
    assert!(world.occurrences.iter().any(|occurrence| matches!(
        occurrence,
        Occurrence::Violation { reason: Reason::TooFast, .. }
    )));
}

#[test]
fn walking_slowly_saves_up_no_leap() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    world.send(
        client,
        Request::Move(Move {
            speed: Some(10),
            ..world.a_move(client, &[at(10.0, 10.0), at(900.0, 10.0)])
        }),
    );
    world.run(60_000);
    world.stop(client, at(60.0, 10.0));
    world.tick();
    assert_eq!(world.clients[client].reasons(), [Reason::TooFast]);
}

#[test]
fn a_haste_cannot_be_parked_for_a_later_burst() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    let unit = world.hero(client);
    world.send(
        client,
        Request::Move(Move {
            speed: Some(0),
            ..world.a_move(client, &[at(10.0, 10.0), at(900.0, 10.0)])
        }),
    );
    [5.0, 1.0]
        .into_iter()
        .for_each(|multiplier| world.tick_with(|scene| scene.set_speed(unit, multiplier)).unwrap());
    world.run(60_000);
    world.stop(client, at(25.5, 10.0));
    world.tick();
    assert_eq!(world.clients[client].reasons(), [Reason::TooFast]);
}

#[test]
fn a_client_that_resumes_in_a_freeze_is_told_what_is_left_of_it() {
    let mut world = World::plain();
    let old = world.join(at(10.0, 10.0));
    world.run(2000);
    (1..=3).for_each(|step| world.stop(old, at(10.0, 10.0 + 1.4 * f64::from(step))));
    world.tick();
    let (new, here) = (world.resume(old), world.place(old));
    assert_eq!(
        world.clients[new].corrections()[0].freeze_ms,
        world.clients[old].corrections()[0].freeze_ms - 50
    );
    world.run(700);
    world.go(new, &[here, here + at(2.0, 0.0)]);
    world.run(1000);
    assert_eq!(
        (world.place(new), world.clients[new].corrections().len()),
        (here + at(2.0, 0.0), 1)
    );
}
