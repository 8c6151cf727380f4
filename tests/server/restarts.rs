//! Scenes that panic or stall, by way of their hooks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use waystride::client::Connection;
use waystride::config::Config;
use waystride::glam::DVec3;
use waystride::proto::closed::Reason;
use waystride::proto::control::event::{Cause, Kind as EventKind};
use waystride::proto::control::{
    Batch, Build, Command, Describe, Event, GridCell, Profile, SetControl, Site, Spawn,
    Subscription, Teleport,
};
use waystride::proto::scene_event::Kind;
use waystride::proto::{Hello, Welcome};
use waystride::server::{Code, LiveScene, Server};

use crate::rig::{attach, metric, parse, sync, wait};
use crate::{closed, configure, eventually, get, hello, join, order, ticket};

const SCENES: &str = "scene = [{ name = \"field\", size = [99, 99], npcs = [{ kind = \"deer\", count = 2 }] }, { name = \"cave\", size = [9, 9] }]";

/// A scene panics while it has a unit with the key `bomb`. While `always` is set, every scene
/// except the cave panics too.
fn fragile(config: Config, always: &Arc<AtomicBool>) -> Server {
    let always = Arc::clone(always);
    let hooks = move |name: &str| {
        let (always, is_sound) = (Arc::clone(&always), name == "cave");
        let hook = move |scene: &mut LiveScene, _: &[Event]| {
            assert!(
                scene.find("bomb").is_none() && (is_sound || !always.load(Ordering::Relaxed)),
                "it went off"
            );
        };
        Some(Box::new(hook) as _)
    };
    Server::start_with(config, hooks).unwrap()
}

fn spawn(key: &str) -> Command {
    Command::new(Spawn {
        profile: Some(Profile::new(key, key)),
        position: Some(DVec3::ONE.into()),
        ..Spawn::default()
    })
}

async fn bomb(server: &Server) {
    let outcome = server
        .control()
        .execute(Batch { scene: "field".into(), commands: vec![spawn("bomb")] })
        .await;
    assert_eq!(outcome.unwrap_err().code(), Code::Unavailable);
}

