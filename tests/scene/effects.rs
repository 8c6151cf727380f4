//! What game logic does to a unit.

use waystride::glam::{DVec2, DVec3};
use waystride::proto::Move;
use waystride::proto::client_frame::Request;
use waystride::proto::correction::Reason;
use waystride::proto::jump::Phase;
use waystride::proto::scene_event::Kind;
use waystride::proto::unit_control::Mode;
use waystride::proto::unit_motion::Cause;
use waystride::scene::{CommandError, Occurrence, UnitId, Validation};
use waystride::terrain::Surface;

use crate::commands::Commands;
use crate::runner::Runner;
use crate::world::{World, assert_near, at, field, no_sprint, painted, when};

fn corner() -> World {
    World::new(no_sprint(), painted(60, |col, row| when(col == 30 || row == 30, Surface::BLOCKED)))
}

fn try_everything(world: &mut World, client: usize) {
    let (here, there) = (world.place(client), world.place(client) + at(1.0, 0.0));
    world.go(client, &[here, there]);
    world.steer(client, here, 90, 1000);
    world.stop(client, there);
    for phase in [Phase::Start, Phase::Redirect, Phase::Land] {
        world.jump(client, phase, &[here, there]);
    }
}

#[test]
fn no_request_moves_a_unit_that_is_rooted_or_frozen() {
    for rooted in [true, false] {
        let mut world = World::plain();
        let client = world.join(at(10.0, 10.0));
        let unit = world.hero(client);
        if rooted {
            world.tick_with(|scene| scene.set_rooted(unit, true)).unwrap();
        } else {
            world.run(2000);
            (1..=3).for_each(|step| world.stop(client, at(10.0, 10.0 + 1.4 * f64::from(step))));
            world.tick();
        }
        let (here, heard) = (world.place(client), world.clients[client].events.len());
        try_everything(&mut world, client);
        world.run(1000);
        assert_eq!((world.place(client), world.clients[client].events.len()), (here, heard));

        world.tick_with(|scene| scene.set_rooted(unit, false)).unwrap();
        world.go(client, &[here, here + at(2.0, 0.0)]);
        world.run(500);
        assert_eq!(world.place(client), here + at(2.0, 0.0));
        assert_eq!(
            world.clients[client].modes(unit),
            if rooted { vec![Mode::Server, Mode::Client] } else { vec![] }
        );
    }
}

#[test]
fn a_knock_back_into_a_corner_stops_at_the_wall_and_is_no_violation() {
    let mut world = corner();
    let mut runner = Runner::join(&mut world, at(20.0, 26.0), 150);
    runner.run(&mut world, 1000);
    let unit = world.hero(runner.client);
    world.tick_with(|scene| {
        let aim = at(30.0, 30.0) - scene.position(unit).unwrap();
        scene.knock_back(unit, DVec2::new(aim.x, aim.z), 50.0, 20.0).unwrap();
    });
    let forced = world.clients[runner.client].motions(unit).pop().unwrap().clone();
    assert_eq!((forced.cause(), forced.speed, forced.rotation), (Cause::Forced, 2000, Some(90)));
    runner.run(&mut world, 450);
    assert_near(world.place(runner.client), at(29.99, 29.99), 0.1);
    assert_eq!(world.clients[runner.client].modes(unit), [Mode::Server, Mode::Client]);
    assert_eq!((world.clients[runner.client].reasons(), world.occurrences), (vec![], vec![]));
}

#[test]
fn a_pull_ends_at_its_target_or_a_wall_whatever_the_multiplier() {
    for (to, end) in [
        (at(20.0, 10.0), at(20.0, 10.0)),
        (at(50.0, 10.5), at(29.99, 10.25)),
        (at(10.0, 10.0), at(10.0, 10.0)),
    ] {
        let mut world = corner();
        let unit = world.tick_with(|scene| scene.spawn("boar", at(10.0, 10.0))).unwrap();
        world
            .tick_with(|scene| scene.set_speed(unit, 0.0).and(scene.pull(unit, to, 20.0)))
            .unwrap();
        world.run(1050);
        assert_eq!(world.scene.position(unit), Some(end));
    }
}

