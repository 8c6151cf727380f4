//! Shares out each tick's steps of pathfinding, so that no search delays a tick or another unit.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Orders;
use crate::scene::control::PathProgress;
use crate::scene::events::Occurrence;
use crate::scene::movement::Movement;
use crate::table::UnitSlot;
use crate::terrain::Search;

/// The steps that each search gets at first. Most need no more. The others go to the queue of long searches.
const FIRST_TRY_STEPS: i64 = 1500;

/// It has each unit once at most. A unit may have stopped waiting by the time that it is taken out.
#[derive(Debug, Default)]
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

pub(super) enum Priority {
    Normal,
    /// For a wanderer, which gets no second try.
    Low,
}

#[derive(Debug, Default)]
pub(super) struct Searches {
    new: Queue,
    long: Queue,
    low: Queue,
    /// Only one long search runs at a time, which bounds the memory that searches take.
    running: Option<(UnitSlot, Search)>,
}

impl Searches {
    pub fn is_empty(&self) -> bool {
        self.running.is_none() && !self.has_backlog() && self.low.order.is_empty()
    }

    /// One long search that takes several ticks is no backlog.
    fn has_backlog(&self) -> bool {
        !self.new.order.is_empty() || !self.long.order.is_empty()
    }

    /// Queues a unit. Any search that is running for it is dropped.
    pub fn add(&mut self, slot: UnitSlot, priority: Priority) {
        self.running.take_if(|(running, _)| *running == slot);
        match priority {
            Priority::Normal => self.new.push(slot),
            Priority::Low => self.low.push(slot),
        }
    }
}

impl Orders {
    /// Spends this tick's steps. Each queue has a share that the others cannot take, and passes on what it
    /// does not use.
    pub fn search_paths(&mut self, movement: &mut Movement) {
        let quarter = (i64::from(movement.context.settings().path_steps) / 4).max(1);
        let mut steps = 2 * quarter;
        self.serve_new(&mut steps, movement);
        steps += quarter;
        self.serve_low(&mut steps, movement);
        steps += quarter;
        self.serve_long(&mut steps, movement);
        self.serve_new(&mut steps, movement);
        self.serve_low(&mut steps, movement);
        if self.searches.has_backlog() {
            movement.record(Occurrence::AtLimit("path_steps"));
        }
    }

    fn serve_new(&mut self, steps: &mut i64, movement: &mut Movement) {
        while *steps > 0
            && let Some(slot) = self.searches.new.pop()
        {
            if !self.try_search(slot, steps, movement) {
                self.searches.long.push(slot);
            }
        }
    }

    fn serve_low(&mut self, steps: &mut i64, movement: &mut Movement) {
        while *steps > 0
            && let Some(slot) = self.searches.low.pop()
        {
            if !self.try_search(slot, steps, movement) {
                self.abandon_wandering(slot, movement);
            }
        }
    }

    /// Gives a search its first try. Returns whether the unit is done with waiting.
    fn try_search(&mut self, slot: UnitSlot, steps: &mut i64, movement: &mut Movement) -> bool {
        *steps -= 1;
        let Some(mut search) = self.begin_search(slot, movement) else { return true };
        let mut left = FIRST_TRY_STEPS;
        let answer = search.run(movement.context.terrain(), &mut left);
        *steps -= FIRST_TRY_STEPS - left;
        let Some(answer) = answer else { return false };
        self.finish_search(slot, answer, steps, movement);
        true
    }

    fn serve_long(&mut self, steps: &mut i64, movement: &mut Movement) {
        while *steps > 0 {
            *steps -= 1;
            let Some((slot, mut search)) = self.searches.running.take() else {
                let Some(slot) = self.searches.long.pop() else { return };
                self.searches.running = self.begin_search(slot, movement).map(|it| (slot, it));
                continue;
            };
            if movement.controls.path(slot) == Some(PathProgress::Searching) {
                match search.run(movement.context.terrain(), steps) {
                    Some(answer) => self.finish_search(slot, answer, steps, movement),
                    None => self.searches.running = Some((slot, search)),
                }
            }
        }
    }
}
