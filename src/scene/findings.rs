//! What a replay learns of each claim and correction.

use glam::DVec3;

use super::{Scene, UnitId};
use crate::proto::correction::Reason;
use crate::proto::unit_motion::Cause;

/// Something that happened to a player's unit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The unit.
    pub unit: UnitId,
    /// Where the scene had it: before a claim, and after a correction.
    pub position: DVec3,
    /// What happened.
    pub fact: Fact,
}

/// What a [`Finding`] is about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fact {
    /// A request with the right epoch came, and put it here unless it was malformed.
    Claim(Option<DVec3>),
    /// Its client was sent a Correction, with this reason and detail.
    Correction(Reason, String),
    /// Its claim broke a rule, and was let stand.
    Violation(Reason, String),
}

#[derive(Debug)]
pub(super) struct Inquest {
    findings: Vec<Finding>,
    is_trial: bool,
}

impl Scene {
    /// Starts keeping findings. A recorded client cannot answer a correction that it never got, so a
    /// `trial` of other rules makes none, and takes every request that it is given whatever its epoch.
    pub(crate) fn open_inquest(&mut self, is_trial: bool) {
        self.inquest = Some(Inquest { findings: Vec::new(), is_trial });
    }

    pub(crate) fn take_findings(&mut self) -> Vec<Finding> {
        self.inquest
            .as_mut()
            .map(|inquest| std::mem::take(&mut inquest.findings))
            .unwrap_or_default()
    }

    pub(super) fn is_trial(&self) -> bool {
        self.inquest.as_ref().is_some_and(|inquest| inquest.is_trial)
    }

    pub(super) fn note_fact(&mut self, slot: u32, fact: impl FnOnce() -> Fact) {
        if let Some(inquest) = &mut self.inquest {
            let unit = &self.units[slot as usize];
            let position = unit.position(self.stage.now_ms, &self.stage.terrain);
            inquest.findings.push(Finding { unit: unit.id, position, fact: fact() });
        }
    }

    /// Puts a trial's unit where its client was really sent.
    pub(crate) fn follow_correction(&mut self, unit: UnitId, position: DVec3) {
        if let Ok(slot) = self.mobile(unit) {
            self.overrule(slot, self.placed(slot, position), Cause::Server);
        }
    }

    /// A unit's key and name.
    pub(crate) fn names(&self, unit: UnitId) -> Option<[String; 2]> {
        let profile = self.profile(self.slot(unit).ok()?);
        Some([profile.key, profile.name])
    }
}
