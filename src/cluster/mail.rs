//! What the cluster tells a node.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use prost::Message;

use super::valkey::Line;
use super::{RETRY, Term};
use crate::proto::cluster::Parcel;
use crate::store::Deed;

const MAX_AT_ONCE: usize = 256;

pub(crate) enum Mail {
    /// Run a scene. `why` is empty for a new instance.
    Host {
        deed: Deed,
        template: String,
        why: String,
        last_id: u32,
    },
    /// Give a scene up, to the node of this name unless it is empty.
    Move {
        deed: Deed,
        to: String,
    },
    Player {
        number: u64,
        parcel: Box<Parcel>,
    },
    Drain,
}

impl Mail {
    /// `None` for what only a newer build knows.
    fn read(fields: &HashMap<String, Vec<u8>>) -> Option<Self> {
        let text = |name: &str| str::from_utf8(fields.get(name)?).ok();
        let deed =
            || Some(Deed { scene: text("subject")?.into(), fence: text("fence")?.parse().ok()? });
        Some(match text("kind")? {
            "host" => {
                let ((template, why), last_id) =
                    (text("text")?.split_once('\n')?, text("last_id")?.parse().ok()?);
                Self::Host { deed: deed()?, template: template.into(), why: why.into(), last_id }
            }
            "move" => Self::Move { deed: deed()?, to: text("text")?.into() },
            "player" => Self::Player {
                number: text("subject")?.parse().ok()?,
                parcel: Parcel::decode(&fields.get("text")?[..]).ok()?.into(),
            },
            "drain" => Self::Drain,
            _ => return None,
        })
    }
}

pub(crate) struct Mailbox {
    term: Arc<Term>,
    line: Line,
}

impl Mailbox {
    pub fn new(term: &Arc<Term>) -> Self {
        Self { term: Arc::clone(term), line: Line::new(&term.line.valkey) }
    }

    /// Waits for mail, through any outage. Each piece comes once.
    pub async fn next(&mut self) -> Vec<Mail> {
        let (Term { id, read, seen, .. }, mut entries) = (&*self.term, Vec::new());
        while entries.is_empty() {
            match self.line.read(&format!("mail:{id}"), read.load(Relaxed), MAX_AT_ONCE).await {
                Ok(some) => entries = some,
                Err(_) => tokio::time::sleep(RETRY).await,
            }
        }
        let take = |(number, fields)| {
            read.store(number, Relaxed);
            seen.fetch_max(number, Relaxed);
            let mail = Mail::read(&fields);
            if mail.is_none() {
                tracing::error!(
                    "cannot read a message from another node, which may be of a newer release"
                );
            }
            mail
        };
        entries.into_iter().filter_map(take).collect()
    }
}
