//! The task that owns a scene: it gives the scene a clock, queues, sockets and a store.

pub(super) mod batches;
pub(super) mod bulk_share;
mod carrying;
mod clock;
mod congestion;
pub(super) mod connections;
mod deferred;
mod empty_timer;
mod ending;
pub(super) mod handle;
mod pacer;
pub(super) mod recording;
pub(super) mod recovery;
mod report;
mod restart;
mod snapshots;
pub(super) mod spawner;
pub(super) mod spectators;
pub(super) mod tick_timer;
pub(super) mod transfers;

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::event_log::EventLog;
use super::hook::{Hook, Hooks};
use super::scenes::table::SceneTable;
use super::storage::Storage;
use crate::net::QueuedInput;
use crate::proto::control::Event;
use crate::record::{Archive, LiveScene};
use crate::scene::{PREFETCHED_INPUTS, SaveScope, StoredScene};
use crate::store::{Backlog, Fence, Store};
use crate::{lock, parallel};
use batches::{Batches, Budget};
use bulk_share::BulkShare;
use clock::SceneClock;
use connections::{PublishedTransfers, SceneConnections};
use empty_timer::EmptyTimer;
use handle::{SceneHandle, SceneLease, StopReason, StopRequest};
use pacer::Pacer;
use report::Reporter;
use snapshots::SnapshotSaver;
use spectators::Spectators;
use tick_timer::TickTimer;

/// If at most this many inputs arrive while this task yields once, the connections are assumed to
/// have caught up.
const FEW_INPUTS: usize = 8;
/// How long the last tick before a shutdown may spend on the commands that are waiting.
const LAST_COMMANDS: Duration = Duration::from_secs(2);
/// The most logins that a scene takes in a second. The rest wait for their turn.
const LOGINS_A_SECOND: usize = 2560;
/// This many unit ids are reserved before they are used, so that a scene reuses none after a crash.
const SPARE_IDS: u32 = 1024;

/// The embedding program's hook, and the events for its next call.
type HookState = (Box<dyn Hook>, Vec<Event>);

struct SceneTask {
    scene: LiveScene,
    /// The name of the configured scene that this scene was built from.
    template: String,
    is_instance: bool,
    clock: SceneClock,
    stop: CancellationToken,
    handle: Arc<SceneHandle>,
    table: Arc<SceneTable>,
    storage: Storage,
    archive: Option<Arc<Archive>>,
    log: Arc<EventLog>,
    hooks: Arc<Hooks>,
    store: Option<(Arc<Store>, Fence)>,
    /// An instance has this too.
    snapshots: Option<SnapshotSaver>,
    reserved_id: u32,
    connections: SceneConnections,
    inputs: mpsc::Receiver<QueuedInput>,
    /// The few inputs that are being handled. They are kept here so that a panic does not lose them.
    taken_inputs: VecDeque<QueuedInput>,
    batches: Batches,
    bulk_share: BulkShare,
    spectators: Spectators,
    reporter: Reporter,
    hook: Option<HookState>,
    ending: Option<StopRequest>,
    empty_timer: EmptyTimer,
    has_released_lease: bool,
    /// Why the scene has just restarted. Its first tick reports this and clears it.
    restarted: Option<String>,
}

impl SceneTask {
    /// Prepares a new scene: starts its recording, restores its stored data and makes its hook. Its
    /// unit ids start after `last_id`.
    fn set_up(&mut self, last_id: u32, stored: Option<StoredScene>) {
        crate::lock(&self.handle.state).0.restored = None;
        self.start_recording(Some(last_id));
        if let Some(stored) = stored {
            restart::warn_of_misfits(&self.template, &self.scene.restore(stored));
        }
        self.make_hook();
    }

    fn make_hook(&mut self) {
        self.hook = (self.hooks)(&self.handle.inbox.name).map(|hook| (hook, Vec::new()));
        if self.hook.is_some() {
            self.scene.keep_events();
        }
    }