#[test]
fn neither_a_reconnect_nor_a_root_cuts_a_knock_back_short() {
    let mut world = World::plain();
    let old = world.join(at(10.0, 10.0));
    let unit = world.hero(old);
    world.tick_with(|scene| scene.knock_back(unit, DVec2::X, 10.0, 10.0)).unwrap();
    let new = world.resume(old);
    world.tick_with(|scene| scene.set_rooted(unit, true)).unwrap();
    world.run(2000);
    assert_eq!(
        (world.place(new), world.clients[new].modes(unit)),
        (at(20.0, 10.0), vec![Mode::Server])
    );
}

fn dash(world: &mut World, client: usize, x: f64) {
    let grant = world.clients[client]
        .events
        .iter()
        .rev()
        .find_map(|event| if let Kind::Dash(it) = event { Some(it.id) } else { None });
    let here = world.place(client);
    world.send(
        client,
        Request::Move(Move {
            dash: grant.unwrap_or(1),
            ..world.a_move(client, &[here, here.with_x(x)])
        }),
    );
}

#[test]
fn a_granted_dash_is_fast_for_its_distance_and_works_once() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    let unit = world.hero(client);
    world.tick_with(|scene| scene.grant_dash(unit, 20.0, 40.0, 5000)).unwrap();
    dash(&mut world, client, 90.0);
    world.run(1000);
    world.stop(client, at(33.0, 10.0));
    world.tick();
    dash(&mut world, client, 90.0);
    world.tick();
    let told: Vec<_> = world.clients[client].motions(unit)[1..]
        .iter()
        .map(|it| (it.route[0], it.speed, it.cause()))
        .collect();
    assert_eq!(
        told,
        [
            (1000, 4000, Cause::Forced),
            (3000, 600, Cause::Client),
            (3300, 600, Cause::Client),
            (3300, 600, Cause::Client)
        ]
    );
    assert_eq!(world.clients[client].reasons(), []);
}

#[test]
fn a_dash_that_was_not_granted_or_has_lapsed_is_too_fast() {
    for granted in [false, true] {
        let mut world = World::plain();
        let client = world.join(at(10.0, 10.0));
        let unit = world.hero(client);
        world.tick_with(|scene| granted.then(|| scene.grant_dash(unit, 30.0, 60.0, 1000).unwrap()));
        world.run(5050);
        dash(&mut world, client, 40.0);
        world.run(500);
        world.stop(client, at(40.0, 10.0));
        world.tick();
        assert_eq!(world.clients[client].reasons(), [Reason::TooFast]);
    }
}

fn with_boulder(validation: Validation) -> (World, UnitId) {
    let mut settings = no_sprint();
    settings.validation = validation;
    let mut world = World::new(settings, field(99));
    let boulder = world.tick_with(|scene| scene.spawn("boulder", at(20.5, 10.5))).unwrap();
    (world, boulder)
}

#[test]
fn a_unit_that_walks_into_a_solid_one_is_pushed_back_and_all_are_told() {
    let (mut world, boulder) = with_boulder(Validation::Enforce);
    let (walker, watcher) = (world.join(at(10.0, 10.5)), world.join(at(10.0, 20.0)));
    world.go(walker, &[at(10.0, 10.5), at(30.0, 10.5)]);
    world.run(500);
    world.tick_with(|scene| scene.set_solid(boulder, true)).unwrap();
    world.run(5000);
    assert_eq!(
        (world.place(walker), world.seen(watcher, world.hero(walker))),
        (at(19.7, 10.5), Some(at(19.7, 10.5)))
    );
    assert_eq!(world.clients[walker].reasons(), [Reason::Occupied]);
    assert_eq!(world.occurrences, [Occurrence::PushedBack(world.hero(walker))]);

    // Nor can it spend its credit on a claim beyond.
    world.go(walker, &[at(19.7, 10.5), at(30.0, 10.5)]);
    world.stop(walker, at(24.0, 10.5));
    world.tick();
    assert_eq!((world.place(walker), world.clients[walker].reasons().len()), (at(19.7, 10.5), 2));

    world.tick_with(|scene| scene.despawn(boulder)).unwrap();
    world.go(walker, &[at(19.7, 10.5), at(30.0, 10.5)]);
    world.run(2000);
    assert_eq!(world.place(walker), at(30.0, 10.5));
}

