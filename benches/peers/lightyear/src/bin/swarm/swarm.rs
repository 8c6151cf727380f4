//! The one loop that serves every bot. It sleeps only in epoll, until a datagram or a move is due.

use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use lightyear_peer::load::MOVE_EVERY;
use mio::{Events, Poll};

use crate::Outcome;
use crate::bare::Bare;
use crate::bot::Bot;
use crate::client::{ClientApp, netcode};
use crate::connection::{Connection, Role};
use crate::options::Options;
use crate::tally::Tally;
use crate::wire::Ids;
use crate::witness::Witness;

/// A handshake takes several of the server's frames, so this is more than the other swarms allow.
const JOINING_AT_ONCE: usize = 256;
const JOIN_LIMIT: Duration = Duration::from_secs(120);
/// netcode paces its handshake by the clock, so bots that are joining are also served this often.
const HANDSHAKE_STEP: Duration = Duration::from_millis(20);
/// Few enough that a move which falls due does not wait long behind them.
const EVENTS_AT_ONCE: usize = 64;

pub struct Swarm {
    pub tally: Tally,
    bots: Vec<Bot>,
    /// None for a bot that has yet to join, or has failed.
    connections: Vec<Option<Connection>>,
    /// When each bot moves next, the soonest first.
    turns: VecDeque<(Instant, usize)>,
    /// Sends the handshakes of the bare bots, and never connects itself.
    usher: ClientApp,
    poll: Poll,
    events: Events,
}

impl Swarm {
    pub fn new(options: &Options) -> Outcome<Self> {
        Ok(Self {
            tally: Tally::default(),
            bots: (0..options.bots).map(|_| Bot::new(options.side_cm)).collect(),
            connections: (0..options.bots).map(|_| None).collect(),
            turns: VecDeque::new(),
            usher: ClientApp::new(netcode(options.server, options.bots)?),
            poll: Poll::new()?,
            events: Events::with_capacity(EVENTS_AT_ONCE),
        })
    }

    pub fn join_all(&mut self, options: &Options) -> Outcome {
        let &Options { server, bots, ramp, .. } = options;
        let ids = Ids::of(self.usher.app.world()).ok_or("the protocol is incomplete")?;
        // The server writes in the order of joining, so the witnesses are spread evenly through it.
        // An app is slow to build, so all are built before anyone waits for an answer.
        let mut witnesses = HashMap::new();
        for number in
            (0..bots).filter(|number| number * options.witnesses % bots < options.witnesses)
        {
            witnesses.insert(number, Box::new(Witness::new(number, netcode(server, number)?)));
        }

        let start = Instant::now();
        let mut waiting = (0..bots).peekable();
        let mut joining = Vec::new();
        while waiting.peek().is_some() || !joining.is_empty() {
            if start.elapsed() > JOIN_LIMIT {
                let joined = self.tally.connected;
                return Err(format!("only {joined} bots had joined after {JOIN_LIMIT:?}").into());
            }
            let allowed = (start.elapsed().as_secs_f64() * f64::from(ramp)) as usize;
            while joining.len() < JOINING_AT_ONCE
                && let Some(number) = waiting.next_if(|&number| number <= allowed)
            {
                let role = match witnesses.remove(&number) {
                    Some(mut witness) => {
                        witness.connect();
                        Role::Witness(witness)
                    }
                    None => Role::Bare(Box::new(Bare::connect(netcode(server, number)?, ids))),
                };
                self.connections[number] =
                    Some(Connection::open(server, role, self.poll.registry(), number)?);
                joining.push(number);
            }
            joining.iter().for_each(|&number| self.serve(number));
            self.run_for(HANDSHAKE_STEP)?;
            joining
                .retain(|&number| !self.bots[number].joined && self.connections[number].is_some());
        }
        match self.tally.errors.first() {
            Some(error) if self.tally.connected == 0 => Err(error.as_str().into()),
            _ => Ok(()),
        }
    }

    /// Each bot moves at its own random phase.
    pub fn start_moving(&mut self) {
        let now = Instant::now();
        let phase = |number| (now + MOVE_EVERY.mul_f64(fastrand::f64()), number);
        self.turns = (0..self.bots.len()).map(phase).collect();
        self.turns.make_contiguous().sort_unstable();
    }

    pub fn run_for(&mut self, span: Duration) -> Outcome {
        let end = Instant::now() + span;
        let mut ready = Vec::new();
        while Instant::now() < end {
            self.send_due_moves()?;
            let wake = self.turns.front().map_or(end, |&(due, _)| due.min(end));
            match self
                .poll
                .poll(&mut self.events, Some(wake.saturating_duration_since(Instant::now())))
            {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            ready.extend(self.events.iter().map(|event| event.token().0));
            ready.drain(..).for_each(|number| self.serve(number));
        }
        Ok(())
    }

    fn send_due_moves(&mut self) -> Outcome {
        let until = Instant::now();
        while let Some((due, number)) = self.turns.pop_front_if(|(due, _)| *due <= until) {
            self.turns.push_back((due + MOVE_EVERY, number));
            let Some(connection) = &mut self.connections[number] else { continue };
            self.bots[number].set_off(due, Instant::now());
            connection.queue(self.bots[number].route())?;
            self.serve(number);
            if self.tally.measuring {
                self.tally.send_delays.push(due.elapsed());
            }
        }
        Ok(())
    }

    fn serve(&mut self, number: usize) {
        let Err(error) = self.try_serve(number) else { return };
        self.connections[number] = None;
        if self.bots[number].joined {
            self.tally.disconnects += 1;
            self.tally.note(format!("a bot lost its connection: {error}"));
        } else {
            self.tally.note(format!("a bot could not join: {error}"));
        }
    }

    fn try_serve(&mut self, number: usize) -> Outcome {
        let Some(connection) = &mut self.connections[number] else { return Ok(()) };
        connection.serve(&mut self.usher, &self.bots, &mut self.tally)?;
        match (self.bots[number].joined, connection.is_connected()) {
            (true, false) => Err("netcode ended it".into()),
            (false, true) => {
                self.bots[number].joined = true;
                self.tally.connected += 1;
                connection.queue(self.bots[number].route())?;
                connection.serve(&mut self.usher, &self.bots, &mut self.tally)
            }
            _ => Ok(()),
        }
    }
}
