//! Sees players into a scene and out of it, for the scene's task.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::courier::Courier;
use crate::net::{Arrival, Claim, Dispatch, Envelope, Inbox, Outbox, Post};
use crate::proto::Closed;
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::control::{Command, Transfer};
use crate::record::LiveScene;
use crate::scene::{ClientId, Destination, Input, Output, PlayerHandoff, UnitId};

/// How long a client is asked to stay away after its input has made a scene panic.
const SUSPECT_WAIT_MS: u32 = 10_000;

pub(super) struct Porter {
    pub inbox: Arc<Inbox>,
    courier: Courier,
    links: FxHashMap<ClientId, Arc<Outbox>>,
    dispatch: Dispatch,
    /// Connections to close, once their last frames have gone.
    closing: Vec<(Arc<Outbox>, Option<Closed>)>,
    /// What has been taken from the inbox, and players who are on their way out. A panic loses neither.
    posts: VecDeque<Post>,
    leaving: VecDeque<Box<Arrival>>,
    /// The client whose input the scene is acting on.
    serving: Option<ClientId>,
}

fn farewell(why: &str, retry_after_ms: u32) -> Option<Closed> {
    Some(Closed { retry_after_ms, ..Closed::new(Reason::Shutdown, format!("{why}: log in again")) })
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
    pub fn new(inbox: Arc<Inbox>, courier: Courier, dispatch: Dispatch) -> Self {
        Self {
            inbox,
            courier,
            links: FxHashMap::default(),
            dispatch,
            closing: Vec::new(),
            posts: VecDeque::new(),
            leaving: VecDeque::new(),
            serving: None,
        }
    }

    /// Sends what the scene has published.
    pub async fn flush(&mut self) {
        self.dispatch.flush().await;
        self.closing.drain(..).for_each(|(link, closed)| link.close(closed));
    }

    pub fn take_posts(&mut self, scene: &mut LiveScene) {
        self.posts.extend(self.inbox.take_posts());
        while let Some(post) = self.posts.pop_front() {
            match post {
                Post::Join(join) => {
                    self.release_gone(scene);
                    self.courier
                        .directory
                        .claim(join, &self.inbox)
                        .into_iter()
                        .for_each(|claim| self.join(claim, scene));
                }
                Post::Arrival(arrival) => self.receive(*arrival, scene),
                Post::Forwarded(envelope) => self.deliver(envelope, scene),
            }
            self.serving = None;
        }
        self.posts.shrink_to(64);
    }

    pub fn deliver(&mut self, envelope: Envelope, scene: &mut LiveScene) {
        let client = envelope.link.client;
        match envelope.input {
            Some(input) if self.links.contains_key(&client) => {
                self.serving = Some(client);
                scene.apply(client, input);
                self.serving = None;
            }
            // Any other request was about the scene that the player has left.
            Some(
                Input::Lost
                | Input::Request(Request::Ping(_) | Request::Goodbye(_) | Request::Message(_)),
            ) => {
                self.courier.directory.forward(envelope, &self.inbox);
            }
            _ => {}
        }
    }

    fn join(&mut self, Claim { join, token, is_new }: Claim, scene: &mut LiveScene) {
        let (position, old_token) = (join.login.key().and(join.login.position), join.login.token());
        let client = self.adopt(&join.link);
        scene.apply(client, Input::Join(join.login, token));
        scene.hero_of(client).inspect(|_| self.courier.directory.note_tokens(token, old_token));
        match (scene.hero_of(client), join.scene.filter(|name| **name != *self.inbox.name)) {
            (None, _) if is_new => self.courier.directory.release(token),
            (Some(hero), Some(name)) => {
                let order = Transfer {
                    scene: name,
                    position: position.map(Into::into),
                    ..Transfer::default()
                };
                scene.execute(&Command::on(hero.0, order));
            }
            _ => {}
        }
        join.link.seat(&self.inbox);
        catch_up(&join.link, scene);
    }

    /// Before the scene hears of a connection, so that it is closed if the scene then panics.
    fn adopt(&mut self, link: &Arc<Outbox>) -> ClientId {
        self.links.insert(link.client, Arc::clone(link));
        *self.serving.insert(link.client)
    }

    fn receive(
        &mut self,
        Arrival { traveller, link, to, refusal, .. }: Arrival,
        scene: &mut LiveScene,
    ) {
        self.courier.directory.settle(traveller.token());
        link.iter().for_each(|link| _ = self.adopt(link));
        match scene.arrive(traveller, &to) {
            Ok(hero) => {
                refusal.into_iter().for_each(|why| scene.refuse_transfer(hero, why));
                link.iter().for_each(|link| catch_up(link, scene));
            }
            Err((traveller, why)) => {
                link.iter().for_each(|link| _ = self.links.remove(&link.client));
                self.courier.send_back(
                    Box::new(Arrival { refusal, ..*Arrival::new(*traveller, link, to) }),
                    why,
                )
            }
        }
    }

    /// Takes out the players who are to go elsewhere. [`send_on`](Self::send_on) must follow, once
    /// their leaving has been told.
    pub fn see_off(&mut self, scene: &mut LiveScene) {
        for (hero, to) in scene.take_transfers() {
            match self.courier.refusal(&to.scene) {
                Some(why) => {
                    tracing::debug!(scene = &*self.inbox.name, why, "a transfer is refused");
                    scene.refuse_transfer(hero, why);
                }
                None => self.take_out(scene, hero, Some(to)),
            }
        }
    }

    /// With no destination, it is to go on where it stands, on the scene's next node.
    pub fn take_out(&mut self, scene: &mut LiveScene, hero: UnitId, to: Option<Destination>) {
        let Some(traveller) = scene.depart(hero) else { return };
        let link = traveller.client().and_then(|client| self.links.get(&client).cloned());
        let to = to.unwrap_or_else(|| traveller.origin.clone());
        self.leaving.push_back(Arrival::new(traveller, link, to));
    }

    pub fn send_on(&mut self) {
        for arrival in std::mem::take(&mut self.leaving) {
            arrival.link.iter().for_each(|link| _ = self.links.remove(&link.client));
            self.courier.send(arrival);
        }
    }

    pub fn release_gone(&self, scene: &mut LiveScene) {
        scene
            .take_ended_sessions()
            .into_iter()
            .for_each(|token| self.courier.directory.release(token));
    }

    /// The scene has panicked or lost its lease. Those who are `kept` wait for its successor with their connections open,
    /// but for one whose own input it panicked at. The rest are to log in again.
    pub async fn evacuate(&mut self, mut kept: Vec<PlayerHandoff>, why: &str) {
        self.flush().await;
        self.send_on();
        let suspect = self.serving.take().and_then(|client| self.links.remove(&client));
        suspect.inspect(|link| link.close(farewell(why, SUSPECT_WAIT_MS)));
        kept.retain(|traveller| {
            traveller.client().is_none_or(|client| self.links.contains_key(&client))
        });
        self.courier.directory.sweep(&self.inbox, kept.iter().map(PlayerHandoff::token));
        for traveller in kept.into_iter().rev() {
            let link = traveller.client().and_then(|client| self.links.remove(&client));
            let to = traveller.origin.clone();
            self.posts.push_front(Post::Arrival(Arrival::new(traveller, link, to)));
        }
        self.links.drain().for_each(|(_, link)| link.close(farewell(why, 0)));
    }

    /// There is to be no successor, so nobody can wait for one.
    pub fn turn_away(&mut self, why: &str) {
        for post in self.posts.drain(..).chain(self.inbox.take_posts()) {
            let link = match post {
                Post::Join(join) => Some(join.link),
                Post::Arrival(arrival) => {
                    self.courier.directory.release(arrival.traveller.token());
                    arrival.link
                }
                Post::Forwarded(_) => None,
            };
            link.inspect(|link| link.close(farewell(why, 0)));
        }
    }
}

