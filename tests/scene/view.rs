//! Who is told of whom. With a view range of 50 m, towers are 54 m wide and their margin is 2 m.

use waystride::grid::{Cell, Grid, Layout};
use waystride::proto::{Goodbye, client_frame::Request, unpack_route};
use waystride::terrain::Terrain;

use crate::commands::Commands;
use crate::world::{World, assert_near, at};

#[test]
fn a_unit_that_comes_into_view_brings_the_rest_of_its_route() {
    let mut world = World::plain();
    let (watcher, walker) = (world.join(at(300.0, 100.0)), world.join(at(100.0, 100.0)));
    world.go(walker, &[at(100.0, 100.0), at(110.0, 100.0), at(280.0, 100.0), at(280.0, 120.0)]);
    world.run(25_000);

    let motions = world.clients[watcher].motions(world.hero(walker));
    let route: Vec<_> = unpack_route(&motions[0].route).collect();
    assert_eq!((motions.len(), motions[0].speed), (1, 600));
    assert_near(route[0], at(218.15, 100.0), 0.16);
    assert_eq!(route[1..], [at(280.0, 100.0), at(280.0, 120.0)]);
    assert_near(world.seen(watcher, world.hero(walker)).unwrap(), world.place(walker), 0.01);
}

#[test]
fn leaving_in_any_direction_is_one_leave_on_each_side() {
    // From the middle of a tower, from a corner, and so along its borders, and from its margin.
    for start in [at(567.0, 567.0), at(540.0, 540.0), at(542.0, 538.0)] {
        for (x, z) in [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)] {
            let mut world = World::plain();
            let (stayer, leaver) = (world.join(start), world.join(start));
            world.go(leaver, &[start, start + at(x.into(), z.into()) * 126.0]);
            world.run(31_000);
            assert_eq!(
                world.clients[stayer].visits(world.hero(leaver)),
                (1, 1),
                "{start} towards {x}, {z}"
            );
            assert_eq!(
                world.clients[leaver].visits(world.hero(stayer)),
                (1, 1),
                "{start} towards {x}, {z}"
            );
        }
    }
}

#[test]
fn a_stop_inside_the_margin_reaches_everyone_who_knows_the_unit() {
    let mut world = World::plain();
    let (behind, ahead, walker) =
        (world.join(at(10.0, 10.0)), world.join(at(170.0, 10.0)), world.join(at(103.5, 10.0)));
    world.go(walker, &[at(103.5, 10.0), at(150.0, 10.0)]);
    world.run(1000);
    world.stop(walker, at(109.5, 10.0));
    world.run(3000);
    assert_eq!(world.seen(behind, world.hero(walker)), Some(at(109.5, 10.0)));
    assert_eq!(world.clients[ahead].visits(world.hero(walker)), (0, 0));
}

#[test]
fn leaving_and_coming_back_within_a_tick_is_only_a_move() {
    let mut world = World::plain();
    let (watcher, jumper) = (world.join(at(10.0, 10.0)), world.join(at(20.0, 10.0)));
    let unit = world.hero(jumper);
    world.tick_with(|scene| {
        [at(900.0, 900.0), at(70.0, 10.0)].map(|to| scene.teleport(unit, to).unwrap())
    });
    assert_eq!(world.clients[watcher].visits(unit), (1, 0));
    assert_eq!(world.clients[jumper].visits(world.hero(watcher)), (1, 0));
    assert_eq!(world.seen(watcher, unit), Some(at(70.0, 10.0)));
}

#[test]
fn joining_and_quitting_within_a_tick_is_silent_and_uses_up_an_id() {
    let mut world = World::plain();
    let watcher = world.join(at(10.0, 10.0));
    let heard = world.clients[watcher].events.len();
    let quitter = world.guest(at(11.0, 10.0));
    world.send(quitter, Request::Goodbye(Goodbye {}));
    let ghost = world.tick_with(|scene| {
        let ghost = scene.spawn("ghost", at(12.0, 10.0)).unwrap();
        scene.despawn(ghost).map(|()| ghost).unwrap()
    });
    assert_eq!(world.clients[watcher].events.len(), heard);
    assert_eq!(world.clients[quitter].closed, Some(None));
    let next = world.join(at(11.0, 10.0));
    assert_eq!([world.hero(watcher).0, ghost.0, world.hero(next).0], [1, 3, 4]);
}

#[test]
fn a_newcomer_sees_which_way_a_standing_unit_faces() {
    let mut world = World::plain();
    let walker = world.join(at(10.0, 10.0));
    world.go(walker, &[at(10.0, 10.0), at(7.0, 10.0)]);
    world.run(5000);
    let newcomer = world.join(at(12.0, 10.0));
    assert_eq!(world.clients[newcomer].motions(world.hero(walker))[0].rotation, Some(270));
}

#[test]
fn ground_below_zero_has_towers_like_any_other() {
    let grid = Grid::with_layout(Layout::Square, Cell { col: -1000, row: -1000 }, 1200, 1200, 1.0)
        .unwrap();
    let mut world = World::new(crate::world::no_sprint(), Terrain::open(grid));
    let [watcher, near, far] = [-900.0, -851.0, -700.0].map(|x| world.join(at(x, -500.0)));
    assert_eq!(
        [near, far].map(|other| world.seen(watcher, world.hero(other)).is_some()),
        [true, false]
    );
}
