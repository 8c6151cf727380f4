//! The task that owns a scene: it gives the scene a clock, queues, sockets and a store.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::Game;
use super::batches::{Batches, Job};
use super::control::Shared;
use super::metronome::Metronome;
use super::pacer::Pacer;
use super::porter::Porter;
use super::report::Reporter;
use super::watch::{Gallery, Seat};
use crate::lock;
use crate::net::{Dispatch, Envelope, Inbox};
use crate::proto::control::{Event, SceneDetails, SceneInfo};
use crate::scene::{Destination, Scene};
use crate::store::Store;
use crate::terrain::Terrain;

/// The most inputs waiting for one scene. When it is full, connections wait and are not read.
const QUEUE_LENGTH: usize = 1 << 16;
const MAX_WAITING_BATCHES: usize = 1024;
const MAX_WAITING_WATCHERS: usize = 32;
/// No more inputs than this in a turn of the other tasks means that none of them is behind.
const TRICKLE: usize = 8;

/// An order to end an instance: where its players go, and whom to tell once they have.
pub(super) type Ending = (Option<String>, oneshot::Sender<()>);

/// A scene that is running, as other tasks see it.
pub(super) struct Handle {
    pub jobs: mpsc::Sender<Job>,
    pub inbox: Arc<Inbox>,
    pub watchers: mpsc::Sender<Seat>,
    pub details: SceneDetails,
    pub map: Arc<Terrain>,
    /// As of its last tick, and when that ended.
    pub state: Mutex<(SceneInfo, Option<Instant>)>,
    pub ending: Mutex<Option<Ending>>,
}

struct Ticker {
    scene: Scene,
    is_instance: bool,
    handle: Arc<Handle>,
    shared: Arc<Shared>,
    store: Option<Arc<Store>>,
    porter: Porter,
    inputs: mpsc::Receiver<Envelope>,
    batches: Batches,
    gallery: Gallery,
    reporter: Reporter,
    /// The embedding program's hook, and the events that it has yet to be given.
    game: Option<(Box<dyn Game>, Vec<Event>)>,
}

/// Starts a scene's task. An instance has a `template`.
pub(super) fn start(mut scene: Scene, template: Option<&str>, shared: &Arc<Shared>) -> Arc<Handle> {
    let name = scene.settings().name.clone();
    let ((sender, inputs), (jobs, queue)) =
        (mpsc::channel(QUEUE_LENGTH), mpsc::channel(MAX_WAITING_BATCHES));
    let inbox = Inbox::new(&name, sender);
    let info = SceneInfo {
        name: name.clone(),
        template: template.unwrap_or_default().into(),
        players: 0,
        units: scene.unit_count() as u32,
        ..SceneInfo::default()
    };
    let (watchers, waiting) = mpsc::channel(MAX_WAITING_WATCHERS);
    let handle = Arc::new(Handle {
        jobs,
        inbox: Arc::clone(&inbox),
        watchers,
        details: scene.details(),
        map: scene.map(),
        state: Mutex::new((info, None)),
        ending: Mutex::default(),
    });
    let game = (shared.games)(&name).inspect(|_| scene.keep_events());
    // Instances come and go under any names, and would leave their metrics behind.
    let label = template.map_or(name, |template| format!("{template}/*"));
    shared.directory.open(&inbox);
    let ticker = Ticker {
        scene,
        is_instance: template.is_some(),
        handle: Arc::clone(&handle),
        shared: Arc::clone(shared),
        store: shared.store.clone().filter(|_| template.is_none()),
        porter: Porter::new(
            inbox,
            Arc::clone(&shared.directory),
            Dispatch::new(shared.cores, shared.io_uring),
        ),
        inputs,
        batches: Batches::new(queue),
        gallery: Gallery::new(waiting),
        reporter: Reporter::new(shared.registry.scene(&label)),
        game: game.map(|game| (game, Vec::new())),
    };
    let number = shared.started.fetch_add(1, Ordering::Relaxed);
    let metronome = Metronome::new(ticker.scene.settings().tick_rate, shared.origin, number);
    shared.tasks.spawn(ticker.run(metronome));
    handle
}

