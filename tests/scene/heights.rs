//! Storeys, ledges, jumps between floors, and flight.

use std::collections::HashSet;

use waystride::glam::{DVec2, DVec3};
use waystride::grid::{Cell, Grid};
use waystride::proto::client_frame::Request;
use waystride::proto::correction::Reason;
use waystride::proto::jump::Phase;
use waystride::proto::unit_motion::Cause;
use waystride::proto::{Gait, Move};
use waystride::terrain::{Floor, Surface, Terrain};

use crate::commands::Commands;
use crate::levels::{anywhere, bridge, layouts, ruin, storeys, up};
use crate::world::{World, assert_near, at, no_sprint};

fn on_bridge_world(position: DVec3) -> (World, usize) {
    let mut world = World::new(no_sprint(), bridge());
    let client = world.join(position);
    world.run(2000);
    (world, client)
}

fn fall(world: &mut World, client: usize, route: &[DVec3]) {
    world.send(client, Request::Move(Move { falling: true, ..world.a_move(client, route) }));
}

fn last_cause(world: &World, client: usize) -> Cause {
    world.clients[client].motions(world.hero(client)).last().unwrap().cause()
}

#[test]
fn players_on_and_under_a_bridge_are_both_legal_and_cannot_swap() {
    let mut world = World::new(no_sprint(), bridge());
    let clients = [4.0, 0.0].map(|y| (world.join(up(14.0, y, 21.5)), y));
    for (client, y) in clients {
        world.go(client, &[up(14.0, y, 21.5), up(20.0, y, 21.5)]);
    }
    world.run(1500);
    for (client, y) in clients {
        world.stop(client, up(20.0, y, 21.5));
        world.tick();
        assert_eq!(
            (world.place(client), world.clients[client].reasons()),
            (up(20.0, y, 21.5), vec![])
        );

        world.stop(client, up(20.0, 4.0 - y, 21.5));
        world.tick();
        assert_eq!(
            (world.place(client), world.clients[client].reasons()),
            (up(20.0, y, 21.5), vec![Reason::Blocked])
        );
        assert!(world.clients[client].corrections()[0].detail.contains("another storey"));
    }
}

#[test]
fn a_vertical_segment_is_refused() {
    for (from, to) in [(0.0, 4.0), (4.0, 0.0)] {
        let (mut world, client) = on_bridge_world(up(15.0, from, 20.0));
        fall(&mut world, client, &[up(15.0, from, 20.0), up(15.0, to, 20.0), up(20.0, to, 20.0)]);
        world.run(2000);
        assert_eq!(
            (world.place(client), last_cause(&world, client)),
            (up(15.0, from, 20.0), Cause::Server)
        );
    }
}

#[test]
fn a_jump_does_not_pass_through_a_floor() {
    for (from, to) in [(0.0, 4.0), (4.0, 0.0)] {
        let mut settings = no_sprint();
        settings.rules.jump_max_height = 5.0;
        let mut world = World::new(settings, bridge());
        let client = world.join(up(15.0, from, 20.0));
        world.run(2000);
        world.jump(client, Phase::Start, &[up(15.0, from, 20.0), up(17.0, to, 20.0)]);
        world.run(500);
        world.jump(client, Phase::Land, &[up(17.0, to, 20.0)]);
        world.tick();
        assert_eq!(
            (world.place(client).y, world.clients[client].reasons()),
            (from, vec![Reason::Blocked])
        );
    }
}

#[test]
fn a_route_takes_the_heights_of_the_floors_whatever_the_client_says() {
    let (mut world, client) = on_bridge_world(at(0.5, 20.0));
    let watcher = world.join(at(5.0, 5.0));
    world.go(client, &[at(0.5, 20.0), at(29.0, 20.0)]);
    for _ in 0..100 {
        world.tick();
        let (place, seen) = (world.place(client), world.seen(watcher, world.hero(client)).unwrap());
        assert_eq!(place.y, ((place.x.floor() - 1.0) * 40.0).clamp(0.0, 400.0) / 100.0);
        assert_near(seen, place, 0.45);
    }
    // It crossed the river dry, and in a few points.
    assert_eq!(world.place(client), up(29.0, 4.0, 20.0));
    let motions = world.clients[watcher].motions(world.hero(client));
    assert!(motions.iter().all(|motion| motion.gait() == Gait::Run && motion.route.len() <= 15));
}

