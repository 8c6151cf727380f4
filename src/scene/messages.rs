//! The game's own messages, to clients and from them.

use rustc_hash::FxHashMap;

use super::error::require;
use super::{CommandError, Scene, UnitId};
use crate::proto::control::event::{Cause, Kind as EventKind};
use crate::proto::scene_event::Kind;
use crate::proto::{Closed, GameMessage, closed};
use crate::sync::frame;

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_BYTES_A_TICK: usize = 64 << 10;
const MAX_HELD_BYTES: usize = 64 << 10;
/// What a client may send in a second, and for how long it may save that up.
const MESSAGES_A_SECOND: f64 = 100.0;
const BYTES_A_SECOND: f64 = 65_536.0;
const BURST_MS: f64 = 10_000.0;

/// A unit's words in this tick.
#[derive(Debug, Default)]
pub(super) struct Said {
    /// Encoded messages, from before its motion and after.
    pub messages: [Vec<u8>; 2],
    pub updated: bool,
    bytes: usize,
}

/// Messages for a player who came into the scene ahead of its client, as from another node. A game that
/// answers a JOINED would otherwise race the client's redirect.
#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    messages: Vec<GameMessage>,
    bytes: usize,
}

pub(super) type Speech = FxHashMap<u32, Said>;

impl Scene {
    /// Sends the game's own bytes to a unit's player, or to all its `observers` in order with its
    /// motions. A player whose connection is broken misses them.
    #[doc(hidden)]
    pub fn tell(&mut self, unit: UnitId, data: &[u8], observers: bool) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        let player = self.units[slot as usize].control.as_ref().map(|control| control.player);
        require(observers || player.is_some(), "the unit has no player to tell")?;
        require(data.len() <= MAX_MESSAGE_BYTES, "a message may have 16 KiB")?;
        let (player, bytes) = (player.filter(|_| !observers), data.len() + 8);
        let message = GameMessage { data: data.into(), unit: unit.0 };
        if let Some(held) = player.and_then(|player| self.players.get(player).held.as_mut()) {
            require(
                held.bytes + bytes <= MAX_HELD_BYTES,
                "64 KiB of messages may wait for a client that has yet to come",
            )?;
            held.bytes += bytes;
            held.messages.push(message);
            return Ok(());
        }
        let said = self.speech.entry(slot).or_default();
        require(
            said.bytes + bytes <= MAX_BYTES_A_TICK,
            "a unit may have 64 KiB of messages in a tick",
        )?;
        said.bytes += bytes;
        let message = Kind::Message(message);
        if let Some(player) = player {
            self.fanout.tell_last(player, message);
        } else {
            frame::write_event(
                message,
                &mut said.messages[usize::from(self.fanout.has_moved(slot))],
            );
            self.fanout.note_speech(slot);
        }
        Ok(())
    }

    /// Sends what has waited for a player's client, if that is there now.
    pub(super) fn tell_held(&mut self, key: u32) {
        let is_there = self.players.client(key).is_some();
        let held = self.players.get(key).held.take_if(|_| is_there).unwrap_or_default();
        for message in held.messages {
            self.fanout.tell_last(key, Kind::Message(message));
        }
    }

    /// Passes a client's message on to the game, or closes a client that sends too many.
    pub(super) fn hear_message(&mut self, key: u32, message: &GameMessage) {
        let (now_ms, lag_ms, player) =
            (self.stage.now_ms as f64, self.stage.lag_ms() as f64, self.players.get(key));
        let cost_ms =
            1000.0 * (1.0 / MESSAGES_A_SECOND).max(message.data.len() as f64 / BYTES_A_SECOND);
        player.spoken_until_ms = player.spoken_until_ms.max(now_ms) + cost_ms;
        let hero = player.hero;
        // What a stall has held up comes all at once.
        if player.spoken_until_ms > now_ms + BURST_MS + lag_ms {
            self.notices.push(super::Notice::AtLimit("messages"));
            let detail = "a client may send 100 messages or 64 KiB in a second";
            return self.remove_player(
                key,
                Cause::Kicked,
                Some(Closed::new(closed::Reason::Flooding, detail)),
            );
        }
        self.emit_with(hero, EventKind::Message, |event| event.data.clone_from(&message.data));
    }
}
