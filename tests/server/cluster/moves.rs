//! Scenes that go on from their snapshots on other nodes, and a cluster that looks after itself.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use waystride::client::{Client, Connection, Options};
use waystride::proto::closed::Reason;
use waystride::proto::control::event::Kind;
use waystride::proto::control::*;
use waystride::proto::{Hello, scene_event};
use waystride::server::{LiveScene, Server};

use super::crowd::Crowd;
use super::valkey::Valkey;
use super::{Node, SCENES, World, hut, pause};
use crate::snapshots::{assert_is_told_seven, fight, spawn};
use crate::{closed, configure, eventually, hello, ticket};

const SNAPSHOTS: &str = "cluster.lease = \"3s\"\nsnapshots.every = 0.5";

async fn move_scene(via: &Node, scene: &str, node: &str) -> Result<SceneInfo, tonic::Status> {
    let request = MoveSceneRequest { scene: scene.into(), node: node.into() };
    via.control().move_scene(request).await.map(tonic::Response::into_inner)
}

async fn id_of(node: &Node, scene: &str, key: &str) -> Option<u32> {
    Some(node.order(scene, Command::on(key, Describe {})).await.ok()?.units.first()?.id)
}

/// Puts a wolf that is not stored into each scene, and returns their ids.
async fn add_wolves(node: &Node) -> Vec<u32> {
    let mut ids = Vec::new();
    for scene in SCENES {
        ids.push(node.order(scene, Command::new(spawn("wolf", 100.0))).await.unwrap().unit);
    }
    ids
}