    /// Runs the scene until it ends. If the scene must first be loaded, `to_load` says how.
    async fn run(mut self, mut timer: TickTimer, to_load: Option<restart::FirstStart>) {
        let mut backoff = restart::RestartBackoff::default();
        let mut is_ready =
            to_load.is_none() || Box::pin(self.start_with_retries(&mut backoff, to_load)).await;
        // A panic may leave state half changed. That is safe here, because `restart` replaces that
        // state.
        while is_ready
            && let Err(panic) = AssertUnwindSafe(self.tick_loop(&mut timer)).catch_unwind().await
        {
            is_ready = Box::pin(self.restart(panic, &mut backoff)).await;
        }
        Box::pin(self.finish(is_ready)).await;
    }

    /// Ticks until the scene ends, the server stops or the lease is lost.
    async fn tick_loop(&mut self, timer: &mut TickTimer) {
        let (period, stop, mut pacer) = (timer.period, self.stop.clone(), Pacer::default());
        // This task waits only for its timer and never for its queues, so a request does not wake
        // it.
        while let Some(due) = stop.run_until_cancelled(timer.tick()).await {
            if self.scene.pacing().is_holding {
                self.let_readers_finish(Instant::now() + period / 5).await;
            }
            let started = Instant::now();
            if self.has_lost_lease() {
                return;
            }
            let pool_time = parallel::pool_time(|| self.tick(started, period, false));
            if self.is_abandoned() {
                return;
            }
            let ended = Instant::now();
            self.scene.set_write_quota(pacer.next(ended - due, period, self.scene.pacing()));
            self.reporter.report(&self.scene, started..ended);
            *lock(&self.handle.thread_time) += ended - started + pool_time;
            {
                let (info, ticked) = &mut *lock(&self.handle.state);
                info.ticks += 1;
                info.tick_seconds += (ended - started).as_secs_f64();
                (info.players, info.units, *ticked) =
                    (self.scene.player_count() as u32, self.scene.unit_count() as u32, ended);
            }
            if let Some((StopReason::Carry { to }, _)) = &self.ending {
                self.handle.inbox.set_paused(true);
                if Box::pin(self.carry(&to.clone())).await {
                    return;
                }
                tracing::warn!(
                    scene = &*self.handle.inbox.name,
                    "a move has failed, so the scene stays"
                );
                self.ending = None;
                self.table.reopen(&self.handle);
                self.unpause();
            } else if self.ending.is_some() {
                // Forward the inputs that arrived during the last tick to the players' new scenes.
                self.inputs.close();
                return self.take_inputs(true);
            }
            Box::pin(self.between_ticks()).await;
            let sleep = timer.sleep_if_idle(self.is_idle(), ended, &self.handle.inbox.wake);
            if stop.run_until_cancelled(sleep).await == Some(true) {
                self.scene.pause();
            }
            if ended >= due + period {
                // The next tick is already due. Without a yield, this task would keep its thread
                // and no request would be read.
                give_way().await;
            }
        }
        if self.has_lost_lease() {
            return;
        }
        // The server is stopping. Run one more tick, for the waiting commands and requests and for
        // the updates that pacing has delayed.
        self.scene.set_write_quota(None);
        self.tick(Instant::now(), period, true);
        self.save(true);
        let is_whole = self.ending.is_none() || self.is_being_carried();
        if let Some(saver) = self.snapshots.as_mut().filter(|it| it.is_periodic() && is_whole) {
            saver.save_now(self.scene.snapshot()).await;
        }
    }

    /// The work that needs the scene as a whole, at the end of a tick.
    async fn between_ticks(&mut self) {
        if std::mem::take(&mut lock(&self.handle.pending).has_new_map) {
            self.take_new_map().await;
        }
        if let Some(saver) = &mut self.snapshots {
            saver.save_if_due(&mut self.scene).await;
        }
        self.attend_to_recordings();
    }

