//! Followers. They need no pathfinding, because they go only where their leader has gone.

use glam::DVec3;

use super::breadcrumbs::{Breadcrumbs, Hop};
use super::error::within;
use super::unit::Pose;
use super::{CommandError, Scene, UnitId};
use crate::motion::{Passages, Plan, Route, Way};
use crate::proto::Leap;
use crate::proto::unit_motion::Cause;
use crate::terrain::{Passage, ground_distance};

/// How often a follower gets a new route while its leader moves.
const STEP_MS: u64 = 250;
/// A shorter way than this is not worth a motion.
const LEAST_STEP: f64 = 0.05;
const MAX_FOLLOWERS: usize = 64;

#[derive(Debug)]
pub(super) struct Follow {
    leader: u32,
    gap: f64,
    /// `None` once the follower has lost them, and must be put beside its leader.
    breadcrumbs: Option<Breadcrumbs>,
    /// The distance along the leader's route at which the breadcrumbs end.
    traced: f64,
    /// Whether the follower's route is the start of the breadcrumbs, which a knock-back's is not.
    is_retracing: bool,
    /// When it may next be given a route, unless it has arrived; in a jump, when it lands.
    next_ms: u64,
}

impl Scene {
    /// Has a unit retrace a leader's steps and jumps, `gap` metres behind and at its own speeds. It
    /// is teleported to the leader if there is a wall between them at the start, if the leader is
    /// teleported, if an obstacle closes on the breadcrumbs, or if it falls far behind. Its client, if it
    /// has one, has no say meanwhile. Let it fly whenever its leader does.
    #[doc(hidden)]
    pub fn follow(&mut self, unit: UnitId, leader: UnitId, gap: f64) -> Result<(), CommandError> {
        let (slot, leader) = (self.mobile(unit)?, self.slot(leader)?);
        let gap = within(gap, 0.0..=100.0, "a gap must be from 0 to 100 m")?;
        if slot == leader {
            return Err(CommandError::Invalid("a unit cannot follow itself"));
        }
        if self
            .followers
            .get(&leader)
            .is_some_and(|all| all.len() >= MAX_FOLLOWERS && !all.contains(&slot))
        {
            return Err(CommandError::Invalid("a unit may have 64 followers at most"));
        }
        self.drop_orders(slot);
        let [(from, stride), (to, _)] = [slot, leader].map(|slot| self.halted(slot));
        let (terrain, passage) = (&self.stage.terrain, stride.passage(Passage::Walk));
        let joined = terrain.leads(from, to, passage);
        let breadcrumbs =
            joined.then(|| Breadcrumbs::new(Route::draped(from, &[to], passage, terrain)));
        let traced = self.units[leader as usize].motion.distance(self.stage.now_ms);
        self.units[slot as usize].follow = Some(Box::new(Follow {
            leader,
            gap,
            breadcrumbs,
            traced,
            is_retracing: false,
            next_ms: 0,
        }));
        self.followers.entry(leader).or_default().push(slot);
        self.stand_unless_shoved(slot);
        Ok(())
    }

    /// Returns whether the unit was following.
    pub(super) fn end_following(&mut self, slot: u32) -> bool {
        let Some(follow) = self.units[slot as usize].follow.take() else { return false };
        if let Some(followers) = self.followers.get_mut(&follow.leader) {
            followers.retain(|&follower| follower != slot);
        }
        true
    }

    pub(super) fn dismiss_followers(&mut self, leader: u32) {
        for slot in self.followers.remove(&leader).unwrap_or_default() {
            self.units[slot as usize].follow = None;
            self.stand_unless_shoved(slot);
        }
    }

