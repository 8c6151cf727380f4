//! The server's work as a node of a cluster: it starts the scenes that are assigned to it, and
//! moves them away when asked.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metrics::Counter;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::balancer::Balancer;
use super::scenes::launcher::SceneLauncher;
use super::scenes::table::SceneTable;
use super::shutdown::Shutdown;
use super::stuck_scenes::StuckScenes;
use super::task::handle::{SceneHandle, SceneLease, StopReason};
use super::task::spawner::{Source, StartParams};
use super::task::transfers::TransferRouter;
use crate::cluster::{AssignResult, Cluster, Incoming, IncomingReader, NodeLease};
use crate::store::{Fence, Store};

/// The longest wait for scenes to move to another node.
pub(super) const HANDOVER: Duration = Duration::from_secs(20);
/// The longest wait for the scenes to stop after the node has lost its lease.
const LAST_TICKS: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// A scene whose unit ids have passed this starts again from 0, because large ids take more bytes
/// on the wire.
const MAX_LAST_ID: u32 = 1 << 28;

/// Stops the renewal of the lease when a server is dropped without a shutdown.
struct EndLeaseOnDrop(Arc<Cluster>);

impl Drop for EndLeaseOnDrop {
    fn drop(&mut self) {
        if let Some(node_lease) = self.0.node_lease() {
            node_lease.ended.cancel();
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
    pub stuck_scenes: Arc<StuckScenes>,
    pub cores: usize,
    pub drain_timeout: Duration,
}

impl ClusterNode {
    /// Runs scenes under the node's lease until shutdown. If the lease is lost, it stops them and
    /// joins again.
    pub(super) async fn run(
        self: Arc<Self>,
        shutdown: Shutdown,
        store: Arc<Store>,
        mut node_lease: Arc<NodeLease>,
    ) {
        let _end_lease = EndLeaseOnDrop(Arc::clone(&self.cluster));
        let watch = Arc::clone(&self.stuck_scenes).run(self.cluster.settings.stuck_after);
        self.cluster.runtime().spawn(shutdown.last_tick.clone().run_until_cancelled_owned(watch));
        let serve = async {
            loop {
                let draining = async {
                    self.cluster.draining.cancelled().await;
                    tracing::info!("giving this node's scenes to the others");
                    self.give_up_scenes().await;
                };
                node_lease
                    .ended
                    .run_until_cancelled(async {
                        tokio::join!(
                            self.read_incoming(&node_lease),
                            draining,
                            self.balance(&node_lease)
                        )
                    })
                    .await;
                let handles = self.table.handles();
                tracing::error!(
                    scenes = handles.len(),
                    "this node has lost its lease, and stops its scenes"
                );
                self.lost_leases.increment(1);
                for handle in handles {
                    self.table.close(&handle);
                    handle.inbox.wake.notify_one();
                }
                // Wait for the old scenes to end, so that none of their players enters a scene
                // under the next lease.
                let deadline = Instant::now() + LAST_TICKS;
                while !self.scene_tasks.is_empty() && Instant::now() < deadline {
                    sleep(POLL).await;
                }
                node_lease = self.cluster.rejoin(&store).await;
                tracing::info!("this node has joined the cluster again");
            }
        };
        shutdown.last_tick.run_until_cancelled(serve).await;
        shutdown.stop.cancelled().await;
    }

    /// Handles the cluster's messages one at a time, so that a scene has started before its players
    /// arrive.
    async fn read_incoming(&self, node_lease: &Arc<NodeLease>) {
        let (mut reader, router) = (
            IncomingReader::new(node_lease),
            TransferRouter::new(
                &self.table.directory,
                Some((Arc::clone(&self.cluster), Arc::clone(node_lease))),
            ),
        );
        loop {
            for message in reader.next().await {
                match message {
                    Incoming::Host { fence, template, why, last_id, is_carried } => {
                        tracing::debug!(scene = &*fence.scene, why, "taking a scene");
                        let params = StartParams {
                            source: Source::Cluster { is_carried },
                            last_id: if last_id < MAX_LAST_ID { last_id } else { 0 },
                            why: Some(why).filter(|why| !why.is_empty()),
                            ..StartParams::new(&template)
                        };
                        self.host(node_lease, fence, params).await;
                    }
                    Incoming::Move { fence, to } => {
                        match node_lease.find_taker(&fence.scene, &to, 0).await {
                            Ok(Some(to)) => self.move_out(&fence, StopReason::Carry { to }),
                            Ok(None) => self.move_out(&fence, StopReason::Move { to }),
                            Err(error) => {
                                tracing::warn!(scene = &*fence.scene, %error, "a move has failed, so the scene stays")
                            }
                        }
                    }
                    Incoming::Player { number, parcel } => {
                        router.receive(node_lease.receive(number), *parcel)
                    }
                    Incoming::Drain => self.cluster.draining.cancel(),
                }
            }
        }
    }

    async fn host(&self, node_lease: &Arc<NodeLease>, fence: Fence, params: StartParams) {
        let (scene, abandoned) = (&*fence.scene, CancellationToken::new());
        let scene_lease = Some(SceneLease {
            node_lease: Arc::clone(node_lease),
            fence: fence.clone(),
            abandoned,
        });
        match self.launcher.open(scene, StartParams { scene_lease, ..params }).await {
            Ok(handle) => self.stuck_scenes.watch(&handle),
            Err(error) => {
                tracing::error!(
                    scene,
                    error = error.message(),
                    "cannot start a scene, so it is given back"
                );
                sleep(POLL).await;
                node_lease.give_up_scene(&fence, 0, "");
            }
        }
    }

    /// Moves scenes away while the node is over `cluster.max_load`, if that is set.
    async fn balance(&self, node_lease: &NodeLease) {
        let Some(max_load) = self.cluster.settings.max_load else { return };
        let mut balancer = Balancer::new(max_load * self.cores as f64, Instant::now());
        let thousandths = |load: f64| (load * 1000.0).ceil() as u32;
        loop {
            sleep(self.cluster.settings.lease).await;
            let total =
                |it: &Arc<SceneHandle>| (it.inbox.name.to_string(), *crate::lock(&it.thread_time));
            let totals = self.table.handles().iter().map(total).collect();
            let plan = balancer.sample(totals, Instant::now());
            self.cluster.spare_load.store(thousandths(plan.spare), Relaxed);
            for (scene, load) in plan.candidates {
                if let Ok(Some(to)) = node_lease.find_taker(&scene, "", thousandths(load)).await {
                    tracing::info!(
                        scene,
                        to,
                        load,
                        "this node is over cluster.max_load, so it moves a scene"
                    );
                    _ = self.cluster.move_scene(&scene, &to).await;
                    break;
                }
            }
        }
    }

    fn move_out(&self, fence: &Fence, reason: StopReason) {
        let is_same_fence = |scene_lease: &SceneLease| scene_lease.fence == *fence;
        if let Some(handle) = self.table.get(&fence.scene)
            && handle.scene_lease.as_ref().is_some_and(is_same_fence)
            && let Some(closed) = self.table.close(&handle)
        {
            drop(closed.stop(reason));
        }
    }

    /// Asks the cluster to move this node's scenes, and returns whether there is any scene to wait
    /// for. An instance loses what the backend has spawned if it moves to a node of the first release. So it goes
    /// there only when it has no players, or when `instances_too` is set.
    async fn ask_to_move(&self, instances_too: bool) -> bool {
        let mut is_busy = false;
        for info in self.table.handles().iter().map(|handle| handle.info()) {
            let mut waits = !instances_too && !info.template.is_empty() && info.players > 0;
            if waits && let Some(node_lease) = self.cluster.node_lease() {
                waits = !matches!(node_lease.find_taker(&info.name, "", 0).await, Ok(Some(_)));
            }
            is_busy |= waits
                || self.cluster.move_scene(&info.name, "").await.ok() != Some(AssignResult::NoNode);
        }
        is_busy
    }

    /// Keeps asking to move the scenes and never returns, because a node that can take them may
    /// join later.
    async fn give_up_scenes(&self) {
        let deadline = Instant::now() + self.drain_timeout;
        loop {
            self.ask_to_move(Instant::now() >= deadline).await;
            sleep(10 * POLL).await;
        }
    }

    /// Waits until this node has no scene that another node could take. Instances with players may
    /// stay until the `deadline`.
    pub(super) async fn drain(&self, deadline: Instant) {
        self.cluster.draining.cancel();
        let Some(node_lease) = self.cluster.node_lease() else { return };
        let wait = async {
            _ = self.cluster.drain(node_lease.id).await;
            while self.ask_to_move(Instant::now() >= deadline).await
                || self.scene_tasks.len() > self.table.handles().len()
            {
                sleep(2 * POLL).await;
            }
            _ = node_lease.flush().await;
        };
        _ = tokio::time::timeout_at(
            deadline + HANDOVER,
            node_lease.ended.run_until_cancelled(wait),
        )
        .await;
    }
}
