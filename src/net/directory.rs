//! Which scenes run on this server, and which scene has each player.
//!
//! Two scenes must never admit the same player at once. So only the scene that has a player may
//! transfer it, and the player is put in the next scene's inbox under the same lock that changes
//! its entry. When a scene handles a login, it checks the entry again. If the player has moved
//! since, the login is passed to the player's new scene.
//!
//! In a cluster, each entry also holds the player's [`PlayerLease`]. No entry is made without one.

use std::collections::{BTreeMap, HashMap, HashSet, hash_map};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use super::inbox::{Arrival, ClientLink, Inbox, InboxMessage, Join, Permit, QueuedInput};
use super::refusals::{expired, no_scene};
use crate::cluster::{PlayerLease, TransitLease};
use crate::lock;
use crate::proto::Closed;
use crate::proto::closed::Reason;
use crate::scene::{Absentee, Identity, Login, ResumeToken};
use crate::store::Store;

struct Entry {
    scene: Arc<Inbox>,
    key: Option<String>,
    /// Whether the player is still waiting in that scene's inbox.
    in_transit: bool,
    player_lease: Option<Arc<PlayerLease>>,
    /// Its latest connection, so that this can be closed if the scene is stuck.
    link: Weak<ClientLink>,
}

#[derive(Default)]
struct Tables {
    /// The scenes that accept new players.
    scenes: BTreeMap<Arc<str>, Arc<Inbox>>,
    /// By player number. A player's resume tokens all start with that number.
    players: HashMap<u64, Entry>,
}

/// A player whose scene is on its way to another node. Its logins wait.
pub(crate) struct Carried {
    pub number: u64,
    entry: Entry,
    lease: TransitLease,
}

/// Permission for one scene to accept one login.
pub(crate) struct LoginGrant {
    pub join: Join,
    pub token: ResumeToken,
    /// Whether the player's entry was made for this login. If so, it must be removed if the login
    /// fails.
    pub is_new: bool,
}

fn first_eight(bytes: &[u8]) -> u64 {
    u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_default())
}

/// The player number that a resume token starts with.
pub(crate) fn number(token: ResumeToken) -> u64 {
    first_eight(&token.0)
}

fn no_randomness(error: getrandom::Error) -> Closed {
    Closed::new(Reason::Refused, format!("the server has no random numbers: {error}"))
}

/// The player number for a login. For a key it is a hash, so that every node gets the same number.
/// For a guest it is random.
pub(super) fn number_for(login: &Login) -> Result<u64, Closed> {
    match &login.identity {
        Identity::Key(key) => Ok(first_eight(&Sha256::digest(key))),
        Identity::Token(token) => Ok(number(*token)),
        Identity::Guest => getrandom::u64().map_err(no_randomness),
    }
}

#[derive(Default)]
pub(crate) struct Directory {
    tables: Mutex<Tables>,
    scene_started: Notify,
    /// A single server with snapshots stores who is here, so that a crash brings back nobody who has left.
    session_store: Option<Arc<Store>>,
}

impl Directory {
    pub fn new(session_store: Option<Arc<Store>>) -> Self {
        Self { session_store, ..Self::default() }
    }

    /// Call it with the tables locked, so that the writes for one player are in order.
    fn store_session(&self, number: u64, tokens: impl IntoIterator<Item = ResumeToken>) {
        if let Some(store) = &self.session_store {
            store.write_session(number, tokens.into_iter().collect());
        }
    }

    pub fn open(&self, scene: &Arc<Inbox>) {
        lock(&self.tables).scenes.insert(scene.name.clone(), Arc::clone(scene));
    }

    /// Stops sending new players to a scene.
    pub fn close(&self, name: &str) {
        lock(&self.tables).scenes.remove(name);
    }

    pub fn has(&self, name: &str) -> bool {
        lock(&self.tables).scenes.contains_key(name)
    }

    /// Whether a scene is here, and has its players. Until then, a new login might pass one of those.
    pub(super) fn is_running(&self, name: &str) -> bool {
        lock(&self.tables).scenes.get(name).is_some_and(|scene| !scene.is_paused())
    }

    /// Notes that a scene has been loaded, with its players.
    pub fn note_start(&self, scene: &Inbox) {
        scene.set_paused(false);
        self.scene_started.notify_waiters();
    }

    /// Waits until that happens to any scene, or for a time at most.
    pub(super) async fn wait_for_start(&self, most: Duration) {
        _ = tokio::time::timeout(most, self.scene_started.notified()).await;
    }

