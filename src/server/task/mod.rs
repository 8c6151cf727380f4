//! The task that owns a scene: it gives the scene a clock, queues, sockets and a store.

pub(super) mod batches;
mod connections;
mod ending;
pub(super) mod handle;
mod pacer;
mod report;
mod restart;
pub(super) mod spawner;
pub(super) mod spectators;
pub(super) mod tick_timer;
pub(super) mod transfers;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::event_log::Log;
use super::hook::{Hook, Hooks};
use super::scenes::table::SceneTable;
use super::storage::Storage;
use crate::lock;
use crate::net::Envelope;
use crate::proto::control::{Command, Event};
use crate::record::{Archive, LiveScene};
use crate::store::{Deed, Store};
use batches::Batches;
use connections::{Porter, PublishedTransfers};
use handle::{Ending, Handle, Orders, Tenure};
use pacer::Pacer;
use report::Reporter;
use spectators::Gallery;
use tick_timer::Metronome;

/// No more inputs than this in a turn of the other tasks means that none of them is behind.
const TRICKLE: usize = 8;
/// How long the last tick before a shutdown may spend on the commands that are waiting.
const LAST_COMMANDS: Duration = Duration::from_secs(2);
/// In a cluster, this many unit ids are set aside ahead of their use, in case the node dies.
const SPARE_IDS: u32 = 1024;

/// The embedding program's hook, and the events that it has yet to be given.
type Hooked = (Box<dyn Hook>, Vec<Event>);

struct Ticker {
    scene: LiveScene,
    /// The scene of the config that it is, or is an instance of.
    template: String,
    is_instance: bool,
    /// When its clock was at 0.
    born: Instant,
    stop: CancellationToken,
    handle: Arc<Handle>,
    table: Arc<SceneTable>,
    storage: Storage,
    archive: Option<Arc<Archive>>,
    log: Arc<Log>,
    hooks: Arc<Hooks>,
    store: Option<(Arc<Store>, Deed)>,
    reserved_id: u32,
    porter: Porter,
    inputs: mpsc::Receiver<Envelope>,
    batches: Batches,
    gallery: Gallery,
    reporter: Reporter,
    hook: Option<Hooked>,
    ending: Option<Ending>,
    has_let_go: bool,
    /// Why it has just restarted, until its first tick has said so.
    restarted: Option<String>,
}

impl Ticker {
    /// Readies a scene that has just been made after `last_id`.
    fn set_up(&mut self, last_id: u32, stored: Option<Vec<Command>>) {
        if let Some(archive) = self.archive.as_ref().filter(|archive| archive.wants(&self.template))
        {
            self.scene.record(archive, last_id, SystemTime::now() - self.born.elapsed());
        }
        let failed = stored.map(|commands| self.scene.restore(commands)).unwrap_or_default();
        if let Some((command, error)) = failed.first() {
            let (scene, count, first) = (&self.template, failed.len(), &command.unit);
            tracing::warn!(scene, count, ?first, %error, "some of what is stored no longer fits the map");
        }
        self.hook = (self.hooks)(&self.handle.inbox.name).map(|hook| (hook, Vec::new()));
        if self.hook.is_some() {
            self.scene.keep_events();
        }
    }

    /// `to_load` is the last id of a scene that has yet to be set up.
    async fn run(mut self, mut metronome: Metronome, to_load: Option<u32>) {
        let mut falls = restart::Falls::default();
        let mut is_ready = to_load.is_none() || Box::pin(self.revive(&mut falls, to_load)).await;
        // Whatever a panic may have left half changed is replaced.
        while is_ready
            && let Err(panic) = AssertUnwindSafe(self.play(&mut metronome)).catch_unwind().await
        {
            is_ready = Box::pin(self.restart(panic, &mut falls)).await;
        }
        Box::pin(self.finish(is_ready)).await;
    }

    /// Ticks until the scene ends, the server stops or the lease is lost.
    async fn play(&mut self, metronome: &mut Metronome) {
        let (period, stop, mut pacer) = (metronome.period, self.stop.clone(), Pacer::default());
        // The queues are never awaited, so a request does not wake this task.
        while let Some(due) = stop.run_until_cancelled(metronome.tick()).await {
            if self.scene.pacing().is_holding {
                self.let_readers_finish(Instant::now() + period / 5).await;
            }
            let started = Instant::now();
            if self.is_deposed() {
                return;
            }
            self.tick(started, period / 2).await;
            let ended = Instant::now();
            self.scene.set_write_quota(pacer.next(ended - due, period, self.scene.pacing()));
            self.reporter.report(&self.scene, started..ended);
            {
                let (info, ticked) = &mut *lock(&self.handle.state);
                info.ticks += 1;
                info.tick_seconds += (ended - started).as_secs_f64();
                (info.players, info.units, *ticked) =
                    (self.scene.player_count() as u32, self.scene.unit_count() as u32, ended);
            }
            if self.ending.is_some() {
                // Whatever was sent meanwhile goes after the players.
                self.inputs.close();
                return self.take_inputs();
            }
            let rest = metronome.rest(self.is_idle(), ended, &self.handle.inbox.bell);
            if stop.run_until_cancelled(rest).await == Some(true) {
                self.scene.pause();
            }
            if ended >= due + period {
                // Its next tick is due at once, so it would keep its thread, and no request would be read.
                tokio::task::yield_now().await;
            }
        }
        if self.is_deposed() {
            return;
        }
        // One more, for what has been asked already and the news that is held back.
        self.batches.close();
        self.scene.set_write_quota(None);
        self.tick(Instant::now(), LAST_COMMANDS).await;
        self.save(true);
    }