#[test]
fn a_unit_under_the_bridge_swims() {
    let (mut world, client) = on_bridge_world(at(22.0, 20.0));
    world.go(client, &[at(22.0, 20.0), at(26.0, 20.0)]);
    world.run(2000);
    assert_eq!(
        world.clients[client].view.unit(world.hero(client).0).unwrap().latest().gait,
        Gait::Swim
    );
}

#[test]
fn a_ledge_ends_a_route_unless_it_is_falling() {
    let route = [up(15.0, 4.0, 20.0), at(15.0, 26.0)];
    let (mut world, client) = on_bridge_world(route[0]);
    world.go(client, &route);
    world.run(2000);
    assert_eq!(
        (world.place(client), last_cause(&world, client)),
        (up(15.01, 4.0, 21.99), Cause::Server)
    );

    let (mut world, client) = on_bridge_world(route[0]);
    fall(&mut world, client, &route);
    world.run(300);
    assert_eq!(world.seen(client, world.hero(client)).unwrap().y, 4.0);
    world.run(200);
    assert_eq!(world.seen(client, world.hero(client)).unwrap().y, 0.0);
    world.run(1000);
    world.stop(client, route[1]);
    world.tick();
    assert_eq!((world.place(client), world.clients[client].reasons()), (route[1], vec![]));
}

#[test]
fn a_body_may_hang_over_a_ledge_and_may_step_off_it_unannounced() {
    let (mut world, client) = on_bridge_world(up(15.5, 4.0, 21.5));
    world.go(client, &[up(15.5, 4.0, 22.3), up(18.5, 4.0, 22.3)]);
    world.run(1000);
    assert_eq!(world.place(client), up(18.5, 4.0, 21.99));
    world.stop(client, up(18.5, 2.0, 23.0));
    world.tick();
    assert_eq!((world.place(client), world.clients[client].reasons()), (at(18.5, 23.0), vec![]));
}

#[test]
fn a_high_step_and_a_low_ceiling_are_walls() {
    for (from, wall) in [(8.5, 9.99), (18.5, 19.99)] {
        let (mut world, client) = on_bridge_world(at(from, 6.5));
        fall(&mut world, client, &[at(from, 6.5), at(from + 3.0, 6.5)]);
        world.run(1000);
        assert_eq!(world.place(client), at(wall, 6.5));
        world.stop(client, up(wall + 1.0, 2.0, 6.5));
        world.tick();
        assert_eq!(world.clients[client].reasons(), [Reason::Blocked]);
    }
}

#[test]
fn a_jump_gets_onto_a_block_and_over_a_gap_but_not_above_its_cap() {
    for (from, to, lands) in [
        (at(8.5, 6.5), up(11.5, 2.0, 6.5), true),
        (up(29.5, 4.0, 20.5), up(33.5, 4.0, 20.5), true),
        (at(31.5, 20.5), up(33.5, 4.0, 20.5), false),
    ] {
        let (mut world, client) = on_bridge_world(from);
        // As a joystick sends it: straight ahead, at the height that it left.
        world.jump(client, Phase::Start, &[from, from + at(5.0, 0.0)]);
        world.run(600);
        world.jump(client, Phase::Land, &[to]);
        world.run(100);
        assert_eq!(
            (world.place(client) == to, world.clients[client].reasons().is_empty()),
            (lands, lands),
            "{from}"
        );
    }
}

#[test]
fn a_redirect_held_up_past_the_landing_still_crosses_its_gap_but_not_for_ever() {
    for (stall_ms, y) in [(2150, 4.0), (5000, 0.0)] {
        let (mut world, client) = on_bridge_world(up(29.5, 4.0, 20.5));
        world.jump(client, Phase::Start, &[up(29.5, 4.0, 20.5), up(31.0, 4.0, 20.5)]);
        world.run(stall_ms);
        assert_eq!(world.place(client), at(31.0, 20.5));
        world.jump(client, Phase::Redirect, &[up(31.0, 4.5, 20.5), up(34.0, 4.0, 20.5)]);
        world.run(1000);
        assert_eq!(world.place(client).y, y);
    }
}

