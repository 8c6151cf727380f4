//! Seeded chaos, with every client's view checked against brute force after every tick.

use std::collections::HashSet;

use fastrand::Rng;
use waystride::glam::DVec3;
use waystride::proto::scene_event::Kind;
use waystride::proto::{Goodbye, PingRequest, client_frame::Request, jump::Phase};
use waystride::scene::{Input, Npcs, Scene, Settings, UnitId};
use waystride::terrain::Surface;

use crate::commands::Commands;
use crate::world::{World, assert_near, at, painted, when};

const SIDE: f64 = 80.0;
const RANGE: f64 = 10.0;

/// Half the time, a point on a tower's corner or just either side of its margin.
fn somewhere(rng: &mut Rng) -> DVec3 {
    let on_corner = rng.bool();
    let mut coordinate = || match on_corner {
        true => f64::from(rng.u8(1..7)) * 10.8 + [-0.41, -0.39, 0.0, 0.39, 0.41][rng.usize(..5)],
        false => rng.f64() * (SIDE - 0.1),
    };
    at(coordinate(), coordinate())
}

fn act(world: &mut World, client: usize, rng: &mut Rng) {
    let here = world.place(client);
    match rng.u8(..100) {
        0..6 => world.go(client, &[here, somewhere(rng), somewhere(rng)]),
        6..9 => world.go(client, &[here, (here + at(rng.f64() - 0.5, rng.f64() - 0.5) * 3.0)]),
        9 => world.stop(client, here),
        10 => world.stop(client, somewhere(rng)),
        11 => world.send(client, Request::Ping(PingRequest::default())),
        12 if rng.bool() => world.send(client, Request::Goodbye(Goodbye {})),
        13 if rng.u8(..8) == 0 => world.input(client, Input::Lost),
        14 => world.steer(client, here, rng.u32(..360), rng.u32(..3000)),
        15 => world.jump(client, Phase::Start, &[here, somewhere(rng).with_y(2.0)]),
        16 => world.jump(client, Phase::Land, &[here, somewhere(rng)]),
        _ => {}
    }
}

fn meddle(scene: &mut Scene, rng: &mut Rng) {
    for _ in 0..rng.u8(..12) {
        let units: Vec<UnitId> = scene.units().collect();
        // The newest units are the likeliest to have had something else done to them in this tick.
        let Some(&unit) = rng.choice(&units).max(rng.choice(&units)) else { continue };
        let other = *rng.choice(&units).unwrap();
        match rng.u8(..24) {
            12 => _ = scene.spawn_companion(unit, "pet", somewhere(rng)),
            13 => _ = scene.follow(unit, other, rng.f64() * 3.0),
            14 => scene.halt(unit).unwrap(),
            15 => scene.set_speed(unit, [0.0, 0.5, 1.0, 3.0][rng.usize(..4)]).unwrap(),
            16 => scene.set_rooted(unit, rng.u8(..4) == 0).unwrap(),
            17 => scene.pull(unit, somewhere(rng), 30.0).unwrap(),
            18 => scene.set_solid(unit, rng.bool()).unwrap(),
            19 if units.len() > 40 => scene.despawn(other).unwrap(),
            0 => _ = scene.spawn("crate", somewhere(rng)).unwrap(),
            1 if units.len() > 40 => scene.despawn(unit).unwrap(),
            2..5 => (0..rng.u8(1..3)).for_each(|_| scene.teleport(unit, somewhere(rng)).unwrap()),
            _ => {}
        }
    }
}

fn connected(world: &World) -> Vec<usize> {
    (0..world.clients.len()).filter(|&client| world.clients[client].closed.is_none()).collect()
}

/// Returns how many pairs were near enough that they had to be in view.
fn check(world: &World) -> usize {
    let units: Vec<(UnitId, DVec3)> =
        world.scene.units().map(|unit| (unit, world.scene.position(unit).unwrap())).collect();
    let mut near = 0;
    for client in connected(world) {
        let controlled = |event: &Kind| {
            if let Kind::Control(control) = event { Some(control.unit) } else { None }
        };
        let owned: Vec<u32> = world.clients[client].events.iter().filter_map(controlled).collect();
        let mut in_view = 0;
        for &(unit, real) in &units {
            let gap = (real - world.place(client)).with_y(0.0).abs().max_element();
            near += usize::from(gap <= RANGE);
            let own = owned.contains(&unit.0);
            match world.seen(client, unit) {
                Some(seen) => {
                    assert!(gap <= 2.5 * RANGE || own, "client {client} sees {unit:?} at {gap} m");
                    assert_near(seen.with_y(0.0), real.with_y(0.0), 0.03);
                    in_view += 1;
                }
                None => assert!(gap > RANGE && !own, "client {client} misses {unit:?} at {gap} m"),
            }
        }
        assert_eq!(
            world.clients[client].view.units().count(),
            in_view,
            "client {client} sees a unit that is gone"
        );
    }
    near
}

fn simulate(seed: u64) -> World {
    let mut settings = Settings::new("chaos");
    (settings.view_range, settings.grace_ms, settings.seed) = (RANGE, 700, seed);
    settings.npcs = vec![Npcs::new("deer", 30)];
    let mut world = World::new(
        settings,
        painted(SIDE as u32, |col, row| when((col / 3 + row / 5) % 7 == 0, Surface::DEEP)),
    );
    let mut rng = Rng::with_seed(seed);
    let (mut near, mut present, mut gone) = (0, HashSet::new(), HashSet::new());
    for _ in 0..1200 {
        connected(&world).into_iter().for_each(|client| act(&mut world, client, &mut rng));
        if rng.u8(..3) == 0 {
            let client = world.guest(somewhere(&mut rng));
            if rng.u8(..10) == 0 {
                world.send(client, Request::Goodbye(Goodbye {}));
            }
        }
        if rng.u8(..) == 0 {
            world.now_ms += rng.u64(..4000);
        }
        world.tick_with(|scene| meddle(scene, &mut rng));
        near += check(&world);
        if let Some(old) =
            rng.choice(0..world.clients.len()).filter(|&old| rng.bool() && world.hero(old).0 != 0)
        {
            world.resume(old);
            near += check(&world);
        }
        let units: HashSet<UnitId> = world.scene.units().collect();
        assert!(units.is_disjoint(&gone), "an id was used again");
        gone.extend(present.difference(&units));
        present = units;
    }
    assert!(near > 50_000 && gone.len() > 100, "too quiet: {near} near pairs, {} gone", gone.len());
    world
}

#[test]
fn every_view_agrees_with_brute_force() {
    (1..=8).for_each(|seed| drop(simulate(seed)));
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let bytes =
        |seed| simulate(seed).clients.into_iter().map(|client| client.bytes).collect::<Vec<_>>();
    let first = bytes(9);
    assert!(first == bytes(9) && first != bytes(10));
}
