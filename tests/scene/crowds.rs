//! The cap on visible units, and the byte budget.

use fastrand::Rng;
use waystride::glam::DVec3;
use waystride::proto::control::Patrol;
use waystride::proto::control::{Build, Command, GridCell, Profile, SetVisibility, Site};
use waystride::proto::scene_event::Kind;
use waystride::proto::unit_motion::Cause;
use waystride::scene::{Npcs, Settings, UnitId};

use crate::commands::Commands;
use crate::world::{World, assert_near, at, field};

fn town(most: Option<usize>, budget: Option<u32>, strollers: u32) -> World {
    let (mut settings, mut folk) = (Settings::new(""), Npcs::new("folk", strollers));
    (folk.speed, folk.rest_ms, folk.roam) = (4.0, 0, 5.0);
    (settings.max_visible, settings.byte_budget, settings.npcs) = (most, budget, vec![folk]);
    World::new(settings, field(50))
}

fn party(unit: UnitId, name: &str) -> Command {
    Command::on(unit.0, SetVisibility { party: Some(name.into()), ..SetVisibility::default() })
}

fn known(world: &World, client: usize) -> Vec<UnitId> {
    world
        .scene
        .units()
        .filter(|&unit| unit != world.hero(client) && world.seen(client, unit).is_some())
        .collect()
}

#[test]
fn a_cap_keeps_the_nearest_and_the_pinned_and_lifts_with_the_crowd() {
    let mut world = town(Some(5), None, 0);
    let row: Vec<UnitId> =
        (0..12).map(|n| world.npc(&format!("n{n}"), at(4.0 + 3.0 * f64::from(n), 1.0))).collect();
    let player = world.login("ada", at(1.0, 1.0));
    assert_eq!(known(&world, player), row[..5]);

    for unit in [world.hero(player), row[11], row[0]] {
        world.order(party(unit, "us"));
    }
    assert_eq!(known(&world, player), [&row[..6], &row[11..]].concat());
    world.order(party(world.hero(player), ""));
    assert_eq!(
        (known(&world, player), world.clients[player].visits(row[0])),
        (row[..5].into(), (1, 0))
    );

    world.tick_with(|scene| row[..6].iter().for_each(|&unit| scene.despawn(unit).unwrap()));
    world.run(250);
    assert_eq!(known(&world, player), row[6..11]);
    world.tick_with(|scene| row[6..10].iter().for_each(|&unit| scene.despawn(unit).unwrap()));
    world.run(250);
    let newcomer = world.npc("new", at(49.0, 49.0));
    assert!(known(&world, player).len() == 3 && world.seen(player, newcomer).is_some());
}

#[test]
fn two_units_at_the_edge_of_the_cap_do_not_flicker() {
    let mut world = town(Some(1), None, 0);
    let (first, player) = (world.npc("a", at(21.0, 1.0)), world.join(at(1.0, 1.0)));
    let second = world.npc("b", at(1.0, 23.0));
    let points = [at(1.0, 18.0), at(1.0, 23.0)].map(Into::into).into();
    world.tick_with(|scene| scene.on(second, Patrol { points, rest_ms: 300 }).unwrap());
    world.run(20_000);
    assert_eq!([first, second].map(|unit| world.clients[player].visits(unit)), [(1, 0), (0, 0)]);
    world.tick_with(|scene| scene.send_to(second, at(1.0, 16.0), false).unwrap());
    world.run(2000);
    assert_eq!(known(&world, player), [second]);
}

#[test]
fn a_budget_is_kept_favours_the_near_and_starves_nobody() {
    let mut world = town(None, Some(2000), 300);
    let player = world.join(at(1.0, 1.0));
    assert!((30..80).contains(&known(&world, player).len()));
    world.run(30_000);
    assert_eq!(known(&world, player).len(), 300);

    let before = world.clients[player].bytes.len();
    world.clients[player].events.drain(1..);
    world.run(60_000);
    assert!((114_000..=122_100).contains(&(world.clients[player].bytes.len() - before)));
    let mut told: Vec<(f64, usize)> = known(&world, player)
        .into_iter()
        .map(|unit| {
            (
                world.scene.position(unit).unwrap().length(),
                world.clients[player].motions(unit).len(),
            )
        })
        .collect();
    told.sort_by(|a, b| a.0.total_cmp(&b.0));
    let sum = |some: &[(f64, usize)]| some.iter().map(|unit| unit.1).sum::<usize>();
    assert!(
        told.iter().all(|unit| unit.1 >= 5) && sum(&told[..30]) > 2 * sum(&told[270..]),
        "{told:?}"
    );

    // Neither of these may be dropped, however far behind the client is.
    let unit = known(&world, player)[7];
    world.clients[player].events.drain(1..);
    world.tick_with(|scene| scene.teleport(unit, at(48.0, 48.0)).unwrap());
    world.tick_with(|scene| scene.tell(unit, b"hi", true).unwrap());
    assert_eq!(world.clients[player].motions(unit)[0].cause(), Cause::Snap);
    assert!(world.clients[player].events.iter().any(|event| matches!(event, Kind::Message(_))));
}

