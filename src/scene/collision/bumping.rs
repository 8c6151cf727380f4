//! What happens to a unit that walks into a solid one.

use std::ops::Range;

use glam::DVec3;

use crate::motion::{Plan, Route};
use crate::proto::correction::Reason;
use crate::proto::unit_motion::Cause;
use crate::scene::control::Task;
use crate::scene::events::Occurrence;
use crate::scene::movement::Movement;
use crate::table::UnitSlot;
use crate::terrain::Passage;

/// How far before a solid unit's cell another unit is put.
const PUSH_BACK: f64 = 0.3;
const WHOLE_ROUTE: Range<f64> = 0.0..f64::INFINITY;

/// Followers, riders and fliers pass through solid units. So do players in a scene that does not enforce.
#[inline]
fn can_bump(slot: UnitSlot, movement: &Movement) -> bool {
    !movement.solids.is_empty()
        && matches!(movement.controls.task(slot), Task::None | Task::Order)
        && !movement.world.motion(slot).flies()
        && (movement.controls.client(slot).is_none() || movement.context.is_enforced())
}

/// The distance at which a unit must stop on a part of a route, if that part meets a solid unit.
fn stop_on(slot: UnitSlot, route: &Route, part: Range<f64>, movement: &Movement) -> Option<f64> {
    let phases = movement.replication.phases(slot);
    // A unit that was stopped by one that it cannot see would give that one away.
    let blocks = |solid| {
        solid != slot
            && movement.world.visible_phases(solid) & phases != 0
            && movement.controls.seat(solid).is_none_or(|seat| seat.mount != slot)
    };
    let met = movement.solids.first_met(route, part, movement.context.terrain(), blocks)?;
    Some((met - PUSH_BACK).max(0.0))
}

/// Stops a unit whose route has taken it into a solid unit since its last visit.
#[inline]
pub(in crate::scene) fn check_route(slot: UnitSlot, movement: &mut Movement) {
    if !can_bump(slot, movement) || movement.world.motion(slot).forecast().is_some() {
        return;
    }
    let motion = movement.world.motion(slot);
    let shown = motion.distance(movement.context.now_ms());
    let checked = movement.solids.mark_checked(slot, shown);
    let Some(distance) = stop_on(slot, motion.route(), checked..shown, movement) else { return };
    match movement.controls.client_mut(slot).filter(|client| client.is_driving()) {
        // The client may have stopped or turned in time, and its request may still be on its way. So the unit
        // is only shown to stop. A claim, or a long silence, will settle whether it did walk in.
        Some(client) => {
            client.set_halted_by_solid(true);
            movement.solids.mark_checked(slot, distance);
            movement.halt_at(slot, distance);
        }
        None => push_back(slot, motion.route().position(distance), movement),
    }
}

/// Pushes back a client's unit that was shown to stop at a solid unit, once no late request can explain it.
pub(in crate::scene) fn confirm(slot: UnitSlot, movement: &mut Movement) {
    if movement.controls.client(slot).is_some_and(|client| client.is_halted_by_solid()) {
        let motion = movement.world.motion(slot);
        let position = motion.position(movement.context.now_ms());
        let due_ms = motion.since_ms() as u64 + movement.context.lag_ms();
        if movement.world.is_due(slot, due_ms) {
            push_back(slot, position, movement);
        }
    }
}

/// Pushes a unit back if the way to its claim meets a solid unit. Returns whether it did.
pub(in crate::scene) fn check_claim(slot: UnitSlot, claim: DVec3, movement: &mut Movement) -> bool {
    let Some(client) = movement.controls.client(slot).filter(|_| can_bump(slot, movement)) else {
        return false;
    };
    let motion = movement.world.motion(slot);
    let Ok(way) = client.referee().way_to((claim, false), movement.context.for_referee(motion))
    else {
        return false;
    };
    // The part that the unit was shown to walk has been checked already, against the solid units of that time.
    let (route, reached) = (motion.route(), way.along + way.tail.length());
    let from = reached.min(motion.distance(movement.context.now_ms()));
    let rest =
        Route::new(route.position(from), route.points(from, reached).chain([way.tail.end()]));
    let has_met = stop_on(slot, &rest, WHOLE_ROUTE, movement).is_some();
    if has_met {
        push_back(slot, rest.start(), movement);
    }
    has_met
}

/// Pushes a unit back if its trail meets a solid unit. Returns whether it did.
pub(in crate::scene) fn check_trail(
    slot: UnitSlot,
    trail: &Route,
    movement: &mut Movement,
) -> bool {
    if !can_bump(slot, movement) || movement.context.is_trial() {
        return false;
    }
    let Some(distance) = stop_on(slot, trail, WHOLE_ROUTE, movement) else { return false };
    push_back(slot, trail.position(distance), movement);
    true
}

fn push_back(slot: UnitSlot, position: DVec3, movement: &mut Movement) {
    let view = movement.view();
    let (halted, gait_state) = view.halted(slot);
    let position = if view.world.pose(slot).is_exact {
        view.character_ground(Some(slot)).rest(position).unwrap_or(halted)
    } else {
        view.context.terrain().settle(position, Passage::Walk)
    };
    let is_client_driven = view.controls.is_client_driven(slot);
    movement.overrule(slot, Plan::standing(position, gait_state), Cause::Server);
    if is_client_driven {
        tell_pushed_back(slot, "a solid unit is in the way", movement);
    }
}

/// Corrects a unit's client, if it has one, for something that is not its fault.
pub(super) fn tell_pushed_back(slot: UnitSlot, detail: &str, movement: &mut Movement) {
    if movement.controls.client(slot).is_some() {
        movement.record(Occurrence::PushedBack(movement.units.id(slot)));
        movement.send_correction(slot, Reason::Occupied, detail.into());
    }
}
