//! The swarm against a real server in this process.

use std::process::{Command, Output};

use serde_json::Value;
use waystride::config::Config;
use waystride::server::Server;

const SWARM: &str = env!("CARGO_BIN_EXE_waystride-loadtest");

fn swarm(scene: &str, arguments: &str) -> Output {
    let text = format!("listen.tcp = \"127.0.0.1:0\"\n[[scene]]\nname = \"test\"\n{scene}");
    let config = Config::parse(&text, concat!(env!("CARGO_MANIFEST_DIR"), "/test.toml")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(async { Server::start(config).unwrap() });
    let address = server.tcp_address().unwrap().to_string();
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
