//! Standing orders, which send a unit on one path after another: Patrol and Chase.

use glam::DVec3;

use super::Orders;
use super::paths::PathOrder;
use crate::proto::control::Patrol;
use crate::proto::control::command::Action;
use crate::scene::control::{PathProgress, Task};
use crate::scene::error::{CommandError, place_of, require, within};
use crate::scene::io::UnitId;
use crate::scene::movement::Movement;
use crate::scene::view::SceneView;
use crate::table::UnitSlot;
use crate::terrain::{PathError, ground_distance};

const MAX_PATROL_POINTS: usize = 256;
/// How often a chaser looks at its target.
const LOOK_MS: u64 = 250;
/// A chaser aims to stop at this part of its distance, so that it is well within that distance.
const AIM_PART: f64 = 0.8;
/// A chaser keeps its path until the target has moved this far, or a tenth of the way between them if that is more.
const LEAST_TARGET_MOVE: f64 = 0.3;

#[derive(Debug)]
pub(super) enum StandingOrder {
    Patrol {
        points: Vec<DVec3>,
        /// The point that the unit is going to, or will go to after its rest.
        next: usize,
        rest_ms: u32,
        set_off_ms: u64,
    },
    Chase(Chase),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Chase {
    target: UnitId,
    distance: f64,
    /// `None` while the chaser has caught up.
    aim: Option<Aim>,
    /// When it next looks at the target. `None` for at once: at the start, and at the end of each path.
    look_ms: Option<u64>,
}

/// What a chaser's present path is for.
#[derive(Clone, Copy, Debug)]
struct Aim {
    /// Where the chaser and the target were when the path was asked for.
    from: DVec3,
    position: DVec3,
    /// False if the path stops short of that.
    goes_all_the_way: bool,
}

impl StandingOrder {
    /// The unit has reached the end of a path. Returns whether the game is to be told.
    pub fn note_arrival(&mut self, now_ms: u64) -> bool {
        match self {
            Self::Patrol { points, next, rest_ms, set_off_ms } => {
                (*next, *set_off_ms) = ((*next + 1) % points.len(), now_ms + u64::from(*rest_ms));
                true
            }
            // It has only got to where the target was.
            Self::Chase(chase) => {
                chase.look_ms = None;
                false
            }
        }
    }
}

impl Orders {
    pub fn patrol(
        &mut self,
        slot: UnitSlot,
        order: &Patrol,
        movement: &mut Movement,
    ) -> Result<(), CommandError> {
        let points = order.points.iter().map(|&point| place_of(Some(point), ""));
        let points = points.collect::<Result<Vec<_>, _>>()?;
        movement.units.check_mobile(slot)?;
        let has_enough = (2..=MAX_PATROL_POINTS).contains(&points.len());
        require(has_enough, "a patrol needs from 2 to 256 points")?;
        for &point in &points {
            PathOrder::for_game(point, false, 0.0).search(slot, movement.view())?;
        }
        let patrol =
            StandingOrder::Patrol { points, next: 0, rest_ms: order.rest_ms, set_off_ms: 0 };
        self.start_standing_order(slot, patrol, movement);
        Ok(())
    }

    pub fn chase(
        &mut self,
        slot: UnitSlot,
        target: UnitSlot,
        distance: f64,
        movement: &mut Movement,
    ) -> Result<(), CommandError> {
        movement.units.check_mobile(slot)?;
        require(target != slot, "a unit cannot chase itself")?;
        let distance = within(distance, 0.1..=1000.0, "a distance must be from 0.1 to 1,000 m")?;
        let chase = Chase { target: movement.units.id(target), distance, aim: None, look_ms: None };
        self.start_standing_order(slot, StandingOrder::Chase(chase), movement);
        Ok(())
    }

    /// The command that would give a unit its MoveTo or Patrol again, from where it has got to.
    pub fn as_command(&self, slot: UnitSlot, view: SceneView) -> Option<Action> {
        match self.units.get(slot)?.standing.as_deref() {
            Some(&StandingOrder::Patrol { ref points, next, rest_ms, .. }) => {
                let points =
                    points[next..].iter().chain(&points[..next]).map(|&point| point.into());
                Some(Patrol { points: points.collect(), rest_ms }.into())
            }
            Some(StandingOrder::Chase(_)) => None,
            None => self.as_move_to(slot, view).map(Into::into),
        }
    }

