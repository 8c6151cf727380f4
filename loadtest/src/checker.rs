//! Checks what one bot receives against what it and the other bots sent.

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

use crate::audit::ViewSample;
use crate::history::Sent;
use crate::stalls::Stalls;
use crate::swarm::Swarm;
use crate::util::lock;

/// How often a bot gives a sample of its view to the audit, on the scene's clock.
const SAMPLE_PERIOD_MS: u64 = 1000;
/// How long the server may take to echo a request, or a later one, as a motion.
const ECHO_TIMEOUT: Duration = Duration::from_secs(15);

/// A move that starts within this many metres of a bot counts as near in the report.
const NEAR: f64 = 10.0;

/// Another bot's move, as this bot received it.
pub struct ObservedMove {
    pub due: Instant,
    pub is_near: bool,
}

pub struct BotChecker {
    number: usize,
    swarm: Arc<Swarm>,
    style: Option<Style>,
    hero: u32,
    /// Whether the server should do exactly what this bot asks. That is so while the bot is honest
    /// and has not been corrected.
    expects_echo: bool,
    /// The claims that the server has not echoed yet, and when each was sent.
    unechoed: VecDeque<(DVec3, Instant)>,
    last_sample: u64,
    counted_bytes: u64,
    stalls: Stalls,
}

impl BotChecker {
    pub fn new(
        number: usize,
        swarm: Arc<Swarm>,
        style: Option<Style>,
        client: &Connection,
    ) -> Self {
        let (hero, expects_echo) =
            (client.welcome().unit, !matches!(style, Some(Style::Cheating(_))));
        swarm.history.register(number, hero);
        let checker = Self {
            number,
            swarm,
            style,
            hero,
            expects_echo,
            unechoed: VecDeque::new(),
            last_sample: 0,
            counted_bytes: 0,
            stalls: Stalls::default(),
        };
        checker.note_own_motion(client);
        checker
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
        self.swarm.history.track(self.number).note_sent(Sent { from, to: to.unwrap_or(from), due });
        self.unechoed.extend(self.expects_echo.then_some((from, Instant::now())));
        if self.unechoed.front().is_some_and(|(_, sent)| sent.elapsed() > ECHO_TIMEOUT) {
            self.expect_no_more_echoes();
        }
        if self.swarm.is_measuring() {
            let mut stats = lock(&self.swarm.stats);
            stats.requests += 1;
            stats.send_delay.record(due.elapsed());
        }
    }

    pub fn expect_no_more_echoes(&mut self) {
        if !std::mem::take(&mut self.unechoed).is_empty() {
            lock(&self.swarm.stats)
                .view_error(format!("a request of unit {} never took effect", self.hero));
        }
    }

    /// Returns the moves of other bots that the frame delivers.
    pub fn handle_frame(&mut self, frame: &ServerFrame, client: &Connection) -> Vec<ObservedMove> {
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
                    deliveries.extend(self.match_move(motion, here));
                }
                Some(Kind::Correction(correction)) => self.note_correction(correction),
                _ => {}
            }
        }
        self.swarm.history.track(self.number).received_ms = frame.time_ms;

        let counted = std::mem::replace(&mut self.counted_bytes, client.received_bytes());
        if measuring {
            lock(&self.swarm.stats).received_bytes += (self.counted_bytes - counted) as i64;
        }
        if let Some(stall) = self.stalls.note(frame.time_ms, client.clock_ms())
            && measuring
            && self.swarm.options.decodes_everything(self.number)
        {
            lock(&self.swarm.stats).stalls.record(stall);
        }
        // With `max_visible`, a new unit takes a moment to appear in views. So views are not
        // checked while bots are joining.
        let takes_samples = self.swarm.options.decodes_everything(self.number)
            && (measuring || self.swarm.options.max_visible.is_none());
        if takes_samples
            && std::mem::replace(&mut self.last_sample, frame.time_ms / SAMPLE_PERIOD_MS)
                != self.last_sample
        {
            let units = client
                .view()
                .units()
                .map(|(id, unit)| (id, unit.position(frame.time_ms as f64)))
                .collect();
            self.swarm.submit(ViewSample { observer: self.hero, time_ms: frame.time_ms, units });
        }
        deliveries
    }

    fn note_correction(&mut self, correction: &Correction) {
        (self.expects_echo, self.unechoed) = (false, VecDeque::new());
        let mut stats = lock(&self.swarm.stats);
        if let Some(Style::Cheating(_)) = self.style {
            stats.cheat_corrections += 1;
        } else {
            *stats
                .corrections
                .entry(proto::label(correction.reason().as_str_name()))
                .or_default() += 1;
            stats.note(format!(
                "unit {} was corrected: {}",
                self.hero,
                correction.detail.escape_debug()
            ));
        }
    }

    fn note_own_motion(&self, client: &Connection) {
        if let Some(own) = client.view().unit(self.hero) {
            self.swarm
                .history
                .track(self.number)
                .note_motion(client.view().time_ms(), own.latest().clone());
        }
    }

    /// Checks that the bot's own motion matches what it sent. The audit depends on this, because it
    /// treats that motion as the bot's true position.
    fn check_echo(&mut self, motion: &UnitMotion) {
        // If one tick has several requests, only the last is echoed.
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
        if self.expects_echo
            && self.style.is_none()
            && !self.swarm.history.track(self.number).sent().any(on_line)
        {
            lock(&self.swarm.stats).view_error(format!(
                "unit {} was sent on a route that it did not ask for",
                self.hero
            ));
        }
    }

    /// Finds the request that caused another bot's motion, to learn when it was due. A motion from
    /// a later change of gait has no such request.
    fn match_move(&self, motion: &UnitMotion, here: Option<DVec3>) -> Option<ObservedMove> {
        let mut points = unpack_route(&motion.route);
        let (from, to) = (points.next()?, points.last()?);
        let track = self.swarm.history.of_unit(motion.unit)?;
        let due = track.sent().find(|sent| (sent.from, sent.to) == (from, to))?.due;
        Some(ObservedMove { due, is_near: ground_distance(here?, from) <= NEAR })
    }
}