    /// Lets logins in, and has the scene watched for being stuck again.
    fn unpause(&self) {
        self.table.directory.note_start(&self.handle.inbox);
    }

    /// Yields until the connections' tasks have read their requests. tokio wakes a task for a timer
    /// before the tasks that wait for sockets, so on a busy core their requests would miss this
    /// tick.
    async fn let_readers_finish(&mut self, deadline: Instant) {
        let mut waiting = None;
        while waiting
            .replace(self.inputs.len())
            .is_none_or(|before| self.inputs.len() > before + FEW_INPUTS)
            && Instant::now() < deadline
        {
            give_way().await;
            // Other workers have been reading all the time.
            if !has_one_worker() {
                break;
            }
        }
    }

    /// Whether the scene may tick less often. Only an instance without a hook may. A configured
    /// scene always ticks at full rate, so that its ticks can be monitored.
    fn is_idle(&self) -> bool {
        self.is_instance
            && self.hook.is_none()
            && self.scene.is_idle()
            && self.batches.is_empty()
            && !self.connections.has_waiting_logins()
            && self.spectators.is_empty()
    }

    /// One tick: inputs, then commands, then the hook, then frames, then saving and transfers.
    fn tick(&mut self, started: Instant, period: Duration, is_stopping: bool) {
        self.scene.advance(self.clock.time_ms(started));
        enable_events_if_wanted(&self.log, &self.handle, &mut self.scene);
        if let Some(why) = self.restarted.take() {
            self.scene.report_restart(why, self.handle.info().restored);
        }
        self.end_if_empty(started);
        let tuning = {
            let pending = &mut *lock(&self.handle.pending);
            self.ending = pending.ending.take();
            pending.tuning.take()
        };
        let is_last = is_stopping || self.is_moving();
        if self.is_being_carried() {
            self.scene.set_write_quota(None);
        } else if is_last {
            self.batches.close();
        }
        if let Some((rules, validation)) = tuning {
            self.scene.retune(&rules, validation);
        }
        let backlog = self.backlog();
        let store_error = backlog.and_then(|it| self.storage.error().or_else(|| it.stall()));
        // While the store is failing, commands are refused at once and need not wait for it.
        let backlog = backlog.filter(|_| store_error.is_none() && !is_last);
        self.scene.set_store_error(store_error);
        self.take_inputs(is_stopping);
        // However long the units and the requests have taken, commands get a quarter of a period.
        let share = if is_last { LAST_COMMANDS } else { period / 4 };
        let until = (started + period / 2).max(Instant::now() + share);
        let finished = self.batches.run(&mut self.scene, Budget { until, backlog }, |scene| {
            enable_events_if_wanted(&self.log, &self.handle, scene)
        });
        if self.is_abandoned() {
            return;
        }
        self.publish_events();
        if let Some((hook, events)) = &mut self.hook {
            hook.tick(&mut self.scene, events);
            events.clear();
        }
        if self.is_abandoned() {
            return;
        }
        let transfers = self.connections.start_transfers(&mut self.scene);
        let players = self.scene.player_count();
        self.remove_all_players(&transfers);
        self.spectators.admit(&mut self.scene);
        self.scene.set_bulk_rate(self.bulk_share.rate());
        let transfers = self.connections.publish(&mut self.scene, transfers);
        let (is_busy, is_exhausted) = self.scene.bulk_demand();
        self.bulk_share.set_busy(is_busy);
        if is_exhausted {
            self.scene.note_limit("bulk_bytes_per_second");
        }
        if self.is_abandoned() {
            return;
        }
        self.spectators.send_frames(&mut self.scene);
        self.publish_events();
        self.save_and_hand_over(transfers, players);
        for mut job in finished {
            job.done.receipt = self
                .store
                .as_ref()
                .filter(|_| !job.done.stored.is_empty())
                .map(|(store, fence)| store.receipt(Some(fence)));
            job.answer();
        }
    }

