//! What game logic does to a unit's movement: speed, root, flight, knock-back, pull, dash, launch and body.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::error::require;
use super::error::within;
use super::grants::check_validity;
use super::{CommandError, Scene, UnitId};
use crate::motion::{Dash, Plan, Route};
use crate::proto::control::{GrantLaunch, SetBody};
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{DashGrant, LaunchGrant, centimetres, metres, round_to_wire};
use crate::terrain::{Passage, lift};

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
            let on_grid = self.stage.terrain.level(position, stride.passage(Passage::Walk));
            let position = match (self.units[slot as usize].pose.is_exact, flies) {
                // One that is falling stays up.
                (true, true) => {
                    self.character_ground(Some(slot)).position(&self.units[slot as usize])
                }
                (true, false) => self
                    .character_ground(Some(slot))
                    .rest(position)
                    .unwrap_or_else(|| self.open_place(Some(position))),
                (false, _) => on_grid,
            };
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
        let offset = lift(direction, 0.0) * distance;
        let on_level = self.units[slot as usize]
            .tracker()
            .and_then(|_| self.character_ground(Some(slot)).push(from, offset, stride.flies()));
        let route = on_level.unwrap_or_else(|| {
            let to = terrain.reach(from, round_to_wire(from + offset), passage);
            Route::draped(from, &[to], passage, terrain)
        });
        stride.set_dash(Some(Dash { metres: f64::INFINITY, speed, multiplier: 0.0 }));
        stride.set_off(None, true, &self.stage.settings.rules);
        self.overrule(slot, Plan::new(route, stride), Cause::Forced);
        Ok(())
    }

    /// Gives a unit back to its driver once a knock-back or a pull is over.
    pub(super) fn end_shove(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        if !unit.shoved || unit.motion.is_moving() {
            return;
        }
        unit.shoved = false;
        if unit.pose.is_exact && !unit.is_held() {
            // Its engine takes over, and has it fall if it is over a drop.
            let end = round_to_wire(unit.motion.route().end());
            self.overrule(slot, self.placed_exactly(slot, end), Cause::Server);
        } else {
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
        check_validity(valid_ms)?;
        let control = self.units[slot as usize]
            .control
            .as_mut()
            .ok_or(CommandError::Invalid("only a player's unit can dash"))?;
        let id = self.players.next_epoch(control.player);
        control.dashes.give(id, [distance, speed], valid_ms, self.stage.now_ms);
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

    pub(super) fn grant_launch(
        &mut self,
        slot: u32,
        order: &GrantLaunch,
    ) -> Result<(), CommandError> {
        let velocity = DVec3::from(
            order.velocity.ok_or(CommandError::Invalid("a launch needs a `velocity`"))?,
        );
        within(velocity.length(), 0.0..=200.0, "a launch may be as fast as 200 m/s")?;
        check_validity(order.valid_ms.into())?;
        let unit = &mut self.units[slot as usize];
        let control = unit
            .control
            .as_mut()
            .ok_or(CommandError::Invalid("only a player's unit can be launched"))?;
        let id = self.players.next_epoch(control.player);
        control.launches.give(
            id,
            round_to_wire(velocity),
            order.valid_ms.into(),
            self.stage.now_ms,
        );
        let grant = LaunchGrant {
            unit: unit.id.0,
            id,
            velocity: Some(velocity.into()),
            valid_ms: order.valid_ms,
        };
        self.fanout.tell_first(control.player, Kind::Launch(grant));
        Ok(())
    }

    /// In a scene with no body it is only kept, for the next scene that the unit goes to.
    pub(super) fn set_body(&mut self, slot: u32, change: SetBody) -> Result<(), CommandError> {
        let body = self.stage.settings.body.unwrap_or_default().changed_by(&change);
        body.check().map_err(|(_, rule)| CommandError::Invalid(rule))?;
        // The news can be stalled on its way down, and the trails made without it on their way up.
        let (now_ms, lag_ms) = (self.stage.now_ms, self.stage.lag_ms());
        self.units[slot as usize].body.get_or_insert_default().set(
            change,
            now_ms,
            now_ms + 2 * lag_ms,
        );
        self.send_body(slot);
        Ok(())
    }
}
