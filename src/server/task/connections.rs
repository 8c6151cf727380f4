//! Sees players into a scene and out of it, for the scene's task.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::transfers::Courier;
use crate::net::{Arrival, Claim, ClientLink, Dispatch, Envelope, Inbox, Post};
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
    links: FxHashMap<ClientId, Arc<ClientLink>>,
    dispatch: Dispatch,
    /// Connections to close, once their last frames have gone.
    closing: Vec<(Arc<ClientLink>, Option<Closed>)>,
    /// What has been taken from the inbox, and players who are on their way out. A panic loses neither.
    posts: VecDeque<Post>,
    leaving: VecDeque<Box<Arrival>>,
    /// The client whose input the scene is acting on.
    serving: Option<ClientId>,
}

/// Shows that players may have been removed from the scene in this tick.
///
/// A client must get the last frame of its old scene before the first frame of its new one. So only
/// `publish` accepts this value, and only its result lets the players be sent on. The players themselves
/// stay in [`Porter`], so that a panic does not lose them.
#[must_use = "pass it to `publish`"]
pub(super) struct StartedTransfers(());

/// Shows that the departing players have been sent their last frames from this scene.
#[must_use = "pass it to `finish_transfers`"]
pub(super) struct PublishedTransfers(());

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
    async fn flush(&mut self) {
        self.dispatch.flush().await;
        for (link, closed) in self.closing.drain(..) {
            link.outbox.close(closed);
        }
    }

    pub fn take_posts(&mut self, scene: &mut LiveScene) {
        self.posts.extend(self.inbox.take_posts());
        while let Some(post) = self.posts.pop_front() {
            match post {
                Post::Join(join) => {
                    self.release_gone(scene);
                    if let Some(claim) = self.courier.directory.claim(join, &self.inbox) {
                        self.join(claim, scene);
                    }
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
        if scene.hero_of(client).is_some() {
            self.courier.directory.note_tokens(token, old_token);
        }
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
        join.link.scene.set(&self.inbox);
        catch_up(&join.link, scene);
    }

    /// Before the scene hears of a connection, so that it is closed if the scene then panics.
    fn adopt(&mut self, link: &Arc<ClientLink>) -> ClientId {
        self.links.insert(link.client, Arc::clone(link));
        *self.serving.insert(link.client)
    }

    fn receive(
        &mut self,
        Arrival { traveller, link, to, refusal, .. }: Arrival,
        scene: &mut LiveScene,
    ) {
        self.courier.directory.settle(traveller.token());
        if let Some(link) = &link {
            self.adopt(link);
        }
        match scene.arrive(traveller, &to) {
            Ok(hero) => {
                if let Some(why) = refusal {
                    scene.refuse_transfer(hero, why);
                }
                if let Some(link) = &link {
                    catch_up(link, scene);
                }
            }
            Err((traveller, why)) => {
                if let Some(link) = &link {
                    self.links.remove(&link.client);
                }
                self.courier.send_back(
                    Box::new(Arrival { refusal, ..*Arrival::new(*traveller, link, to) }),
                    why,
                )
            }
        }
    }

    /// Removes from the scene the players who have asked for a transfer, or been given one.
    pub fn start_transfers(&mut self, scene: &mut LiveScene) -> StartedTransfers {
        let started = StartedTransfers(());
        self.add_transfers(scene, &started);
        started
    }

    /// Removes the players whose transfers were ordered later in the same tick.
    pub fn add_transfers(&mut self, scene: &mut LiveScene, started: &StartedTransfers) {
        for (hero, to) in scene.take_transfers() {
            match self.courier.refusal(&to.scene) {
                Some(why) => {
                    tracing::debug!(scene = &*self.inbox.name, why, "a transfer is refused");
                    scene.refuse_transfer(hero, why);
                }
                None => self.take_out(scene, hero, Some(to), started),
            }
        }
    }

    /// With no destination, it is to go on where it stands, on the scene's next node.
    pub fn take_out(
        &mut self,
        scene: &mut LiveScene,
        hero: UnitId,
        to: Option<Destination>,
        _: &StartedTransfers,
    ) {
        let Some(traveller) = scene.depart(hero) else { return };
        let link = traveller.client().and_then(|client| self.links.get(&client).cloned());
        let to = to.unwrap_or_else(|| traveller.origin.clone());
        self.leaving.push_back(Arrival::new(traveller, link, to));
    }

    /// Builds this tick's frames and writes them to the sockets.
    pub async fn publish(
        &mut self,
        scene: &mut LiveScene,
        _: StartedTransfers,
    ) -> PublishedTransfers {
        scene.publish(self);
        self.flush().await;
        PublishedTransfers(())
    }

    /// Sends the players who have left to their destinations.
    pub fn finish_transfers(&mut self, _: PublishedTransfers) {
        self.send_on();
    }

    fn send_on(&mut self) {
        for arrival in std::mem::take(&mut self.leaving) {
            if let Some(link) = &arrival.link {
                self.links.remove(&link.client);
            }
            self.courier.send(arrival);
        }
    }

    pub fn release_gone(&self, scene: &mut LiveScene) {
        for token in scene.take_ended_sessions() {
            self.courier.directory.release(token);
        }
    }

    /// The scene has panicked or lost its lease. Those who are `kept` wait for its successor with their connections open,
    /// but for one whose own input it panicked at. The rest are to log in again.
    pub async fn evacuate(&mut self, mut kept: Vec<PlayerHandoff>, why: &str) {
        self.flush().await;
        self.send_on();
        let suspect = self.serving.take().and_then(|client| self.links.remove(&client));
        if let Some(link) = suspect {
            link.outbox.close(farewell(why, SUSPECT_WAIT_MS));
        }
        kept.retain(|traveller| {
            traveller.client().is_none_or(|client| self.links.contains_key(&client))
        });
        self.courier.directory.sweep(&self.inbox, kept.iter().map(PlayerHandoff::token));
        for traveller in kept.into_iter().rev() {
            let link = traveller.client().and_then(|client| self.links.remove(&client));
            let to = traveller.origin.clone();
            self.posts.push_front(Post::Arrival(Arrival::new(traveller, link, to)));
        }
        for (_, link) in self.links.drain() {
            link.outbox.close(farewell(why, 0));
        }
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
            if let Some(link) = link {
                link.outbox.close(farewell(why, 0));
            }
        }
    }
}

/// A connection that broke before it had a scene to tell is found out here.
fn catch_up(link: &ClientLink, scene: &mut LiveScene) {
    if link.outbox.is_closed() {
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
        let mut porter = Porter::new(inbox, Courier::new(&directory, None), Dispatch::new(1));
        let terrain = Terrain::open(Grid::new(9, 9, 1.0).unwrap());
        let mut scene = LiveScene::new(Scene::new(Settings::new("a"), terrain.into()).unwrap());
        let links = [1, 2, 3].map(ClientLink::unconnected);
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
        assert_eq!(links.map(|link| link.outbox.is_closed()), [false, true, false]);
        assert_eq!((directory.players(), porter.posts.len()), (2, 2));
    }
}