    /// A leader is about to drop its route for one that begins at `start`.
    pub(super) fn drop_breadcrumbs(&mut self, leader: u32, start: DVec3, leap: Option<Leap>) {
        let Some(followers) = self.followers.get(&leader) else { return };
        let (motion, now_ms, ground) =
            (&self.units[leader as usize].motion, self.stage.now_ms, self.stage.ground());
        // A client's claim may be behind where its unit was shown, or a little to one side.
        let route = motion.route().clone();
        let along = route.nearest(start, motion.distance(now_ms));
        // The referee has passed the claim, so any height is one that the leader could get to.
        let passage = if motion.flies() { Passage::Fly } else { Passage::Jump { top: start.y } };
        let way = Way::find(
            &Route::standing(ground.terrain.snap(route.position(along))),
            0.0..0.0,
            (start, leap.is_some()),
            Passages::all(passage),
            ground,
        )
        .ok();
        for &slot in followers {
            let unit = &mut self.units[slot as usize];
            let Some(follow) = &mut unit.follow else { continue };
            let walked = if follow.is_retracing { unit.motion.end() } else { 0.0 };
            follow.breadcrumbs =
                follow.breadcrumbs.take().zip(way.as_ref()).map(|(mut breadcrumbs, way)| {
                    // The follower's own route is settled. What lies beyond it can be taken back.

                    let undone = (follow.traced - along)
                        .clamp(0.0, (breadcrumbs.route.length() - walked).max(0.0));
                    breadcrumbs.cut(breadcrumbs.route.length() - undone);
                    breadcrumbs.retrace(&route, follow.traced - undone, along);
                    breadcrumbs.route.extend(way.tail.points(0.0, f64::INFINITY));
                    breadcrumbs.mark(leap, now_ms);
                    breadcrumbs
                });
            follow.breadcrumbs.take_if(|breadcrumbs| breadcrumbs.is_too_long());
            follow.traced = 0.0;
            self.wheel.wake_by(slot, now_ms);
        }
    }

    /// Has a follower put beside its leader, if the unit is one.
    pub(super) fn lose_breadcrumbs(&mut self, slot: u32) {
        self.units[slot as usize].follow.iter_mut().for_each(|follow| follow.breadcrumbs = None);
    }

    /// The server is about to land a leader, on the route that it has.
    pub(super) fn mark_landing(&mut self, leader: u32) {
        for slot in self.followers.get(&leader).cloned().unwrap_or_default() {
            self.trace(slot);
            let breadcrumbs = self.units[slot as usize]
                .follow
                .as_mut()
                .and_then(|follow| follow.breadcrumbs.as_mut());
            breadcrumbs
                .into_iter()
                .for_each(|breadcrumbs| breadcrumbs.mark(None, self.stage.now_ms));
            self.wheel.wake_by(slot, self.stage.now_ms);
        }
    }

    /// Extends a follower's breadcrumbs to where its leader is shown.
    fn trace(&mut self, slot: u32) {
        let Some(leader) = self.units[slot as usize].follow.as_ref().map(|follow| follow.leader)
        else {
            return;
        };
        let Some((unit, leader)) = self.units.get2_mut(slot as usize, leader as usize) else {
            return;
        };
        let Some(follow) = &mut unit.follow else { return };
        let shown = leader.motion.distance(self.stage.now_ms);
        let from = std::mem::replace(&mut follow.traced, shown);
        follow
            .breadcrumbs
            .iter_mut()
            .for_each(|breadcrumbs| breadcrumbs.retrace(leader.motion.route(), from, shown));
    }

    /// Drops the breadcrumbs that a follower has covered, before it gets another route.
    pub(super) fn trim_breadcrumbs(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        if let Some(follow) = &mut unit.follow
            && std::mem::take(&mut follow.is_retracing)
            && let Some(breadcrumbs) = &mut follow.breadcrumbs
        {
            let covered = unit.motion.distance(self.stage.now_ms);
            breadcrumbs.restart(breadcrumbs.route.position(covered), covered);
            follow.next_ms = 0;
        }
    }