/// The world's own client checks every Enter, motion and Leave against what came before.
fn churn(seed: u64, most: Option<usize>, budget: Option<u32>) {
    let (mut settings, mut rng) = (Settings::new(""), Rng::with_seed(seed));
    (settings.view_range, settings.max_visible, settings.byte_budget) = (10.0, most, budget);
    let mut world = World::new(settings, field(60));
    // Thick in one corner and thin elsewhere, so that views keep filling and emptying.
    let somewhere = |rng: &mut Rng| at(rng.f64().powi(2) * 59.0, rng.f64().powi(2) * 59.0);
    let mut clients: Vec<usize> = (0..12).map(|_| world.guest(somewhere(&mut rng))).collect();
    let (mut hidden, mut full) = (Vec::new(), 0);
    world.tick();
    for tick in 0..1500 {
        let (heroes, is_calm): (Vec<UnitId>, _) =
            (world.scene.heroes().collect(), tick % 300 >= 160);
        world.scene.set_write_quota((tick / 300 == 2 && !is_calm).then_some(2));
        if !is_calm && rng.u8(..30) == 0 {
            let place = rng.usize(..clients.len());
            clients[place] = world.resume(clients[place]);
        }
        world.tick_with(|scene| {
            for _ in 0..if is_calm { 0 } else { rng.u8(..14) } {
                let (unit, place) =
                    (rng.choice(scene.units().collect::<Vec<_>>()).unwrap(), somewhere(&mut rng));
                match rng.u8(..16) {
                    0 if scene.unit_count() < 70 => _ = scene.spawn("elk", place).unwrap(),
                    1 if !heroes.contains(&unit) && rng.bool() => scene.despawn(unit).unwrap(),
                    2 => scene.teleport(unit, place).unwrap(),
                    3 => _ = scene.execute(&party(unit, ["a", "", "", "", "", ""][rng.usize(..6)])),
                    4 => {
                        let hides = rng.u8(..4) == 0;
                        hidden.retain(|&other| other != unit);
                        hidden.extend(hides.then_some(unit));
                        scene.execute(&Command::on(
                            unit.0,
                            SetVisibility { hidden: Some(hides), ..SetVisibility::default() },
                        ));
                    }
                    5 => scene.tell(unit, b"hey", true).unwrap(),
                    _ => {
                        _ = scene.send_to(
                            unit,
                            scene.position(unit).unwrap().move_towards(place, 6.0),
                            false,
                        )
                    }
                }
            }
            if tick % 300 == 160 {
                scene
                    .units()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|unit| _ = scene.execute(&party(unit, "")));
            }
        });
        for &client in clients.iter().filter(|_| !world.scene.pacing().is_holding) {
            let known = known(&world, client);
            assert!(known.iter().all(|unit| !hidden.contains(unit)));
            assert_eq!(world.clients[client].view.units().count(), known.len() + 1);
            assert!(!is_calm || most.is_none_or(|most| known.len() <= most));
            let is_at_rest = tick % 300 == 299;
            for &unit in known.iter().filter(|_| budget.is_none() || is_at_rest) {
                assert_near(
                    world.seen(client, unit).unwrap(),
                    world.scene.position(unit).unwrap(),
                    0.03,
                );
            }
            if is_at_rest {
                let away = |unit: UnitId| -> DVec3 {
                    world.scene.position(unit).unwrap() - world.place(client)
                };
                let farthest = known.iter().map(|&unit| away(unit).length()).fold(0.0, f64::max);
                let is_full = most == Some(known.len());
                let promised = if is_full {
                    (farthest - (0.2 * farthest).max(2.0) - 0.01).min(10.0)
                } else {
                    10.0
                };
                let owed = world
                    .scene
                    .units()
                    .filter(|unit| !hidden.contains(unit) && away(*unit).length() < promised);
                owed.for_each(|unit| assert!(world.seen(client, unit).is_some()));
                assert!(known.iter().all(|&unit| away(unit).abs().max_element() <= 25.0));
                full += usize::from(is_full);
            }
        }
    }
    assert!(most.is_none() || (5..55).contains(&full), "{full} of 60 views were full");
}

#[test]
fn the_promises_hold_through_any_churn() {
    for seed in 0..4 {
        for (most, budget) in [(Some(20), None), (None, Some(1000)), (Some(20), Some(1000))] {
            churn(seed, most, budget);
        }
    }
}

#[test]
fn a_building_and_a_newcomer_at_hand_are_known_at_once() {
    for (most, budget) in [(Some(60), None), (None, Some(1000))] {
        let mut world = town(most, budget, 300);
        let player = world.join(at(1.0, 1.0));
        world.run(3000);
        let site = Some(Site { anchor: Some(GridCell { col: 40, row: 40 }), width: 5, depth: 5 });
        let hall = world
            .order(Command::new(Build {
                profile: Some(Profile::new("hall", "hall")),
                site,
                ..Build::default()
            }))
            .unit;
        world.run(250);
        assert!(world.seen(player, UnitId(hall)).is_some());
        for round in 1..=5 {
            world.tick_with(|scene| {
                let boss = scene.spawn("boss", at(3.0, 1.0)).unwrap();
                scene.tell(boss, b"ha", true).unwrap();
            });
            assert_eq!(
                world.clients[player]
                    .events
                    .iter()
                    .filter(|event| matches!(event, Kind::Message(_)))
                    .count(),
                round
            );
        }
        let quiet = world.npc("quiet", at(2.0, 2.0));
        world.run(250);
        assert!(world.seen(player, quiet).is_some());
    }
}