#[test]
fn a_knock_back_goes_over_a_ledge_and_a_solid_blocks_one_storey() {
    let (mut world, client) = on_bridge_world(up(14.5, 4.0, 20.5));
    let hero = world.hero(client);
    world.tick_with(|scene| {
        let troll = scene.spawn("troll", at(16.5, 20.5)).unwrap();
        scene.set_solid(troll, true).unwrap();
    });
    world.go(client, &[up(14.5, 4.0, 20.5), up(18.5, 4.0, 20.5)]);
    world.run(1000);
    world.tick_with(|scene| scene.knock_back(hero, DVec2::Y, 4.0, 20.0)).unwrap();
    world.run(1000);
    assert_eq!(world.place(client), at(18.5, 24.5));
}

#[test]
fn only_a_granted_flight_leaves_the_ground_and_its_distance_is_in_three_dimensions() {
    let (mut world, client) = on_bridge_world(at(31.5, 20.5));
    let (hero, route) =
        (world.hero(client), [at(31.5, 20.5), up(31.5, 18.0, 20.5), up(34.5, 14.0, 20.5)]);
    world.go(client, &route[..2]);
    world.run(1000);
    assert_eq!(world.place(client), route[0]);

    world.tick_with(|scene| scene.set_flying(hero, true)).unwrap();
    world.go(client, &route);
    world.run(1050);
    assert_near(world.place(client), up(31.5, 9.0, 20.5), 0.01);
    assert_near(world.seen(client, hero).unwrap(), world.place(client), 0.01);
    world.run(5000);
    world.stop(client, route[2]);
    world.run(3000);
    assert_eq!((world.place(client), world.clients[client].reasons()), (route[2], vec![]));

    world.stop(client, route[2] + 5.0 * DVec3::Y);
    world.tick();
    assert_eq!(world.clients[client].reasons(), [Reason::TooFar]);
    let client = world.resume(client);
    assert_eq!(world.place(client), route[2]);
    world.tick_with(|scene| scene.set_flying(hero, false)).unwrap();
    assert_eq!(world.place(client), up(34.5, 4.0, 20.5));
}

#[test]
fn a_flight_stops_at_a_ceiling_a_floor_and_a_cliff() {
    for (from, to, end) in [
        (at(15.5, 20.5), up(15.5, 9.0, 20.5), up(15.5, 2.0, 20.5)),
        (up(15.5, 9.0, 20.5), at(15.5, 20.5), up(15.5, 4.0, 20.5)),
        (up(31.5, 2.0, 20.5), up(38.0, 2.0, 20.5), up(32.99, 2.0, 20.5)),
        (up(15.5, 3.0, 24.5), up(15.5, 3.0, 15.0), up(15.5, 3.0, 22.01)),
    ] {
        let (mut world, client) = on_bridge_world(at(1.0, 1.0));
        let hero = world.hero(client);
        world
            .tick_with(|scene| scene.set_flying(hero, true).and(scene.teleport(hero, from)))
            .unwrap();
        world.go(client, &[from, to]);
        world.run(2000);
        assert_eq!((world.place(client), last_cause(&world, client)), (end, Cause::Server));
    }
}

/// The floors that steps and falls lead to, by a rule that shares no code with the sweep.
fn reachable(terrain: &Terrain, start: Floor) -> HashSet<u64> {
    let (mut seen, mut waiting) = (HashSet::from([start.id.0]), vec![start]);
    while let Some(Floor { cell, span, .. }) = waiting.pop() {
        for next in terrain.grid().edge_neighbours(cell).flat_map(|cell| terrain.floors(cell)) {
            let room =
                span.ceiling_cm.min(next.span.ceiling_cm) - span.floor_cm.max(next.span.floor_cm);
            if next.is_open()
                && room >= 180
                && next.span.floor_cm - span.floor_cm <= 50
                && seen.insert(next.id.0)
            {
                waiting.push(next);
            }
        }
    }
    seen
}