async fn assert_wolves(node: &Node, ids: &[u32]) {
    for (scene, &id) in SCENES.iter().zip(ids) {
        eventually(async || node.order(scene, Command::new(FindUnits::default())).await.is_ok())
            .await;
        assert_eq!(id_of(node, scene, "wolf").await, Some(id), "{scene}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn an_instance_moves_with_its_fight_and_the_backend_misses_nothing() {
    let world = World::start("").await;
    let a = &world.nodes[0];
    let request = CreateSceneRequest { scene: "raid".into(), template: "north".into() };
    let mut node = a.control().create_scene(request).await.unwrap().into_inner().node;
    let mut events = a
        .control()
        .subscribe(Subscription { scenes: vec!["raid".into()], ..Subscription::default() })
        .await
        .unwrap();
    let mut ada =
        Connection::join(&a.tcp, ticket("ada", |it| it.scene = Some("raid".into()))).await.unwrap();
    let mut commands = fight();
    commands.pop();
    commands.push(Command::on("pet", SetSolid { solid: true }).lasting(4000));
    a.control().execute(Batch { scene: "raid".into(), commands }).await.unwrap();
    let (hero, boss) = (ada.welcome().unit, id_of(a, "raid", "boss").await);

    for _ in 0..3 {
        let to = move_scene(a, "raid", "").await.unwrap().node;
        assert_ne!(std::mem::replace(&mut node, to), node);
        a.order("raid", Command::on("ada", Tell { data: vec![7], ..Tell::default() }))
            .await
            .unwrap();
        let redirect = closed(&mut ada).await;
        assert_eq!(redirect.reason(), Reason::Redirect);
        ada = Connection::join(redirect.address, Hello { ticket: redirect.ticket, ..hello() })
            .await
            .unwrap();
        assert_is_told_seven(&mut ada).await;
        assert_eq!((ada.welcome().unit, id_of(a, "raid", "boss").await), (hero, boss));
    }
    let mut heard = Vec::new();
    while !heard.contains(&Kind::Arrived) || !heard.contains(&Kind::EffectEnded) {
        let events = events.get_mut().message().await.unwrap().unwrap().events;
        heard.extend(
            events
                .iter()
                .map(Event::kind)
                .filter(|it| ![Kind::Started, Kind::GaitChanged].contains(it)),
        );
    }
    heard.sort();
    let once_each = [
        Kind::Joined,
        Kind::Reconnected,
        Kind::Reconnected,
        Kind::Reconnected,
        Kind::Arrived,
        Kind::EffectEnded,
    ];
    heard.retain(|it| ![Kind::ZoneEntered, Kind::ZoneLeft].contains(it));
    assert_eq!(heard, once_each);
    assert!(!world.valkey.run::<bool>(&["EXISTS", "{waystride}:snapshot:raid"]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn moves_under_load_drop_nobody_and_one_that_fails_leaves_its_scene_running() {
    let world = World::start("").await;
    let (crowd, a) = (Crowd::start(&world).await, &world.nodes[0]);
    let wolves = add_wolves(a).await;
    for scene in SCENES.iter().cycle().take(16) {
        move_scene(a, scene, "").await.unwrap();
    }
    // Without that command, Valkey refuses the snapshot.
    let holder = a.scenes().await.into_iter().find(|it| it.name == "north").unwrap().node;
    let holder = world.nodes.iter().find(|it| it.name == holder).unwrap();
    world.valkey.run::<()>(&["ACL", "SETUSER", "default", "-rename"]);
    let failing = async { eventually(async || holder.log().contains("so the scene stays")).await };
    tokio::select! {
        moved = move_scene(a, "north", "") => panic!("{moved:?}"),
        () = failing => world.valkey.run::<()>(&["ACL", "SETUSER", "default", "+rename"]),
    }
    assert_wolves(a, &wolves).await;
    assert!(!SCENES.iter().any(|scene| crowd.has_heard_of_restart(scene)));
    let stats = crowd.check(&world, a).await;
    assert_eq!((stats.drops.load(Relaxed), stats.lost_cursors.load(Relaxed)), (0, 0));
}

/// Set `WAYSTRIDE_KILLS` for more.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn kills_during_moves_lose_nothing_that_was_acknowledged_and_no_monster() {
    let (mut world, mut rng) = (World::start(SNAPSHOTS).await, fastrand::Rng::with_seed(3));
    let crowd = Crowd::start(&world).await;
    let wolves = add_wolves(&world.nodes[0]).await;
    for scene in SCENES {
        move_scene(&world.nodes[0], scene, "").await.unwrap();
    }
    for round in 0..std::env::var("WAYSTRIDE_KILLS").map_or(4, |it| it.parse().unwrap()) {
        // The first node stays, since the crowd knows its address.
        let (a, victim) = (&world.nodes[0], 1 + rng.usize(..2));
        let scene = rng.choice(SCENES).unwrap();
        _ = tokio::time::timeout(
            Duration::from_secs(5),
            move_scene(a, scene, &world.nodes[victim].name),
        )
        .await;
        let (moving, to) = if rng.bool() {
            (scene, "")
        } else {
            (rng.choice(SCENES).unwrap(), &*world.nodes[victim].name)
        };
        tokio::select! {
            () = async { _ = move_scene(a, moving, to).await; std::future::pending().await } => {}
            () = pause(rng.u64(..150)) => world.nodes[victim].signal("KILL"),
        }
        let dead = world.nodes[victim].name.clone();
        world.nodes[victim] = Node::start(&format!("n{round}"), &world.valkey, SNAPSHOTS).await;
        world.nodes[0].sees_all_running(&dead).await;
        assert_wolves(&world.nodes[0], &wolves).await;
    }
    assert!(crowd.stats.events.lock().unwrap().iter().any(|it| it.restored.is_some()));
    crowd.check(&world, &world.nodes[0]).await;
}

/// With `WAYSTRIDE_BEFORE`, the old nodes are that binary of the first release. Otherwise they only say that they are.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn an_upgrade_from_nodes_that_read_no_snapshots_falls_back_to_what_they_do() {
    let mut world = World::start_of(std::env::var_os("WAYSTRIDE_BEFORE"), "").await;
    for id in world.valkey.run::<Vec<String>>(&["ZRANGE", "{waystride}:leases", "0", "-1"]) {
        world.valkey.run::<()>(&["HDEL", &format!("{{waystride}}:node:{id}"), "snapshots"]);
    }
    let mut crowd = Crowd::start(&world).await;
    world.nodes.push(Node::start("d", &world.valkey, "snapshots.every = 0.2").await);
    let d = &world.nodes[3];
    move_scene(d, "north", "d").await.unwrap();
    d.order("north", Command::new(spawn("wolf", 100.0))).await.unwrap();
    pause(600).await;
    // The wolf is lost on an old node, and no old snapshot brings it back.
    for node in ["a", "d"] {
        move_scene(d, "north", node).await.unwrap();
        crowd.goes_on().await;
        assert_eq!(id_of(d, "north", "wolf").await, None);
    }
    assert!(crowd.has_heard_of_restart("north"));
    world.nodes.push(Node::start("e", &world.valkey, "").await);
    let wolf =
        world.nodes[3].order("north", Command::new(spawn("wolf", 100.0))).await.unwrap().unit;
    assert_eq!(move_scene(&world.nodes[3], "north", "").await.unwrap().node, "e");
    assert_eq!(id_of(&world.nodes[3], "north", "wolf").await, Some(wolf));
    for node in &mut world.nodes[..2] {
        node.signal("TERM");
        assert!(tokio::task::block_in_place(|| node.process.0.wait()).unwrap().success());
    }
    assert_eq!(world.nodes[3].ctl("drain c").0, Some(0));
    let stats = crowd.check(&world, &world.nodes[3]).await;
    let is_login = |it: &&Event| {
        it.kind() == Kind::Joined && it.cause() == event::Cause::Login && it.key.starts_with("bot")
    };
    assert_eq!(stats.events.lock().unwrap().iter().filter(is_login).count(), 12);
}

/// A node in this process, whose scenes call a function in each tick.
fn node_with_hook(
    valkey: &Valkey,
    name: &str,
    more: &str,
    hook: impl Fn(&LiveScene) + Clone + Send + Sync + 'static,
) -> Server {
    let config = format!(
        "cluster = {{ url = \"{}\", node = \"{name}\", gather = 0, lease = \"2s\", {more} }}\nsnapshots.every = 0.1",
        valkey.url()
    );
    let hooks = move |_: &str| {
        let hook = hook.clone();
        Some(Box::new(move |scene: &mut LiveScene, _: &[Event]| hook(scene)) as _)
    };
    Server::start_with(configure(&config, std::path::Path::new("")), hooks).unwrap()
}

async fn nodes_of_scenes(server: &Server) -> Vec<String> {
    let scenes = server.control().list_scenes().await.unwrap_or_default();
    scenes.into_iter().filter(|it| it.ticks > 0).map(|it| it.node).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
#[ignore = "needs valkey-server"]
async fn a_stuck_scene_is_taken_over_with_its_players_and_has_no_effect_when_it_wakes() {
    let (valkey, is_stuck) = (Valkey::start(), Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&is_stuck);
    let a = node_with_hook(&valkey, "a", "stuck_after = 2", move |scene| {
        while scene.settings().name == "field" && flag.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    eventually(async || nodes_of_scenes(&a).await == ["a", "a"]).await;
    let b = node_with_hook(&valkey, "b", "stuck_after = 60", |_| ());
    let mut guest = Client::new(a.tcp_address().unwrap().to_string(), Options::new(hello()));
    let mut next_hero = async || {
        loop {
            if let Some(scene_event::Kind::Welcome(it)) = guest.update().into_iter().next() {
                return it.unit;
            }
            pause(20).await;
        }
    };
    let hero = next_hero().await;
    let wolf = crate::order(&a, "field", Command::new(spawn("wolf", 1.0))).await.unit;
    let saved = || crate::rig::metric(&a, "waystride_snapshots_total{outcome=\"done\"}");
    let before = saved();
    eventually(async || saved() > before + 3.0).await;

    is_stuck.store(true, Relaxed);
    pause(200).await;
    let control = a.control();
    let late = tokio::spawn(async move {
        control.execute(Batch { commands: vec![hut("late", 1)], ..Batch::default() }).await
    });
    eventually(async || nodes_of_scenes(&b).await == ["a", "b"]).await;
    is_stuck.store(false, Relaxed);
    assert_eq!(next_hero().await, hero);
    assert!(late.await.unwrap().is_err() && valkey.units("field").is_empty());
    assert_eq!(crate::order(&a, "field", Command::on("wolf", Describe {})).await.units[0].id, wolf);
    assert_eq!(crate::rig::metric(&a, "waystride_stuck_scenes_total"), 1.0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 5)]
#[ignore = "needs valkey-server"]
async fn a_scene_that_keeps_getting_stuck_loses_its_snapshot_and_then_waits_for_a_new_node() {
    let (valkey, is_stuck) = (Valkey::start(), Arc::new(AtomicBool::new(false)));
    let (flag, had_wolf) = (Arc::clone(&is_stuck), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&had_wolf);
    let a = node_with_hook(&valkey, "a", "stuck_after = 2", move |scene| {
        if scene.settings().name == "field" && flag.load(Relaxed) {
            noted.lock().unwrap().push(scene.find("wolf").is_some());
            while flag.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    });
    eventually(async || nodes_of_scenes(&a).await == ["a", "a"]).await;
    // A scene in which nothing moves takes no further snapshots.
    let wander = Some(Wander { roam: 9.0, ..Wander::default() });
    crate::order(&a, "field", Command::new(Spawn { wander, ..spawn("wolf", 1.0) })).await;
    let count = |name| crate::rig::metric(&a, name);
    let before = count("waystride_snapshots_total{outcome=\"done\"}");
    eventually(async || count("waystride_snapshots_total{outcome=\"done\"}") > before + 3.0).await;

    is_stuck.store(true, Relaxed);
    for times in [1.0, 2.0, 3.0] {
        eventually(async || count("waystride_stuck_scenes_total") >= times).await;
    }
    pause(1500).await;
    is_stuck.store(false, Relaxed);
    assert_eq!(*had_wolf.lock().unwrap(), [true, true, false]);
    assert_eq!(nodes_of_scenes(&a).await, ["a"]);
    let b = node_with_hook(&valkey, "b", "stuck_after = 60", |_| ());
    eventually(async || nodes_of_scenes(&b).await.len() == 2).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
#[ignore = "needs valkey-server"]
async fn an_overloaded_node_moves_a_scene_to_one_that_has_room() {
    let valkey = Valkey::start();
    // Each scene takes at least 0.2 of a core, and the first node may use 0.3.
    let cores = std::thread::available_parallelism().unwrap().get() as f64;
    let is_loaded = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_loaded);
    let work = move |_: &LiveScene| {
        std::thread::sleep(Duration::from_millis(if flag.load(Relaxed) { 10 } else { 0 }))
    };
    let a = node_with_hook(&valkey, "a", &format!("max_load = {}", (0.3 / cores).max(0.01)), work);
    eventually(async || nodes_of_scenes(&a).await == ["a", "a"]).await;
    let _unwilling = node_with_hook(&valkey, "b", "stuck_after = 60", |_| ());
    let c = node_with_hook(&valkey, "c", "max_load = 1", |_| ());
    eventually(async || nodes_of_scenes(&c).await.contains(&"c".into())).await;
    is_loaded.store(false, Relaxed);
    assert!(!nodes_of_scenes(&c).await.contains(&"b".into()));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs valkey-server"]
async fn a_failover_by_sentinel_loses_nothing_when_nodes_wait_for_a_replica() {
    let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = listeners.map(|it| it.local_addr().unwrap().port());
    let start = |port: u16, more: &str| {
        let flags = format!("--bind 127.0.0.1 --port {port} --repl-diskless-sync-delay 0 {more}");
        Valkey::start_with(flags.split_whitespace().map(Into::into).collect())
    };
    let follow = format!("--replicaof 127.0.0.1 {}", ports[0]);
    let (mut primary, replicas) = (start(ports[0], ""), [1, 2].map(|it| start(ports[it], &follow)));
    let folder = tempfile::tempdir().unwrap();
    let lines = format!(
        "bind 127.0.0.1\nport {}\nsentinel monitor world 127.0.0.1 {} 1\nsentinel down-after-milliseconds world 1500\nsentinel failover-timeout world 5000",
        ports[3], ports[0]
    );
    std::fs::write(folder.path().join("sentinel.conf"), lines).unwrap();
    eventually(async || {
        primary.run::<String>(&["INFO", "replication"]).matches("state=online").count() == 2
    })
    .await;
    let mut sentinel = std::process::Command::new("valkey-server");
    sentinel
        .args(["sentinel.conf", "--sentinel"])
        .current_dir(folder.path())
        .stdout(std::process::Stdio::null());
    let _sentinel = crate::command::Running(sentinel.spawn().unwrap());
    let known = || {
        let mut connection = redis::Client::open(("127.0.0.1", ports[3]))?.get_connection()?;
        redis::cmd("INFO").query::<String>(&mut connection)
    };
    eventually(async || known().is_ok_and(|it| it.contains("slaves=2"))).await;

    let config = format!(
        "cluster = {{ url = \"redis://unused.invalid\", sentinels = [\"redis://127.0.0.1:{}\"], sentinel_primary = \"world\", min_replicas = 1, gather = 0, lease = \"4s\" }}",
        ports[3]
    );
    let server = crate::start(&config, folder.path());
    let (mut acknowledged, mut number) = (Vec::new(), 0);
    let mut build = async |count: usize| {
        let goal = acknowledged.len() + count;
        eventually(async || {
            number += 1;
            let answer = server
                .control()
                .execute(Batch {
                    commands: vec![hut(&number.to_string(), number)],
                    ..Batch::default()
                })
                .await;
            acknowledged
                .extend(answer.is_ok_and(|it| it.outcomes[0].failure.is_none()).then_some(number));
            acknowledged.len() >= goal
        })
        .await;
    };
    build(10).await;
    // The primary goes on alone for a while. What it takes then is lost, and so must not be acknowledged.
    primary.run::<()>(&["ACL", "SETUSER", "default", "-psync", "-sync"]);
    primary.run::<()>(&["CLIENT", "KILL", "TYPE", "replica"]);
    let alone = crate::order(&server, "field", hut("alone", 0)).await.failure.unwrap();
    assert!(alone.message.contains("cluster.min_replicas"), "{alone:?}");
    primary.kill();
    build(10).await;
    for replica in &replicas {
        eventually(async || {
            let stored = replica.units("field");
            acknowledged.iter().all(|it| stored.contains(&it.to_string()))
        })
        .await;
    }
    for number in acknowledged {
        assert_eq!(
            crate::order(&server, "field", Command::on(&*number.to_string(), Describe {}))
                .await
                .failure,
            None
        );
    }
}
