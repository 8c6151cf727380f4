//! What survives a restart, a kill and a full disk.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use tonic::transport::Channel;
use waystride::client::Connection;
use waystride::proto::control::control_client::ControlClient;
use waystride::proto::control::failure::Code;
use waystride::proto::control::*;
use waystride::server::Server;

#[cfg(unix)]
use crate::cluster::valkey::Valkey;
use crate::command::{Running, waystride};
use crate::rig::{hits, metric};
use crate::{CONFIG, SECRET, configure, eventually, get, join, order, start, ticket};

const STORE: &str = "store.path = \"世界.db\"";

fn hut(number: i32, appearance: usize) -> Command {
    let profile =
        Profile { appearance: vec![7; appearance], ..Profile::new("hut", number.to_string()) };
    let site = Site {
        anchor: Some(GridCell { col: number % 490, row: number / 490 }),
        width: 1,
        depth: 1,
    };
    Command::new(Build { profile: Some(profile), site: Some(site), ..Build::default() })
}

fn spot(x: f64, z: f64) -> Option<Position> {
    Some(Position { x, y: 0.0, z })
}

async fn describe(server: &Server, scene: &str, key: &str) -> Option<UnitInfo> {
    order(server, scene, Command::on(key, Describe {})).await.units.pop()
}

/// Runs each test on SQLite and on Valkey. A test gets the config lines that choose the store.
macro_rules! on_both_stores {
    ($($test:ident)*) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                super::$test(super::STORE).await;
            }
        )*}

        #[cfg(unix)]
        mod valkey {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs valkey-server"]
            async fn $test() {
                let valkey = super::Valkey::start();
                super::$test(&super::in_valkey(&valkey)).await;
            }
        )*}
    };
}

on_both_stores! {
    players_buildings_cells_and_marches_come_back_after_a_restart
    a_stored_unit_keeps_its_own_flight_and_its_root
    a_stored_unit_keeps_its_attributes_its_home_and_its_timers
    a_place_is_stored_while_the_player_is_still_there
    ten_thousand_things_are_stored_at_once
    kills_during_building_lose_nothing_that_was_acknowledged
    a_flood_of_owners_waits_for_the_store_in_order_and_other_batches_pass_it
    a_march_goes_on_from_its_progress_after_a_kill
    a_spawn_says_when_it_is_not_stored
}

#[cfg(unix)]
fn in_valkey(valkey: &Valkey) -> String {
    format!("cluster = {{ url = \"{}\", gather = 0, lease = \"2s\" }}", valkey.url())
}

async fn players_buildings_cells_and_marches_come_back_after_a_restart(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    fill(start(store, folder.path())).await;
    check_filled(start(store, folder.path())).await;
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs valkey-server"]
async fn an_import_brings_all_of_a_file_into_valkey_and_overwrites_nothing() {
    let valkey = Valkey::start();
    let (mut import, folder) =
        waystride(Some(&format!("{CONFIG}{STORE}\n{}", in_valkey(&valkey))), &["import"]);
    let mut import = || {
        import
            .output()
            .map(|said| String::from_utf8([said.stdout, said.stderr].concat()).unwrap())
            .unwrap()
    };
    assert!(import().contains("cannot read"));
    fill(start(STORE, folder.path())).await;
    assert!(import().contains("1 players, 2 units and 1 owned cells"));
    assert!(import().contains("stored data already"));
    let server = start(&in_valkey(&valkey), folder.path());
    assert!(import().contains("stop them first"));
    check_filled(server).await;
    check_filled(start(STORE, folder.path())).await;
}

/// The fixtures hold what [`fill`] stored in each format. In the second, the march's place is only in its progress.
#[tokio::test]
async fn every_database_format_still_opens() {
    for fixture in [&include_bytes!("../fixtures/v1.db")[..], include_bytes!("../fixtures/v2.db")] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("世界.db"), fixture).unwrap();
        check_filled(start(STORE, folder.path())).await;
    }
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs valkey-server"]
async fn the_first_valkey_format_still_opens() {
    let (valkey, folder) = (Valkey::start(), tempfile::tempdir().unwrap());
    // Each line is one command, as JSON. Each byte is written as the character with that code.
    for line in include_str!("../fixtures/v1.valkey.jsonl").lines() {
        let words: Vec<String> = serde_json::from_str(line).unwrap();
        valkey.run::<()>(
            &words
                .iter()
                .map(|word| word.chars().map(|byte| byte as u8).collect())
                .collect::<Vec<Vec<u8>>>(),
        );
    }
    check_filled(start(&in_valkey(&valkey), folder.path())).await;
}

