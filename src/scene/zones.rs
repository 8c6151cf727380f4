//! Which zones each unit is in. For a unit that a client moves, only claims and settled travel count,
//! so one that is merely shown to run into a portal does not take it.

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Scene;
use super::traveller::Destination;
use crate::motion::{Route, Way};
use crate::proto::control::event::Kind;
use crate::terrain::{Zone, ZoneClass};

/// How far past a border a route is looked at.
const PAST: f64 = 0.01;
/// The most borders that one look follows a unit across, before it skips to the end.
const MAX_BORDERS: usize = 64;
/// The index has about this many squares along the map's longer side.
const SQUARES: f64 = 64.0;

/// The zones that may reach into each square of the ground.
#[derive(Debug)]
pub(super) struct ZoneIndex {
    bounds: (DVec2, DVec2),
    side: f64,
    squares: FxHashMap<IVec2, Vec<u32>>,
}

impl ZoneIndex {
    pub fn new(zones: &[Zone], bounds: (DVec2, DVec2)) -> Self {
        let side = (bounds.1 - bounds.0).max_element() / SQUARES;
        let mut index = Self { bounds, side, squares: FxHashMap::default() };
        for (number, zone) in (0..).zip(zones) {
            for square in index.squares_under(zone.bounds()) {
                index.squares.entry(square).or_default().push(number);
            }
        }
        index
    }

    fn squares_under(&self, (low, high): (DVec2, DVec2)) -> impl Iterator<Item = IVec2> + use<> {
        let [low, high] = [low, high].map(|corner| {
            (corner.clamp(self.bounds.0, self.bounds.1) / self.side).floor().as_ivec2()
        });
        (low.y..=high.y).flat_map(move |y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
    }

    /// At least the zones that reach between two corners, in order.
    pub fn near(&self, a: DVec2, b: DVec2) -> SmallVec<[u32; 4]> {
        let squares = self.squares_under((a.min(b), a.max(b)));
        let mut near: SmallVec<[u32; 4]> =
            squares.filter_map(|square| self.squares.get(&square)).flatten().copied().collect();
        near.sort_unstable();
        near.dedup();
        near
    }
}

impl Scene {
    fn has_zones(&self) -> bool {
        !self.stage.settings.zones.is_empty()
    }

    /// The distance just past the first border on a part of a route.
    fn next_border(&self, route: &Route, from: f64, to: f64) -> Option<f64> {
        route.legs(from, to).find_map(|leg| {
            let near = self.zone_index.near(leg.from.xz(), leg.to.xz()).into_iter();
            let borders = near.filter_map(|zone| {
                self.stage.settings.zones[zone as usize].first_border(leg.from, leg.to)
            });
            Some(leg.start + leg.length * borders.min_by(f64::total_cmp)? + PAST)
        })
    }

    /// Takes a unit along a part of a route.
    fn survey(&mut self, slot: u32, route: &Route, mut from: f64, to: f64, portals: bool) {
        for _ in 0..MAX_BORDERS {
            let Some(border) = self.next_border(route, from, to).filter(|&border| border < to)
            else {
                break;
            };
            self.put_in_zones(slot, route.position(border), portals);
            from = border;
        }
        self.put_in_zones(slot, route.position(to), portals);
    }

    /// A client's claim has shown which way its unit went. The route that it was on counts no more.
    pub(super) fn survey_claim(&mut self, slot: u32, way: Option<&Way>) {
        let unit = &mut self.units[slot as usize];
        let surveyed = std::mem::replace(&mut unit.surveyed, f64::INFINITY);
        if let Some(way) = way.filter(|_| !self.stage.settings.zones.is_empty()) {
            let route = unit.motion.route().clone();
            if way.along > surveyed {
                self.survey(slot, &route, surveyed, way.along, true);
            }
            self.survey(slot, &way.tail, 0.0, way.tail.length(), true);
        }
    }

    /// A client's trail has shown which way its unit went.
    pub(super) fn survey_trail(&mut self, slot: u32, route: &Route) {
        if self.has_zones() {
            self.survey(slot, route, 0.0, route.length(), true);
        }
    }