    /// A timer wakes its task ahead of those that are waiting to read, and on a busy core their requests
    /// would then miss this tick.
    async fn let_readers_finish(&mut self, deadline: Instant) {
        let mut waiting = None;
        while waiting
            .replace(self.inputs.len())
            .is_none_or(|before| self.inputs.len() > before + TRICKLE)
            && Instant::now() < deadline
        {
            tokio::task::yield_now().await;
        }
    }

    /// The config's scenes never rest, so that their ticks can be watched, and nor does one with a hook.
    fn is_idle(&self) -> bool {
        self.is_instance
            && self.hook.is_none()
            && self.scene.is_idle()
            && self.batches.is_empty()
            && self.gallery.is_empty()
    }

    async fn tick(&mut self, started: Instant, mut for_commands: Duration) {
        // A time of 0 means "outside a scene" on the wire.
        self.scene.advance(1 + (started - self.born).as_millis() as u64);
        listen(&self.log, &self.handle, &mut self.scene);
        if let Some(why) = self.restarted.take() {
            self.scene.report_restart(why);
        }
        let Orders { ending, tuning } = std::mem::take(&mut *lock(&self.handle.orders));
        self.ending = ending;
        if self.is_moving() {
            self.batches.close();
            for_commands = LAST_COMMANDS;
        }
        if let Some((rules, validation)) = tuning {
            self.scene.retune(&rules, validation);
        }
        self.scene.set_store_error(self.store.as_ref().and_then(|_| self.storage.error()));
        self.take_inputs();
        let finished = self.batches.run(&mut self.scene, started + for_commands, |scene| {
            listen(&self.log, &self.handle, scene)
        });
        self.tell_events();
        if let Some((hook, events)) = &mut self.hook {
            hook.tick(&mut self.scene, events);
            events.clear();
        }
        let transfers = self.porter.start_transfers(&mut self.scene);
        let players = self.scene.player_count();
        self.clear_out(&transfers);
        self.gallery.admit(&mut self.scene);
        let transfers = self.porter.publish(&mut self.scene, transfers).await;
        self.gallery.show(&mut self.scene);
        self.tell_events();
        self.save_and_hand_over(transfers, players);
        for mut job in finished {
            job.done.receipt = self
                .store
                .as_ref()
                .filter(|_| !job.done.stored.is_empty())
                .map(|(store, deed)| store.receipt(Some(deed)));
            job.answer();
        }
    }

    /// Another scene or node may take over this scene or its players. It must find everything saved, and
    /// a scene that moves must reach its new node before its players do.
    fn save_and_hand_over(&mut self, transfers: PublishedTransfers, players: usize) {
        self.save(self.is_moving());
        self.reserve_ids();
        self.let_go(players);
        self.porter.release_gone(&mut self.scene);
        self.porter.finish_transfers(transfers);
    }

    fn reserve_ids(&mut self) {
        let needed = self.scene.last_id().saturating_add(SPARE_IDS);
        if let Some(Tenure { term, deed }) =
            self.handle.tenure.as_ref().filter(|_| needed > self.reserved_id)
        {
            self.reserved_id = needed.saturating_add(SPARE_IDS);
            term.reserve_ids(deed, self.reserved_id);
        }
    }

    fn take_inputs(&mut self) {
        // Counted first: a player is posted before its connection is pointed here.
        let waiting = self.inputs.len();
        listen(&self.log, &self.handle, &mut self.scene);
        self.porter.take_posts(&mut self.scene);
        for _ in 0..waiting {
            let Ok(envelope) = self.inputs.try_recv() else { break };
            self.porter.deliver(envelope, &mut self.scene);
        }
    }

    fn tell_events(&mut self) {
        let events = self.scene.take_events();
        if let Some((_, untold)) = &mut self.hook {
            untold.extend_from_slice(&events);
        }
        if let Some(tenure) = self.handle.tenure.as_ref().filter(|_| !events.is_empty()) {
            tenure.term.tell(&events);
        }
        if self.log.is_wanted() {
            self.log.add(events);
        }
    }

    fn save(&mut self, all: bool) {
        if let Some((store, deed)) = &self.store {
            store.write(deed, self.scene.take_records(all));
        }
    }
}

/// Makes the scene record events once any subscriber wants them, on this server or in the cluster.
fn listen(log: &Log, handle: &Handle, scene: &mut LiveScene) {
    if log.is_wanted() || handle.tenure.as_ref().is_some_and(|tenure| tenure.term.is_heard()) {
        scene.keep_events();
    }
}
