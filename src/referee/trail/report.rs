//! A Trail request, with its format validated and its lengths converted to metres.

use glam::DVec3;

use crate::proto::{MAX_TRAIL_POINTS, Trail, metres, unpack_route};
use crate::referee::Fault;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Report<'a> {
    trail: &'a Trail,
    /// Where the unit is now.
    pub last: DVec3,
    pub velocity: DVec3,
    pub gravity: f64,
}

impl<'a> Report<'a> {
    pub fn read(trail: &'a Trail) -> Result<Self, Fault> {
        let count = trail.points.len() / 3;
        let rules = [
            (trail.points.len().is_multiple_of(3), "its points must be whole x, y, z triples"),
            (count <= MAX_TRAIL_POINTS, "it may have 32 points at most"),
            (count == trail.elapsed_ms.len(), "it needs one elapsed_ms for each point"),
            (trail.pitch.unsigned_abs() <= 90, "its pitch must be from -90 to 90"),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(holds, _)| !holds) {
            return Err(Fault::MalformedTrail(rule));
        }
        let last = unpack_route(&trail.points).last();
        Ok(Self {
            trail,
            last: last.ok_or(Fault::MalformedTrail("it needs at least one point"))?,
            velocity: trail.velocity.unwrap_or_default().into(),
            gravity: metres(trail.gravity),
        })
    }

    /// Each point, with the seconds that it took to get there.
    pub fn points(&self) -> impl Iterator<Item = (DVec3, f64)> + use<'a> {
        let seconds =
            self.trail.elapsed_ms.iter().map(|&elapsed_ms| f64::from(elapsed_ms) / 1000.0);
        unpack_route(&self.trail.points).zip(seconds)
    }

    pub fn elapsed_ms(&self) -> f64 {
        self.trail.elapsed_ms.iter().copied().map(f64::from).sum()
    }
}
