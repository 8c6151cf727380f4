//! Steering, sprinting, swimming and jumping.

use std::sync::Arc;

use waystride::client::Pilot;
use waystride::glam::DVec3;
use waystride::proto::client_frame::Request;
use waystride::proto::correction::Reason;
use waystride::proto::jump::Phase;
use waystride::proto::unit_motion::Cause;
use waystride::proto::{Gait, Jump, Leap, Move, Stop, UnitMotion};
use waystride::scene::{Occurrence, Settings};
use waystride::terrain::Surface;

use crate::commands::Commands;
use crate::world::{World, assert_near, at, painted, when};

/// Strips across x: a wall at 90, deep water from 60 to 63 between shallows, and a town from 40.
fn strips() -> World {
    let paint = |col, row| match (col, row) {
        (90, _) => Surface::BLOCKED,
        (60..63, 0..50) => Surface::DEEP,
        (58..66, 0..50) => Surface::SHALLOW,
        (40..45, 50..) => Surface::NO_SPRINT,
        _ => Surface::DRY,
    };
    World::new(Settings::new("test"), painted(100, paint))
}

fn latest(world: &World, client: usize) -> UnitMotion {
    (*world.clients[client].motions(world.hero(client)).last().unwrap()).clone()
}

fn gaits(world: &World) -> Vec<Gait> {
    world
        .occurrences
        .iter()
        .filter_map(|occurrence| {
            if let Occurrence::GaitChanged(_, gait) = occurrence { Some(*gait) } else { None }
        })
        .collect()
}

/// A player that has just got to `here` along x, at a sprint, with its route going on.
fn sprinter(world: &mut World, here: DVec3) -> usize {
    let client = world.join(here - at(27.0, 0.0));
    world.go(client, &[here - at(27.0, 0.0), here + at(1.0, 0.0)]);
    world.run(4050);
    assert_eq!(
        (latest(world, client).gait(), world.place(client).x.round()),
        (Gait::Sprint, here.x.round())
    );
    client
}

#[test]
fn a_steer_holds_for_its_time_or_until_a_wall() {
    for (hold_ms, x) in [(0, 83.0), (1000, 86.0), (u32::MAX, 89.99)] {
        let mut world = strips();
        let client = world.join(at(80.0, 5.5));
        world.steer(client, at(80.0, 5.5), 90, hold_ms);
        world.run(12_000);
        assert_near(world.place(client), at(x, 5.5), 1e-6);
        assert_near(world.seen(client, world.hero(client)).unwrap(), at(x, 5.5), 1e-6);
    }
}

#[test]
fn a_claim_may_be_on_a_steers_ray_past_its_hold() {
    let mut world = strips();
    let client = world.join(at(10.0, 5.0));
    world.steer(client, at(10.0, 5.0), 0, 200);
    world.run(1000);
    world.stop(client, at(10.0, 11.0));
    world.tick();
    assert_eq!((world.clients[client].reasons(), world.place(client)), (vec![], at(10.0, 11.0)));
}

#[test]
fn a_haste_takes_a_steer_further() {
    let mut world = strips();
    let client = world.join(at(10.0, 5.0));
    world.steer(client, at(10.0, 5.0), 90, 1000);
    world.run(500);
    let unit = world.hero(client);
    world.tick_with(|scene| scene.set_speed(unit, 2.0)).unwrap();
    world.run(1000);
    assert_near(world.seen(client, unit).unwrap(), at(19.0, 5.0), 1e-6);
}

#[test]
fn observers_get_a_walk_a_strafe_a_skid_and_a_turn() {
    let mut world = strips();
    let (mover, watcher) = (world.join(at(5.0, 5.0)), world.join(at(5.0, 9.0)));
    let seen = |world: &World| {
        (*world.clients[watcher].motions(world.hero(mover)).last().unwrap()).clone()
    };
    let route = world.a_move(mover, &[at(5.0, 5.0), at(50.0, 5.0)]);
    world.send(mover, Request::Move(Move { speed: Some(200), rotation: Some(180), ..route }));
    world.run(15_050);
    assert_eq!(
        (seen(&world).speed, seen(&world).rotation, world.place(mover)),
        (200, Some(180), at(35.0, 5.0))
    );
    for (rotation, slide) in [(90, 4), (45, 0)] {
        world.send(
            mover,
            Request::Stop(Stop { rotation, slide, ..world.a_stop(mover, at(35.0, 5.0)) }),
        );
        world.tick();
        assert_eq!((seen(&world).rotation, seen(&world).slide), (Some(rotation), slide));
    }
}

