//! The part of a config that can change while it is being served.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::Value;
use tracing::level_filters::LevelFilter;

use super::{Config, ConfigError, File, error, movement};
use crate::motion::Rules;
use crate::scene::Validation;

/// The keys under `[movement]` that [`Rules::retune`] takes.
const REFEREE_KEYS: [&str; 7] = [
    "max_lag",
    "tolerance",
    "wall_tolerance",
    "correction_limit",
    "jump_max_height",
    "jump_max_speed",
    "jump_max_time",
];

/// The file that a config came from.
#[derive(Clone)]
pub(crate) struct Origin {
    path: PathBuf,
    fixed: BTreeMap<String, Value>,
}

/// Without the values, which may be secrets.
impl std::fmt::Debug for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

pub(crate) struct Tuning {
    pub log_level: LevelFilter,
    pub rules: Rules,
    /// By scene.
    pub validation: BTreeMap<String, Validation>,
    /// The other keys that are not as they were at the start.
    pub needs_restart: Vec<String>,
}

/// Every value that only a restart changes, by its key.
fn fixed_values(text: &str) -> BTreeMap<String, Value> {
    let (mut values, tables) = (BTreeMap::new(), text.parse::<toml::Table>().unwrap_or_default());
    for (name, value) in tables {
        let tables = match value {
            Value::Array(list) => (0..).map(|index| format!("{name}[{index}]")).zip(list).collect(),
            table => vec![(name.clone(), table)],
        };
        for (prefix, table) in tables {
            let Value::Table(table) = table else { continue };
            let is_fixed = |(key, _): &(String, Value)| match (name.as_str(), key.as_str()) {
                ("log", "level") | ("scene", "validation") => false,
                (name, key) => name != "movement" || !REFEREE_KEYS.contains(&key),
            };
            values.extend(
                table
                    .into_iter()
                    .filter(is_fixed)
                    .map(|(key, value)| (format!("{prefix}.{key}"), value)),
            );
        }
    }
    values
}

impl Origin {
    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), fixed: fixed_values(text) }
    }

    /// Reads the file again. Its maps are loaded only to check changes that would wait for a restart.
    pub fn read(&self) -> Result<Tuning, ConfigError> {
        let (text, source) = (super::read(&self.path)?, self.path.display().to_string());
        let file: File = error::deserialize(&text, &source)?;
        // An editor that is saving may leave the file empty for a moment, and that would reset everything.
        if file.scene.is_empty() {
            return Err(super::scene::none().locate(&text, &source));
        }
        let rules = file.movement.check(&Rules::default());
        let now = fixed_values(&text);
        let added = now.keys().filter(|&key| !self.fixed.contains_key(key));
        let changed = self.fixed.keys().filter(|&key| now.get(key) != self.fixed.get(key));
        let needs_restart: Vec<String> = changed.chain(added).cloned().collect();
        if !needs_restart.is_empty() {
            Config::parse(&text, &self.path)?;
        }
        Ok(Tuning {
            log_level: file.log.level,
            rules: rules.map_err(|mistake| mistake.within("movement").locate(&text, &source))?,
            validation: file
                .scene
                .into_iter()
                .map(|scene| (scene.name, scene.validation))
                .collect(),
            needs_restart,
        })
    }
}

/// Some rules, with referee settings that are each typed as `key=value`.
pub(crate) fn try_settings(rules: &Rules, typed: &[String]) -> Result<Rules, String> {
    let mut table = toml::Table::new();
    for text in typed {
        let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
        let (key, value) = pair.filter(|(key, _)| REFEREE_KEYS.contains(key)).ok_or_else(|| {
            format!("{text:?} is not KEY=VALUE, for one of {}", REFEREE_KEYS.join(", "))
        })?;
        table.insert(key.into(), value.parse().unwrap_or_else(|_| Value::from(value)));
    }
    let table: movement::Table = table
        .try_into()
        .map_err(|error: toml::de::Error| error.to_string().trim().replace('\n', " "))?;
    let mut tried = rules.clone();
    tried.retune(&table.check(rules).map_err(|mistake| mistake.to_string())?);
    Ok(tried)
}
