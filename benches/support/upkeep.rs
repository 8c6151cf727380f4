//! Tower upkeep on its own.

use waystride::aoi::{Towers, UnitSlot};
use waystride::glam::DVec2;

use super::Crowd;

const VIEW_RANGE: f64 = 50.0;

pub struct Upkeep {
    towers: Towers,
    changed: Vec<UnitSlot>,
}

impl Upkeep {
    pub fn new(crowd: &Crowd) -> Self {
        let mut towers = Towers::new(DVec2::splat(crowd.side), VIEW_RANGE).unwrap();
        (0..)
            .map(UnitSlot)
            .zip(&crowd.positions)
            .for_each(|(slot, &position)| towers.place(slot, position));
        towers.commit();
        Self { towers, changed: Vec::new() }
    }

    /// Follows everyone, and lists for each who changes tower the members that it gains and loses.
    /// Returns the length of all those lists.
    pub fn tick(&mut self, positions: &[DVec2]) -> usize {
        (0..)
            .map(UnitSlot)
            .zip(positions)
            .for_each(|(slot, &position)| self.towers.place(slot, position));
        let mut listed = 0;
        for slot in self.towers.crossings() {
            let (from, to) =
                (self.towers.committed(slot).unwrap(), self.towers.tower(slot).unwrap());
            let gained = to.around().filter(|&tower| !from.sees(tower));
            let lost = from.around().filter(|&tower| !to.sees(tower));
            self.changed.clear();
            gained.chain(lost).for_each(|tower| self.changed.extend(self.towers.members(tower)));
            listed += std::hint::black_box(&self.changed).len();
        }
        self.towers.commit();
        listed
    }
}
