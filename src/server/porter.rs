//! Sees players into a scene and out of it, for the scene's task.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::net::{Arrival, Claim, Directory, Dispatch, Envelope, Inbox, Outbox, Post};
use crate::proto::Closed;
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::scene::{ClientId, Destination, Input, Login, Output, Scene};

pub(super) struct Porter {
    pub inbox: Arc<Inbox>,
    directory: Arc<Directory>,
    links: FxHashMap<ClientId, Arc<Outbox>>,
    dispatch: Dispatch,
    /// Connections to close, once their last frames have gone.
    closing: Vec<(Arc<Outbox>, Option<Closed>)>,
}

impl Output for Porter {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        if let Some(link) = self.links.get(&client) {
            self.dispatch.add(link, frames);
        }
    }

    fn close(&mut self, client: ClientId, closed: Option<Closed>) {
        self.closing.extend(self.links.remove(&client).map(|link| (link, closed)));
    }
}

impl Porter {
    pub fn new(inbox: Arc<Inbox>, directory: Arc<Directory>, dispatch: Dispatch) -> Self {
        Self { inbox, directory, links: FxHashMap::default(), dispatch, closing: Vec::new() }
    }

    /// Sends what the scene has published.
    pub async fn flush(&mut self) {
        self.dispatch.flush().await;
        self.closing.drain(..).for_each(|(link, closed)| link.close(closed));
    }

    pub fn take_posts(&mut self, scene: &mut Scene) {
        for post in self.inbox.take_posts() {
            match post {
                Post::Join(join) => {
                    self.release_gone(scene);
                    self.directory
                        .claim(join, &self.inbox)
                        .into_iter()
                        .for_each(|claim| self.join(claim, scene));
                }
                Post::Arrival(arrival) => self.receive(*arrival, scene),
                Post::Forwarded(envelope) => self.deliver(envelope, scene),
            }
        }
    }

    pub fn deliver(&mut self, envelope: Envelope, scene: &mut Scene) {
        let client = envelope.link.client;
        match envelope.input {
            Some(input) if self.links.contains_key(&client) => scene.apply(client, input),
            // Any other request was about the scene that the player has left.
            Some(
                Input::Lost
                | Input::Request(Request::Ping(_) | Request::Goodbye(_) | Request::Message(_)),
            ) => {
                self.directory.forward(envelope, &self.inbox);
            }
            _ => {}
        }
    }

    fn join(&mut self, Claim { join, token, is_new }: Claim, scene: &mut Scene) {
        let position =
            if let Login::Player { position, .. } = join.login { position } else { None };
        let client = join.link.client;
        scene.apply(
            client,
            if join.waits { Input::JoinUnseen } else { Input::Join }(join.login, token),
        );
        match (scene.hero_of(client), join.scene.filter(|name| **name != *self.inbox.name)) {
            (None, _) if is_new => self.directory.release(token),
            (Some(hero), Some(name)) => {
                _ = scene.transfer(hero, Destination { position, ..Destination::new(name) })
            }
            _ => {}
        }
        join.link.seat(&self.inbox);
        self.adopt(join.link, scene);
    }

    /// A connection that broke before it had a scene to tell is found out here.
    fn adopt(&mut self, link: Arc<Outbox>, scene: &mut Scene) {
        if link.is_closed() {
            scene.apply(link.client, Input::Lost);
        }
        self.links.insert(link.client, link);
    }

    fn receive(&mut self, Arrival { traveller, link, to, refusal }: Arrival, scene: &mut Scene) {
        let token = traveller.token();
        match scene.arrive(traveller, &to) {
            Ok(hero) => {
                self.directory.settle(token);
                refusal.into_iter().for_each(|why| scene.refuse_transfer(hero, why));
                link.into_iter().for_each(|link| self.adopt(link, scene));
            }
            Err((traveller, why)) => {
                self.send_back(Box::new(Arrival { traveller: *traveller, link, to, refusal }), why)
            }
        }
    }

    /// Returns a player to where it came from. One that cannot go back either is disconnected.
    fn send_back(&self, mut arrival: Box<Arrival>, why: String) {
        arrival.to = arrival.traveller.origin.clone();
        let stranded = match arrival.refusal.replace(why.clone()) {
            None => self.directory.hand_on(arrival).err(),
            Some(_) => Some(arrival),
        };
        if let Some(arrival) = stranded {
            self.directory.release(arrival.traveller.token());
            arrival.link.inspect(|link| link.close(Some(Closed::new(Reason::Refused, why))));
        }
    }

    /// Takes out the players who are to go elsewhere. [`send_on`](Self::send_on) must follow, once
    /// their leaving has been told.
    pub fn see_off(&mut self, scene: &mut Scene) -> Vec<Arrival> {
        let transfers = scene.take_transfers().into_iter().filter_map(|(hero, to)| {
            if !self.directory.has(&to.scene) {
                tracing::debug!(
                    scene = &*self.inbox.name,
                    to = to.scene,
                    "a transfer names no scene"
                );
                scene.refuse_transfer(hero, format!("there is no scene {:?}", to.scene));
                return None;
            }
            let traveller = scene.depart(hero)?;
            let link = traveller.client().and_then(|client| self.links.get(&client).cloned());
            Some(Arrival { traveller, link, to, refusal: None })
        });
        transfers.collect()
    }

    pub fn send_on(&mut self, arrivals: Vec<Arrival>) {
        for arrival in arrivals {
            arrival.link.iter().for_each(|link| _ = self.links.remove(&link.client));
            if let Err(arrival) = self.directory.hand_on(Box::new(arrival)) {
                let why = format!("the scene {:?} has ended", arrival.to.scene);
                self.send_back(arrival, why);
            }
        }
    }

    pub fn release_gone(&self, scene: &mut Scene) {
        scene.take_gone().into_iter().for_each(|token| self.directory.release(token));
    }
}
