//! What other sites, through a visitor's browser, may not do to the admin listener.

use std::path::Path;

use prost::Message;
use waystride::proto::control::CreateSceneRequest;
use waystride::server::Server;

use crate::{SECRET, get, open, read_to_end, start};

async fn ask(server: &Server, line: &str, headers: &str, body: &[u8]) -> String {
    let head = format!(
        "{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let stream = open(server.admin_address().unwrap(), &[head.as_bytes(), body].concat()).await;
    String::from_utf8_lossy(&read_to_end(stream).await).into()
}

/// Whether a gRPC-Web call with these headers has any effect.
async fn commands(server: &Server, headers: &str) -> bool {
    let name = format!("copy-{}", server.control().list_scenes().await.unwrap().len());
    let request =
        CreateSceneRequest { scene: name.clone(), template: "cave".into() }.encode_to_vec();
    let body = [&[0, 0, 0, 0, request.len() as u8], &request[..]].concat();
    let headers = format!("{headers}\r\nContent-Type: application/grpc-web+proto");
    let answer = ask(server, "POST /waystride.v1.Control/CreateScene", &headers, &body).await;
    assert!(answer.contains("grpc-status") && answer.contains("application/grpc-web"), "{answer}");
    server.control().describe_scene(&name).await.is_ok()
}

#[tokio::test]
async fn only_its_own_page_and_the_listed_ones_command_it() {
    let server = start("auth.admin_hosts = [\"Ops.example\"]", Path::new(""));
    for (host, origin, is_allowed) in [
        ("127.0.0.1:7452", None, true),
        ("[::1]:7452", Some("http://[::1]:7452"), true),
        ("LocalHost:7452", Some("http://localhost:7452"), true),
        ("game.localhost", None, true),
        ("ops.example", Some("https://ops.example"), true),
        ("127.0.0.1:7452", Some("https://ops.example"), true),
        ("127.0.0.1:7452", Some("https://other.example"), false),
        ("127.0.0.1:7452", Some("http://127.0.0.1:8000"), false),
        ("127.0.0.1:7452", Some("null"), false),
        ("other.example:7452", Some("http://other.example:7452"), false),
        ("localhost.other.example", None, false),
        ("127.0.0.1.other.example", None, false),
    ] {
        let headers = format!(
            "Host: {host}{}",
            origin.map(|origin| format!("\r\nOrigin: {origin}")).unwrap_or_default()
        );
        assert_eq!(commands(&server, &headers).await, is_allowed, "{headers}");
        for path in ["/", "/metrics"] {
            let answer = ask(&server, &format!("GET {path}"), &headers, b"").await;
            assert_eq!(
                answer.starts_with("HTTP/1.1 403") && answer.contains("auth.admin_hosts"),
                !is_allowed
            );
        }
        assert!(ask(&server, "GET /healthz", &headers, b"").await.starts_with("HTTP/1.1 200"));
    }
}

#[tokio::test]
async fn with_a_token_any_name_will_do_and_the_page_needs_none() {
    let server = start(&format!("auth.admin_token = \"{SECRET}\""), Path::new(""));
    let with_token = format!("Host: any.example\r\nAuthorization: Bearer {SECRET}");
    assert!(commands(&server, &with_token).await);
    assert!(!commands(&server, "Host: any.example").await);
    assert!(!commands(&server, &format!("{with_token}\r\nOrigin: https://other.example")).await);
    let page = get(server.admin_address().unwrap(), "/").await;
    assert!(page.contains("<title>Waystride</title>") && page.contains("frame-ancestors 'none'"));
}