    /// Another scene or node may take over this scene or its players. It must find everything saved, and
    /// a scene that moves must reach its new node before its players do.
    fn save_and_hand_over(&mut self, transfers: PublishedTransfers, players: usize) {
        self.reserve_ids();
        self.save(self.is_moving());
        self.release_lease(players);
        self.connections.release_ended_sessions(&mut self.scene);
        self.connections.finish_transfers(transfers);
    }

    fn reserve_ids(&mut self) {
        let needed = self.scene.last_id().saturating_add(SPARE_IDS);
        if needed > self.reserved_id {
            self.reserved_id = needed.saturating_add(SPARE_IDS);
            if let Some(SceneLease { node_lease, fence, .. }) = &self.handle.scene_lease {
                node_lease.reserve_ids(fence, self.reserved_id);
            } else if let Some(saver) = self.snapshots.as_ref().filter(|it| it.is_periodic()) {
                saver.reserve_ids(self.reserved_id);
            }
        }
    }

    /// The last call before the task ends leaves no login waiting.
    fn take_inputs(&mut self, is_last: bool) {
        // Count the inputs before taking the messages. A player is put in the inbox before its
        // requests are sent here, so the player of every counted input has then arrived.
        let waiting = self.inputs.len();
        enable_events_if_wanted(&self.log, &self.handle, &mut self.scene);
        let a_tick = LOGINS_A_SECOND.div_ceil(self.scene.settings().tick_rate as usize);
        self.connections.take_messages(&mut self.scene, if is_last { usize::MAX } else { a_tick });
        let mut left = waiting;
        while left + self.taken_inputs.len() > 0 {
            let count = left.min(PREFETCHED_INPUTS);
            left -= count;
            self.taken_inputs.extend((0..count).map_while(|_| self.inputs.try_recv().ok()));
            self.connections.prefetch(self.taken_inputs.make_contiguous(), &self.scene);
            while let Some(queued) = self.taken_inputs.pop_front() {
                self.connections.deliver(queued, &mut self.scene);
            }
        }
    }

    fn publish_events(&mut self) {
        let events = self.scene.take_events();
        if let Some((_, hook_events)) = &mut self.hook {
            hook_events.extend_from_slice(&events);
        }
        if let Some(scene_lease) = self.handle.scene_lease.as_ref().filter(|_| !events.is_empty()) {
            scene_lease.node_lease.publish_events(&events);
        }
        if self.log.is_wanted() {
            self.log.add(events);
        }
    }

    fn backlog(&self) -> Option<Backlog> {
        self.store.as_ref().map(|(store, fence)| store.backlog(&fence.scene))
    }

    fn save(&mut self, all: bool) {
        if let Some((store, fence)) = &self.store {
            let scope = match store.backlog(&fence.scene).is_behind_with_positions() {
                _ if all => SaveScope::All,
                true => SaveScope::Commands,
                false => SaveScope::Due,
            };
            store.write(fence, self.scene.take_records(scope));
        }
    }
}

/// Makes the scene record events once any subscriber wants them, on this server or in the cluster.
fn enable_events_if_wanted(log: &EventLog, handle: &SceneHandle, scene: &mut LiveScene) {
    if log.is_wanted()
        || handle
            .scene_lease
            .as_ref()
            .is_some_and(|scene_lease| scene_lease.node_lease.has_subscribers())
    {
        scene.keep_events();
    }
}

/// Lets other tasks run.
///
/// A task that yields waits on its own worker, and no other worker can take it from there. If a stuck scene ran on that worker
/// next, this scene would be stuck too. So where there are other workers, this waits for a timer instead.
async fn give_way() {
    if has_one_worker() {
        tokio::task::yield_now().await;
    } else {
        tokio::time::sleep(Duration::from_micros(1)).await;
    }
}

fn has_one_worker() -> bool {
    tokio::runtime::Handle::current().metrics().num_workers() == 1
}
