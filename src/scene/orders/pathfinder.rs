//! What a scene's searches share: the tiles of the navmesh, and one search for all the chasers of a target.

use std::sync::Arc;

use glam::DVec3;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::parallel;
use crate::scene::context::SceneContext;
use crate::scene::io::UnitId;
use crate::table::UnitSlot;
use crate::terrain::{
    Path, PathError, PathOptions, Search, SharedSearch, Terrain, TileCache, ground_distance,
};

/// The steps that trying a straight line may spend on building tiles.
const STRAIGHT_STEPS: i64 = 1;
/// A target gets a shared search when this many have searched for it within `SHARED_MS`. That search is then used for as long.
const LEAST_SHARERS: u32 = 4;
const SHARED_MS: u64 = 500;
const MAX_SHARED: usize = 256;
/// A shared search will do if its goal is out by no more than this part of a chaser's distance.
const GOAL_ERROR: f64 = 0.1;
/// The least work for a thread, counted in new searches. Most of those end at once, while a long one uses all its steps.
const WORK_A_THREAD: usize = 8;
const WORK_OF_A_LONG_SEARCH: usize = 8;

/// One search, with the steps that it may take now.
pub(super) struct Turn {
    pub slot: UnitSlot,
    pub search: Search,
    pub is_first: bool,
    pub steps_left: i64,
    /// Set if the search has ended in this turn.
    pub answer: Option<Result<Path, PathError>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sharing {
    until_ms: u64,
    searches: u32,
    search: Option<Box<SharedSearch>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pathfinder {
    tiles: TileCache,
    /// By the target, and by the bits of the chasers' radius.
    shared: FxHashMap<(UnitId, u64), Sharing>,
}

impl Pathfinder {
    pub fn new(context: &SceneContext) -> Self {
        let mut pathfinder = Self::default();
        pathfinder.tiles.prepare(context.terrain(), 0.0);
        if let Some(body) = context.settings().body {
            pathfinder.tiles.prepare(context.terrain(), body.radius);
        }
        pathfinder
    }

    pub fn attach(&mut self, context: &SceneContext) {
        // This builds the map's shared tiles, if no other scene has.
        Self::new(context);
        for search in self.shared.values_mut().filter_map(|it| it.search.as_mut()) {
            search.attach(context.terrain());
        }
    }

    /// Gives each search its turn, on up to `threads` threads. One that needs a new tile finishes its turn afterwards, on this
    /// thread, so that a tile is built and paid for only once.
    pub fn run(&mut self, turns: &mut [Turn], terrain: &Terrain, threads: usize) {
        let tiles = Arc::new(std::mem::take(&mut self.tiles));
        let work =
            turns.iter().map(|turn| if turn.is_first { 1 } else { WORK_OF_A_LONG_SEARCH }).sum();
        let mut readers = vec![tiles.reader(); parallel::threads_for(work, WORK_A_THREAD, threads)];
        let run = |tiles: &mut TileCache, turn: &mut Turn| {
            turn.answer = turn.search.run_with(terrain, tiles, &mut turn.steps_left);
        };
        parallel::for_each(&mut readers, turns.iter_mut(), run);
        drop(readers);
        self.tiles = Arc::unwrap_or_clone(tiles);
        for turn in turns.iter_mut().filter(|turn| turn.answer.is_none() && turn.steps_left > 0) {
            run(&mut self.tiles, turn);
        }
    }

    /// The path of a search, if it is a straight line. That takes so little work that it needs no queue.
    pub fn straight(
        &mut self,
        search: &Search,
        terrain: &Terrain,
    ) -> Option<Result<Path, PathError>> {
        search.straight(terrain, &mut self.tiles, &mut { STRAIGHT_STEPS })
    }

    /// Where a unit ends if it goes straight to a point, provided that its body fits all the way.
    pub fn walk_straight(
        &mut self,
        terrain: &Terrain,
        from: DVec3,
        to: DVec3,
        options: PathOptions,
    ) -> Option<DVec3> {
        let end = terrain.cross(from, to, options.passage)?;
        if options.radius == 0.0 {
            return Some(end);
        }
        let search =
            Search::new(terrain, from, end, PathOptions { water_cost: 1.0, ..options }).ok()?;
        self.straight(&search, terrain)?.ok().filter(|path| path.points[1..] == [end]).map(|_| end)
    }

    /// A chaser's path out of a search that it shares with others, if there is one.
    pub fn shared_path(
        &mut self,
        target: UnitId,
        ([from, to], options): ([DVec3; 2], PathOptions),
        context: &SceneContext,
        steps: &mut i64,
    ) -> Option<Path> {
        let (key, until_ms) = ((target, options.radius.to_bits()), context.now_ms() + SHARED_MS);
        if self.shared.len() == MAX_SHARED && !self.shared.contains_key(&key) {
            return None;
        }
        let sharing =
            self.shared.entry(key).or_insert(Sharing { until_ms, searches: 0, search: None });
        sharing.searches += 1;
        if sharing.searches == LEAST_SHARERS {
            sharing.until_ms = until_ms;
            sharing.search = Some(Box::new(SharedSearch::new(context.terrain(), to, options)));
        }
        let is_near_enough =
            |goal: DVec3| goal.distance(to) <= GOAL_ERROR * ground_distance(from, to);
        sharing.search.as_mut().filter(|it| is_near_enough(it.goal()))?.path_from(
            from,
            &mut self.tiles,
            steps,
        )
    }

    pub fn forget_old_searches(&mut self, now_ms: u64) {
        self.shared.retain(|_, sharing| sharing.until_ms > now_ms);
    }
}
