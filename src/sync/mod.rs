//! Fan-out: turns a tick's changes into one block of bytes for each client that has updates.
//!
//! A watcher is a player whose client receives updates. It *knows* a unit from the unit's Enter until its Leave. Normally
//! the server keeps no list of the units that a watcher knows. It derives them from the watcher's tower and each unit's
//! tower, before and after the tick. So all watchers that stayed in the same tower, and that have no private events, are
//! sent exactly the same bytes.

mod audience;
mod blocks;
mod budget;
pub(crate) mod bulk;
mod compact;
mod encodings;
mod enters;
pub(crate) mod frame;
mod frame_builder;
mod list;
mod nearest;
mod news;
mod news_writer;
mod outgoing;
mod pacing;
mod pins;
mod positions;
mod publish;
mod scratch;
mod spectators;
mod urgency;
mod watcher_index;

use glam::DVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::aoi::{Tower, Towers, USUAL_PHASE};
use crate::proto::scene_event::Kind;
use crate::table::{PlayerKey, Table, UnitSlot};
use budget::ByteBudget;
use bulk::Bulk;
use enters::Withheld;
use frame::Form;
use news::News;
pub(crate) use outgoing::Outgoing;
pub use pacing::Pacing;
use pacing::{HeldFrames, Pacer};
use pins::Pin;
pub(crate) use pins::PinKind;
pub(crate) use publish::TickInfo;
use scratch::Scratch;
use spectators::Spectators;

/// The scene's units, by slot, as they are at the end of a tick.
pub(crate) trait Units: Sync {
    fn id(&self, slot: UnitSlot) -> u32;
    /// Writes the unit's motion if it `moved`, and its other events of this tick.
    fn write_news(&self, slot: UnitSlot, moved: bool, form: Form, out: &mut Vec<u8>);
    fn write_enter(&self, slot: UnitSlot, form: Form, out: &mut Vec<u8>);
    /// Writes the remaining part of the unit's motion, for a client that has missed a motion.
    fn write_motion(&self, slot: UnitSlot, form: Form, out: &mut Vec<u8>);
    /// Writes what only one watcher may read of the units that it `knows`, now that it has had the rest of its news.
    fn write_private(&self, key: PlayerKey, knows: impl Fn(UnitSlot) -> bool, out: &mut Vec<u8>);
    /// Says that some units are about to be encoded.
    fn prefetch(&self, slots: &[UnitSlot]);
    fn position(&self, slot: UnitSlot) -> DVec2;
    /// Whether the unit's motion in this tick is a sudden one, such as a teleport or a knock-back.
    fn is_abrupt(&self, slot: UnitSlot) -> bool;
    /// Whether the unit blocks cells. A client must know such a unit, or it would walk into it and be corrected.
    fn is_building(&self, slot: UnitSlot) -> bool;
}

/// The scene's settings of the same names.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub max_visible: Option<usize>,
    pub byte_budget: Option<u32>,
    pub far_delay_ms: u64,
}

/// Encoded events for one watcher only.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Private {
    /// Those to send before the tick's updates, and those to send after them.
    first: Vec<u8>,
    last: Vec<u8>,
    /// Whether any of them must not be held.
    is_urgent: bool,
}

