//! The tickets with which one node redirects a client to another. Each can be used once.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use prost::Message;

use super::{Cluster, ClusterError};
use crate::proto::cluster::Entrant;

pub(crate) const TICKET_LIFE: Duration = Duration::from_secs(10);
/// No JWT starts with this.
const PREFIX: &str = "redirect.";

/// A redirect ticket, and the login that it stands for.
pub(crate) struct Redirect {
    pub ticket: String,
    entrant: Vec<u8>,
}

impl Redirect {
    pub fn new(entrant: &Entrant) -> Result<Self, ClusterError> {
        let mut secret = [0; 18];
        getrandom::fill(&mut secret).map_err(|error| {
            ClusterError::Failed(format!("there are no random numbers: {error}"))
        })?;
        Ok(Self {
            ticket: format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(secret)),
            entrant: entrant.encode_to_vec(),
        })
    }

    pub fn is_redirect_ticket(ticket: &str) -> bool {
        ticket.starts_with(PREFIX)
    }

    pub(super) fn for_valkey(&self) -> (&str, &[u8]) {
        (&self.ticket, &self.entrant)
    }
}

impl Cluster {
    pub async fn issue_ticket(&self, entrant: &Entrant) -> Result<String, ClusterError> {
        let (redirect, mut call) =
            (Redirect::new(entrant)?, self.connection.valkey.operation("issue_ticket"));
        self.connection
            .query::<()>(call.arg(redirect.for_valkey()).arg(TICKET_LIFE.as_millis() as u64))
            .await?;
        Ok(redirect.ticket)
    }

    /// Uses up a ticket, and returns its login. Returns `None` if it is unknown, used or expired.
    pub async fn redeem_ticket(&self, ticket: &str) -> Result<Option<Entrant>, ClusterError> {
        // All of a scene's players may do this at once, and a plain command takes far less time than the script.
        let key = self.connection.valkey.key(&format!("ticket:{ticket}"));
        let entrant: Option<Vec<u8>> = self.connection.query(redis::cmd("GETDEL").arg(key)).await?;
        Ok(entrant.and_then(|bytes| Entrant::decode(&bytes[..]).ok()))
    }
}
