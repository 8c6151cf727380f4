//! `config.toml`, which docs/configuration.md describes key by key.

mod error;
mod ground;
mod movement;
mod scene;
mod values;

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use crate::map::{self, Map, MapError};
use crate::scene::Scene;
use crate::text;
pub use error::ConfigError;
use error::Mistake;
use values::{Address, Number, Span};

const MAX_FILE_BYTES: u64 = 16 << 20;
const DEMO_CONFIG: &str = include_str!("../../config.toml");
const DEMO_MAP: &str = include_str!("../../maps/valley.tmx");

/// A checked configuration, with its maps loaded and its scenes ready to run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Config {
    /// What messages call it: usually the file's path.
    pub source: String,
    /// Where clients connect.
    pub tcp: Option<SocketAddr>,
    /// Where metrics and health checks are served.
    pub admin: Option<SocketAddr>,
    /// Whether a client may join with no ticket.
    pub guests: bool,
    /// What is logged, and how.
    pub log: Log,
    /// What one connection may cost.
    pub limits: Limits,
    /// The scenes. A guest that names none joins the first.
    pub scenes: Vec<Scene>,
    /// Things that are allowed but look like mistakes.
    pub warnings: Vec<String>,
}

/// The `[log]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with a `level` or a `format`")]
#[non_exhaustive]
pub struct Log {
    /// The least level that is written.
    #[serde(deserialize_with = "values::level")]
    pub level: tracing::level_filters::LevelFilter,
    /// Lines for people or for machines.
    pub format: LogFormat,
}

impl Default for Log {
    fn default() -> Self {
        Self { level: tracing::Level::INFO.into(), format: LogFormat::Text }
    }
}

/// How log lines are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogFormat {
    /// For people.
    Text,
    /// One JSON object a line.
    Json,
}

/// The `[limits]` table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most connections at once.
    pub connections: usize,
    /// How long a new connection has to say Hello.
    pub hello_timeout: Duration,
    /// How long a connection may send nothing.
    pub idle_timeout: Duration,
    /// The most bytes held for a client that is not reading, on top of the kernel's buffer.
    pub send_queue_bytes: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    listen: Option<ListenTable>,
    #[serde(default)]
    auth: AuthTable,
    #[serde(default)]
    log: Log,
    #[serde(default)]
    limits: LimitsTable,
    #[serde(default)]
    movement: movement::Table,
    #[serde(default, deserialize_with = "values::tables")]
    scene: Vec<scene::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of addresses")]
struct ListenTable {
    tcp: Option<Address>,
    websocket: Option<Address>,
    admin: Option<Address>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct AuthTable {
    guests: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct LimitsTable {
    connections: Option<Number>,
    hello_timeout: Option<Span>,
    idle_timeout: Option<Span>,
    send_queue_bytes: Option<Number>,
}

impl Config {
    /// Reads a config file and the maps that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::parse(&read(path.as_ref())?, path)
    }

    /// Reads only the map of one scene of a config file, or of its first.
    pub(crate) fn load_map(path: &Path, scene: Option<&str>) -> Result<Map, ConfigError> {
        let (text, source) = (read(path)?, path.display().to_string());
        let file: File = error::deserialize(&text, &source)?;
        let names: Vec<&String> = file.scene.iter().map(|table| &table.name).collect();
        let map = match names.iter().position(|&name| scene.is_none_or(|scene| scene == name)) {
            Some(index) => file.scene[index]
                .ground(&beside(path))
                .map_err(|mistake| mistake.within(&format!("scene[{index}]"))),
            None => {
                Err(Mistake::new("scene", format!("there is no such scene; use one of {names:?}")))
            }
        };
        map.map_err(|mistake| mistake.locate(&text, &source))
    }

    /// Reads a config from memory, as if it were the file at `path`. Maps are found beside that.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::build(text, path.as_ref().display().to_string(), &beside(path.as_ref()))
    }

    /// The demo world, which needs no files.
    pub fn demo() -> Result<Self, ConfigError> {
        Self::build(DEMO_CONFIG, "the built-in demo".into(), &|file, options| {
            Map::parse(DEMO_MAP, file, &options)
        })
    }

    fn build(text: &str, source: String, load_map: ground::LoadMap) -> Result<Self, ConfigError> {
        let file: File = error::deserialize(text, &source)?;
        file.check(source.clone(), load_map).map_err(|mistake| mistake.locate(text, &source))
    }
}

fn read(path: &Path) -> Result<String, ConfigError> {
    text::read(path, MAX_FILE_BYTES).map_err(|problem| ConfigError::of_file(path, problem))
}

/// Loads maps by their paths from a config file.
fn beside(config: &Path) -> impl Fn(&Path, map::Options) -> Result<Map, MapError> {
    |file, mut options| {
        let folder = config.parent().unwrap_or(Path::new(""));
        options.heightmap = options.heightmap.map(|image| folder.join(image));
        Map::load(&folder.join(file), &options)
    }
}

impl File {
    fn check(self, source: String, load_map: ground::LoadMap) -> Result<Config, Mistake> {
        let local = |port| Some(Address(([127, 0, 0, 1], port).into()));
        let listen = self.listen.unwrap_or(ListenTable {
            tcp: local(7450),
            websocket: None,
            admin: local(7452),
        });
        let [tcp, admin] =
            [listen.tcp, listen.admin].map(|address| address.map(|address| address.0));
        if tcp.is_some_and(|tcp| tcp.port() != 0 && Some(tcp) == admin) {
            return Err(Mistake::new(
                "listen.admin",
                "is the same as listen.tcp; give each its own port",
            ));
        }
        let guests = self
            .auth
            .guests
            .unwrap_or(tcp.iter().chain(&admin).all(|address| address.ip().is_loopback()));
        let mut warnings = Vec::new();
        let mut warn =
            |wrong: bool, warning: &str| warnings.extend(wrong.then(|| warning.to_owned()));
        warn(
            listen.websocket.is_some(),
            "listen.websocket is ignored: this version serves clients over TCP only",
        );
        warn(tcp.is_none(), "listen.tcp is not set, so no client can connect");
        warn(
            !guests,
            "guests are off, so nobody can join; to let them in, set `guests = true` under [auth]",
        );

        let limits = self.limits.check().map_err(|mistake| mistake.within("limits"))?;
        warn(
            limits.idle_timeout < Duration::from_secs(15),
            "limits.idle_timeout is under 15 s, and will drop clients that ping every 10 s as the protocol asks",
        );
        let rules = self.movement.check().map_err(|mistake| mistake.within("movement"))?;
        let scenes = scene::build_all(self.scene, &rules, load_map, &mut warnings)?;
        Ok(Config { source, tcp, admin, guests, log: self.log, limits, scenes, warnings })
    }
}

impl LimitsTable {
    fn check(self) -> Result<Limits, Mistake> {
        let timeout = |key, span, default| {
            values::millis(key, span, 100..=3_600_000, default).map(Duration::from_millis)
        };
        Ok(Limits {
            connections: values::whole("connections", self.connections, 1..=10_000_000, 100_000)?
                as usize,
            hello_timeout: timeout("hello_timeout", self.hello_timeout, 5000)?,
            idle_timeout: timeout("idle_timeout", self.idle_timeout, 30_000)?,
            send_queue_bytes: values::whole(
                "send_queue_bytes",
                self.send_queue_bytes,
                1 << 16..=1 << 30,
                2 << 20,
            )? as usize,
        })
    }
}
