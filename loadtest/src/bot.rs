//! One bot's connection, and the simulated link in front of it.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use waystride::bots::{Action, Link, Style};
use waystride::client::{Connection, ConnectionError};
use waystride::proto::client_frame::Request;
use waystride::proto::closed::Reason;
use waystride::proto::scene_event::Kind;
use waystride::proto::{Hello, PingRequest, Pong, ServerFrame};

use crate::mind::Mind;
use crate::options::{Options, Play};
use crate::swarm::Swarm;
use crate::util::lock;
use crate::witness::{Sighted, Witness};

/// The nonce of the ping with which a bot makes sure that it has heard everything.
const LAST_PING: u32 = 1;

/// A frame, and when each of the moves in it was due.
type Delivery = (ServerFrame, Vec<Sighted>);

/// Why a bot is done with a connection.
#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Stop,
    Churn,
    Storm,
    /// A portal has taken it to another scene, or to another node.
    Strayed,
    Redirected,
}

pub struct Bot {
    number: usize,
    swarm: Arc<Swarm>,
    style: Option<Style>,
    rng: Rng,
    born: Instant,
    client: Connection,
    mind: Mind,
    witness: Witness,
    links: Option<(Link<Action>, Link<Delivery>)>,
}

/// The first bots are the cheaters.
fn style(number: usize, options: &Options) -> Option<Style> {
    let cheat = number.checked_div(options.cheaters).and_then(|index| options.cheat.get(index));
    match (cheat, options.play) {
        (Some(&cheat), _) => Some(Style::Cheating(cheat)),
        (None, Play::Predicting) => Some(Style::Predicting),
        (None, Play::Following) => Some(Style::Following),
        (None, Play::Standard) => None,
    }
}

impl Bot {
    /// Plays until `stop`, over as many connections as churn and the storm call for. It returns the last, so
    /// that no bot leaves while others still look.
    pub async fn live(mut self, stop: CancellationToken) -> Result<Connection, ConnectionError> {
        let storm = self.swarm.storm.child_token();
        let mut awaits_storm = true;
        loop {
            // The time until it leaves is as likely to end at any moment, so the rate of churn is steady.
            let minutes = self
                .swarm
                .options
                .churn
                .map(|percent| -(1.0 - self.rng.f64()).ln() * 100.0 / percent);
            let cue = async {
                tokio::select! {
                    () = sleep(Duration::from_secs_f64(60.0 * minutes.unwrap_or(0.0))), if minutes.is_some() => Cue::Churn,
                    () = storm.cancelled(), if awaits_storm => Cue::Storm,
                    () = stop.cancelled() => Cue::Stop,
                }
            };
            let cue = self.play(cue).await?;
            let Self { number, swarm, mut rng, client, .. } = self;
            let mut resume = Some(client.welcome().resume.clone());
            match (cue, rng.u8(..3)) {
                (Cue::Stop, _) => return Ok(client),
                (Cue::Storm, _) | (Cue::Churn, 0) => drop(client),
                (Cue::Churn, 1) | (Cue::Redirected, _) => {
                    resume = None;
                    drop(client);
                }
                (Cue::Churn | Cue::Strayed, _) => {
                    resume = None;
                    client.leave().await?;
                }
            }
            self = Self::join(number, swarm, rng, resume).await?;
            let mut tally = lock(&self.swarm.tally);
            *if cue == Cue::Storm { &mut tally.weathered } else { &mut tally.rejoins } += 1;
            awaits_storm &= cue != Cue::Storm;
        }
    }

    /// With no token to `resume`, as a new player.
    pub async fn join(
        number: usize,
        swarm: Arc<Swarm>,
        mut rng: Rng,
        resume: Option<Vec<u8>>,
    ) -> Result<Self, ConnectionError> {
        let hello = Hello {
            resume: resume.unwrap_or_default(),
            ..swarm.hello(&format!("bot {number}"), &mut rng)
        };
        let client = swarm.connect(number, hello).await?;
        let style = style(number, &swarm.options);
        Ok(Self {
            mind: Mind::new(style, client.welcome(), &swarm, rng.fork(), 0),
            witness: Witness::new(number, Arc::clone(&swarm), style, &client),
            links: swarm
                .options
                .link
                .map(|network| (Link::new(network, rng.u64(..)), Link::new(network, rng.u64(..)))),
            born: Instant::now(),
            number,
            swarm,
            style,
            rng,
            client,
        })
    }