#[test]
fn no_requests_take_a_walker_to_a_floor_that_it_cannot_reach() {
    let (mut rng, mut visited, mut refused) = (fastrand::Rng::with_seed(4), 0, 0);
    for layout in layouts().into_iter().cycle().take(60) {
        let terrain = ruin(layout, &mut rng);
        let mut world = World::new(no_sprint(), terrain.clone());
        let client = world.join(anywhere(&terrain, &mut rng));
        let allowed = reachable(&terrain, terrain.floor_at(world.place(client)).unwrap());
        let mut floors = HashSet::new();
        for _ in 0..400 {
            let (grid, here) = (terrain.grid(), world.place(client));
            // Corners are where rounding could let a unit through.
            let mut near = |reach: f64| {
                let point =
                    DVec2::new(here.x, here.z) + reach * (DVec2::new(rng.f64(), rng.f64()) - 0.5);
                let corner = grid.vertex_position(grid.nearest_vertex(point));
                let point = [point, corner, grid.centre(grid.cell_at(point))][rng.usize(..3)];
                up(point.x, [here.y, rng.f64() * 6.0][rng.usize(..2)], point.y)
            };
            let route = [near(1.5), near(6.0), near(6.0)];
            fall(&mut world, client, &route[..rng.usize(1..4)]);
            for _ in 0..rng.u32(1..8) {
                world.tick();
                let place = terrain.snap(world.place(client));
                let floor = terrain.floor_at(place).unwrap();
                assert!(
                    allowed.contains(&floor.id.0),
                    "{layout:?}: from {here} to {place} by {route:?}"
                );
                floors.insert(floor.id);
            }
        }
        (visited, refused) =
            (visited + floors.len(), refused + world.clients[client].reasons().len());
    }
    assert!(visited > 2000 && refused > 2000, "{visited} floors visited, {refused} claims refused");
}

#[test]
fn a_unit_in_the_air_is_not_rounded_onto_the_floor_beside_it() {
    // A jump of 3 m, beside a wall of 3.8 m.
    let floors = |cell: Cell| vec![(if cell.col < 10 { 0 } else { 380 }, Surface::DRY)];
    let mut world = World::new(no_sprint(), storeys(Grid::new(20, 20, 1.0).unwrap(), floors));
    let client = world.join(at(9.99, 5.0));
    for (phase, place) in [
        (Phase::Start, at(9.99, 5.0)),
        (Phase::Redirect, up(9.99, 3.0, 5.0)),
        (Phase::Land, up(10.3, 3.8, 5.0)),
    ] {
        world.jump(client, phase, &[place]);
        world.run(200);
    }
    assert_eq!(
        (world.place(client).y, world.clients[client].reasons()),
        (0.0, vec![Reason::Blocked])
    );

    // A flight under a high roof, beside the top of a lower one.
    let floors =
        |cell: Cell| vec![(0, Surface::DRY), (if cell.col < 10 { 580 } else { 440 }, Surface::DRY)];
    let mut world = World::new(no_sprint(), storeys(Grid::new(20, 20, 1.0).unwrap(), floors));
    let client = world.join(at(9.99, 5.0));
    let hero = world.hero(client);
    world.tick_with(|scene| scene.set_flying(hero, true)).unwrap();
    world.go(client, &[at(9.99, 5.0), up(9.99, 3.8, 5.0)]);
    world.run(1000);
    world.stop(client, up(10.3, 4.4, 5.0));
    world.tick();
    assert_eq!(
        (world.place(client), world.clients[client].reasons()),
        (up(9.99, 3.8, 5.0), vec![Reason::Blocked])
    );
}

#[test]
fn nobody_starts_on_the_roof_of_a_dungeon() {
    let room = |cell: Cell| {
        if cell.col % 5 == 0 && cell.row != 3 {
            vec![(300, Surface::DRY)]
        } else {
            vec![(0, Surface::DRY), (300, Surface::DRY)]
        }
    };
    assert_eq!(storeys(Grid::new(20, 20, 1.0).unwrap(), room).default_spawn().unwrap().y, 0.0);
}
