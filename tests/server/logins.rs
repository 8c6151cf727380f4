//! Tickets, secrets and TLS.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use tokio_rustls::{TlsConnector, rustls};
use waystride::auth::{Secret, Ticket};
use waystride::client::{Connection, ConnectionError};
use waystride::config::Config;
use waystride::proto::Hello;
use waystride::proto::closed::Reason;
use waystride::proto::control::{Command, FindUnits, Kick};

use crate::command::{run, waystride};
use crate::keys::hs256;
use crate::{CONFIG, SECRET, closed, configure, hello, join, order, start, ticket};

#[tokio::test]
async fn a_minted_ticket_puts_its_player_where_it_says_and_a_bad_one_is_told_why() {
    let server = start("", Path::new(""));
    let (mut mint, _folder) = waystride(
        None,
        &["ticket", "ada", "--scene", "cave", "--position", "7,8", "--name", "Ада"],
    );
    let minted =
        String::from_utf8(mint.env("WAYSTRIDE_TICKET_SECRET", SECRET).output().unwrap().stdout)
            .unwrap();
    let client =
        join(&server, Hello { ticket: minted.clone(), scene: "field".into(), ..hello() }).await;
    let (welcome, hero) =
        (client.welcome(), &client.view().unit(client.welcome().unit).unwrap().profile);
    assert_eq!(
        (&*welcome.scene, welcome.position.unwrap().z, &*hero.key, &*hero.name),
        ("cave", 800, "ada", "Ада")
    );

    let unsigned = format!(
        "{}.{}.",
        BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        minted.split('.').nth(1).unwrap()
    );
    let forged = Ticket::new("bo", Duration::from_secs(60))
        .sign(&Secret::new(SECRET.replace('0', "1")))
        .unwrap();
    for (ticket, reason, word) in [
        (ticket("bo", |it| it.expires -= 630).ticket, Reason::Unauthorized, "expired"),
        (forged, Reason::Unauthorized, "not signed"),
        (unsigned, Reason::Unauthorized, "JWT"),
        (ticket("bo", |it| it.scene = Some("moon".into())).ticket, Reason::Refused, "moon"),
    ] {
        let Err(ConnectionError::Closed(closed)) =
            Connection::join(server.tcp_address().unwrap(), Hello { ticket, ..hello() }).await
        else {
            panic!("{word}")
        };
        assert!(closed.reason() == reason && closed.detail.contains(word), "{closed:?}");
    }
    assert!(order(&server, "field", Command::new(FindUnits::default())).await.units.is_empty());
}

#[tokio::test]
async fn a_player_whose_link_is_silent_logs_in_again_and_has_no_twin() {
    let server = start("", Path::new(""));
    let mut silent = join(&server, ticket("ada", |it| it.scene = Some("cave".into()))).await;
    let mut second = join(&server, ticket("ada", |_| ())).await;
    assert_eq!((&*second.welcome().scene, second.welcome().unit), ("cave", silent.welcome().unit));
    let third = join(&server, ticket("ada", |it| it.scene = Some("field".into()))).await;
    assert_eq!(
        [closed(&mut silent).await.reason(), closed(&mut second).await.reason()],
        [Reason::Replaced; 2]
    );
    for (scene, count) in [("cave", 0), (&*third.welcome().scene, 1)] {
        assert_eq!(
            order(&server, scene, Command::new(FindUnits::default())).await.units.len(),
            count
        );
    }
}

#[test]
fn an_open_admin_listener_needs_a_token_and_no_secret_is_ever_printed() {
    let open = CONFIG.replace("admin = \"127.0.0.1", "admin = \"0.0.0.0");
    assert!(run(Some(&open), &["check"]).1.contains("WAYSTRIDE_ADMIN_TOKEN"));
    let (mut check, _folder) = waystride(Some(&open), &["check"]);
    assert!(check.env("WAYSTRIDE_ADMIN_TOKEN", SECRET).output().unwrap().status.success());
    for value in ["\"31337\"", "31337", "[\"31337\"]", "\"31337", "x31337"] {
        let error = Config::parse(&format!("{CONFIG}auth.ticket_secret = {value}"), "a.toml")
            .unwrap_err()
            .to_string();
        assert!(error.contains("line 4") && !error.contains("31337"), "{error}");
    }
    assert!(!format!("{:?}", configure("", Path::new(""))).contains(SECRET));
}

#[tokio::test(flavor = "multi_thread")]
async fn every_listener_speaks_tls() {
    let (folder, made) = (
        tempfile::tempdir().unwrap(),
        rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap(),
    );
    std::fs::write(
        folder.path().join("cert.pem"),
        format!("\u{feff}{}", made.cert.pem().replace('\n', "\r\n")),
    )
    .unwrap();
    std::fs::write(folder.path().join("key.pem"), made.signing_key.serialize_pem()).unwrap();
    let server = start("tls = { certificate = \"cert.pem\", key = \"key.pem\" }", folder.path());
    assert!(Connection::join(server.tcp_address().unwrap(), hello()).await.is_err());

    // A handshake that fails ends with an alert, from which the client's library learns the cause.
    for address in [server.tcp_address(), server.websocket_address()] {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let mut stream = tokio::net::TcpStream::connect(address.unwrap()).await.unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), u8::from(rustls::ContentType::Alert));
    }

    let mut roots = rustls::RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "there is one provider, and this finds it")]
    let connector = TlsConnector::from(Arc::new(
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth(),
    ));
    let stream = tokio::net::TcpStream::connect(server.tcp_address().unwrap()).await.unwrap();
    let stream = connector.connect("127.0.0.1".try_into().unwrap(), stream).await.unwrap();
    let mut client = Connection::join_over(stream, ticket("ada", |_| ())).await.unwrap();
    assert_eq!(client.download_terrain().await.unwrap().grid().width(), 500);

    let stream = tokio::net::TcpStream::connect(server.websocket_address().unwrap()).await.unwrap();
    let stream = connector.connect("127.0.0.1".try_into().unwrap(), stream).await.unwrap();
    crate::websocket::join_over(stream).await;
    assert!(server.control().describe_server().websocket.starts_with("wss://"));

    let (admin, ca) = (server.admin_address().unwrap().to_string(), folder.path().join("cert.pem"));
    assert!(
        run(None, &["ctl", "--addr", &admin, "--ca", ca.to_str().unwrap(), "describe", "unit=ada"])
            .1
            .contains("\"kind\":\"player\"")
    );
    let (status, output) = run(None, &["ctl", "--addr", &admin, "scenes"]);
    assert!(status == Some(1) && output.contains("--ca"), "{output}");
    order(&server, "", Command::on("ada", Kick { reason: "bye".into() })).await;
    assert_eq!(closed(&mut client).await.detail, "bye");
}

#[test]
fn an_expiry_in_milliseconds_is_refused() {
    let mut ticket = Ticket::new("ada", Duration::from_secs(60));
    ticket.expires *= 1000;
    let text = hs256(&serde_json::to_value(ticket).unwrap(), SECRET);
    assert!(
        Ticket::verify(&text, &Secret::new(SECRET))
            .unwrap_err()
            .to_string()
            .contains("give seconds")
    );
}

#[test]
fn an_expiry_may_have_a_fraction() {
    let claims = serde_json::json!({ "sub": "ada", "exp": 9_000_000_000.75 });
    let text = hs256(&claims, SECRET);
    assert_eq!(Ticket::verify(&text, &Secret::new(SECRET)).unwrap().expires, 9_000_000_000);
}
