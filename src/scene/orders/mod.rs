//! The units that the server moves.
//!
//! | File | Moves a unit that |
//! |---|---|
//! | `paths.rs` | Goes to one goal by a path: for a MoveTo, a client's GoTo, or any of the next two |
//! | `standing.rs`, `chase.rs` | Patrols or chases, which takes one path after another |
//! | `wander.rs` | Wanders round its home |
//! | `follow.rs` | Follows a leader |
//! | `riding.rs` | Rides a mount |
//! | `facing.rs` | Turns where it stands |
//!
//! | File | Part of a path |
//! |---|---|
//! | `searches.rs`, `pathfinder.rs` | Whose turn it is to search, and what searches share |
//! | `search_results.rs` | What follows from a search |
//! | `detours.rs` | Going round solid units |
//! | `gathering.rs` | Choosing where to stop |
//! | `walking.rs`, `links.rs` | Walking it, and crossing its links |
//! | `crowd/` | Where the others walk and stand |

mod chase;
mod crowd;
mod detours;
pub(super) mod facing;
pub(super) mod follow;
mod gathering;
mod links;
mod pathfinder;
mod paths;
pub(super) mod riding;
mod search_results;
mod searches;
mod standing;
mod walking;
mod wander;

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::context::SceneContext;
use super::control::{Mover, Task};
use super::movement::Movement;
use crate::prefetch::prefetch;
use crate::table::{Table, UnitSlot};
use crowd::Crowd;
use pathfinder::Pathfinder;
use paths::PathOrder;
use searches::Searches;
use standing::StandingOrder;
pub(super) use wander::Habit;
use wander::Wanderer;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct UnitOrders {
    /// It counts only while [`Controls::path`](super::control::Controls::path) says that the unit has a path.
    path: Option<Box<PathOrder>>,
    standing: Option<Box<StandingOrder>>,
    wanderer: Option<Wanderer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Orders {
    units: Table<UnitSlot, UnitOrders>,
    /// Those of the wanderers that the game has spawned.
    habits: FxHashMap<UnitSlot, Habit>,
    searches: Searches,
    pathfinder: Pathfinder,
    crowd: Crowd,
    /// Decides where NPCs start and wander.
    #[serde(with = "crate::serial::rng")]
    rng: fastrand::Rng,
    /// The ids of the NPCs of the settings.
    configured: Range<u32>,
}

impl Orders {
    pub fn forget_traffic(&mut self) {
        self.crowd.forget_traffic();
    }

    pub fn new(context: &SceneContext) -> Self {
        Self {
            units: Table::default(),
            habits: FxHashMap::default(),
            searches: Searches::default(),
            pathfinder: Pathfinder::new(context),
            crowd: Crowd::default(),
            rng: fastrand::Rng::with_seed(context.settings().seed),
            configured: 0..0,
        }
    }

    /// Gives its searches their ground again, after a snapshot has been read.
    pub fn attach(&mut self, context: &SceneContext) {
        self.searches.attach(context.terrain());
        self.pathfinder.attach(context);
    }

    /// Ends a unit's task and stops it. It goes back to whatever moved it before.
    pub fn halt(&mut self, slot: UnitSlot, movement: &mut Movement) {
        if movement.controls.task(slot) != Task::None {
            self.replace_task(slot, Task::None, movement);
            movement.stand_unless_forced(slot);
        }
    }

    /// The unit keeps its motion until the caller gives it another.
    fn replace_task(&mut self, slot: UnitSlot, task: Task, movement: &mut Movement) {
        if let Some(orders) = self.units.get_mut(slot) {
            (orders.path, orders.standing) = (None, None);
        }
        self.crowd.remove(slot);
        movement.followers.remove(slot);
        riding::dismount(slot, movement);
        movement.controls.set_task(slot, task);
    }

    /// Ends the task of a unit that is leaving the scene, and the tasks of its followers and riders.
    pub fn remove_unit(&mut self, slot: UnitSlot, movement: &mut Movement) {
        self.replace_task(slot, Task::None, movement);
        self.units.reset(slot);
        self.habits.remove(&slot);
        let dependants = [movement.followers.of(slot), movement.controls.riders(slot)].concat();
        for dependant in dependants {
            self.halt(dependant, movement);
        }
    }

    /// Carries on with a unit's path and its standing order.
    #[inline]
    pub fn visit(&mut self, slot: UnitSlot, movement: &mut Movement) {
        self.advance_path(slot, movement);
        if movement.controls.mover(slot) == Mover::Order {
            self.advance_standing_order(slot, movement);
        }
    }

    pub fn is_searching(&self) -> bool {
        !self.searches.is_empty()
    }

    pub fn prefetch(&self, slots: &[UnitSlot]) {
        prefetch(slots, |slot| {
            self.units.get(slot).map(|unit| (unit.path.is_some(), unit.wanderer.is_some()))
        });
    }

    pub fn check_invariants(&self, slot: UnitSlot, movement: &Movement) {
        let (task, is_on_path) =
            (movement.controls.task(slot), movement.controls.path(slot).is_some());
        let unit = self.units.get(slot);
        let has_standing = unit.is_some_and(|unit| unit.standing.is_some());
        assert!(!is_on_path || unit.is_some_and(|unit| unit.path.is_some()), "a path has no goal");
        assert!(!has_standing || task == Task::Order, "a standing order has outlived its task");
        assert!(task != Task::Order || has_standing || is_on_path, "an order has nothing to do");
        let has_leader = movement.followers.leader(slot).is_some();
        assert_eq!(has_leader, matches!(task, Task::Follow { .. }));
    }
}