    /// Notes that a scene has a player from a snapshot. Returns false if another scene has that player.
    pub fn adopt(
        &self,
        scene: &Arc<Inbox>,
        player: &Absentee,
        lease: Option<TransitLease>,
    ) -> bool {
        let players = &mut lock(&self.tables).players;
        let hash_map::Entry::Vacant(place) = players.entry(number(player.token)) else {
            return false;
        };
        let (key, player_lease) = (player.key.clone(), lease.map(TransitLease::settle));
        place.insert(Entry {
            scene: Arc::clone(scene),
            key,
            in_transit: false,
            player_lease,
            link: Weak::new(),
        });
        true
    }

    /// Forgets all the players of a scene that is stuck. Returns their leases and their connections.
    pub fn evict(&self, scene: &Arc<Inbox>) -> (Vec<Arc<PlayerLease>>, Vec<Arc<ClientLink>>) {
        let (mut leases, mut links) = (Vec::new(), Vec::new());
        for (_, entry) in
            lock(&self.tables).players.extract_if(|_, it| Arc::ptr_eq(&it.scene, scene))
        {
            leases.extend(entry.player_lease);
            links.extend(entry.link.upgrade());
        }
        (leases, links)
    }

    pub(super) fn has_player(&self, number: u64) -> bool {
        lock(&self.tables).players.contains_key(&number)
    }

    /// Sends a login to the scene that has its player. If no scene has it, the login goes to
    /// `scene`.
    pub(super) fn send(&self, join: Join, scene: &str) -> Result<(), Closed> {
        let tables = lock(&self.tables);
        let own = tables.players.get(&join.number).map(|entry| &entry.scene);
        let Some(inbox) = own.or(tables.scenes.get(scene)) else {
            return Err(match (join.permit, join.login.token()) {
                (Permit::Free, Some(_)) => expired(),
                (Permit::Free, _) => {
                    let names: Vec<_> = tables.scenes.keys().take(10).collect();
                    Closed::new(
                        Reason::Refused,
                        format!("{}; try one of {names:?}", no_scene(scene)),
                    )
                }
                _ => {
                    _ = join.retry.send(());
                    return Ok(());
                }
            });
        };
        match (&join.permit, &join.scene) {
            (Permit::Free, Some(scene)) if !tables.scenes.contains_key(scene.as_str()) => {
                Err(Closed::new(Reason::Refused, no_scene(scene)))
            }
            _ => {
                inbox.push(InboxMessage::Join(join));
                Ok(())
            }
        }
    }

    /// Lets `scene` accept a login from its inbox. Returns `None` if the login was refused, is to be
    /// routed again, or was passed to the scene that has the player now.
    pub fn grant(&self, join: Join, scene: &Arc<Inbox>) -> Option<LoginGrant> {
        let refuse = |closed| {
            join.link.outbox.close(Some(closed));
            None
        };
        let retry = |join: Join| {
            _ = join.retry.send(());
            None
        };
        let mut token = ResumeToken([0; 20]);
        if let Err(error) = getrandom::fill(&mut token.0) {
            return refuse(no_randomness(error));
        }
        token.0[..8].copy_from_slice(&join.number.to_be_bytes());
        let tables = &mut *lock(&self.tables);
        let key = join.login.key();
        let player_lease = match (tables.players.get_mut(&join.number), &join.permit) {
            (Some(entry), _) if key.is_some() && entry.key.as_deref() != key => {
                return refuse(Closed::new(
                    Reason::Refused,
                    "a player whose key has the same hash is here",
                ));
            }
            (Some(entry), _) if entry.in_transit || !Arc::ptr_eq(&entry.scene, scene) => {
                entry.scene.push(InboxMessage::Join(join));
                return None;
            }
            (Some(entry), _) => {
                entry.link = Arc::downgrade(&join.link);
                return Some(LoginGrant { join, token, is_new: false });
            }
            (None, Permit::Free) if join.login.token().is_some() => {
                return refuse(expired());
            }
            (None, Permit::Free) => None,
            (None, Permit::PlayerLease(player_lease)) if player_lease.is_held() => {
                Some(Arc::clone(player_lease))
            }
            (None, _) => return retry(join),
        };
        if !tables.scenes.get(&scene.name).is_some_and(|open| Arc::ptr_eq(open, scene)) {
            return retry(join);
        }
        let entry = Entry {
            scene: Arc::clone(scene),
            key: key.map(Into::into),
            in_transit: false,
            player_lease,
            link: Arc::downgrade(&join.link),
        };
        tables.players.insert(join.number, entry);
        Some(LoginGrant { join, token, is_new: true })
    }

    /// Records the tokens that can resume a player after a login: the new one, and the `old` one if
    /// it is still valid.
    pub fn note_tokens(&self, token: ResumeToken, old: Option<ResumeToken>) {
        let (tables, tokens) = (lock(&self.tables), [token].into_iter().chain(old));
        match tables.players.get(&number(token)).and_then(|entry| entry.player_lease.as_ref()) {
            Some(player_lease) => player_lease.set_tokens(tokens),
            None => self.store_session(number(token), tokens),
        }
    }

