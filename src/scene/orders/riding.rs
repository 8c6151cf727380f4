//! How riders move. A rider has a copy of its mount's motion, so an observer that knows nothing of riding still
//! draws it in the right place.

use super::Orders;
use crate::proto::unit_motion::Cause;
use crate::scene::control::{Seat, Task};
use crate::scene::error::{CommandError, require};
use crate::scene::movement::Movement;
use crate::scene::players::companions;
use crate::table::UnitSlot;

const MAX_RIDERS: usize = 64;

impl Orders {
    /// Has a unit ride another, until it is halted, teleported or knocked back, or the mount is gone.
    pub fn ride(
        &mut self,
        slot: UnitSlot,
        mount: UnitSlot,
        number: u32,
        movement: &mut Movement,
    ) -> Result<(), CommandError> {
        let view = movement.view();
        view.units.check_mobile(slot).and(view.units.check_mobile(mount))?;
        let is_stacked = slot == mount
            || !view.controls.riders(slot).is_empty()
            || view.controls.seat(mount).is_some();
        require(!is_stacked, "a rider cannot be a mount")?;
        require(view.controls.riders(mount).len() < MAX_RIDERS, "a mount may have 64 riders")?;

        let seat = Seat { mount, number, rider_flies: view.can_fly(slot) };
        self.replace_task(slot, Task::Ride(seat), movement);
        update_mount(mount, movement);
        movement.replication.refresh_references(slot);
        movement.stand(slot);
        movement.copy(slot, mount, Cause::Snap);
        movement.place_in_zones(slot);
        Ok(())
    }
}

/// Takes a unit off its mount, if it has one. It keeps a copy of the mount's route until it is given its own.
pub(in crate::scene) fn dismount(slot: UnitSlot, movement: &mut Movement) {
    let Some(seat) = movement.controls.seat(slot) else { return };
    movement.controls.set_task(slot, Task::None);
    movement.copy(slot, seat.mount, Cause::Server);
    movement.update_zones(|zones, _| zones.ignore_route(slot));
    let is_led_to_swim = movement.controls.is_led_to_swim(slot);
    movement.alter_gait_state(slot, |gait_state| {
        gait_state.set_flying(seat.rider_flies);
        gait_state.lead_to_swim(is_led_to_swim);
    });
    update_mount(seat.mount, movement);
}

/// Whether a companion swims with its hero depends on who rides it.
fn update_mount(mount: UnitSlot, movement: &mut Movement) {
    if let Some(player) = movement.controls.player(mount) {
        companions::match_swimming(player, movement);
    }
}

/// Passes this tick's changes on from mounts to their riders, and from heroes to their companions.
pub(in crate::scene) fn carry_along(movement: &mut Movement) {
    let count = |movement: &Movement| movement.events.this_tick().len();
    companions::follow_gaits(0..count(movement), movement);
    let before_riders = count(movement);
    carry_riders(movement);
    // A hero may have changed gait with its mount. Its companions follow, and they may have riders too.
    let after_riders = count(movement);
    companions::follow_gaits(before_riders..after_riders, movement);
    if count(movement) > after_riders {
        carry_riders(movement);
    }
}

fn carry_riders(movement: &mut Movement) {
    let has_moved = |slot| movement.replication.has_moved(slot);
    let rides = movement.controls.rides();
    let mut stale: Vec<_> =
        rides.filter(|&(rider, mount)| has_moved(mount) || has_moved(rider)).collect();
    stale.sort_unstable();
    for (rider, mount) in stale {
        // The rider's own client did not ask for this motion, even if the mount's client did.
        let cause = match movement.replication.cause(mount) {
            Cause::Client => Cause::Server,
            cause => cause,
        };
        movement.copy(rider, mount, cause);
    }
}
