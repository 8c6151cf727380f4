//! The events that a game hears of.

use super::{Notice, Scene};
use crate::proto::control::Event;
use crate::proto::control::event::Kind;

#[derive(Debug, Default)]
pub(super) struct Journal {
    /// `None` until somebody wants them.
    events: Option<Vec<Event>>,
    /// How many of this tick's notices are among them.
    pub noticed: usize,
}

impl Scene {
    /// Starts keeping events, each until [`take_events`](Self::take_events) is called.
    pub fn keep_events(&mut self) {
        self.journal.events.get_or_insert_default();
    }

    /// The events since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.note_notices();
        self.journal.events.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn emit(&mut self, slot: u32, kind: Kind) {
        self.emit_with(slot, kind, |_| ());
    }

    pub(super) fn emit_with(&mut self, slot: u32, kind: Kind, fill: impl FnOnce(&mut Event)) {
        if self.journal.events.is_some() {
            self.note_notices();
            let mut event = self.event(slot, kind);
            fill(&mut event);
            self.journal
                .events
                .iter_mut()
                .for_each(|events| events.push(std::mem::take(&mut event)));
        }
    }

    /// Does something that is to cause no events.
    pub(super) fn unheard(&mut self, act: impl FnOnce(&mut Self)) {
        self.note_notices();
        let events = self.journal.events.take();
        act(self);
        self.note_notices();
        self.journal.events = events;
    }

    /// Adds an event that is about no unit.
    pub(crate) fn announce_event(&mut self, kind: Kind, detail: String) {
        let (scene, time_ms) = (self.stage.settings.name.clone(), self.stage.now_ms);
        if let Some(events) = &mut self.journal.events {
            events.push(Event { scene, time_ms, kind: kind.into(), detail, ..Event::default() });
        }
    }

    fn event(&self, slot: u32, kind: Kind) -> Event {
        let unit = &self.units[slot as usize];
        Event {
            scene: self.stage.settings.name.clone(),
            time_ms: self.stage.now_ms,
            kind: kind.into(),
            unit: unit.id.0,
            key: self.keys.of(slot).unwrap_or_default().into(),
            hero: self.player_of_hero(slot).is_some(),
            position: Some(unit.position(self.stage.now_ms, &self.stage.terrain).into()),
            gait: unit.motion.gait().into(),
            ..Event::default()
        }
    }

    /// Turns the notices so far into events.
    pub(super) fn note_notices(&mut self) {
        let from = std::mem::replace(&mut self.journal.noticed, self.notices.len());
        let Some(mut events) = self.journal.events.take() else { return };
        events.extend(self.notices[from..].iter().filter_map(|notice| {
            let event = |unit, kind| Some(self.event(self.slot(unit).ok()?, kind));
            Some(match *notice {
                Notice::GaitChanged(unit, gait) => {
                    Event { gait: gait.into(), ..event(unit, Kind::GaitChanged)? }
                }
                Notice::Arrived(unit) => Event { at_goal: true, ..event(unit, Kind::Arrived)? },
                Notice::NoPath(unit, error) => {
                    Event { detail: error.to_string(), ..event(unit, Kind::NoPath)? }
                }
                Notice::RouteCut(unit) => event(unit, Kind::RouteCut)?,
                Notice::CatchUp { unit, metres, .. } => {
                    Event { detail: format!("{metres:.1} m"), ..event(unit, Kind::CatchUp)? }
                }
                Notice::Violation { unit, reason, ref detail, .. } => Event {
                    reason: reason.into(),
                    detail: detail.clone(),
                    ..event(unit, Kind::Violation)?
                },
                Notice::Overrun(_) | Notice::AtLimit(_) | Notice::PushedBack(_) => return None,
            })
        }));
        self.journal.events = Some(events);
    }

    /// Tells of a unit that has set off or come to stand, if that is sure by now.
    pub(super) fn note_progress(&mut self, slot: u32) {
        let unit = &self.units[slot as usize];
        let (moving, route) = (unit.motion.is_moving(), unit.motion.route());
        if moving == unit.under_way || (!moving && (unit.errand.is_some() || unit.mount.is_some()))
        {
            return;
        }
        // A client's unit that has run out of route may have stopped earlier, or not at all.
        let is_doubtful = !moving && unit.is_client_driven() && route.length() > 0.0;
        let sure_ms = unit.motion.since_ms() as u64 + self.stage.lag_ms();
        if !is_doubtful || self.journal.events.is_none() || self.is_due(slot, sure_ms) {
            self.units[slot as usize].under_way = moving;
            self.emit(slot, if moving { Kind::Started } else { Kind::Arrived });
        }
    }
}
