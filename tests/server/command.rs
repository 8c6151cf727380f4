//! The `waystride` binary.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::CONFIG;

fn waystride(config: Option<&str>, arguments: &[&str]) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    config.inspect(|text| std::fs::write(folder.path().join("config.toml"), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_waystride"));
    command.args(arguments).current_dir(folder.path()).env_remove("RUST_LOG");
    (command, folder)
}

fn run(config: Option<&str>, arguments: &[&str]) -> (Option<i32>, String) {
    let (mut command, _folder) = waystride(config, arguments);
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn check_prefers_the_local_config_to_the_demo_and_fails_on_a_mistake() {
    for (config, arguments, code, text) in [
        (None, &["check"][..], 0, "the built-in demo is ready"),
        (Some(CONFIG), &["check"], 0, "scene \"cave\": 40 x 20 m"),
        (Some("tick = 1"), &["check"], 1, "error: config.toml, line 1: tick: unknown key"),
        (None, &["check", "--config", "gone.toml"], 1, "gone.toml: cannot be read"),
    ] {
        let (status, output) = run(config, arguments);
        assert!(status == Some(code) && output.contains(text), "{status:?}: {output}");
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = CONFIG.replace(
        "admin = \"127.0.0.1:0\"",
        &format!("admin = \"{}\"", taken.local_addr().unwrap()),
    );
    let (status, output) = run(Some(&config), &[]);
    assert_eq!(status, Some(1));
    assert!(
        output.contains("config.toml: listen.admin") && output.contains("choose another"),
        "{output}"
    );
}

#[test]
fn json_logs_say_what_listens_where() {
    let (mut command, _folder) = waystride(Some(CONFIG), &["serve", "--log-format", "json"]);
    let mut server = Running(command.stderr(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(server.0.stderr.take().unwrap()).lines();
    let mut entries =
        lines.map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
    let entry = entries.find(|entry| entry["message"] == "listening").unwrap();
    assert!(std::net::TcpStream::connect(entry["tcp"].as_str().unwrap()).is_ok());
}

#[cfg(unix)]
#[tokio::test]
async fn a_signal_closes_every_client_and_exits_cleanly() {
    use waystride::client::{Client, ClientError};
    use waystride::proto::closed::Reason;

    for signal in ["INT", "TERM"] {
        let (mut command, _folder) = waystride(Some(CONFIG), &[]);
        let mut server =
            Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| line.split_once("tcp://")?.1.parse().ok()).unwrap();
        let silent = crate::open(address, &[]).await;
        let mut player = Client::join(address, crate::hello()).await.unwrap();

        let kill = format!("kill -{signal} {}", server.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(
            matches!(player.next_frame().await, Err(ClientError::Closed(closed)) if closed.reason() == Reason::Shutdown)
        );
        assert_eq!(crate::last_word(silent).await.reason(), Reason::Shutdown);
        drop(player);
        assert!(server.0.wait().unwrap().success());
    }
}

#[test]
fn sim_runs_on_the_users_own_scene() {
    let arguments =
        "sim --scene cave --hours 0.05 --cheat-hours 0.05 --link wifi --cheat speed-3 --json";
    let (status, output) = run(Some(CONFIG), &arguments.split(' ').collect::<Vec<_>>());
    let rows: Vec<serde_json::Value> =
        output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let corrected: Vec<_> =
        rows.iter().map(|row| (row["player"].as_str().unwrap(), row["corrections"] != 0)).collect();
    assert_eq!(
        corrected,
        [("predicting", false), ("following", false), ("(no cheat)", false), ("speed-3", true)]
    );
    assert_eq!(status, Some(0));
    assert!(
        run(Some(CONFIG), &["sim", "--scene", "moon"])
            .1
            .contains("use one of [\"field\", \"cave\"]")
    );
}

#[test]
fn the_map_commands_read_a_file_or_a_scene() {
    let (config, map) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/config.toml"),
        concat!(env!("CARGO_MANIFEST_DIR"), "/maps/valley.tmx"),
    );
    let info = run(None, &["map", "info", map, "--json"]);
    assert_eq!(
        info,
        run(None, &["map", "info", "--config", config, "--scene", "valley", "--json"])
    );
    let info: serde_json::Value = serde_json::from_str(&info.1).unwrap();
    assert!(
        info["orientation"] == "orthogonal"
            && info["width"] == 256
            && info["blocked_cells"] == 2251,
        "{info}"
    );
    assert!(
        run(None, &["map", "locate", "--config", config, "--scene", "field"])
            .1
            .contains("only a Tiled map")
    );

    let (mut export, folder) = waystride(None, &["map", "export", map, "--output", "valley.bin"]);
    assert!(export.output().unwrap().status.success());
    let terrain = waystride::terrain::Terrain::import(
        &std::fs::read(folder.path().join("valley.bin")).unwrap(),
    )
    .unwrap();
    assert_eq!(info["terrain_hash"], terrain.hash());

    std::fs::write(folder.path().join("pixels"), "\u{feff}40 16.5\r\n\n-0.5 5000\nhere there\n")
        .unwrap();
    let (mut locate, _folder) = waystride(None, &["map", "locate", map]);
    let output =
        locate.stdin(std::fs::File::open(folder.path().join("pixels")).unwrap()).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"2 1\n-1 312\n"[..]));
    assert!(String::from_utf8(output.stderr).unwrap().contains("line 4 of the input"));
}
