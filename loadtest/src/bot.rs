//! One bot's connection, and the simulated link in front of it.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use waystride::bots::{Action, Link, Style};
use waystride::client::{Connection, ConnectionError};
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::{Hello, PingRequest, Pong, ServerFrame};

use crate::Options;
use crate::ledger::lock;
use crate::mind::{Mind, Play};
use crate::swarm::Swarm;
use crate::witness::{Sighted, Witness};

/// The nonce of the ping with which a bot makes sure that it has heard everything.
const LAST_PING: u32 = 1;

/// A frame, and when each of the moves in it was due.
type Delivery = (ServerFrame, Vec<Sighted>);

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
    pub async fn join(
        number: usize,
        swarm: Arc<Swarm>,
        mut rng: Rng,
    ) -> Result<Self, ConnectionError> {
        let position = swarm.arena.place(&mut rng).map(Into::into);
        let hello = Hello {
            scene: swarm.scene.clone(),
            name: format!("bot {number}"),
            position,
            ..Hello::default()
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

    /// Plays until `stop`, and returns the client so that no bot leaves while others still look.
    pub async fn play(mut self, stop: CancellationToken) -> Result<Connection, ConnectionError> {
        let period = self.mind.period(&self.swarm);
        let due = sleep_until(self.born + period.mul_f64(self.rng.f64()));
        let stopped = stop.cancelled();
        tokio::pin!(due, stopped);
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
                frame = self.client.next_frame() => if self.receive(frame?) {
                    self.witness.expect_no_more_echoes();
                    return Ok(self.client);
                },
                () = async { sleep_until(arrival).await }, if arrival_ms.is_some() => self.empty_links().await?,
                () = &mut due, if playing => {
                    let was_due = due.deadline();
                    for action in self.mind.act(&self.swarm, self.now_ms()) {
                        self.send(action, was_due).await?;
                    }
                    due.as_mut().reset(was_due + period);
                }
                () = &mut stopped, if playing => {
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
            self.links.iter_mut().for_each(|(_, down)| while down.receive(u64::MAX).is_some() {});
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
