//! Which movement requests are judged, and what happens when one breaks a rule.

use glam::{DVec3, Vec3Swizzles};

use crate::proto::round_to_wire;
use crate::referee::{Fault, Validation};
use crate::scene::collision::clearing;
use crate::scene::control::Epoch;
use crate::scene::events::{Fact, Occurrence};
use crate::scene::io::UnitId;
use crate::scene::movement::Movement;
use crate::table::{PlayerKey, UnitSlot};
use crate::terrain::{Terrain, lift};

/// The unit that a movement request names. `None` if the request is to be dropped.
pub(super) fn addressee(
    player: PlayerKey,
    unit: u32,
    epoch: u32,
    movement: &Movement,
) -> Option<UnitSlot> {
    let slot = movement.units.slot(UnitId(unit)).ok()?;
    movement.controls.client(slot)?.obeys(player, Epoch(epoch), movement.context).then_some(slot)
}

#[derive(PartialEq)]
pub(super) enum Ruling {
    Corrected,
    /// The rules are not enforced, so the unit goes where its client says.
    Tolerated,
}

/// Reports a fault, and corrects the client if the scene enforces its rules.
pub(super) fn rule_on(
    slot: UnitSlot,
    claim: Option<DVec3>,
    fault: &Fault,
    movement: &mut Movement,
) -> Ruling {
    let (context, enforced) = (movement.context, movement.context.is_enforced());
    if enforced && claim.is_some_and(|claim| clearing::excuse(slot, claim, fault, movement)) {
        return Ruling::Corrected;
    } else if context.settings().validation == Validation::Off {
        return Ruling::Tolerated;
    }
    let (unit, reason, detail) =
        (movement.units.id(slot), fault.reason(), fault.detail(context.rules()));
    movement.record(Occurrence::Violation { unit, reason, detail: detail.clone(), enforced });
    if !enforced || context.is_trial() {
        movement.record_finding(slot, || Fact::Violation(reason, detail));
        return Ruling::Tolerated;
    }
    movement.stand_at_checked_place(slot);
    if let Some((client, referee_context)) = movement.client(slot) {
        client.freeze(fault, referee_context);
    }
    movement.send_correction(slot, reason, detail);
    Ruling::Corrected
}

/// The nearest point within the map's bounds. Units stay within those even with validation off.
pub(super) fn onto_map(point: DVec3, terrain: &Terrain) -> DVec3 {
    let (low, high) = terrain.grid().bounds();
    round_to_wire(lift(point.xz().clamp(low, high - 0.01), point.y))
}

/// For a change of the validation. It clears the debt from violations that were not enforced, and moves units
/// out of the walls that they were allowed into.
pub(in crate::scene) fn clear_all_debts(movement: &mut Movement) {
    let slots: Vec<_> =
        movement.players.keys().flat_map(|key| movement.players.units(key)).collect();
    for slot in slots {
        if let Some((client, referee_context)) = movement.client(slot) {
            client.clear_debt(referee_context);
        }
        movement.update_pace(slot);
    }
    clearing::clear_all(movement);
}
