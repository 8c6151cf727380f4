//! A player between two scenes, and the same as a recording has it.

use glam::DVec3;

use super::players::{Link, Player};
use super::{ClientId, ResumeToken};
use crate::proto::control::{SetBody, SetVisibility};
use crate::proto::{Enter, recording};

/// Where a player is to go.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Destination {
    /// The scene's name.
    pub scene: String,
    /// With neither this nor `place`, the spawn point.
    pub position: Option<DVec3>,
    /// The name of a place there.
    pub place: Option<String>,
}

impl Destination {
    /// A scene's spawn point.
    pub fn new(scene: impl Into<String>) -> Self {
        Self { scene: scene.into(), ..Self::default() }
    }
}

/// What a unit takes with it.
#[derive(Debug)]
pub(super) struct Baggage {
    pub profile: Enter,
    pub multiplier: f64,
    pub flying: bool,
    pub visibility: SetVisibility,
    pub body: Option<SetBody>,
    /// The place of its mount among the player's units, and its seat.
    pub mount: Option<(usize, u32)>,
}

/// A player that has left one scene and not yet come into another.
#[derive(Debug)]
#[doc(hidden)]
pub struct Traveller {
    /// Its units' slots mean nothing meanwhile.
    pub(super) player: Player,
    /// The hero first.
    pub(super) units: Vec<Baggage>,
    /// What is left of its grace period, if its connection is broken.
    pub(super) grace_ms: u64,
    pub(super) debt_ms: u64,
    /// Whether it comes from a scene that broke down.
    pub(super) is_salvaged: bool,
    /// Where it came from.
    pub origin: Destination,
}

impl Traveller {
    /// Its connection, unless that is broken.
    pub fn client(&self) -> Option<ClientId> {
        self.player.client()
    }

    /// Its resume token.
    pub fn token(&self) -> ResumeToken {
        self.player.token
    }

    /// The game's id for it. A guest has none.
    pub fn key(&self) -> Option<&str> {
        self.player.account.as_deref()
    }

    /// All of it that bears on its arrival.
    pub(crate) fn encode(&self) -> recording::Traveller {
        let baggage = |unit: &Baggage| recording::Baggage {
            profile: Some(unit.profile.clone()),
            multiplier: unit.multiplier,
            flying: unit.flying,
            visibility: Some(unit.visibility.clone()),
            body: unit.body,
            mount: unit.mount.map(|(place, _)| place as u32),
            seat: unit.mount.map_or(0, |(_, seat)| seat),
        };
        recording::Traveller {
            key: self.player.account.clone(),
            client: self.client().map(|client| client.0),
            token: self.player.token.0.into(),
            old_token: self.player.old_token.map(|token| token.0.into()),
            last_epoch: self.player.last_epoch,
            wait_for_ready: self.player.wait_for_ready,
            looks_away: self.player.looks_away,
            units: self.units.iter().map(baggage).collect(),
            grace_ms: self.grace_ms as u32,
            debt_ms: self.debt_ms.min(u32::MAX.into()) as u32,
            salvaged: self.is_salvaged,
            origin: self.origin.scene.clone(),
        }
    }

    /// `None` for one that [`encode`](Self::encode) cannot have made.
    pub(crate) fn decode(from: &recording::Traveller) -> Option<Self> {
        let token = |bytes: &[u8]| bytes.try_into().ok().map(ResumeToken);
        let link =
            from.client.map_or(Link::Lost { until_ms: 0 }, |id| Link::Connected(ClientId(id)));
        let baggage = |unit: &recording::Baggage| {
            unit.mount.is_none_or(|place| (place as usize) < from.units.len()).then_some(Baggage {
                profile: unit.profile.clone()?,
                multiplier: unit.multiplier,
                flying: unit.flying,
                visibility: unit.visibility.clone()?,
                body: unit.body,
                mount: unit.mount.map(|place| (place as usize, unit.seat)),
            })
        };
        from.units.first()?;
        Some(Self {
            player: Player {
                old_token: from.old_token.as_deref().and_then(token),
                last_epoch: from.last_epoch,
                looks_away: from.looks_away,
                ..Player::new(from.key.clone(), link, token(&from.token)?, from.wait_for_ready)
            },
            units: from.units.iter().map(baggage).collect::<Option<_>>()?,
            grace_ms: from.grace_ms.into(),
            debt_ms: from.debt_ms.into(),
            is_salvaged: from.salvaged,
            origin: Destination::new(&from.origin),
        })
    }
}
