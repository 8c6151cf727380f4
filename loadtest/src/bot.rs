//! One bot: it moves, and checks what it hears against what the others did.

use std::sync::Arc;

use fastrand::Rng;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use waystride::client::{Client, ClientError, Pilot};
use waystride::proto::scene_event::Kind;
use waystride::proto::{
    self, Hello, PingRequest, ServerFrame, UnitMotion, client_frame::Request, unpack_route,
};
use waystride::terrain::ground_distance;

use crate::audit::Sighting;
use crate::ledger::{Sent, lock};
use crate::swarm::Swarm;

/// How often a bot hands its view to the audit, on the scene's clock.
const SIGHTING_MS: u64 = 1000;
/// The nonce of the ping with which a bot makes sure that it has heard everything.
const LAST_PING: u32 = 1;

pub struct Bot {
    number: usize,
    swarm: Arc<Swarm>,
    client: Client,
    pilot: Pilot,
    rng: Rng,
    sighted: u64,
    counted_bytes: u64,
}

impl Bot {
    pub async fn join(number: usize, swarm: Arc<Swarm>, mut rng: Rng) -> Result<Self, ClientError> {
        let position = swarm.arena.place(&mut rng).map(Into::into);
        let hello = Hello {
            scene: swarm.scene.clone(),
            name: format!("bot {number}"),
            position,
            ..Hello::default()
        };
        let client = Client::join(swarm.address, hello).await?;
        let pilot =
            Pilot::new(client.welcome(), Arc::clone(&swarm.arena.terrain), client.clock_ms());
        swarm.ledger.enrol(number, client.welcome().unit);
        let bot = Self { number, swarm, client, pilot, rng, sighted: 0, counted_bytes: 0 };
        bot.note_own_motion();
        Ok(bot)
    }

    /// Plays until `stop`, and returns the client so that no bot leaves while others still look.
    pub async fn play(mut self, stop: CancellationToken) -> Result<Client, ClientError> {
        let period = self.swarm.options.move_every;
        let due = sleep_until(Instant::now() + period.mul_f64(self.rng.f64()));
        let stopped = stop.cancelled();
        tokio::pin!(due, stopped);
        loop {
            tokio::select! {
                frame = self.client.next_frame() => self.hear(&frame?),
                () = &mut due => {
                    let was_due = due.deadline();
                    self.walk(was_due).await?;
                    due.as_mut().reset(was_due + period);
                }
                () = &mut stopped => break,
            }
        }
        self.client.send(Request::Ping(PingRequest { nonce: LAST_PING })).await?;
        loop {
            let frame = self.client.next_frame().await?;
            self.hear(&frame);
            if frame.events.iter().any(
                |event| matches!(event.kind, Some(Kind::Pong(pong)) if pong.nonce == LAST_PING),
            ) {
                return Ok(self.client);
            }
        }
    }

    async fn walk(&mut self, due: Instant) -> Result<(), ClientError> {
        let now_ms = self.client.clock_ms();
        let from = self.pilot.position(now_ms);
        let to = self.swarm.arena.goal(from, self.swarm.options.move_length, &mut self.rng);
        self.pilot.go(&[to], now_ms);
        self.swarm.ledger.track(self.number).note_sent(Sent { from, to, due });
        while let Some(request) = self.pilot.poll(now_ms) {
            if self.swarm.is_measuring() {
                let mut tally = lock(&self.swarm.tally);
                tally.requests += 1;
                tally.send_delay.record(due.elapsed());
            }
            self.client.send(request).await?;
        }
        Ok(())
    }

    fn hear(&mut self, frame: &ServerFrame) {
        let (now, hero, measuring) =
            (Instant::now(), self.client.welcome().unit, self.swarm.is_measuring());
        self.pilot.hear(frame, self.client.clock_ms());

        for event in &frame.events {
            match &event.kind {
                Some(Kind::Motion(motion)) if motion.unit == hero => {
                    self.note_own_motion();
                    if !self.asked_for(motion) {
                        lock(&self.swarm.tally).view_error(format!(
                            "unit {hero} was sent on a route that it did not ask for"
                        ));
                    }
                }
                Some(Kind::Motion(motion)) if measuring => {
                    if let Some(due) = self.due(motion) {
                        lock(&self.swarm.tally).delivery.record(now - due);
                    }
                }
                Some(Kind::Correction(correction)) => {
                    let position = correction.position.unwrap_or_default().into();
                    self.swarm.ledger.track(self.number).note_sent(Sent {
                        from: position,
                        to: position,
                        due: now,
                    });
                    let mut tally = lock(&self.swarm.tally);
                    *tally
                        .corrections
                        .entry(proto::label(correction.reason().as_str_name()))
                        .or_default() += 1;
                    tally.note(format!(
                        "unit {hero} was corrected: {}",
                        correction.detail.escape_debug()
                    ));
                }
                _ => {}
            }
        }
        self.swarm.ledger.track(self.number).heard_ms = frame.time_ms;

        let counted = std::mem::replace(&mut self.counted_bytes, self.client.received_bytes());
        if measuring {
            lock(&self.swarm.tally).received_bytes += self.counted_bytes - counted;
        }
        if std::mem::replace(&mut self.sighted, frame.time_ms / SIGHTING_MS) != self.sighted {
            let units = self
                .client
                .view()
                .units()
                .map(|(id, unit)| (id, unit.position(frame.time_ms)))
                .collect();
            self.swarm.submit(Sighting { observer: hero, time_ms: frame.time_ms, units });
        }
    }

    fn note_own_motion(&self) {
        let (view, mut track) = (self.client.view(), self.swarm.ledger.track(self.number));
        if let Some(own) = view.unit(track.unit) {
            track.note_motion(view.time_ms(), own.clone());
        }
    }

    /// Whether the server's account of this bot, which the audit takes as the truth, lies along a
    /// route that the bot sent.
    fn asked_for(&self, motion: &UnitMotion) -> bool {
        self.swarm.ledger.track(self.number).sent().any(|&Sent { from, to, .. }| {
            let detour = |point| {
                ground_distance(from, point) + ground_distance(point, to)
                    - ground_distance(from, to)
            };
            unpack_route(&motion.route).all(|point| detour(point) < 0.03)
        })
    }

    /// When the move behind another bot's motion was due. A later change of gait has no such move.
    fn due(&self, motion: &UnitMotion) -> Option<Instant> {
        let mut points = unpack_route(&motion.route);
        let (from, to) = (points.next()?, points.last()?);
        self.swarm
            .ledger
            .of_unit(motion.unit)?
            .sent()
            .find(|sent| (sent.from, sent.to) == (from, to))
            .map(|sent| sent.due)
    }
}
