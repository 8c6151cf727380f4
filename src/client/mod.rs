//! The Rust client: a [`Client`] talks to the server, its [`View`] holds the units nearby, and a
//! [`Pilot`] moves one of the player's own. The last two touch no socket and no clock.
//!
//! ```no_run
//! use waystride::client::{Client, Pilot};
//! use waystride::{glam::DVec3, proto::Hello};
//!
//! # async fn play() -> Result<(), waystride::client::ClientError> {
//! let hello = Hello { name: "Ada".into(), ..Hello::default() };
//! let mut client = Client::join("127.0.0.1:7450", hello).await?;
//! let terrain = client.download_terrain().await?;
//! let mut hero = Pilot::new(client.welcome(), terrain.into(), client.clock_ms());
//!
//! let goal = hero.position(client.clock_ms()) + DVec3::new(10.0, 0.0, 0.0);
//! hero.go(&[goal], client.clock_ms());
//! loop {
//!     while let Some(request) = hero.poll(client.clock_ms()) {
//!         client.send(request).await?;
//!     }
//!     let frame = client.next_frame().await?;
//!     hero.hear(&frame, client.clock_ms());
//!     println!("{} units in view", client.view().units().count());
//! }
//! # }
//! ```

mod connection;
mod pilot;
mod view;

use prost::Message;

use crate::proto::ServerFrame;
pub use connection::{Client, ClientError};
pub use pilot::Pilot;
pub use view::{Remote, View, ViewError};

/// Decodes a run of length-prefixed frames, such as a scene's output for one client.
pub fn split_frames(mut bytes: &[u8]) -> impl Iterator<Item = Result<ServerFrame, ClientError>> {
    std::iter::from_fn(move || {
        let all = std::mem::take(&mut bytes);
        let split = all
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize));
        let Some((frame, rest)) = split else {
            return (!all.is_empty()).then_some(Err(ClientError::Disconnected));
        };
        bytes = rest;
        Some(ServerFrame::decode(frame).map_err(ClientError::from))
    })
}