#[test]
fn a_solid_unit_takes_its_cell_along_and_traps_nobody() {
    let (mut world, boulder) = with_boulder(Validation::Enforce);
    let walker = world.join(at(25.5, 10.5));
    world
        .tick_with(|scene| {
            scene.set_solid(boulder, true).and(scene.pull(boulder, at(25.5, 10.5), 10.0))
        })
        .unwrap();
    world.run(1000);
    world.go(walker, &[at(25.5, 10.5), at(15.0, 10.5), at(30.0, 10.5)]);
    world.run(5000);
    assert_eq!(world.place(walker), at(24.7, 10.5));
}

#[test]
fn solids_correct_nobody_in_a_scene_that_does_not_enforce() {
    let (mut world, boulder) = with_boulder(Validation::Observe);
    let walker = world.join(at(19.0, 10.5));
    world.go(walker, &[at(19.0, 10.5), at(23.0, 10.5)]);
    world.tick_with(|scene| scene.set_solid(boulder, true)).unwrap();
    world.run(1000);
    assert_eq!(world.place(walker), at(23.0, 10.5));
}

#[test]
fn a_bad_command_says_why_and_changes_nothing() {
    let mut world = corner();
    let client = world.join(at(10.0, 10.0));
    let (unit, heard, nan) = (world.hero(client), world.clients[client].events.len(), f64::NAN);
    world.tick_with(|scene| {
        assert_eq!(scene.set_speed(UnitId(99), 1.0), Err(CommandError::UnknownUnit(UnitId(99))));
        assert_eq!(scene.teleport(unit, at(30.5, 1.0)), Err(CommandError::Blocked(at(30.5, 1.0))));
        let outcomes = [
            scene.teleport(unit, DVec3::NAN),
            scene.set_speed(unit, nan),
            scene.set_speed(unit, -1.0),
            scene.knock_back(unit, DVec2::ZERO, 1.0, 1.0),
            scene.knock_back(unit, DVec2::X, nan, 1.0),
            scene.pull(unit, DVec3::NAN, 1.0),
            scene.pull(unit, at(1.0, 1.0), 0.0),
            scene.grant_dash(unit, 1.0, f64::INFINITY, 1),
            scene.grant_dash(unit, 1.0, 1.0, u64::MAX),
            scene.follow(unit, unit, 1.0),
        ];
        assert!(outcomes.iter().all(Result::is_err), "{outcomes:?}");
    });
    assert_eq!(world.clients[client].events.len(), heard);
}

#[test]
fn a_dash_begun_just_before_a_new_grant_arrived_leaves_that_grant_good() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    let unit = world.hero(client);
    world.tick_with(|scene| scene.grant_dash(unit, 10.0, 40.0, 60_000)).unwrap();
    let early = world.clients[client].epoch + 1;
    world.tick_with(|scene| scene.grant_dash(unit, 10.0, 50.0, 60_000)).unwrap();
    world.send(
        client,
        Request::Move(Move {
            dash: early,
            ..world.a_move(client, &[at(10.0, 10.0), at(20.0, 10.0)])
        }),
    );
    world.run(1000);
    dash(&mut world, client, 30.0);
    world.tick();
    let dashes = world.clients[client]
        .motions(unit)
        .into_iter()
        .filter(|motion| motion.cause() == Cause::Forced);
    assert_eq!(dashes.map(|motion| motion.speed).collect::<Vec<_>>(), [4000, 5000]);
}

#[test]
fn a_late_stop_short_of_a_solid_unit_is_not_corrected() {
    let (mut world, boulder) = with_boulder(Validation::Enforce);
    let walker = world.join(at(13.0, 10.5));
    world.go(walker, &[at(13.0, 10.5), at(30.0, 10.5)]);
    world.tick_with(|scene| scene.set_solid(boulder, true)).unwrap();
    world.run(2400);
    assert_eq!(world.seen(walker, world.hero(walker)), Some(at(19.7, 10.5)));
    world.stop(walker, at(19.0, 10.5));
    world.run(5000);
    assert_eq!((world.place(walker), world.clients[walker].reasons()), (at(19.0, 10.5), vec![]));
}
