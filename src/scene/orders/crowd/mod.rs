//! Keeps the units that have orders apart, while they walk and where they stop.
//!
//! | File | Job |
//! |---|---|
//! | `traffic.rs` | Where each unit will be in the next second |
//! | `steering.rs` | The side step or the slowdown with which a unit misses the others |
//! | `places.rs` | Where units stand, or have chosen to stand |
//! | `rings.rs` | The order in which the places round a goal are tried |
//!
//! This is only a preference. A unit that finds no way round the others goes through them, so no crowd can jam.

mod places;
mod rings;
mod steering;
mod traffic;

use glam::{DVec2, IVec2};
use serde::{Deserialize, Serialize};

use crate::copy_on_write::CopyOnWrite;
use crate::scene::movement::Movement;
use crate::table::UnitSlot;
pub(super) use places::{Gathering, GatheringKey, Places};
pub(super) use steering::{Course, LOOK_MS, Walker};
use traffic::Traffic;

/// The largest radius that counts in a crowd.
const MAX_RADIUS: f64 = 4.0;
/// Units whose feet are further apart in height than this are not in each other's way.
const MAX_RISE: f64 = 1.5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Crowd {
    pub places: Places,
    traffic: CopyOnWrite<Traffic>,
    /// The tick in which a unit last looked ahead, and how many strides and places were compared in it.
    compared: (u32, usize),
}

impl Crowd {
    /// Forgets a unit whose order has ended or changed.
    pub fn remove(&mut self, slot: UnitSlot) {
        self.places.release(slot);
        self.traffic.remove(slot);
    }

    /// Forgets where all units were going, until each next looks ahead.
    pub fn forget_traffic(&mut self) {
        self.traffic = CopyOnWrite::default();
    }

    /// Forgets where a unit was going.
    pub fn stop(&mut self, slot: UnitSlot) {
        self.traffic.remove(slot);
    }
}

/// A unit, as the crowd knows it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    slot: UnitSlot,
    radius: f64,
    /// The phases in which it sees others, and those in which they see it. A unit that went round one that it cannot see
    /// would give that one away.
    sees: u32,
    seen_in: u32,
}

impl Member {
    pub fn new(slot: UnitSlot, movement: &Movement) -> Self {
        let mut radius = movement.view().body_radius(slot);
        if movement.solids.contains(slot) {
            radius = radius.max(movement.context.terrain().grid().cell_size() / 2.0);
        }
        Self {
            slot,
            radius: radius.min(MAX_RADIUS),
            sees: movement.replication.phases(slot),
            seen_in: movement.world.visible_phases(slot),
        }
    }

    pub fn radius(&self) -> f64 {
        self.radius
    }

    fn minds(&self, other: &Self) -> bool {
        other.slot != self.slot && other.seen_in & self.sees != 0
    }
}

fn square_of(point: DVec2, side: f64) -> IVec2 {
    // The offset makes the cast round down, which is much faster than `floor`.
    const OFFSET: i32 = 1 << 24;
    (point / side + f64::from(OFFSET)).as_ivec2() - OFFSET
}

/// The squares that the rectangle between a low and a high corner overlaps.
fn squares(low: DVec2, high: DVec2, side: f64) -> impl Iterator<Item = IVec2> {
    rectangle(square_of(low, side), square_of(high, side))
}

/// Every whole point from a low corner to a high one, row by row.
#[inline]
fn rectangle(low: IVec2, high: IVec2) -> impl Iterator<Item = IVec2> {
    (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
}
