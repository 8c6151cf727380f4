//! Area of interest. The scene is divided into squares called towers. A watcher sees the units in the 3×3 towers around
//! its own.
//!
//! The members of a tower are units, identified by dense slot numbers, so every lookup is an array index.

mod bounds;
mod bounds_index;
mod tower_lists;

use crate::table::Table;
use glam::DVec2;
use serde::{Deserialize, Serialize};

pub use crate::table::UnitSlot;
pub(crate) use bounds::Bounds;
pub(crate) use bounds_index::BoundsIndex;
pub(crate) use tower_lists::TowerLists;

/// How far a member may go past its tower's border before it changes tower, as a fraction of the view range. A tower is
/// two margins wider than the view range, so that everything within that range is in view. The far edge of the view is
/// then at most 2.24 view ranges away.
const MARGIN: f64 = 0.04;
/// The most towers in a scene. Each costs about 56 bytes, even when empty.
const MAX_TOWERS: f64 = 4_000_000.0;

/// The phase that members are seen in unless they are given others.
pub(crate) const USUAL_PHASE: u32 = 1;

/// A square of the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tower {
    col: u16,
    row: u16,
}

impl Tower {
    /// Whether watchers in either tower see the members of the other.
    pub fn sees(self, other: Self) -> bool {
        self.col.abs_diff(other.col) <= 1 && self.row.abs_diff(other.row) <= 1
    }

    /// The nine towers that are visible from this one. A ring of empty towers surrounds the scene, so there are also nine
    /// at the scene's edge.
    pub fn around(self) -> impl Iterator<Item = Self> {
        (0..9).map(move |n| Self {
            col: (self.col + n % 3).saturating_sub(1),
            row: (self.row + n / 3).saturating_sub(1),
        })
    }
}

/// A rectangle of towers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    low: Tower,
    high: Tower,
}

impl Block {
    pub fn towers(self) -> impl Iterator<Item = Tower> {
        let Self { low, high } = self;
        (low.row..=high.row)
            .flat_map(move |row| (low.col..=high.col).map(move |col| Tower { col, row }))
    }

    pub fn holds(self, Tower { col, row }: Tower) -> bool {
        (self.low.col..=self.high.col).contains(&col)
            && (self.low.row..=self.high.row).contains(&row)
    }
}

/// The view range is too small for the scene.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "ground this large needs a view range of at least {least_view_range} m, to stay within {MAX_TOWERS} towers"
)]
pub struct TooManyTowers {
    least_view_range: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Place {
    now: Option<Tower>,
    /// The tower at the last commit.
    was: Option<Tower>,
    /// The phases that the member is seen in, now and at the last commit. Each is stored XOR `USUAL_PHASE`, so that the
    /// default value of 0 means the usual phase.
    phases: [u32; 2],
    listed: bool,
}

/// Which tower each member is in, and who has changed tower since the last commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Towers {
    origin: DVec2,
    side: f64,
    /// The distance from a tower's centre to the outer edge of its margin.
    half_extent: f64,
    /// The highest column and row that lie on the scene. The lowest are 1.
    last: Tower,
    members: TowerLists<UnitSlot>,
    places: Table<UnitSlot, Place>,
    crossings: Vec<UnitSlot>,
}

impl Towers {
    /// Divides the ground from the origin to `size` into towers.
    pub fn new(size: DVec2, view_range: f64) -> Result<Self, TooManyTowers> {
        let side = view_range * (1.0 + 2.0 * MARGIN);
        let count = (size / side).ceil().max(DVec2::ONE);
        if view_range <= 0.0
            || count.element_product() > MAX_TOWERS
            || count.max_element() > 60_000.0
        {
            let least =
                (size.element_product() / MAX_TOWERS).sqrt().max(size.max_element() / 60_000.0);
            return Err(TooManyTowers { least_view_range: least.ceil() });
        }
        Ok(Self {
            origin: DVec2::ZERO,
            side,
            half_extent: side / 2.0 + view_range * MARGIN,
            last: Tower { col: count.x as u16, row: count.y as u16 },
            members: TowerLists::new((count + 2.0).element_product() as usize),
            places: Table::default(),
            crossings: Vec::new(),
        })
    }

