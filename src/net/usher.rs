//! In a cluster, finds the node that a login belongs on: the one that has the player, or else its scene.

use std::sync::Arc;
use std::time::Duration;

use super::framing::Framing;
use super::inbox::Permit;
use super::placement::{Placement, login};
use super::refusals::{expired, no_scene, stopping, try_again};
use crate::cluster::{Cluster, Node, Term, Trouble};
use crate::proto::Closed;
use crate::proto::closed::Reason;
use crate::proto::cluster::Entrant;
use crate::scene::Identity;

/// A login waits for a player or a scene that is on its way here, with pauses that double from this.
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const TRIES: u32 = 9;

pub(super) struct Usher<'a> {
    pub placement: &'a Placement,
    pub cluster: &'a Cluster,
    pub framing: Framing,
}

fn unavailable(detail: impl Into<String>) -> Closed {
    Closed { retry_after_ms: 250, ..Closed::new(Reason::Shutdown, detail) }
}

/// Where Valkey is, is not a client's business.
impl From<Trouble> for Closed {
    fn from(_: Trouble) -> Self {
        unavailable(
            "this node is out of touch with its cluster, and lets nobody in until that is over",
        )
    }
}

/// Sends a client to another node's listener of the kind that it uses.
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

impl Usher<'_> {
    fn term(&self) -> Result<Arc<Term>, Trouble> {
        self.cluster.trouble().map_or_else(|| self.cluster.term().ok_or(Trouble::Gone), Err)
    }

    pub async fn redeem(&self, ticket: &str) -> Result<Entrant, Closed> {
        self.term()?;
        let entrant = self.cluster.redeem_ticket(ticket).await?;
        entrant.ok_or_else(|| {
            Closed::new(Reason::Unauthorized, "the redirect's ticket has been used, or has expired")
        })
    }

    /// Lets a login in here, and fills in what it left open, or else gives the client's last word.
    pub async fn admit(&self, entrant: &mut Entrant, number: u64) -> Result<Permit, Closed> {
        for tries in 0..TRIES {
            let mut settled = entrant.clone();
            if let Some(permit) = self.try_once(entrant, &mut settled, number).await? {
                *entrant = settled;
                return Ok(permit);
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << tries)).await;
        }
        Err(try_again("the player or its scene is between two nodes"))
    }

    /// `None` if something is on its way.
    async fn try_once(
        &self,
        asked: &Entrant,
        entrant: &mut Entrant,
        number: u64,
    ) -> Result<Option<Permit>, Closed> {
        let directory = &self.placement.directory;
        // This needs no Valkey, so it works through an outage.
        if directory.has_player(number) {
            return Ok(Some(Permit::None));
        }
        let (term, login) = (self.term()?, login(entrant)?);
        let seat = match login.identity {
            Identity::Guest => None,
            _ => self.cluster.find_seat(number).await?,
        };
        let is_ours = seat.as_ref().is_some_and(|seat| seat.node.id == term.id);
        let is_coming = is_ours && seat.as_ref().is_some_and(|seat| seat.is_in_the_mail);
        if is_coming || term.is_travelling(number) || directory.has_player(number) {
            return Ok(None);
        }
        if let Some(token) = login.token() {
            let seat = seat
                .as_ref()
                .filter(|seat| !is_ours && seat.has_token(token))
                .ok_or_else(expired)?;
            if seat.node.id == 0 {
                // Its node has died. Only a player with a key has anything to come back to.
                *entrant =
                    Some(seat.who.clone()).filter(|who| who.key.is_some()).ok_or_else(expired)?;
            }
        }
        if let Some(seat) = seat.filter(|seat| seat.node.id != 0 && !is_ours) {
            return Err(self.send_to(&seat.node, asked).await?);
        }

        let exists = async |scene: &str| {
            Ok(directory.has(scene) || self.cluster.find_scene(scene).await?.is_some())
        };
        self.placement.recall(entrant, exists).await?;
        let scene = self.placement.scene_of(entrant);
        if directory.has(scene) {
            if self.placement.draining.is_cancelled() {
                return Err(stopping());
            }
            return Ok(term.take_seat(number, entrant).await?.map(Permit::Seat));
        }
        let listing = self.cluster.find_scene(scene).await?;
        let node = listing.ok_or_else(|| Closed::new(Reason::Refused, no_scene(scene)))?.node;
        if let Some(absence) = node.absence(scene) {
            return Err(unavailable(absence));
        } else if node.id == term.id {
            return Ok(None);
        } else if is_ours {
            // It is left over from an earlier stay, and would have that node send the client back.
            drop(term.take_seat(number, entrant).await?);
            term.flush().await?;
        }
        Err(self.send_to(&node, asked).await?)
    }

    async fn send_to(&self, node: &Node, entrant: &Entrant) -> Result<Closed, Trouble> {
        if node.info.silent {
            return Ok(unavailable(
                "the node with the player is silent; another takes over when its lease runs out",
            ));
        }
        Ok(redirect(self.framing, node, self.cluster.issue_ticket(entrant).await?))
    }
}
