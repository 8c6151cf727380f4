//! The task that owns a scene: it gives the scene a clock, a queue and sockets.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use super::metrics::SceneMetrics;
use super::report::Reporter;
use crate::net::{Envelope, Outbox};
use crate::proto::Closed;
use crate::scene::{ClientId, Output, Scene};

/// The most inputs waiting for one scene. When it is full, connections wait and are not read.
const QUEUE_LENGTH: usize = 1 << 16;

/// When a scene last finished a tick.
#[derive(Clone, Default)]
pub(super) struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    fn beat(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    pub fn is_within(&self, span: Duration) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|last| last.elapsed() <= span)
    }
}

#[derive(Default)]
struct Outboxes(FxHashMap<ClientId, Arc<Outbox>>);

impl Output for Outboxes {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        if let Some(outbox) = self.0.get(&client) {
            outbox.send(frames);
        }
    }

    fn close(&mut self, client: ClientId, closed: Option<Closed>) {
        if let Some(outbox) = self.0.remove(&client) {
            outbox.close(closed);
        }
    }
}

/// A scene's queue, its pulse, and the task to spawn.
pub(super) fn prepare(
    mut scene: Scene,
    metrics: SceneMetrics,
    shutdown: CancellationToken,
) -> (mpsc::Sender<Envelope>, Pulse, impl Future<Output = ()>) {
    let (sender, mut inputs) = mpsc::channel::<Envelope>(QUEUE_LENGTH);
    let pulse = Pulse::default();
    (sender, pulse.clone(), async move {
        let period = Duration::from_secs(1) / scene.settings().tick_rate.max(1);
        let (mut outboxes, mut reporter) = (Outboxes::default(), Reporter::new(metrics));
        let born = Instant::now();
        let mut ticks = tokio::time::interval(period);
        // The default would make up for a stall with a burst of ticks. One long step does it better.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);

        // The queue is never awaited, so a request does not wake this task.
        while shutdown.run_until_cancelled(ticks.tick()).await.is_some() {
            let started = Instant::now();
            // A time of 0 means "outside a scene" on the wire.
            scene.advance(1 + (started - born).as_millis() as u64);
            for _ in 0..inputs.len() {
                let Ok(Envelope { client, input, outbox, .. }) = inputs.try_recv() else { break };
                outboxes.0.extend(outbox.map(|outbox| (client, outbox)));
                input.into_iter().for_each(|input| scene.apply(client, input));
            }
            scene.publish(&mut outboxes);
            reporter.report(&scene, started);
            pulse.beat();
            // A scene that overruns finds its next tick due at once, and would keep its thread.
            tokio::task::yield_now().await;
        }
    })
}
