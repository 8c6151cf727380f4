//! Why a command fails, and the checks that all commands share.

use std::ops::RangeInclusive;

use glam::DVec3;

use super::UnitId;
use crate::proto::control::Position;
use crate::proto::control::failure::Code;
use crate::proto::control::failure::Refusal;
use crate::proto::control::{Failure, Outcome};
use crate::terrain::PathError;

/// Why a command changed nothing.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// No such unit is in the scene.
    #[error("unit {} is not in the scene", .0.0)]
    UnknownUnit(UnitId),
    /// The position is not on open ground.
    #[error("x {:.2}, z {:.2} m is in a wall or off the map", .0.x, .0.z)]
    Blocked(DVec3),
    /// There is no path to the goal.
    #[error(transparent)]
    NoPath(#[from] PathError),
    /// An argument is out of range, or a limit has been reached.
    #[error("{0}")]
    Invalid(&'static str),
    /// The scene has no such thing as the first, by the name that is the second.
    #[error("the scene has no {0} {1:?}")]
    Unknown(&'static str, String),
    /// Another unit has this key.
    #[error("the key {0:?} is that of another unit")]
    KeyTaken(String),
    /// A building cannot stand there.
    #[error("{1}")]
    Refused(Refusal, String),
    /// The change would have to be stored, and the store cannot be written.
    #[error("nothing can be stored for now: {0}")]
    Store(String),
}

impl CommandError {
    pub(super) fn unknown(what: &'static str, name: &str) -> Self {
        Self::Unknown(what, name.chars().take(128).collect())
    }
}

impl From<CommandError> for Outcome {
    fn from(error: CommandError) -> Self {
        let (code, refusal) = match error {
            CommandError::Invalid(_) => (Code::InvalidArgument, 0),
            CommandError::UnknownUnit(_) | CommandError::Unknown(..) => (Code::NotFound, 0),
            CommandError::KeyTaken(_) => (Code::AlreadyExists, 0),
            CommandError::Blocked(_) | CommandError::NoPath(_) => (Code::FailedPrecondition, 0),
            CommandError::Refused(refusal, _) => (Code::FailedPrecondition, refusal.into()),
            CommandError::Store(_) => (Code::Unavailable, 0),
        };
        Self {
            failure: Some(Failure { code: code.into(), message: error.to_string(), refusal }),
            ..Self::default()
        }
    }
}

pub(super) fn require(holds: bool, rule: &'static str) -> Result<(), CommandError> {
    holds.then_some(()).ok_or(CommandError::Invalid(rule))
}

/// A position from the control API, if it is there and could be on some map.
pub(super) fn place_of(
    position: Option<Position>,
    missing: &'static str,
) -> Result<DVec3, CommandError> {
    let position = DVec3::from(position.ok_or(CommandError::Invalid(missing))?);
    require(
        position.abs().cmple(DVec3::splat(1e7)).all(),
        "x, y and z must be numbers within 10,000 km of 0",
    )?;
    Ok(position)
}

pub(super) fn within(
    value: f64,
    range: RangeInclusive<f64>,
    rule: &'static str,
) -> Result<f64, CommandError> {
    if range.contains(&value) { Ok(value) } else { Err(CommandError::Invalid(rule)) }
}
