//! The Rust SDK's Client, as a game's loop uses it.

use std::path::Path;
use std::sync::Arc;

use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use waystride::client::{Client, Options, Status};
use waystride::config::Config;
use waystride::glam::DVec3;
use waystride::proto::closed::Reason;
use waystride::proto::control::{Command, Kick, Profile, SetControl, Spawn};
use waystride::proto::scene_event::Kind;
use waystride::proto::{Closed, ServerFrame};
use waystride::server::Server;

use crate::{eventually, hello, join, order, start, ticket};

/// Runs the game's loop until a condition is true. No honest client may be corrected meanwhile.
async fn until(client: &mut Client, mut holds: impl FnMut(&mut Client) -> bool) {
    eventually(async || {
        assert!(!client.update().iter().any(|event| matches!(event, Kind::Correction(_))));
        holds(client)
    })
    .await;
}

async fn reaches(client: &mut Client, status: Status) {
    until(client, |client| client.status() == status).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_walks_through_a_portal_with_a_pet_and_leaves() {
    let config = r#"
        listen.tcp = "127.0.0.1:0"
        [[scene]]
        name = "field"
        size = [20, 20]
        zones = [{ name = "hole", class = "portal", area = [12, 9, 14, 11], properties = { scene = "cave" } }]
        [[scene]]
        name = "cave"
        size = [40, 8]"#;
    let server = Server::start(Config::parse(config, "a.toml").unwrap()).unwrap();
    let mut client =
        Client::new(format!("tcp://{}", server.tcp_address().unwrap()), Options::new(hello()));
    reaches(&mut client, Status::Playing).await;
    let position = Some(DVec3::new(9.0, 0.0, 9.0).into());
    order(
        &server,
        "",
        Command::new(Spawn {
            profile: Some(Profile::new("cat", "pet")),
            position,
            ..Spawn::default()
        }),
    )
    .await;
    let hero = Some(client.welcome().unwrap().unit.into());
    order(&server, "", Command::on("pet", SetControl { hero, borrowed: false })).await;
    until(&mut client, |client| client.pilots().count() == 2).await;

    let now_ms = client.now_ms();
    client.hero().unwrap().click(&[DVec3::new(13.0, 0.0, 10.0)], now_ms);
    until(&mut client, |client| {
        client.pilots().filter(|pilot| pilot.terrain().grid().width() == 40).count() == 2
    })
    .await;
    let (goal, now_ms) = (DVec3::new(22.0, 0.0, 5.0), client.now_ms());
    let pet = client.pilots().nth(1).unwrap();
    pet.click(&[goal], now_ms);
    let pet = pet.unit();
    until(&mut client, |client| {
        client.view().unit(pet).unwrap().position(client.render_ms(client.now_ms())) == goal
    })
    .await;
    client.close();
    eventually(async || {
        server.control().list_scenes().await.unwrap().iter().all(|scene| scene.units == 0)
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_comes_back_after_a_break_and_a_restart_but_not_a_kick() {
    let server = start("", Path::new(""));
    let (address, cut) =
        (Arc::new(std::sync::Mutex::new(server.tcp_address().unwrap())), Arc::new(Notify::new()));
    let (to, cutter) = (Arc::clone(&address), Arc::clone(&cut));
    let mut client =
        Client::with_transport("game", Options::new(ticket("ada", |_| ())), async move |_| {
            let (address, cut) = (*to.lock().unwrap(), Arc::clone(&cutter));
            let (mut socket, (near, mut far)) =
                (TcpStream::connect(address).await?, tokio::io::duplex(1 << 16));
            tokio::spawn(async move {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut socket, &mut far) => {}
                    () = cut.notified() => {}
                }
            });
            Ok(near)
        });
    reaches(&mut client, Status::Playing).await;
    let first = client.welcome().unwrap().clone();
    cut.notify_one();
    reaches(&mut client, Status::Reconnecting).await;
    assert!(
        client.last_error().is_some()
            && client.hero().is_none()
            && client.view().unit(first.unit).is_some()
    );
    reaches(&mut client, Status::Playing).await;
    assert!(
        client.welcome().is_some_and(|again| again.unit == first.unit && again.epoch > first.epoch)
    );

    let next = start("", Path::new(""));
    *address.lock().unwrap() = next.tcp_address().unwrap();
    tokio::spawn(server.shutdown());
    until(&mut client, |client| {
        client.closed().is_some_and(|closed| closed.reason() == Reason::Shutdown)
    })
    .await;
    reaches(&mut client, Status::Playing).await;
    order(&next, "", Command::on("ada", Kick { reason: "bye".into() })).await;
    reaches(&mut client, Status::Ended).await;
    assert_eq!(client.last_error(), Some("the server closed the connection (kicked): bye"));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_a_redirect_and_says_why_it_cannot_connect() {
    let (server, gate) =
        (start("", Path::new("")), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let mut observer = join(&server, hello()).await;
    let mut client = Client::new(gate.local_addr().unwrap().to_string(), Options::new(hello()));
    let (address, ticket) =
        (server.tcp_address().unwrap().to_string(), ticket("ada", |_| ()).ticket);
    let events =
        vec![Kind::Closed(Closed { address, ticket, ..Closed::new(Reason::Redirect, "") }).into()];
    let frame = ServerFrame { events, ..ServerFrame::default() }.encode_to_vec();
    let (mut stream, _) = gate.accept().await.unwrap();
    assert!(stream.read_u32().await.unwrap() > 0);
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &frame[..]].concat()).await.unwrap();
    reaches(&mut client, Status::Playing).await;
    observer
        .wait_for(|event| matches!(event, Kind::Enter(enter) if enter.key == "ada").then_some(()))
        .await
        .unwrap();

    let mut options = Options::new(hello());
    options.give_up_ms = 100;
    let mut lost = Client::new("no port", options);
    reaches(&mut lost, Status::Ended).await;
    assert!(lost.last_error().unwrap().starts_with("cannot connect to no port: "));
}
