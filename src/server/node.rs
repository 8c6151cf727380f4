//! A server as a node of a cluster: it runs the scenes that it is given, and gives them up.

use std::sync::Arc;
use std::time::Duration;

use metrics::Counter;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::scenes::launcher::SceneLauncher;
use super::scenes::table::SceneTable;
use super::shutdown::Shutdown;
use super::task::handle::{Fate, Tenure};
use super::task::spawner::Birth;
use super::task::transfers::Courier;
use crate::cluster::{Cluster, Mail, Mailbox, Placing, Term};
use crate::store::{Deed, Store};

/// The longest that is waited for scenes to change nodes.
pub(super) const HANDOVER: Duration = Duration::from_secs(20);
/// The longest that is waited for a lost term's scenes to stop.
const LAST_TICKS: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// Unit ids start from 0 again once they are past this, since they cost bytes.
const MAX_LAST_ID: u32 = 1 << 28;

/// A server that is dropped, and so says no goodbye, must still stop renewing its lease.
struct Resign(Arc<Cluster>);

impl Drop for Resign {
    fn drop(&mut self) {
        if let Some(term) = self.0.term() {
            term.over.cancel();
        }
    }
}

pub(super) struct ClusterNode {
    pub cluster: Arc<Cluster>,
    pub table: Arc<SceneTable>,
    pub launcher: Arc<SceneLauncher>,
    /// The tasks of the scenes, including those that are closed but have not ended yet.
    pub scene_tasks: TaskTracker,
    pub lost_leases: Counter,
    pub drain_timeout: Duration,
}

impl ClusterNode {
    /// Serves one term after another, until the last tick.
    pub(super) async fn run(
        self: Arc<Self>,
        shutdown: Shutdown,
        store: Arc<Store>,
        mut term: Arc<Term>,
    ) {
        let _resign = Resign(Arc::clone(&self.cluster));
        let serve = async {
            loop {
                let draining = async {
                    self.cluster.draining.cancelled().await;
                    tracing::info!("giving this node's scenes to the others");
                    self.give_up_scenes().await;
                };
                term.over
                    .run_until_cancelled(async { tokio::join!(self.read_mail(&term), draining) })
                    .await;
                let handles = self.table.handles();
                tracing::error!(
                    scenes = handles.len(),
                    "this node has lost its lease, and stops its scenes"
                );
                self.lost_leases.increment(1);
                for handle in handles {
                    self.table.close(&handle);
                    handle.inbox.bell.notify_one();
                }
                // None of their players may get into a scene of the next term.
                let deadline = Instant::now() + LAST_TICKS;
                while !self.scene_tasks.is_empty() && Instant::now() < deadline {
                    sleep(POLL).await;
                }
                term = self.cluster.rejoin(&store).await;
                tracing::info!("this node has joined the cluster again");
            }
        };
        shutdown.last_tick.run_until_cancelled(serve).await;
        shutdown.stop.cancelled().await;
    }

    /// In order, so that a scene is there before the players who follow it.
    async fn read_mail(&self, term: &Arc<Term>) {
        let (mut mailbox, courier) = (
            Mailbox::new(term),
            Courier::new(
                &self.table.directory,
                Some((Arc::clone(&self.cluster), Arc::clone(term))),
            ),
        );
        loop {
            for mail in mailbox.next().await {
                match mail {
                    Mail::Host { deed, template, why, last_id } => {
                        let (scene, tenure) = (
                            &*deed.scene,
                            Some(Tenure { term: Arc::clone(term), deed: deed.clone() }),
                        );
                        tracing::debug!(scene, why, "taking a scene");
                        let (last_id, why) = (
                            if last_id < MAX_LAST_ID { last_id } else { 0 },
                            Some(why).filter(|why| !why.is_empty()),
                        );
                        if let Err(error) = self
                            .launcher
                            .open(scene, Birth { tenure, last_id, why, ..Birth::new(&template) })
                            .await
                        {
                            tracing::error!(
                                scene,
                                error = error.message(),
                                "cannot start a scene, so it is given back"
                            );
                            sleep(POLL).await;
                            term.give(&deed, 0, "");
                        }
                    }
                    Mail::Move { deed, to } => self.move_out(&deed, to),
                    Mail::Player { number, parcel } => {
                        courier.receive(term.receive(number), *parcel)
                    }
                    Mail::Drain => self.cluster.draining.cancel(),
                }
            }
        }
    }

    fn move_out(&self, deed: &Deed, to: String) {
        let is_meant = |tenure: &Tenure| tenure.deed == *deed;
        if let Some(handle) = self.table.get(&deed.scene)
            && handle.tenure.as_ref().is_some_and(is_meant)
            && let Some(closed) = self.table.close(&handle)
        {
            drop(closed.stop(Fate::Move { to }));
        }
    }

    /// Asks for each scene that is due to be moved, and returns whether any is to be waited for. An instance is due once
    /// it is empty or `instances_too`, since it loses whatever the backend has spawned there.
    async fn ask_to_move(&self, instances_too: bool) -> bool {
        let mut is_busy = false;
        for info in self.table.handles().iter().map(|handle| handle.info()) {
            let waits = !instances_too && !info.template.is_empty() && info.players > 0;
            is_busy |= waits
                || self.cluster.move_scene(&info.name, "").await.ok() != Some(Placing::NoTaker);
        }
        is_busy
    }

    /// For as long as it is polled, since a node that could take them may come later.
    async fn give_up_scenes(&self) {
        let deadline = Instant::now() + self.drain_timeout;
        loop {
            self.ask_to_move(Instant::now() >= deadline).await;
            sleep(10 * POLL).await;
        }
    }

    /// Waits until the node has no scene that another could take. Instances with players have until the `deadline`.
    pub(super) async fn drain(&self, deadline: Instant) {
        self.cluster.draining.cancel();
        let Some(term) = self.cluster.term() else { return };
        let wait = async {
            _ = self.cluster.drain(term.id).await;
            while self.ask_to_move(Instant::now() >= deadline).await
                || self.scene_tasks.len() > self.table.handles().len()
            {
                sleep(2 * POLL).await;
            }
            _ = term.flush().await;
        };
        _ = tokio::time::timeout_at(deadline + HANDOVER, term.over.run_until_cancelled(wait)).await;
    }
}