/// A connection that broke before it had a scene to tell is found out here.
fn catch_up(link: &Outbox, scene: &mut LiveScene) {
    if link.is_closed() {
        scene.apply(link.client, Input::Lost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::{Directory, Join, Permit};
    use crate::scene::{Scene, Settings};
    use crate::{grid::Grid, terrain::Terrain};

    #[tokio::test]
    async fn the_client_that_a_scene_panicked_at_is_the_one_that_is_not_kept() {
        let (directory, inbox) =
            (Arc::<Directory>::default(), Inbox::new("a", tokio::sync::mpsc::channel(1).0));
        directory.open(&inbox);
        let mut porter =
            Porter::new(inbox, Courier::alone(Arc::clone(&directory)), Dispatch::new(1));
        let terrain = Terrain::open(Grid::new(9, 9, 1.0).unwrap());
        let mut scene = LiveScene::new(Scene::new(Settings::new("a"), terrain.into()).unwrap());
        let links = [1, 2, 3].map(|client| Arc::new(Outbox::unconnected(client)));
        for link in links.clone() {
            porter.posts.push_back(Post::Join(Join {
                number: link.client.0,
                link,
                login: crate::scene::Login::guest(""),
                scene: None,
                permit: Permit::Free,
            }));
        }
        scene.advance(1);
        porter.take_posts(&mut scene);

        porter.serving = Some(ClientId(2));
        porter.evacuate(scene.salvage(), "").await;
        assert_eq!(links.map(|link| link.is_closed()), [false, true, false]);
        assert_eq!((directory.players(), porter.posts.len()), (2, 2));
    }
}
