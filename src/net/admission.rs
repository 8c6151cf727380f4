//! Decides whether a client's Hello is accepted, and sends its login to the right scene.

use std::sync::{Arc, Mutex};

use glam::DVec3;
use tokio::sync::oneshot;

use super::directory;
use super::inbox::{ClientLink, Join, Permit};
use super::login_router::LoginRouter;
use super::placement::{Placement, login};
use super::refusals::{stopping, unavailable};
use crate::auth::{MAX_NAME_BYTES, Ticket, TicketKeys};
use crate::cluster::{Cluster, Redirect};
use crate::proto::closed::Reason;
use crate::proto::cluster::Entrant;
use crate::proto::{self, Closed, Hello};
use crate::scene::Login;

/// How often one login is routed, if its player or its scene has gone elsewhere each time that it gets there.
const MAX_ROUTINGS: u32 = 8;

/// Authenticates clients, and finds where their logins belong.
pub(crate) struct Admission {
    pub placement: Placement,
    pub cluster: Option<Arc<Cluster>>,
    /// A reload replaces them.
    pub ticket_keys: Arc<Mutex<Arc<TicketKeys>>>,
    pub guests: bool,
}

impl Admission {
    /// Checks a Hello, and puts its login in the inbox of the right scene. Then it calls `wait`, which must end when
    /// a scene has taken the login.
    pub(super) async fn admit<F: Future<Output = Result<(), Closed>>>(
        &self,
        hello: Hello,
        link: &Arc<ClientLink>,
        wait: impl Fn() -> F,
    ) -> Result<(), Closed> {
        if hello.protocol != proto::VERSION {
            let detail = format!(
                "this server speaks protocol {}, and the Hello names {}",
                proto::VERSION,
                hello.protocol
            );
            return Err(Closed::new(Reason::Protocol, detail));
        }
        let compact = hello.compact();
        let (wait_for_ready, login_router) = (
            hello.wait_for_ready,
            self.cluster.as_ref().map(|cluster| LoginRouter {
                placement: &self.placement,
                cluster,
                framing: link.outbox.framing,
            }),
        );
        let entrant = match &login_router {
            Some(login_router)
                if hello.resume.is_empty() && Redirect::is_redirect_ticket(&hello.ticket) =>
            {
                login_router.redeem(&hello.ticket).await?
            }
            _ => self.identify(hello)?,
        };
        let number = directory::number_for(&login(&entrant)?)?;
        for _ in 0..MAX_ROUTINGS {
            let (mut settled, (retry, is_to_retry)) = (entrant.clone(), oneshot::channel());
            let permit = self.route(&mut settled, number, login_router.as_ref()).await?;
            let login = Login { wait_for_ready, compact, ..login(&settled)? };
            let scene = entrant.key.as_ref().and(entrant.scene.clone());
            let join = Join { link: Arc::clone(link), login, scene, number, permit, retry };
            self.placement.directory.send(join, self.placement.scene_of(&settled))?;
            tokio::select! {
                outcome = wait() => return outcome,
                Ok(()) = is_to_retry => {}
            }
        }
        Err(unavailable("the player or its scene keeps moving"))
    }

    /// Fills in where a login starts. In a cluster, the error may be a redirect.
    async fn route(
        &self,
        entrant: &mut Entrant,
        number: u64,
        login_router: Option<&LoginRouter<'_>>,
    ) -> Result<Permit, Closed> {
        if let Some(login_router) = login_router {
            return login_router.admit(entrant, number).await;
        } else if self.placement.draining.is_cancelled() && entrant.resume.is_empty() {
            return Err(stopping());
        }
        let exists = async |scene: &str| Ok(self.placement.directory.has(scene));
        self.placement.fill_from_store(entrant, exists).await.and(Ok(Permit::Free))
    }

    /// Finds out who sent a Hello. It fails if that client may not log in.
    fn identify(&self, hello: Hello) -> Result<Entrant, Closed> {
        let Hello { resume, ticket, scene, name, position, .. } = hello;
        if !resume.is_empty() {
            return Ok(Entrant { resume, ..Entrant::default() });
        } else if !ticket.is_empty() {
            let Ticket { player, name, scene, position, hidden, phases, .. } =
                self.verify(&ticket)?;
            let (name, position) =
                (name.unwrap_or_default(), position.map(|position| DVec3::from(position).into()));
            return Ok(Entrant {
                key: Some(player),
                name,
                scene,
                position,
                resume,
                hidden,
                phases,
            });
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
        Ok(Entrant { name, scene, position, ..Entrant::default() })
    }

    fn verify(&self, ticket: &str) -> Result<Ticket, Closed> {
        let refuse = |detail: String| Closed::new(Reason::Unauthorized, detail);
        let keys = Arc::clone(&crate::lock(&self.ticket_keys));
        if keys.is_empty() {
            return Err(refuse(
                "this server has no ticket_secret or ticket_keys, so it takes no tickets".into(),
            ));
        }
        keys.verify(ticket).map_err(|error| refuse(error.to_string()))
    }
}
