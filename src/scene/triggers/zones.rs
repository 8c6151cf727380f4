//! Which zones each unit is in.
//!
//! For a unit that a client moves, only certain travel counts: a claim, or travel that was shown more than
//! `max_lag` ago. So a unit that is only shown to run into a portal does not take it. But a trigger can fire up
//! to `max_lag` late, if the client does not report a position beyond it sooner.

use glam::{DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use crate::motion::{Route, Way};
use crate::scene::context::{SceneContext, ZoneId};
use crate::scene::view::SceneView;
use crate::table::{Table, UnitSlot};

/// How far past a border a unit's zones are worked out again.
const PAST_BORDER: f64 = 0.01;
/// The most borders that one call follows a unit across. After those, it skips to the end.
const MAX_BORDERS: usize = 64;
/// How often to look again at a border that a client's unit has been shown to cross, until that is certain.
const RECHECK_MS: u64 = 100;

/// A unit has entered a zone or left it.
#[derive(Debug)]
pub(in crate::scene) struct Crossing {
    pub slot: UnitSlot,
    pub zone: ZoneId,
    pub entered: bool,
    pub position: DVec3,
    /// False if the unit was put there. A portal does not take such a unit.
    pub is_travel: bool,
}

#[derive(Debug, Default)]
struct Presence {
    zones: SmallVec<[ZoneId; 4]>,
    /// The distance along the unit's route at which it is in those zones.
    checked_to: f64,
}

#[derive(Debug, Default)]
pub(in crate::scene) struct Zones {
    units: Table<UnitSlot, Presence>,
    crossings: Vec<Crossing>,
}

/// The distance just past the first border on a part of a route.
fn next_border(route: &Route, from: f64, to: f64, context: &SceneContext) -> Option<f64> {
    route.legs(from, to).find_map(|leg| {
        let near = context.zones_near(leg.from.xz(), leg.to.xz());
        let borders = near.filter_map(|(_, zone)| zone.first_border(leg.from, leg.to));
        Some(leg.start + leg.length * borders.min_by(f64::total_cmp)? + PAST_BORDER)
    })
}

impl Zones {
    pub fn of(&self, slot: UnitSlot) -> &[ZoneId] {
        self.units.get(slot).map_or(&[], |unit| &unit.zones)
    }

    pub fn remove_unit(&mut self, slot: UnitSlot) {
        self.units.reset(slot);
    }

    /// The crossings since the last call, in order.
    pub fn take_crossings(&mut self) -> Vec<Crossing> {
        std::mem::take(&mut self.crossings)
    }

    /// A unit has been put at a position.
    pub fn place(&mut self, slot: UnitSlot, position: DVec3, view: SceneView) {
        self.move_to(slot, position, false, view);
    }

    /// None of the rest of a unit's present route is to count.
    pub fn ignore_route(&mut self, slot: UnitSlot) {
        self.units.entry(slot).checked_to = f64::INFINITY;
    }

    /// A client's claim has shown which way its unit went, if that is known. The rest of its route does not count.
    pub fn follow_claim(&mut self, slot: UnitSlot, way: Option<&Way>, view: SceneView) {
        let checked_to = self.units.entry(slot).checked_to;
        self.ignore_route(slot);
        let Some(way) = way else { return };
        if way.along > checked_to {
            self.follow(slot, view.world.motion(slot).route(), checked_to..way.along, true, view);
        }
        self.follow_trail(slot, &way.tail, view);
    }

    /// A unit has certainly gone along the whole of a route.
    pub fn follow_trail(&mut self, slot: UnitSlot, route: &Route, view: SceneView) {
        self.follow(slot, route, 0.0..route.length(), true, view);
    }

    /// A unit is about to leave its route for one from `start`. That makes the travel that was shown final.
    pub fn leave_route(
        &mut self,
        slot: UnitSlot,
        start: DVec3,
        is_teleport: bool,
        view: SceneView,
    ) {
        let checked_to = std::mem::take(&mut self.units.entry(slot).checked_to);
        if view.controls.seat(slot).is_some() {
            return;
        }
        let motion = view.world.motion(slot);
        let shown = motion.distance(view.context.now_ms());
        let is_uncertain =
            motion.forecast().is_some() || (is_teleport && view.controls.is_client_driven(slot));
        if shown > checked_to && !is_uncertain {
            self.follow(slot, motion.route(), checked_to..shown, !is_teleport, view);
        }
        self.move_to(slot, start, !is_teleport, view);
    }

    /// Follows a unit as far as its travel is certain. Returns when to call again, if a border is ahead.
    pub fn advance(&mut self, slot: UnitSlot, view: SceneView) -> Option<u64> {
        let (motion, context) = (view.world.motion(slot), view.context);
        // A rider's zones are those of its mount.
        if view.controls.seat(slot).is_some() || motion.forecast().is_some() {
            return None;
        }
        let shown = motion.distance(context.now_ms());
        let (certain, wait_ms) = match view.controls.client(slot).filter(|it| it.is_driving()) {
            Some(client) => (client.referee().settled(context.for_referee(motion)), RECHECK_MS),
            None => (shown, 0),
        };
        let (route, end) = (motion.route(), motion.end());
        let border_after = |from| next_border(route, from, end, context).map(|it| it.min(end));
        let checked_to = self.units.entry(slot).checked_to;
        let mut border = border_after(checked_to)?;
        if border <= certain {
            self.follow(slot, route, checked_to..certain, true, view);
            self.units[slot].checked_to = certain;
            border = border_after(certain)?;
        }
        if border > shown {
            motion.time_at(border).map(|time_ms| time_ms.ceil() as u64)
        } else {
            Some(context.now_ms() + wait_ms)
        }
    }

    /// Takes a unit along a part of a route.
    fn follow(
        &mut self,
        slot: UnitSlot,
        route: &Route,
        mut part: std::ops::Range<f64>,
        is_travel: bool,
        view: SceneView,
    ) {
        for _ in 0..MAX_BORDERS {
            let border = next_border(route, part.start, part.end, view.context);
            let Some(border) = border.filter(|&border| border < part.end) else { break };
            self.move_to(slot, route.position(border), is_travel, view);
            part.start = border;
        }
        self.move_to(slot, route.position(part.end), is_travel, view);
    }

    /// Notes that a unit and its riders are at a position.
    fn move_to(&mut self, slot: UnitSlot, position: DVec3, is_travel: bool, view: SceneView) {
        let near = view.context.zones_near(position.xz(), position.xz());
        let now: SmallVec<[ZoneId; 4]> =
            near.filter(|(_, zone)| zone.contains(position)).map(|(id, _)| id).collect();
        for &slot in std::iter::once(&slot).chain(view.controls.riders(slot)) {
            let before = std::mem::replace(&mut self.units.entry(slot).zones, now.clone());
            for (these, others, entered) in [(&before, &now, false), (&now, &before, true)] {
                for &zone in these.iter().filter(|zone| !others.contains(zone)) {
                    self.crossings.push(Crossing { slot, zone, entered, position, is_travel });
                }
            }
        }
    }
}
