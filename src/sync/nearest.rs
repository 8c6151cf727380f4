//! Chooses which units in a crowd a client sees.

use glam::Vec2;

use super::Units;
use super::news::ViewChange;
use super::news_writer::NewsWriter;
use super::positions::{Positions, Spot};
use crate::table::{Table, UnitSlot};

/// A unit that the client already knows counts as nearer by this fraction of its distance, and by at least
/// `LEAST_HYSTERESIS` metres. So two units at about the same distance do not keep replacing each other.
const HYSTERESIS: f32 = 0.2;
const LEAST_HYSTERESIS: f32 = 2.0;

/// What a unit is to one watcher.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Unlisted,
    Listed,
    /// It is in view anyway, and does not count.
    Ignored,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pick {
    /// Its rank and then its slot, so that one comparison of whole numbers orders two picks.
    order: u64,
    pub distance: f32,
}

impl Pick {
    #[inline]
    fn new(slot: UnitSlot, distance: f32, standing: Standing) -> Self {
        let head_start = (HYSTERESIS * distance).max(LEAST_HYSTERESIS);
        let rank = std::hint::select_unpredictable(
            standing == Standing::Listed,
            distance - head_start,
            distance,
        )
        .to_bits();
        // This is the order of `f32::total_cmp`.
        let rank = rank ^ ((rank as i32 >> 31) as u32 | 1 << 31);
        Self { order: u64::from(rank) << 32 | u64::from(slot.0), distance }
    }

    pub fn slot(self) -> UnitSlot {
        UnitSlot(self.order as u32)
    }
}

/// A request for the `count` units that are nearest to `from`.
pub(super) struct Query {
    pub change: ViewChange,
    pub from: Vec2,
    pub count: usize,
    /// The distance of the farthest unit that was chosen last time.
    pub reach: f32,
}

/// Chooses the nearest units. Each thread has one.
#[derive(Debug, Default)]
pub(super) struct Nearest {
    standings: Table<UnitSlot, Standing>,
    /// Only the first `count` are in use.
    picks: Vec<Pick>,
    count: usize,
    /// The buildings in view. The client knows all of them, and they do not count towards the limit.
    pub buildings: Vec<UnitSlot>,
}

impl Nearest {
    /// What the last query has chosen, in the order of the slots.
    pub fn picks(&self) -> &[Pick] {
        &self.picks[..self.count]
    }

    /// Runs a query, and returns whether any unit was left out. `standings` has the units that are not unlisted.
    pub fn pick(
        &mut self,
        query: &Query,
        standings: impl Iterator<Item = (UnitSlot, Standing)> + Clone,
        positions: &Positions,
        news: &NewsWriter<impl Units>,
    ) -> bool {
        self.standings.grow(news.towers.slot_count());
        for (slot, standing) in standings.clone() {
            self.standings[slot] = standing;
        }
        // Most of a crowd is much further away than the units chosen last time, so first try a limited radius.
        let reach = 1.3 * query.reach + 2.0 * LEAST_HYSTERESIS;
        // The last picks all had a rank within the old reach. If there are enough such units, the best are among those.
        let attempts =
            [(query.reach, reach), (f32::INFINITY, reach), (f32::INFINITY, f32::INFINITY)];
        for limits in &attempts[if reach.is_finite() { 0 } else { 2 }..] {
            self.gather(query, *limits, positions, news);
            if self.count > query.count {
                break;
            }
        }
        for (slot, _) in standings {
            self.standings[slot] = Standing::Unlisted;
        }
        let is_full = self.count > query.count;
        if is_full {
            self.picks[..self.count].select_nth_unstable_by_key(query.count, |pick| pick.order);
            self.count = query.count;
        }
        self.picks[..self.count].sort_unstable_by_key(|pick| pick.slot());
        is_full
    }

    /// Finds the units whose rank and distance are within two limits.
    fn gather(
        &mut self,
        query: &Query,
        (most_rank, reach): (f32, f32),
        positions: &Positions,
        news: &NewsWriter<impl Units>,
    ) {
        let Self { standings, picks, buildings, .. } = self;
        let (mut count, phases) = (0, query.change.phases[0]);
        let most_order = Pick::new(UnitSlot(u32::MAX), most_rank, Standing::Unlisted).order;
        let furthest =
            (most_rank / (1.0 - HYSTERESIS)).max(most_rank + LEAST_HYSTERESIS).min(reach);
        buildings.clear();
        for tower in query.change.to.around().filter(|&it| !news.towers.members(it).is_empty()) {
            let tower = positions.of(tower, news);
            let counts = |spot: &Spot| {
                (spot.phases & phases != 0) & (standings[spot.slot] != Standing::Ignored)
            };
            buildings.extend(tower.buildings.iter().filter(|it| counts(it)).map(|it| it.slot));
            for row in tower.rows_near(query.from, furthest) {
                picks.resize(picks.len().max(count + row.len()), Pick::default());
                // Which units pass cannot be predicted, so this has no branch: one that fails is overwritten by the next.
                for spot in row {
                    let squared = spot.at.distance_squared(query.from);
                    let pick = Pick::new(spot.slot, squared.sqrt(), standings[spot.slot]);
                    picks[count] = pick;
                    count += usize::from(
                        (squared <= reach * reach) & (pick.order <= most_order) & counts(spot),
                    );
                }
            }
        }
        self.count = count;
    }
}
