//! Client connections. Each has one task, which reads requests and passes them to a scene.

mod directory;
mod dispatch;
mod door;
mod framing;
mod gateway;
mod inbox;
mod intake;
mod listener;
mod lobby;
mod meter;
mod metrics;
mod outbox;
mod placement;
mod refusals;
mod session;
mod usher;
mod websocket;

pub(crate) use directory::{Claim, Directory, number};
pub(crate) use dispatch::Dispatch;
pub(crate) use door::{Door, MAX_REFUSALS};
pub(crate) use framing::Framing;
pub(crate) use gateway::Gateway;
pub(crate) use inbox::{Arrival, ClientLink, Envelope, Inbox, Post};
#[cfg(test)]
pub(crate) use inbox::{Join, Permit};
pub(crate) use listener::Listener;
pub(crate) use lobby::Lobby;
pub(crate) use metrics::NetMetrics;
pub(crate) use placement::Placement;
pub(crate) use refusals::no_scene;
pub(crate) use usher::redirect;
