//! Companions and followers.

use std::sync::Arc;

use waystride::client::{Pilot, split_frames};
use waystride::glam::{DVec2, DVec3};
use waystride::proto::client_frame::Request;
use waystride::proto::jump::Phase;
use waystride::proto::unit_control::Mode;
use waystride::proto::unit_motion::Cause;
use waystride::proto::{Gait, Goodbye, Move};
use waystride::scene::UnitId;
use waystride::terrain::Surface;

use crate::commands::Commands;
use crate::world::{World, assert_near, at, no_sprint, painted, when};

fn add_pet(world: &mut World, client: usize, position: DVec3) -> UnitId {
    let hero = world.hero(client);
    world.tick_with(|scene| scene.spawn_companion(hero, "pet", position)).unwrap()
}

fn send_pet(world: &mut World, client: usize, pet: UnitId, route: &[DVec3]) {
    let epoch = world.clients[client].controls(pet).last().unwrap().epoch;
    world.send(client, Request::Move(Move { unit: pet.0, epoch, ..world.a_move(client, route) }));
}

#[test]
fn a_companion_has_its_own_route_and_epoch() {
    let mut world = World::plain();
    let (client, other) = (world.join(at(10.0, 10.0)), world.join(at(10.0, 10.0)));
    let pet = add_pet(&mut world, client, at(12.0, 10.0));
    assert_eq!(world.clients[other].view.unit(pet.0).unwrap().profile.owner, world.hero(client).0);
    assert_ne!(world.clients[client].controls(pet)[0].epoch, world.clients[client].epoch);

    // The hero's mistake is not the pet's.
    world.stop(client, at(90.0, 90.0));
    send_pet(&mut world, client, pet, &[at(12.0, 10.0), at(15.0, 10.0)]);
    world.run(1000);
    assert_eq!(
        (world.seen(other, pet), world.place(client)),
        (Some(at(15.0, 10.0)), at(10.0, 10.0))
    );
    assert_eq!(
        (world.clients[client].modes(pet), world.clients[other].modes(pet)),
        (vec![Mode::Client], vec![])
    );
}

#[test]
fn a_companion_stays_in_its_players_view_at_any_distance() {
    let mut world = World::plain();
    let (client, other) = (world.join(at(10.0, 10.0)), world.join(at(10.0, 10.0)));
    let pet = add_pet(&mut world, client, at(12.0, 10.0));
    send_pet(&mut world, client, pet, &[at(12.0, 10.0), at(300.0, 10.0)]);
    world.run(50_000);
    send_pet(&mut world, client, pet, &[at(300.0, 10.0), at(300.0, 13.0)]);
    world.run(1000);
    assert_eq!((world.seen(client, pet), world.seen(other, pet)), (Some(at(300.0, 13.0)), None));

    let again = world.resume(client);
    assert_eq!(
        (world.seen(again, pet), world.clients[again].modes(pet)),
        (Some(at(300.0, 13.0)), vec![Mode::Client])
    );
    world.tick_with(|scene| scene.despawn(pet)).unwrap();
    assert_eq!(
        (world.clients[again].visits(pet), world.clients[again].modes(pet).pop()),
        ((1, 1), Some(Mode::Released))
    );
}

#[test]
fn companions_swim_with_their_master_and_leave_with_it() {
    let mut world =
        World::new(no_sprint(), painted(99, |col, _| when((20..23).contains(&col), Surface::DEEP)));
    let client = world.join(at(17.0, 10.0));
    let pet = add_pet(&mut world, client, at(5.0, 10.0));
    world.go(client, &[at(17.0, 10.0), at(30.0, 10.0)]);
    world.run(3000);
    let told: Vec<_> = world.clients[client]
        .motions(pet)
        .iter()
        .map(|motion| (motion.gait(), motion.speed))
        .collect();
    assert_eq!(told, [(Gait::Run, 600), (Gait::Swim, 300), (Gait::Run, 600)]);
    world.send(client, Request::Goodbye(Goodbye {}));
    world.tick();
    assert_eq!(world.scene.unit_count(), 0);
}

#[test]
fn the_sdk_pilots_a_companion() {
    let mut world = World::plain();
    let client = world.join(at(10.0, 10.0));
    let pet = add_pet(&mut world, client, at(12.0, 10.0));
    let hero = Pilot::new(&world.clients[client].welcome, Arc::clone(world.scene.terrain()), 0);
    let mut pilot = hero.companion(pet.0, 0);
    split_frames(&world.clients[client].bytes)
        .for_each(|frame| pilot.handle_frame(&frame.unwrap(), 0));
    pilot.go(&[at(12.0, 30.0)], 0);
    world.send(client, pilot.poll(0).unwrap());
    world.run(1050);
    assert_eq!([world.scene.position(pet).unwrap(), pilot.position(1000)], [at(12.0, 16.0); 2]);
}