    /// Forgets a player whose session has ended.
    pub fn release(&self, token: ResumeToken) {
        let mut tables = lock(&self.tables);
        tables.players.remove(&number(token));
        self.store_session(number(token), []);
    }

    /// Forgets a player who is going to another node, and returns its lease.
    pub fn remove_for_transit(&self, token: ResumeToken) -> Option<TransitLease> {
        let mut tables = lock(&self.tables);
        tables.players.remove(&number(token))?.player_lease.map(PlayerLease::into_transit)
    }

    /// Forgets a player whose scene is about to go to another node.
    pub fn remove_for_carrying(&self, token: ResumeToken) -> Option<Carried> {
        let entry = lock(&self.tables).players.remove(&number(token))?;
        Some(Carried {
            number: number(token),
            lease: entry.player_lease.clone()?.into_transit(),
            entry,
        })
    }

    /// For a player whose scene has stayed here after all.
    pub fn put_back(&self, Carried { number, entry, lease }: Carried) {
        lock(&self.tables).players.insert(number, entry);
        lease.settle();
    }

    /// Forgets the players of a scene that has failed. The players in `kept` stay, and are marked
    /// as in transit until the restarted scene takes them back.
    pub fn sweep(&self, scene: &Arc<Inbox>, kept: impl Iterator<Item = ResumeToken>) {
        let (kept, tables) = (kept.map(number).collect::<HashSet<u64>>(), &mut *lock(&self.tables));
        tables.players.retain(|number, entry| {
            if !Arc::ptr_eq(&entry.scene, scene) {
                return true;
            }
            entry.in_transit |= kept.contains(number);
            if !entry.in_transit {
                self.store_session(*number, []);
            }
            entry.in_transit
        });
    }

    /// How many players there are, in scenes and between them.
    pub fn players(&self) -> usize {
        lock(&self.tables).players.len()
    }

    /// Puts a player in the inbox of its destination. If that scene does not run here, the player
    /// is returned as the error.
    pub fn transfer(&self, mut arrival: Box<Arrival>) -> Result<(), Box<Arrival>> {
        let tables = &mut *lock(&self.tables);
        let Some(scene) = tables.scenes.get(arrival.to.scene.as_str()) else { return Err(arrival) };
        let (number, scene) = (number(arrival.handoff.token()), Arc::clone(scene));
        if let Some(player_lease) = arrival.player_lease.take() {
            let (key, player_lease) =
                (arrival.handoff.key().map(Into::into), Some(player_lease.settle()));
            tables.players.insert(
                number,
                Entry {
                    scene: Arc::clone(&scene),
                    key,
                    in_transit: true,
                    player_lease,
                    link: arrival.link.as_ref().map(Arc::downgrade).unwrap_or_default(),
                },
            );
        } else if let Some(entry) = tables.players.get_mut(&number) {
            (entry.scene, entry.in_transit) = (Arc::clone(&scene), true);
        }
        let link = arrival.link.clone();
        // The player goes into the inbox first. Otherwise a request from its connection could reach
        // the scene before the player does.
        scene.push(InboxMessage::Arrival(arrival));
        if let Some(link) = link {
            link.scene.set(&scene);
        }
        Ok(())
    }

    /// Records that a scene has taken a player out of its inbox.
    pub fn settle(&self, token: ResumeToken) {
        if let Some(entry) = lock(&self.tables).players.get_mut(&number(token)) {
            entry.in_transit = false;
        }
    }

    /// Passes an input to the player's new scene, if the player has left the scene that received
    /// it.
    pub fn forward(&self, queued: QueuedInput, from: &Arc<Inbox>) {
        let _tables = lock(&self.tables);
        if let Some(scene) = queued.link.scene.get().filter(|scene| !Arc::ptr_eq(scene, from)) {
            scene.push(InboxMessage::Forwarded(queued));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::inbox::ClientLink;
    use tokio::sync::mpsc;

    #[test]
    fn a_scene_that_has_ended_is_granted_no_new_player() {
        let (directory, scene) = (Directory::default(), Inbox::new("raid", mpsc::channel(1).0));
        let join = |key: &str| Join {
            link: ClientLink::unconnected(0),
            login: Login::player(key, ""),
            scene: None,
            number: key.len() as u64,
            permit: Permit::Free,
            retry: tokio::sync::oneshot::channel().0,
        };
        directory.open(&scene);
        assert!(directory.grant(join("early"), &scene).is_some());
        directory.close("raid");
        assert!(directory.grant(join("late"), &scene).is_none());
    }
}
