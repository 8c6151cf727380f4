//! Builds one watcher's frames for a tick. It changes nothing but that watcher, so it can run on any thread.

use glam::DVec2;
use smallvec::SmallVec;

use super::audience::Audience;
use super::budget::Rate;
use super::bulk::Bulk;
use super::encodings::Encodings;
use super::enters::{self, EnterGate};
use super::list::ViewUpdate;
use super::nearest::Nearest;
use super::news::ViewChange;
use super::news_writer::TickNews;
use super::pacing::Delivery;
use super::pins::PinKind;
use super::positions::Positions;
use super::urgency::{Alerts, LastSeen};
use super::{EnterBacklog, Private, TickInfo, Units, Watcher};
use crate::aoi::{Tower, Towers, USUAL_PHASE};
use crate::table::{PlayerKey, Table, UnitSlot};

/// How often the visible units are chosen again for a client in a crowd.
const REVIEW_MS: u64 = 250;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Progress {
    #[default]
    Idle,
    /// It may have updates. This stays so if it has had its tower's frames.
    Due,
    /// It has had frames of its own.
    Own,
    /// The same, but that was not known before.
    CouldNotShare,
}

/// What one tick does for one watcher.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub progress: Progress,
    pub delivery: Delivery,
}

/// What one thread has for itself. It is aligned so that two threads never write to one cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Worker {
    pub encodings: Encodings,
    events: Vec<u8>,
    nearest: Nearest,
    /// What its present shard has left of the allowance for bulk data, and what all its shards have spent.
    leftover: i64,
    pub spent: i64,
}

/// What all the threads read.
pub(super) struct FrameBuilder<'a, U> {
    pub tick: TickInfo,
    pub rate: Option<Rate>,
    pub max_visible: Option<usize>,
    /// Set while frames may be held.
    pub alerts: Option<&'a Alerts>,
    /// Each shard's part of the allowance for bulk data.
    pub leftover: i64,
    pub bulk: &'a Bulk,
    pub watcher_of: &'a Table<UnitSlot, Option<(PlayerKey, Option<LastSeen>)>>,
    pub newcomers: &'a [(DVec2, u32)],
    pub positions: &'a Positions,
    pub news: &'a TickNews<'a, U>,
    pub audience: &'a Audience,
}

