//! Checks what one bot hears against what it and the others did.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use waystride::bots::Style;
use waystride::client::Connection;
use waystride::glam::DVec3;
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::{
    self, Correction, Jump, Move, ServerFrame, Steer, Stop, UnitMotion, unpack_route,
};
use waystride::terrain::ground_distance;

use crate::audit::Sighting;
use crate::ledger::Sent;
use crate::swarm::Swarm;
use crate::util::lock;

/// How often a bot hands its view to the audit, on the scene's clock.
const SIGHTING_MS: u64 = 1000;
/// How long a request may go without its echo, or that of a later one.
const ECHO_TIMEOUT: Duration = Duration::from_secs(15);

/// A move that starts this close to a bot is near news to it.
const NEAR: f64 = 10.0;

/// Another bot's move, as this one gets it.
pub struct Sighted {
    pub due: Instant,
    pub is_near: bool,
}

pub struct Witness {
    number: usize,
    swarm: Arc<Swarm>,
    style: Option<Style>,
    hero: u32,
    /// Whether the server should have done just as this bot asked: it is honest, and uncorrected.
    obeyed: bool,
    /// The claims that have not come back yet, and when each was made.
    unechoed: VecDeque<(DVec3, Instant)>,
    sighted: u64,
    counted_bytes: u64,
}

impl Witness {
    pub fn new(
        number: usize,
        swarm: Arc<Swarm>,
        style: Option<Style>,
        client: &Connection,
    ) -> Self {
        let (hero, obeyed) = (client.welcome().unit, !matches!(style, Some(Style::Cheating(_))));
        swarm.ledger.enrol(number, hero);
        let witness = Self {
            number,
            swarm,
            style,
            hero,
            obeyed,
            unechoed: VecDeque::new(),
            sighted: 0,
            counted_bytes: 0,
        };
        witness.note_own_motion(client);
        witness
    }

    pub fn note_request(&mut self, request: &Request, due: Instant) {
        let (from, to) = match request {
            Request::Move(Move { route, .. }) | Request::Jump(Jump { route, .. }) => {
                (unpack_route(route).next(), unpack_route(route).last())
            }
            Request::Steer(Steer { position, .. }) | Request::Stop(Stop { position, .. }) => {
                (position.map(Into::into), None)
            }
            _ => (None, None),
        };
        let Some(from) = from else { return };
        self.swarm.ledger.track(self.number).note_sent(Sent { from, to: to.unwrap_or(from), due });
        self.unechoed.extend(self.obeyed.then_some((from, Instant::now())));
        if self.unechoed.front().is_some_and(|(_, sent)| sent.elapsed() > ECHO_TIMEOUT) {
            self.expect_no_more_echoes();
        }
        if self.swarm.is_measuring() {
            let mut tally = lock(&self.swarm.tally);
            tally.requests += 1;
            tally.send_delay.record(due.elapsed());
        }
    }

    pub fn expect_no_more_echoes(&mut self) {
        if !std::mem::take(&mut self.unechoed).is_empty() {
            lock(&self.swarm.tally)
                .view_error(format!("a request of unit {} never took effect", self.hero));
        }
    }

    /// Returns the moves of other bots that the frame delivers.
    pub fn hear(&mut self, frame: &ServerFrame, client: &Connection) -> Vec<Sighted> {
        let (measuring, mut deliveries) = (self.swarm.is_measuring(), Vec::new());
        for event in &frame.events {
            match &event.kind {
                Some(Kind::Motion(motion)) if motion.unit == self.hero => {
                    self.note_own_motion(client);
                    self.check_echo(motion);
                }
                Some(Kind::Motion(motion)) if measuring => {
                    let here = client
                        .view()
                        .unit(self.hero)
                        .map(|hero| hero.position(frame.time_ms as f64));
                    deliveries.extend(self.sight(motion, here));
                }
                Some(Kind::Correction(correction)) => self.note_correction(correction),
                _ => {}
            }
        }
        self.swarm.ledger.track(self.number).heard_ms = frame.time_ms;

        let counted = std::mem::replace(&mut self.counted_bytes, client.received_bytes());
        if measuring {
            lock(&self.swarm.tally).received_bytes += self.counted_bytes - counted;
        }
        // A capped view takes a moment to find a newcomer, so it is not judged while bots are joining.
        let looks = self.swarm.options.is_witness(self.number)
            && (measuring || self.swarm.options.max_visible.is_none());
        if looks
            && std::mem::replace(&mut self.sighted, frame.time_ms / SIGHTING_MS) != self.sighted
        {
            let units = client
                .view()
                .units()
                .map(|(id, unit)| (id, unit.position(frame.time_ms as f64)))
                .collect();
            self.swarm.submit(Sighting { observer: self.hero, time_ms: frame.time_ms, units });
        }
        deliveries
    }

    fn note_correction(&mut self, correction: &Correction) {
        (self.obeyed, self.unechoed) = (false, VecDeque::new());
        let mut tally = lock(&self.swarm.tally);
        if let Some(Style::Cheating(_)) = self.style {
            tally.cheat_corrections += 1;
        } else {
            *tally
                .corrections
                .entry(proto::label(correction.reason().as_str_name()))
                .or_default() += 1;
            tally.note(format!(
                "unit {} was corrected: {}",
                self.hero,
                correction.detail.escape_debug()
            ));
        }
    }

    fn note_own_motion(&self, client: &Connection) {
        if let Some(own) = client.view().unit(self.hero) {
            self.swarm
                .ledger
                .track(self.number)
                .note_motion(client.view().time_ms(), own.latest().clone());
        }
    }

    /// The audit takes the server's account of this bot as the truth, so that must be what it sent.
    fn check_echo(&mut self, motion: &UnitMotion) {
        // Of several requests in one tick, only the last comes back.
        let start = unpack_route(&motion.route).next();
        let echoed = self.unechoed.iter().rposition(|(claim, _)| Some(*claim) == start);
        self.unechoed.drain(..echoed.map_or(0, |index| index + 1));

        let on_line = |&Sent { from, to, .. }: &Sent| {
            let detour = |point| {
                ground_distance(from, point) + ground_distance(point, to)
                    - ground_distance(from, to)
            };
            unpack_route(&motion.route).all(|point| detour(point) < 0.03)
        };
        // Only the standard load's routes are single lines.
        if self.obeyed
            && self.style.is_none()
            && !self.swarm.ledger.track(self.number).sent().any(on_line)
        {
            lock(&self.swarm.tally).view_error(format!(
                "unit {} was sent on a route that it did not ask for",
                self.hero
            ));
        }
    }

    /// When the move behind another bot's motion was due. A later change of gait has no such move.
    fn sight(&self, motion: &UnitMotion, here: Option<DVec3>) -> Option<Sighted> {
        let mut points = unpack_route(&motion.route);
        let (from, to) = (points.next()?, points.last()?);
        let track = self.swarm.ledger.of_unit(motion.unit)?;
        let due = track.sent().find(|sent| (sent.from, sent.to) == (from, to))?.due;
        Some(Sighted { due, is_near: ground_distance(here?, from) <= NEAR })
    }
}