    /// Sets the lowest corner of the ground. Call it before adding any members.
    #[must_use]
    pub fn starting_at(self, origin: DVec2) -> Self {
        Self { origin, ..self }
    }

    /// Adds a member, or updates its tower for a new position.
    #[inline]
    pub fn place(&mut self, slot: UnitSlot, position: DVec2) {
        let (old, new) = (self.tower(slot), self.follow(self.tower(slot), position));
        if old != Some(new) {
            self.assign(slot, Some(new));
        }
    }

    /// The tower for something that was in `tower` and is now at `position`. It stays in `tower` while it is within the
    /// margin.
    #[inline]
    pub(crate) fn follow(&self, tower: Option<Tower>, position: DVec2) -> Tower {
        let holds = |&tower: &Tower| {
            (position - self.middle(tower)).abs().max_element() <= self.half_extent
        };
        tower.filter(holds).unwrap_or_else(|| {
            let position = position - self.origin;
            let index =
                |coordinate: f64, last: u16| ((coordinate / self.side + 1.0) as u16).clamp(1, last);
            Tower { col: index(position.x, self.last.col), row: index(position.y, self.last.row) }
        })
    }

    /// All members within a distance of a point along x and z, and possibly some that are further away.
    pub(crate) fn near(&self, point: DVec2, distance: f64) -> impl Iterator<Item = UnitSlot> {
        self.within(self.reaching(Bounds::point(point).grown(distance)))
    }

    /// The towers whose members can be in an area.
    pub(crate) fn reaching(&self, area: Bounds) -> Block {
        let Bounds { low, high } = area.grown(self.half_extent - self.side / 2.0);
        self.block(low, high)
    }

    /// The towers that overlap the rectangle with these two opposite corners.
    pub(crate) fn block(&self, a: DVec2, b: DVec2) -> Block {
        Block { low: self.follow(None, a.min(b)), high: self.follow(None, a.max(b)) }
    }

    /// The side of a tower, in metres.
    pub(crate) fn side(&self) -> f64 {
        self.side
    }

    pub(crate) fn within(&self, block: Block) -> impl Iterator<Item = UnitSlot> {
        let lists = block.towers().map(|tower| self.members(tower));
        lists.inspect(|members| crate::work::count(1 + members.len())).flatten().copied()
    }

    /// Sets the phases that a member is seen in. A change counts as a crossing.
    pub(crate) fn set_phases(&mut self, slot: UnitSlot, phases: u32) {
        self.places.entry(slot).phases[0] = phases ^ USUAL_PHASE;
        self.assign(slot, self.tower(slot));
    }

    /// The phases that a member is seen in, now and at the last commit.
    #[inline]
    pub(crate) fn phases(&self, slot: UnitSlot) -> [u32; 2] {
        let flipped = self.places.get(slot).map_or([0; 2], |place| place.phases);
        flipped.map(|phases| phases ^ USUAL_PHASE)
    }

    /// Whether a member is in another tower or other phases than at the last commit.
    #[inline]
    pub(crate) fn has_crossed(&self, slot: UnitSlot) -> bool {
        self.places
            .get(slot)
            .is_some_and(|place| place.now != place.was || place.phases[0] != place.phases[1])
    }

    /// Takes a member out. Its slot must not be used again until after the next commit.
    pub fn remove(&mut self, slot: UnitSlot) {
        self.places.entry(slot).phases[0] = 0;
        self.assign(slot, None);
    }

    fn assign(&mut self, slot: UnitSlot, to: Option<Tower>) {
        let place = self.places.entry(slot);
        let from = std::mem::replace(&mut place.now, to);
        if !std::mem::replace(&mut place.listed, true) {
            self.crossings.push(slot);
        }
        if from != to {
            self.members.transfer(
                slot,
                from.map(|tower| self.index(tower)),
                to.map(|tower| self.index(tower)),
            );
        }
    }

