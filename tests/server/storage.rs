//! What outlives a restart, a kill and a full disk.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use waystride::proto::control::control_client::ControlClient;
use waystride::proto::control::failure::Code;
use waystride::proto::control::*;
use waystride::server::Server;

use crate::command::{Running, waystride};
use crate::{CONFIG, configure, eventually, get, join, order, start, ticket};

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

#[tokio::test]
async fn players_buildings_cells_and_marches_come_back_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(STORE, folder.path());
    assert!(
        Server::start(configure(STORE, folder.path()))
            .unwrap_err()
            .to_string()
            .contains("another server")
    );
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
    };
    let commands = vec![
        hut(1, 3),
        hut(2, 0),
        Command::on("1", MoveBuilding { anchor: Some(GridCell { col: 9, row: 9 }), spacing: 0 }),
        Command::on("2", Despawn {}),
        Command::new(SetOwner { cells: vec![GridCell { col: 9, row: 9 }], owner: "ada".into() }),
        Command::new(march),
        Command::on("m", SetSpeed { multiplier: 0.01 }),
        Command::on("m", MoveTo { goal: spot(400.0, 50.0), ..MoveTo::default() }),
    ];
    let outcomes =
        server.control().execute(Batch { scene: "field".into(), commands }).await.unwrap().outcomes;
    assert!(outcomes.iter().all(|outcome| outcome.failure.is_none()));
    eventually(async || describe(&server, "field", "m").await.unwrap().position.unwrap().x > 10.02)
        .await;
    server.shutdown().await;

    let server = start(STORE, folder.path());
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
    order(&server, "field", Command::on("m", SetSpeed { multiplier: 100.0 })).await;
    eventually(async || {
        describe(&server, "field", "m").await.unwrap().position == spot(400.0, 50.0)
    })
    .await;
    let cells = order(
        &server,
        "field",
        Command::new(FindCells { middle: Some(GridCell { col: 9, row: 9 }), steps: 20 }),
    )
    .await
    .cells;
    assert_eq!(
        cells.iter().map(|cell| (&*cell.owner, cell.building)).collect::<Vec<_>>(),
        [("ada", hut_1.id)]
    );

    // Her place has been built over meanwhile.
    order(&server, "cave", hut(12, 0)).await;
    let client = join(&server, ticket("ada", |_| ())).await;
    assert_eq!((&*client.welcome().scene, client.welcome().position.unwrap().x), ("cave", 1301));
}

#[tokio::test]
async fn a_place_is_stored_while_the_player_is_still_there() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(STORE, folder.path());
    let _client = join(&server, ticket("ada", |_| ())).await;
    order(&server, "field", Command::on("ada", Teleport { position: spot(77.0, 7.0) })).await;
    let file = rusqlite::Connection::open(folder.path().join("世界.db")).unwrap();
    eventually(async || {
        file.query_row("SELECT x FROM players WHERE key = 'ada'", [], |row| row.get(0)) == Ok(77.0)
    })
    .await;
}

#[tokio::test]
async fn a_newer_or_foreign_file_is_refused_untouched() {
    for (change, cause) in
        [("PRAGMA user_version = 2", "version 2"), ("PRAGMA application_id = 1", "other program")]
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

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_kills_during_building_lose_nothing_that_was_acknowledged() {
    let config = format!(
        "{}{STORE}",
        CONFIG.replace("size = [500, 500]", "size = [500, 500], tick_rate = 200")
    );
    let (mut serve, folder) = waystride(Some(&config), &[]);
    let (mut rng, mut acknowledged, mut next) = (fastrand::Rng::with_seed(9), HashSet::new(), 0);
    for _ in 0..=100 {
        let mut server = Running(serve.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let admin = lines.find_map(|line| {
            line.split_whitespace().find(|word| word.starts_with("http://")).map(String::from)
        });
        let mut client = ControlClient::connect(admin.unwrap()).await.unwrap();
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
        // It has let go of the store once it has been reaped.
        let lock = std::fs::File::open(folder.path().join("世界.db.lock")).unwrap();
        lock.lock().unwrap();
    }
    assert!(acknowledged.len() >= 500);
}

#[tokio::test]
async fn a_stored_unit_keeps_its_own_flight_and_its_root() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(STORE, folder.path());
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
        Command::on("bird", Fly { flying: true }),
        Command::on("bird", Teleport { position: aloft }),
        Command::on("bird", Root { rooted: true }),
        Command::on("bird", MoveTo { goal: spot(90.0, 9.0), ..MoveTo::default() }),
        Command::on("rider", Attach { mount: Some("bird".into()), seat: 0 }),
    ];
    server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap();
    server.shutdown().await;
    let server = start(STORE, folder.path());
    let (rider, bird) = (
        describe(&server, "field", "rider").await.unwrap(),
        describe(&server, "field", "bird").await.unwrap(),
    );
    assert_eq!((bird.position, bird.moving, rider.position), (aloft, false, spot(9.0, 9.0)));
}
