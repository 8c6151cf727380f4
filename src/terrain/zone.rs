//! Named areas of a scene.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::{Floor, Terrain, lift, nearest_fraction};
use crate::grid::Cell;

/// An outline is moved inwards by this much, so that one on a cell border does not include the cells outside it.
const INSET: f64 = 0.02;

/// The speeds that a ladder may have, in m/s.
#[cfg(feature = "server")]
pub(crate) const CLIMB_SPEED: RangeInclusive<f64> = 0.1..=50.0;

/// What a zone is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ZoneClass {
    /// Nobody sprints in it.
    NoSprint,
    /// A safe area, where the game allows no attacks.
    Safe,
    /// Nothing can be built in it.
    NoBuild,
    /// It means whatever the game says.
    Trigger,
    /// It can be shut, and then blocks every cell that it overlaps.
    Door {
        /// Whether it is open when the scene starts.
        open: bool,
    },
    /// It transfers a hero to another place or another scene.
    Portal {
        /// The scene that it leads to, if not its own.
        scene: Option<String>,
        /// The name of the place there, if not the spawn point.
        place: Option<String>,
    },
    /// A trigger that fires as soon as a unit is shown to enter it, without waiting for the unit's client to confirm that.
    Trap,
    /// A character that sends trails may hang in it, and climb.
    Ladder {
        /// How fast it may climb, in metres a second.
        speed: f64,
    },
}

impl ZoneClass {
    /// The scene and the place that it leads to, where it names them.
    pub(crate) fn destination(&self) -> (Option<String>, Option<String>) {
        match self {
            Self::Portal { scene, place } => (scene.clone(), place.clone()),
            _ => (None, None),
        }
    }

    /// What maps and configs call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NoSprint => "no_sprint",
            Self::Safe => "safe",
            Self::NoBuild => "no_build",
            Self::Trigger => "trigger",
            Self::Trap => "trap",
            Self::Ladder { .. } => "ladder",
            Self::Door { .. } => "door",
            Self::Portal { .. } => "portal",
        }
    }
}

/// An area with a name and a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Zone {
    /// What the game calls it. Several zones may have one name.
    pub name: String,
    /// What it is for.
    pub class: ZoneClass,
    /// Its corners on the ground, in order around it.
    pub outline: Vec<DVec2>,
    /// The range of y in which a unit's feet are inside the zone. By default, any y.
    pub heights: RangeInclusive<f64>,
    /// Custom properties, for the game's own use.
    pub properties: BTreeMap<String, String>,
}

impl Zone {
    /// The most cells in the rectangle around a door.
    pub const MAX_DOOR_CELLS: usize = 1 << 16;
    /// A zone on every storey.
    pub fn new(name: impl Into<String>, class: ZoneClass, outline: Vec<DVec2>) -> Self {
        let (heights, properties) = (f64::NEG_INFINITY..=f64::INFINITY, BTreeMap::new());
        Self { name: name.into(), class, outline, heights, properties }
    }

    /// Whether a position is inside.
    pub fn contains(&self, position: DVec3) -> bool {
        self.heights.contains(&position.y) && self.surrounds(position.xz())
    }

    fn edges(&self) -> impl Iterator<Item = (DVec2, DVec2)> {
        self.outline.iter().copied().zip(self.outline.iter().copied().cycle().skip(1))
    }

    fn surrounds(&self, point: DVec2) -> bool {
        let beyond = self.edges().filter(|&(a, b)| {
            (a.y > point.y) != (b.y > point.y)
                && point.x < a.x + (b.x - a.x) * (point.y - a.y) / (b.y - a.y)
        });
        beyond.count() % 2 == 1
    }

    /// Whether an upright cylinder that stands at `feet` touches the zone.
    pub(crate) fn touches(&self, feet: DVec3, radius: f64, height: f64) -> bool {
        let is_near = |(a, b): (DVec2, DVec2)| {
            let (a, b) = (lift(a, feet.y), lift(b, feet.y));
            a.lerp(b, nearest_fraction(a, b, feet)).distance(feet) <= radius
        };
        (self.heights.start() - height..=*self.heights.end()).contains(&feet.y)
            && (self.surrounds(feet.xz()) || self.edges().any(is_near))
    }

    /// The fractions along an infinite line at which it crosses the outline.
    fn crossings(&self, start: DVec2, along: DVec2) -> impl Iterator<Item = f64> {
        self.edges().filter_map(move |(a, b)| {
            let turn = along.perp_dot(b - a);
            (0.0..=1.0)
                .contains(&((a - start).perp_dot(along) / turn))
                .then(|| (a - start).perp_dot(b - a) / turn)
        })
    }

    /// The least fraction of a segment on the ground at which it is within the outline.
    pub(crate) fn first_entry(&self, from: DVec2, to: DVec2) -> Option<f64> {
        let crossings =
            self.crossings(from, to - from).filter(|fraction| (0.0..=1.0).contains(fraction));
        self.surrounds(from).then_some(0.0).or_else(|| crossings.min_by(f64::total_cmp))
    }

    /// The first fraction of a segment at which it could enter or leave the zone.
    pub(crate) fn first_border(&self, from: DVec3, to: DVec3) -> Option<f64> {
        let sides = self.crossings(from.xz(), (to - from).xz());
        let levels =
            [self.heights.start(), self.heights.end()].map(|y| (y - from.y) / (to.y - from.y));
        sides.chain(levels).filter(|fraction| (0.0..=1.0).contains(fraction)).min_by(f64::total_cmp)
    }

    /// The low and high corners of the rectangle around it.
    pub fn bounds(&self) -> (DVec2, DVec2) {
        crate::grid::bounds_of(self.outline.iter().copied())
    }
}

impl Terrain {
    /// Every floor that a zone overlaps, so that even a thin zone leaves no gap. `None` if that would mean checking more
    /// than `most` cells.
    #[doc(hidden)]
    pub fn floors_in(&self, zone: &Zone, most: usize) -> Option<Vec<Floor>> {
        let ((low, high), grid) = (zone.bounds(), self.grid);
        let around: f64 = zone.edges().map(|(a, b)| a.distance(b) / grid.cell_size()).sum();
        let area = ((high - low) / grid.cell_size()).element_product();
        // Testing a cell against one corner of the outline costs about an eighth as much as visiting the cell.
        let work = around + area * (zone.outline.len() as f64 / 8.0).max(1.0);
        (work <= most as f64).then_some(())?;

        let inwards = zone.edges().map(|(a, b)| a.perp_dot(b)).sum::<f64>().signum();
        let rim = zone.edges().filter(|(a, b)| a != b).flat_map(|(a, b)| {
            let along = (b - a).normalize() * INSET.min(a.distance(b) / 2.0);
            let aside = along.perp() * inwards;
            grid.crossings(a + along + aside, b - along + aside).map(|(cell, _)| cell)
        });
        let within =
            grid.cells_between(low, high).filter(|&cell| zone.surrounds(grid.centre(cell)));
        let mut cells: Vec<Cell> = rim.chain(within).collect();
        cells.sort_unstable();
        cells.dedup();
        let floors = cells.into_iter().flat_map(|cell| self.floors(cell));
        Some(floors.filter(|floor| zone.heights.contains(&floor.span.floor())).collect())
    }
}
