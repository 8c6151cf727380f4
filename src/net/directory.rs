//! Which scenes there are, and which of them has each player.
//!
//! Only the scene that has a player hands it on, and it posts the player and changes the entry under
//! one lock. A login is checked against the entry when a scene takes it up, and is sent after the player
//! if that has moved. So there is never a moment at which two scenes could both let a player in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc};

use super::Outbox;
use crate::lock;
use crate::proto::Closed;
use crate::proto::closed::Reason;
use crate::scene::{Destination, Input, Login, Token, Traveller};

/// An input on its way to a scene.
pub(crate) struct Envelope {
    pub link: Arc<Outbox>,
    /// `None` for a request of a kind that this server does not know.
    pub input: Option<Input>,
    /// Holds one of the sender's places in the queue, until the scene drops it.
    pub _place: Option<OwnedSemaphorePermit>,
}

pub(crate) struct Join {
    pub link: Arc<Outbox>,
    pub login: Login,
    pub waits: bool,
    /// The scene that a ticket insists on, even for a player who is in another.
    pub scene: Option<String>,
}

pub(crate) struct Arrival {
    pub traveller: Traveller,
    pub link: Option<Arc<Outbox>>,
    pub to: Destination,
    /// Why it was turned away, if it is on its way back.
    pub refusal: Option<String>,
}

/// There is at most one for each connection and each player, and a few inputs for each that moved.
pub(crate) enum Post {
    Join(Join),
    Arrival(Box<Arrival>),
    Forwarded(Envelope),
}

/// How to reach a scene's task.
pub(crate) struct Inbox {
    pub name: Arc<str>,
    pub inputs: mpsc::Sender<Envelope>,
    posts: Mutex<Vec<Post>>,
    /// Rung for anything but an input, in case the scene is resting.
    pub bell: Notify,
}

impl Inbox {
    pub fn new(name: &str, inputs: mpsc::Sender<Envelope>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), inputs, posts: Mutex::default(), bell: Notify::new() })
    }

    pub fn take_posts(&self) -> Vec<Post> {
        std::mem::take(&mut lock(&self.posts))
    }

    fn post(&self, post: Post) {
        let mut posts = lock(&self.posts);
        // A scene that is stuck takes none, and each login that has given up still holds its socket.
        if posts.len().is_power_of_two() {
            posts.retain(|post| !matches!(post, Post::Join(join) if join.link.is_closed()));
        }
        posts.push(post);
        self.bell.notify_one();
    }
}

struct Entry {
    scene: Arc<Inbox>,
    key: Option<String>,
    /// Whether that scene has yet to take it from its posts.
    in_transit: bool,
}

#[derive(Default)]
struct Tables {
    /// Those that take newcomers.
    scenes: BTreeMap<Arc<str>, Arc<Inbox>>,
    /// By the number that a player's tokens start with.
    players: HashMap<u32, Entry>,
    by_key: HashMap<String, u32>,
    last_number: u32,
}

/// A scene's right to let a login in.
pub(crate) struct Claim {
    pub join: Join,
    pub token: Token,
    /// Whether the entry was made for it, and must go if the login fails.
    pub is_new: bool,
}

fn number(token: Token) -> u32 {
    u32::from_be_bytes([token.0[0], token.0[1], token.0[2], token.0[3]])
}

#[derive(Default)]
pub(crate) struct Directory(Mutex<Tables>);

impl Tables {
    fn number_of(&self, login: &Login) -> Option<u32> {
        match login {
            Login::Player { key, .. } => self.by_key.get(key).copied(),
            Login::Resume(token) => {
                Some(number(*token)).filter(|number| self.players.contains_key(number))
            }
            _ => None,
        }
    }
}

pub(super) fn expired() -> Closed {
    Closed::new(Reason::ResumeExpired, "the token is unknown or has expired: log in again")
}

impl Directory {
    pub fn open(&self, scene: &Arc<Inbox>) {
        lock(&self.0).scenes.insert(scene.name.clone(), Arc::clone(scene));
    }

    /// Sends nobody new to a scene.
    pub fn close(&self, name: &str) {
        lock(&self.0).scenes.remove(name);
    }

    pub fn has(&self, name: &str) -> bool {
        lock(&self.0).scenes.contains_key(name)
    }

    /// Posts a login to the scene that has its player, or else to the one named.
    pub(super) fn send(&self, join: Join, scene: &str) -> Result<(), Closed> {
        let tables = lock(&self.0);
        let own = tables.number_of(&join.login).and_then(|number| tables.players.get(&number));
        match (own.map(|entry| &entry.scene), tables.scenes.get(scene), &join.login) {
            (None, _, Login::Resume(_)) => return Err(expired()),
            (_, None, _) if own.is_none() || join.scene.is_some() => {
                let asked: String = scene.chars().take(64).collect();
                let names: Vec<_> = tables.scenes.keys().take(10).collect();
                return Err(Closed::new(
                    Reason::Refused,
                    format!("there is no scene {asked:?}; try one of {names:?}"),
                ));
            }
            (own, named, _) => own
                .or(named)
                .into_iter()
                .zip([join])
                .for_each(|(scene, join)| scene.post(Post::Join(join))),
        }
        Ok(())
    }

