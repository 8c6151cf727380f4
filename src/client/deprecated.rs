//! The names that some methods had in the first release. They remain so that older games still compile.

use super::{Clock, Pilot, Session};
use crate::proto::ServerFrame;

impl Clock {
    /// The old name of [`add_sample`](Self::add_sample).
    #[deprecated(note = "renamed to `add_sample`")]
    pub fn hear(&mut self, time_ms: u64, now_ms: u64) {
        self.add_sample(time_ms, now_ms);
    }
}

impl Pilot {
    /// The old name of [`handle_frame`](Self::handle_frame).
    #[deprecated(note = "renamed to `handle_frame`")]
    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        self.handle_frame(frame, now_ms);
    }

    /// The old name of [`is_client_controlled`](Self::is_client_controlled).
    #[deprecated(note = "renamed to `is_client_controlled`")]
    pub fn is_in_hand(&self) -> bool {
        self.is_client_controlled()
    }

    /// The old name of [`with_server_speed`](Self::with_server_speed).
    #[deprecated(note = "renamed to `with_server_speed`")]
    #[must_use]
    pub fn at_told_speed(self, now_ms: u64) -> Self {
        self.with_server_speed(now_ms)
    }
}

impl Session {
    /// The old name of [`handle_frame`](Self::handle_frame).
    #[deprecated(note = "renamed to `handle_frame`")]
    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        self.handle_frame(frame, now_ms);
    }

    /// The old name of [`disconnected`](Self::disconnected).
    #[deprecated(note = "renamed to `disconnected`")]
    pub fn lose(&mut self, cause: impl Into<String>, now_ms: u64) {
        self.disconnected(cause, now_ms);
    }

    /// The old name of [`last_error`](Self::last_error).
    #[deprecated(note = "renamed to `last_error`")]
    pub fn trouble(&self) -> Option<&str> {
        self.last_error()
    }
}

#[cfg(test)]
#[allow(deprecated)]
mod tests {
    use super::*;
    use crate::client::{Options, Status};
    use crate::grid::Grid;
    use crate::proto::scene_event::Kind;
    use crate::proto::unit_control::Mode;
    use crate::proto::{Hello, UnitControl, UnitMotion, Welcome};
    use crate::terrain::Terrain;
    use crate::testing::at;

    fn frame(event: Kind) -> ServerFrame {
        ServerFrame { tick: 1, time_ms: 1000, events: vec![event.into()] }
    }

    #[test]
    fn the_old_names_still_work() {
        let mut clock = Clock::default();
        clock.hear(1000, 0);
        assert_eq!(clock.time_ms(0), 1000.0);

        let mut session = Session::new("test", Options::new(Hello::default()));
        session.keep_terrain("", &Terrain::open(Grid::new(20, 20, 1.0).unwrap()));
        session.poll(0);
        let position = Some(at(1.0, 1.0).into());
        session.hear(&frame(Kind::Welcome(Welcome { unit: 1, position, ..Welcome::default() })), 0);

        let mut pilot = session.hero().unwrap().clone().at_told_speed(0);
        let motion = UnitMotion { unit: 1, speed: 200, ..UnitMotion::default() };
        pilot.hear(&frame(Kind::Motion(motion)), 0);
        pilot.go(&[at(9.0, 1.0)], 0);
        assert_eq!(pilot.position(1000), at(3.0, 1.0));
        assert!(pilot.is_in_hand());
        let control = UnitControl { unit: 1, epoch: 1, mode: Mode::Server.into() };
        pilot.hear(&frame(Kind::Control(control)), 1000);
        assert!(!pilot.is_in_hand());

        session.lose("a test", 0);
        assert_eq!((session.status(), session.trouble()), (Status::Reconnecting, Some("a test")));
    }
}
