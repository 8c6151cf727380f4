//! Client connections. Each has one task, which reads requests and passes them to a scene.

mod admission;
mod directory;
mod frame_reader;
mod framing;
mod gateway;
mod inbox;
mod limiter;
mod listener;
mod login_router;
mod metrics;
mod outbox;
mod placement;
mod proxy;
mod rate_limit;
mod refusals;
mod session;
mod socket;
mod stream;
mod websocket;

pub(crate) use admission::Admission;
pub(crate) use directory::{Directory, LoginGrant, number};
pub(crate) use framing::Framing;
pub(crate) use gateway::Gateway;
#[cfg(test)]
pub(crate) use inbox::Permit;
pub(crate) use inbox::{Arrival, ClientLink, Inbox, InboxMessage, Join, QueuedInput};
pub(crate) use limiter::{ConnectionLimiter, MAX_REFUSALS};
pub(crate) use listener::Listener;
pub(crate) use login_router::redirect;
pub(crate) use metrics::NetMetrics;
pub(crate) use outbox::Outbox;
pub(crate) use placement::Placement;
pub(crate) use refusals::no_scene;
