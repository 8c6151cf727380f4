//! What a pilot takes from the server's frames.

use super::Pilot;
use crate::motion::{Dash, Motion, Plan, Route, Stride};
use crate::proto::scene_event::Kind;
use crate::proto::unit_control::Mode;
use crate::proto::unit_motion::Cause;
use crate::proto::{Enter, Gait, ServerFrame, UnitMotion, metres, unpack_route};
use crate::terrain::Surface;

impl Pilot {
    /// Takes in what a frame says about this unit.
    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        // Whatever overrules the client comes with the unit's motion, later in the same frame.
        let mut overruled = false;
        for event in frame.events.iter().filter_map(|event| event.kind.as_ref()) {
            match event {
                Kind::Correction(correction) if correction.unit == self.unit => {
                    (self.epoch, overruled) = (correction.epoch, true);
                    self.frozen_until_ms = now_ms + u64::from(correction.freeze_ms);
                }
                Kind::Control(control) if control.unit == self.unit => {
                    (self.epoch, overruled) = (control.epoch, true);
                    self.in_hand = control.mode() == Mode::Client;
                }
                Kind::Motion(motion) | Kind::Enter(Enter { motion: Some(motion), .. })
                    if motion.unit == self.unit =>
                {
                    if overruled || !self.in_hand {
                        self.obey(motion, now_ms);
                    } else if motion.cause() == Cause::Server && matches!(event, Kind::Motion(_)) {
                        // It met something that the pilot does not know of. A claim settles it.
                        self.report_onward(None, now_ms);
                    }
                    if !self.predicts_gaits && motion.cause() != Cause::Forced {
                        self.set_pace(metres(motion.speed), now_ms);
                    }
                }
                Kind::Pace(pace) if pace.unit == self.unit && self.predicts_gaits => {
                    self.set_pace(f64::from(pace.per_mille) / 1000.0, now_ms);
                    // The server changed speed a while ago, and has the unit somewhere else by now.
                    if !overruled && self.motion.is_moving() && !self.motion.is_dashing() {
                        self.report_onward(None, now_ms);
                    }
                }
                Kind::Dash(grant) if grant.unit == self.unit => {
                    self.grant = Some((*grant, now_ms + u64::from(grant.valid_ms)));
                }
                _ => {}
            }
        }
    }

    fn set_pace(&mut self, pace: f64, now_ms: u64) {
        if pace != self.motion.pace() {
            for motion in self.reported.iter_mut().map(|(_, shown)| shown).chain([&mut self.motion])
            {
                motion.catch_up(now_ms, self.setting.ground(), |_| ());
                motion.alter(now_ms, pace, self.setting.ground(), |_| ());
            }
        }
    }

    /// Drops whatever the unit was doing, for a motion of the server's.
    fn obey(&mut self, motion: &UnitMotion, now_ms: u64) {
        let mut points = unpack_route(&motion.route);
        let Some(start) = points.next() else { return };
        let mut stride =
            Stride::placed(if motion.gait() == Gait::Swim { Surface::DEEP } else { Surface::DRY });
        stride.set_dash(Some(Dash {
            metres: f64::INFINITY,
            speed: metres(motion.speed),
            multiplier: 1.0,
        }));
        self.motion = Motion::new(
            Plan::new(Route::new(start, points), stride),
            self.motion.pace(),
            now_ms,
            self.setting.ground(),
        );
        (self.reported, self.course, self.leap) = (None, None, None);
        self.requests.clear();
        self.rest.clear();
    }
}