#[test]
fn a_route_with_too_many_points_is_cut_without_a_correction() {
    let mut world = strips();
    let client = world.join(at(0.0, 5.0));
    world.go(client, &(0..100).map(|step| at(f64::from(step) / 2.0, 5.0)).collect::<Vec<_>>());
    world.tick();
    assert_eq!(
        (latest(&world, client).route.len(), latest(&world, client).cause()),
        (64 * 3, Cause::Server)
    );
    assert_eq!(world.clients[client].reasons(), []);
}

#[test]
fn a_short_trip_is_made_at_a_run() {
    for (trip_distance, expected) in [(2500, vec![]), (3000, vec![Gait::Sprint])] {
        let mut world = strips();
        let client = world.join(at(5.0, 5.0));
        world.send(
            client,
            Request::Move(Move {
                trip_distance,
                ..world.a_move(client, &[at(5.0, 5.0), at(30.0, 5.0)])
            }),
        );
        world.run(4500);
        assert_eq!(gaits(&world), expected);
    }
}

#[test]
fn a_sprint_ends_on_a_stop_or_after_standing_but_not_against_a_wall() {
    let mut world = strips();
    let [stops, stands, pushes] = [10.0, 20.0, 30.0].map(|z| z + 50.0).map(|z| {
        let client = sprinter(&mut world, at(88.99, z));
        match z as u32 {
            60 => world.stop(client, at(88.99, z)),
            80 => world.send(
                client,
                Request::Move(Move { against_wall: true, ..world.a_move(client, &[at(88.99, z)]) }),
            ),
            _ => {}
        }
        world.run(2000);
        let soon = latest(&world, client).gait();
        world.run(5000);
        (soon, latest(&world, client).gait(), latest(&world, client).against_wall)
    });
    assert_eq!(stops, (Gait::Run, Gait::Run, false));
    assert_eq!(stands, (Gait::Sprint, Gait::Run, false));
    assert_eq!(pushes, (Gait::Sprint, Gait::Sprint, true));
}

#[test]
fn a_town_ends_a_sprint_at_its_border() {
    let mut world = strips();
    let client = sprinter(&mut world, at(35.0, 70.0));
    world.go(client, &[at(35.0, 70.0), at(50.0, 70.0)]);
    world.run(1000);
    assert_eq!((latest(&world, client).gait(), latest(&world, client).speed), (Gait::Run, 600));
    assert_eq!(latest(&world, client).route[0], 4000);
}

#[test]
fn water_narrower_than_one_ticks_travel_still_changes_the_gait() {
    let mut settings = Settings::new("test");
    settings.tick_rate = 1;
    let mut world = World::new(settings, painted(99, |col, _| when(col == 29, Surface::DEEP)));
    let client = world.join(at(0.0, 5.0));
    world.go(client, &[at(0.0, 5.0), at(40.0, 5.0)]);
    world.run(6000);
    assert_eq!(gaits(&world), [Gait::Sprint, Gait::Swim, Gait::Run]);
    assert_near(
        world.seen(client, world.hero(client)).unwrap(),
        at(30.0 + 6.0 * (1.0 - 2.0 / 9.0 - 1.0 / 3.0), 5.0),
        0.02,
    );
}

#[test]
fn being_put_in_deep_water_starts_a_swim_and_the_shallows_do_not() {
    let mut world = strips();
    let (deep, shallow) = (world.join(at(61.0, 5.0)), world.join(at(59.0, 5.0)));
    assert_eq!([deep, shallow].map(|client| latest(&world, client).speed), [300, 600]);
    let units = [deep, shallow].map(|client| world.hero(client));
    world
        .tick_with(|scene| {
            scene.teleport(units[0], at(5.0, 5.0)).and(scene.teleport(units[1], at(61.0, 5.0)))
        })
        .unwrap();
    assert_eq!(
        [deep, shallow].map(|client| latest(&world, client).gait()),
        [Gait::Run, Gait::Swim]
    );
    assert_eq!(
        (gaits(&world), latest(&world, deep).cause()),
        (vec![Gait::Run, Gait::Swim], Cause::Snap)
    );
}

#[test]
fn a_jump_keeps_its_speed_over_water_and_takes_the_gait_of_where_it_lands() {
    for (x, after_ms, gait) in [(65.0, 1000, Gait::Sprint), (60.5, 500, Gait::Swim)] {
        let mut world = strips();
        let client = sprinter(&mut world, at(56.0, 5.0));
        world.jump(client, Phase::Start, &[at(56.0, 5.0), at(80.0, 5.0)]);
        world.run(after_ms);
        assert!(latest(&world, client).leap.is_some() && latest(&world, client).speed == 900);
        world.jump(client, Phase::Land, &[at(x, 5.0)]);
        world.tick();
        assert_eq!((latest(&world, client).gait(), latest(&world, client).leap), (gait, None));
        assert_eq!(world.clients[client].reasons(), []);
    }
}

