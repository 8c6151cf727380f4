//! Doors and buildings.

use std::sync::Arc;

use waystride::glam::{DVec2, DVec3};
use waystride::proto::correction::Reason;
use waystride::proto::scene_event::Kind;
use waystride::proto::unit_motion::Cause;
use waystride::scene::{CommandError, Occurrence, Scene, Settings};
use waystride::terrain::{PathError, Surface, Terrain, Zone, ZoneClass};

use crate::commands::Commands;
use crate::levels::{bridge, up};
use crate::piloted::Piloted;
use crate::world::{World, assert_near, at, field, no_sprint, painted, when};

/// A wall at x 20, with gaps at z 10 and z 30.
fn wall() -> Terrain {
    painted(40, |col, row| when(col == 20 && row != 10 && row != 30, Surface::BLOCKED))
}

/// A thin door in each gap, called `near` and `far`.
fn doors(open: bool) -> Settings {
    let door = |(name, z): (&str, f64)| {
        let outline = [[20.4, z], [20.6, z], [20.6, z + 1.0], [20.4, z + 1.0]].map(DVec2::from);
        Zone::new(name, ZoneClass::Door { open }, outline.into())
    };
    let mut settings = no_sprint();
    settings.zones = [("near", 10.0), ("far", 30.0)].map(door).into();
    settings
}

fn build(world: &mut World, name: &str, places: &[DVec3]) {
    let floors: Vec<_> =
        places.iter().map(|&place| world.scene.terrain().floor_at(place).unwrap()).collect();
    world.tick_with(|scene| scene.block(name, &floors)).unwrap();
}

fn violations(world: &World) -> usize {
    world
        .occurrences
        .iter()
        .filter(|occurrence| matches!(occurrence, Occurrence::Violation { .. }))
        .count()
}

#[test]
fn a_door_belongs_to_one_scene_and_clients_are_told_of_it() {
    let shared = Arc::new(wall());
    let other = Scene::new(doors(false), Arc::clone(&shared)).unwrap();
    assert!(shared.is_open(at(20.5, 10.5)) && !other.terrain().is_open(at(20.5, 10.5)));
    assert_eq!(other.terrain().export().as_ptr(), shared.export().as_ptr());

    let mut world = World::new(doors(false), wall());
    let mut player = Piloted::join(&mut world, at(15.5, 10.5), 100);
    player.pilot.go(&[at(25.5, 10.5)], world.now_ms);
    player.finish(&mut world);
    assert_eq!(world.place(player.client), at(19.99, 10.5));

    world.tick_with(|scene| scene.set_door("near", true)).unwrap();
    player.run(&mut world, 200);
    player.pilot.go(&[at(25.5, 10.5)], world.now_ms);
    player.finish(&mut world);
    assert_eq!(
        (world.place(player.client), world.clients[player.client].reasons()),
        (at(25.5, 10.5), vec![])
    );
    let told = world.clients[player.client].events.iter().filter_map(|event| match event {
        Kind::Obstacle(it) => Some((it.name.as_str(), it.closed, it.spans.clone())),
        _ => None,
    });
    let [near, far] = [10, 30].map(|row| vec![64 * (40 * row + 20)]);
    assert_eq!(
        told.collect::<Vec<_>>(),
        [("far", true, far), ("near", true, near.clone()), ("near", false, near)]
    );
}

#[test]
fn a_route_through_a_newly_blocked_cell_is_cut_for_the_client_its_observers_and_the_referee() {
    let mut world = World::new(doors(true), wall());
    let [client, watcher] = [at(10.5, 10.5), at(5.0, 5.0)].map(|place| world.join(place));
    let hero = world.hero(client);
    world.go(client, &[at(10.5, 10.5), at(30.5, 10.5)]);
    world.run(500);
    world.tick_with(|scene| scene.set_door("near", false)).unwrap();
    assert_eq!(world.clients[client].motions(hero).last().unwrap().cause(), Cause::Server);
    world.run(6000);
    assert_near(world.place(client), at(19.95, 10.5), 0.01);
    assert_near(world.seen(watcher, hero).unwrap(), at(19.95, 10.5), 0.01);
    assert_eq!(world.occurrences, [Occurrence::RouteCut(hero)]);

    world.stop(client, at(21.2, 10.5));
    world.tick();
    assert_eq!((world.clients[client].reasons(), violations(&world)), (vec![Reason::Blocked], 1));
}

