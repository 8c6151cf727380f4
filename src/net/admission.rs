//! Decides whether a client's Hello is accepted, and sends its login to the right scene.

use std::sync::Arc;

use glam::DVec3;

use super::directory;
use super::inbox::{ClientLink, Join, Permit};
use super::login_router::LoginRouter;
use super::placement::{Placement, login};
use super::refusals::stopping;
use crate::auth::{MAX_NAME_BYTES, Secret, Ticket};
use crate::cluster::{Cluster, Redirect};
use crate::proto::closed::Reason;
use crate::proto::cluster::Entrant;
use crate::proto::{self, Closed, Hello};
use crate::scene::Login;

/// Authenticates clients, and finds where their logins belong.
pub(crate) struct Admission {
    pub placement: Placement,
    pub cluster: Option<Arc<Cluster>>,
    pub ticket_secret: Option<Secret>,
    pub guests: bool,
}

impl Admission {
    /// Checks a Hello, and puts its login in the inbox of the right scene.
    pub(super) async fn admit(&self, hello: Hello, link: Arc<ClientLink>) -> Result<(), Closed> {
        if hello.protocol != proto::VERSION {
            let detail = format!(
                "this server speaks protocol {}, and the Hello names {}",
                proto::VERSION,
                hello.protocol
            );
            return Err(Closed::new(Reason::Protocol, detail));
        }
        let (wait_for_ready, login_router) = (
            hello.wait_for_ready,
            self.cluster.as_ref().map(|cluster| LoginRouter {
                placement: &self.placement,
                cluster,
                framing: link.outbox.framing,
            }),
        );
        let mut entrant = match &login_router {
            Some(login_router)
                if hello.resume.is_empty() && Redirect::is_redirect_ticket(&hello.ticket) =>
            {
                login_router.redeem(&hello.ticket).await?
            }
            _ => self.identify(hello)?,
        };
        let (number, required_scene) = (
            directory::number_for(&login(&entrant)?)?,
            entrant.key.as_ref().and(entrant.scene.clone()),
        );
        let permit = match login_router {
            Some(login_router) => login_router.admit(&mut entrant, number).await?,
            None if self.placement.draining.is_cancelled() && entrant.resume.is_empty() => {
                return Err(stopping());
            }
            None => {
                self.placement
                    .fill_from_store(&mut entrant, async |scene| {
                        Ok(self.placement.directory.has(scene))
                    })
                    .await?;
                Permit::Free
            }
        };
        let login = Login { wait_for_ready, ..login(&entrant)? };
        let join = Join { link, login, scene: required_scene, number, permit };
        self.placement.directory.send(join, self.placement.scene_of(&entrant))
    }

    /// Finds out who sent a Hello. It fails if that client may not log in.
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
}
