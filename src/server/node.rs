//! A server as a node of a cluster: it runs the scenes that it is given, and gives them up.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::courier::Courier;
use super::handle::{Fate, Tenure};
use super::shared::Shared;
use super::ticker::Birth;
use crate::cluster::{Cluster, Mail, Mailbox, Placing, Term};
use crate::lock;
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
        self.0.term().inspect(|term| term.over.cancel());
    }
}

/// Serves one term after another, until the last tick.
pub(super) async fn run(
    shared: Arc<Shared>,
    cluster: Arc<Cluster>,
    store: Arc<Store>,
    mut term: Arc<Term>,
) {
    let _resign = Resign(Arc::clone(&cluster));
    let serve = async {
        loop {
            let draining = async {
                cluster.draining.cancelled().await;
                tracing::info!("giving this node's scenes to the others");
                give_up_scenes(&shared, &cluster).await;
            };
            term.over
                .run_until_cancelled(async {
                    tokio::join!(read_mail(&shared, &cluster, &term), draining)
                })
                .await;
            let handles = shared.handles();
            tracing::error!(
                scenes = handles.len(),
                "this node has lost its lease, and stops its scenes"
            );
            shared.registry.lost_leases.increment(1);
            for handle in handles {
                shared.close(&handle);
                handle.inbox.bell.notify_one();
            }
            // None of their players may get into a scene of the next term.
            let deadline = Instant::now() + LAST_TICKS;
            while !shared.tickers.is_empty() && Instant::now() < deadline {
                sleep(POLL).await;
            }
            term = cluster.rejoin(&store).await;
            tracing::info!("this node has joined the cluster again");
        }
    };
    shared.last_tick.run_until_cancelled(serve).await;
    shared.stop.cancelled().await;
}

/// In order, so that a scene is there before the players who follow it.
async fn read_mail(shared: &Arc<Shared>, cluster: &Cluster, term: &Arc<Term>) {
    let (mut mailbox, courier) = (Mailbox::new(term), Courier::new(shared, Some(term)));
    loop {
        for mail in mailbox.next().await {
            match mail {
                Mail::Host { deed, template, why, last_id } => {
                    let (scene, tenure) =
                        (&*deed.scene, Some(Tenure { term: Arc::clone(term), deed: deed.clone() }));
                    tracing::debug!(scene, why, "taking a scene");
                    let (last_id, why) = (
                        if last_id < MAX_LAST_ID { last_id } else { 0 },
                        Some(why).filter(|why| !why.is_empty()),
                    );
                    if let Err(error) = shared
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
                Mail::Move { deed, to } => move_out(shared, &deed, to),
                Mail::Player { number, parcel } => courier.receive(term.receive(number), *parcel),
                Mail::Drain => cluster.draining.cancel(),
            }
        }
    }
}

fn move_out(shared: &Shared, deed: &Deed, to: String) {
    let handle = lock(&shared.scenes).get(&*deed.scene).cloned();
    let is_meant = |tenure: &Tenure| tenure.deed == *deed;
    if let Some(handle) =
        handle.filter(|handle| handle.tenure.as_ref().is_some_and(is_meant) && shared.close(handle))
    {
        drop(handle.end(Fate::Move { to }));
    }
}

/// Asks for each scene that is due to be moved, and returns whether any is to be waited for. An instance is due once
/// it is empty or `instances_too`, since it loses whatever the backend has spawned there.
async fn ask_to_move(shared: &Shared, cluster: &Cluster, instances_too: bool) -> bool {
    let mut is_busy = false;
    for info in shared.handles().iter().map(|handle| handle.info()) {
        let waits = !instances_too && !info.template.is_empty() && info.players > 0;
        is_busy |= waits || cluster.move_scene(&info.name, "").await.ok() != Some(Placing::NoTaker);
    }
    is_busy
}

/// For as long as it is polled, since a node that could take them may come later.
async fn give_up_scenes(shared: &Shared, cluster: &Cluster) {
    let deadline = Instant::now() + shared.limits.drain_timeout;
    loop {
        ask_to_move(shared, cluster, Instant::now() >= deadline).await;
        sleep(10 * POLL).await;
    }
}

/// Waits until the node has no scene that another could take. Instances with players have until the `deadline`.
pub(super) async fn drain(shared: &Shared, cluster: &Cluster, deadline: Instant) {
    cluster.draining.cancel();
    let Some(term) = cluster.term() else { return };
    let wait = async {
        _ = cluster.drain(term.id).await;
        while ask_to_move(shared, cluster, Instant::now() >= deadline).await
            || shared.tickers.len() > shared.handles().len()
        {
            sleep(2 * POLL).await;
        }
        _ = term.flush().await;
    };
    _ = tokio::time::timeout_at(deadline + HANDOVER, term.over.run_until_cancelled(wait)).await;
}
