//! A player that is between two scenes, and the form that it has in a recording or on its way to another node.

use serde::{Deserialize, Serialize};

use super::ties::{Tie, UnitTies};
use super::transfer_queue::Destination;
use crate::proto::control::unit_ref::By;
use crate::proto::control::{Attribute, Command, Follow, Ride, SetBody, SetVisibility, UnitRef};
use crate::proto::recording::baggage;
use crate::proto::{Enter, recording};
use crate::scene::io::{ClientId, ResumeToken, UnitId};

/// What a unit takes with it to another scene.
#[derive(Debug)]
pub(super) struct UnitState {
    pub profile: Enter,
    pub multiplier: f64,
    pub flying: bool,
    pub visibility: SetVisibility,
    pub body: Option<SetBody>,
    /// The index of its mount among the player's units, and its seat.
    pub mount: Option<(usize, u32)>,
    pub ties: UnitTies,
    pub attributes: Vec<Attribute>,
    /// What will undo its timed effects, as a `UnitState` of the control API has that.
    pub endings: Vec<Command>,
}

/// How a client can reach a player.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Credentials {
    pub token: ResumeToken,
    /// The token that it resumed with. That goes on working until the client is known to have the new one.
    pub old_token: Option<ResumeToken>,
    /// Whether the player is hidden in each new scene until its client has loaded that.
    pub wait_for_ready: bool,
    /// Whether its client reads compact frames.
    pub compact: bool,
}

/// A player that has left one scene and has not yet come into another. A player is in one scene or in one of
/// these at any moment, so it can never have two heroes.
#[derive(Debug)]
#[doc(hidden)]
pub struct PlayerHandoff {
    pub(super) account: Option<String>,
    pub(super) client: Option<ClientId>,
    pub(super) credentials: Credentials,
    /// The number of its last epoch or grant.
    pub(super) last_number: u32,
    /// The hero is first.
    pub(super) units: Vec<UnitState>,
    /// The messages that were waiting for its client, each with the index of the unit that it is about.
    pub(super) messages: Vec<(usize, Vec<u8>)>,
    /// What is left of its grace period, if its connection is broken.
    pub(super) grace_ms: u64,
    /// For how much longer the game keeps it.
    pub(super) kept_ms: u32,
    pub(super) debt_ms: u64,
    /// Whether it comes from a scene that panicked.
    pub(super) is_salvaged: bool,
    /// Where it came from.
    pub origin: Destination,
}

impl PlayerHandoff {
    /// Its connection, unless that is broken.
    pub fn client(&self) -> Option<ClientId> {
        self.client
    }

    /// Its resume token.
    pub fn token(&self) -> ResumeToken {
        self.credentials.token
    }

    /// The game's id for it. A guest has none.
    pub fn key(&self) -> Option<&str> {
        self.account.as_deref()
    }

    pub(crate) fn is_salvaged(&self) -> bool {
        self.is_salvaged
    }

    /// All of it that affects its arrival.
    pub(crate) fn encode(&self) -> recording::Traveller {
        let unit = |unit: &UnitState| recording::Baggage {
            profile: Some(unit.profile.clone()),
            multiplier: unit.multiplier,
            flying: unit.flying,
            visibility: Some(unit.visibility.clone()),
            body: unit.body,
            mount: unit.mount.map(|(index, _)| index as u32),
            seat: unit.mount.map_or(0, |(_, seat)| seat),
            attributes: unit.attributes.clone(),
            endings: unit.endings.clone(),
            old_id: unit.ties.old_id.map(|id| id.0),
            tie: unit.ties.tie.map(|tie| match tie {
                Tie::Rides { mount, seat } => {
                    baggage::Tie::Rides(Ride { mount: Some(mount.0.into()), seat })
                }
                Tie::Follows { leader, gap } => {
                    baggage::Tie::Follows(Follow { leader: Some(leader.0.into()), gap })
                }
            }),
        };
        recording::Traveller {
            key: self.account.clone(),
            client: self.client.map(|client| client.0),
            token: self.token().0.into(),
            old_token: self.credentials.old_token.map(|token| token.0.into()),
            last_epoch: self.last_number,
            wait_for_ready: self.credentials.wait_for_ready,
            compact: self.credentials.compact,
            looks_away: false,
            units: self.units.iter().map(unit).collect(),
            messages: self
                .messages
                .iter()
                .map(|(index, data)| recording::WaitingMessage {
                    unit_index: *index as u32,
                    data: data.clone(),
                })
                .collect(),
            grace_ms: self.grace_ms as u32,
            kept_ms: self.kept_ms,
            debt_ms: self.debt_ms.min(u32::MAX.into()) as u32,
            salvaged: self.is_salvaged,
            origin: self.origin.scene.clone(),
        }
    }

    /// `None` for a message that [`encode`](Self::encode) cannot have made.
    pub(crate) fn decode(from: &recording::Traveller) -> Option<Self> {
        let token = |bytes: &[u8]| bytes.try_into().ok().map(ResumeToken);
        let unit = |unit: &recording::Baggage| {
            unit.mount.is_none_or(|index| (index as usize) < from.units.len()).then_some(
                UnitState {
                    profile: unit.profile.clone()?,
                    multiplier: unit.multiplier,
                    flying: unit.flying,
                    visibility: unit.visibility.clone()?,
                    body: unit.body,
                    mount: unit.mount.map(|index| (index as usize, unit.seat)),
                    attributes: unit.attributes.clone(),
                    endings: unit.endings.clone(),
                    ties: UnitTies {
                        old_id: unit.old_id.map(UnitId),
                        tie: unit.tie.as_ref().and_then(decode_tie),
                    },
                },
            )
        };
        from.units.first()?;
        Some(Self {
            account: from.key.clone(),
            client: from.client.map(ClientId),
            credentials: Credentials {
                token: token(&from.token)?,
                old_token: from.old_token.as_deref().and_then(token),
                wait_for_ready: from.wait_for_ready,
                compact: from.compact,
            },
            last_number: from.last_epoch,
            units: from.units.iter().map(unit).collect::<Option<_>>()?,
            messages: from
                .messages
                .iter()
                .map(|it| (it.unit_index as usize, it.data.clone()))
                .collect(),
            grace_ms: from.grace_ms.into(),
            kept_ms: from.kept_ms,
            debt_ms: from.debt_ms.into(),
            is_salvaged: from.salvaged,
            origin: Destination::new(&from.origin),
        })
    }
}

fn decode_tie(tie: &baggage::Tie) -> Option<Tie> {
    let id = |unit: &Option<UnitRef>| match unit.as_ref()?.by {
        Some(By::Id(id)) => Some(UnitId(id)),
        _ => None,
    };
    Some(match tie {
        baggage::Tie::Rides(ride) => Tie::Rides { mount: id(&ride.mount)?, seat: ride.seat },
        baggage::Tie::Follows(follow) => {
            Tie::Follows { leader: id(&follow.leader)?, gap: follow.gap }
        }
    })
}
