//! The client connections of one scene: their logins, inputs, frames and transfers.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::congestion::{Congestion, LARGE_WRITE_BYTES};
use super::deferred::DeferredInputs;
use super::transfers::TransferRouter;
use crate::cluster::{Node, Redirect};
use crate::net::{
    self, Arrival, ClientLink, Inbox, InboxMessage, Join, LoginGrant, Outbox, QueuedInput, number,
};
use crate::proto::Closed;
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::control::{Command, Transfer};
use crate::record::LiveScene;
use crate::scene::{
    Absentee, ClientId, Destination, Input, Output, PlayerHandoff, TickFrames, UnitId,
};

/// How long a client is told to wait before reconnecting, after its input has made a scene panic.
const SUSPECT_WAIT_MS: u32 = 10_000;
/// The first view of a login is work too. So a login counts once for every this many units in that view.
const UNITS_A_LOGIN: usize = 1000;
/// How many times as fast logins are taken while resumes are expected.
const RESUME_FACTOR: usize = 8;

pub(super) struct SceneConnections {
    pub inbox: Arc<Inbox>,
    router: TransferRouter,
    links: FxHashMap<ClientId, Arc<ClientLink>>,
    /// Connections to close after their last frames have been sent.
    closing: Vec<(Arc<ClientLink>, Option<Closed>)>,
    /// Messages taken from the inbox, and players who are leaving. Both are kept here so that a
    /// panic does not lose them.
    messages: VecDeque<InboxMessage>,
    leaving: VecDeque<Box<Arrival>>,
    /// The logins that earlier ticks had no room for.
    logins: VecDeque<Join>,
    /// How many of the players of a snapshot may not have come back yet.
    expected_resumes: usize,
    deferred: DeferredInputs,
    congestion: Congestion,
    /// The client whose input the scene is handling. If the scene panics, this client is blamed.
    serving: Option<ClientId>,
}

/// Shows that players may have been removed from the scene in this tick.
///
/// A client must get the last frame of its old scene before the first frame of its new one. So only
/// `publish` accepts this value, and only its result lets the players be sent on. The players themselves
/// stay in [`SceneConnections`], so that a panic does not lose them.
#[must_use = "pass it to `publish`"]
pub(super) struct StartedTransfers(());

/// Shows that the departing players have been sent their last frames from this scene.
#[must_use = "pass it to `finish_transfers`"]
pub(super) struct PublishedTransfers(());

pub(in crate::server) fn shutdown_notice(why: &str, retry_after_ms: u32) -> Option<Closed> {
    Some(Closed { retry_after_ms, ..Closed::new(Reason::Shutdown, format!("{why}: log in again")) })
}

impl Output for SceneConnections {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        if let Some(link) = self.links.get(&client) {
            link.outbox.send(frames);
        }
    }

    /// It returns when every write is done, so that a write of the next tick cannot overtake one.
    fn send_all(&mut self, frames: &TickFrames) {
        let (links, congestion) = (&self.links, Mutex::new(&mut self.congestion));
        frames.in_parallel(|part| {
            let sends = part
                .iter()
                .filter_map(|(client, frames)| Some((&links.get(client)?.outbox, *frames)));
            Outbox::send_each(&sends.collect::<SmallVec<[_; 32]>>());
            for (client, _) in part.iter().filter(|(_, frames)| frames.len() >= LARGE_WRITE_BYTES) {
                crate::lock(&congestion).watch(*client);
            }
        });
    }

    fn close(&mut self, client: ClientId, closed: Option<Closed>) {
        self.closing.extend(self.links.remove(&client).map(|link| (link, closed)));
    }
}

impl SceneConnections {
    pub fn new(inbox: Arc<Inbox>, router: TransferRouter) -> Self {
        Self {
            inbox,
            router,
            links: FxHashMap::default(),
            closing: Vec::new(),
            messages: VecDeque::new(),
            leaving: VecDeque::new(),
            logins: VecDeque::new(),
            expected_resumes: 0,
            deferred: DeferredInputs::default(),
            congestion: Congestion::default(),
            serving: None,
        }
    }

