//! What each client is told: who sees which units, and the events and messages that go with them.
//!
//! This part decides what is to be said. [`Fanout`] then encodes each thing once, and copies it to each client.

mod attributes;
mod describer;
mod downloads;
mod messages;
mod obstacle_log;
mod presence;
mod readers;
mod references;
mod seen_by;
mod spectators;
mod visibility;

use glam::DVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::SceneContext;
use super::error::CommandError;
use super::io::Output;
use super::settings::Settings;
use super::tick_frames::TickFrames;
use super::units::Units;
use super::view::SceneView;
use crate::aoi::Towers;
use crate::prefetch::prefetch;
use crate::proto::Enter;
use crate::proto::control::Attribute;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::sync::bulk::Bulk;
use crate::sync::frame::Form;
use crate::sync::{Fanout, Limits, Pacing, TickInfo};
use crate::table::{PlayerKey, Table, UnitSlot};
use attributes::Attributes;
use describer::{Describer, MotionNote, UnitNews};
use downloads::Downloads;
use messages::Backlogs;
use references::References;
use visibility::Visibility;

/// What a new view counts for. Any more of it is bulk data, which is paced anyway.
const NEW_VIEW_BYTES: usize = 8 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replication {
    fanout: Fanout,
    visibility: Visibility,
    references: References,
    attributes: Attributes,
    /// What observers are told about each unit's latest motion, besides the motion itself.
    motion_notes: Table<UnitSlot, MotionNote>,
    /// This tick's messages and changes of profile.
    news: FxHashMap<UnitSlot, UnitNews>,
    /// Messages for the players whose clients have not yet arrived in this scene.
    backlogs: Backlogs,
    downloads: Downloads,
    /// The bytes that this tick's commands will send to all clients together.
    command_bytes: usize,
}

impl Replication {
    pub fn new(settings: &Settings, towers: &Towers) -> Self {
        let Settings { max_visible, byte_budget, far_delay_ms, .. } = *settings;
        Self {
            fanout: Fanout::new(towers, Limits { max_visible, byte_budget, far_delay_ms }),
            visibility: Visibility::default(),
            references: References::default(),
            attributes: Attributes::default(),
            motion_notes: Table::default(),
            news: FxHashMap::default(),
            backlogs: Backlogs::default(),
            downloads: Downloads::default(),
            command_bytes: 0,
        }
    }

    pub fn add_unit(&mut self, slot: UnitSlot) {
        self.motion_notes.put(slot, MotionNote { cause: Cause::Server, is_new_route: false });
    }

    pub fn remove_unit(&mut self, slot: UnitSlot) {
        self.visibility.remove_unit(slot);
        self.references.remove_unit(slot);
        self.attributes.remove_unit(slot);
        self.fanout.unpin(slot);
    }

    /// A player that is still loading is hidden, until a time at the latest.
    pub fn add_player(&mut self, player: PlayerKey, loading_until_ms: Option<u64>) {
        self.visibility.add_player(player, loading_until_ms);
        self.backlogs.open(player);
    }

    /// Starts a new connection's view from its hero, with the event that it must get first.
    pub fn connect(&mut self, player: PlayerKey, hero: UnitSlot, form: Form, welcome: Kind) {
        self.fanout.watch(player, hero, form);
        self.fanout.send_first(player, welcome);
        self.downloads.reset(player, true);
        self.backlogs.note_arrival(player);
    }

    /// Drops a player's view, with anything that its client has not been sent.
    pub fn disconnect(&mut self, player: PlayerKey, towers: &Towers) {
        self.fanout.unwatch(player, towers);
        self.attributes.remove_reader(player);
        self.downloads.reset(player, false);
    }

    /// As [`disconnect`](Self::disconnect), for a player who leaves. Returns the frames that its client still needs.
    pub fn remove_player(
        &mut self,
        player: PlayerKey,
        context: &SceneContext,
        towers: &Towers,
    ) -> Vec<u8> {
        let unsent = self.fanout.take_unsent(player, context.tick(), context.now_ms());
        self.disconnect(player, towers);
        self.backlogs.close(player);
        unsent
    }

    /// Queues an event for one client, to come before this tick's news of units.
    pub fn send_first(&mut self, player: PlayerKey, event: Kind) {
        self.fanout.send_first(player, event);
    }

    /// Queues an event for one client, to come after this tick's news of units.
    pub fn send_last(&mut self, player: PlayerKey, event: Kind) {
        self.fanout.send_last(player, event);
    }

    /// Notes that a command has given a unit's observers an event of some size.
    pub fn charge_observers(&mut self, slot: UnitSlot, bytes: usize, towers: &Towers) {
        self.command_bytes += bytes * self.fanout.audience(slot, towers);
    }

    /// Notes that a command has sent a hero elsewhere, so that its client needs a whole new view.
    pub fn charge_new_view(&mut self) {
        self.command_bytes += NEW_VIEW_BYTES;
    }

