//! The `[log]` table.

use serde::Deserialize;

use super::values;

/// The `[log]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with a `level` or a `format`")]
pub(crate) struct Log {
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
pub(crate) enum LogFormat {
    /// For people.
    Text,
    /// One JSON object a line.
    Json,
}