#[test]
fn a_jump_does_not_speed_up_a_walk() {
    let mut world = strips();
    let client = world.join(at(5.0, 5.0));
    world.send(
        client,
        Request::Move(Move {
            speed: Some(200),
            ..world.a_move(client, &[at(5.0, 5.0), at(9.0, 5.0)])
        }),
    );
    world.jump(client, Phase::Start, &[at(5.0, 5.0), at(9.0, 5.0)]);
    world.tick();
    assert_eq!(latest(&world, client).speed, 200);
}

#[test]
fn the_server_lands_a_long_jump_and_a_late_landing_is_a_move() {
    for phase in [Phase::Redirect, Phase::Land] {
        let mut world = strips();
        let client = world.join(at(5.0, 5.0));
        world.jump(client, Phase::Start, &[at(5.0, 5.0), at(20.0, 5.0).with_y(900.0)]);
        world.run(2000);
        assert_eq!(latest(&world, client).route[4], 300, "the height is capped");
        world.tick();
        assert_eq!((latest(&world, client).leap, world.place(client)), (None, at(17.0, 5.0)));
        world.jump(client, phase, &[at(10.0, 5.0).with_y(1.0), at(10.0, 8.0)]);
        world.tick();
        assert_eq!(
            (latest(&world, client).leap, latest(&world, client).route),
            (None, vec![1000, 0, 500, 1000, 0, 800])
        );
        assert_eq!(world.clients[client].reasons(), []);
    }
}

#[test]
fn a_jump_has_limits() {
    let here = at(89.5, 5.0);
    for (phase, claim, vertical_speed, reason, word) in [
        (Phase::Start, here, 0, Reason::Jump, "before the last one had landed"),
        (Phase::Redirect, here.with_y(3.01), 0, Reason::Jump, "jump_max_height"),
        (Phase::Redirect, here, 1201, Reason::Jump, "jump_max_speed"),
        (Phase::Land, at(90.5, 5.0), 0, Reason::Blocked, "in a wall"),
        (Phase::Land, at(80.0, 5.0), 0, Reason::TooFar, "tolerance"),
        (Phase::Unspecified, here, 0, Reason::Malformed, "phase"),
    ] {
        let mut world = strips();
        let client = world.join(here);
        world.jump(client, Phase::Start, &[here]);
        world.jump(client, Phase::Redirect, &[here.with_y(3.0)]);
        let leap = Some(Leap { vertical_speed, ..Leap::default() });
        world.send(client, Request::Jump(Jump { leap, ..world.a_jump(client, phase, &[claim]) }));
        world.tick();
        assert_eq!(
            (world.clients[client].reasons(), world.place(client), latest(&world, client).leap),
            (vec![reason], here, None)
        );
        assert!(world.clients[client].corrections()[0].detail.contains(word));
    }
}

#[test]
fn a_chain_of_jumps_does_not_cross_a_lake_at_a_run() {
    for length in [11.99, 12.0] {
        let mut world = World::new(
            crate::world::no_sprint(),
            painted(99, |col, _| when(col >= 5, Surface::DEEP)),
        );
        let client = world.join(at(4.0, 5.0));
        world.jump(client, Phase::Start, &[at(4.0, 5.0), at(90.0, 5.0)]);
        world.run(1950);
        [Phase::Land, Phase::Start]
            .into_iter()
            .for_each(|phase| world.jump(client, phase, &[at(4.0 + length, 5.0), at(90.0, 5.0)]));
        world.tick();
        assert_eq!((latest(&world, client).speed, world.clients[client].reasons()), (300, vec![]));
    }
}

#[test]
fn a_steer_off_the_map_keeps_its_heading_with_validation_off() {
    let mut settings = Settings::new("test");
    settings.validation = waystride::scene::Validation::Off;
    let mut world = World::new(settings, crate::world::field(99));
    let client = world.join(at(3.0, 50.0));
    world.steer(client, at(3.0, 50.0), 315, 2000);
    world.run(3000);
    assert_near(world.place(client), at(0.0, 53.0), 0.01);
}

#[test]
fn the_sdk_sends_a_long_path_in_parts() {
    let mut world = strips();
    let client = world.join(at(1.0, 5.0));
    let mut pilot =
        Pilot::new(&world.clients[client].welcome, Arc::clone(world.scene.terrain()), world.now_ms);
    let path: Vec<DVec3> = (1..=200)
        .map(|step| at(1.0 + f64::from(step) / 4.0, 5.0 + f64::from(step % 2) / 4.0))
        .collect();
    pilot.click(&path, world.now_ms);
    for _ in 0..240 {
        pilot.poll(world.now_ms).into_iter().for_each(|request| world.send(client, request));
        world.tick();
    }
    assert_eq!((world.place(client), world.clients[client].reasons()), (at(51.0, 5.0), vec![]));
}