    pub fn command_bytes(&self) -> usize {
        self.command_bytes
    }

    /// Changes what observers know of a unit, and tells them.
    pub fn edit_profile(
        &mut self,
        slot: UnitSlot,
        units: &mut Units,
        edit: impl FnOnce(&mut Enter),
    ) -> Result<(), CommandError> {
        let mut profile = units.profile(slot).decode();
        edit(&mut profile);
        units.set_profile(slot, &profile)?;
        self.news.entry(slot).or_default().has_new_profile = true;
        self.fanout.note_message(slot);
        Ok(())
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// Changes some of a unit's attributes, and tells those who may read them.
    pub fn set_attributes(
        &mut self,
        slot: UnitSlot,
        changes: &[Attribute],
        towers: &Towers,
    ) -> Result<(), CommandError> {
        if changes.is_empty() {
            return Ok(());
        }
        self.attributes.check(Some(slot), changes)?;
        let public_bytes = self.attributes.set(slot, changes);
        if public_bytes > 0 {
            self.news.entry(slot).or_default().has_new_attributes = true;
            self.fanout.note_message(slot);
            self.charge_observers(slot, public_bytes, towers);
        }
        Ok(())
    }

    /// Has observers told of a unit's new route. If it `is_as_asked` for, the unit's own client does not need it soon.
    pub fn note_new_route(&mut self, slot: UnitSlot, cause: Cause, is_as_asked: bool) {
        let (is_first, note) = (self.fanout.note_motion(slot), &mut self.motion_notes[slot]);
        // Observers must not smooth over a teleport just because another motion followed it in the same tick.
        if is_first || note.cause != Cause::Snap {
            note.cause = cause;
        }
        note.is_new_route = true;
        if is_first && is_as_asked {
            self.fanout.note_echo(slot);
        }
    }

    /// Has observers told of a motion that continues the one before.
    #[inline]
    pub fn note_same_route(&mut self, slot: UnitSlot, cause: Cause) {
        if self.fanout.note_motion(slot) {
            self.motion_notes[slot] = MotionNote { cause, is_new_route: false };
        }
    }

    /// Notes the point that a unit is being teleported from. The heroes near it must hear of that at once.
    pub fn note_teleport(&mut self, slot: UnitSlot, from: DVec2) {
        self.fanout.note_teleport(slot, from);
    }

    /// Notes where a player's unit is, and how fast it goes from there.
    pub fn note_course(&mut self, slot: UnitSlot, at: DVec2, speed: f64, now_ms: u64) {
        self.fanout.note_course(slot, at, speed, now_ms);
    }

    /// Whether a unit has had a new motion in this tick.
    pub fn has_moved(&self, slot: UnitSlot) -> bool {
        self.fanout.has_moved(slot)
    }

    /// The cause that observers are given for a unit's latest motion.
    pub fn cause(&self, slot: UnitSlot) -> Cause {
        self.motion_notes[slot].cause
    }

    /// Sends each client its frames for this tick.
    pub fn publish(&mut self, view: SceneView, output: &mut impl Output) {
        let reviewed = self.visibility.update_views(&mut self.fanout, view);
        if !self.attributes.is_empty() {
            let changed = self.attributes.with_private_changes().into_iter();
            let readers = changed.flat_map(|slot| readers::of(slot, &self.visibility, view));
            readers.for_each(|player| self.fanout.note_private_news(player));
            // These may have come to read more or less, with no change in what they see.
            reviewed.into_iter().for_each(|player| self.fanout.review(player));
        }
        self.downloads.send(&mut self.fanout, view);
        self.backlogs.deliver(&mut self.fanout, view);
        let (describer, fanout) = Describer::new(view, self);
        describer.name_own_mounts(fanout);
        let context = view.context;
        let tick = TickInfo {
            number: context.tick(),
            time_ms: context.now_ms(),
            period_ms: context.tick_ms(),
        };
        let threads = context.settings().threads;
        fanout.publish((tick, threads), view.world.towers(), &describer, |outgoing| {
            output.send_all(&TickFrames::new(outgoing, view.players, threads));
        });
        let new_accesses = std::mem::take(&mut *crate::lock(&describer.new_accesses));
        self.attributes.end_tick(new_accesses);
        self.news.clear();
        self.command_bytes = 0;
    }

    pub fn set_write_quota(&mut self, writes: Option<usize>) {
        self.fanout.set_write_quota(writes);
    }

    pub fn bulk(&self) -> &Bulk {
        &self.fanout.bulk
    }

    pub fn bulk_mut(&mut self) -> &mut Bulk {
        &mut self.fanout.bulk
    }

    pub fn pacing(&self) -> Pacing {
        self.fanout.pacing()
    }

    pub fn prefetch(&self, slots: &[UnitSlot]) {
        prefetch(slots, |slot| (self.has_moved(slot), self.cause(slot)));
    }
}
