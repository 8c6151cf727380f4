//! Gives each client a player, and relays its routes, which it takes on trust.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use lightyear::prelude::*;
use lightyear_peer::load::Route;
use lightyear_peer::protocol::Player;

use crate::grid::{self, Member};

/// The wall clock, as Bevy's own goes by ticks here.
#[derive(Resource)]
pub struct Clock(Instant);

impl Clock {
    pub fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

/// On a client's link, the entity of its player.
#[derive(Component)]
struct Plays(Entity);

pub fn install(app: &mut App) {
    // Both run between receiving and replicating, so a route goes out in the frame that read it.
    app.insert_resource(Clock(Instant::now()))
        .add_systems(Update, (relay, grid::place).chain())
        .add_observer(leave);
}

fn relay(
    clock: Res<Clock>,
    mut links: Query<(Entity, &RemoteId, &mut MessageReceiver<Route>, Option<&Plays>)>,
    mut players: Query<&mut Player>,
    mut commands: Commands,
) {
    let start_ms = clock.now().as_millis() as u32;
    for (link, remote, mut routes, plays) in &mut links {
        let (Some(route), PeerId::Netcode(id)) = (routes.receive().last(), remote.0) else {
            continue;
        };
        let latest = Player { id: id as u32, route, start_ms };
        if let Some(mut player) = plays.and_then(|plays| players.get_mut(plays.0).ok()) {
            *player = latest;
            continue;
        }
        let everyone = Replicate::to_clients(NetworkTarget::All);
        let player = commands.spawn((latest, everyone, Member::new(link))).id();
        commands.entity(link).insert((Plays(player), ReplicationSender));
    }
}

fn leave(left: On<Remove, Plays>, links: Query<&Plays>, mut commands: Commands) {
    if let Ok(plays) = links.get(left.entity) {
        commands.entity(plays.0).try_despawn();
    }
}