    fn start_standing_order(
        &mut self,
        slot: UnitSlot,
        order: StandingOrder,
        movement: &mut Movement,
    ) {
        self.replace_task(slot, Task::Order, movement);
        self.units.entry(slot).standing = Some(Box::new(order));
        movement.stand_unless_forced(slot);
        self.visit(slot, movement);
    }

    pub(super) fn advance_standing_order(&mut self, slot: UnitSlot, movement: &mut Movement) {
        match self.units[slot].standing.as_deref() {
            Some(&StandingOrder::Patrol { ref points, next, set_off_ms, .. })
                if movement.controls.path(slot).is_none()
                    && movement.world.is_due(slot, set_off_ms) =>
            {
                let path = PathOrder::for_game(points[next], false, 0.0);
                self.start_game_path(slot, path, movement);
            }
            Some(&StandingOrder::Chase(chase))
                if movement.world.is_due(slot, chase.look_ms.unwrap_or(0)) =>
            {
                let aim = self.pursue(slot, chase, movement);
                let look_ms = movement.context.now_ms() + LOOK_MS;
                // It may have given up.
                if let Some(order) = &mut self.units[slot].standing {
                    **order = StandingOrder::Chase(Chase { aim, look_ms: Some(look_ms), ..chase });
                    movement.world.wake_by(slot, look_ms);
                }
            }
            _ => {}
        }
    }

    /// Looks at the target, and asks for a new path if that is needed. Returns the chaser's new aim.
    fn pursue(&mut self, slot: UnitSlot, chase: Chase, movement: &mut Movement) -> Option<Aim> {
        let Ok(target) = movement.units.slot(chase.target) else {
            self.give_up(slot, PathError::TargetGone, movement);
            return None;
        };
        let terrain = movement.context.terrain();
        let [here, mut there] = [slot, target].map(|slot| movement.view().halted(slot).0);
        if !terrain.is_open(there) {
            there = terrain.approach(here, there).unwrap_or(there);
        }
        let eyes = DVec3::Y * f64::from(terrain.body().height_cm) / 200.0;
        let is_near = here.distance(there) <= chase.distance;
        if is_near && terrain.sees(here + eyes, there + eyes) {
            // It has just caught up, or was within its distance from the start.
            if chase.aim.is_some() || chase.look_ms.is_none() {
                movement.report_arrival(slot);
            }
            if self.take_path(slot, movement).is_some() {
                movement.stand(slot);
            }
            return None;
        }
        // A chaser on foot can only get to the floor below a target that flies.
        let is_on_foot = !movement.world.motion(slot).flies();
        let height = if is_on_foot { (there.y - terrain.on_ground(there).y).max(0.0) } else { 0.0 };
        let least_move = LEAST_TARGET_MOVE.max(0.1 * ground_distance(here, there));
        let has_moved = chase.aim.is_none_or(|aim| aim.position.distance(there) >= least_move);
        match movement.controls.path(slot) {
            Some(PathProgress::Searching) if chase.aim.is_some() => return chase.aim,
            Some(_) if !has_moved => return chase.aim,
            _ => {}
        }
        // Its last path has not moved it, and the target has not moved either.
        let is_stuck = chase.look_ms.is_none()
            && chase.aim.is_some_and(|aim| aim.from == here && aim.position == there);
        if height >= chase.distance
            || (is_stuck && chase.aim.is_some_and(|aim| aim.goes_all_the_way))
        {
            self.give_up(slot, PathError::Unreachable, movement);
            return None;
        }
        // If the target is near but round a corner, a chaser that stopped short would never see it.
        let goes_all_the_way = is_near || is_stuck;
        let reach = (chase.distance.powi(2) - height.powi(2)).sqrt();
        let stop_short = if goes_all_the_way { 0.0 } else { AIM_PART * reach };
        self.start_game_path(slot, PathOrder::for_game(there, true, stop_short), movement);
        Some(Aim { from: here, position: there, goes_all_the_way })
    }
}
