//! A node's right to have a player. Valkey gives each player's seat to one node at a time.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use prost::Message;

use super::post::Letter;
use super::tickets::{Redirect, TICKET_LIFE};
use super::{Cluster, Node, Term, Trouble};
use crate::lock;
use crate::proto::cluster::{Entrant, Parcel};
use crate::scene::ResumeToken;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Asked,
    Held,
    /// The player is on its way in or out, so no login may make it anew.
    Travelling,
}

/// One stay of a player on this node. The seat is freed when it is dropped.
pub(crate) struct Seat {
    term: Arc<Term>,
    number: u64,
    serial: u64,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct Seats {
    by_number: Mutex<HashMap<u64, Weak<Seat>>>,
    last_serial: AtomicU64,
}

impl Seats {
    pub fn count(&self) -> usize {
        lock(&self.by_number).len()
    }
}

/// A seat, as Valkey has it.
pub(crate) struct Whereabouts {
    /// Its id is 0 if it has gone.
    pub node: Node,
    pub is_in_the_mail: bool,
    pub who: Entrant,
    tokens: Vec<u8>,
}

impl Whereabouts {
    pub fn has_token(&self, token: ResumeToken) -> bool {
        self.tokens
            .chunks(token.0.len())
            .any(|known| subtle::ConstantTimeEq::ct_eq(known, &token.0).into())
    }
}

impl Cluster {
    pub async fn find_seat(&self, number: u64) -> Result<Option<Whereabouts>, Trouble> {
        let seat: Option<(Node, bool, Vec<u8>, Vec<u8>)> =
            self.line.query(self.line.valkey.operation("find_seat").arg(number)).await?;
        Ok(seat.map(|(node, is_in_the_mail, who, tokens)| Whereabouts {
            node,
            is_in_the_mail,
            who: Entrant::decode(&who[..]).unwrap_or_default(),
            tokens,
        }))
    }
}

impl Term {
    fn new_seat(self: &Arc<Self>, number: u64, state: State) -> Arc<Seat> {
        let serial = self.seats.last_serial.fetch_add(1, Relaxed) + 1;
        Arc::new(Seat { term: Arc::clone(self), number, serial, state: Mutex::new(state) })
    }

    /// Whether a player is on its way to this node or from it.
    pub fn is_travelling(&self, number: u64) -> bool {
        let seat = lock(&self.seats.by_number).get(&number).and_then(Weak::upgrade);
        seat.is_some_and(|seat| *lock(&seat.state) == State::Travelling)
    }

    /// `None` if another node has the player, or it is travelling.
    pub async fn take_seat(
        self: &Arc<Self>,
        number: u64,
        who: &Entrant,
    ) -> Result<Option<Arc<Seat>>, Trouble> {
        let seat = {
            let mut seats = lock(&self.seats.by_number);
            seats.get(&number).and_then(Weak::upgrade).unwrap_or_else(|| {
                let seat = self.new_seat(number, State::Asked);
                seats.insert(number, Arc::downgrade(&seat));
                seat
            })
        };
        if *lock(&seat.state) == State::Asked {
            let who =
                Entrant { key: who.key.clone(), name: who.name.clone(), ..Entrant::default() };
            let mut call = self.operation("take_seat");
            if self
                .call(&self.line, call.arg(number).arg(seat.serial).arg(who.encode_to_vec()))
                .await?
            {
                seat.change(State::Asked, State::Held);
            }
        }
        Ok(seat.is_held().then_some(seat))
    }

    /// The seat of a player who has come in the mail, or could not be sent.
    pub fn receive(self: &Arc<Self>, number: u64) -> TransitLease {
        let seat = self.new_seat(number, State::Travelling);
        seat.note([]);
        let before = lock(&self.seats.by_number).insert(number, Arc::downgrade(&seat));
        if let Some(before) = before.and_then(|before| before.upgrade()) {
            *lock(&before.state) = State::Travelling;
        }
        TransitLease(seat)
    }
}

impl Seat {
    /// Whether a scene may make the player anew.
    pub fn is_held(&self) -> bool {
        *lock(&self.state) == State::Held && self.term.holds()
    }

    fn change(&self, from: State, to: State) {
        let mut state = lock(&self.state);
        if *state == from {
            *state = to;
        }
    }

    /// Marks the player as leaving this node's directory for another node's.
    pub fn into_transit(self: Arc<Self>) -> TransitLease {
        *lock(&self.state) = State::Travelling;
        TransitLease(self)
    }

    /// Lets these tokens, and no earlier ones, resume through any node, also once this one has died.
    pub fn note(&self, tokens: impl IntoIterator<Item = ResumeToken>) {
        let tokens: Vec<u8> = tokens.into_iter().flat_map(|token| token.0).collect();
        self.term.postbox.post(Letter::new(("note", self.number, self.serial, tokens)));
    }
}

/// The lease of a player who is between two nodes. It must be settled or sent before it can be used.
pub(crate) struct TransitLease(Arc<Seat>);

impl TransitLease {
    /// Turns it into an ordinary lease, as the player enters this node's directory.
    pub fn settle(self) -> Arc<Seat> {
        self.0.change(State::Travelling, State::Held);
        self.0
    }

    /// Mails the player, with a ticket for its client. The answer is `Ok(None)` if there is no such scene, and
    /// the player has gone only if the node that it names answers.
    pub fn send(
        &self,
        parcel: &Parcel,
        redirect: Option<&Redirect>,
    ) -> impl Future<Output = Result<Option<Node>, Trouble>> + use<> {
        let (ticket, entrant) = redirect.map(Redirect::for_valkey).unwrap_or_default();
        let life = TICKET_LIFE.as_millis() as u64;
        let arguments =
            ("send", self.0.number, &parcel.scene, parcel.encode_to_vec(), ticket, entrant, life);
        let (letter, answer) = Letter::after_store(arguments).with_answer();
        self.0.term.postbox.post(letter);
        async { answer.await.map_err(|_| Trouble::Gone) }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = lock(&self.term.seats.by_number);
        if seats.get(&self.number).is_some_and(|seat| std::ptr::eq(seat.as_ptr(), self)) {
            seats.remove(&self.number);
        }
        self.term.postbox.post(Letter::after_store(("free", self.number, self.serial)));
    }
}
