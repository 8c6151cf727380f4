//! Simulated players and network links, for `waystride sim` and the load tester. They use no socket and no clock, and the
//! same seed always gives the same behaviour.

mod cheat;
mod cheater;
mod honest;
mod link;

use std::sync::Arc;

use crate::proto::client_frame::Request;
use crate::proto::{ServerFrame, Welcome};
use crate::terrain::Terrain;
pub use cheat::Cheat;
pub use link::{Link, Network};

/// How often a bot should [`act`](Bot::act): a slow phone's frame time.
pub const FRAME_MS: u64 = 50;

/// How a bot plays.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Style {
    /// Honestly, predicting its gaits with a [`Pilot`](crate::client::Pilot).
    Predicting,
    /// Honestly, at whatever speed the server last told it.
    Following,
    /// Dishonestly.
    Cheating(Cheat),
}

/// Something that a bot wants done.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Send this.
    Send(Request),
    /// Get a new connection to the same player, and pass its Welcome to [`Bot::welcome`].
    Reconnect,
}

#[derive(Debug)]
enum Mind {
    Honest(Box<honest::Player>),
    Cheating(Box<cheater::Cheater>),
}

/// A player that moves by itself.
#[derive(Debug)]
pub struct Bot {
    style: Style,
    terrain: Arc<Terrain>,
    rng: fastrand::Rng,
    mind: Option<Mind>,
}

impl Bot {
    /// A bot that waits for its Welcome.
    pub fn new(style: Style, terrain: Arc<Terrain>, seed: u64) -> Self {
        Self { style, terrain, rng: fastrand::Rng::with_seed(seed), mind: None }
    }

    /// Starts playing, or starts again on a new connection.
    pub fn welcome(&mut self, welcome: &Welcome, now_ms: u64) {
        let (terrain, rng) = (Arc::clone(&self.terrain), self.rng.fork());
        self.mind = Some(match self.style {
            Style::Cheating(cheat) => Mind::Cheating(Box::new(cheater::Cheater::new(
                cheat, welcome, terrain, rng, now_ms,
            ))),
            style => Mind::Honest(Box::new(honest::Player::new(
                style == Style::Predicting,
                welcome,
                terrain,
                rng,
                now_ms,
            ))),
        });
    }

    /// Takes in a frame from the server.
    pub fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        match &mut self.mind {
            Some(Mind::Honest(player)) => player.pilot.handle_frame(frame, now_ms),
            Some(Mind::Cheating(cheater)) => cheater.hear(frame, now_ms),
            None => {}
        }
    }

    /// Plays one frame of the game.
    pub fn act(&mut self, now_ms: u64, actions: &mut Vec<Action>) {
        match &mut self.mind {
            Some(Mind::Honest(player)) => {
                player.act(now_ms);
                actions.extend(std::iter::from_fn(|| player.pilot.poll(now_ms)).map(Action::Send));
            }
            Some(Mind::Cheating(cheater)) => cheater.act(now_ms, actions),
            None => {}
        }
        if actions.last() == Some(&Action::Reconnect) {
            self.mind = None;
        }
    }
}

fn any_direction(rng: &mut fastrand::Rng) -> glam::DVec2 {
    glam::DVec2::from_angle(rng.f64() * std::f64::consts::TAU)
}

/// The end of a random unblocked line of up to `most` metres from a position. It tries three, and returns the longest.
fn clear_line(
    from: glam::DVec3,
    most: f64,
    terrain: &Terrain,
    rng: &mut fastrand::Rng,
) -> glam::DVec3 {
    let mut line = || {
        terrain.reach(
            from,
            crate::proto::round_to_wire(
                from + crate::terrain::lift(any_direction(rng), 0.0) * most,
            ),
            crate::terrain::Passage::Drop,
        )
    };
    let ends = [line(), line(), line()];
    ends.into_iter()
        .max_by(|a, b| a.distance_squared(from).total_cmp(&b.distance_squared(from)))
        .unwrap_or(from)
}
