//! Paths around walls and between storeys. Every leg of a path passes the sweep.
//!
//! A search can be paused after any number of steps and resumed later, so a scene can spread it over several ticks. The
//! existing pathfinding crates cannot pause, so this module has its own A*.

mod astar;
mod moves;
mod smooth;
#[cfg(test)]
mod tests;

use glam::DVec3;

use super::{Floor, Passage, Terrain, ground_distance};
use astar::AStar;
use smooth::Smoother;

/// The most cells along one path.
const MAX_PATH_CELLS: usize = 1 << 15;
/// Sweeping this many cells counts as one step of a search.
const CELLS_A_STEP: f64 = 8.0;

/// Why there is no path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// The unit is not on open ground.
    #[error("the start is in a wall or off the map")]
    Start,
    /// The goal is not on open ground.
    #[error("the goal is in a wall or off the map")]
    Goal,
    /// Nothing connects the start and the goal.
    #[error("the goal cannot be reached from the start")]
    Unreachable,
    /// There may be a path, but not within the limits.
    #[error("the search reached its limit before the goal; try a nearer one")]
    TooFar,
    /// The unit that was being chased has left the scene.
    #[error("the target is gone")]
    TargetGone,
}

/// What kind of path to look for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathOptions {
    /// How the unit travels. A jump counts as a drop.
    pub passage: Passage,
    /// The cost of one metre of deep water, in metres of dry ground. At least 1.
    pub water_cost: f64,
    /// The longest path, in metres.
    pub max_length: f64,
    /// The most spans to look at. Each takes about 100 bytes until the search ends.
    pub max_spans: usize,
}

impl PathOptions {
    /// The default limits.
    pub fn new(passage: Passage) -> Self {
        Self { passage, water_cost: 2.0, max_length: f64::INFINITY, max_spans: 400_000 }
    }
}

/// A way to a goal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The start, each turn and the goal, rounded to the wire's centimetres.
    pub points: Vec<DVec3>,
    /// In metres. It is measured on the ground plane, or in all three dimensions for a unit that flies.
    pub length: f64,
}

#[derive(Debug)]
enum Phase {
    Straight,
    Searching(Box<AStar>),
    Smoothing(Smoother),
}

/// A search that is under way.
#[derive(Debug)]
#[doc(hidden)]
pub struct Search {
    ends: [(DVec3, Floor); 2],
    options: PathOptions,
    phase: Phase,
}

impl Search {
    /// Starts a search, or says at once why the map has no path.
    pub fn new(
        terrain: &Terrain,
        from: DVec3,
        to: DVec3,
        mut options: PathOptions,
    ) -> Result<Self, PathError> {
        if let Passage::Jump { .. } = options.passage {
            options.passage = Passage::Drop;
        }
        options.water_cost =
            if options.passage == Passage::Fly { 1.0 } else { options.water_cost.max(1.0) };
        let end = |point: DVec3, error| {
            let point = point.is_finite().then(|| terrain.settle(point, options.passage));
            let floor = point.and_then(|point| terrain.floor_at(point)).filter(Floor::is_open);
            point.zip(floor).ok_or(error)
        };
        let (start, goal) = (end(from, PathError::Start)?, end(to, PathError::Goal)?);
        let distance = ground_distance(start.0, goal.0);
        let is_trivial = terrain.is_featureless() && options.passage != Passage::Fly;
        if !terrain.may_join(start.1, goal.1, options.passage) {
            Err(PathError::Unreachable)
        } else if distance > options.max_length
            || (!is_trivial && distance / terrain.grid.cell_size() > MAX_PATH_CELLS as f64)
        {
            Err(PathError::TooFar)
        } else {
            Ok(Self { ends: [start, goal], options, phase: Phase::Straight })
        }
    }

    /// Searches until there is an answer or `steps` is used up, and subtracts the steps that it used. It may exceed
    /// `steps` by a few sweeps.
    pub fn run(&mut self, terrain: &Terrain, steps: &mut i64) -> Option<Result<Path, PathError>> {
        let ([(from, _), (to, _)], options) = (self.ends, self.options);
        while *steps > 0 {
            match &mut self.phase {
                Phase::Straight => {
                    let cost = smooth::cost(terrain, from, to, options, steps);
                    if cost.is_some_and(|cost| cost <= smooth::length(from, to, options) + 1e-6) {
                        return Some(self.finish(vec![from, to]));
                    }
                    self.phase =
                        Phase::Searching(Box::new(AStar::new(terrain, self.ends, options)));
                }
                Phase::Searching(search) => match search.run(terrain, steps)? {
                    Ok(floors) => {
                        *steps -= (floors.len() as f64 / CELLS_A_STEP) as i64;
                        let line = moves::line(terrain, [from, to], &floors, options.passage);
                        self.phase = Phase::Smoothing(Smoother::new(terrain, line, options));
                    }
                    Err(error) => return Some(Err(error)),
                },
                Phase::Smoothing(smoother) => {
                    let points = smoother.run(terrain, steps)?;
                    return Some(self.finish(points));
                }
            }
        }
        None
    }

    fn finish(&self, points: Vec<DVec3>) -> Result<Path, PathError> {
        let length =
            points.windows(2).map(|leg| smooth::length(leg[0], leg[1], self.options)).sum();
        if length > self.options.max_length {
            Err(PathError::TooFar)
        } else {
            Ok(Path { points, length })
        }
    }
}

impl Terrain {
    /// A short path from one position to another. The search runs to its end in this call.
    pub fn path(&self, from: DVec3, to: DVec3, options: PathOptions) -> Result<Path, PathError> {
        let mut steps = i64::MAX;
        Search::new(self, from, to, options)?
            .run(self, &mut steps)
            .unwrap_or(Err(PathError::TooFar))
    }
}
