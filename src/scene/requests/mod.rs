//! What a scene does with a client's requests.

mod faults;
mod routes;
pub(super) mod timers;
mod trails;

use glam::{DVec3, Vec3Swizzles};

use super::events::Occurrence;
use super::movement::Movement;
use super::orders::Orders;
use super::players::loading;
use super::players::sessions::Sessions;
use crate::motion::Intent;
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::control::event::Cause;
use crate::proto::scene_event::Kind;
use crate::proto::{Closed, Pong};
use crate::table::PlayerKey;
pub(super) use faults::clear_all_debts;

const TERRAIN_PART_BYTES: usize = 32 << 10;

/// Why a player is to be removed, for the game and for its client.
pub(super) struct Removal {
    pub cause: Cause,
    pub closed: Option<Closed>,
}

/// Acts on one request. Returns a reason if the player is now to be removed.
pub(super) fn handle(
    player: PlayerKey,
    request: Request,
    sessions: &mut Sessions,
    orders: &mut Orders,
    movement: &mut Movement,
) -> Option<Removal> {
    sessions.confirm_token(player);
    match request {
        Request::Ping(ping) => {
            movement.replication.send_last(player, Kind::Pong(Pong { nonce: ping.nonce }))
        }
        Request::Goodbye(_) => return Some(Removal { cause: Cause::Goodbye, closed: None }),
        Request::Message(message) => {
            if !sessions.limits_mut(player).allow_message(message.data.len(), movement.context) {
                movement.record(Occurrence::AtLimit("messages"));
                let detail = "a client may send 100 messages or 64 KiB in a second";
                let closed = Some(Closed::new(Reason::Flooding, detail));
                return Some(Removal { cause: Cause::Kicked, closed });
            }
            let hero = movement.units.id(movement.players.hero(player));
            movement.record(Occurrence::Message(hero, message.data));
        }
        Request::Ready(_) => loading::finish(player, movement),
        Request::Look(look) => {
            movement.replication.look(player, look.at.map(|at| DVec3::from(at).xz()))
        }
        Request::Terrain(request) => {
            if sessions.limits_mut(player).allow_terrain(movement.context.tick()) {
                let part = movement
                    .context
                    .terrain()
                    .export_part(request.offset as usize, TERRAIN_PART_BYTES);
                movement.replication.send_last(player, Kind::Terrain(part));
            }
        }
        Request::Trail(trail) => trails::handle(player, &trail, orders, movement),
        request => routes::handle(player, &Intent::read(&request)?, orders, movement),
    }
    None
}
