//! The `waystride` binary.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::CONFIG;

pub fn waystride(config: Option<&str>, arguments: &[&str]) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    if let Some(text) = config {
        std::fs::write(folder.path().join("config.toml"), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_waystride"));
    command.args(arguments).current_dir(folder.path()).env_remove("RUST_LOG");
    (command, folder)
}

pub fn run(config: Option<&str>, arguments: &[&str]) -> (Option<i32>, String) {
    let (mut command, _folder) = waystride(config, arguments);
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub struct Running(pub Child);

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
    use waystride::client::{Connection, ConnectionError};
    use waystride::proto::closed::Reason;

    for signal in ["INT", "TERM"] {
        let (mut command, _folder) = waystride(Some(CONFIG), &[]);
        let mut server =
            Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| line.split_once("tcp://")?.1.parse().ok()).unwrap();
        let silent = crate::open(address, &[]).await;
        let mut player = Connection::join(address, crate::hello()).await.unwrap();

        let kill = format!("kill -{signal} {}", server.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(
            matches!(player.next_frame().await, Err(ConnectionError::Closed(closed)) if closed.reason() == Reason::Shutdown)
        );
        assert_eq!(crate::read_closed(silent).await.reason(), Reason::Shutdown);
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
    let [info, mut with_portals] =
        [&[map][..], &["--config", config, "--scene", "valley"]].map(|source| {
            serde_json::from_str::<serde_json::Value>(
                &run(None, &[&["map", "info", "--json"], source].concat()).1,
            )
            .unwrap()
        });
    assert_eq!(with_portals["zones"].as_array_mut().unwrap().drain(..).count(), 2);
    assert_eq!(info, with_portals);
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

#[test]
fn a_level_is_baked_searched_and_drawn() {
    let level = concat!(env!("CARGO_MANIFEST_DIR"), "/maps/keep.obj");
    let (mut bake, folder) =
        waystride(None, &["map", "bake", level, "--cell-size", "0.5", "-o", "keep.terrain"]);
    assert!(bake.output().unwrap().status.success());
    let file = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let zone = "[[scene.zones]]\nname = \"<gate>\"\nclass = \"door\"\narea = [54, 28, 55, 32]";
    std::fs::write(
        file("a.toml"),
        format!("[[scene]]\nname = \"a\"\nmap = \"keep.terrain\"\n{zone}"),
    )
    .unwrap();
    std::fs::write(file("trips"), "2 2 5 6\r\n18 0 30 18 4 30\n50 30 60 30\n-1 0 2 2\n").unwrap();

    let (mut path, _folder) = waystride(None, &["map", "path", "--config", &file("a.toml")]);
    let output = path.stdin(std::fs::File::open(file("trips")).unwrap()).output().unwrap();
    let answers: Vec<serde_json::Value> = String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        answers[0],
        serde_json::json!({ "length": 5.0, "route": [[2.0, 0.0, 2.0], [5.0, 0.0, 6.0]] })
    );
    assert!(answers[1]["length"].as_f64().unwrap() > 20.0);
    let errors = [2, 3].map(|line| answers[line]["error"].as_str().unwrap());
    assert!(errors[0].contains("cannot be reached") && errors[1].contains("start"), "{errors:?}");

    let render = |name| {
        run(
            None,
            &[
                "map",
                "render",
                "-c",
                &file("a.toml"),
                "--size",
                "184",
                "--path",
                "2,2,2,20",
                "-o",
                &file(name),
            ],
        )
    };
    assert_eq!(
        [render("a.png").0, render("a.SVG").0, render("a.gif").0],
        [Some(0), Some(0), Some(1)]
    );
    assert!(
        std::fs::read_to_string(file("a.SVG")).unwrap().contains(">&lt;gate&gt; (door)</text>")
    );
    // Two pixels a metre, inside a margin of twelve.
    let picture = tiny_skia::Pixmap::load_png(file("a.png")).unwrap();
    let strongest = |x: u32, z: u32| {
        let pixel = picture.pixel(12 + 2 * x, 12 + 2 * z).unwrap();
        [("red", pixel.red()), ("green", pixel.green()), ("blue", pixel.blue())]
            .into_iter()
            .max_by_key(|colour| colour.1)
            .unwrap()
            .0
    };
    assert_eq!([strongest(2, 11), strongest(6, 50), strongest(29, 10)], ["red", "green", "blue"]);
}