/// A wall along x = 20 up to z = 30, with a hero and a follower on its near side.
fn yard() -> (World, usize, UnitId) {
    let mut world = World::new(
        no_sprint(),
        painted(99, |col, row| when(col == 20 && row < 30, Surface::BLOCKED)),
    );
    let client = world.join(at(18.0, 10.0));
    let (hero, pet) = (world.hero(client), add_pet(&mut world, client, at(18.0, 8.0)));
    world.tick_with(|scene| scene.follow(pet, hero, 2.0)).unwrap();
    (world, client, pet)
}

#[test]
fn a_follower_retraces_the_trail_around_a_wall() {
    let (mut world, client, pet) = yard();
    world.go(client, &[at(18.0, 10.0), at(18.0, 31.0), at(23.0, 31.0), at(23.0, 10.0)]);
    let mut last = at(18.0, 8.0);
    for _ in 0..200 {
        world.tick();
        let here = world.scene.position(pet).unwrap();
        let on_trail =
            (here.x - 18.0).abs().min((here.x - 23.0).abs()).min((here.z - 31.0).abs()) < 1e-6;
        assert!(
            on_trail && here.distance(last) < 0.301 && here.distance(world.place(client)) < 5.0,
            "{here}"
        );
        assert_near(world.seen(client, pet).unwrap(), here, 0.02);
        last = here;
    }
    assert_near(last, at(23.0, 12.0), 0.06);
    assert!(world.clients[client].motions(pet).len() < 45, "more than a motion every 200 ms");

    world.tick_with(|scene| scene.halt(pet)).unwrap();
    assert_eq!(world.clients[client].modes(pet), [Mode::Client, Mode::Server, Mode::Client]);
}

#[test]
fn a_follower_jumps_where_its_leader_did() {
    let (mut world, client, pet) = yard();
    for (phase, z, span_ms) in
        [(None, 10.0, 1000), (Some(Phase::Start), 16.0, 500), (Some(Phase::Land), 19.0, 4000)]
    {
        let route = [at(18.0, z), at(18.0, 28.0)];
        match phase {
            Some(phase) => world.jump(client, phase, &route),
            None => world.go(client, &route),
        }
        world.run(span_ms);
    }
    let motions = world.clients[client].motions(pet);
    let jumps: Vec<_> = motions.iter().filter(|motion| motion.leap.is_some()).collect();
    assert_eq!((jumps.len(), jumps[0].leap.unwrap().style), (1, 7));
    assert!(
        (jumps[0].route[2] - 1600).abs() <= 5 && jumps[0].route.last() == Some(&1900),
        "{jumps:?}"
    );
    assert_near(world.scene.position(pet).unwrap(), at(18.0, 26.0), 0.06);
}

#[test]
fn a_follower_comes_back_after_a_knock_back_and_is_teleported_after_its_leader() {
    let (mut world, client, pet) = yard();
    let hero = world.hero(client);
    world.tick_with(|scene| scene.knock_back(pet, -DVec2::X, 8.0, 20.0)).unwrap();
    world.run(3000);
    assert_near(world.scene.position(pet).unwrap(), at(18.0, 8.0), 0.06);

    world.tick_with(|scene| scene.teleport(hero, at(22.0, 10.0))).unwrap();
    world.tick();
    assert_eq!(world.scene.position(pet), Some(at(22.0, 10.0)));
    assert_eq!(world.clients[client].motions(pet).pop().unwrap().cause(), Cause::Snap);
}

#[test]
fn a_follower_is_let_go_when_its_leader_leaves() {
    let (mut world, client, pet) = yard();
    let guide = world.tick_with(|scene| {
        let guide = scene.spawn("guide", at(10.0, 10.0)).unwrap();
        scene.follow(pet, guide, 1.0).map(|()| guide).unwrap()
    });
    world.tick_with(|scene| scene.despawn(guide)).unwrap();
    assert_eq!(world.clients[client].modes(pet), [Mode::Client, Mode::Server, Mode::Client]);
}

#[test]
fn jumping_on_the_spot_does_not_lose_a_follower() {
    let (mut world, client, pet) = yard();
    for phase in [Phase::Start, Phase::Land].into_iter().cycle().take(100) {
        world.jump(client, phase, &[at(18.0, 10.0)]);
        world.run(300);
    }
    assert_eq!(world.scene.position(pet), Some(at(18.0, 8.0)));
}