#[tokio::test]
async fn a_file_is_one_servers_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let _first = start(STORE, folder.path());
    assert!(
        Server::start(configure(STORE, folder.path()))
            .unwrap_err()
            .to_string()
            .contains("another server")
    );
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_read_a_new_file() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let _server = start(STORE, folder.path());
    for name in ["世界.db", "世界.db-wal"] {
        let mode = folder.path().join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

async fn ten_thousand_things_are_stored_at_once(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    let server = start(store, folder.path());
    let cells =
        (0..10_000).map(|number| GridCell { col: number % 100, row: 100 + number / 100 }).collect();
    let commands = (0..2500)
        .map(|number| hut(number, 10))
        .chain([Command::new(SetCellOwner { cells, owner: "ada".into() })])
        .collect();
    let outcomes =
        server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap().outcomes;
    assert_eq!(outcomes.into_iter().find_map(|outcome| outcome.failure), None);
    let around = FindCells { centre: Some(GridCell { col: 50, row: 150 }), steps: 64 };
    let owned = order(&server, "field", Command::new(around)).await.cells;
    server.shutdown().await;
    let server = start(store, folder.path());
    let units =
        order(&server, "field", Command::new(FindUnits { limit: 10_000, ..FindUnits::default() }))
            .await
            .units;
    let cells = order(&server, "field", Command::new(around)).await.cells;
    assert!(units.len() == 2500 && cells.len() > 7000 && cells == owned);
}

async fn fill(server: Server) {
    join(
        &server,
        ticket("ada", |it| (it.scene, it.position) = (Some("cave".into()), Some([5.0, 0.0, 5.0]))),
    )
    .await;
    order(&server, "cave", Command::on("ada", Teleport { position: spot(12.8, 0.5) })).await;
    let march = Spawn {
        profile: Some(Profile::new("march", "m")),
        position: spot(10.0, 50.0),
        owner: "ada".into(),
        stored: true,
        nearest: false,
        ..Spawn::default()
    };
    let commands = vec![
        hut(1, 3),
        hut(2, 0),
        Command::on("1", MoveBuilding { anchor: Some(GridCell { col: 9, row: 9 }), spacing: 0 }),
        Command::on("2", Despawn {}),
        Command::new(SetCellOwner {
            cells: vec![GridCell { col: 9, row: 9 }],
            owner: "ada".into(),
        }),
        Command::new(march),
        Command::on("m", SetSpeed { multiplier: Some(0.01) }),
        Command::on("m", MoveTo { goal: spot(400.0, 50.0), ..MoveTo::default() }),
    ];
    let outcomes =
        server.control().execute(Batch { scene: "field".into(), commands }).await.unwrap().outcomes;
    assert!(outcomes.iter().all(|outcome| outcome.failure.is_none()));
    eventually(async || describe(&server, "field", "m").await.unwrap().position.unwrap().x > 10.02)
        .await;
    server.shutdown().await;
}

async fn check_filled(server: Server) {
    let (hut_1, march) = (
        describe(&server, "field", "1").await.unwrap(),
        describe(&server, "field", "m").await.unwrap(),
    );
    assert_eq!(
        (hut_1.position, hut_1.profile.unwrap().appearance, describe(&server, "field", "2").await),
        (spot(9.5, 9.5), vec![7; 3], None)
    );
    assert!(
        march.owner == "ada" && (10.01..20.0).contains(&march.position.unwrap().x),
        "{march:?}"
    );
    order(&server, "field", Command::on("m", SetSpeed { multiplier: Some(100.0) })).await;
    eventually(async || {
        describe(&server, "field", "m").await.unwrap().position == spot(400.0, 50.0)
    })
    .await;
    let cells = order(
        &server,
        "field",
        Command::new(FindCells { centre: Some(GridCell { col: 9, row: 9 }), steps: 20 }),
    )
    .await
    .cells;
    assert_eq!(
        cells.iter().map(|cell| (&*cell.owner, cell.building)).collect::<Vec<_>>(),
        [("ada", hut_1.id)]
    );

    // Build over the player's last position while she is away.
    order(&server, "cave", hut(12, 0)).await;
    let client = join(&server, ticket("ada", |_| ())).await;
    assert_eq!((&*client.welcome().scene, client.welcome().position.unwrap().x), ("cave", 1301));
}

/// Starts the program, and waits until it has its scene.
pub async fn launch(
    serve: &mut std::process::Command,
) -> (Running, String, ControlClient<Channel>) {
    let mut server = Running(serve.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut after = |mark| {
        lines.find_map(|line| Some(line.split_once(mark)?.1.split(' ').next()?.to_owned())).unwrap()
    };
    let (tcp, admin) = (after("tcp://"), after("http://"));
    let mut client = ControlClient::connect(format!("http://{admin}")).await.unwrap();
    eventually(async || client.execute(Batch::default()).await.is_ok()).await;
    (server, tcp, client)
}

async fn a_place_is_stored_while_the_player_is_still_there(store: &str) {
    let config = format!("{CONFIG}auth.ticket_secret = \"{SECRET}\"\n{store}");
    let (mut serve, _folder) = waystride(Some(&config), &[]);
    // Nothing reports when a position has been written, so each try waits longer before the kill.
    let mut wait = Duration::from_millis(2500);
    eventually(async || {
        let (_killed, tcp, mut control) = launch(&mut serve).await;
        let client = Connection::join(tcp, ticket("ada", |_| ())).await.unwrap();
        let is_there = client.welcome().position.unwrap().x == 7700;
        if !is_there {
            let commands = vec![Command::on("ada", Teleport { position: spot(77.0, 7.0) })];
            control.execute(Batch { commands, ..Batch::default() }).await.unwrap();
            tokio::time::sleep(wait).await;
            wait *= 2;
        }
        is_there
    })
    .await;
}

#[tokio::test]
async fn a_newer_or_foreign_file_is_refused_untouched() {
    for (change, cause) in
        [("PRAGMA user_version = 4", "version 4"), ("PRAGMA application_id = 1", "other program")]
    {
        let folder = tempfile::tempdir().unwrap();
        start(STORE, folder.path()).shutdown().await;
        let file = folder.path().join("世界.db");
        rusqlite::Connection::open(&file).unwrap().execute_batch(change).unwrap();
        let before = std::fs::read(&file).unwrap();
        let error = Server::start(configure(STORE, folder.path())).unwrap_err().to_string();
        assert!(
            error.contains(cause)
                && error.contains("世界.db")
                && std::fs::read(&file).unwrap() == before,
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_full_store_is_an_error_to_the_caller_and_loses_nothing_that_it_took() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(&format!("{STORE}\nstore.max_bytes = 65536"), folder.path());
    let mut codes = Vec::new();
    for number in 0..8 {
        codes.push(
            order(&server, "field", hut(number, 12_000))
                .await
                .failure
                .map(|failure| failure.code()),
        );
    }
    let taken = codes.iter().take_while(|code| code.is_none()).count();
    codes.dedup();
    assert_eq!(codes, [None, Some(Code::DataLoss), Some(Code::Unavailable)]);
    assert!(get(server.admin_address().unwrap(), "/readyz").await.contains("disk is full"));
    join(&server, ticket("ada", |_| ())).await;
    // With the first one gone, there is room for the one that did not fit.
    assert_eq!(order(&server, "field", Command::on("0", Despawn {})).await.failure, None);
    server.shutdown().await;
    assert_eq!(
        order(&start(STORE, folder.path()), "field", Command::new(FindUnits::default()))
            .await
            .units
            .len(),
        taken
    );
}

async fn kills_during_building_lose_nothing_that_was_acknowledged(store: &str) {
    // In a cluster, each kill is followed by a wait for the lease.
    let kills = if store == STORE { 100 } else { 8 };
    let config = format!(
        "{}{store}",
        CONFIG.replace("size = [500, 500]", "size = [500, 500], tick_rate = 200")
    );
    let (mut serve, folder) = waystride(Some(&config), &[]);
    let (mut rng, mut acknowledged, mut next) = (fastrand::Rng::with_seed(9), HashSet::new(), 0);
    for _ in 0..=kills {
        let (server, _, mut client) = launch(&mut serve).await;
        for keys in acknowledged.iter().collect::<Vec<&i32>>().chunks(2000) {
            let commands =
                keys.iter().map(|key| Command::on(&*key.to_string(), Describe {})).collect();
            let outcomes = client
                .execute(Batch { commands, ..Batch::default() })
                .await
                .unwrap()
                .into_inner()
                .outcomes;
            assert_eq!(outcomes.iter().find_map(|outcome| outcome.failure.as_ref()), None);
        }
        // The kill comes at any moment after the first answer, with the next batch always under way.
        let (mut server, delay) = (Some(server), Duration::from_micros(rng.u64(..20_000)));
        for _ in 0..200 {
            next += 5;
            let batch = Batch {
                commands: (next - 5..next).map(|number| hut(number, 200)).collect(),
                ..Batch::default()
            };
            let Ok(answer) = client.execute(batch).await else { break };
            assert!(answer.get_ref().outcomes.iter().all(|outcome| outcome.failure.is_none()));
            acknowledged.extend(next - 5..next);
            if let Some(server) = server.take() {
                tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    drop(server);
                });
            }
        }
        // The process has released the store once it has been reaped.
        if store == STORE {
            std::fs::File::open(folder.path().join("世界.db.lock")).unwrap().lock().unwrap();
        }
    }
    assert!(acknowledged.len() >= 5 * kills);
}

async fn a_stored_unit_keeps_its_own_flight_and_its_root(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    let server = start(store, folder.path());
    let spawn = |key| {
        Command::new(Spawn {
            profile: Some(Profile::new("npc", key)),
            position: spot(9.0, 9.0),
            stored: true,
            ..Spawn::default()
        })
    };
    let aloft = Some(Position { x: 9.0, y: 30.0, z: 9.0 });
    let commands = vec![
        spawn("bird"),
        spawn("rider"),
        Command::on("bird", SetFlying { flying: true }),
        Command::on("bird", Teleport { position: aloft }),
        Command::on("bird", SetRooted { rooted: true }),
        Command::on("bird", MoveTo { goal: spot(90.0, 9.0), ..MoveTo::default() }),
        Command::on("rider", Ride { mount: Some("bird".into()), seat: 0 }),
    ];
    server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap();
    server.shutdown().await;
    let server = start(store, folder.path());
    let (rider, bird) = (
        describe(&server, "field", "rider").await.unwrap(),
        describe(&server, "field", "bird").await.unwrap(),
    );
    assert_eq!((bird.position, bird.moving, rider.position), (aloft, false, spot(9.0, 9.0)));
}

async fn a_stored_unit_keeps_its_attributes_its_home_and_its_timers(store: &str) {
    const HOUR_MS: u32 = 3_600_000;
    let folder = tempfile::tempdir().unwrap();
    let server = start(store, folder.path());
    let wander = Some(Wander { roam: 5.0, rest_ms: 0, speed: 1.0, home: spot(20.0, 20.0) });
    let profile = Some(Profile::new("npc", "boss"));
    let attributes = vec![Attribute::new("hp", "3").only_for(attribute::Audience::Backend)];
    let commands = vec![
        Command::new(Spawn {
            profile,
            position: spot(9.0, 9.0),
            stored: true,
            wander,
            ..Spawn::default()
        })
        .lasting(HOUR_MS),
        Command::on("boss", SetProfile { attributes: attributes.clone(), ..SetProfile::default() }),
        Command::on("boss", SetSpeed { multiplier: Some(2.0) }),
        Command::on("boss", SetSpeed { multiplier: Some(0.5) }).lasting(HOUR_MS),
        Command::on("boss", SetRooted { rooted: true }).lasting(1500),
    ];
    server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap();
    server.shutdown().await;

    let server = start(store, folder.path());
    eventually(async || describe(&server, "field", "boss").await.unwrap().moving).await;
    let UnitInfo { profile, state, .. } = describe(&server, "field", "boss").await.unwrap();
    let UnitState { speed, wander: its_wander, endings, .. } = state.unwrap();
    assert_eq!((profile.unwrap().attributes, its_wander, speed), (attributes, wander, 0.5));
    assert!(endings.iter().all(|it| (HOUR_MS - 120_000..=HOUR_MS).contains(&it.duration_ms)));
    let endings: Vec<_> = endings.into_iter().filter_map(|it| it.action).collect();
    assert_eq!(endings, [Despawn {}.into(), SetSpeed { multiplier: Some(2.0) }.into()]);
}

async fn a_flood_of_owners_waits_for_the_store_in_order_and_other_batches_pass_it(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    let server = start(&store.replace("2s", "20s"), folder.path());
    order(&server, "field", hut(0, 0)).await;
    let execute = async |commands| {
        server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap()
    };
    let flood = |owner: &str| {
        let cells = |first: i32| {
            (first * 10_000..)
                .take(10_000)
                .map(|id| GridCell { col: id % 500, row: id / 500 })
                .collect()
        };
        execute(
            (0..10)
                .map(|first| {
                    Command::new(SetCellOwner { cells: cells(first), owner: owner.into() })
                })
                .collect(),
        )
    };
    let around =
        Command::new(FindCells { centre: Some(GridCell { col: 400, row: 190 }), steps: 3 });
    let (red, blue, describe, find) = tokio::join!(
        flood("red"),
        flood("blue"),
        execute(vec![Command::on("0", Describe {})]),
        execute(vec![around.clone()])
    );
    assert!(red.outcomes.iter().chain(&blue.outcomes).all(|outcome| outcome.failure.is_none()));
    assert!(
        describe.time_ms < red.time_ms
            && red.time_ms < blue.time_ms
            && blue.time_ms <= find.time_ms
    );
    let cells = &find.outcomes[0].cells;
    assert!(cells.len() >= 25 && cells.iter().all(|cell| cell.owner == "blue"));
    assert!(
        hits(&server, "store_backlog") >= 8.0
            && metric(&server, "waystride_lost_leases_total") == 0.0
    );
    server.shutdown().await;
    assert_eq!(order(&start(store, folder.path()), "field", around).await.cells, *cells);
}

async fn a_march_goes_on_from_its_progress_after_a_kill(store: &str) {
    let (mut serve, _folder) = waystride(Some(&format!("{CONFIG}{store}")), &[]);
    let profile = Some(Profile { appearance: vec![7; 2048], ..Profile::new("march", "m") });
    let commands = [
        Command::new(Spawn {
            profile: profile.clone(),
            position: spot(1.0, 9.0),
            stored: true,
            ..Spawn::default()
        }),
        Command::on("m", SetSpeed { multiplier: Some(0.1) }),
        Command::on("m", MoveTo { goal: spot(490.0, 9.0), ..MoveTo::default() }),
    ];
    // Nothing reports when progress has been written, so each try waits longer before the kill.
    let mut wait = Duration::from_millis(2500);
    eventually(async || {
        let (_killed, _, mut control) = launch(&mut serve).await;
        let mut execute = async |commands| {
            control.execute(Batch { commands, ..Batch::default() }).await.unwrap().into_inner()
        };
        let march =
            execute(vec![Command::on("m", Describe {})]).await.outcomes.remove(0).units.pop();
        // It runs 0.6 m a second, so it can get this far only over a run that was killed.
        if let Some(march) = march.filter(|march| march.position.unwrap().x > 3.0) {
            assert_eq!(march.profile, profile);
            return true;
        }
        execute([&[Command::on("m", Despawn {})], &commands[..]].concat()).await;
        wait *= 2;
        tokio::time::sleep(wait + Duration::from_secs(1)).await;
        false
    })
    .await;
}

async fn a_spawn_says_when_it_is_not_stored(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (server, without_store) = (start(store, folder.path()), start("", folder.path()));
    order(&server, "field", Command::new(FindUnits::default())).await;
    server.control().create_scene("copy", "cave").await.unwrap();
    let spawn = Spawn {
        profile: Some(Profile::new("", "m")),
        position: spot(1.0, 1.0),
        stored: true,
        ..Spawn::default()
    };
    for (server, scene, is_stored) in
        [(&server, "cave", true), (&server, "copy", false), (&without_store, "cave", false)]
    {
        let outcome = order(server, scene, Command::new(spawn.clone())).await;
        assert_eq!((outcome.failure, outcome.warning.contains("not stored")), (None, !is_stored));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn backup_and_restore_lose_nothing_and_refuse_the_wrong_file() {
    let (_, folder) = waystride(Some(&format!("{CONFIG}{STORE}")), &[]);
    let run = |words: [&str; 2]| {
        let output = waystride(None, &words).0.current_dir(folder.path()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run(["backup", "it's.db"]).contains("世界.db cannot be read"));
    let server = start(STORE, folder.path());
    order(&server, "field", hut(1, 12_000)).await;
    assert!(run(["backup", "it's.db"]).starts_with("copied"));
    order(&server, "field", hut(2, 0)).await;
    server.shutdown().await;

    let copy = std::fs::read(folder.path().join("it's.db")).unwrap();
    std::fs::write(folder.path().join("cut.db"), &copy[..copy.len() / 2]).unwrap();
    for (words, cause) in [
        (["backup", "config.toml"], "is not a backup"),
        (["backup", "./世界.db"], "the store itself"),
        (["backup", "gone/a.db"], "cannot be written"),
        (["restore", "config.toml"], "not a database"),
        (["restore", "cut.db"], "malformed"),
        (["restore", "世界.db"], "the store itself"),
    ] {
        assert!(run(words).contains(cause), "{words:?}: {}", run(words));
    }
    let said = run(["restore", "it's.db"]);
    let kept = format!("store.path = {:?}", said.trim().rsplit(' ').next().unwrap());
    for (store, count) in [(STORE, 1), (&kept, 2)] {
        assert_eq!(
            order(&start(store, folder.path()), "field", Command::new(FindUnits::default()))
                .await
                .units
                .len(),
            count
        );
    }
}
