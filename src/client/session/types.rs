//! What a session is given, and what it gives back.

use crate::proto::Hello;
use crate::proto::client_frame::Request;

/// How a [`Session`](super::Session) joins and keeps going.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Who joins. The protocol's version is filled in.
    pub hello: Hello,
    /// How far in the past other units are drawn, so that their news is usually there in time.
    pub delay_ms: f64,
    /// How long it goes on trying to connect.
    pub give_up_ms: u64,
    /// From 0 to 1, and random by default. It keeps clients from all coming back at one moment.
    pub spread: f64,
}

impl Options {
    /// A delay of 100 ms, and a minute of trying.
    pub fn new(hello: Hello) -> Self {
        Self { hello, delay_ms: 100.0, give_up_ms: 60_000, spread: fastrand::f64() }
    }
}

/// How far a [`Session`](super::Session) has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It is on its first try.
    Connecting,
    /// It is in a scene, and fetching the terrain. The view works, and there are no pilots yet.
    Loading,
    /// There is a hero to move.
    Playing,
    /// A connection has failed, and it is trying again. The view stays as it was.
    Reconnecting,
    /// It has left, or has given up.
    Ended,
}

/// What a [`Session`](super::Session) needs done with its socket.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Open a connection to this address. Hold the requests that follow until it is open.
    Connect(String),
    /// Send this.
    Send(Request),
    /// Close the connection once its requests have gone, and report nothing more of it.
    Disconnect,
}