/// What a watcher has while its Enters are bulk data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct EnterBacklog {
    /// It is empty for a watcher that has a list, because the list says which units are not known yet.
    withheld: Withheld,
    /// The bytes that it has been given for this tick.
    granted: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Watcher {
    /// The unit at the centre of the view, unless the watcher has a camera.
    hero: UnitSlot,
    camera: Option<(Tower, DVec2)>,
    tower: Option<Tower>,
    /// The tower in which the index has it. That differs only while the frames are being built.
    indexed_tower: Option<Tower>,
    form: Form,
    /// The phases that it sees: now, and at the end of the last tick.
    phases: [u32; 2],
    /// The units that it knows at any distance, sorted by slot.
    pins: Vec<Pin>,
    private: Option<Box<Private>>,
    backlog: Option<Box<EnterBacklog>>,
    list: Option<Box<list::List>>,
    budget: ByteBudget,
    waiting: HeldFrames,
    /// Whether it needs its own frame in this tick, instead of its tower's shared frame.
    is_separate: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fanout {
    #[serde(skip)]
    pub spectators: Spectators,
    pub bulk: Bulk,
    limits: Limits,
    pacer: Pacer,
    news: News,
    watchers: Table<PlayerKey, Option<Watcher>>,
    watcher_index: watcher_index::WatcherIndex,
    /// How many watchers have each form.
    form_counts: [usize; 2],
    /// For each unit: the watcher that has it as its `hero`, and the watchers that have pinned it.
    watcher_of: Table<UnitSlot, Option<(PlayerKey, Option<urgency::LastSeen>)>>,
    pinned_by: FxHashMap<UnitSlot, Vec<PlayerKey>>,
    separate: Vec<PlayerKey>,
    /// The watchers that had a list at the end of the last tick.
    listed: Vec<PlayerKey>,
    /// The units that were teleported in this tick, each with its position before the teleport.
    teleported: Vec<(UnitSlot, DVec2)>,
    /// The position and phases of each unit that appeared in this tick. Filled only if some watcher has a list.
    newcomers: Vec<(DVec2, u32)>,
    #[serde(skip)]
    alerts: Scratch<urgency::Alerts>,
    #[serde(skip)]
    positions: Scratch<positions::Positions>,
    #[serde(skip)]
    round: Scratch<publish::Round>,
}

impl Fanout {
    pub fn new(towers: &Towers, limits: Limits) -> Self {
        Self {
            limits,
            pacer: Pacer::default(),
            listed: Vec::new(),
            teleported: Vec::new(),
            newcomers: Vec::new(),
            spectators: Spectators::default(),
            bulk: Bulk::new(),
            news: News::default(),
            watchers: Table::default(),
            watcher_index: watcher_index::WatcherIndex::new(towers),
            form_counts: [0; 2],
            watcher_of: Table::default(),
            pinned_by: FxHashMap::default(),
            separate: Vec::new(),
            alerts: Scratch::default(),
            positions: Scratch::default(),
            round: Scratch::default(),
        }
    }

    /// Adds a watcher that knows nothing yet.
    pub fn watch(&mut self, key: PlayerKey, hero: UnitSlot, form: Form) {
        *self.watchers.entry(key) = Some(Watcher {
            hero,
            camera: None,
            tower: None,
            indexed_tower: None,
            form,
            phases: [USUAL_PHASE; 2],
            pins: Vec::new(),
            private: None,
            backlog: None,
            list: None,
            budget: ByteBudget::FULL,
            waiting: HeldFrames::default(),
            is_separate: false,
        });
        self.form_counts[form as usize] += 1;
        *self.watcher_of.entry(hero) = Some((key, None));
        self.separate(key);
    }

    /// Removes a watcher, and discards anything that has not been sent to it yet.
    pub fn unwatch(&mut self, key: PlayerKey, towers: &Towers) {
        self.set_pins(key, Vec::new());
        self.bulk.reset(key);
        let Some(watcher) = self.watchers.entry(key).take() else { return };
        self.watcher_index.transfer(key, [watcher.tower, None], towers);
        self.form_counts[watcher.form as usize] -= 1;
        self.watcher_of[watcher.hero] = None;
    }

    /// Takes the unsent frames of a watcher that is leaving: the held frames, and this tick's answers and messages.
    pub fn take_unsent(&mut self, key: PlayerKey, tick: u32, time_ms: u64) -> Vec<u8> {
        // A watcher that has no tower has not been sent its Welcome yet.
        let Some(Some(watcher @ Watcher { tower: Some(_), .. })) = self.watchers.get_mut(key)
        else {
            return Vec::new();
        };
        let mut frames = std::mem::take(&mut watcher.waiting.held);
        watcher.form.write_frames(
            tick,
            time_ms,
            &watcher.private.take().unwrap_or_default().last,
            &mut frames,
        );
        frames
    }

    /// Sets the phases that a watcher sees.
    pub fn set_phases(&mut self, key: PlayerKey, phases: u32) {
        self.separate(key).into_iter().for_each(|watcher| watcher.phases[0] = phases);
    }

    /// Centres a watcher's view on a point, or on its `hero` again if the point is `None`.
    pub fn set_camera(&mut self, key: PlayerKey, point: Option<DVec2>, towers: &Towers) {
        if let Some(watcher) = self.separate(key) {
            watcher.camera = point
                .map(|point| (towers.follow(watcher.camera.map(|(tower, _)| tower), point), point));
        }
    }

    /// Notes that a unit has an event for its observers, other than a motion.
    pub fn note_message(&mut self, slot: UnitSlot) {
        self.news.note_message(slot);
    }

    /// Whether a unit has had a new motion in this tick.
    pub fn has_moved(&self, slot: UnitSlot) -> bool {
        self.news.has_moved(slot)
    }

    /// Notes that a unit has a new motion, and returns whether it is the first of this tick.
    pub fn note_motion(&mut self, slot: UnitSlot) -> bool {
        self.news.note_motion(slot)
    }

    /// Notes that a unit's new motion is an echo: it only repeats what the unit's own client asked for.
    pub fn note_echo(&mut self, slot: UnitSlot) {
        self.news.note_echo(slot);
    }

    /// Notes that a unit was teleported away from the point `at`.
    pub fn note_teleport(&mut self, slot: UnitSlot, at: DVec2) {
        self.teleported.push((slot, at));
    }

    pub fn set_write_quota(&mut self, writes: Option<usize>) {
        self.pacer.quota = writes.filter(|_| self.limits.far_delay_ms > 0);
    }

    pub fn pacing(&self) -> Pacing {
        self.pacer.last
    }

    /// Whether frames that are not urgent are being held.
    pub fn is_paced(&self) -> bool {
        self.pacer.quota.is_some()
    }

    /// Whether a watcher has not been sent its first frame yet.
    pub fn is_new(&self, key: PlayerKey) -> bool {
        matches!(self.watchers.get(key), Some(Some(Watcher { tower: None, .. })))
    }

    /// About how many watchers see a unit.
    pub fn audience(&self, slot: UnitSlot, towers: &Towers) -> usize {
        let around = towers.tower(slot).into_iter().flat_map(Tower::around);
        let near: usize = around.map(|tower| self.watcher_index.list(tower, towers).len()).sum();
        near + self.pinned_by.get(&slot).map_or(0, Vec::len)
    }

    /// Queues an event for one watcher, to be sent before the tick's updates.
    pub fn send_first(&mut self, key: PlayerKey, event: Kind) {
        if let Some(private) = self.private(key, true) {
            frame::write_event(event, &mut private.first);
        }
    }

    /// As [`send_first`](Self::send_first), for any number of events that are encoded already.
    pub fn send_encoded(&mut self, key: PlayerKey, events: &[u8], is_urgent: bool) {
        if !events.is_empty()
            && let Some(private) = self.private(key, is_urgent)
        {
            private.first.extend_from_slice(events);
        }
    }

    /// Queues an event for one watcher, to be sent after the tick's updates.
    pub fn send_last(&mut self, key: PlayerKey, event: Kind) {
        if let Some(private) = self.private(key, true) {
            frame::write_event(event, &mut private.last);
        }
    }

    /// Notes that [`Units::write_private`] has something for a watcher in this tick.
    pub fn note_private_news(&mut self, key: PlayerKey) {
        self.private(key, true);
    }

    /// The same, if it only may have. That does not hurry the watcher's other news.
    pub fn review(&mut self, key: PlayerKey) {
        self.separate(key);
    }

    /// Sets bytes aside for the Enters that a watcher is waiting for, if there are any.
    pub fn grant_enters(&mut self, key: PlayerKey, bytes: usize) {
        if let Some(Some(Watcher { backlog: Some(backlog), .. })) = self.watchers.get_mut(key) {
            backlog.granted = bytes;
            self.bulk.spend(bytes);
            self.separate(key);
        }
    }

    fn private(&mut self, key: PlayerKey, is_urgent: bool) -> Option<&mut Private> {
        let private = self.separate(key)?.private.get_or_insert_default();
        private.is_urgent |= is_urgent;
        Some(private)
    }

    fn separate(&mut self, key: PlayerKey) -> Option<&mut Watcher> {
        let watcher = self.watchers.get_mut(key)?.as_mut()?;
        if !std::mem::replace(&mut watcher.is_separate, true) {
            self.separate.push(key);
        }
        Some(watcher)
    }
}
