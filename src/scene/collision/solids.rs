//! Solid units. Each fills the span that it stands in. They are kept apart from the terrain.

use glam::Vec3Swizzles;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::motion::Route;
use crate::table::{Table, UnitSlot};
use crate::terrain::{Floor, SpanId, Terrain, between};

/// The span of a unit that is off the map, where it is in nobody's way. Only a scene that does not enforce its
/// rules lets a unit get there.
const OFF_THE_MAP: SpanId = SpanId(u64::MAX);

#[derive(Debug, Default)]
pub(in crate::scene) struct Solids {
    span_of: FxHashMap<UnitSlot, SpanId>,
    by_span: FxHashMap<SpanId, SmallVec<[UnitSlot; 2]>>,
    /// For every unit, the distance along its route up to which it has met no solid unit.
    checked_to: Table<UnitSlot, f64>,
}

impl Solids {
    pub fn is_empty(&self) -> bool {
        self.span_of.is_empty()
    }

    pub fn contains(&self, slot: UnitSlot) -> bool {
        self.span_of.contains_key(&slot)
    }

    /// Makes a unit solid on a floor, or moves it there.
    pub fn insert(&mut self, slot: UnitSlot, floor: Option<Floor>) {
        let span = floor.map_or(OFF_THE_MAP, |floor| floor.id);
        if self.span_of.get(&slot) != Some(&span) {
            self.remove(slot);
            self.span_of.insert(slot, span);
            self.by_span.entry(span).or_default().push(slot);
        }
    }

    pub fn remove(&mut self, slot: UnitSlot) {
        let Some(span) = self.span_of.remove(&slot) else { return };
        let others = self.by_span.entry(span).or_default();
        others.retain(|other| *other != slot);
        if others.is_empty() {
            self.by_span.remove(&span);
        }
    }

    /// Notes that a unit has a new route.
    pub fn restart_check(&mut self, slot: UnitSlot) {
        self.checked_to.reset(slot);
    }

    /// Notes how far along its route a unit has been checked, and returns how far that was before.
    pub fn mark_checked(&mut self, slot: UnitSlot, distance: f64) -> f64 {
        std::mem::replace(self.checked_to.entry(slot), distance)
    }

    /// The distance at which a part of a route first enters the cell of a solid unit that `blocks` it. The cell
    /// that a leg starts in does not count, so a unit can always walk out of one.
    pub fn first_met(
        &self,
        route: &Route,
        part: std::ops::Range<f64>,
        terrain: &Terrain,
        blocks: impl Fn(UnitSlot) -> bool,
    ) -> Option<f64> {
        let is_filled = |Floor { id, .. }| {
            self.by_span.get(&id).is_some_and(|solids| solids.iter().any(|&solid| blocks(solid)))
        };
        route.legs(part.start, part.end).find_map(|leg| {
            let mut cells = terrain.grid().crossings(leg.from.xz(), leg.to.xz()).skip(1);
            let (_, fraction) = cells.find(|&(cell, fraction)| {
                terrain.floor_in(cell, between(leg.from, leg.to, fraction).y).is_some_and(is_filled)
            })?;
            Some(leg.start + leg.length * fraction)
        })
    }
}
