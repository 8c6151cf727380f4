//! What the lightyear server and its clients say to each other.

use std::time::Duration;

use bevy::prelude::*;
use lightyear::prelude::*;
use serde::{Deserialize, Serialize};

use crate::load::Route;

/// The swarm makes its own connect tokens, so the key is no secret. Both ends keep to loopback.
pub const KEY: [u8; 32] = [0; 32];
pub const PROTOCOL_ID: u64 = 0;
/// Long enough that an overloaded server shows as late, not as gone.
pub const TIMEOUT_SECONDS: i32 = 30;
/// The default of 100 ms serves prediction and interpolation, which are off.
pub const PING_EVERY: Duration = Duration::from_secs(1);
/// The defaults follow the round trip, which on loopback is far shorter than the tick that an
/// acknowledgement waits for. They would resend what has already arrived.
pub const RESEND_AFTER: Duration = Duration::from_millis(250);
/// More than netcode's largest packet.
pub const DATAGRAM_BYTES: usize = 1500;

/// Carries each client's routes. The first of them places its player.
pub struct Moves;

/// The id is not a component of its own, because replication visits every client for every
/// component of every entity on every tick, which costs far more than repeating two bytes.
#[derive(Component, Serialize, Deserialize)]
pub struct Player {
    pub id: u32,
    pub route: Route,
    pub start_ms: u32,
}

/// Call this after adding lightyear's plugins.
pub fn register(app: &mut App) {
    let reliable = ReliableSettings { rtt_resend_min_delay: RESEND_AFTER, ..default() };
    app.add_channel::<Moves>(ChannelSettings {
        mode: ChannelMode::OrderedReliable(reliable),
        ..default()
    })
    .add_direction(NetworkDirection::ClientToServer);
    app.register_message::<Route>().add_direction(NetworkDirection::ClientToServer);
    app.component::<Player>().replicate();
}

/// The settings for either end of a connection.
pub fn link_settings() -> impl Bundle {
    let nack = PacketNackSettings { minimum_timeout: RESEND_AFTER, ..default() };
    (
        PingManager::new(PingConfig { ping_interval: PING_EVERY }),
        Transport::default().with_packet_nack_settings(nack),
    )
}
