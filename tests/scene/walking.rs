//! Routes against the clock.

use waystride::glam::DVec3;
use waystride::scene::{Npcs, Occurrence, Settings};
use waystride::terrain::Surface;

use crate::world::{World, assert_near, at, field, painted, when};

#[test]
fn the_same_walk_at_any_tick_rate_has_the_same_positions() {
    let walk = |tick_rate| {
        let mut settings = Settings::new("test");
        settings.tick_rate = tick_rate;
        let mut world = World::new(
            settings,
            painted(200, |col, _| when((40..45).contains(&col), Surface::DEEP)),
        );
        let walker = world.join(at(10.0, 10.0));
        let mut positions = Vec::new();
        for step in 1..120 {
            world.run(step * 100 - 1000 / u64::from(tick_rate) + 100 - world.now_ms);
            match step {
                1 => world
                    .go(walker, &[at(10.0, 10.0), at(10.07, 10.0), at(13.0, 14.0), at(70.0, 14.0)]),
                80 => world.go(walker, &[at(52.0, 14.0), at(52.0, 20.0), at(51.0, 20.0)]),
                _ => {}
            }
            world.tick();
            assert_near(world.seen(walker, world.hero(walker)).unwrap(), world.place(walker), 0.02);
            positions.push((world.now_ms, world.place(walker)));
        }
        assert_eq!(world.clients[walker].reasons(), []);
        positions
    };
    assert_eq!(walk(20).last(), Some(&(12_000, at(51.0, 20.0))));
    assert_eq!(walk(10), walk(20));
    assert_eq!(walk(100), walk(20));
}

#[test]
fn arrival_takes_length_over_speed_however_the_route_is_cut_up() {
    let start = at(100.0, 100.0);
    let stairs: Vec<DVec3> =
        (0..=60).map(|n| start + at(f64::from((n + 1) / 2), f64::from(n / 2)) * 0.1).collect();
    let repeats: Vec<DVec3> = [start; 50].into_iter().chain([at(100.0, 106.0)]).collect();
    for (route, arrival_ms) in
        [(stairs, 1000), (repeats, 1000), (vec![start; 50], 0), (vec![start; 2], 0)]
    {
        let mut world = World::plain();
        let walker = world.join(start);
        world.go(walker, &route);
        for elapsed_ms in (0..1500).step_by(50) {
            world.tick();
            assert!(world.place(walker).is_finite());
            assert_eq!(
                world.place(walker).distance(*route.last().unwrap()) < 1e-6,
                elapsed_ms >= arrival_ms
            );
        }
        assert_eq!(world.clients[walker].reasons(), []);
        assert_eq!(
            world.clients[walker].motions(world.hero(walker)).len(),
            2,
            "an Enter, an echo, and then silence"
        );
    }
}

#[test]
fn a_long_pause_is_one_long_step_and_nothing_drifts() {
    let mut settings = crate::world::no_sprint();
    settings.rules.max_route_length = 5000.0;
    let mut world = World::new(settings, field(5000));
    let walker = world.join(at(10.0, 10.0));
    world.go(walker, &[at(10.0, 10.0), at(4900.0, 10.0)]);
    world.tick();
    world.run(600_000);
    assert_near(world.place(walker), at(3610.0, 10.0), 1e-6);
    assert_eq!(world.occurrences, []);

    world.now_ms += 10_000;
    world.run(100);
    assert_near(world.place(walker), at(3670.6, 10.0), 1e-6);
    assert_eq!(world.occurrences, [Occurrence::Overrun(10_000)]);
}

#[test]
fn npcs_wander_near_home_and_never_into_a_wall() {
    let mut settings = Settings::new("test");
    settings.npcs = vec![Npcs::new("deer", 40)];
    settings.npcs[0].roam = 5.0;
    let mut world = World::new(
        settings,
        painted(40, |col, row| when(col % 4 == 0 && row % 3 == 0, Surface::BLOCKED)),
    );
    let homes: Vec<_> =
        world.scene.units().map(|unit| (unit, world.scene.position(unit).unwrap())).collect();
    let watcher = world.join(at(21.5, 20.5));
    for _ in 0..1200 {
        world.tick();
        for &(unit, home) in &homes {
            let position = world.scene.position(unit).unwrap();
            assert!(world.scene.terrain().is_open(world.scene.terrain().snap(position)));
            assert_near(position, home, 5.05);
            assert_near(world.seen(watcher, unit).unwrap(), position, 0.02);
        }
    }
    assert!(homes.iter().all(|&(unit, _)| world.clients[watcher].motions(unit).len() > 5));
}
