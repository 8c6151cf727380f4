//! A strategy game that embeds Waystride: players found cities on a diamond map, and march on each other.
//!
//!     cargo run --example strategy
//!
//! The game's logic is `Realm`, which runs inside the tick. `main` plays a player's part.

use std::error::Error;
use std::time::Duration;

use waystride::auth::{Secret, Ticket};
use waystride::client::Connection;
use waystride::config::Config;
use waystride::proto::client_frame::Request;
use waystride::proto::control::event::Kind;
use waystride::proto::control::{
    Batch, Build, Command, Describe, Despawn, Event, GridCell, MoveTo, Profile, SetSpeed, Site,
    Spawn, Tell,
};
use waystride::proto::{GameMessage, Hello, scene_event};
use waystride::server::{Hook, LiveScene, Server};

const MAP: &str = r#"<map orientation="isometric" width="1200" height="1200" tilewidth="128" tileheight="64">
  <objectgroup name="collision"><object id="1" x="6400" y="0" width="256" height="9600"/></objectgroup>
  <objectgroup><object id="2" name="temple" class="no_build" x="0" y="0" width="640" height="640"/></objectgroup>
</map>"#;

const CONFIG: &str = r#"
listen = { tcp = "127.0.0.1:0" }
store = { path = "realm.db" }
scene = [{ name = "realm", map = "realm.tmx", view_range = 30, spawn = [20, 20] }]
"#;

/// A player's message is the key of a city to attack.
struct Realm;

impl Realm {
    fn send_march(scene: &mut LiveScene, player: &str, target: &str) -> Option<()> {
        let mut place_of =
            |city: &str| scene.execute(&Command::on(city, Describe {})).units.pop()?.position;
        let (home, goal) = (place_of(&format!("city of {player}"))?, place_of(target)?);
        let march = format!("march of {player}");
        let profile = Some(Profile { name: player.into(), ..Profile::new("march", &march) });
        let commands = [
            Command::new(Spawn {
                profile,
                position: Some(home),
                nearest: true,
                owner: player.into(),
                stored: true,
                ..Spawn::default()
            }),
            Command::on(&*march, SetSpeed { multiplier: Some(10.0) }),
            Command::on(&*march, MoveTo { goal: Some(goal), nearest: true, falling: false }),
        ];
        commands.iter().all(|command| scene.execute(command).failure.is_none()).then_some(())
    }
}

impl Hook for Realm {
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]) {
        for event in events {
            let (player, news) = match (event.kind(), event.key.strip_prefix("march of ")) {
                (Kind::Message, _) => {
                    match Self::send_march(scene, &event.key, &String::from_utf8_lossy(&event.data))
                    {
                        Some(()) => continue,
                        None => (&*event.key, "no march can be sent there"),
                    }
                }
                (Kind::Arrived | Kind::NoPath, Some(player)) => {
                    scene.execute(&Command::on(event.unit, Despawn {}));
                    (
                        player,
                        if event.at_goal {
                            "your march has arrived"
                        } else {
                            "your march found no way"
                        },
                    )
                }
                _ => continue,
            };
            scene.execute(&Command::on(
                player,
                Tell { data: news.into(), observers: false, ..Tell::default() },
            ));
        }
    }
}

fn city(player: &str, col: i32, row: i32) -> Command {
    Command::new(Build {
        profile: Some(Profile::new("city", format!("city of {player}"))),
        site: Some(Site { anchor: Some(GridCell { col, row }), width: 3, depth: 3 }),
        owner: player.into(),
        spacing: 4,
        ..Build::default()
    })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("realm.tmx"), MAP)?;
    let secret = "a-real-game-keeps-this-out-of-its-code";
    let config = Config::parse(
        &format!("auth.ticket_secret = {secret:?}\n{CONFIG}"),
        folder.path().join("config.toml"),
    )?;
    let secret = Secret::new(secret);
    let server = Server::start_with(config, |_| Some(Box::new(Realm)))?;

    // The answer comes once the cities are on the disk.
    let sites = [("ada", 24, 24), ("bo", 180, 30), ("cy", 28, 28), ("di", 2, 2), ("ed", 99, 50)];
    let commands = sites.iter().map(|&(player, col, row)| city(player, col, row)).collect();
    let outcomes =
        server.control().execute(Batch { scene: "realm".into(), commands }).await?.outcomes;
    for ((player, ..), outcome) in sites.iter().zip(&outcomes) {
        println!(
            "{player}: {}",
            outcome.failure.as_ref().map_or("has a city", |failure| &failure.message)
        );
    }
    assert_eq!(outcomes.iter().filter(|outcome| outcome.failure.is_none()).count(), 2);

    let hello = Hello {
        ticket: Ticket::new("ada", Duration::from_secs(60)).sign(&secret)?,
        ..Hello::default()
    };
    let mut ada = Connection::join(server.tcp_address().ok_or("no listener")?, hello).await?;
    ada.send(Request::Message(GameMessage {
        data: b"city of bo".into(),
        unit: 0,
        ..GameMessage::default()
    }))
    .await?;
    let news =
        ada.wait_for(|event| {
            if let scene_event::Kind::Message(news) = event { Some(news.data) } else { None }
        })
        .await?;
    println!("ada hears: {}", String::from_utf8_lossy(&news));
    assert_eq!(news, b"your march has arrived");
    server.shutdown().await;
    Ok(())
}
