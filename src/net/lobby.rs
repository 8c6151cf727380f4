//! Decides whether a Hello gets in, and to which scene.

use std::sync::Arc;

use glam::DVec3;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::NetMetrics;
use super::Outbox;
use super::directory::{self, Directory};
use super::inbox::{Join, Permit};
use super::usher::Usher;
use crate::auth::{MAX_NAME_BYTES, Secret, Ticket};
use crate::cluster::{Cluster, Redirect};
use crate::config::Limits;
use crate::proto::closed::Reason;
use crate::proto::cluster::Entrant;
use crate::proto::{self, Closed, Hello};
use crate::scene::{Login, ResumeToken};
use crate::store::Store;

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
    pub cluster: Option<Arc<Cluster>>,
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
        let (wait_for_ready, usher) = (
            hello.wait_for_ready,
            self.cluster.as_ref().map(|cluster| Usher {
                lobby: self,
                cluster,
                framing: link.framing,
            }),
        );
        let mut entrant = match &usher {
            Some(usher) if hello.resume.is_empty() && Redirect::is_one(&hello.ticket) => {
                usher.redeem(&hello.ticket).await?
            }
            _ => self.identify(hello)?,
        };
        let (number, insists) = (
            directory::number_for(&login(&entrant)?)?,
            entrant.key.as_ref().and(entrant.scene.clone()),
        );
        let permit = match usher {
            Some(usher) => usher.admit(&mut entrant, number).await?,
            None if self.draining.is_cancelled() && entrant.resume.is_empty() => {
                return Err(stopping());
            }
            None => {
                self.recall(&mut entrant, async |scene| Ok(self.directory.has(scene))).await?;
                Permit::Free
            }
        };
        let login = Login { wait_for_ready, ..login(&entrant)? };
        let join = Join { link, login, scene: insists, number, permit };
        self.directory.send(join, self.scene_of(&entrant))
    }

    pub(super) fn scene_of<'a>(&'a self, entrant: &'a Entrant) -> &'a str {
        entrant.scene.as_ref().unwrap_or(&self.first_scene)
    }

    /// Who a Hello is from, if it may come in.
    fn identify(&self, hello: Hello) -> Result<Entrant, Closed> {
        let Hello { resume, ticket, scene, name, position, .. } = hello;
        if !resume.is_empty() {
            return Ok(Entrant { resume, ..Entrant::default() });
        } else if !ticket.is_empty() {
            let Ticket { player, name, scene, position, .. } = self.verify(&ticket)?;
            let (name, position) =
                (name.unwrap_or_default(), position.map(|position| DVec3::from(position).into()));
            return Ok(Entrant { key: Some(player), name, scene, position, resume });
        } else if !self.guests {
            let detail = "guests are off; send a ticket, or let them in with `guests = true` under [auth] in the server's config";
            return Err(Closed::new(Reason::Unauthorized, detail));
        } else if name.len() > MAX_NAME_BYTES {
            return Err(Closed::new(
                Reason::Refused,
                format!("a name may have {MAX_NAME_BYTES} bytes at most"),
            ));
        }
        let (scene, position) = (
            Some(scene).filter(|scene| !scene.is_empty()),
            position.map(|point| DVec3::from(point).into()),
        );
        Ok(Entrant { key: None, name, scene, position, resume })
    }

    fn verify(&self, ticket: &str) -> Result<Ticket, Closed> {
        let refuse = |detail: String| Closed::new(Reason::Unauthorized, detail);
        let secret = self.ticket_secret.as_ref().ok_or_else(|| {
            refuse("this server has no ticket_secret, so it takes no tickets".into())
        })?;
        Ticket::verify(ticket, secret).map_err(|error| refuse(error.to_string()))
    }

    /// What a ticket leaves open is as it was when the player was last here, if that scene still `exists`.
    pub(super) async fn recall(
        &self,
        entrant: &mut Entrant,
        exists: impl AsyncFnOnce(&str) -> Result<bool, Closed>,
    ) -> Result<(), Closed> {
        let (Some(store), Some(key)) = (&self.store, &entrant.key) else { return Ok(()) };
        if entrant.scene.is_some() && entrant.position.is_some() {
            return Ok(());
        }
        let last = store.place(key).await.map_err(|error| {
            tracing::error!(error, "cannot read a player's last place");
            Closed {
                retry_after_ms: 2000,
                ..Closed::new(Reason::Refused, "the server cannot read its store")
            }
        })?;
        let Some((its, place)) = last else { return Ok(()) };
        let applies = match &entrant.scene {
            Some(scene) => *scene == *its,
            None => exists(&its).await?,
        };
        if applies {
            (entrant.scene, entrant.position) =
                (Some(its.to_string()), entrant.position.or(Some(place.into())));
        }
        Ok(())
    }
}

pub(super) fn login(entrant: &Entrant) -> Result<Login, Closed> {
    let login = match (&entrant.resume[..], &entrant.key) {
        ([], Some(key)) => Login::player(key, &entrant.name),
        ([], None) => Login::guest(&entrant.name),
        (token, _) => {
            Login::resume(ResumeToken(token.try_into().map_err(|_| directory::expired())?))
        }
    };
    Ok(login.at(entrant.position.map(Into::into)))
}
