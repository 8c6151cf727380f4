//! The units that a client knows, rebuilt from its frames.

use std::collections::HashMap;

use glam::DVec3;

use crate::motion::Route;
use crate::proto::scene_event::Kind;
use crate::proto::{Enter, Gait, Leap, ServerFrame, UnitMotion, heading, metres, unpack_route};

/// A promise of the protocol that a frame broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ViewError {
    /// An Enter came for a unit that was in view.
    #[error("unit {0} entered while it was in view")]
    AlreadyKnown(u32),
    /// A motion or a Leave came for a unit that was not in view.
    #[error("there was news of unit {0}, which was not in view")]
    Unknown(u32),
    /// A motion had no position.
    #[error("unit {0} came with no route")]
    NoRoute(u32),
}

/// A unit in view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remote {
    /// Who it is. The motion in here is always `None`.
    pub profile: Box<Enter>,
    /// Where it is going.
    pub route: Route,
    /// The scene's time when it was at the route's start.
    pub start_ms: u64,
    /// In metres a second.
    pub speed: f64,
    /// How it travels.
    pub gait: Gait,
    /// The arc that it is on, if it is in the air.
    pub leap: Option<Leap>,
    rotation: Option<u32>,
}

impl Remote {
    fn new(profile: Box<Enter>, motion: &UnitMotion, time_ms: u64) -> Result<Self, ViewError> {
        let (route, start_ms, speed, gait) = (Route::standing(DVec3::ZERO), 0, 0.0, Gait::Run);
        let mut remote = Self { profile, route, start_ms, speed, gait, leap: None, rotation: None };
        remote.update(motion, time_ms).map(|()| remote)
    }

    fn update(&mut self, motion: &UnitMotion, time_ms: u64) -> Result<(), ViewError> {
        let mut points = unpack_route(&motion.route);
        let start = points.next().ok_or(ViewError::NoRoute(motion.unit))?;
        let route = Route::measured(start, points, motion.gait() == Gait::Fly);
        self.start_ms = motion.start_ms.unwrap_or(time_ms);
        self.rotation =
            motion.rotation.or_else(|| (route.length() == 0.0).then(|| self.rotation(time_ms)));
        (self.route, self.speed, self.gait, self.leap) =
            (route, metres(motion.speed), motion.gait(), motion.leap);
        Ok(())
    }

    fn distance(&self, time_ms: u64) -> f64 {
        self.speed * time_ms.saturating_sub(self.start_ms) as f64 / 1000.0
    }

    /// Where it is at a time on the scene's clock.
    pub fn position(&self, time_ms: u64) -> DVec3 {
        self.route.position(self.distance(time_ms))
    }

    /// Where it faces at a time on the scene's clock, in degrees from +z towards +x.
    pub fn rotation(&self, time_ms: u64) -> u32 {
        self.rotation
            .or_else(|| self.route.direction(self.distance(time_ms)).map(heading))
            .unwrap_or(0)
    }
}

/// The units in a client's view, by id.
#[derive(Clone, Debug, Default)]
pub struct View {
    units: HashMap<u32, Remote>,
    time_ms: u64,
}

impl View {
    /// Applies all of a frame that can be, and returns the first promise that it broke.
    pub fn apply(&mut self, frame: &ServerFrame) -> Result<(), ViewError> {
        self.time_ms = frame.time_ms;
        let mut outcome = Ok(());
        for event in frame.events.iter().filter_map(|event| event.kind.as_ref()) {
            outcome = outcome.and(self.apply_event(event));
        }
        outcome
    }

    fn apply_event(&mut self, event: &Kind) -> Result<(), ViewError> {
        match event {
            Kind::Welcome(_) => self.units.clear(),
            Kind::Update(update) => {
                let remote =
                    self.units.get_mut(&update.unit).ok_or(ViewError::Unknown(update.unit))?;
                *remote.profile = update.profile.clone().unwrap_or_default();
            }
            Kind::Enter(enter) => {
                let mut profile = Box::new(enter.clone());
                let motion = profile.motion.take().unwrap_or_default();
                if self
                    .units
                    .insert(motion.unit, Remote::new(profile, &motion, self.time_ms)?)
                    .is_some()
                {
                    return Err(ViewError::AlreadyKnown(motion.unit));
                }
            }
            Kind::Motion(motion) => {
                self.units
                    .get_mut(&motion.unit)
                    .ok_or(ViewError::Unknown(motion.unit))?
                    .update(motion, self.time_ms)?;
            }
            Kind::Leave(leave) => {
                _ = self.units.remove(&leave.unit).ok_or(ViewError::Unknown(leave.unit))?
            }
            _ => {}
        }
        Ok(())
    }

    /// The scene's clock at the last frame.
    pub fn time_ms(&self) -> u64 {
        self.time_ms
    }

    /// A unit, if it is in view.
    pub fn unit(&self, id: u32) -> Option<&Remote> {
        self.units.get(&id)
    }

    /// Every unit in view, in no particular order.
    pub fn units(&self) -> impl Iterator<Item = (u32, &Remote)> {
        self.units.iter().map(|(&id, unit)| (id, unit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::Leave;

    #[test]
    fn each_broken_promise_is_named() {
        let motion = UnitMotion {
            unit: 3,
            route: vec![0, 0, 0, 600, 0, 0],
            speed: 300,
            ..UnitMotion::default()
        };
        let enter = Kind::Enter(Enter { motion: Some(motion.clone()), ..Enter::default() });
        let mut view = View::default();
        let mut apply = |event: &Kind| {
            view.apply(&ServerFrame { tick: 1, time_ms: 1000, events: vec![event.clone().into()] })
        };
        assert_eq!(apply(&Kind::Motion(motion)), Err(ViewError::Unknown(3)));
        assert_eq!(apply(&Kind::Leave(Leave { unit: 3 })), Err(ViewError::Unknown(3)));
        assert_eq!(apply(&Kind::Enter(Enter::default())), Err(ViewError::NoRoute(0)));
        assert_eq!(apply(&enter), Ok(()));
        assert_eq!(apply(&enter), Err(ViewError::AlreadyKnown(3)));
        let unit = view.unit(3).unwrap();
        assert_eq!(
            (unit.position(2000).x, unit.position(9000).x, unit.rotation(9000)),
            (3.0, 6.0, 90)
        );
    }
}
