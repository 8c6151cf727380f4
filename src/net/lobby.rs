//! Decides whether a Hello gets in, and to which scene.

use std::collections::HashMap;
use std::sync::Arc;

use metrics::{Counter, Gauge};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::Outbox;
use crate::config::Limits;
use crate::proto::closed::Reason;
use crate::proto::{self, Closed, Hello};
use crate::scene::{ClientId, Input, Login, Token};

const MAX_NAME_BYTES: usize = 64;

/// An input on its way to a scene.
pub(crate) struct Envelope {
    pub client: ClientId,
    /// `None` for a request of a kind that this server does not know.
    pub input: Option<Input>,
    /// Comes with a join.
    pub outbox: Option<Arc<Outbox>>,
    /// Holds one of the sender's places in the queue, until the scene drops it.
    pub _place: Option<OwnedSemaphorePermit>,
}

pub(crate) struct NetMetrics {
    pub connections: Gauge,
    pub requests: Counter,
    pub received_bytes: Counter,
    pub socket_writes: Counter,
    pub sent_bytes: Counter,
    pub closed: HashMap<Reason, Counter>,
}

/// What all sessions share.
pub(crate) struct Lobby {
    pub scenes: Vec<(String, mpsc::Sender<Envelope>)>,
    pub guests: bool,
    pub limits: Limits,
    pub metrics: Arc<NetMetrics>,
}

impl Lobby {
    /// The scene that a Hello is for, and the input that joins it.
    pub(super) fn admit(&self, hello: Hello) -> Result<(&mpsc::Sender<Envelope>, Input), Closed> {
        if hello.protocol != proto::VERSION {
            let detail = format!(
                "this server speaks protocol {}, and the Hello names {}",
                proto::VERSION,
                hello.protocol
            );
            return Err(Closed::new(Reason::Protocol, detail));
        }
        let (scene, login) = if hello.resume.is_empty() {
            self.admit_guest(hello)?
        } else {
            self.find_token(&hello.resume)?
        };

        // A token starts with its scene's number, so a resume needs no table that the scenes share.
        let mut token = Token([0; 20]);
        token.0[..4].copy_from_slice(&(scene as u32).to_be_bytes());
        getrandom::fill(&mut token.0[4..]).map_err(|error| {
            Closed::new(Reason::Refused, format!("the server has no random numbers: {error}"))
        })?;
        Ok((&self.scenes[scene].1, Input::Join(login, token)))
    }

    fn admit_guest(&self, hello: Hello) -> Result<(usize, Login), Closed> {
        if !hello.ticket.is_empty() {
            return Err(Closed::new(
                Reason::Unauthorized,
                "this server takes no tickets; leave `ticket` empty",
            ));
        }
        if !self.guests {
            let detail = "guests are off; the server's config can let them in with `guests = true` under [auth]";
            return Err(Closed::new(Reason::Unauthorized, detail));
        }
        if hello.name.len() > MAX_NAME_BYTES {
            return Err(Closed::new(
                Reason::Refused,
                format!("a name may have {MAX_NAME_BYTES} bytes at most"),
            ));
        }
        let scene = self
            .scenes
            .iter()
            .position(|(name, _)| hello.scene.is_empty() || *name == hello.scene)
            .ok_or_else(|| {
                let asked: String = hello.scene.chars().take(MAX_NAME_BYTES).collect();
                let names: Vec<&String> =
                    self.scenes.iter().take(10).map(|(name, _)| name).collect();
                Closed::new(
                    Reason::Refused,
                    format!("there is no scene {asked:?}; try one of {names:?}"),
                )
            })?;
        Ok((scene, Login::Guest { name: hello.name, position: hello.position.map(Into::into) }))
    }

    fn find_token(&self, resume: &[u8]) -> Result<(usize, Login), Closed> {
        let scene = resume.first_chunk().map(|number| u32::from_be_bytes(*number) as usize);
        match (scene, resume.try_into()) {
            (Some(scene), Ok(token)) if scene < self.scenes.len() => {
                Ok((scene, Login::Resume(Token(token))))
            }
            _ => Err(Closed::new(
                Reason::ResumeExpired,
                "the token is not one of this server's: log in again",
            )),
        }
    }
}