    fn close_finished(&mut self) {
        for (link, closed) in self.closing.drain(..) {
            link.outbox.close(closed);
        }
    }

    /// Handles what has come to the inbox, with up to `max_logins` logins, and then the inputs that had to wait.
    pub fn take_messages(&mut self, scene: &mut LiveScene, max_logins: usize) {
        self.messages.extend(self.inbox.take_messages());
        while let Some(message) = self.messages.pop_front() {
            match message {
                InboxMessage::Join(join) => self.logins.push_back(join),
                InboxMessage::Arrival(arrival) => self.receive(*arrival, scene),
                InboxMessage::Forwarded(queued) => self.deliver(queued, scene),
            }
            self.serving = None;
        }
        self.messages.shrink_to(64);
        for client in self.deferred.clients() {
            scene.note_limit("client_work");
            while let Some(queued) = self.deferred.next(client, scene) {
                self.apply(queued, scene);
            }
        }
        self.take_logins(scene, max_logins);
    }

    /// The players of a scene that goes on from a snapshot all come back at once, and cannot play until they have. So this many
    /// logins are taken at a higher rate.
    pub fn expect_resumes(&mut self, count: usize) {
        self.expected_resumes = count;
    }

    fn take_logins(&mut self, scene: &mut LiveScene, most: usize) {
        let (mut taken, most) =
            (0, most.max(most.saturating_mul(RESUME_FACTOR).min(self.expected_resumes)));
        while taken < most {
            let Some(join) = self.logins.pop_front() else { return self.logins.shrink_to(64) };
            let client = join.link.client;
            self.expected_resumes = self.expected_resumes.saturating_sub(1);
            self.release_ended_sessions(scene);
            if let Some(grant) = self.router.directory.grant(join, &self.inbox) {
                self.join(grant, scene);
            }
            taken += scene.view_size(client).div_ceil(UNITS_A_LOGIN).max(1);
            self.serving = None;
        }
        if !self.logins.is_empty() {
            scene.note_limit("logins");
        }
    }

    /// Says that some inputs are about to be delivered.
    pub fn prefetch(&self, inputs: &[QueuedInput], scene: &LiveScene) {
        let clients = inputs.iter().map(|queued| queued.link.client);
        scene.prefetch_clients(clients.filter(|client| self.links.contains_key(client)));
    }

    pub fn has_waiting_logins(&self) -> bool {
        !self.logins.is_empty()
    }

    pub fn deliver(&mut self, queued: QueuedInput, scene: &mut LiveScene) {
        if let Some(queued) = self.deferred.filter(queued, scene) {
            self.apply(queued, scene);
        }
    }

    fn apply(&mut self, queued: QueuedInput, scene: &mut LiveScene) {
        let client = queued.link.client;
        match queued.input {
            Some(input) if self.links.contains_key(&client) => {
                self.serving = Some(client);
                scene.apply(client, input);
                self.serving = None;
            }
            // The player has left this scene. These inputs follow it to its new scene. Any other
            // request was about this scene, and is dropped.
            Some(
                Input::Lost
                | Input::Request(Request::Ping(_) | Request::Goodbye(_) | Request::Message(_)),
            ) => {
                self.router.directory.forward(queued, &self.inbox);
            }
            _ => {}
        }
    }

