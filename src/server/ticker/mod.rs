//! The task that owns a scene: it gives the scene a clock, queues, sockets and a store.

mod ending;
mod restart;

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Hook;
use super::batches::Batches;
use super::courier::Courier;
use super::handle::{Ending, Handle, Orders, Tenure};
use super::metronome::Metronome;
use super::pacer::Pacer;
use super::porter::Porter;
use super::report::Reporter;
use super::shared::Shared;
use super::watch::Gallery;
use crate::lock;
use crate::net::{Dispatch, Envelope, Inbox};
use crate::proto::control::{Command, Event, SceneInfo};
use crate::record::LiveScene;
use crate::scene::Scene;
use crate::store::{Deed, Store};

/// The most inputs waiting for one scene. When it is full, connections wait and are not read.
const QUEUE_LENGTH: usize = 1 << 16;
const MAX_WAITING_BATCHES: usize = 1024;
const MAX_WAITING_WATCHERS: usize = 32;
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
    shared: Arc<Shared>,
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

/// How a scene comes to run.
pub(super) struct Birth {
    /// The scene of the config that it is, or is an instance of.
    pub template: String,
    /// What the store has for it. Without this, it asks.
    pub stored: Option<Vec<Command>>,
    /// The unit id that it was made after.
    pub last_id: u32,
    /// Why it starts afresh, if it has run before.
    pub why: Option<String>,
    pub tenure: Option<Tenure>,
}

impl Birth {
    pub fn new(template: &str) -> Self {
        Self { template: template.into(), stored: None, last_id: 0, why: None, tenure: None }
    }
}

/// Starts a scene's task.
pub(super) fn start(scene: Scene, birth: Birth, shared: &Arc<Shared>) -> Arc<Handle> {
    // The caller may be on the admin listener's thread.
    let _runtime = shared.runtime.enter();
    let name = scene.settings().name.clone();
    let Birth { template, stored, last_id, why, tenure } = birth;
    let is_instance = template != name;
    let ((sender, inputs), (jobs, queue)) =
        (mpsc::channel(QUEUE_LENGTH), mpsc::channel(MAX_WAITING_BATCHES));
    let (inbox, (watchers, waiting)) =
        (Inbox::new(&name, sender), mpsc::channel(MAX_WAITING_WATCHERS));
    let info = SceneInfo {
        name: name.clone(),
        template: if is_instance { template.clone() } else { String::new() },
        node: shared.info.node.clone(),
        units: scene.unit_count() as u32,
        ..SceneInfo::default()
    };
    let courier = Courier::new(shared, tenure.as_ref().map(|tenure| &tenure.term));
    let deed = Deed {
        scene: Arc::clone(&inbox.name),
        fence: tenure.as_ref().map_or(0, |tenure| tenure.deed.fence),
    };
    let handle = Arc::new(Handle {
        jobs,
        inbox: Arc::clone(&inbox),
        watchers,
        details: scene.details(),
        map: scene.map(),
        state: Mutex::new((info, Instant::now())),
        orders: Mutex::default(),
        tenure,
    });
    // Instances come and go under any names, and would leave their metrics behind.
    let label = if is_instance { format!("{template}/*") } else { name };
    let number = shared.started.fetch_add(1, Ordering::Relaxed);
    let metronome = Metronome::new(scene.settings().tick_rate, shared.origin, number);
    let dispatch = Dispatch::new(shared.cores);
    let mut ticker = Ticker {
        scene: LiveScene::new(scene),
        template,
        is_instance,
        born: Instant::now(),
        stop: shared.last_tick.child_token(),
        handle: Arc::clone(&handle),
        shared: Arc::clone(shared),
        store: shared.store.clone().filter(|_| !is_instance).map(|store| (store, deed)),
        reserved_id: last_id,
        porter: Porter::new(inbox, courier, dispatch),
        inputs,
        batches: Batches::new(queue),
        gallery: Gallery::new(waiting),
        reporter: Reporter::new(shared.registry.scene(&label), Arc::clone(&shared.registry.net)),
        hook: None,
        ending: None,
        has_let_go: false,
        restarted: why,
    };
    let to_load = (ticker.store.is_some() && stored.is_none()).then_some(last_id);
    if to_load.is_none() {
        ticker.set_up(last_id, stored);
    }
    shared.directory.open(&handle.inbox);
    shared.tickers.spawn(ticker.run(metronome, to_load));
    handle
}

