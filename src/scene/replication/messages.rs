//! The game's own messages to clients.

use super::Replication;
use crate::proto::GameMessage;
use crate::proto::control::Tell;
use crate::proto::scene_event::Kind;
use crate::scene::control::Controls;
use crate::scene::error::{CommandError, require};
use crate::scene::units::Units;
use crate::sync::frame;
use crate::table::{PlayerKey, UnitSlot};

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_BYTES_A_TICK: usize = 64 << 10;
const MAX_BACKLOG_BYTES: usize = 64 << 10;
/// What each message counts for, beyond its data.
const OVERHEAD_BYTES: usize = 8;

/// Messages for a player who is in the scene before its client is, as after a transfer from another node.
/// Without this, a message that the game sends on JOINED could be lost while the client is being redirected.
#[derive(Debug, Default)]
pub(super) struct Backlog {
    messages: Vec<GameMessage>,
    bytes: usize,
}

impl Replication {
    /// Sends the game's bytes to a unit's player, or to all its observers in order with its motions. A player
    /// whose connection is broken misses them.
    pub fn tell(
        &mut self,
        slot: UnitSlot,
        order: &Tell,
        units: &Units,
        controls: &Controls,
    ) -> Result<(), CommandError> {
        let player = controls.player(slot).filter(|_| !order.observers);
        require(order.observers || player.is_some(), "the unit has no player to tell")?;
        require(order.data.len() <= MAX_MESSAGE_BYTES, "a message may have 16 KiB")?;
        let bytes = order.data.len() + OVERHEAD_BYTES;
        let message = GameMessage { data: order.data.clone(), unit: units.id(slot).0 };
        if let Some(backlog) = player.and_then(|player| self.backlogs.get_mut(&player)) {
            require(
                backlog.bytes + bytes <= MAX_BACKLOG_BYTES,
                "64 KiB of messages may wait for a client that has yet to come",
            )?;
            backlog.bytes += bytes;
            backlog.messages.push(message);
            return Ok(());
        }
        let news = self.news.entry(slot).or_default();
        let has_room = news.message_bytes + bytes <= MAX_BYTES_A_TICK;
        require(has_room, "a unit may have 64 KiB of messages in a tick")?;
        news.message_bytes += bytes;
        if let Some(player) = player {
            self.fanout.send_last(player, Kind::Message(message));
        } else {
            let out = if self.fanout.has_moved(slot) { &mut news.after } else { &mut news.before };
            frame::write_event(Kind::Message(message), out);
            self.fanout.note_message(slot);
        }
        Ok(())
    }

    /// Sends the messages that have waited for a player's client, which has now arrived.
    pub fn send_backlog(&mut self, player: PlayerKey) {
        for message in self.backlogs.remove(&player).unwrap_or_default().messages {
            self.fanout.send_last(player, Kind::Message(message));
        }
    }
}
