//! A server that goes on from its snapshots, after a restart, a crash, a panic or a change of map.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use waystride::client::Connection;
use waystride::config::Config;
use waystride::glam::DVec3;
use waystride::proto::Hello;
use waystride::proto::control::event::Kind as EventKind;
use waystride::proto::control::*;
use waystride::proto::scene_event::Kind;
use waystride::server::{LiveScene, Server, Subscriber};

use crate::command::waystride;
use crate::rig::{metric, sync};
use crate::storage::launch;
use crate::{CONFIG, SECRET, eventually, hello, join, order, ticket};

const STORE: &str = "store.path = \"world.db\"";
const DUNGEON: &str = r#"
listen = { tcp = "127.0.0.1:0", admin = "127.0.0.1:0" }
[[scene]]
name = "keep"
size = [60, 60]
spawn = [5, 5]
zones = [{ name = "gate", class = "door", area = [30, 0, 31, 4] }]
"#;

fn configure(more: &str, folder: &Path) -> Config {
    let text =
        format!("auth = {{ guests = true, ticket_secret = \"{SECRET}\" }}\n{more}\n{DUNGEON}");
    Config::parse(&text, folder.join("config.toml")).unwrap()
}

async fn start(more: &str, folder: &Path, scenes: usize) -> Server {
    let server = Server::start(configure(more, folder)).unwrap();
    let running = async || {
        server.control().list_scenes().await.unwrap().iter().filter(|it| it.ticks > 0).count()
    };
    eventually(async || running().await == scenes).await;
    server
}

pub fn spawn(key: &str, x: f64) -> Spawn {
    let (profile, position) = (Some(Profile::new(key, key)), Some(DVec3::new(x, 0.0, 9.0).into()));
    Spawn { profile, position, ..Spawn::default() }
}

/// A boss that chases Ada, her pet, her stealth and an open door.
pub fn fight() -> Vec<Command> {
    vec![
        Command::new(spawn("boss", 50.0)),
        Command::new(spawn("pet", 6.0)),
        Command::on("pet", SetControl { hero: Some("ada".into()), borrowed: false }),
        Command::on("ada", SetVisibility { hidden: Some(true), ..SetVisibility::default() }),
        Command::on("ada", SetRooted { rooted: true }),
        Command::on(
            "boss",
            Chase { target: Some("ada".into()), distance: 2.0, ..Chase::default() },
        ),
        Command::new(SetDoor { name: "gate".into(), open: true }),
    ]
}

/// For a client that has just joined.
pub async fn assert_is_told_seven(client: &mut Connection) {
    let events = client.next_frame().await.unwrap().events;
    assert!(events.iter().any(|it| matches!(&it.kind, Some(Kind::Message(it)) if it.data == [7])));
}

/// Each unit's id, key and state, apart from what moving and reconnecting change.
async fn state(server: &Server, scene: &str) -> (Vec<(u32, String, UnitState)>, Vec<ObstacleInfo>) {
    let found =
        order(server, scene, Command::new(FindUnits { with_state: true, ..FindUnits::default() }))
            .await;
    let unit = |it: UnitInfo| {
        (it.id, it.profile.unwrap().key, UnitState { connected: false, ..it.state.unwrap() })
    };
    let obstacles = order(server, scene, Command::new(ListObstacles::default())).await.obstacles;
    (found.units.into_iter().map(unit).collect(), obstacles)
}

async fn run(server: &Server, scene: &str, commands: Vec<Command>) {
    let outcomes =
        server.control().execute(Batch { scene: scene.into(), commands }).await.unwrap().outcomes;
    assert_eq!(outcomes.into_iter().find_map(|it| it.failure), None);
}

async fn next_restart(events: &mut Subscriber) -> Event {
    loop {
        let mut events = events.next().await.unwrap().events.into_iter();
        if let Some(event) = events.find(|it| it.kind() == EventKind::SceneRestarted) {
            return event;
        }
    }
}

