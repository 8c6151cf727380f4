//! A pilot whose unit rides another of the player's units.
//!
//! The server's motions for a rider arrive a round trip after the mount's pilot has predicted them.
//! So the rider takes its position and rotation from the mount's pilot.

use super::Pilot;

impl Pilot {
    /// The id of the unit that this one rides. A unit that its client controls rides nothing.
    pub(in crate::client) fn mount(&self) -> Option<u32> {
        (self.mount != 0 && !self.is_client_controlled).then_some(self.mount)
    }

    pub(in crate::client) fn set_mount_pilot(&mut self, pilot: Option<Box<Pilot>>) {
        self.mount_pilot = pilot;
    }
}
