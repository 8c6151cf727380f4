//! The end of a tick: finds the watchers that have updates, has their frames built, and decides which are sent now.
//!
//! The frames are built on several threads. All that the watchers have in common is changed before or after that, on one
//! thread and in a fixed order. So the result does not depend on the number of threads.

use smallvec::SmallVec;

use super::audience::Audience;
use super::budget::Rate;
use super::frame::Form;
use super::frame_builder::{FrameBuilder, Progress, Step, Worker};
use super::news_writer::NewsWriter;
use super::pacing::Delivery;
use super::pins::PinKind;
use super::{Fanout, Units, Watcher};
use crate::aoi::{Tower, Towers};
use crate::parallel;
use crate::table::{PlayerKey, Table, UnitSlot};

/// A thread takes this many watchers at a time, in the order of their keys.
const SHARD: usize = 128;
/// The least work for a thread, counted in watchers that share their frames, and what one with frames of its own counts for.
const WORK_A_THREAD: usize = 2000;
const WORK_OF_OWN_FRAMES: usize = 16;
/// The same for encoding the news: the least changes for a thread, and the towers that it takes at a time.
const CHANGES_A_THREAD: usize = 150;
const TOWERS_AT_ONCE: usize = 16;

/// A tick's number, its time, and the normal time between two ticks.
#[derive(Clone, Copy)]
pub(crate) struct TickInfo {
    pub number: u32,
    pub time_ms: u64,
    pub period_ms: u64,
}

/// A watcher that is sent something: its tower's frames, or else those that it holds.
type Recipient = (PlayerKey, Option<(Tower, Form)>);

/// What is needed while the frames of one tick are built.
#[derive(Debug, Default)]
pub(super) struct Round {
    audience: Audience,
    steps: Table<PlayerKey, Step>,
    /// By shard, whether any of its watchers is due.
    shards: Vec<bool>,
    workers: Vec<Worker>,
    recipients: Vec<Recipient>,
}

/// The length-prefixed frames of one tick, the most urgent first. A watcher is in it once at most.
pub(crate) struct Outgoing<'a> {
    round: &'a Round,
    watchers: &'a Table<PlayerKey, Option<Watcher>>,
    towers: &'a Towers,
}

impl<'a> Outgoing<'a> {
    pub fn count(&self) -> usize {
        self.round.recipients.len()
    }

    #[inline]
    pub fn watcher(&self, index: usize) -> PlayerKey {
        self.round.recipients[index].0
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<(PlayerKey, &'a [u8])> {
        let (key, shared) = self.round.recipients[index];
        let frames = match shared {
            Some((tower, form)) => self.round.audience.frames(tower, form, self.towers)?,
            None => &self.watchers[key].as_ref()?.waiting.held,
        };
        Some((key, frames))
    }
}

impl Fanout {
    /// Builds the tick's frames on up to `threads` threads, and gives them to `send`.
    pub fn publish(
        &mut self,
        (tick, threads): (TickInfo, usize),
        towers: &Towers,
        units: &impl Units,
        send: impl FnOnce(Outgoing),
    ) {
        self.pacer.begin(tick.time_ms);
        self.news.group_by_tower(towers, |tower| {
            self.spectators.count() > 0 || self.watcher_index.is_watched(tower, towers)
        });
        if self.pacer.quota.is_some() {
            self.find_alerts(towers, units);
        }
        self.find_newcomers(towers, units);
        self.teleported.clear();
        self.find_audience(tick.time_ms, towers);
        self.build_shared_frames(tick, threads, towers, units);
        self.build_frames(tick, threads, towers, units);
        self.collect_frames(towers);
        self.release_held_frames(tick);
        send(Outgoing { round: &self.round, watchers: &self.watchers, towers });

        for (key, shared) in self.round.recipients.drain(..) {
            if shared.is_none()
                && let Some(watcher) = &mut self.watchers[key]
            {
                self.pacer.finish(&mut watcher.waiting);
            }
        }
        self.spectators.publish(&NewsWriter { news: &self.news, towers, units, form: Form::Plain });
        self.round.audience.clear(towers);
        self.positions.clear();
        self.alerts.clear(towers);
        self.news.clear(towers);
    }

    /// Lists the towers whose watchers can see a change, and marks the watchers that need separate frames.
    fn find_audience(&mut self, time_ms: u64, towers: &Towers) {
        let index = &self.watcher_index;
        let changed = self.news.towers().filter(|&tower| index.is_watched(tower, towers));
        let around = changed.flat_map(Tower::around);
        self.round.audience.fill(around, |tower| !index.list(tower, towers).is_empty(), towers);
        let mut separate = |key: PlayerKey, pinned: Option<UnitSlot>| {
            let Some(watcher) = &mut self.watchers[key] else { return };
            if pinned
                .and_then(|slot| super::Pin::find(&watcher.pins, slot))
                .is_some_and(|pin| pin.kind == Some(PinKind::Always))
            {
                watcher.waiting.urgent_ms = time_ms;
            }
            if !std::mem::replace(&mut watcher.is_separate, true) {
                self.separate.push(key);
            }
        };
        self.listed.drain(..).for_each(|key| separate(key, None));
        for slot in towers.crossings() {
            self.watcher_of
                .get(slot)
                .copied()
                .flatten()
                .into_iter()
                .for_each(|(key, _)| separate(key, None));
        }
        if !self.pinned_by.is_empty() {
            for slot in towers.crossings().chain(self.news.moved().iter().copied()) {
                self.pinned_by
                    .get(&slot)
                    .into_iter()
                    .flatten()
                    .for_each(|&key| separate(key, Some(slot)));
            }
        }
    }

