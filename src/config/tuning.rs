//! The part of a config that can change while the server runs.

use std::collections::BTreeMap;

use toml::Value;
use tracing::level_filters::LevelFilter;

use super::checked::Config;
use super::error::{self, ConfigError};
use super::file::{File, read};
use super::origin::{Origin, REFEREE_KEYS};
use super::{movement, scene};
use crate::motion::Rules;
use crate::scene::Validation;

pub(crate) struct Tuning {
    pub log_level: LevelFilter,
    pub rules: Rules,
    /// The validation mode of each scene, by name.
    pub validation: BTreeMap<String, Validation>,
    /// The keys that have changed since the server started, and that a reload cannot apply.
    pub needs_restart: Vec<String>,
}

impl Tuning {
    /// Reads the file again. The maps are loaded only if a change needs a restart, to check that
    /// the restart would work.
    pub fn read(origin: &Origin) -> Result<Self, ConfigError> {
        let (text, source) = (read(&origin.path)?, origin.path.display().to_string());
        let file: File = error::deserialize(&text, &source)?;
        // An editor may leave the file empty for a moment while saving. Loading that would reset
        // every setting.
        if file.scene.is_empty() {
            return Err(scene::none().locate(&text, &source));
        }
        let rules = file.movement.check(&Rules::default());
        let needs_restart = origin.keys_needing_restart(&text);
        if !needs_restart.is_empty() {
            Config::parse(&text, &origin.path)?;
        }
        Ok(Self {
            log_level: file.log.level,
            rules: rules.map_err(|invalid| invalid.within("movement").locate(&text, &source))?,
            validation: file
                .scene
                .into_iter()
                .map(|scene| (scene.name, scene.validation))
                .collect(),
            needs_restart,
        })
    }
}

/// Returns `rules` with some referee settings changed. Each change is written as `key=value`.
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
    tried.retune(&table.check(rules).map_err(|invalid| invalid.to_string())?);
    Ok(tried)
}
