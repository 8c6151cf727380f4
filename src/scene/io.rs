//! What goes into a scene and what comes out.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::tick_frames::TickFrames;
use crate::proto::Closed;
use crate::proto::client_frame::Request;

/// A connection. The caller picks the numbers, and never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClientId(pub u64);

/// A unit, as clients know it. A scene never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitId(pub u32);

/// The secret with which a new connection takes a player over. The caller makes them up, since a
/// scene has no source of randomness that a client could not work out.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResumeToken(pub [u8; 20]);

impl std::fmt::Debug for ResumeToken {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("ResumeToken(..)")
    }
}

/// What a new connection asks for. If it takes over a player that is already in the scene, that player
/// keeps its name, its place and its visibility.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Login {
    pub(crate) identity: Identity,
    /// What others see it called.
    pub name: String,
    /// Where it starts, if not at the spawn point. If the place is blocked, a guest is refused. Any other
    /// player starts at the nearest open place.
    pub position: Option<DVec3>,
    /// Whether it is hidden in each new scene until its client has loaded that scene.
    pub wait_for_ready: bool,
    /// Whether its hero starts hidden, so that nobody ever sees it arrive.
    pub hidden: bool,
    /// The phases that its hero starts in, if not the usual one.
    pub phases: Option<u32>,
    /// Whether it is sent [`CompactFrame`](crate::proto::CompactFrame)s.
    pub compact: bool,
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
        Self {
            identity: Identity::Guest,
            name: name.into(),
            position: None,
            wait_for_ready: false,
            hidden: false,
            phases: None,
            compact: false,
        }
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

/// Takes what a scene sends to its clients.
pub trait Output {
    /// One or more frames, each behind its length. Called at most once a tick for each client.
    fn send(&mut self, client: ClientId, frames: &[u8]);

    /// Takes the frames of all the clients that are in the scene, once a tick. By default, it calls [`send`](Self::send) for
    /// each. An output that several threads can write to should use [`TickFrames::in_parallel`] here.
    fn send_all(&mut self, frames: &TickFrames) {
        for (client, frames) in frames.iter() {
            self.send(client, frames);
        }
    }

    /// The scene is done with a client. There is a reason, unless the client itself asked to leave.
    fn close(&mut self, client: ClientId, closed: Option<Closed>);
}
