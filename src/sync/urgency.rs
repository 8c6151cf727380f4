//! Finds the watchers whose frames must not be held, because something changed near their hero.

use glam::{DVec2, Vec2};
use serde::{Deserialize, Serialize};

use super::news_writer::TickNews;
use super::{Fanout, Units, Watcher};
use crate::aoi::{Bounds, Tower, Towers};
use crate::table::UnitSlot;

/// An update about a unit within this many metres of a hero is sent without delay.
pub(super) const NEAR: f64 = 10.5;
/// The most new units that each watcher's list is checked against in one tick. Any others wait for the list's next
/// review.
const MAX_NEWCOMERS: usize = 256;

/// A hero's last recorded position, and its speed since then. This shows that most heroes are too far away, without
/// reading their motions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct LastSeen {
    at: Vec2,
    speed: f32,
    /// It wraps around, and is only used to calculate elapsed time.
    time_ms: u32,
}

impl LastSeen {
    fn may_be_near(self, point: Vec2, time_ms: u64) -> bool {
        // Add half a metre for `f32` rounding, which matters far from the origin.
        let reach = NEAR as f32
            + 0.5
            + self.speed * (time_ms as u32).wrapping_sub(self.time_ms) as f32 / 1000.0;
        self.at.distance_squared(point) <= reach * reach
    }
}

/// The units that were added, removed, hidden or shown in this tick. A unit that only walked into another tower is not
/// included, because the watchers near it already know it.
fn appeared_or_vanished(towers: &Towers) -> impl Iterator<Item = UnitSlot> {
    towers.crossings().filter(|&slot| {
        towers.phases(slot)[0] != towers.phases(slot)[1]
            || towers.committed(slot).and(towers.tower(slot)).is_none()
    })
}

impl Fanout {
    /// Notes a unit's place and speed. It must be called for a hero whenever its speed or its route changes.
    #[inline]
    pub fn note_course(&mut self, slot: UnitSlot, at: DVec2, speed: f64, time_ms: u64) {
        if let Some(Some((_, last_seen))) = self.watcher_of.get_mut(slot) {
            *last_seen =
                Some(LastSeen { at: at.as_vec2(), speed: speed as f32, time_ms: time_ms as u32 });
        }
    }

    pub(super) fn find_newcomers(&mut self, towers: &Towers, units: &impl Units) {
        self.newcomers.clear();
        if !self.listed.is_empty() {
            let slots =
                appeared_or_vanished(towers).chain(self.teleported.iter().map(|&(slot, _)| slot));
            let seen = slots.filter(|&slot| {
                towers.tower(slot).is_some_and(|tower| self.watcher_index.is_watched(tower, towers))
            });
            self.newcomers.extend(
                seen.take(MAX_NEWCOMERS).map(|slot| (units.position(slot), towers.phases(slot)[0])),
            );
        }
    }

    /// Notes each change in the towers of the heroes that it may be near.
    pub(super) fn find_alerts(&mut self, towers: &Towers, units: &impl Units) {
        let changed = self.news.moved().iter().copied().chain(appeared_or_vanished(towers));
        let is_seen = |&slot: &UnitSlot| {
            towers.tower(slot).is_none_or(|tower| self.watcher_index.is_watched(tower, towers))
        };
        let places = changed.filter(is_seen).map(|slot| (slot, units.position(slot)));
        let Alerts { all, last_of } = &mut *self.alerts;
        last_of.resize(towers.count(), 0);
        for (slot, at) in places.chain(self.teleported.iter().copied()) {
            let [now, before] = towers.phases(slot);
            let phases = towers.tower(slot).map_or(0, |_| now)
                | towers.committed(slot).map_or(0, |_| before);
            for tower in towers.reaching(Bounds::point(at).grown(NEAR)).towers() {
                crate::work::count(1);
                let previous =
                    std::mem::replace(&mut last_of[towers.index(tower)], all.len() as u32 + 1);
                all.push(Alert { slot, at, phases, tower, previous });
            }
        }
    }
}

/// A change at a point.
#[derive(Debug)]
struct Alert {
    slot: UnitSlot,
    at: DVec2,
    phases: u32,
    tower: Tower,
    /// The number of the tower's alert before this one.
    previous: u32,
}

/// This tick's changes, in a linked list for each tower. An alert's number is its index plus one, and 0 means none.
#[derive(Debug, Default)]
pub(super) struct Alerts {
    all: Vec<Alert>,
    last_of: Vec<u32>,
}

impl Alerts {
    /// Whether anything has changed near a watcher's hero. `last_seen` is asked for only if it is needed.
    pub fn concern(
        &self,
        watcher: &Watcher,
        last_seen: impl Fn() -> Option<LastSeen>,
        time_ms: u64,
        TickNews { news, towers, units, .. }: &TickNews<impl Units>,
    ) -> bool {
        let hero = watcher.hero;
        let tower = if watcher.camera.is_some() { towers.tower(hero) } else { watcher.tower };
        let mut number = tower.map_or(0, |tower| self.last_of[towers.index(tower)]);
        while let Some(alert) = self.all.get((number as usize).wrapping_sub(1)) {
            let matters = if alert.slot == hero {
                !news.is_echo(hero)
            } else {
                watcher.phases[0] & alert.phases != 0
                    && last_seen().is_none_or(|it| it.may_be_near(alert.at.as_vec2(), time_ms))
                    && units.position(hero).distance_squared(alert.at) <= NEAR * NEAR
            };
            if matters {
                return true;
            }
            number = alert.previous;
        }
        false
    }

    pub fn clear(&mut self, towers: &Towers) {
        for alert in self.all.drain(..) {
            self.last_of[towers.index(alert.tower)] = 0;
        }
    }
}
