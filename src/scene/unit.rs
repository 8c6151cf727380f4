//! A unit.

use std::sync::Arc;

use glam::DVec3;

use super::UnitId;
use super::bodies::OwnBody;
use super::duties::Duty;
use super::errands::Errand;
use super::follow::Follow;
use super::grants::Grants;
use super::history::Past;
use super::riders::Seat;
use super::stage::Stage;
use super::wander::Wander;
use crate::motion::{Dash, Motion};
use crate::proto::unit_motion::Cause;
use crate::proto::{Leap, heading};
use crate::referee::Referee;
use crate::referee::trail::Tracker;
use crate::terrain::{Passage, Terrain};

#[derive(Debug)]
pub(super) struct Unit {
    pub id: UnitId,
    /// An encoded Enter with no motion, shared by units that look alike.
    pub profile: Arc<[u8]>,
    pub motion: Motion,
    pub pose: Pose,
    /// Why the motion changed in this tick.
    pub cause: Cause,
    /// The game's factor on its speeds.
    pub multiplier: f64,
    pub rooted: bool,
    /// Whether it is being knocked back or pulled.
    pub shoved: bool,
    pub control: Option<Box<Control>>,
    pub follow: Option<Box<Follow>>,
    pub wander: Option<Wander>,
    pub errand: Option<Box<Errand>>,
    /// The distance along its route at which observers must be told more of it.
    pub retell_at: f64,
    pub duty: Option<Box<Duty>>,
    pub mount: Option<Seat>,
    /// Whether the game has taken a hero from its client.
    pub seized: bool,
    pub is_building: bool,
    /// Whether the game was last told that it moves.
    pub under_way: bool,
    pub phases: u32,
    pub hidden: bool,
    /// The zones that it is in, as of the distance along its route that has been `surveyed`.
    pub zones: smallvec::SmallVec<[u32; 4]>,
    pub surveyed: f64,
    pub past: Past,
    pub body: Option<Box<OwnBody>>,
}

/// What observers draw, beyond the route.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pose {
    pub facing: u16,
    /// Whether `facing` holds while it moves. If not, it is the facing from before this route.
    pub strafing: bool,
    pub against_wall: bool,
    pub slide: u32,
    pub leap: Option<Leap>,
    pub pitch: i8,
    /// Whether the route is just where an engine has the unit, and is not to be fitted to the grid.
    pub is_exact: bool,
}

/// The part of a unit that belongs to a player.
#[derive(Debug)]
pub(super) struct Control {
    pub player: u32,
    pub epoch: u32,
    pub referee: Referee,
    pub frozen_until_ms: u64,
    /// When its jump, if it is in one, began.
    pub took_off_ms: u64,
    /// The factor by which debt slows it.
    pub ease: f64,
    /// Whether the client moves it, as the client was last told.
    pub in_hand: bool,
    /// Whether it is shown short of its route's end, because a solid unit is in the way.
    pub halted_by_solid: bool,
    /// Whether it stays in the scene when its player goes.
    pub borrowed: bool,
    /// Each with its distance and its speed.
    pub dashes: Grants<[f64; 2]>,
    /// Each with its velocity.
    pub launches: Grants<DVec3>,
}

impl Control {
    /// Uses up the grant that a request names. Without one, the request is an ordinary move.
    pub fn take_dash(&mut self, id: u32, multiplier: f64, stage: &Stage) -> Option<Dash> {
        self.dashes.take(id, stage).map(|[metres, speed]| Dash { metres, speed, multiplier })
    }
}

impl Unit {
    pub fn position(&self, now_ms: u64, terrain: &Terrain) -> DVec3 {
        let point = self.motion.position(now_ms);
        if self.is_aloft() || self.pose.is_exact || terrain.is_flat() {
            self.level(point, terrain)
        } else {
            point.with_y(terrain.settle(point, Passage::Walk).y)
        }
    }

    /// Its state at the end of its last trail, if its client sends those.
    pub fn tracker(&self) -> Option<&Tracker> {
        self.control.as_ref()?.referee.tracker()
    }

    fn is_aloft(&self) -> bool {
        self.pose.leap.is_some() || self.motion.flies()
    }

    /// A jump's route keeps its heights after the server has landed the unit. Where the ground has
    /// heights, what is left of a route by then has those.
    pub fn level(&self, point: DVec3, terrain: &Terrain) -> DVec3 {
        if self.is_aloft() || self.pose.is_exact || (!terrain.is_flat() && self.motion.is_moving())
        {
            point
        } else if terrain.is_flat() {
            point.with_y(0.0)
        } else {
            terrain.settle(point, Passage::Walk)
        }
    }

    pub fn facing(&self, now_ms: u64) -> u16 {
        let direction = self.motion.route().direction(self.motion.distance(now_ms));
        direction
            .filter(|_| !self.pose.strafing)
            .map_or(self.pose.facing, |direction| heading(direction) as u16)
    }

    /// The cause of a motion that only carries on from the one before.
    pub fn steady_cause(&self) -> Cause {
        if self.motion.is_dashing() {
            Cause::Forced
        } else if self.is_client_driven() && self.errand.is_none() {
            Cause::Client
        } else {
            Cause::Server
        }
    }

    /// Whether it is a player's, and that player's client moves it.
    pub fn is_client_driven(&self) -> bool {
        self.control.as_ref().is_some_and(|control| control.in_hand)
    }

    /// Whether the game has taken it out of its usual driver's hands.
    pub fn is_held(&self) -> bool {
        let has_orders =
            self.duty.is_some() || self.errand.as_ref().is_some_and(|errand| errand.is_the_games());
        self.is_detained() || self.seized || has_orders
    }

    /// Whether something keeps it from an errand.
    pub fn is_detained(&self) -> bool {
        self.rooted || self.shoved || self.follow.is_some() || self.mount.is_some()
    }
}
