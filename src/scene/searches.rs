//! Shares out each tick's steps of pathfinding, so that no search holds up a tick or another unit.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Scene;
use crate::terrain::Search;

/// What each search gets at first. Most need no more, and the rest then wait their turn.
const FIRST_TRY_STEPS: i64 = 1500;

/// Slots, each at most once. Whoever takes one out checks that its unit still waits.
#[derive(Debug, Default)]
struct Queue {
    order: VecDeque<u32>,
    members: FxHashSet<u32>,
}

impl Queue {
    fn push(&mut self, slot: u32) {
        if self.members.insert(slot) {
            self.order.push_back(slot);
        }
    }

    fn pop(&mut self) -> Option<u32> {
        self.order.pop_front().inspect(|slot| _ = self.members.remove(slot))
    }
}

#[derive(Debug, Default)]
pub(super) struct Searches {
    fresh: Queue,
    hard: Queue,
    /// Strolls get what is left over, and no second try.
    idle: Queue,
    /// One hard search runs at a time, which bounds their memory.
    running: Option<(u32, Search)>,
}

impl Searches {
    pub fn is_empty(&self) -> bool {
        self.running.is_none()
            && [&self.fresh, &self.hard, &self.idle].iter().all(|queue| queue.order.is_empty())
    }

    /// Queues a unit, in place of whatever it waited for before.
    pub fn add(&mut self, slot: u32, is_stroll: bool) {
        self.running.take_if(|(running, _)| *running == slot);
        if is_stroll { &mut self.idle } else { &mut self.fresh }.push(slot);
    }
}

impl Scene {
    pub(super) fn search_paths(&mut self) {
        // Each kind has a share that the others cannot take, and passes on what it does not use.
        let quarter = (i64::from(self.stage.settings.path_steps) / 4).max(1);
        let mut steps = 2 * quarter;
        self.try_fresh(&mut steps);
        steps += quarter;
        self.try_strolls(&mut steps);
        steps += quarter;
        self.go_on_searching(&mut steps);
        self.try_fresh(&mut steps);
        self.try_strolls(&mut steps);
        // One long search that takes several ticks is no sign of too few steps.
        if !(self.searches.fresh.order.is_empty() && self.searches.hard.order.is_empty()) {
            self.notices.push(super::Notice::AtLimit("path_steps"));
        }
    }

    fn try_fresh(&mut self, steps: &mut i64) {
        while *steps > 0
            && let Some(slot) = self.searches.fresh.pop()
        {
            if !self.try_search(slot, steps) {
                self.searches.hard.push(slot);
            }
        }
    }

    fn try_strolls(&mut self, steps: &mut i64) {
        while *steps > 0
            && let Some(slot) = self.searches.idle.pop()
        {
            if !self.try_search(slot, steps) {
                self.give_up_stroll(slot);
            }
        }
    }

    /// Returns whether the unit waits no more.
    fn try_search(&mut self, slot: u32, steps: &mut i64) -> bool {
        let mut left = FIRST_TRY_STEPS;
        let answer =
            self.start_search(slot).map(|mut search| search.run(&self.stage.terrain, &mut left));
        *steps -= 1 + FIRST_TRY_STEPS - left;
        match answer {
            Some(Some(answer)) => self.end_search(slot, answer, steps),
            Some(None) => return false,
            None => {}
        }
        true
    }

    fn go_on_searching(&mut self, steps: &mut i64) {
        while *steps > 0 {
            *steps -= 1;
            match self.searches.running.take() {
                Some((slot, mut search)) if self.awaits_path(slot) => {
                    match search.run(&self.stage.terrain, steps) {
                        Some(answer) => self.end_search(slot, answer, steps),
                        None => self.searches.running = Some((slot, search)),
                    }
                }
                Some(_) => {}
                None => {
                    let Some(slot) = self.searches.hard.pop() else { return };
                    self.searches.running = self.start_search(slot).map(|search| (slot, search));
                }
            }
        }
    }
}
