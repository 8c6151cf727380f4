//! Decides whether a Hello gets in, and to which scene.

use std::collections::HashMap;
use std::sync::Arc;

use metrics::{Counter, Gauge};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Outbox;
use super::directory::{self, Directory, Join};
use crate::auth::{MAX_NAME_BYTES, Secret, Ticket};
use crate::config::Limits;
use crate::proto::closed::Reason;
use crate::proto::{self, Closed, Hello};
use crate::scene::{Login, Token};
use crate::store::Store;

pub(crate) struct NetMetrics {
    pub connections: Gauge,
    pub requests: Counter,
    pub received_bytes: Counter,
    pub socket_writes: Counter,
    pub sent_bytes: Counter,
    pub closed: HashMap<Reason, Counter>,
    pub limit_hits: HashMap<&'static str, Counter>,
}

impl NetMetrics {
    /// Counts a limit's being reached.
    pub fn hit(&self, limit: &str) {
        self.limit_hits.get(limit).inspect(|counter| counter.increment(1));
    }
}

/// What all sessions share.
pub(crate) struct Lobby {
    pub directory: Arc<Directory>,
    /// Where those go who name no scene.
    pub first_scene: String,
    pub door: super::door::Door,
    pub tasks: TaskTracker,
    /// Cancelled once no new player is to be let in, and once all are to be told to go.
    pub draining: CancellationToken,
    pub hang_up: CancellationToken,
    pub store: Option<Arc<Store>>,
    pub ticket_secret: Option<Secret>,
    pub guests: bool,
    pub limits: Limits,
    pub metrics: Arc<NetMetrics>,
}

pub(super) fn stopping() -> Closed {
    Closed::new(Reason::Shutdown, "the server is stopping")
}

impl Lobby {
    /// Posts a Hello to the scene that it is for.
    pub(super) async fn admit(&self, hello: Hello, link: Arc<Outbox>) -> Result<(), Closed> {
        if hello.protocol != proto::VERSION {
            let detail = format!(
                "this server speaks protocol {}, and the Hello names {}",
                proto::VERSION,
                hello.protocol
            );
            return Err(Closed::new(Reason::Protocol, detail));
        }
        if self.draining.is_cancelled() && hello.resume.is_empty() {
            return Err(stopping());
        }
        let (waits, mut insists) = (hello.wait_for_ready, None);
        let (login, scene) = if !hello.resume.is_empty() {
            (Login::Resume(Token(hello.resume.try_into().map_err(|_| directory::expired())?)), None)
        } else if hello.ticket.is_empty() {
            self.admit_guest(hello)?
        } else {
            let ticket = self.verify(&hello.ticket)?;
            insists.clone_from(&ticket.scene);
            self.admit_player(ticket).await?
        };
        self.directory.send(
            Join { link, login, waits, scene: insists },
            scene.as_ref().unwrap_or(&self.first_scene),
        )
    }

    fn admit_guest(&self, hello: Hello) -> Result<(Login, Option<String>), Closed> {
        if !self.guests {
            let detail = "guests are off; send a ticket, or let them in with `guests = true` under [auth] in the server's config";
            return Err(Closed::new(Reason::Unauthorized, detail));
        }
        if hello.name.len() > MAX_NAME_BYTES {
            return Err(Closed::new(
                Reason::Refused,
                format!("a name may have {MAX_NAME_BYTES} bytes at most"),
            ));
        }
        let login = Login::Guest { name: hello.name, position: hello.position.map(Into::into) };
        Ok((login, Some(hello.scene).filter(|scene| !scene.is_empty())))
    }

    fn verify(&self, ticket: &str) -> Result<Ticket, Closed> {
        let refuse = |detail: String| Closed::new(Reason::Unauthorized, detail);
        let secret = self.ticket_secret.as_ref().ok_or_else(|| {
            refuse("this server has no ticket_secret, so it takes no tickets".into())
        })?;
        Ticket::verify(ticket, secret).map_err(|error| refuse(error.to_string()))
    }

    /// What a ticket leaves open is as it was when the player was last here.
    async fn admit_player(&self, ticket: Ticket) -> Result<(Login, Option<String>), Closed> {
        let Ticket { player: key, name, mut scene, position, .. } = ticket;
        let mut position = position.map(Into::into);
        if let Some(store) = self.store.as_ref().filter(|_| scene.is_none() || position.is_none()) {
            let last = store.place(&key).await.map_err(|error| {
                tracing::error!(error, "cannot read a player's last place");
                Closed {
                    retry_after_ms: 5000,
                    ..Closed::new(Reason::Refused, "the server cannot read its store")
                }
            })?;
            if let Some((its, place)) = last.filter(|(its, _)| {
                scene.as_deref().map_or(self.directory.has(its), |scene| *scene == **its)
            }) {
                (scene, position) = (Some(its.to_string()), position.or(Some(place)));
            }
        }
        Ok((Login::Player { key, name: name.unwrap_or_default(), position }, scene))
    }
}
