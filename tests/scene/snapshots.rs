//! Snapshots of a scene: going on exactly, being fitted to another map, and being damaged.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use waystride::client::split_frames;
use waystride::glam::DVec3;
use waystride::map::{Map, Options};
use waystride::motion::CharacterBody;
use waystride::proto::Closed;
use waystride::proto::control::move_deck::Waypoint;
use waystride::proto::control::*;
use waystride::proto::scene_event::Kind;
use waystride::scene::*;
use waystride::terrain::{Surface, Terrain};

use crate::combinations::script::{self, HEROES, NPCS};
use crate::world::{World, assert_near, at, painted, when};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1.snapshot");
/// Sloping ground, with a wall and a second storey.
const LEVEL: &str = "v 0 0 0\nv 0 0 32\nv 32 2 32\nv 32 2 0\nf 1 2 3 4\nv 4 4 4\nv 4 4 14\nv 14 4 14\nv 14 4 4\nf 5 6 7 8
v 20 0 0\nv 20 0 25\nv 20 9 25\nv 20 9 0\nf 9 10 11 12\nf 12 11 10 9";

type FramesOrClose = Result<Vec<u8>, Option<Closed>>;

#[derive(Debug, Default, PartialEq)]
struct Sent(Vec<(ClientId, FramesOrClose)>);

impl Sent {
    fn expand(&mut self) {
        for frames in self.0.iter_mut().flat_map(|(_, it)| it) {
            for frame in split_frames(&std::mem::take(frames)) {
                waystride::proto::framing::put(&frame.unwrap(), frames);
            }
        }
    }
}

impl Output for Sent {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        self.0.push((client, Ok(frames.into())));
    }

    fn close(&mut self, client: ClientId, closed: Option<Closed>) {
        self.0.push((client, Err(closed)));
    }
}

fn through_bytes(scene: &Scene, settings: &Settings, map: &Terrain) -> Scene {
    let snapshot = Snapshot::decode(&scene.snapshot().encode()).unwrap();
    snapshot.restore(settings.clone(), Arc::new(map.bare())).unwrap()
}

/// Searches get few steps, so that many are under way at any moment.
fn stage(seed: u64) -> (Settings, Terrain) {
    let mut settings = script::settings();
    settings.npcs = vec![Npcs::new("deer", 12)];
    (settings.seed, settings.path_steps, settings.view_range) = (seed, 40, 10.0);
    settings.grace_ms = 2000;
    settings.max_visible = (seed % 4 == 1).then_some(4);
    settings.byte_budget = (seed % 4 == 2).then_some(1000);
    if seed % 3 != 2 {
        return (settings, script::terrain());
    }
    let mut options = Options::default();
    (options.keep_triangles, settings.body) = (true, Some(CharacterBody::default()));
    (settings, Map::decode(LEVEL.into(), Path::new("level.obj"), &options).unwrap().terrain)
}

/// The script's commands, and those that it leaves out.
fn command(rng: &mut Rng) -> Command {
    let (position, key) =
        (script::somewhere(rng), rng.choice([&HEROES[..], &NPCS].concat()).unwrap());
    let spawn = script::spawn(&format!("wolf {}", rng.u8(..8)), position);
    let wolf = spawn.profile.as_ref().unwrap().key.clone();
    match rng.u8(..24) {
        0 => Command::new(Spawn {
            deck: Some(Deck { width: 5.0, length: 5.0, ..Deck::default() }),
            ..script::spawn("raft", position)
        }),
        1 => {
            let waypoints = [position, script::somewhere(rng)]
                .map(|it| Waypoint { position: Some(it.into()), ..Waypoint::default() })
                .into();
            Command::on(
                "raft",
                MoveDeck {
                    waypoints,
                    speed: 3.0,
                    faces_ahead: true,
                    repeat: true,
                    ..MoveDeck::default()
                },
            )
        }
        2 => Command::on(key, Teleport { position: Some(DVec3::ZERO.into()) }).aboard("raft"),
        3 => {
            Command::new(Spawn { wander: Some(Wander { roam: 9.0, ..Wander::default() }), ..spawn })
                .lasting(9000)
        }
        4 | 5 => Command::new(spawn),
        6..10 => Command::on(
            &*wolf,
            Chase { target: Some("ada".into()), distance: 1.0, ..Chase::default() },
        ),
        10 => Command::new(SetCellOwner {
            cells: vec![GridCell { col: rng.i32(..32), row: 3 }],
            owner: key.into(),
        }),
        11 => Command::on(key, Keep {}).lasting(1000),
        12 => {
            let seen_by = Some(Heroes { heroes: vec!["bo".into()] });
            Command::on(
                key,
                SetVisibility { seen_by, stealth: Some(rng.bool()), ..SetVisibility::default() },
            )
        }
        13..16 => script::command(rng).lasting(rng.u32(..2000)),
        _ => script::command(rng),
    }
}