    /// A unit is about to drop its route for one from `start`, which makes its shown travel final.
    pub(super) fn survey_end(&mut self, slot: u32, start: DVec3, teleported: bool) {
        let unit = &mut self.units[slot as usize];
        let surveyed = std::mem::take(&mut unit.surveyed);
        if self.stage.settings.zones.is_empty() || unit.mount.is_some() {
            return;
        }
        let shown = unit.motion.distance(self.stage.now_ms);
        if shown > surveyed
            && unit.motion.forecast().is_none()
            && !(teleported && unit.is_client_driven())
        {
            let route = unit.motion.route().clone();
            self.survey(slot, &route, surveyed, shown, !teleported);
        }
        self.put_in_zones(slot, start, !teleported);
    }

    /// Follows a unit as far as its travel is sure, and books a visit for the next border.
    pub(super) fn survey_on(&mut self, slot: u32) {
        let (unit, now_ms) = (&self.units[slot as usize], self.stage.now_ms);
        if !self.has_zones() || unit.mount.is_some() || unit.motion.forecast().is_some() {
            return;
        }
        let shown = unit.motion.distance(now_ms);
        let (sure, wait_ms) = match unit.control.as_ref().filter(|control| control.in_hand) {
            Some(control) => (control.referee.settled(self.stage.case(&unit.motion)), 100),
            None => (shown, 0),
        };
        let (surveyed, end) = (unit.surveyed, unit.motion.end());
        let mut border =
            self.next_border(unit.motion.route(), surveyed, end).map(|border| border.min(end));
        if border.is_some_and(|border| border <= sure) {
            let route = unit.motion.route().clone();
            self.survey(slot, &route, surveyed, sure, true);
            self.units[slot as usize].surveyed = sure;
            border = self.next_border(&route, sure, end).map(|border| border.min(end));
        }
        let due_ms = border.and_then(|border| match border > shown {
            true => self.units[slot as usize].motion.time_at(border).map(|time| time.ceil() as u64),
            false => Some(now_ms + wait_ms),
        });
        due_ms.into_iter().for_each(|due_ms| self.wheel.wake_by(slot, due_ms));
    }

    /// Notes the zones that a new unit is in. A portal does not take one that is put in it.
    pub(super) fn enter_zones(&mut self, slot: u32) {
        self.put_in_zones(slot, self.units[slot as usize].motion.route().start(), false);
    }

    /// Notes that a unit and its riders are at a position.
    pub(super) fn put_in_zones(&mut self, slot: u32, position: DVec3, portals: bool) {
        if !self.has_zones() {
            return;
        }
        let mut now = self.zone_index.near(position.xz(), position.xz());
        now.retain(|zone| self.stage.settings.zones[*zone as usize].contains(position));
        let before = std::mem::replace(&mut self.units[slot as usize].zones, now.clone());
        let left =
            before.iter().filter(|zone| !now.contains(zone)).map(|&zone| (zone, Kind::ZoneLeft));
        let entered =
            now.iter().filter(|zone| !before.contains(zone)).map(|&zone| (zone, Kind::ZoneEntered));
        for (zone, kind) in left.chain(entered) {
            let Zone { name, class, .. } = &self.stage.settings.zones[zone as usize];
            let (name, class) = (name.clone(), class.clone());
            self.emit_with(slot, kind, |event| {
                (event.zone, event.zone_class, event.position) =
                    (name, class.name().into(), Some(position.into()));
            });
            if let (ZoneClass::Portal { scene, place }, Kind::ZoneEntered, true) =
                (class, kind, portals)
                && (scene.is_some() || place.is_some())
            {
                let scene = scene.unwrap_or_else(|| self.stage.settings.name.clone());
                // Only a hero takes a portal.
                _ = self.transfer(
                    self.units[slot as usize].id,
                    Destination { scene, position: None, place },
                );
            }
        }
        for rider in self.riders.get(&slot).cloned().unwrap_or_default() {
            self.put_in_zones(rider, position, portals);
        }
    }
}