    /// Gives a follower its next piece of the breadcrumbs, if one is due.
    pub(super) fn follow_breadcrumbs(&mut self, slot: u32) {
        let (unit, now_ms) = (&self.units[slot as usize], self.stage.now_ms);
        let Some(follow) = unit.follow.as_ref().filter(|_| !unit.rooted && !unit.shoved) else {
            return;
        };
        let (leader, next_ms, airborne, moving) =
            (follow.leader, follow.next_ms, unit.pose.leap.is_some(), unit.motion.is_moving());
        // A jump is seen through, and so is a step.
        if (airborne && moving) || ((airborne || moving) && !self.is_due(slot, next_ms)) {
            return;
        }
        self.trim_breadcrumbs(slot);
        self.trace(slot);
        let leader_moves = self.units[leader as usize].motion.is_moving();
        if leader_moves {
            self.wheel.wake_by(slot, now_ms + STEP_MS);
        }
        if self.take_step(slot, airborne, leader_moves).is_none() {
            self.rejoin(slot, leader);
        }
    }

    /// `None` if the follower has lost the breadcrumbs.
    fn take_step(&mut self, slot: u32, landing: bool, leader_moves: bool) -> Option<()> {
        let (unit, now_ms, ground) =
            (&mut self.units[slot as usize], self.stage.now_ms, self.stage.ground());
        let (here, follow) = (unit.motion.position(now_ms), unit.follow.as_mut()?);
        let breadcrumbs =
            follow.breadcrumbs.as_mut().filter(|breadcrumbs| !breadcrumbs.is_too_long())?;
        if ground_distance(here, breadcrumbs.route.start()) > LEAST_STEP {
            ground
                .terrain
                .is_clear(ground.terrain.snap(here), ground.terrain.snap(breadcrumbs.route.start()))
                .then_some(())?;
            breadcrumbs.restart(here, 0.0);
        }
        let mut stride = unit.motion.stride(now_ms, ground);
        stride.set_off(None, false, ground.rules);
        if landing {
            breadcrumbs.hops.pop_front();
            stride.land(ground.terrain.surface_at(here));
        }

        let room = (breadcrumbs.route.length() - follow.gap).max(0.0);
        let (mut length, mut leap, mut speed_cap, mut step_ms) =
            (room, None, f64::INFINITY, STEP_MS);
        match breadcrumbs.hops.front() {
            Some(&Hop { start, landing: Some((end, air_ms)), leap: arc, .. })
                if start < LEAST_STEP && end <= room =>
            {
                stride.take_off(here.y, unit.motion.pace().max(1.0), now_ms, ground.rules);
                (length, leap, step_ms) = (end, Some(arc), air_ms);
            }
            Some(hop) if hop.start < room => length = hop.start,
            // It paces itself to be still under way at the next step, so that it does not stutter.
            _ if leader_moves => speed_cap = room / (1.2 * STEP_MS as f64 / 1000.0),
            _ => {}
        }
        if length < LEAST_STEP && leap.is_none() {
            let had_momentum = stride.has_momentum();
            if !leader_moves {
                stride.halt();
            }
            if !landing && !unit.motion.is_moving() && stride.has_momentum() == had_momentum {
                return Some(());
            }
            (length, speed_cap) = (0.0, f64::INFINITY);
        }
        let mut route = breadcrumbs.route.clone();
        route.cut(length);
        if route.stop(0.0, ground.terrain).is_some() {
            return None;
        }
        (follow.is_retracing, follow.next_ms) = (true, now_ms + step_ms);
        self.set_plan(
            slot,
            Plan { speed_cap, ..Plan::new(route, stride) },
            Pose { leap, ..Pose::default() },
            Cause::Server,
        );
        self.wheel.wake_by(slot, now_ms + step_ms);
        Some(())
    }

    fn rejoin(&mut self, slot: u32, leader: u32) {
        let (position, _) = self.halted(leader);
        let plan = self.placed(slot, position);
        if let Some(follow) = &mut self.units[slot as usize].follow {
            follow.breadcrumbs = Some(Breadcrumbs::new(Route::measured(
                plan.route.start(),
                [],
                plan.stride.flies(),
            )));
        }
        self.overrule(slot, plan, Cause::Snap);
    }
}