/// Plays on two scenes. The second is replaced by its own snapshot again and again. Returns the first.
fn play(seed: u64, ticks: u64) -> Scene {
    play_in_forms(seed, ticks, [seed % 2 == 1; 2])
}

/// The same, with whether each scene's clients ask for compact frames.
fn play_in_forms(seed: u64, ticks: u64, compact: [bool; 2]) -> Scene {
    let ((settings, map), mut rng) = (stage(seed), Rng::with_seed(seed));
    let mut scenes = [(); 2].map(|()| Scene::new(settings.clone(), Arc::new(map.bare())).unwrap());
    scenes.iter_mut().for_each(Scene::keep_events);
    // Each hero's connection, unit and epoch.
    let (mut heroes, mut next_client) = ([(ClientId(0), 0, 0); 3], 0);
    for tick in 1..=ticks {
        let index = rng.usize(..HEROES.len());
        let (client, unit, epoch) = heroes[index];
        let input = match scenes[0].position(UnitId(unit)) {
            Some(_) if rng.u8(..100) == 0 => (client, Input::Lost),
            Some(shown) if rng.u8(..40) > 0 => {
                (client, Input::Request(script::request(unit, epoch, shown, true, &mut rng)))
            }
            _ => {
                next_client += 1;
                heroes[index].0 = ClientId(next_client);
                let token = ResumeToken(std::array::from_fn(|_| rng.u8(..)));
                (heroes[index].0, Input::Join(Login::player(HEROES[index], ""), token))
            }
        };
        let commands: Vec<Command> = (0..rng.u8(..4)).map(|_| command(&mut rng)).collect();
        let (late_ms, quota, takes_events) =
            (rng.u64(..8), (tick / 50 % 2 == 1).then_some(1), rng.bool());
        let [first, second] = [0, 1].map(|index| {
            let (scene, mut sent, mut input) = (&mut scenes[index], Sent::default(), input.clone());
            if let Input::Join(login, _) = &mut input.1 {
                login.compact = compact[index];
            }
            scene.set_write_quota(quota);
            scene.advance(50 * tick + late_ms);
            scene.apply(input.0, input.1);
            let outcomes: Vec<Outcome> = commands.iter().map(|it| scene.execute(it)).collect();
            scene.publish(&mut sent);
            if compact[index] && !compact[1 - index] {
                sent.expand();
            }
            let state = scene
                .execute(&Command::new(FindUnits { with_state: true, ..FindUnits::default() }));
            (sent, outcomes, takes_events.then(|| scene.take_events()), state)
        });
        assert!(first == second, "seed {seed}, tick {tick}:\n{first:?}\n{second:?}");
        for (client, frames) in
            first.0.0.into_iter().filter_map(|(client, it)| Some((client, it.ok()?)))
        {
            let Some((_, unit, epoch)) = heroes.iter_mut().find(|it| it.0 == client) else {
                continue;
            };
            for event in split_frames(&frames).flat_map(|frame| frame.unwrap().events) {
                match event.kind.unwrap() {
                    Kind::Welcome(it) => (*unit, *epoch) = (it.unit, it.epoch),
                    Kind::Correction(it) if it.unit == *unit => *epoch = it.epoch,
                    Kind::Control(it) if it.unit == *unit => *epoch = it.epoch,
                    _ => {}
                }
            }
        }
        if rng.u8(..10) == 0 {
            scenes[1] = through_bytes(&scenes[1], &settings, &map);
        }
    }
    let [first, _] = scenes;
    first
}

/// Set `WAYSTRIDE_SEEDS` to play more games.
#[test]
fn a_restored_scene_gives_the_same_bytes_from_then_on() {
    for seed in 0..std::env::var("WAYSTRIDE_SEEDS").map_or(24, |seeds| seeds.parse().unwrap()) {
        play(seed, 500);
    }
}

