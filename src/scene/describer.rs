//! How a unit looks on the wire.

use glam::{DVec2, Vec3Swizzles};
use slab::Slab;

use super::messages::Speech;
use super::unit::Unit;
use crate::proto::unit_motion::Cause;
use crate::proto::{UnitMotion, centimetres, pack_route};
use crate::sync::{self, frame};
use crate::terrain::Terrain;

/// Encodes units as they are at the end of a tick.
pub(super) struct Describer<'a> {
    pub units: &'a Slab<Unit>,
    pub terrain: &'a Terrain,
    pub speech: &'a Speech,
    pub now_ms: u64,
    /// Reused for its route's allocation.
    pub message: &'a mut UnitMotion,
}

impl Describer<'_> {
    fn describe_rest(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        self.describe(unit, self.now_ms, unit.steady_cause());
        // Whoever is told this has missed the skid.
        self.message.slide = 0;
    }

    fn describe(&mut self, unit: &Unit, start_ms: u64, cause: Cause) {
        let Unit { motion, pose, .. } = unit;
        let mut route = std::mem::take(&mut self.message.route);
        let (horizon, _) = motion.route().horizon(motion.distance(self.now_ms));
        let rest =
            motion.route().points(motion.distance(start_ms), motion.end().min(horizon)).skip(1);
        let points = std::iter::once(motion.position(start_ms)).chain(rest);
        route.clear();
        route.extend(pack_route(points.map(|point| {
            if unit.is_building || pose.is_exact {
                point
            } else {
                self.terrain.snap(unit.level(point, self.terrain))
            }
        })));
        *self.message = UnitMotion {
            unit: unit.id.0,
            speed: centimetres(motion.speed()),
            rotation: (pose.strafing || route.len() == 3).then(|| unit.facing(start_ms).into()),
            route,
            gait: motion.gait().into(),
            leap: pose.leap,
            against_wall: pose.against_wall,
            slide: pose.slide,
            start_ms: (start_ms != self.now_ms).then_some(start_ms),
            cause: cause.into(),
            mount: unit.mount.map_or(0, |seat| seat.id.0),
            seat: unit.mount.map_or(0, |seat| seat.number),
            pitch: pose.pitch.into(),
            ballistic: motion.forecast().and_then(|forecast| {
                let seconds = start_ms.saturating_sub(forecast.start_ms) as f64 / 1000.0;
                Some(forecast.ballistic?.after(seconds).into())
            }),
        };
    }
}

impl sync::Units for Describer<'_> {
    fn id(&self, slot: u32) -> u32 {
        self.units[slot as usize].id.0
    }

    fn write_news(&mut self, slot: u32, moved: bool, out: &mut Vec<u8>) {
        let (unit, said) = (&self.units[slot as usize], self.speech.get(&slot));
        if said.is_some_and(|said| said.updated) {
            super::profile::write_update(unit.id, &unit.profile, out);
        }
        out.extend(said.iter().flat_map(|said| &said.messages[0]));
        if !moved {
            return;
        }
        // A change of gait happens between two ticks, and is told from the moment that it did.
        let changed_ms = (unit.motion.since_ms().ceil() as u64).min(self.now_ms);
        let start_ms = match unit.motion.forecast() {
            Some(forecast) => forecast.start_ms,
            None if unit.motion.is_moving() => changed_ms,
            None => self.now_ms,
        };
        self.describe(unit, start_ms, unit.cause);
        frame::write_motion(self.message, out);
        out.extend(said.iter().flat_map(|said| &said.messages[1]));
    }

    fn write_enter(&mut self, slot: u32, out: &mut Vec<u8>) {
        self.describe_rest(slot);
        frame::write_enter(self.message, &self.units[slot as usize].profile, out);
        out.extend(self.speech.get(&slot).iter().flat_map(|said| said.messages.iter().flatten()));
    }

    fn write_motion(&mut self, slot: u32, out: &mut Vec<u8>) {
        self.describe_rest(slot);
        frame::write_motion(self.message, out);
    }

    fn position(&self, slot: u32) -> DVec2 {
        self.units[slot as usize].motion.position(self.now_ms).xz()
    }

    fn is_building(&self, slot: u32) -> bool {
        self.units[slot as usize].is_building
    }

    fn is_abrupt(&self, slot: u32) -> bool {
        matches!(self.units[slot as usize].cause, Cause::Snap | Cause::Forced)
    }
}
