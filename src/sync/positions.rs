//! Where the units of a crowd are in this tick. That is worked out once for each tower, and all its watchers share it.

use std::sync::{Arc, Mutex, OnceLock};

use glam::{UVec2, Vec2};
use rustc_hash::FxHashMap;

use super::Units;
use super::news_writer::NewsWriter;
use crate::aoi::Tower;
use crate::table::UnitSlot;

/// A tower is divided into cells that have about this many units each.
const UNITS_A_CELL: usize = 4;
const MAX_CELLS_A_SIDE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub at: Vec2,
    pub phases: u32,
    pub slot: UnitSlot,
}

/// The units of one tower, sorted into a grid.
#[derive(Debug)]
pub(super) struct TowerSpots {
    pub buildings: Vec<Spot>,
    /// The others, by row and then by column.
    spots: Vec<Spot>,
    /// Where each cell starts in `spots`, and where the last one ends.
    starts: Vec<u32>,
    cells: Cells,
}

#[derive(Clone, Copy, Debug)]
struct Cells {
    low: Vec2,
    cells_a_metre: Vec2,
    side: u32,
}

impl Cells {
    /// The cell that is nearest to a point.
    fn at(self, point: Vec2) -> UVec2 {
        ((point - self.low) * self.cells_a_metre).as_uvec2().min(UVec2::splat(self.side - 1))
    }

    fn index(self, cell: UVec2) -> usize {
        (cell.y * self.side + cell.x) as usize
    }
}

impl TowerSpots {
    fn new(tower: Tower, NewsWriter { towers, units, .. }: &NewsWriter<impl Units>) -> Self {
        let spot = |&slot| Spot {
            at: units.position(slot).as_vec2(),
            phases: towers.phases(slot)[0],
            slot,
        };
        let (buildings, unsorted): (Vec<_>, Vec<_>) =
            towers.members(tower).iter().map(spot).partition(|it| units.is_building(it.slot));
        let (low, high) = towers.bounds(tower);
        let side = (unsorted.len() / UNITS_A_CELL).isqrt().clamp(1, MAX_CELLS_A_SIDE) as u32;
        let cells =
            Cells { low: low.as_vec2(), cells_a_metre: side as f32 / (high - low).as_vec2(), side };

        // A counting sort. Each start first has the end of its cell, and goes down as that cell is filled.
        let mut starts = vec![0; (side * side + 1) as usize];
        for spot in &unsorted {
            starts[cells.index(cells.at(spot.at))] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut spots = unsorted.clone();
        for spot in unsorted {
            let start = &mut starts[cells.index(cells.at(spot.at))];
            *start -= 1;
            spots[*start as usize] = spot;
        }
        Self { buildings, spots, starts, cells }
    }

    /// All the units within a distance of a point, apart from buildings. There may be others too.
    pub fn rows_near(&self, point: Vec2, distance: f32) -> impl Iterator<Item = &[Spot]> {
        // A little more than the distance, for rounding.
        let [low, high] = [-1.001, 1.001].map(|side| self.cells.at(point + side * distance));
        (low.y..=high.y).map(move |row| {
            let [start, end] =
                [low.x, high.x + 1].map(|col| self.cells.index(UVec2::new(col, row)));
            &self.spots[self.starts[start] as usize..self.starts[end] as usize]
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Positions(Mutex<FxHashMap<Tower, Arc<OnceLock<Arc<TowerSpots>>>>>);

impl Positions {
    pub fn of(&self, tower: Tower, news: &NewsWriter<impl Units>) -> Arc<TowerSpots> {
        // The lock is not held during the work, so that threads can do different towers at once.
        let cell = Arc::clone(crate::lock(&self.0).entry(tower).or_default());
        Arc::clone(cell.get_or_init(|| TowerSpots::new(tower, news).into()))
    }

    pub fn clear(&mut self) {
        crate::lock(&self.0).clear();
    }
}