#[test]
fn compact_frames_expand_to_the_plain_ones() {
    // The other seeds have a byte budget, in which a compact client gets more.
    for seed in (0..12).filter(|seed| seed % 4 != 2) {
        play_in_forms(seed, 400, [false, true]);
    }
}

fn units(scene: &mut Scene) -> Vec<UnitInfo> {
    let mut units =
        scene.execute(&Command::new(FindUnits { with_state: true, ..FindUnits::default() })).units;
    units.sort_by_key(|unit| unit.id);
    units
}

/// What a fitted scene keeps of a unit. A unit gives up its order if it has no way, and a range looks again.
fn lasting_part(
    UnitInfo { id, profile, state, deck, position_on_deck, site, owner, hidden, .. }: UnitInfo,
) -> UnitInfo {
    // A passenger that is being thrown over the raft's edge ends on the ground.
    let is_over_edge = position_on_deck.is_some_and(|it| it.x.abs().max(it.z.abs()) > 2.5);
    let deck = if is_over_edge { 0 } else { deck };
    let state = state.map(|it| {
        let is_tie =
            |order: &_| matches!(order, unit_state::Order::Follow(_) | unit_state::Order::Ride(_));
        let mut endings = it.endings;
        endings.sort_by_key(|it| format!("{it:?}"));
        UnitState {
            order: it.order.filter(is_tie),
            in_range: vec![],
            passengers: vec![],
            deck: None,
            endings,
            ..it
        }
    });
    UnitInfo { id, profile, state, deck, site, owner, hidden, ..UnitInfo::default() }
}

#[test]
fn a_scene_in_any_state_is_fitted_to_other_settings_with_all_that_was_set_on_its_units() {
    for seed in 0..24 {
        let (mut scene, (mut settings, map)) = (play(seed, 150), stage(seed));
        settings.view_range = 20.0;
        let mut fitted = through_bytes(&scene, &settings, &map);
        let [before, after] = [&mut scene, &mut fitted].map(units);
        assert_eq!(before.len(), after.len(), "seed {seed}");
        for (before, after) in before.into_iter().zip(after) {
            assert_eq!(
                lasting_part(before.clone()),
                lasting_part(after),
                "seed {seed}: {before:?}"
            );
        }
        for _ in 0..40 {
            fitted.advance(fitted.now_ms() + 50);
            fitted.publish(&mut Sent::default());
        }
    }
}

#[test]
fn on_an_edited_map_units_leave_new_walls_doors_stay_and_changed_npcs_are_made_anew() {
    let mut settings = script::settings();
    settings.npcs = vec![Npcs::new("deer", 3)];
    let mut world = World::new(settings.clone(), painted(32, |_, _| Surface::DRY));
    let ada = world.login("ada", at(5.5, 5.5));
    let wolf = world.npc("wolf", at(20.5, 25.5));
    world.order(Command::new(SetDoor { name: "door".into(), open: false }));
    let cells = vec![GridCell { col: 9, row: 30 }];
    world.order(Command::new(SetObstacle { name: "rock".into(), cells, y: None }));
    world.order(Command::on(
        "wolf",
        Chase { target: Some("ada".into()), distance: 1.0, ..Chase::default() },
    ));
    let obstacles = world.order(Command::new(ListObstacles::default())).obstacles;

    settings.npcs = vec![Npcs::new("boar", 2)];
    let walled = painted(40, |col, row| when(col == 5 && row < 20, Surface::BLOCKED));
    let mut scene = through_bytes(&world.scene, &settings, &walled);
    let mut sent = Sent::default();
    for _ in 0..200 {
        scene.advance(scene.now_ms() + 50);
        scene.publish(&mut sent);
    }
    let first =
        split_frames(sent.0[0].1.as_ref().unwrap()).next().unwrap().unwrap().events.remove(0);
    let Some(Kind::Welcome(welcome)) = first.kind else { panic!("{first:?}") };
    assert_eq!((UnitId(welcome.unit), &*welcome.terrain_hash), (world.hero(ada), walled.hash()));
    let place = scene.position(world.hero(ada)).unwrap();
    assert!(walled.is_open(place) && place.distance(at(5.5, 5.5)) < 1.1);
    assert_near(scene.position(wolf).unwrap(), place, 1.5);
    assert_eq!(scene.execute(&Command::new(ListObstacles::default())).obstacles, obstacles);
    let kinds: Vec<String> =
        units(&mut scene).into_iter().map(|it| it.profile.unwrap().kind).collect();
    assert_eq!(kinds, ["player", "wolf", "boar", "boar"]);
}