    fn join(&mut self, LoginGrant { join, token, is_new }: LoginGrant, scene: &mut LiveScene) {
        let (position, old_token) = (join.login.key().and(join.login.position), join.login.token());
        let client = self.register(&join.link);
        scene.apply(client, Input::Join(join.login, token));
        if scene.hero_of(client).is_some() {
            self.router.directory.note_tokens(token, old_token);
        }
        match (scene.hero_of(client), join.scene.filter(|name| **name != *self.inbox.name)) {
            (None, _) if is_new => self.router.directory.release(token),
            // Otherwise a ticket for another scene would be a way out of a fight.
            (Some(hero), Some(name)) if !scene.is_kept(client) => {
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
        report_if_closed(&join.link, scene);
    }

    /// Adds a connection before the scene gets its login, so that the connection is closed if the
    /// login makes the scene panic.
    fn register(&mut self, link: &Arc<ClientLink>) -> ClientId {
        self.links.insert(link.client, Arc::clone(link));
        self.congestion.forget(link.client);
        *self.serving.insert(link.client)
    }

    fn receive(
        &mut self,
        Arrival { handoff, link, to, refusal, .. }: Arrival,
        scene: &mut LiveScene,
    ) {
        self.router.directory.settle(handoff.token());
        if let Some(link) = &link {
            self.register(link);
        }
        match scene.arrive(handoff, &to) {
            Ok(hero) => {
                if let Some(why) = refusal {
                    scene.refuse_transfer(hero, why);
                }
                if let Some(link) = &link {
                    report_if_closed(link, scene);
                }
            }
            Err((handoff, why)) => {
                if let Some(link) = &link {
                    self.links.remove(&link.client);
                }
                self.router.send_back(
                    Box::new(Arrival { refusal, ..*Arrival::new(*handoff, link, to) }),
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
            match self.router.refusal(&to.scene) {
                Some(why) => {
                    tracing::debug!(scene = &*self.inbox.name, why, "a transfer is refused");
                    scene.refuse_transfer(hero, why);
                }
                None => self.remove_player(scene, hero, Some(to), started),
            }
        }
    }

    /// Removes a player for a transfer. With no destination, the scene itself is moving, and the
    /// player keeps its position on the scene's next node.
    pub fn remove_player(
        &mut self,
        scene: &mut LiveScene,
        hero: UnitId,
        to: Option<Destination>,
        _: &StartedTransfers,
    ) {
        let Some(handoff) = scene.depart(hero) else { return };
        let link = handoff.client().and_then(|client| self.links.get(&client).cloned());
        let to = to.unwrap_or_else(|| handoff.origin.clone());
        self.leaving.push_back(Arrival::new(handoff, link, to));
    }

    /// Builds this tick's frames and writes them to the sockets.
    pub fn publish(&mut self, scene: &mut LiveScene, _: StartedTransfers) -> PublishedTransfers {
        self.congestion.update(&self.links, scene);
        scene.publish(self);
        self.close_finished();
        PublishedTransfers(())
    }

    /// Sends the players who have left to their destinations.
    pub fn finish_transfers(&mut self, _: PublishedTransfers) {
        self.send_departures();
    }

    fn send_departures(&mut self) {
        for arrival in std::mem::take(&mut self.leaving) {
            if let Some(link) = &arrival.link {
                self.links.remove(&link.client);
            }
            self.router.send(arrival);
        }
    }

    pub fn release_ended_sessions(&self, scene: &mut LiveScene) {
        for token in scene.take_ended_sessions() {
            self.router.directory.release(token);
        }
    }

    /// Removes all players after a panic or the loss of the lease. The players in `kept` stay
    /// connected and wait for the restarted scene, except one whose input caused the panic. All
    /// others are told to log in again.
    pub fn evict_players(&mut self, mut kept: Vec<PlayerHandoff>, why: &str) {
        self.close_finished();
        self.send_departures();
        let suspect = self.serving.take().and_then(|client| self.links.remove(&client));
        if let Some(link) = suspect {
            link.outbox.close(shutdown_notice(why, SUSPECT_WAIT_MS));
        }
        kept.retain(|handoff| {
            handoff.client().is_none_or(|client| self.links.contains_key(&client))
        });
        self.router.directory.sweep(&self.inbox, kept.iter().map(PlayerHandoff::token));
        for handoff in kept.into_iter().rev() {
            let link = handoff.client().and_then(|client| self.links.remove(&client));
            let to = handoff.origin.clone();
            self.messages.push_front(InboxMessage::Arrival(Arrival::new(handoff, link, to)));
        }
        for (_, link) in self.links.drain() {
            link.outbox.close(shutdown_notice(why, 0));
        }
    }

    /// Takes back the players that a panic has left waiting, and that a snapshot has too. They are by their numbers.
    pub fn take_salvaged(&mut self, players: &[Absentee]) -> HashMap<u64, PlayerHandoff> {
        let wanted: HashSet<u64> = players.iter().map(|it| number(it.token)).collect();
        let mut found = HashMap::new();
        for message in std::mem::take(&mut self.messages) {
            match message {
                InboxMessage::Arrival(arrival)
                    if arrival.handoff.is_salvaged()
                        && wanted.contains(&number(arrival.handoff.token())) =>
                {
                    self.router.directory.settle(arrival.handoff.token());
                    if let Some(link) = arrival.link {
                        self.congestion.forget(link.client);
                        self.links.insert(link.client, link);
                    }
                    found.insert(number(arrival.handoff.token()), arrival.handoff);
                }
                other => self.messages.push_back(other),
            }
        }
        found
    }

    /// Sends every client after its scene, which has gone to another node.
    pub fn redirect_all(
        &mut self,
        node: &Node,
        redirects: impl Iterator<Item = (ClientId, Redirect)>,
    ) {
        for (client, Redirect { ticket, .. }) in redirects {
            if let Some(link) = self.links.remove(&client) {
                link.outbox.close(Some(net::redirect(link.outbox.framing, node, ticket)));
            }
        }
        self.close_all("the scene has moved");
    }

    /// For a scene whose players the directory no longer has here. The logins that were waiting are routed again.
    pub fn close_all(&mut self, why: &str) {
        let logins = self.logins.drain(..).map(InboxMessage::Join);
        for message in logins.chain(self.messages.drain(..)).chain(self.inbox.take_messages()) {
            if let InboxMessage::Join(join) = message {
                _ = join.retry.send(());
            }
        }
        for (_, link) in self.links.drain() {
            link.outbox.close(shutdown_notice(why, 0));
        }
    }

    /// Closes the clients that wait in the inbox, because the scene will not restart.
    pub fn refuse_waiting(&mut self, why: &str) {
        let logins = self.logins.drain(..).map(InboxMessage::Join);
        for message in logins.chain(self.messages.drain(..)).chain(self.inbox.take_messages()) {
            let link = match message {
                InboxMessage::Join(join) => Some(join.link),
                InboxMessage::Arrival(arrival) => {
                    self.router.directory.release(arrival.handoff.token());
                    arrival.link
                }
                InboxMessage::Forwarded(_) => None,
            };
            if let Some(link) = link {
                link.outbox.close(shutdown_notice(why, 0));
            }
        }
    }
}

/// Tells the scene about a connection that closed on its way here, when it could not tell this
/// scene itself.
fn report_if_closed(link: &ClientLink, scene: &mut LiveScene) {
    if link.outbox.is_closed() {
        scene.apply(link.client, Input::Lost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::{Directory, Permit};
    use crate::scene::{Scene, Settings};
    use crate::{grid::Grid, terrain::Terrain};

    #[tokio::test]
    async fn the_client_that_a_scene_panicked_at_is_the_one_that_is_not_kept() {
        let (directory, inbox) =
            (Arc::<Directory>::default(), Inbox::new("a", tokio::sync::mpsc::channel(1).0));
        directory.open(&inbox);
        let mut connections = SceneConnections::new(inbox, TransferRouter::new(&directory, None));
        let terrain = Terrain::open(Grid::new(9, 9, 1.0).unwrap());
        let mut scene = LiveScene::new(Scene::new(Settings::new("a"), terrain.into()).unwrap());
        let links = [1, 2, 3].map(ClientLink::unconnected);
        for link in links.clone() {
            connections.messages.push_back(InboxMessage::Join(Join {
                number: link.client.0,
                link,
                login: crate::scene::Login::guest(""),
                scene: None,
                permit: Permit::Free,
                retry: tokio::sync::oneshot::channel().0,
            }));
        }
        scene.advance(1);
        connections.take_messages(&mut scene, 3);

        connections.serving = Some(ClientId(2));
        connections.evict_players(scene.salvage(), "");
        assert_eq!(links.map(|link| link.outbox.is_closed()), [false, true, false]);
        assert_eq!((directory.players(), connections.messages.len()), (2, 2));
    }
}