impl<U: Units> FrameBuilder<'_, U> {
    /// Builds the frames of a shard: some watchers whose keys follow each other.
    pub fn build(
        &self,
        first: PlayerKey,
        watchers: &mut [Option<Watcher>],
        steps: &mut [Step],
        worker: &mut Worker,
    ) {
        worker.leftover = self.leftover;
        for ((key, watcher), step) in (first.0..).map(PlayerKey).zip(watchers).zip(steps) {
            let (Progress::Due, Some(watcher)) = (step.progress, watcher) else { continue };
            if !watcher.is_separate
                && let Some(delivery) = self.share(watcher)
            {
                step.delivery = delivery;
                continue;
            }
            let progress =
                if watcher.is_separate { Progress::Own } else { Progress::CouldNotShare };
            watcher.is_separate = true;
            if let Some(to) = watcher.camera.map(|it| it.0).or(self.news.towers.tower(watcher.hero))
            {
                *step = Step { progress, delivery: self.build_own(key, watcher, to, worker) };
            }
        }
        worker.spent += self.leftover - worker.leftover;
    }

    /// Whether a watcher's frames are to wait, once `more` bytes have been added to them.
    #[inline]
    fn waits(&self, watcher: &Watcher, more: usize) -> bool {
        let (time_ms, last_seen) = (self.tick.time_ms, || self.watcher_of[watcher.hero]?.1);
        self.alerts.is_some_and(|alerts| {
            watcher.waiting.can_wait(more, time_ms)
                && !alerts.concern(watcher, last_seen, time_ms, self.news)
        })
    }

    /// Gives a watcher its tower's frames. Returns `None` if it needs others.
    #[inline]
    fn share(&self, watcher: &mut Watcher) -> Option<Delivery> {
        if !watcher.pins.is_empty() || watcher.backlog.is_some() || watcher.phases[0] != USUAL_PHASE
        {
            return None;
        }
        let (tower, form) = (watcher.tower?, watcher.form);
        let frames = self.audience.frames(tower, form, self.news.towers)?;
        if frames.len() as f64 > watcher.budget.bytes(self.rate) {
            return None;
        }
        watcher.budget.spend(frames.len(), self.rate);
        if frames.is_empty() {
            return Some(Delivery::None);
        }
        let (waits, was_empty) =
            (self.waits(watcher, frames.len()), watcher.waiting.held.is_empty());
        if was_empty && !waits {
            return Some(Delivery::Shared);
        }
        watcher.waiting.held.extend_from_slice(frames);
        Some(watcher.waiting.settle(was_empty, waits, self.tick.time_ms))
    }

    /// Writes the frames of a separate watcher, and moves the watcher `to` the tower of its camera or its `hero`.
    fn build_own(
        &self,
        key: PlayerKey,
        watcher: &mut Watcher,
        to: Tower,
        worker: &mut Worker,
    ) -> Delivery {
        let (tick, rate, towers) = (self.tick, self.rate, self.news.towers);
        let change = ViewChange { from: watcher.tower.replace(to), to, phases: watcher.phases };
        (watcher.phases[1], watcher.is_separate) = (watcher.phases[0], false);

        // Take the buffers so that they are freed. Private events are rare, and the space for a Welcome would otherwise
        // stay allocated.
        let Private { first, last, is_urgent } =
            watcher.private.take().map(|private| *private).unwrap_or_default();
        if is_urgent
            || change.phases[0] != change.phases[1]
            || (change.has_changed() && watcher.camera.is_some())
        {
            watcher.waiting.urgent_ms = tick.time_ms;
        }
        worker.events.clone_from(&first);
        let backlog = watcher.backlog.take();
        let spare = || self.bulk.spare(key, worker.leftover).max(enters::FREE_BYTES);
        let enter_room = backlog.as_ref().map_or_else(spare, |it| it.granted);
        let EnterBacklog { withheld, granted } = backlog.map(|it| *it).unwrap_or_default();
        let mut update = ViewUpdate {
            gate: EnterGate::new(withheld, Some(watcher.hero), enter_room),
            change,
            hero: watcher.hero,
            writer: self.news.writer(watcher.form, &mut worker.encodings),
            positions: self.positions,
            out: &mut worker.events,
        };
        let lacks_enters =
            self.write_view(key, watcher, enter_room, &mut worker.nearest, &mut update);
        let ViewUpdate { out, mut gate, .. } = update;
        self.news.units.write_private(key, |slot| watcher.knows(slot, change, towers, &gate), out);
        worker.leftover += granted as i64;
        if granted > 0 || gate.spent > enters::FREE_BYTES {
            worker.leftover -= gate.cost() as i64;
        }
        if lacks_enters {
            watcher.backlog =
                Some(EnterBacklog { withheld: gate.take_withheld(), granted: 0 }.into());
        }
        out.extend_from_slice(&last);

        let before = watcher.waiting.held.len();
        watcher.form.write_frames(tick.number, tick.time_ms, out, &mut watcher.waiting.held);
        let length = watcher.waiting.held.len() - before;
        watcher.budget.spend(length - first.len() - last.len(), rate);
        if length == 0 {
            return Delivery::None;
        }
        let waits = self.waits(watcher, 0);
        watcher.waiting.settle(before == 0, waits, tick.time_ms)
    }

    /// Writes the events about the units in a view. Returns whether any Enter has to wait as bulk data.
    fn write_view(
        &self,
        key: PlayerKey,
        watcher: &mut Watcher,
        enter_room: usize,
        nearest: &mut Nearest,
        update: &mut ViewUpdate<U>,
    ) -> bool {
        let (start, to) = (update.out.len(), update.change.to);
        let room = start as f64 + watcher.budget.bytes(self.rate);
        let (most, population) = self
            .max_visible
            .map_or((usize::MAX, 0), |most| (most, self.news.towers.population(to)));
        if watcher.list.is_none()
            && population <= most
            && watcher.write_derived(room, enter_room, update)
        {
            return !update.gate.was_complete();
        }
        update.gate.restart(enter_room);
        update.out.truncate(start);
        let ticks = (REVIEW_MS / self.tick.period_ms.max(1)).max(1) as u32;
        let is_due = self.tick.number.wrapping_add(key.0).is_multiple_of(ticks);
        let list = watcher.reviewed_list((most, is_due), self.newcomers, nearest, update);
        let is_up_to_date = list.write(room, is_due, update);
        let lacks_enters = !update.gate.has_room() && list.has_unknown_units();
        if is_up_to_date && population <= most - most / 8 && watcher.budget.is_half_full(self.rate)
        {
            watcher.list = None;
        }
        lacks_enters
    }
}

impl Watcher {
    /// Whether its client knows a unit, once this tick's news has been written.
    fn knows(&self, slot: UnitSlot, change: ViewChange, towers: &Towers, gate: &EnterGate) -> bool {
        let is_in_view = match (super::Pin::find(&self.pins, slot), &self.list) {
            (Some(pin), _) => pin.known,
            (None, Some(list)) => list.knows(slot),
            (None, None) => change.knows(slot, towers),
        };
        is_in_view && !gate.is_withheld(slot)
    }

    /// Writes the events of a watcher that has no list, with about `enter_room` bytes of Enters at most. Returns false,
    /// and changes nothing but the output, if the output would pass the `room` of a byte budget.
    fn write_derived(
        &mut self,
        room: f64,
        enter_room: usize,
        update: &mut ViewUpdate<impl Units>,
    ) -> bool {
        let ViewUpdate { change, writer, out, gate, .. } = update;
        let (change, start) = (*change, out.len());
        let pinned: SmallVec<[UnitSlot; 8]> = self.pins.iter().map(|pin| pin.slot).collect();
        if gate.was_complete() {
            writer.write(change, &pinned, gate, out);
        }
        let is_bulk = !gate.was_complete() || gate.has_overflowed();
        if out.len() as f64 > room || (is_bulk && room.is_finite()) {
            return false;
        } else if is_bulk {
            // Withhold every new unit for now, so that the nearest of all can go first.
            out.truncate(start);
            gate.restart(0);
            writer.write(change, &pinned, gate, out);
        }
        self.pins.retain_mut(|pin| {
            let is_own = pin.kind == Some(PinKind::Always);
            gate.write((pin.slot, is_own), pin.settle(change, writer.towers), writer, out);
            pin.kind.is_some()
        });
        gate.commit();
        if is_bulk && enter_room > 0 {
            let from = self.camera.map_or_else(|| writer.units.position(self.hero), |(_, at)| at);
            gate.write_nearest((from, enter_room), writer, out);
        }
        true
    }
}
