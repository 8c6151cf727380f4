//! Takes a player from one scene to the next, on this node or through Valkey to another.

use std::sync::Arc;
use std::time::Duration;

use crate::cluster::{Cluster, Redirect, TICKET_LIFE, Term, TransitLease};
use crate::net::{self, Arrival, Directory, no_scene};
use crate::proto::closed::Reason;
use crate::proto::cluster::{Entrant, Parcel};
use crate::proto::{Closed, recording};
use crate::scene::{Destination, PlayerHandoff};

/// How often a player is sent after a scene that has moved, and how long it waits each time.
const MAX_HOPS: u32 = 20;
const HOP_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(in crate::server) struct Courier {
    pub directory: Arc<Directory>,
    abroad: Option<(Arc<Cluster>, Arc<Term>)>,
}

impl Courier {
    /// `abroad` is `None` outside a cluster.
    pub fn new(directory: &Arc<Directory>, abroad: Option<(Arc<Cluster>, Arc<Term>)>) -> Self {
        Self { directory: Arc::clone(directory), abroad }
    }

    /// Why no player should set out for a scene, if that is known already.
    pub fn refusal(&self, scene: &str) -> Option<String> {
        match &self.abroad {
            _ if self.directory.has(scene) => None,
            Some((cluster, _)) => cluster.trouble().map(|trouble| trouble.to_string()),
            None => Some(no_scene(scene)),
        }
    }

    pub fn send(&self, arrival: Box<Arrival>) {
        let Err(mut arrival) = self.directory.hand_on(arrival) else { return };
        let Some((_, term)) = self.abroad.as_ref().filter(|_| arrival.hops < MAX_HOPS) else {
            let why = format!("the scene {:?} has ended", arrival.to.scene);
            return self.send_back(arrival, why);
        };
        match arrival.seat.take().or_else(|| self.directory.vacate(arrival.traveller.token())) {
            Some(seat) => _ = tokio::spawn(self.clone().mail(Arc::clone(term), seat, arrival)),
            None => self.strand(arrival, "the player has no seat".into()),
        }
    }

    /// Returns a player to where it came from. One that cannot go back either is disconnected.
    pub fn send_back(&self, mut arrival: Box<Arrival>, why: String) {
        if arrival.refusal.replace(why.clone()).is_some() {
            return self.strand(arrival, why);
        }
        (arrival.to, arrival.hops) = (arrival.traveller.origin.clone(), 0);
        self.send(arrival);
    }

    fn strand(&self, arrival: Box<Arrival>, why: String) {
        self.directory.release(arrival.traveller.token());
        let reason = if self.abroad.is_some() { Reason::Shutdown } else { Reason::Refused };
        if let Some(link) = arrival.link {
            link.outbox.close(Some(Closed::new(reason, why)));
        }
    }

    async fn mail(self, term: Arc<Term>, seat: TransitLease, mut arrival: Box<Arrival>) {
        if arrival.hops > 0 {
            tokio::time::sleep(HOP_PAUSE).await;
        }
        let token = arrival.traveller.token();
        // Without a ticket, the client's own token still finds its player.
        let entrant = Entrant { resume: token.0.into(), ..Entrant::default() };
        let redirect = arrival.link.as_ref().and_then(|_| Redirect::new(&entrant).ok());
        let answer = seat.send(&pack(&arrival), redirect.as_ref()).await;
        let why = match answer {
            Ok(Some(node)) => match node.absence(&arrival.to.scene) {
                Some(absence) => absence,
                None => {
                    let ticket = redirect.map(|redirect| redirect.ticket).unwrap_or_default();
                    if let Some(link) = arrival.link {
                        link.outbox.close(Some(net::redirect(link.outbox.framing, &node, ticket)));
                    }
                    return;
                }
            },
            Ok(None) => no_scene(&arrival.to.scene),
            Err(trouble) => {
                if let Some(link) = arrival.link {
                    link.outbox.close(Some(trouble.into()));
                }
                return;
            }
        };
        arrival.seat = Some(term.receive(net::number(token)));
        if term.holds() { self.send_back(arrival, why) } else { self.strand(arrival, why) }
    }

    /// Takes in a player from another node.
    pub fn receive(&self, seat: TransitLease, parcel: Parcel) {
        match unpack(parcel) {
            Some(arrival) => self.send(Box::new(Arrival { seat: Some(seat), ..*arrival })),
            None => tracing::error!("a player from another node is damaged, and must log in again"),
        }
    }
}

/// The connection stays behind, and the player waits for its client as if that had broken.
fn pack(Arrival { traveller, link, to, refusal, hops, .. }: &Arrival) -> Parcel {
    let mut packed = recording::Traveller { client: None, ..traveller.encode() };
    if link.is_some() {
        packed.grace_ms = 2 * TICKET_LIFE.as_millis() as u32;
    }
    Parcel {
        arrival: Some(recording::Arrival {
            traveller: Some(packed),
            position: to.position.map(Into::into),
            place: to.place.clone(),
        }),
        scene: to.scene.clone(),
        origin: traveller.origin.position.map(Into::into),
        refusal: refusal.clone(),
        hops: hops + 1,
    }
}

fn unpack(Parcel { arrival, scene, origin, refusal, hops }: Parcel) -> Option<Box<Arrival>> {
    let recording::Arrival { traveller, position, place } = arrival?;
    let mut traveller = PlayerHandoff::decode(&traveller?)?;
    traveller.origin.position = origin.map(Into::into);
    let to = Destination { scene, position: position.map(Into::into), place };
    Some(Box::new(Arrival { refusal, hops, ..*Arrival::new(traveller, None, to) }))
}
