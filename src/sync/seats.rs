//! Which watchers are in each tower, and which towers any of them see.

use crate::aoi::{Roster, Tower, Towers};

#[derive(Debug)]
pub(super) struct Seats {
    roster: Roster,
    /// By tower, how many of the nine around it have a watcher.
    onlookers: Vec<u8>,
}

impl Seats {
    pub fn new(towers: &Towers) -> Self {
        Self { roster: Roster::new(towers.count()), onlookers: vec![0; towers.count()] }
    }

    pub fn list(&self, tower: Tower, towers: &Towers) -> &[u32] {
        self.roster.list(towers.index(tower))
    }

    #[inline]
    pub fn is_watched(&self, tower: Tower, towers: &Towers) -> bool {
        self.onlookers[towers.index(tower)] > 0
    }

    /// Moves a watcher between two different towers, either of which may be none.
    pub fn transfer(&mut self, key: u32, [from, to]: [Option<Tower>; 2], towers: &Towers) {
        self.roster.transfer(
            key,
            from.map(|from| towers.index(from)),
            to.map(|to| towers.index(to)),
        );
        for tower in from
            .filter(|&from| self.list(from, towers).is_empty())
            .into_iter()
            .flat_map(Tower::around)
        {
            self.onlookers[towers.index(tower)] -= 1;
        }
        for tower in
            to.filter(|&to| self.list(to, towers).len() == 1).into_iter().flat_map(Tower::around)
        {
            self.onlookers[towers.index(tower)] += 1;
        }
    }
}