impl Ticker {
    async fn run(mut self, mut metronome: Metronome) {
        let (period, born, stop) =
            (metronome.period, Instant::now(), self.shared.stop.child_token());
        let mut pacer = Pacer::default();
        // The queues are never awaited, so a request does not wake this task.
        while let Some(due) = stop.run_until_cancelled(metronome.tick()).await {
            if self.scene.pacing().is_holding {
                self.let_readers_finish(Instant::now() + period / 5).await;
            }
            let (started, ending) = (Instant::now(), lock(&self.handle.ending).take());
            // A time of 0 means "outside a scene" on the wire.
            self.tick(
                1 + (started - born).as_millis() as u64,
                started + period / 2,
                ending.as_ref(),
            )
            .await;
            let ended = Instant::now();
            self.scene.set_write_quota(pacer.next(ended - due, period, self.scene.pacing()));
            self.reporter.report(&self.scene, started..ended);
            {
                let (info, ticked) = &mut *lock(&self.handle.state);
                info.ticks += 1;
                info.tick_seconds += (ended - started).as_secs_f64();
                (info.players, info.units, *ticked) =
                    (self.scene.player_count() as u32, self.scene.unit_count() as u32, Some(ended));
            }
            if let Some((_, done)) = ending {
                // Whatever was sent meanwhile goes after the players.
                self.inputs.close();
                self.take_inputs();
                _ = done.send(());
                return;
            }
            let rest = metronome.rest(self.is_idle(), ended, &self.handle.inbox.bell);
            if stop.run_until_cancelled(rest).await == Some(true) {
                self.scene.rest();
            }
            if ended >= due + period {
                // Its next tick is due at once, so it would keep its thread, and no request would be read.
                tokio::task::yield_now().await;
            }
        }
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
            && self.game.is_none()
            && self.scene.is_idle()
            && self.batches.is_empty()
            && self.gallery.is_empty()
    }

    /// Commands run until `deadline`.
    async fn tick(&mut self, now_ms: u64, deadline: Instant, ending: Option<&Ending>) {
        self.scene.advance(now_ms);
        self.scene.set_store_trouble(self.store.as_ref().and_then(|store| store.trouble()));
        self.take_inputs();
        let log = &self.shared.log;
        let listen = |scene: &mut Scene| {
            if log.is_wanted() {
                scene.keep_events();
            }
        };
        let finished = self.batches.run(&mut self.scene, &self.shared.directory, deadline, listen);
        self.tell_events();
        if let Some((game, events)) = &mut self.game {
            game.tick(&mut self.scene, events);
            events.clear();
        }

        let mut leaving = self.porter.see_off(&mut self.scene);
        if let Some((refuge, _)) = ending {
            let heroes: Vec<_> = self.scene.heroes().collect();
            for (&hero, refuge) in heroes.iter().zip(refuge.iter().cycle()) {
                _ = self.scene.transfer(hero, Destination::new(refuge));
            }
            leaving.extend(self.porter.see_off(&mut self.scene));
            heroes.into_iter().for_each(|hero| _ = self.scene.kick(hero, "the scene has ended"));
        }
        self.gallery.admit(&mut self.scene);
        self.scene.publish(&mut self.porter);
        self.porter.flush().await;
        self.gallery.show(&mut self.scene);
        self.tell_events();
        self.save(false);
        self.porter.release_gone(&mut self.scene);
        self.porter.send_on(leaving);
        for mut job in finished {
            job.done.receipt = self
                .store
                .as_ref()
                .filter(|_| !job.done.stored.is_empty())
                .map(|store| store.receipt());
            job.answer();
        }
    }

    fn take_inputs(&mut self) {
        // Counted first: a player is posted before its connection is pointed here.
        let waiting = self.inputs.len();
        if self.shared.log.is_wanted() {
            self.scene.keep_events();
        }
        self.porter.take_posts(&mut self.scene);
        for _ in 0..waiting {
            let Ok(envelope) = self.inputs.try_recv() else { break };
            self.porter.deliver(envelope, &mut self.scene);
        }
    }

    fn tell_events(&mut self) {
        let events = self.scene.take_events();
        self.game.iter_mut().for_each(|(_, untold)| untold.extend_from_slice(&events));
        if self.shared.log.is_wanted() {
            self.shared.log.add(events);
        }
    }

    fn save(&mut self, all: bool) {
        if let Some(store) = &self.store {
            store.write(&self.porter.inbox.name, self.scene.take_records(all));
        }
    }
}
