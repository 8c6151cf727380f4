//! What goes into a scene and what comes out.

use glam::DVec3;

use crate::proto::client_frame::Request;
use crate::proto::correction::Reason;
use crate::proto::{Closed, Gait};
use crate::terrain::PathError;

/// A connection. The caller picks the numbers, and never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(pub u64);

/// A unit, as clients know it. A scene never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

/// The secret with which a new connection takes a player over. The caller makes them up, since a
/// scene has no source of randomness that a client could not work out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResumeToken(pub [u8; 20]);

impl std::fmt::Debug for ResumeToken {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("ResumeToken(..)")
    }
}

/// What a new connection asks for. One that takes a player over leaves its name and its place as they are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Login {
    pub(crate) identity: Identity,
    /// What others see it called.
    pub name: String,
    /// Where it starts, if not at the spawn point. A blocked place is refused to a guest, and for any
    /// other gives way to the nearest open one.
    pub position: Option<DVec3>,
    /// It is hidden in each new scene until its client has loaded that.
    pub wait_for_ready: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    Guest,
    Key(String),
    Token(ResumeToken),
}

impl Login {
    /// A new player.
    pub fn guest(name: impl Into<String>) -> Self {
        Self { identity: Identity::Guest, name: name.into(), position: None, wait_for_ready: false }
    }

    /// A player whom the caller has identified, by the game's own `key`. It takes over from any earlier
    /// login with that key, and it cannot shed a debt by logging in again.
    pub fn player(key: impl Into<String>, name: impl Into<String>) -> Self {
        Self { identity: Identity::Key(key.into()), ..Self::guest(name) }
    }

    /// The player that was given this token.
    pub fn resume(token: ResumeToken) -> Self {
        Self { identity: Identity::Token(token), ..Self::guest("") }
    }

    /// Sets its [`position`](Self::position).
    #[must_use]
    pub fn at(self, position: impl Into<Option<DVec3>>) -> Self {
        Self { position: position.into(), ..self }
    }

    pub(crate) fn key(&self) -> Option<&str> {
        if let Identity::Key(key) = &self.identity { Some(key) } else { None }
    }

    /// The token that it resumes with.
    pub(crate) fn token(&self) -> Option<ResumeToken> {
        if let Identity::Token(token) = self.identity { Some(token) } else { None }
    }
}

/// Something that a connection did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// It said Hello, and is to be given this token.
    Join(Login, ResumeToken),
    /// It sent a request.
    Request(Request),
    /// It broke. Its units stay for the grace period.
    Lost,
}

/// Where a scene's words to its clients go.
pub trait Output {
    /// One or more frames, each behind its length. Called at most once a tick for each client.
    fn send(&mut self, client: ClientId, frames: &[u8]);

    /// The scene is done with a client, for a reason or else at its own request.
    fn close(&mut self, client: ClientId, closed: Option<Closed>);
}

/// Something in a scene that game logic, logs or metrics may want to know.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Notice {
    /// The tick came late, by this many milliseconds, and one long step covered the gap.
    Overrun(u64),
    /// Something was refused or put off because of a limit: `max_players`, `max_units`, `path_steps` or `messages`.
    AtLimit(&'static str),
    /// A unit changed gait. A game would dismount one that starts to swim.
    GaitChanged(UnitId, Gait),
    /// A player's unit was pushed back by a solid one, or by an obstacle that had just closed. That
    /// is nobody's fault.
    PushedBack(UnitId),
    /// A unit got to where [`Scene::send_to`](super::Scene::send_to) sent it.
    Arrived(UnitId),
    /// A unit has given up on getting to where [`Scene::send_to`](super::Scene::send_to) sent it.
    NoPath(UnitId, PathError),
    /// An obstacle closed across a unit's route, which now ends before it.
    RouteCut(UnitId),
    /// Within half a second, claims took a unit well ahead of where it was shown. That is allowed,
    /// since a stall ends so. But so does a lag switch, and a game may want to count them.
    #[non_exhaustive]
    CatchUp {
        /// The unit.
        unit: UnitId,
        /// How far it jumped ahead.
        metres: f64,
        /// How long that takes at its gaits' speeds.
        seconds: f64,
    },
    /// A client broke the rules.
    #[non_exhaustive]
    Violation {
        /// The unit that the request was for.
        unit: UnitId,
        /// Which rule it broke.
        reason: Reason,
        /// What was claimed and what was allowed.
        detail: String,
        /// Whether it was corrected, which it is not in a scene that only observes.
        enforced: bool,
    },
}
