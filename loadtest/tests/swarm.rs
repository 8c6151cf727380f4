//! The swarm against a real server in this process.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Output};
use std::thread;

use serde_json::Value;
use waystride::config::Config;
use waystride::server::Server;

const SWARM: &str = env!("CARGO_BIN_EXE_waystride-loadtest");

fn swarm(scene: &str, arguments: &str) -> Output {
    swarm_through(|server| server, scene, arguments)
}

/// Passes everything on to a server, except that it loses each client's Moves after the first.
fn lossy_proxy(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let relay = move |mut client: TcpStream| -> io::Result<()> {
        let mut upstream = TcpStream::connect(server)?;
        let (mut from, mut to) = (upstream.try_clone()?, client.try_clone()?);
        thread::spawn(move || {
            io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
        });
        let mut moved = false;
        loop {
            let mut length = [0; 4];
            client.read_exact(&mut length)?;
            let mut frame = vec![0; u32::from_be_bytes(length) as usize];
            client.read_exact(&mut frame)?;
            if frame[0] >> 3 != 3 || !std::mem::replace(&mut moved, true) {
                upstream.write_all(&[&length, &frame[..]].concat())?;
            }
        }
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(client));
        }
    });
    address
}

fn swarm_through(proxy: fn(SocketAddr) -> SocketAddr, scene: &str, arguments: &str) -> Output {
    let text = format!("listen.tcp = \"127.0.0.1:0\"\n[[scene]]\nname = \"test\"\n{scene}");
    let config = Config::parse(&text, concat!(env!("CARGO_MANIFEST_DIR"), "/test.toml")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(async { Server::start(config).unwrap() });
    let address = proxy(server.tcp_address().unwrap()).to_string();
    Command::new(SWARM).args(["--addr", &address]).args(arguments.split(' ')).output().unwrap()
}

#[test]
fn bots_keep_to_the_ground_of_a_map_and_see_each_other() {
    let output =
        swarm("map = \"../maps/valley.tmx\"\nview_range = 20", "--bots 60 --duration 3s --json");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success(), "{report}");
    assert_eq!(
        ["connected", "disconnects", "corrections", "view_errors"].map(|key| report[key].as_u64()),
        [60, 0, 0, 0].map(Some)
    );
    assert!(
        report["views_checked"].as_u64() > Some(0) && report["delivery_p99_ms"].is_number(),
        "{report}"
    );
}

#[test]
fn a_run_fails_if_not_every_bot_gets_in() {
    let output = swarm("size = [50, 50]\nmax_players = 3", "--bots 5 --duration 100ms");
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        table.contains("3 of 5") && table.contains("max_players") && table.ends_with("FAILED\n"),
        "{table}"
    );
}

#[test]
fn a_wrong_scene_is_explained() {
    let output = swarm("size = [50, 50]", "--scene moon");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("there is no scene"));
}

#[cfg(unix)]
#[test]
fn a_low_open_file_limit_is_explained_before_any_connection() {
    let script = "ulimit -n 100 && exec \"$0\" --addr 127.0.0.1:0 --bots 500";
    let output = Command::new("sh").args(["-c", script, SWARM]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("ulimit -n 564"));
}

#[test]
fn a_server_that_loses_moves_fails() {
    let output = swarm_through(
        lossy_proxy,
        "size = [99, 99]\nvalidation = \"off\"",
        "--bots 3 --duration 2s --move-every 200ms --move-length 90",
    );
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && table.contains("never took effect"), "{table}");
}

#[test]
fn cheaters_are_corrected_and_honest_bots_on_the_same_link_are_not() {
    let arguments = "--bots 30 --duration 5s --play predicting --link wifi --cheat provoke-pull-backs,reconnect --cheaters 3 --json";
    let output = swarm("map = \"../maps/marsh.tmx\"", arguments);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && report["cheat_corrections"].as_u64() >= Some(3), "{report}");
    assert!(report["delivery_p50_ms"].as_f64() >= Some(60.0), "the link adds no delay: {report}");
}

#[test]
fn a_few_witnesses_audit_a_capped_crowd() {
    let scene = "size = [60, 60]\nmax_visible = 20";
    let flags = "--bots 120 --witnesses 10 --warm-up 1s --duration 3s --json";
    let output = swarm(scene, &format!("{flags} --max-visible 20"));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && report["near_p99_ms"].is_number(), "{report}");
    assert!(
        report["units_in_view"] == 20.0 && report["views_checked"].as_u64().unwrap() <= 60,
        "{report}"
    );
    assert_eq!(swarm(scene, flags).status.code(), Some(1));
}

#[test]
fn churn_nuisances_and_a_storm_leave_every_view_right() {
    let output = swarm(
        "size = [300, 300]\n[limits]\nrequests_per_second = 20",
        "--bots 40 --witnesses 20 --duration 4s --churn 2000 --nuisance flood,half-open,stalled-reader --storm --json",
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && report["rejoins"].as_u64() > Some(10), "{report}");
    assert!(
        report["nuisances_dropped"]["flood"].is_number() && report["storm_seconds"].is_number(),
        "{report}"
    );
}

#[test]
fn a_bot_that_walks_into_a_portal_comes_back() {
    let portal = "zones = [{ name = 'p', class = 'portal', area = [24, 0, 26, 50], properties = { scene = 'b' } }]";
    let output = swarm(
        &format!("size = [50, 50]\n{portal}\n[[scene]]\nname = 'b'\nsize = [9, 9]"),
        "--bots 30 --duration 5s --json",
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && report["rejoins"].as_u64() > Some(0), "{report}");
}

#[test]
fn compact_frames_have_far_fewer_bytes_and_give_the_same_views() {
    let bytes = ["", " --plain-frames"].map(|more| {
        let arguments =
            format!("--bots 100 --witnesses 20 --move-every 200ms --duration 2s --json{more}");
        let output = swarm("size = [60, 60]", &arguments);
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(output.status.success(), "{report}");
        report["received_bytes"].as_f64().unwrap() / report["requests"].as_f64().unwrap()
    });
    assert!(bytes[0] < 0.7 * bytes[1], "{bytes:?}");
}

#[test]
fn bots_play_over_tls_and_secure_websockets_that_they_trust() {
    let (folder, made) = (
        tempfile::tempdir().unwrap(),
        rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap(),
    );
    let certificate = folder.path().join("own.crt");
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(folder.path().join("own.key"), made.signing_key.serialize_pem()).unwrap();
    let text = r#"listen = { tcp = "127.0.0.1:0", websocket = "127.0.0.1:0" }
        tls = { certificate = "own.crt", key = "own.key" }
        scene = [{ name = "a", size = [99, 99] }]"#;
    let config = Config::parse(text, folder.path().join("test.toml")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(async { Server::start(config).unwrap() });
    for (scheme, address) in [("tls", server.tcp_address()), ("wss", server.websocket_address())] {
        let mut command = Command::new(SWARM);
        command.args([
            "--addr",
            &format!("{scheme}://{}", address.unwrap()),
            "--bots",
            "300",
            "--duration",
            "2s",
        ]);
        let refused = command.output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("certificate"), "{refused:?}");
        let output = command.env("SSL_CERT_FILE", &certificate).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
