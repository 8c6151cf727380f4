//! Shares out each tick's steps of pathfinding, so that no search delays a tick or another unit.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::Orders;
use super::pathfinder::Turn;
use crate::scene::control::PathProgress;
use crate::scene::events::Occurrence;
use crate::scene::movement::Movement;
use crate::table::UnitSlot;
use crate::terrain::{Search, Terrain};

/// The steps that a search gets at a time. Most need only one turn.
const TURN_STEPS: i64 = 500;
/// A wanderer gets only one turn, which must be enough to build a few tiles.
const WANDERER_STEPS: i64 = 1500;
/// The most searches of one priority that are under way at once.
const MAX_RUNNING: usize = 64;
/// While those have more portals than this in memory, only the largest goes on.
const MAX_RUNNING_SIZE: usize = 200_000;

/// It has each unit once at most. A unit may have stopped waiting by the time that it is taken out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Queue {
    order: VecDeque<UnitSlot>,
    members: FxHashSet<UnitSlot>,
}

impl Queue {
    fn push(&mut self, slot: UnitSlot) {
        if self.members.insert(slot) {
            self.order.push_back(slot);
        }
    }

    fn pop(&mut self) -> Option<UnitSlot> {
        let slot = self.order.pop_front()?;
        self.members.remove(&slot);
        Some(slot)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Priority {
    /// For a unit that belongs to a player.
    Player,
    Npc,
    Wanderer,
    /// For a player who has used up its share of searching.
    OverShare,
}

/// The searches of one priority.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Lane {
    new: Queue,
    /// Those that needed more than one turn. They take turns.
    running: VecDeque<(UnitSlot, Search)>,
    /// Those that have had their first turn in this tick. They get only the steps that the others leave, so a client
    /// that replaces its search in every tick takes none from them.
    newcomers: VecDeque<(UnitSlot, Search)>,
    /// Those that found no room there. Each starts again when there is.
    waiting: Queue,
}

impl Lane {
    /// Up to `count` units whose turn it is. Either all of them have begun their searches, or none has.
    fn next_batch(&mut self, is_long: bool, count: usize) -> Vec<(UnitSlot, Option<Search>)> {
        let room = self.room();
        let (queue, most) =
            if is_long { (&mut self.waiting, count.min(room)) } else { (&mut self.new, count) };
        let queued: Vec<_> = (0..most).map_while(|_| Some((queue.pop()?, None))).collect();
        if !is_long || !queued.is_empty() {
            return queued;
        }
        self.next_running(count).into_iter().map(|(slot, search)| (slot, Some(search))).collect()
    }

    /// Takes up to `count` of the searches whose turn it is.
    fn next_running(&mut self, count: usize) -> Vec<(UnitSlot, Search)> {
        if self.running.is_empty() {
            self.admit_newcomers();
        }
        let sizes = || self.running.iter().map(|(_, search)| search.size());
        let indices = match sizes().enumerate().max_by_key(|&(_, size)| size) {
            Some((largest, _)) if sizes().sum::<usize>() > MAX_RUNNING_SIZE => largest..largest + 1,
            _ => 0..count.min(self.running.len()),
        };
        self.running.drain(indices).collect()
    }

    fn admit_newcomers(&mut self) {
        self.running.append(&mut self.newcomers);
    }

    fn under_way(&self) -> impl Iterator<Item = UnitSlot> {
        self.running.iter().chain(&self.newcomers).map(|(slot, _)| *slot)
    }

    /// How many more searches may be under way.
    fn room(&self) -> usize {
        MAX_RUNNING.saturating_sub(self.running.len() + self.newcomers.len())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Searches([Lane; 4]);

impl Searches {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|lane| {
            lane.new.order.is_empty() && lane.running.is_empty() && lane.waiting.order.is_empty()
        })
    }

    pub fn attach(&mut self, map: &Terrain) {
        for lane in &mut self.0 {
            for (_, search) in lane.running.iter_mut().chain(&mut lane.newcomers) {
                search.attach(map);
            }
        }
    }

    /// A few long searches that take several ticks are no backlog.
    fn has_backlog(&self) -> bool {
        self.0[..=Priority::Npc as usize]
            .iter()
            .any(|lane| !lane.new.order.is_empty() || !lane.waiting.order.is_empty())
    }

    fn lane(&mut self, priority: Priority) -> &mut Lane {
        &mut self.0[priority as usize]
    }

    /// Whether a player's last search for a unit was a long one, and has not finished.
    pub fn has_long_one(&self, slot: UnitSlot) -> bool {
        let lane = &self.0[Priority::Player as usize];
        lane.waiting.members.contains(&slot) || lane.under_way().any(|its| its == slot)
    }

    /// Queues a unit. Any search that is running for it is dropped.
    pub fn add(&mut self, slot: UnitSlot, priority: Priority) {
        self.drop_running(slot);
        self.lane(priority).new.push(slot);
    }