#[test]
fn a_snapshot_that_is_cut_changed_or_newer_is_refused() {
    let whole = play(0, 20).snapshot().encode();
    for at in (0..whole.len()).step_by(7) {
        let mut changed = whole.clone();
        changed[at] ^= 4;
        assert!(Snapshot::decode(&whole[..at]).is_err() && Snapshot::decode(&changed).is_err());
    }
    let newer = [&whole[..11], &[2], &whole[12..]].concat();
    assert!(Snapshot::decode(&newer).unwrap_err().to_string().contains("has version 2"));
}

/// If this fails, a change to a struct has broken the format: see `src/scene/snapshot/format.rs`. The file is several scenes in
/// the middle of play, each behind its length and followed by its units.
#[test]
fn the_first_format_still_opens_and_plays() {
    use waystride::prost::Message;
    let frame = |bytes: Vec<u8>| [(bytes.len() as u32).to_be_bytes().into(), bytes].concat();
    if std::env::var_os("WAYSTRIDE_NEW_FIXTURE").is_some() && !Path::new(FIXTURE).exists() {
        let scenes = (0..6).map(|seed| play(seed, 400)).flat_map(|mut scene| {
            let units = Outcome { units: units(&mut scene), ..Outcome::default() };
            [scene.snapshot().encode(), units.encode_to_vec()].map(frame).concat()
        });
        std::fs::write(FIXTURE, scenes.collect::<Vec<u8>>()).unwrap();
    }
    let mut file = &std::fs::read(FIXTURE).unwrap()[..];
    let mut next = || {
        let length = u32::from_be_bytes(file.split_off(..4).unwrap().try_into().unwrap());
        file.split_off(..length as usize).unwrap()
    };
    for seed in 0..6 {
        let (snapshot, (settings, map)) = (Snapshot::decode(next()).unwrap(), stage(seed));
        assert!(snapshot.matches(&settings, &map));
        let mut scene = snapshot.restore(settings, map.into()).unwrap();
        assert_eq!(units(&mut scene), Outcome::decode(next()).unwrap().units);
        for _ in 0..100 {
            scene.advance(scene.now_ms() + 50);
            scene.publish(&mut Sent::default());
        }
    }
}

#[test]
fn a_restored_scene_takes_a_new_spawn_point() {
    let (mut settings, map) = (Settings::new("field"), painted(32, |_, _| Surface::DRY));
    settings.spawn = Some(at(3.5, 3.5));
    let scene = Scene::new(settings.clone(), Arc::new(map.bare())).unwrap();
    for (spawn, expected) in
        [(Some(at(9.5, 20.5)), at(9.5, 20.5)), (None, map.default_spawn().unwrap())]
    {
        settings.spawn = spawn;
        let mut scene = through_bytes(&scene, &settings, &map);
        scene.advance(50);
        scene.apply(
            ClientId(1),
            Input::Join(Login::player("ada", ""), ResumeToken(Default::default())),
        );
        assert_near(scene.position(scene.hero_of(ClientId(1)).unwrap()).unwrap(), expected, 0.01);
    }
}

#[test]
fn the_game_hears_how_each_order_ends_on_an_edited_map_and_nothing_else() {
    let settings = Settings::new("field");
    let mut world = World::new(settings.clone(), painted(32, |_, _| Surface::DRY));
    world.scene.keep_events();
    for (key, z) in [("free", 2.5), ("walled", 30.5)] {
        world.npc(key, at(2.5, z));
        world.order(Command::on(
            key,
            MoveTo { goal: Some(at(29.5, z).into()), ..MoveTo::default() },
        ));
    }
    world.scene.take_events();
    let walled = painted(32, |col, row| when(col.min(row) == 16, Surface::BLOCKED));
    let mut scene = through_bytes(&world.scene, &settings, &walled);
    for _ in 0..3 {
        scene.advance(scene.now_ms() + 10_000);
        scene.publish(&mut Sent::default());
    }
    let is_motion = |it: &Event| matches!(it.kind(), event::Kind::Started);
    let events = scene.take_events().into_iter().filter(|it| !is_motion(it));
    let ends: Vec<_> = events.map(|it| (it.kind(), it.key)).collect();
    assert_eq!(
        ends,
        [(event::Kind::NoPath, "walled".into()), (event::Kind::Arrived, "free".into())]
    );
}
