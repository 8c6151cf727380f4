//! Config errors that name the file, the line, the key and the fix.

use std::fmt;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::text::line_at;

pub(super) const WINDOWS_PATHS: &str = "write a Windows path with / or between 'single quotes'";

/// Why a config cannot be used.
#[derive(Debug)]
pub struct ConfigError {
    source: String,
    line: Option<usize>,
    key: String,
    problem: String,
}

impl ConfigError {
    pub(super) fn of_file(path: &Path, problem: String) -> Self {
        Self { source: path.display().to_string(), line: None, key: String::new(), problem }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.source)?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
        if !self.key.is_empty() {
            write!(f, ": {}", self.key)?;
        }
        write!(f, ": {}", self.problem)
    }
}

impl std::error::Error for ConfigError {}

/// A value that is of the right type but cannot be used.
pub(super) struct InvalidValue {
    /// A path such as `scene[1].tick_rate`.
    key: String,
    problem: String,
}

impl fmt::Display for InvalidValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.problem)
    }
}

impl InvalidValue {
    pub fn new(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { key: key.into(), problem: problem.into() }
    }

    pub fn within(self, table: &str) -> Self {
        Self { key: format!("{table}.{}", self.key), ..self }
    }

    pub fn locate(self, text: &str, source: &str) -> ConfigError {
        let line = offset_of(&self.key, text).map(|offset| line_at(text, offset));
        ConfigError { source: source.into(), line, key: self.key, problem: self.problem }
    }
}

/// The offset of a key's value in the text. If the key is absent, it is the offset of the innermost
/// table on its path.
fn offset_of(key: &str, text: &str) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let steps = key.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let offsets = steps.scan(&root, |value, step| {
        let inner =
            step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index))?;
        *value = inner.get_ref();
        Some(inner.span().start)
    });
    offsets.last()
}

pub(super) fn deserialize<T: serde::de::DeserializeOwned>(
    text: &str,
    source: &str,
) -> Result<T, ConfigError> {
    let error = |key: String, cause: &toml::de::Error| {
        let line = cause.span().map(|span| line_at(text, span.start));
        let mut problem = cause
            .message()
            .replace("unknown field", "unknown key")
            .replace("missing field", "add the key");
        // Do not quote text that follows a secret's key, because it may be part of the secret.
        let so_far = text.lines().take(line.unwrap_or(0)).skip(line.unwrap_or(0).saturating_sub(3));
        let is_secret = so_far.map(str::to_lowercase).any(|line| {
            ["secret", "token", "redis", "valkey"].iter().any(|word| line.contains(word))
        });
        if key.is_empty() && !is_secret {
            let written =
                line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default().trim();
            problem = format!(
                "{problem}, in `{}`",
                written.chars().filter(|c| !c.is_control()).take(80).collect::<String>()
            );
            if written.contains('\\') {
                problem = format!("{problem}; {WINDOWS_PATHS}");
            }
        }
        ConfigError { source: source.into(), line, key, problem }
    };
    let document = toml::Deserializer::parse(text).map_err(|cause| error(String::new(), &cause))?;
    serde_path_to_error::deserialize(document)
        .map_err(|cause| error(cause.path().to_string(), cause.inner()))
}