    fn now_ms(&self) -> u64 {
        self.born.elapsed().as_millis() as u64
    }

    async fn play(&mut self, cue: impl Future<Output = Cue>) -> Result<Cue, ConnectionError> {
        let period = self.mind.period(&self.swarm);
        let due = sleep_until(self.born + period.mul_f64(self.rng.f64()));
        tokio::pin!(due, cue);
        let mut playing = true;
        loop {
            let arrival_ms = self
                .links
                .iter()
                .flat_map(|(up, down)| [up.next_ms(), down.next_ms()])
                .flatten()
                .min();
            let arrival = self.born + Duration::from_millis(arrival_ms.unwrap_or(0));
            tokio::select! {
                frame = self.client.next_frame() => match frame {
                    Err(ConnectionError::Closed(closed)) if closed.reason() == Reason::Redirect => return Ok(Cue::Redirected),
                    _ if self.client.welcome().scene != self.swarm.scene => return Ok(Cue::Strayed),
                    frame => if self.receive(frame?) {
                        self.witness.expect_no_more_echoes();
                        return Ok(Cue::Stop);
                    },
                },
                () = async { sleep_until(arrival).await }, if arrival_ms.is_some() => self.empty_links().await?,
                () = &mut due, if playing => {
                    let was_due = due.deadline();
                    for action in self.mind.act(&self.swarm, self.now_ms()) {
                        self.send(action, was_due).await?;
                    }
                    due.as_mut().reset(was_due + period);
                }
                cue = &mut cue, if playing => {
                    if cue != Cue::Stop {
                        return Ok(cue);
                    }
                    playing = false;
                    self.send(Action::Send(Request::Ping(PingRequest { nonce: LAST_PING })), Instant::now()).await?;
                }
            }
        }
    }

    async fn send(&mut self, action: Action, due: Instant) -> Result<(), ConnectionError> {
        if let Action::Send(request) = &action {
            self.witness.note_request(request, due);
        }
        let now_ms = self.now_ms();
        match &mut self.links {
            Some((up, _)) => up.send(now_ms, action),
            None => self.perform(action).await?,
        }
        Ok(())
    }

    async fn perform(&mut self, action: Action) -> Result<(), ConnectionError> {
        let Action::Send(request) = action else {
            let hello = Hello { resume: self.client.welcome().resume.clone(), ..Hello::default() };
            self.client = self.swarm.connect(self.number, hello).await?;
            self.mind = Mind::new(
                self.style,
                self.client.welcome(),
                &self.swarm,
                self.rng.fork(),
                self.born.elapsed().as_millis() as u64,
            );
            self.witness =
                Witness::new(self.number, Arc::clone(&self.swarm), self.style, &self.client);
            // What the old connection had not delivered is lost.
            if let Some((_, down)) = &mut self.links {
                while down.receive(u64::MAX).is_some() {}
            }
            return Ok(());
        };
        self.client.send(request).await
    }

    /// Returns whether the frame answers the last ping. The audit sees it before the link delays it.
    fn receive(&mut self, frame: ServerFrame) -> bool {
        let last = frame
            .events
            .iter()
            .any(|event| event.kind == Some(Kind::Pong(Pong { nonce: LAST_PING })));
        let (dues, now_ms) = (self.witness.hear(&frame, &self.client), self.now_ms());
        match &mut self.links {
            Some((_, down)) => down.send(now_ms, (frame, dues)),
            None => self.deliver((frame, dues)),
        }
        last
    }

    fn deliver(&mut self, (frame, dues): Delivery) {
        self.mind.hear(&frame, self.now_ms());
        if dues.is_empty() {
            return;
        }
        let (now, mut tally) = (Instant::now(), lock(&self.swarm.tally));
        for Sighted { due, is_near } in dues {
            tally.delivery.record(now - due);
            if is_near { &mut tally.near } else { &mut tally.far }.record(now - due);
        }
    }

    async fn empty_links(&mut self) -> Result<(), ConnectionError> {
        let now_ms = self.now_ms();
        while let Some(delivery) = self.links.as_mut().and_then(|(_, down)| down.receive(now_ms)) {
            self.deliver(delivery);
        }
        while let Some(action) = self.links.as_mut().and_then(|(up, _)| up.receive(now_ms)) {
            self.perform(action).await?;
        }
        Ok(())
    }
}