    fn drop_running(&mut self, slot: UnitSlot) {
        for lane in &mut self.0 {
            lane.running.retain(|(its, _)| *its != slot);
            lane.newcomers.retain(|(its, _)| *its != slot);
        }
    }
}

impl Orders {
    /// Spends this tick's steps. Each queue has a share that the others cannot take, and passes on what it does not use.
    pub fn search_paths(&mut self, movement: &mut Movement) {
        use Priority::{Npc, OverShare, Player, Wanderer};
        self.pathfinder.forget_old_searches(movement.context.now_ms());
        if self.searches.is_empty() {
            return;
        }
        let eighth = (i64::from(movement.context.settings().path_steps) / 8).max(1);
        let queues = [
            (Player, false, 3),
            (Player, true, 1),
            (Npc, false, 2),
            (Wanderer, false, 1),
            (Npc, true, 1),
        ];
        let mut steps = 0;
        for is_first_round in [true, false] {
            for (priority, is_long, eighths) in queues {
                if is_first_round {
                    steps = steps.max(0) + eighths * eighth;
                }
                self.serve(priority, is_long, &mut steps, movement);
            }
        }
        // All the players who are over their share get a sixteenth together, on top of the others' steps.
        // They are not charged for these, so each is soon under its share again.
        for is_long in [false, true] {
            self.serve(OverShare, is_long, &mut (eighth / 4).max(2), movement);
        }
        self.searches.0.iter_mut().for_each(Lane::admit_newcomers);
        if self.searches.has_backlog() {
            movement.record(Occurrence::AtLimit("path_steps"));
        }
    }

    /// Gives turns to the new searches of a priority, or to its long ones.
    ///
    /// They run in batches, which threads can share. A batch has as many as the steps would be enough for if each took two
    /// turns. That leaves room for shared searches, tiles and routes.
    fn serve(
        &mut self,
        priority: Priority,
        is_long: bool,
        steps: &mut i64,
        movement: &mut Movement,
    ) {
        while *steps > 0 {
            let turn_steps = match priority {
                Priority::Wanderer => WANDERER_STEPS,
                _ if is_long => TURN_STEPS.min(*steps),
                _ => TURN_STEPS,
            };
            let count = ((*steps / (2 * turn_steps)) as usize).clamp(1, MAX_RUNNING);
            let batch = self.searches.lane(priority).next_batch(is_long, count);
            if batch.is_empty() {
                return;
            }
            *steps -= self.run_batch(batch, (priority, turn_steps), movement);
        }
    }

    /// Gives each unit a turn of `steps`, and acts on the results in the units' order. Returns the steps that all this took.
    fn run_batch(
        &mut self,
        batch: Vec<(UnitSlot, Option<Search>)>,
        (priority, steps): (Priority, i64),
        movement: &mut Movement,
    ) -> i64 {
        // `shared` has an entry for each unit: its path out of a shared search, or `None` if it is one of the `turns`.
        let (mut left, mut shared, mut turns) = (-(batch.len() as i64), Vec::new(), Vec::new());
        for (slot, search) in batch {
            let (is_first, mut shared_left) = (search.is_none(), steps);
            if movement.controls.path(slot) != Some(PathProgress::Searching) {
                continue;
            } else if is_first {
                self.searches.drop_running(slot);
            }
            let path =
                is_first.then(|| self.shared_path(slot, &mut shared_left, movement)).flatten();
            left -= steps - shared_left;
            if let Some(path) = path {
                shared.push(Some((slot, path)));
            } else if let Some(search) = search.or_else(|| self.begin_search(slot, movement)) {
                shared.push(None);
                turns.push(Turn { slot, search, is_first, steps_left: steps, answer: None });
            }
        }
        let context = movement.context;
        self.pathfinder.run(&mut turns, context.terrain(), context.settings().threads);
        let mut turns = turns.into_iter();
        for entry in shared {
            if let Some((slot, path)) = entry {
                self.finish_search(slot, Ok(path), &mut left, movement);
            } else if let Some(turn) = turns.next() {
                left -= self.end_turn(turn, (priority, steps), movement);
            }
        }
        -left
    }

    /// Acts on what a search has found, or queues it again. Returns the steps that its turn took.
    fn end_turn(
        &mut self,
        Turn { slot, search, is_first, mut steps_left, answer }: Turn,
        (priority, steps): (Priority, i64),
        movement: &mut Movement,
    ) -> i64 {
        if priority == Priority::Player
            && let Some(client) =
                movement.controls.client(slot).filter(|client| client.is_driving())
        {
            movement
                .players
                .share_mut(client.player())
                .charge_search(steps - steps_left, movement.context.now_ms());
        }
        match answer {
            // Another turn of the batch has ended its order.
            _ if movement.controls.path(slot) != Some(PathProgress::Searching) => {}
            Some(answer) => self.finish_search(slot, answer, &mut steps_left, movement),
            None if priority == Priority::Wanderer => self.abandon_wandering(slot, movement),
            None => {
                super::paths::stand_for_search(slot, movement);
                let lane = self.searches.lane(priority);
                if !is_first {
                    lane.running.push_back((slot, search));
                } else if lane.room() > 0 {
                    lane.newcomers.push_back((slot, search));
                } else {
                    lane.waiting.push(slot);
                }
            }
        }
        steps - steps_left
    }
}