async fn a_restart_keeps_the_fight(store: &str) {
    let (folder, config) =
        (tempfile::tempdir().unwrap(), format!("{store}\nsnapshots.every = \"1h\""));
    let server = start(&config, folder.path(), 1).await;
    for name in ["raid", "over"] {
        server.control().create_scene(name, "keep").await.unwrap();
    }
    let ada = join(&server, ticket("ada", |it| it.scene = Some("raid".into()))).await;
    let guest = join(&server, hello()).await;
    run(&server, "raid", fight()).await;
    server.control().destroy_scene("over", None).await.unwrap();
    let before = state(&server, "raid").await;
    server.shutdown().await;

    let server = start(&config, folder.path(), 2).await;
    assert_eq!(state(&server, "raid").await, before);
    run(&server, "raid", vec![Command::on("ada", Tell { data: vec![7], ..Tell::default() })]).await;
    for (old, scene) in [(ada.welcome(), "raid"), (guest.welcome(), "keep")] {
        let mut client = join(&server, Hello { resume: old.resume.clone(), ..hello() }).await;
        assert_eq!((client.welcome().unit, &*client.welcome().scene), (old.unit, scene));
        if scene == "raid" {
            assert_is_told_seven(&mut client).await;
        }
    }
    let x_of_boss = async || {
        order(&server, "raid", Command::on("boss", Describe {})).await.units[0].position.unwrap().x
    };
    let x = x_of_boss().await;
    eventually(async || x_of_boss().await < x - 1.0).await;
    assert!(server.control().list_scenes().await.unwrap().iter().all(|it| it.restored.is_some()));
    server.shutdown().await;

    // Once a scene has run without them, its snapshot is out of date.
    start(store, folder.path(), if store == STORE { 1 } else { 2 }).await.shutdown().await;
    assert_eq!(state(&start(&config, folder.path(), 1).await, "keep").await.0, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_keeps_the_fight_in_sqlite() {
    a_restart_keeps_the_fight(STORE).await;
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn a_restart_keeps_the_fight_in_valkey() {
    let valkey = crate::cluster::valkey::Valkey::start();
    a_restart_keeps_the_fight(&format!("cluster = {{ url = \"{}\", gather = 0 }}", valkey.url()))
        .await;
}

/// The hook panics at a unit with the key `bomb`, and as many more times as the counter says.
fn fragile(config: Config) -> (Server, Arc<AtomicU32>) {
    let counter = Arc::new(AtomicU32::new(0));
    let left = Arc::clone(&counter);
    let hooks = move |_: &str| {
        let left = Arc::clone(&left);
        let hook = move |scene: &mut LiveScene, _: &[Event]| {
            assert!(
                left.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_err()
                    && scene.find("bomb").is_none()
            );
        };
        Some(Box::new(hook) as _)
    };
    (Server::start_with(config, hooks).unwrap(), counter)
}

async fn two_more_snapshots(server: &Server) {
    let count = || metric(server, "waystride_snapshots_total{outcome=\"done\"}");
    let before = count();
    eventually(async || count() >= before + 2.0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_goes_back_to_the_snapshot_and_a_second_one_to_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let (server, panics) =
        fragile(configure(&format!("{STORE}\nsnapshots.every = 0.1"), folder.path()));
    let mut events = server.control().subscribe(Subscription::default()).await.unwrap();
    let mut ada = join(&server, ticket("ada", |_| ())).await;
    run(&server, "keep", fight()).await;
    let (before, hero) = (state(&server, "keep").await, ada.welcome().unit);
    two_more_snapshots(&server).await;

    let commands = vec![Command::new(spawn("bomb", 1.0))];
    server.control().execute(Batch { commands, ..Batch::default() }).await.unwrap_err();
    let restart = next_restart(&mut events).await;
    let point = restart.restored.unwrap();
    assert!(point.time_ms > 0 && point.time_ms < restart.time_ms && point.unix_ms > 0);
    let welcome =
        ada.wait_for(|it| if let Kind::Welcome(it) = it { Some(it) } else { None }).await.unwrap();
    assert_eq!((welcome.unit, state(&server, "keep").await), (hero, before.clone()));
    // The bomb's id is not used again.
    assert_eq!(
        order(&server, "keep", Command::new(spawn("rat", 1.0))).await.unit,
        before.0.len() as u32 + 2
    );

    panics.store(2, Relaxed);
    while next_restart(&mut events).await.restored.is_some() {}
    eventually(async || panics.load(Relaxed) == 0).await;
    assert!(state(&server, "keep").await.0.iter().all(|(_, key, _)| key != "boss"));
}

fn hut(key: &str, col: i32) -> Command {
    let site = Some(Site { anchor: Some(GridCell { col, row: 30 }), width: 1, depth: 1 });
    Command::new(Build { profile: Some(Profile::new("hut", key)), site, ..Build::default() })
}

fn own(col: i32, owner: &str) -> Command {
    Command::new(SetCellOwner { cells: vec![GridCell { col, row: 40 }], owner: owner.into() })
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_crash_all_that_was_acknowledged_is_on_top_of_the_snapshot() {
    let config = format!("{CONFIG}{STORE}\nsnapshots.every = \"24h\"");
    let (mut serve, folder) = waystride(Some(&config), &[]);
    let stored = |key, x| Command::new(Spawn { stored: true, ..spawn(key, x) });
    let server = crate::start(&format!("{STORE}\nsnapshots.every = \"24h\""), folder.path());
    let chase = Chase { target: Some("wolf".into()), distance: 1.0, ..Chase::default() };
    let first = [
        stored("guard", 1.0),
        stored("cart", 2.0),
        Command::new(spawn("wolf", 3.0)),
        Command::on("guard", chase.clone()),
    ];
    run(
        &server,
        "field",
        [&first[..], &[hut("a", 1), hut("b", 2), hut("c", 3), own(1, "x"), own(2, "x")]].concat(),
    )
    .await;
    // It cannot move, so it is later stored again with the very same commands.
    let root = Command::on("sentry", SetRooted { rooted: true });
    run(&server, "field", vec![stored("sentry", 40.0), root.clone(), Command::on("sentry", chase)])
        .await;
    server.shutdown().await;

    let (process, _, mut control) = launch(&mut serve).await;
    let step = |key, col| {
        Command::on(key, MoveBuilding { anchor: Some(GridCell { col, row: 30 }), spacing: 0 })
    };
    let commands = vec![
        Command::on("a", Despawn {}),
        step("c", 1),
        step("b", 3),
        Command::new(spawn("rat", 4.0)),
        hut("d", 2),
        Command::on("sentry", Despawn {}),
        stored("sentry", 40.0),
        root,
        Command::on("cart", SetSpeed { multiplier: Some(3.0) }),
        Command::on("wolf", Despawn {}),
        own(1, ""),
        own(3, "y"),
    ];
    let outcomes = control
        .execute(Batch { commands, ..Batch::default() })
        .await
        .unwrap()
        .into_inner()
        .outcomes;
    assert_eq!(outcomes.iter().find_map(|it| it.failure.as_ref()), None);
    drop(process);

    let (_process, _, mut control) = launch(&mut serve).await;
    let cells = FindCells { centre: Some(GridCell { col: 2, row: 35 }), steps: 9 };
    let commands = vec![
        Command::new(FindUnits { with_state: true, ..FindUnits::default() }),
        Command::new(cells),
    ];
    let found = control
        .execute(Batch { commands, ..Batch::default() })
        .await
        .unwrap()
        .into_inner()
        .outcomes;
    let units: Vec<_> =
        found[0].units.iter().map(|it| (it.id, &*it.profile.as_ref().unwrap().key)).collect();
    assert_eq!(
        units[..6],
        [(1, "guard"), (2, "cart"), (3, "wolf"), (5, "b"), (6, "c"), (7, "sentry")]
    );
    assert_eq!((units.len(), units[6].1), (7, "d"));
    assert!(outcomes.iter().all(|it| it.unit < units[6].0), "the id of another unit is used again");
    let state = |index: usize| found[0].units[index].state.clone().unwrap();
    assert!(matches!(state(0).order, Some(unit_state::Order::Chase(_))) && state(1).speed == 3.0);
    assert_eq!(state(5).order, None);
    let cells: Vec<_> =
        found[1].cells.iter().map(|it| (it.cell.unwrap().col, &*it.owner, it.building)).collect();
    assert_eq!(cells, [(1, "", 6), (2, "", units[6].0), (3, "", 5), (2, "x", 0), (3, "y", 0)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_crash_a_kicked_player_stays_out_and_a_resumed_one_keeps_its_new_token() {
    let more = format!("{STORE}\nsnapshots.every = \"24h\"");
    let auth = format!("auth = {{ guests = true, ticket_secret = \"{SECRET}\" }}");
    let (mut serve, folder) = waystride(Some(&format!("{CONFIG}{auth}\n{more}")), &[]);
    let server = crate::start(&more, folder.path());
    let (ada, bo) = (join(&server, ticket("ada", |_| ())).await, join(&server, hello()).await);
    server.shutdown().await;
    let resume = |old: &Connection| Hello { resume: old.welcome().resume.clone(), ..hello() };

    let (process, address, mut control) = launch(&mut serve).await;
    let bo = Connection::join(&address, resume(&bo)).await.unwrap();
    let far = Teleport { position: Some(DVec3::new(70.0, 0.0, 70.0).into()) };
    // The answer to the second batch shows that all before it has been stored.
    for commands in
        [vec![Command::on("ada", far), Command::on("ada", Kick::default())], vec![hut("a", 1)]]
    {
        control.execute(Batch { commands, ..Batch::default() }).await.unwrap();
    }
    drop(process);

    let (_process, address, _) = launch(&mut serve).await;
    let back = Connection::join(&address, resume(&bo)).await.unwrap();
    assert_eq!(back.welcome().unit, bo.welcome().unit);
    assert!(Connection::join(&address, resume(&ada)).await.is_err());
    let ada = Connection::join(&address, ticket("ada", |_| ())).await.unwrap();
    assert_eq!(ada.welcome().position.map(DVec3::from), far.position.map(DVec3::from));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_snapshot_gives_way_to_the_store() {
    let (folder, config) = (tempfile::tempdir().unwrap(), format!("{STORE}\nsnapshots = {{}}"));
    let server = start(&config, folder.path(), 1).await;
    run(&server, "keep", vec![hut("hut", 1), Command::new(spawn("wolf", 1.0))]).await;
    server.shutdown().await;
    let file = rusqlite::Connection::open(folder.path().join("world.db")).unwrap();
    assert_eq!(file.execute("UPDATE snapshots SET bytes = substr(bytes, 1, 99)", []), Ok(1));
    drop(file);
    let server = start(&config, folder.path(), 1).await;
    assert_eq!(state(&server, "keep").await.0.iter().map(|it| &*it.1).collect::<Vec<_>>(), ["hut"]);
}

/// The fixture has a snapshot of the fight in an instance.
#[tokio::test(flavor = "multi_thread")]
async fn the_third_database_format_still_opens() {
    let (folder, config) = (tempfile::tempdir().unwrap(), format!("{STORE}\nsnapshots = {{}}"));
    let (fixture, file) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v3.db"),
        folder.path().join("world.db"),
    );
    if std::env::var_os("WAYSTRIDE_NEW_FIXTURE").is_some() && !fixture.exists() {
        let server = start(&config, folder.path(), 1).await;
        server.control().create_scene("raid", "keep").await.unwrap();
        let _ada = join(&server, ticket("ada", |it| it.scene = Some("raid".into()))).await;
        run(&server, "raid", fight()).await;
        server.shutdown().await;
        std::fs::copy(&file, &fixture).unwrap();
    }
    std::fs::copy(fixture, file).unwrap();
    let (units, doors) = state(&start(&config, folder.path(), 2).await, "raid").await;
    assert_eq!(units.iter().map(|it| &*it.1).collect::<Vec<_>>(), ["ada", "boss", "pet"]);
    assert!(units[0].2.rooted && doors[0].open);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_takes_up_an_edited_map_while_players_stay() {
    let folder = tempfile::tempdir().unwrap();
    let save = |walls: &str| {
        let gate = r#"<objectgroup><object id="1" name="gate" type="door" x="30" y="0" width="1" height="4"/></objectgroup>"#;
        let map = format!(
            r#"<map orientation="orthogonal" width="60" height="60" tilewidth="1" tileheight="1">{gate}<objectgroup name="collision">{walls}</objectgroup></map>"#
        );
        std::fs::write(folder.path().join("keep.tmx"), map).unwrap();
    };
    save(r#"<object id="2" x="58" y="58" width="1" height="1"/>"#);
    let scene = "[[scene]]\nname = \"keep\"\nmap = \"keep.tmx\"\n[record]\nfolder = \"tapes\"\n[store]\npath = \"world.db\"";
    std::fs::write(folder.path().join("config.toml"), crate::rig::config(scene)).unwrap();
    let launch =
        || Server::start(Config::load(folder.path().join("config.toml")).unwrap()).unwrap();
    let server = launch();
    let mut bo = crate::rig::attach(&server, ticket("bo", |_| ())).await;
    server.control().create_scene("raid", "keep").await.unwrap();
    let login =
        ticket("ada", |it| (it.scene, it.position) = (Some("raid".into()), Some([5.5, 0.0, 5.5])));
    let mut ada: Connection = crate::rig::attach(&server, login).await;
    run(&server, "raid", fight()).await;
    let (before, old) = (state(&server, "raid").await, ada.welcome().clone());
    let watch = WatchRequest { scene: "raid".into(), ..WatchRequest::default() };
    let mut watcher = server.control().watch(watch).await.unwrap();
    watcher.next().await.unwrap();

    save(r#"<object id="2" x="4" y="4" width="3" height="3"/>"#);
    let reloaded = server.control().reload().await.unwrap();
    assert_eq!((reloaded.new_maps, reloaded.needs_restart), (vec!["keep".into()], vec![]));
    let new =
        ada.wait_for(|it| if let Kind::Welcome(it) = it { Some(it) } else { None }).await.unwrap();
    let moved = DVec3::from(new.position.unwrap()).distance(old.position.unwrap().into());
    assert!(
        new.unit == old.unit && new.terrain_hash != old.terrain_hash && (1.4..2.2).contains(&moved)
    );
    assert_eq!(state(&server, "raid").await, before);
    assert_eq!(
        server.control().describe_scene("raid").await.unwrap().terrain_hash,
        new.terrain_hash
    );
    sync(&mut ada).await;
    // A watcher has the old terrain, so its stream ends.
    while watcher.next().await.is_ok() {}

    bo.wait_for(|it| matches!(it, Kind::Welcome(_)).then_some(())).await.unwrap();
    let goal = Some((DVec3::from(bo.welcome().position.unwrap()) + DVec3::X).into());
    run(&server, "keep", vec![Command::on("bo", MoveTo { goal, ..MoveTo::default() })]).await;
    let place =
        async || order(&server, "keep", Command::on("bo", Describe {})).await.units[0].position;
    eventually(async || place().await == goal).await;
    server.shutdown().await;
    let files = crate::replay::recordings(folder.path());
    assert!(files.len() >= 3 && files.iter().all(|file| crate::replay::same_ticks(file).is_some()));
    // The places of players who were there at the reload are still stored.
    let server = launch();
    let bo = crate::rig::attach(&server, ticket("bo", |_| ())).await;
    assert_eq!(bo.welcome().position.map(DVec3::from), goal.map(DVec3::from));
}
