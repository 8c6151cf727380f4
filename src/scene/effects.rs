//! What game logic does to a unit's movement: speed, root, flight, knock-back, pull and dash.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::error::require;
use super::error::within;
use super::{CommandError, Scene, UnitId};
use crate::motion::{Dash, Intent, Manner, Plan, Route};
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{DashGrant, centimetres, metres, round_to_wire};
use crate::terrain::{Passage, lift};

const MAX_GRANT_MS: u64 = 3_600_000;

/// A dash that a client may start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grant {
    id: u32,
    distance: f64,
    speed: f64,
    until_ms: u64,
}

/// A distance and a speed, rounded as clients are told them.
fn distance_and_speed(distance: f64, speed: f64) -> Result<[f64; 2], CommandError> {
    let distance = within(distance, 0.0..=1e6, "a distance must be from 0 to 1,000,000 m")?;
    let speed = within(speed, 0.1..=10_000.0, "a speed must be from 0.1 to 10,000 m/s")?;
    Ok([distance, speed].map(|value| metres(centimetres(value))))
}

impl Scene {
    /// Sets the factor, from 0 to 100, on all of a unit's gaits. A client keeps control at 0.
    #[doc(hidden)]
    pub fn set_speed(&mut self, unit: UnitId, multiplier: f64) -> Result<(), CommandError> {
        let slot = self.slot(unit)?;
        self.units[slot as usize].multiplier =
            within(multiplier, 0.0..=100.0, "a multiplier must be from 0 to 100")?;
        self.update_pace(slot);
        self.track(slot);
        Ok(())
    }

    /// Holds a unit where it is, or lets it go. It can still be teleported and knocked back.
    #[doc(hidden)]
    pub fn set_rooted(&mut self, unit: UnitId, rooted: bool) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        if std::mem::replace(&mut self.units[slot as usize].rooted, rooted) != rooted {
            self.stand_unless_shoved(slot);
        }
        Ok(())
    }

    /// Lets a unit fly, or puts it down on the floor below. Either way it stops.
    #[doc(hidden)]
    pub fn set_flying(&mut self, unit: UnitId, flies: bool) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        require(self.units[slot as usize].mount.is_none(), "a rider flies only if its mount does")?;
        let (position, mut stride) = self.halted(slot);
        if stride.flies() != flies {
            stride.set_flying(flies);
            let position = self.stage.terrain.level(position, stride.passage(Passage::Walk));
            let was_in_hand = self.units[slot as usize].is_client_driven();
            self.overrule(slot, Plan::standing(position, stride), Cause::Server);
            self.lose_breadcrumbs(slot);
            if was_in_hand {
                self.send_control(slot, None);
            }
        }
        Ok(())
    }

    /// Stops a unit whose driver has changed. A knock-back runs its course first.
    pub(super) fn stand_unless_shoved(&mut self, slot: u32) {
        if !self.units[slot as usize].shoved {
            self.stand(slot);
        }
    }

    /// Sends a unit a distance in a direction, off any ledge, or as far as a wall. Its client has no
    /// say meanwhile.
    #[doc(hidden)]
    pub fn knock_back(
        &mut self,
        unit: UnitId,
        direction: DVec2,
        distance: f64,
        speed: f64,
    ) -> Result<(), CommandError> {
        let direction = direction
            .try_normalize()
            .ok_or(CommandError::Invalid("a direction must be finite and not zero"))?;
        self.shove(self.mobile(unit)?, direction, distance, speed)
    }

    /// Drags a unit straight to a position, or as far as a wall.
    #[doc(hidden)]
    pub fn pull(&mut self, unit: UnitId, to: DVec3, speed: f64) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        let way = (to - self.halted(slot).0).xz();
        self.shove(slot, way.normalize_or_zero(), way.length(), speed)
    }

    fn shove(
        &mut self,
        slot: u32,
        direction: DVec2,
        distance: f64,
        speed: f64,
    ) -> Result<(), CommandError> {
        let [_, speed] = distance_and_speed(distance, speed)?;
        self.dismount(slot);
        let (from, mut stride) = self.halted(slot);
        let (terrain, passage) = (&self.stage.terrain, stride.passage(Passage::Drop));
        let to =
            terrain.reach(from, round_to_wire(from + lift(direction, 0.0) * distance), passage);
        let route = Route::draped(from, &[to], passage, terrain);
        stride.set_dash(Some(Dash { metres: f64::INFINITY, speed, multiplier: 0.0 }));
        stride.set_off(None, true, &self.stage.settings.rules);
        self.overrule(slot, Plan::new(route, stride), Cause::Forced);
        Ok(())
    }

    /// Gives a unit back to its driver once a knock-back or a pull is over.
    pub(super) fn end_shove(&mut self, slot: u32) {
        if self.units[slot as usize].shoved && !self.units[slot as usize].motion.is_moving() {
            self.stand(slot);
        }
    }

    /// Lets a player's unit dash once, at a moment of the client's choosing within `valid_ms`, so
    /// that the dash starts with no round trip. It replaces an earlier grant. Multipliers do not
    /// change its speed, and walls stop it.
    #[doc(hidden)]
    pub fn grant_dash(
        &mut self,
        unit: UnitId,
        distance: f64,
        speed: f64,
        valid_ms: u64,
    ) -> Result<(), CommandError> {
        let (slot, [distance, speed]) = (self.slot(unit)?, distance_and_speed(distance, speed)?);
        if valid_ms > MAX_GRANT_MS {
            return Err(CommandError::Invalid("a grant may be valid for an hour at most"));
        }
        let control = self.units[slot as usize]
            .control
            .as_mut()
            .ok_or(CommandError::Invalid("only a player's unit can dash"))?;
        let id = self.players.next_epoch(control.player);
        // The old one lapses now, but the client may use it until it hears of that.
        let now_ms = self.stage.now_ms;
        let replaced =
            control.grants[0].map(|old| Grant { until_ms: old.until_ms.min(now_ms), ..old });
        control.grants =
            [Some(Grant { id, distance, speed, until_ms: now_ms + valid_ms }), replaced];
        let grant = DashGrant {
            unit: unit.0,
            id,
            distance: centimetres(distance),
            speed: centimetres(speed),
            valid_ms: valid_ms as u32,
        };
        self.fanout.tell_first(control.player, Kind::Dash(grant));
        Ok(())
    }

    /// Uses up the grant that a request names. Without one, the request is an ordinary move.
    pub(super) fn use_grant(&mut self, slot: u32, intent: &Intent) -> Option<Dash> {
        let Manner::Move { dash: id @ 1.., .. } = intent.manner else { return None };
        let unit = &mut self.units[slot as usize];
        let grants = &mut unit.control.as_mut()?.grants;
        // The grant may have been stalled on its way down, and the request on its way up.
        let in_time = |grant: &Grant| self.stage.now_ms <= grant.until_ms + 2 * self.stage.lag_ms();
        let grant = grants
            .iter_mut()
            .find_map(|grant| grant.take_if(|grant| grant.id == id))
            .filter(in_time)?;
        Some(Dash { metres: grant.distance, speed: grant.speed, multiplier: unit.multiplier })
    }
}
