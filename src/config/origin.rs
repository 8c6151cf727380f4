//! Remembers where a config came from, so that a reload can tell which keys have changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::Value;

/// The keys under `[movement]` that [`Rules::retune`] takes.
pub(super) const REFEREE_KEYS: [&str; 7] = [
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
    pub(super) path: PathBuf,
    fixed: BTreeMap<String, Value>,
}

/// Prints only the path, because the values may be secrets.
impl std::fmt::Debug for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

impl Origin {
    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), fixed: fixed_values(text) }
    }

    /// The keys that differ in `text`, and that a reload cannot apply.
    pub(super) fn keys_needing_restart(&self, text: &str) -> Vec<String> {
        let now = fixed_values(text);
        let added = now.keys().filter(|&key| !self.fixed.contains_key(key));
        let changed = self.fixed.keys().filter(|&key| now.get(key) != self.fixed.get(key));
        changed.chain(added).cloned().collect()
    }
}

/// The values that only a restart can change, by key.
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