impl Ticker {
    /// Readies a scene that has just been made after `last_id`.
    fn set_up(&mut self, last_id: u32, stored: Option<Vec<Command>>) {
        if let Some(archive) =
            self.shared.archive.as_ref().filter(|archive| archive.wants(&self.template))
        {
            self.scene.record(archive, last_id, SystemTime::now() - self.born.elapsed());
        }
        let failed = stored.map(|commands| self.scene.restore(commands)).unwrap_or_default();
        if let Some((command, error)) = failed.first() {
            let (scene, count, first) = (&self.template, failed.len(), &command.unit);
            tracing::warn!(scene, count, ?first, %error, "some of what is stored no longer fits the map");
        }
        self.hook = (self.shared.hooks)(&self.handle.inbox.name).map(|hook| (hook, Vec::new()));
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
        listen(&self.shared, &self.handle, &mut self.scene);
        if let Some(why) = self.restarted.take() {
            self.scene.report_restart(why);
        }
        let Orders { ending, tuning } = std::mem::take(&mut *lock(&self.handle.orders));
        self.ending = ending;
        if self.is_moving() {
            self.batches.close();
            for_commands = LAST_COMMANDS;
        }
        tuning.into_iter().for_each(|(rules, validation)| self.scene.retune(&rules, validation));
        self.scene.set_store_error(self.store.as_ref().and_then(|_| self.shared.store_trouble()));
        self.take_inputs();
        let finished = self.batches.run(&mut self.scene, started + for_commands, |scene| {
            listen(&self.shared, &self.handle, scene)
        });
        self.tell_events();
        if let Some((hook, events)) = &mut self.hook {
            hook.tick(&mut self.scene, events);
            events.clear();
        }
        self.porter.see_off(&mut self.scene);
        let players = self.scene.player_count();
        self.clear_out();
        self.gallery.admit(&mut self.scene);
        self.scene.publish(&mut self.porter);
        self.porter.flush().await;
        self.gallery.show(&mut self.scene);
        self.tell_events();
        self.save(self.is_moving());
        self.reserve_ids();
        self.let_go(players);
        self.porter.release_gone(&mut self.scene);
        self.porter.send_on();
        for mut job in finished {
            job.done.receipt = self
                .store
                .as_ref()
                .filter(|_| !job.done.stored.is_empty())
                .map(|(store, deed)| store.receipt(Some(deed)));
            job.answer();
        }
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
        listen(&self.shared, &self.handle, &mut self.scene);
        self.porter.take_posts(&mut self.scene);
        for _ in 0..waiting {
            let Ok(envelope) = self.inputs.try_recv() else { break };
            self.porter.deliver(envelope, &mut self.scene);
        }
    }

    fn tell_events(&mut self) {
        let events = self.scene.take_events();
        self.hook.iter_mut().for_each(|(_, untold)| untold.extend_from_slice(&events));
        if let Some(tenure) = self.handle.tenure.as_ref().filter(|_| !events.is_empty()) {
            tenure.term.tell(&events);
        }
        if self.shared.log.is_wanted() {
            self.shared.log.add(events);
        }
    }

    fn save(&mut self, all: bool) {
        if let Some((store, deed)) = &self.store {
            store.write(deed, self.scene.take_records(all));
        }
    }
}

fn listen(shared: &Shared, handle: &Handle, scene: &mut LiveScene) {
    if shared.log.is_wanted() || handle.tenure.as_ref().is_some_and(|tenure| tenure.term.is_heard())
    {
        scene.keep_events();
    }
}
