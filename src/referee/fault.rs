//! The ways in which a request can break the rules, and how each is explained.

use glam::DVec3;

use crate::motion::Rules;
use crate::proto::correction::Reason;

/// Lengths are metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Malformed,
    TooFar { claim: DVec3, gap: f64 },
    InWall { claim: DVec3 },
    BehindWall { claim: DVec3 },
    OtherStorey { claim: DVec3 },
    TooFast { claim: DVec3, travel: f64, overdraft: f64 },
    Drift { metres: f64 },
    AirJump,
    JumpHeight { height: f64 },
    JumpSpeed { speed: f64 },
}

impl Fault {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Malformed => Reason::Malformed,
            Self::TooFar { .. } => Reason::TooFar,
            Self::InWall { .. } | Self::BehindWall { .. } | Self::OtherStorey { .. } => {
                Reason::Blocked
            }
            Self::TooFast { .. } => Reason::TooFast,
            Self::Drift { .. } => Reason::Drift,
            Self::AirJump | Self::JumpHeight { .. } | Self::JumpSpeed { .. } => Reason::Jump,
        }
    }

    /// What was claimed and what was allowed, naming the setting that decides it.
    pub fn detail(&self, rules: &Rules) -> String {
        let Rules {
            tolerance,
            wall_tolerance,
            correction_limit,
            jump_max_height,
            jump_max_speed,
            ..
        } = rules;
        let claimed = |claim: DVec3| format!("claimed x {:.2}, z {:.2} m", claim.x, claim.z);
        match *self {
            Self::Malformed => {
                "a request needs a position or a route of whole x, y, z triples, a Jump needs a phase, and a GoTo a goal".into()
            }
            Self::TooFar { claim, gap } => format!(
                "{}, which is {gap:.2} m from the unsettled part of the route; tolerance is {tolerance} m",
                claimed(claim)
            ),
            Self::InWall { claim } => {
                format!("{}, which is in a wall or off the map; wall_tolerance is {wall_tolerance} m", claimed(claim))
            }
            Self::BehindWall { claim } => {
                format!("{}, which is behind a wall or up a ledge, with no short way round from the route", claimed(claim))
            }
            Self::OtherStorey { claim } => {
                format!("{} at y {:.2} m, which is on another storey than the route leads to", claimed(claim), claim.y)
            }
Self::TooFast { claim, travel, overdraft } => format!(
                "{} after {travel:.2} m of travel, {overdraft:.2} m more than the time allows; \
                 correction_limit is {correction_limit} m",
                claimed(claim)
            ),
            Self::Drift { metres } => format!(
                "recent claims add up to {metres:.2} m off their routes; correction_limit is {correction_limit} m"
            ),
            Self::AirJump => "a jump started before the last one had landed".into(),
            Self::JumpHeight { height } => {
                format!("claimed a height of {height:.2} m; jump_max_height is {jump_max_height} m")
            }
            Self::JumpSpeed { speed } => {
                format!("claimed to rise at {speed:.2} m/s; jump_max_speed is {jump_max_speed} m/s")
            }
        }
    }
}