#[test]
fn a_client_that_could_not_know_of_a_door_is_never_blamed_and_never_gets_through_late() {
    let mut outcomes = Vec::new();
    for shut_ms in (600..3000).step_by(100) {
        let mut world = World::new(doors(true), wall());
        let mut player = Piloted::join(&mut world, at(10.5, 10.5), 300);
        for _ in 0..shut_ms / 50 {
            player.pilot.stick(Some(DVec2::X), world.now_ms);
            player.run(&mut world, 50);
        }
        world.tick_with(|scene| scene.set_door("near", false)).unwrap();
        let was_through = world.place(player.client).x > 20.5;
        for _ in 0..40 {
            player.pilot.stick(Some(DVec2::X), world.now_ms);
            player.run(&mut world, 50);
        }
        player.pilot.stick(None, world.now_ms);
        player.finish(&mut world);
        let (place, reasons) = (world.place(player.client), world.clients[player.client].reasons());
        assert_eq!((violations(&world), place.x > 20.0), (0, was_through), "shut at {shut_ms}");
        assert_near(player.pilot.position(world.now_ms), place, 0.02);
        outcomes.push(reasons);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [vec![], vec![Reason::Occupied], vec![]]);
}

#[test]
fn a_unit_under_a_new_building_is_put_beside_it_and_not_through_a_wall() {
    let mut world = World::new(no_sprint(), wall());
    let client = world.join(at(19.8, 20.5));
    let places = [18.5, 19.5].map(|x| [18.5, 19.5, 20.5, 21.5, 22.5].map(|z| at(x, z)));
    build(&mut world, "barracks", places.as_flattened());
    assert_eq!(
        (world.place(client), world.clients[client].reasons()),
        (at(17.99, 20.5), vec![Reason::Occupied])
    );
    assert_eq!(violations(&world), 0);
}

#[test]
fn obstacles_overlap_and_keep_to_their_storey() {
    let mut world = World::new(no_sprint(), bridge());
    let (above, below) = (up(15.5, 4.0, 20.5), at(15.5, 20.5));
    let client = world.join(below);
    build(&mut world, "gate", &[above]);
    build(&mut world, "cart", &[above]);
    assert!(
        world.tick_with(
            |scene| scene.block("gate", &[]).is_ok() && scene.block("gate", &[]).is_err()
        )
    );
    assert_eq!((world.scene.terrain().is_open(above), world.place(client)), (false, below));
    build(&mut world, "cart", &[above + DVec3::X]);
    assert!(world.scene.terrain().is_open(above));
}

#[test]
fn a_march_finds_another_door_or_gives_up() {
    for shut in [&["near"][..], &["near", "far"]] {
        let mut world = World::new(doors(true), wall());
        let army = world.tick_with(|scene| scene.spawn("army", at(10.5, 10.5))).unwrap();
        world.tick_with(|scene| scene.send_to(army, at(30.5, 10.5), false)).unwrap();
        world.run(500);
        world
            .tick_with(|scene| shut.iter().try_for_each(|door| scene.set_door(door, false)))
            .unwrap();
        world.run(20_000);
        let end = if shut.len() == 1 {
            Occurrence::Arrived(army)
        } else {
            Occurrence::NoPath(army, PathError::Unreachable)
        };
        assert_eq!(world.occurrences, [Occurrence::RouteCut(army), end]);
    }
}

#[test]
fn a_follower_behind_a_shut_door_is_put_beside_its_leader() {
    let mut world = World::new(doors(true), wall());
    let client = world.join(at(18.5, 10.5));
    let hero = world.hero(client);
    let dog = world.tick_with(|scene| scene.spawn("dog", at(12.5, 10.5))).unwrap();
    world.tick_with(|scene| scene.follow(dog, hero, 6.0)).unwrap();
    world.go(client, &[at(18.5, 10.5), at(38.5, 10.5)]);
    world.run(700);
    world.tick_with(|scene| scene.set_door("near", false)).unwrap();
    for _ in 0..100 {
        world.tick();
        assert!(world.scene.terrain().is_open(world.scene.position(dog).unwrap()));
    }
    assert!(world.scene.position(dog).unwrap().x > 21.0);
}

#[test]
fn bad_obstacles_change_nothing() {
    let mut world = World::new(no_sprint(), field(1000));
    let terrain = Arc::clone(world.scene.terrain());
    let floors: Vec<_> =
        terrain.grid().cells().take(70_000).flat_map(|cell| terrain.floors(cell)).collect();
    let outcomes = world.tick_with(|scene| {
        [
            scene.block("city", &floors),
            scene.block("nothing", &[]),
            scene.block(&"n".repeat(65), &floors[..1]),
            scene.set_door("gate", false),
        ]
    });
    assert!(
        outcomes.iter().all(|outcome| matches!(
            outcome,
            Err(CommandError::Invalid(_) | CommandError::Unknown(..))
        )),
        "{outcomes:?}"
    );
    assert!(!world.scene.terrain().has_obstacles());
}

#[test]
fn a_large_obstacle_on_the_spawn_point_keeps_nobody_in_or_out() {
    let mut world = World::new(no_sprint(), field(100));
    let inside = world.join(at(50.5, 48.5));
    let places: Vec<DVec3> =
        (0..3600).map(|n| at(f64::from(20 + n % 60), f64::from(20 + n / 60))).collect();
    build(&mut world, "lava", &places);
    let late = world.connect(waystride::scene::Login::guest(""));
    world.tick();
    assert_eq!(world.place(inside), at(50.5, 19.99));
    assert!(world.scene.terrain().is_open(world.place(late)));
}
