//! Units on mounts and vehicles. A rider has a copy of its mount's motion, so an observer that knows
//! nothing of riding still draws it in the right place.

use super::error::require;
use super::unit::Pose;
use super::{CommandError, Scene, UnitId};
use crate::proto::unit_motion::Cause;

const MAX_RIDERS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Seat {
    pub slot: u32,
    pub id: UnitId,
    pub number: u32,
    /// Whether the rider could fly by itself.
    flies: bool,
}

impl Scene {
    /// Has a unit ride another until it is halted, teleported or knocked back, or the mount is gone.
    #[doc(hidden)]
    pub fn attach(&mut self, unit: UnitId, mount: UnitId, seat: u32) -> Result<(), CommandError> {
        let (slot, under) = (self.mobile(unit)?, self.mobile(mount)?);
        let is_stacked = slot == under
            || self.riders.contains_key(&slot)
            || self.units[under as usize].mount.is_some();
        require(!is_stacked, "a rider cannot be a mount")?;
        require(
            self.riders.get(&under).is_none_or(|riders| riders.len() < MAX_RIDERS),
            "a mount may have 64 riders",
        )?;
        self.drop_orders(slot);
        let (rider, start) = (&mut self.units[slot as usize], self.stage.now_ms);
        rider.mount =
            Some(Seat { slot: under, id: mount, number: seat, flies: rider.motion.flies() });
        self.riders.entry(under).or_default().push(slot);
        self.stand(slot);
        self.copy_motion(slot, under, Cause::Snap);
        self.put_in_zones(slot, self.units[under as usize].motion.position(start), false);
        Ok(())
    }

    /// Returns whether the unit was riding. It must be given a plan of its own next.
    pub(super) fn dismount(&mut self, slot: u32) -> bool {
        let Some(seat) = self.units[slot as usize].mount.take() else { return false };
        self.copy_motion(slot, seat.slot, Cause::Server);
        let riders = self.riders.entry(seat.slot).or_default();
        riders.retain(|&rider| rider != slot);
        if riders.is_empty() {
            self.riders.remove(&seat.slot);
        }
        let unit = &mut self.units[slot as usize];
        unit.surveyed = f64::INFINITY;
        let pace = unit.motion.pace();
        self.alter(slot, pace, |stride| stride.set_flying(seat.flies));
        true
    }

    /// Whether a unit can fly by itself, whatever it rides.
    pub(super) fn can_fly(&self, slot: u32) -> bool {
        let unit = &self.units[slot as usize];
        unit.mount.map_or(unit.motion.flies(), |seat| seat.flies)
    }

    pub(super) fn throw_riders(&mut self, mount: u32) {
        for rider in self.riders.get(&mount).cloned().unwrap_or_default() {
            self.dismount(rider);
            self.stand(rider);
        }
    }

    /// Passes this tick's new motions on from mounts to their riders.
    pub(super) fn carry_riders(&mut self) {
        let pairs = self
            .riders
            .iter()
            .flat_map(|(&mount, riders)| riders.iter().map(move |&rider| (rider, mount)));
        let mut stale: Vec<_> = pairs
            .filter(|&(rider, mount)| self.fanout.has_moved(mount) || self.fanout.has_moved(rider))
            .collect();
        stale.sort_unstable();
        for (rider, mount) in stale {
            let cause = self.units[mount as usize].cause;
            self.copy_motion(
                rider,
                mount,
                if cause == Cause::Client { Cause::Server } else { cause },
            );
        }
    }

    fn copy_motion(&mut self, slot: u32, mount: u32, cause: Cause) {
        let start = self.units[mount as usize].motion.position(self.stage.now_ms);
        self.drop_breadcrumbs(slot, start, None);
        self.remember_until(slot, start);
        let Some((rider, mount)) = self.units.get2_mut(slot as usize, mount as usize) else {
            return;
        };
        (rider.motion, rider.retell_at) = (mount.motion.clone(), mount.retell_at);
        rider.pose = Pose { slide: 0, ..mount.pose };
        if self.fanout.note_motion(slot) || rider.cause != Cause::Snap {
            rider.cause = cause;
        }
        self.track(slot);
    }
}