    /// Gives a scene the right to a login that it was sent, or else sends that on or refuses it.
    pub fn claim(&self, join: Join, scene: &Arc<Inbox>) -> Option<Claim> {
        let mut token = Token([0; 20]);
        if let Err(error) = getrandom::fill(&mut token.0) {
            join.link.close(Some(Closed::new(
                Reason::Refused,
                format!("the server has no random numbers: {error}"),
            )));
            return None;
        }
        let tables = &mut *lock(&self.0);
        let known = tables.number_of(&join.login);
        let number = match (
            known.and_then(|number| Some((number, tables.players.get(&number)?))),
            &join.login,
        ) {
            (Some((_, entry)), _) if entry.in_transit || !Arc::ptr_eq(&entry.scene, scene) => {
                entry.scene.post(Post::Join(join));
                return None;
            }
            (Some((number, _)), _) => number,
            (None, Login::Resume(_)) => {
                join.link.close(Some(expired()));
                return None;
            }
            (None, _)
                if !tables.scenes.get(&scene.name).is_some_and(|open| Arc::ptr_eq(open, scene)) =>
            {
                join.link.close(Some(Closed {
                    retry_after_ms: 100,
                    ..Closed::new(Reason::Refused, "the scene has just ended")
                }));
                return None;
            }
            (None, login) => {
                let number = (1..=u32::MAX)
                    .map(|step| tables.last_number.wrapping_add(step))
                    .find(|number| !tables.players.contains_key(number))?;
                let key =
                    if let Login::Player { key, .. } = login { Some(key.clone()) } else { None };
                tables.by_key.extend(key.clone().map(|key| (key, number)));
                tables
                    .players
                    .insert(number, Entry { scene: Arc::clone(scene), key, in_transit: false });
                tables.last_number = number;
                number
            }
        };
        token.0[..4].copy_from_slice(&number.to_be_bytes());
        Some(Claim { join, token, is_new: known.is_none() })
    }

    /// Forgets a player who has left for good.
    pub fn release(&self, token: Token) {
        let mut tables = lock(&self.0);
        if let Some(Entry { key: Some(key), .. }) = tables.players.remove(&number(token)) {
            tables.by_key.remove(&key);
        }
    }

    /// Forgets the players of a scene that has broken down, but for those that are `kept`, which it is to
    /// take in anew.
    pub fn sweep(&self, scene: &Arc<Inbox>, kept: impl Iterator<Item = Token>) {
        let (kept, tables) = (kept.map(number).collect::<HashSet<u32>>(), &mut *lock(&self.0));
        tables.players.retain(|number, entry| {
            if !Arc::ptr_eq(&entry.scene, scene) {
                return true;
            }
            entry.in_transit |= kept.contains(number);
            entry
                .key
                .iter()
                .filter(|_| !entry.in_transit)
                .for_each(|key| _ = tables.by_key.remove(key));
            entry.in_transit
        });
    }

    /// How many players there are, in scenes and between them.
    pub fn players(&self) -> usize {
        lock(&self.0).players.len()
    }

    /// Posts a player to its destination, or gives it back if there is no such scene.
    pub fn hand_on(&self, arrival: Box<Arrival>) -> Result<(), Box<Arrival>> {
        let tables = &mut *lock(&self.0);
        let Some(scene) = tables.scenes.get(arrival.to.scene.as_str()) else { return Err(arrival) };
        if let Some(entry) = tables.players.get_mut(&number(arrival.traveller.token())) {
            (entry.scene, entry.in_transit) = (Arc::clone(scene), true);
        }
        let link = arrival.link.clone();
        // In this order, so that nothing that the connection sends gets there first.
        scene.post(Post::Arrival(arrival));
        link.inspect(|link| link.seat(scene));
        Ok(())
    }

    /// A scene has taken a player from its posts.
    pub fn settle(&self, token: Token) {
        lock(&self.0)
            .players
            .get_mut(&number(token))
            .into_iter()
            .for_each(|entry| entry.in_transit = false);
    }

    /// Sends an input after a player who has left the scene that got it.
    pub fn forward(&self, envelope: Envelope, from: &Arc<Inbox>) {
        let _tables = lock(&self.0);
        if let Some(scene) = envelope.link.scene().filter(|scene| !Arc::ptr_eq(scene, from)) {
            scene.post(Post::Forwarded(envelope));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scene_that_has_ended_cannot_claim_a_new_player() {
        let (directory, scene) = (Directory::default(), Inbox::new("raid", mpsc::channel(1).0));
        let join = |key: &str| Join {
            link: Arc::new(Outbox::unconnected(0)),
            login: Login::Player { key: key.into(), name: String::new(), position: None },
            waits: false,
            scene: None,
        };
        directory.open(&scene);
        assert!(directory.claim(join("early"), &scene).is_some());
        directory.close("raid");
        assert!(directory.claim(join("late"), &scene).is_none());
    }
}