async fn next_welcome(client: &mut Connection) -> Welcome {
    client
        .wait_for(|event| if let Kind::Welcome(welcome) = event { Some(welcome) } else { None })
        .await
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_scene_that_panics_comes_back_with_its_players_and_no_other_notices() {
    let server = fragile(parse(SCENES), &Arc::default());
    let mut events = server.control().subscribe(Subscription::default()).await.unwrap();
    let mut ada = attach(&server, ticket("ada", |_| ())).await;
    let mut hermit = attach(&server, Hello { scene: "cave".into(), ..hello() }).await;
    let away = attach(&server, hello()).await.welcome().clone();
    let (place, own) = (DVec3::new(70.0, 0.0, 20.0), hermit.welcome().clone());
    order(&server, "field", Command::on("ada", Teleport { position: Some(place.into()) })).await;
    order(&server, "field", spawn("pet")).await;
    order(
        &server,
        "field",
        Command::on("pet", SetControl { hero: Some("ada".into()), borrowed: false }),
    )
    .await;
    let wolf = order(&server, "field", spawn("wolf")).await.unit;

    bomb(&server).await;
    let welcome = next_welcome(&mut ada).await;
    assert!(DVec3::from(welcome.position.unwrap()) == place && welcome.unit > wolf, "{welcome:?}");
    assert!(order(&server, "field", Command::on("pet", Describe {})).await.failure.is_none());
    assert!(order(&server, "field", Command::on(wolf, Describe {})).await.failure.is_some());
    attach(&server, Hello { resume: away.resume, ..hello() }).await;
    sync(&mut hermit).await;
    assert_eq!(*hermit.welcome(), own);
    let counts = ["scene_restarts_total", "closed_total", "online_players", "units"]
        .map(|name| metric(&server, &format!("waystride_{name}")));
    assert_eq!(counts, [1.0, 0.0, 3.0, 6.0]);

    events.next().await.unwrap();
    let events = events.next().await.unwrap().events;
    let after = events.iter().skip_while(|event| event.kind() != EventKind::SceneRestarted);
    let after: Vec<_> = after
        .take(2)
        .map(|event| (event.kind(), event.key.as_str(), event.detail.as_str(), event.cause()))
        .collect();
    assert_eq!(
        after,
        [
            (EventKind::SceneRestarted, "", "it went off", Cause::Unspecified),
            (EventKind::Joined, "ada", "", Cause::Restart)
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_scene_that_keeps_panicking_waits_lets_its_players_go_and_is_not_ready() {
    let always = Arc::default();
    let server = fragile(parse(SCENES), &always);
    server.control().create_scene("raid", "field").await.unwrap();
    let mut ada = attach(&server, ticket("ada", |_| ())).await;
    always.store(true, Ordering::Relaxed);
    assert_eq!(closed(&mut ada).await.reason(), Reason::Shutdown);
    server.control().destroy_scene("raid", Some("cave")).await.unwrap();
    wait(60_000).await;
    let errors = server.control().readiness_errors();
    assert!(
        errors.len() == 1 && errors[0].starts_with("scene \"field\" has not ticked for 6"),
        "{errors:?}"
    );
    assert!(
        (8.0..20.0).contains(&metric(&server, "waystride_scene_restarts_total{scene=\"field\""))
    );
    assert_eq!(
        [metric(&server, "waystride_online_players"), metric(&server, "waystride_stalled_scenes")],
        [0.0, 1.0]
    );

    always.store(false, Ordering::Relaxed);
    attach(&server, ticket("ada", |_| ())).await;
    wait(50).await;
    assert_eq!(metric(&server, "waystride_ready"), 1.0);
}

#[tokio::test]
async fn what_was_stored_is_there_after_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let server = fragile(configure("store.path = \"a.db\"", folder.path()), &Arc::default());
    let site = Site { anchor: Some(GridCell { col: 5, row: 5 }), width: 2, depth: 2 };
    order(
        &server,
        "field",
        Command::new(Build {
            profile: Some(Profile::new("fort", "fort")),
            site: Some(site),
            ..Build::default()
        }),
    )
    .await;
    bomb(&server).await;
    assert_eq!(
        order(&server, "field", Command::on("fort", Describe {})).await.units[0].site,
        Some(site)
    );
}

#[tokio::test]
async fn readyz_names_a_stalled_scene_even_with_one_worker() {
    for workers in [1, 2] {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(workers)
            .enable_all()
            .build()
            .unwrap();
        let gate = Arc::new(Barrier::new(2));
        let own = Arc::clone(&gate);
        let hooks = move |name: &str| {
            let mut gate = Some(Arc::clone(&own));
            let hook = move |scene: &mut LiveScene, _: &[Event]| {
                _ = gate.take_if(|_| scene.now_ms() > 200).map(|gate| gate.wait())
            };
            (name == "cave").then(|| Box::new(hook) as _)
        };
        let server = runtime
            .spawn(async { Server::start_with(configure("", ".".as_ref()), hooks).unwrap() })
            .await
            .unwrap();
        let admin = server.admin_address().unwrap();
        eventually(async || get(admin, "/readyz").await.contains("scene \"cave\" has not ticked"))
            .await;
        assert!(
            get(admin, "/readyz").await.starts_with("HTTP/1.1 503")
                && get(admin, "/healthz").await.starts_with("HTTP/1.1 200")
        );
        if workers == 2 {
            sync(&mut join(&server, hello()).await).await;
            assert!(!get(admin, "/readyz").await.contains("field"));
        }
        gate.wait();
        eventually(async || get(admin, "/readyz").await.starts_with("HTTP/1.1 200")).await;
        runtime.shutdown_background();
    }
}

#[tokio::test(start_paused = true)]
async fn those_who_wait_for_a_scene_that_stays_down_are_let_go() {
    let is_first = AtomicBool::new(true);
    let hooks = move |_: &str| {
        assert!(is_first.swap(false, Ordering::Relaxed), "it cannot be made again");
        Some(Box::new(|scene: &mut LiveScene, _: &[Event]| assert_eq!(scene.now_ms(), 0)) as _)
    };
    let server =
        Server::start_with(parse("scene = [{ name = \"a\", size = [9, 9] }]"), hooks).unwrap();
    wait(1000).await;
    let mut stream = crate::rig::link(&server, 999);
    let greeting = crate::framed(waystride::proto::client_frame::Request::Hello(hello()));
    tokio::io::AsyncWriteExt::write_all(&mut stream, &greeting).await.unwrap();
    assert_eq!(crate::read_closed(stream).await.detail, "the scene does not answer");
    wait(50).await;
    assert_eq!(metric(&server, "waystride_connections"), 0.0);
}