    /// Encodes the news of each tower, and then the frames of each tower. Both go over the map in order, which the cache needs.
    fn build_shared_frames(
        &mut self,
        tick: TickInfo,
        threads: usize,
        towers: &Towers,
        units: &impl Units,
    ) {
        let forms = [Form::Plain, Form::Compact]
            .into_iter()
            .filter(|&it| self.form_counts[it as usize] > 0);
        let writers: SmallVec<[_; 2]> =
            forms.map(|form| NewsWriter { news: &self.news, towers, units, form }).collect();
        let threads = parallel::threads_for(self.news.changes().len(), CHANGES_A_THREAD, threads);
        let threads = &mut vec![(); threads];
        parallel::for_each(
            threads,
            self.news.changed_towers().chunks(TOWERS_AT_ONCE),
            |(), changed| {
                for writer in &writers {
                    writer.prepare(changed);
                }
            },
        );
        parallel::for_each(threads, self.round.audience.strips().iter_mut(), |(), strip| {
            strip.build((tick, self.limits.max_visible), &self.watcher_index, &writers);
        });
    }

    fn build_frames(
        &mut self,
        tick: TickInfo,
        threads: usize,
        towers: &Towers,
        units: &impl Units,
    ) {
        let Round { audience, steps, shards, workers, .. } = &mut *self.round;
        steps.grow(self.watchers.len());
        shards.clear();
        shards.resize(self.watchers.len().div_ceil(SHARD), false);
        let mut work = WORK_OF_OWN_FRAMES * self.separate.len();
        for keys in audience.watchers().map(|(_, keys)| keys).chain([&self.separate[..]]) {
            work += keys.len();
            for &key in keys {
                (steps[key].progress, shards[key.0 as usize / SHARD]) = (Progress::Due, true);
            }
        }
        let threads = parallel::threads_for(work, WORK_A_THREAD, threads);
        workers.resize_with(workers.len().max(threads), Worker::default);
        let builder = FrameBuilder {
            tick,
            rate: self.limits.byte_budget.map(|bytes| Rate {
                bytes_a_ms: f64::from(bytes) / 1000.0,
                now_ms: tick.time_ms as f64,
            }),
            max_visible: self.limits.max_visible,
            alerts: self.pacer.quota.map(|_| &*self.alerts),
            leftover: self.bulk.leftover(shards.iter().filter(|&&is_due| is_due).count()),
            bulk: &self.bulk,
            watcher_of: &self.watcher_of,
            newcomers: &self.newcomers,
            positions: &self.positions,
            news: &self.news,
            audience,
            towers,
            units,
        };
        let all = self.watchers.chunks_mut(SHARD).zip(steps.chunks_mut(SHARD)).enumerate();
        let due = all.filter(|&(index, _)| shards[index]);
        parallel::for_each(&mut workers[..threads], due, |worker, (index, (watchers, steps))| {
            builder.build(PlayerKey((index * SHARD) as u32), watchers, steps, worker);
        });
        self.bulk.spend_leftover(workers.iter_mut().map(|it| std::mem::take(&mut it.spent)).sum());
    }

    /// Lists who is sent something now, and makes the changes that the threads could not.
    ///
    /// A recording has a hash of each tick's output in this order, so another order would not replay as the same.
    fn collect_frames(&mut self, towers: &Towers) {
        let Round { audience, steps, recipients, .. } = &mut *self.round;
        let mut deliver = |key, tower, delivery| match delivery {
            Delivery::None => {}
            Delivery::Held => self.pacer.hold(key),
            Delivery::Released => recipients.push((key, None)),
            Delivery::Shared(form) => recipients.push((key, Option::zip(tower, Some(form)))),
        };
        for (tower, keys) in audience.watchers().rev() {
            for &key in keys {
                match steps[key].progress {
                    Progress::Own => {}
                    Progress::CouldNotShare => self.separate.push(key),
                    _ => deliver(key, Some(tower), std::mem::take(&mut steps[key]).delivery),
                }
            }
        }
        while let Some(key) = self.separate.pop() {
            let Step { progress, delivery } = std::mem::take(&mut steps[key]);
            let is_built = matches!(progress, Progress::Own | Progress::CouldNotShare);
            let Some(watcher) = self.watchers[key].as_mut().filter(|_| is_built) else { continue };
            let from = std::mem::replace(&mut watcher.indexed_tower, watcher.tower);
            if from != watcher.tower {
                self.watcher_index.transfer(key, [from, watcher.tower], towers);
            }
            if watcher.list.is_some() {
                self.listed.push(key);
            }
            if watcher.backlog.is_some() {
                self.bulk.wait(key);
            }
            deliver(key, None, delivery);
        }
        self.pacer.last.writes = recipients.len();
    }

    /// Adds the held frames that have waited long enough, and as many more as the quota has room for.
    fn release_held_frames(&mut self, tick: TickInfo) {
        let ticks_to_wait = self.limits.far_delay_ms / tick.period_ms.max(1);
        // Subtract half a period, because ticks do not come exactly on time.
        let max_hold_ms = (ticks_to_wait * tick.period_ms).saturating_sub(tick.period_ms / 2);
        let share = self.pacer.share(ticks_to_wait);
        while let Some((key, since_ms)) = self.pacer.next_due(share, max_hold_ms) {
            if self.watchers[key].as_mut().is_some_and(|it| it.waiting.release(since_ms)) {
                self.round.recipients.push((key, None));
                self.pacer.last.writes += 1;
            }
        }
    }
}
