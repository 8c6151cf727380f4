//! The end of a tick: finds the watchers that have updates, has their frames built, and decides which are sent now.
//!
//! The frames are built on several threads. All that the watchers have in common is changed before or after that, on one
//! thread and in a fixed order. So the result does not depend on the number of threads.

use smallvec::SmallVec;

use super::audience::Audience;
use super::blocks::Blocks;
use super::budget::Rate;
use super::encodings::Encodings;
use super::frame::Form;
use super::frame_builder::{FrameBuilder, Progress, Step, Worker};
use super::news_writer::TickNews;
use super::outgoing::{Outgoing, Recipients};
use super::pacing::Delivery;
use super::pins::PinKind;
use super::{Fanout, Units};
use crate::aoi::{Tower, Towers};
use crate::parallel;
use crate::table::{PlayerKey, Table, UnitSlot};

/// A thread takes this many watchers at a time, in the order of their keys.
const SHARD: usize = 128;
/// The least work for a thread, counted in watchers that share their frames, and what one with frames of its own counts for.
const WORK_A_THREAD: usize = 2000;
const WORK_OF_OWN_FRAMES: usize = 16;
/// The same for encoding the news: the least changes for a thread.
const CHANGES_A_THREAD: usize = 150;

/// A tick's number, its time, and the normal time between two ticks.
#[derive(Clone, Copy)]
pub(crate) struct TickInfo {
    pub number: u32,
    pub time_ms: u64,
    pub period_ms: u64,
}

/// What is needed while the frames of one tick are built.
#[derive(Debug, Default)]
pub(super) struct Round {
    blocks: Blocks,
    audience: Audience,
    steps: Table<PlayerKey, Step>,
    /// By shard, whether any of its watchers is due.
    shards: Vec<bool>,
    workers: Vec<Worker>,
    recipients: Recipients,
}

fn first_workers(workers: &mut Vec<Worker>, count: usize) -> &mut [Worker] {
    workers.resize_with(workers.len().max(count), Worker::default);
    &mut workers[..count]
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
        let Round { blocks, audience, workers, recipients, .. } = &mut *self.round;
        send(Outgoing { recipients, audience, watchers: &self.watchers, towers });

        for key in recipients.finish() {
            if let Some(watcher) = &mut self.watchers[key] {
                self.pacer.finish(&mut watcher.waiting);
            }
        }
        let news = TickNews { news: &self.news, blocks, towers, units };
        self.spectators.publish(&news.writer(Form::Plain, &mut Encodings::default()));
        workers.iter_mut().for_each(|worker| worker.encodings.clear());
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
        let has_watchers = |form: &Form| self.form_counts[*form as usize] > 0;
        let forms: SmallVec<[_; 2]> =
            [Form::Plain, Form::Compact].into_iter().filter(has_watchers).collect();
        let Round { blocks, audience, workers, .. } = &mut *self.round;
        let threads = parallel::threads_for(self.news.changes().len(), CHANGES_A_THREAD, threads);
        let workers = first_workers(workers, threads);
        parallel::for_each(workers, blocks.batches(&self.news), |_, (batch, changed)| {
            batch.encode(changed, &forms, &self.news, units);
        });
        let news = TickNews { news: &self.news, blocks, towers, units };
        parallel::for_each(workers, audience.strips().iter_mut(), |worker, strip| {
            let (limits, index) = ((tick, self.limits.max_visible), &self.watcher_index);
            strip.build(limits, index, (&news, &forms), &mut worker.encodings);
        });
    }

    fn build_frames(
        &mut self,
        tick: TickInfo,
        threads: usize,
        towers: &Towers,
        units: &impl Units,
    ) {
        let Round { blocks, audience, steps, shards, workers, .. } = &mut *self.round;
        steps.grow(self.watchers.len());
        shards.clear();
        shards.resize(self.watchers.len().div_ceil(SHARD), false);
        let mut work = WORK_OF_OWN_FRAMES * self.separate.len();
        for keys in audience.watchers().chain([&self.separate[..]]) {
            work += keys.len();
            for &key in keys {
                (steps[key].progress, shards[key.0 as usize / SHARD]) = (Progress::Due, true);
            }
        }
        let threads = parallel::threads_for(work, WORK_A_THREAD, threads);
        let workers = first_workers(workers, threads);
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
            news: &TickNews { news: &self.news, blocks, towers, units },
            audience,
        };
        let all = self.watchers.chunks_mut(SHARD).zip(steps.chunks_mut(SHARD)).enumerate();
        let due = all.filter(|&(index, _)| shards[index]);
        parallel::for_each(workers, due, |worker, (index, (watchers, steps))| {
            builder.build(PlayerKey((index * SHARD) as u32), watchers, steps, worker);
        });
        self.bulk.spend_leftover(workers.iter_mut().map(|it| std::mem::take(&mut it.spent)).sum());
    }

    /// Lists who is sent something now, and makes the changes that the threads could not.
    ///
    /// A recording has a hash of each tick's output in this order, so another order would not replay as the same.
    fn collect_frames(&mut self, towers: &Towers) {
        let Round { audience, steps, recipients, .. } = &mut *self.round;
        let mut deliver = |key, delivery| match delivery {
            Delivery::None => {}
            Delivery::Held => self.pacer.hold(key),
            Delivery::Released => recipients.add_released(key),
            Delivery::Shared => recipients.add(key),
        };
        for keys in audience.watchers().rev() {
            for &key in keys {
                match steps[key].progress {
                    Progress::Own => {}
                    Progress::CouldNotShare => self.separate.push(key),
                    _ => deliver(key, std::mem::take(&mut steps[key]).delivery),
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
            deliver(key, delivery);
        }
        recipients.order_writes();
        self.pacer.last.writes = recipients.count();
    }

    /// Adds the held frames that have waited long enough, and as many more as the quota has room for.
    fn release_held_frames(&mut self, tick: TickInfo) {
        let ticks_to_wait = self.limits.far_delay_ms / tick.period_ms.max(1);
        // Subtract half a period, because ticks do not come exactly on time.
        let max_hold_ms = (ticks_to_wait * tick.period_ms).saturating_sub(tick.period_ms / 2);
        let share = self.pacer.share(ticks_to_wait);
        while let Some((key, since_ms)) = self.pacer.next_due(share, max_hold_ms) {
            if self.watchers[key].as_mut().is_some_and(|it| it.waiting.release(since_ms)) {
                self.round.recipients.add_released(key);
                self.pacer.last.writes += 1;
            }
        }
        self.round.recipients.order_writes();
    }
}