    /// The tower that a member is in.
    #[inline]
    pub fn tower(&self, slot: UnitSlot) -> Option<Tower> {
        self.places.get(slot)?.now
    }

    /// The tower that a member was in at the last commit.
    pub fn committed(&self, slot: UnitSlot) -> Option<Tower> {
        self.places.get(slot)?.was
    }

    /// The members whose tower or phases have changed since the last commit, including added and removed members.
    pub fn crossings(&self) -> impl Iterator<Item = UnitSlot> {
        self.crossings.iter().copied().filter(|&slot| self.has_crossed(slot))
    }

    /// Makes the current towers and phases the committed ones, and clears the crossings. Call it after all watchers have
    /// been told.
    pub fn commit(&mut self) {
        for slot in self.crossings.drain(..) {
            let place = &mut self.places[slot];
            (place.was, place.phases[1], place.listed) = (place.now, place.phases[0], false);
        }
    }

    /// Who is in a tower, in no particular order.
    pub fn members(&self, tower: Tower) -> &[UnitSlot] {
        self.members.list(self.index(tower))
    }

    /// How many members a watcher in a tower could see.
    pub(crate) fn population(&self, tower: Tower) -> usize {
        tower.around().map(|tower| self.members(tower).len()).sum()
    }

    /// The rectangle that a member must leave before it changes tower.
    pub(crate) fn bounds(&self, tower: Tower) -> (DVec2, DVec2) {
        (self.middle(tower) - self.half_extent, self.middle(tower) + self.half_extent)
    }

    #[inline]
    fn middle(&self, tower: Tower) -> DVec2 {
        self.origin + (DVec2::new(tower.col.into(), tower.row.into()) - 0.5) * self.side
    }

    /// A tower's index in a table of [`count`](Self::count) elements.
    pub(crate) fn index(&self, tower: Tower) -> usize {
        usize::from(tower.row) * (usize::from(self.last.col) + 2) + usize::from(tower.col)
    }

    /// One more than the highest slot that any member has had.
    pub(crate) fn slot_count(&self) -> usize {
        self.places.len()
    }

    pub(crate) fn count(&self) -> usize {
        (usize::from(self.last.col) + 2) * (usize::from(self.last.row) + 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wobbling_on_a_border_is_silent() {
        let mut towers = Towers::new(DVec2::splat(500.0), 50.0).unwrap();
        towers.place(UnitSlot(0), DVec2::new(53.0, 10.0));
        towers.commit();
        for x in [55.9, 52.0, 55.9] {
            towers.place(UnitSlot(0), DVec2::new(x, 10.0));
            assert_eq!(towers.crossings().count(), 0);
        }
        towers.place(UnitSlot(0), DVec2::new(56.1, 10.0));
        assert_eq!(towers.crossings().collect::<Vec<_>>(), [UnitSlot(0)]);
    }

    #[test]
    fn near_members_see_each_other_and_far_ones_do_not() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut towers = Towers::new(DVec2::new(100.0, 70.0), 10.0).unwrap();
        let mut positions = [DVec2::new(50.0, 35.0); 40];
        for _ in 0..1500 {
            for (slot, position) in (0..).map(UnitSlot).zip(&mut positions) {
                let step = DVec2::new(rng.f64() - 0.5, rng.f64() - 0.5) * 4.0;
                *position = (*position + step).clamp(DVec2::ZERO, DVec2::new(100.0, 70.0));
                towers.place(slot, *position);
            }
            let seen: Vec<UnitSlot> = towers
                .tower(UnitSlot(0))
                .unwrap()
                .around()
                .flat_map(|tower| towers.members(tower).to_vec())
                .collect();
            for (slot, position) in (0..).map(UnitSlot).zip(positions) {
                let gap = (position - positions[0]).abs().max_element();
                assert!(if seen.contains(&slot) { gap <= 25.0 } else { gap > 10.0 }, "{gap} m");
            }
        }
    }

    #[test]
    fn the_view_range_that_the_error_suggests_fits() {
        let size = DVec2::splat(1e6);
        assert!(Towers::new(size, Towers::new(size, 1.0).unwrap_err().least_view_range).is_ok());
    }
}
