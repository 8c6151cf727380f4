//! In a cluster, finds the node that should handle a login. That is the node that has the player,
//! or otherwise the node that runs the player's scene.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::framing::Framing;
use super::inbox::Permit;
use super::placement::{Placement, login};
use super::refusals::{expired, no_scene, stopping, unavailable};
use crate::cluster::{Cluster, ClusterError, Node, NodeLease};
use crate::proto::Closed;
use crate::proto::closed::Reason;
use crate::proto::cluster::Entrant;
use crate::scene::Identity;

/// A login waits for a player or a scene that is on its way to this node. This is the first pause
/// between tries, and each later pause is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const MAX_DOUBLINGS: u32 = 7;
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub(super) struct LoginRouter<'a> {
    pub placement: &'a Placement,
    pub cluster: &'a Cluster,
    pub framing: Framing,
}

/// Leaves out the error's text, because clients should not learn Valkey's address.
impl From<ClusterError> for Closed {
    fn from(_: ClusterError) -> Self {
        unavailable(
            "this node is out of touch with its cluster, and lets nobody in until that is over",
        )
    }
}

/// The message that redirects a client to another node. It names the same kind of listener that the
/// client uses now.
pub(crate) fn redirect(framing: Framing, to: &Node, ticket: String) -> Closed {
    let address = match framing {
        Framing::Lengths => to.info.tcp.trim_start_matches("tcp://"),
        Framing::WebSocket => &to.info.websocket,
    };
    if address.is_empty() {
        return Closed::new(
            Reason::Refused,
            "the player belongs on a node that has no listener of this kind",
        );
    }
    Closed {
        address: address.into(),
        ticket,
        ..Closed::new(Reason::Redirect, "the player belongs on another node")
    }
}

impl LoginRouter<'_> {
    fn node_lease(&self) -> Result<Arc<NodeLease>, ClusterError> {
        self.cluster
            .last_error()
            .map_or_else(|| self.cluster.node_lease().ok_or(ClusterError::LeaseLost), Err)
    }

    pub async fn redeem(&self, ticket: &str) -> Result<Entrant, Closed> {
        self.node_lease()?;
        let entrant = self.cluster.redeem_ticket(ticket).await?;
        entrant.ok_or_else(|| {
            Closed::new(Reason::Unauthorized, "the redirect's ticket has been used, or has expired")
        })
    }

    /// Admits a login on this node, and fills in the scene and position if it has none. Otherwise
    /// returns the message to close the client with, which may be a redirect.
    pub async fn admit(&self, entrant: &mut Entrant, number: u64) -> Result<Permit, Closed> {
        let (deadline, mut tries) = (Instant::now() + LONGEST_WAIT, 0);
        while Instant::now() < deadline {
            let mut settled = entrant.clone();
            if let Some(permit) = self.try_once(entrant, &mut settled, number).await? {
                *entrant = settled;
                return Ok(permit);
            }
            self.placement.directory.wait_for_start(FIRST_PAUSE * (1 << tries)).await;
            tries = MAX_DOUBLINGS.min(tries + 1);
        }
        Err(unavailable("the player or its scene is between two nodes"))
    }

    /// Returns `None` if the player or its scene is between two nodes, so the caller should try
    /// again.
    async fn try_once(
        &self,
        asked: &Entrant,
        entrant: &mut Entrant,
        number: u64,
    ) -> Result<Option<Permit>, Closed> {
        let directory = &self.placement.directory;
        // This check does not use Valkey, so it also works during an outage.
        if directory.has_player(number) {
            return Ok(Some(Permit::None));
        }
        let (node_lease, login) = (self.node_lease()?, login(entrant)?);
        // A resume names a scene only if it has come here with that scene. Many do at once, and they must leave Valkey free
        // for loading it.
        let is_loading = |scene: &str| directory.has(scene) && !directory.is_running(scene);
        if login.token().is_some() && asked.scene.as_deref().is_some_and(is_loading) {
            return Ok(None);
        }
        let player_lease = match login.identity {
            Identity::Guest => None,
            _ => self.cluster.find_player(number).await?,
        };
        let is_ours =
            player_lease.as_ref().is_some_and(|player_lease| player_lease.node.id == node_lease.id);
        let is_coming =
            is_ours && player_lease.as_ref().is_some_and(|player_lease| player_lease.is_in_transit);
        if is_coming || node_lease.is_in_transit(number) || directory.has_player(number) {
            return Ok(None);
        }
        if let Some(token) = login.token() {
            let player_lease =
                player_lease.as_ref().filter(|it| it.has_token(token)).ok_or_else(expired)?;
            if is_ours {
                // The player has just left this node, for another or for good. Valkey will soon say which.
                return Ok(None);
            } else if player_lease.node.id == 0 {
                // The player's node has died. Only a player with a key has stored state to return
                // to.
                *entrant = Some(player_lease.who.clone())
                    .filter(|who| who.key.is_some())
                    .ok_or_else(expired)?;
            }
        }
        if let Some(player_lease) =
            player_lease.filter(|player_lease| player_lease.node.id != 0 && !is_ours)
        {
            return Err(self.send_to(&player_lease.node, asked).await?);
        }

        let exists = async |scene: &str| {
            Ok(directory.has(scene) || self.cluster.find_scene(scene).await?.is_some())
        };
        self.placement.fill_from_store(entrant, exists).await?;
        let scene = self.placement.scene_of(entrant);
        if directory.has(scene) {
            if self.placement.draining.is_cancelled() {
                return Err(stopping());
            } else if !directory.is_running(scene) {
                return Ok(None);
            }
            return Ok(node_lease.acquire_player(number, entrant).await?.map(Permit::PlayerLease));
        }
        let listing = self.cluster.find_scene(scene).await?;
        let node = listing.ok_or_else(|| Closed::new(Reason::Refused, no_scene(scene)))?.node;
        if let Some(unavailable_reason) = node.unavailable_reason(scene) {
            return Err(unavailable(unavailable_reason));
        } else if node.id == node_lease.id {
            return Ok(None);
        } else if is_ours {
            // Valkey still lists the player on this node, from an earlier visit. Free that lease,
            // or the other node would redirect the client back here.
            drop(node_lease.acquire_player(number, entrant).await?);
            node_lease.flush().await?;
        }
        Err(self.send_to(&node, asked).await?)
    }

    async fn send_to(&self, node: &Node, entrant: &Entrant) -> Result<Closed, ClusterError> {
        if node.info.silent {
            return Ok(unavailable(
                "the node with the player is silent; another takes over when its lease runs out",
            ));
        }
        Ok(redirect(self.framing, node, self.cluster.issue_ticket(entrant).await?))
    }
}
