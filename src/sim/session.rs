//! One player's session, tick by tick.

use std::sync::Arc;

use fastrand::Rng;
use glam::DVec3;

use super::character::Runner;
use super::game::{self, Game};
use super::geometry::Geometry;
use super::physics_judge::PhysicsJudge;
use super::stopwatch::Stopwatch;
use super::{CLOCK_ERROR, EXAMPLES, Outcome, Player, Trial, walls};
use crate::bots::{Action, Bot, FRAME_MS, Link};
use crate::client::split_frames;
use crate::proto::client_frame::Request;
use crate::proto::jump::Phase;
use crate::proto::scene_event::Kind;
use crate::proto::{self, Closed, Gait, Goodbye, ServerFrame, unpack_route};
use crate::scene::{ClientId, Fact, Input, Login, Occurrence, Output, ResumeToken, Scene, UnitId};
use crate::terrain::ground_distance;

/// How long after a speed boost has ended the player's trails may still use it.
const HASTE_MEMORY_MS: u64 = 10_000;

/// The client, of either kind.
enum Client {
    Routes(Bot),
    Trails(Box<Runner>),
}

impl Client {
    fn hear(&mut self, frame: &ServerFrame, now_ms: u64) {
        if let Some(Kind::Welcome(welcome)) =
            frame.events.first().and_then(|event| event.kind.as_ref())
        {
            match self {
                Self::Routes(bot) => bot.welcome(welcome, now_ms),
                Self::Trails(runner) => runner.welcome(welcome, now_ms),
            }
        }
        match self {
            Self::Routes(bot) => bot.hear(frame, now_ms),
            Self::Trails(runner) => runner.hear(frame, now_ms),
        }
    }

    fn act(&mut self, now_ms: u64, actions: &mut Vec<Action>) {
        match self {
            Self::Routes(bot) => bot.act(now_ms, actions),
            Self::Trails(runner) => runner.act(now_ms, actions),
        }
    }
}

struct Session<'a> {
    scene: Scene,
    game: Game,
    now_ms: u64,
    client: ClientId,
    up: Link<Action>,
    wire: Wire,
    /// Where the hero was at the last check, and the part of its last route that no wall blocks.
    place: DVec3,
    route: Vec<DVec3>,
    /// Only for a cheat, whose claims are close enough together to be joined by straight lines.
    stopwatch: Option<Stopwatch>,
    /// Only for a player that sends trails. `haste` is its highest recent multiplier, and the time when it had that.
    physics: Option<PhysicsJudge<'a>>,
    haste: (f64, u64),
    outcome: Outcome,
    rng: Rng,
}

/// The link from the server to the player, and the state that is read from the frames on it.
struct Wire {
    down: Link<ServerFrame>,
    now_ms: u64,
    hero: UnitId,
    token: Vec<u8>,
    pace: f64,
    swimming: bool,
}

impl Output for Wire {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        for frame in split_frames(frames).flatten() {
            for event in frame.events.iter().filter_map(|event| event.kind.as_ref()) {
                match event {
                    Kind::Welcome(it) => {
                        (self.hero, self.pace, self.token) =
                            (UnitId(it.unit), 1.0, it.resume.clone())
                    }
                    Kind::Pace(it) => self.pace = f64::from(it.per_mille) / 1000.0,
                    Kind::Motion(it) => self.swimming = it.gait() == Gait::Swim,
                    _ => {}
                }
            }
            self.down.send(self.now_ms, frame);
        }
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

pub(super) fn play(
    scene: Scene,
    trial: &Trial,
    geometry: Option<&Geometry>,
    length_ms: u64,
    seed: u64,
) -> Outcome {
    let mut rng = Rng::with_seed(seed);
    let (cheats, terrain, body) = (
        trial.player.is_timed(),
        Arc::clone(scene.terrain()),
        scene.settings().body.unwrap_or_default(),
    );
    let mut bot = match trial.player {
        Player::Routes(style) => Client::Routes(Bot::new(style, terrain, rng.u64(..))),
        Player::Trails(cheat) => {
            Client::Trails(Box::new(Runner::new(cheat, terrain, body, rng.u64(..))))
        }
    };
    let (clock_rate, mut frame_ms) =
        (1.0 + CLOCK_ERROR * (rng.f64() * 2.0 - 1.0), rng.u64(..FRAME_MS));
    let start = game::anywhere(scene.terrain(), &mut rng);
    let tick_ms = 1000 / u64::from(scene.settings().tick_rate.max(1));
    let down = Link::new(trial.network, rng.u64(..));
    let mut session = Session {
        scene,
        game: Game::new(rng.fork(), !cheats),
        now_ms: 1,
        client: ClientId(0),
        up: Link::new(trial.network, rng.u64(..)),
        wire: Wire {
            down,
            now_ms: 1,
            hero: UnitId(0),
            token: Vec::new(),
            pace: 1.0,
            swimming: false,
        },
        place: DVec3::ZERO,
        route: Vec::new(),
        stopwatch: cheats.then(Stopwatch::default),
        physics: geometry.map(|geometry| PhysicsJudge::new(geometry, body)),
        haste: (1.0, 0),
        outcome: Outcome { hours: length_ms as f64 / 3.6e6, ..Outcome::default() },
        rng,
    };
    if geometry.is_some() {
        session.scene.keep_findings();
    }
    session.scene.advance(1);
    session.log_in(Login::player("player", "").at(start));

    let mut actions = Vec::new();
    while session.now_ms < length_ms {
        let next_ms = session.now_ms + tick_ms + session.game.pause_ms(session.now_ms);
        while frame_ms <= next_ms {
            let clock_ms = (frame_ms as f64 * clock_rate) as u64;
            while let Some(frame) = session.wire.down.receive(frame_ms) {
                bot.hear(&frame, clock_ms);
            }
            bot.act(clock_ms, &mut actions);
            actions.drain(..).for_each(|action| session.up.send(frame_ms, action));
            frame_ms += FRAME_MS;
        }
        session.tick(next_ms, tick_ms);
    }
    let (gain, burst) = session
        .stopwatch
        .map_or((None, 0.0), |stopwatch| (Some(stopwatch.gain()), stopwatch.burst));
    if let Some(judge) = session.physics {
        (session.outcome.through_walls, session.outcome.impossible_moves) =
            (judge.through_walls, judge.impossible_moves);
    }
    Outcome { gain, burst, ..session.outcome }
}

impl Session<'_> {
    fn log_in(&mut self, login: Login) {
        self.client.0 += 1;
        let token = ResumeToken(std::array::from_fn(|_| self.rng.u8(..)));
        self.scene.apply(self.client, Input::Join(login, token));
        self.scene.publish(&mut self.wire);
        self.moved_by_server();
        self.watch_stop();
    }

    /// Accepts the hero's position without checking it, after the game or a login put it there.
    fn moved_by_server(&mut self) {
        self.place = self.scene.position(self.wire.hero).unwrap_or(self.place);
        self.route.clear();
    }

    /// Tells the stopwatch that the server has stopped the hero at its current position.
    fn watch_stop(&mut self) {
        if let Some(stopwatch) = &mut self.stopwatch {
            if let Some(judge) = &mut self.physics {
                judge.place(self.place, self.now_ms);
                stopwatch.put_back(self.place);
            }
            stopwatch.confirm(self.place, 0.0, self.scene.terrain(), &self.scene.settings().rules);
            stopwatch.halt();
            stopwatch.land();
        }
    }

    fn tick(&mut self, now_ms: u64, tick_ms: u64) {
        let gap_ms = now_ms - std::mem::replace(&mut self.now_ms, now_ms);
        let hours = gap_ms as f64 / 3.6e6;
        self.outcome.slowed_hours +=
            if self.wire.pace < self.game.multiplier - 0.001 { hours } else { 0.0 };
        self.outcome.swum_hours += if self.wire.swimming { hours } else { 0.0 };
        self.stopwatch
            .iter_mut()
            .for_each(|stopwatch| stopwatch.earn(self.game.multiplier * gap_ms as f64 / 1000.0));
        self.wire.now_ms = now_ms;
        if self.game.multiplier >= self.haste.0 || now_ms > self.haste.1 + HASTE_MEMORY_MS {
            self.haste = (self.game.multiplier.max(1.0), now_ms);
        }
        self.scene.advance(now_ms);
        if self.physics.is_none() {
            self.check_walls(gap_ms == tick_ms);
        }

        while let Some(arrived_ms) = self.up.next_ms()
            && let Some(action) = self.up.receive(now_ms)
        {
            match action {
                Action::Send(Request::Trail(trail)) => self.trail(trail, now_ms - arrived_ms),
                Action::Send(request) => self.request(request, now_ms - arrived_ms),
                Action::Reconnect => self.reconnect(),
            }
        }
        if self.game.run_due_commands(&mut self.scene, self.wire.hero, now_ms) == Ok(true) {
            self.moved_by_server();
        }
        self.scene.publish(&mut self.wire);

        for occurrence in self.scene.occurrences() {
            match occurrence {
                Occurrence::Violation { reason, detail, .. } => {
                    *self
                        .outcome
                        .corrections
                        .entry(proto::label(reason.as_str_name()))
                        .or_default() += 1;
                    self.outcome
                        .examples
                        .extend((self.outcome.examples.len() < EXAMPLES).then(|| detail.clone()));
                }
                Occurrence::CatchUp { .. } => self.outcome.catch_ups += 1,
                _ => {}
            }
        }
    }

    /// Reconnects, either with the resume token or by logging out and in again at the position that a game would save.
    fn reconnect(&mut self) {
        let login = match self.wire.token[..].try_into() {
            Ok(token) if self.rng.bool() => Login::resume(ResumeToken(token)),
            _ => {
                self.scene.apply(self.client, Input::Request(Request::Goodbye(Goodbye {})));
                let position = Some(self.scene.terrain().snap(self.place));
                Login::player("player", "").at(position)
            }
        };
        self.log_in(login);
        // A game would restore the multiplier. Logging in again must not remove a slowdown.
        _ = self.game.send_speed(&mut self.scene, self.wire.hero);
    }

    fn trail(&mut self, trail: proto::Trail, waited_ms: u64) {
        let points: Vec<DVec3> = unpack_route(&trail.points).collect();
        let stops = trail.velocity.unwrap_or_default() == proto::Point::default();
        let earlier = self.scene.occurrences().len();
        self.scene.apply(self.client, Input::Request(Request::Trail(trail)));
        let findings: Vec<_> = self.scene.findings(earlier).cloned().collect();
        // A trail with an old epoch is dropped, and records no claim.
        let is_accepted = matches!(
            findings.last().map(|finding| &finding.fact),
            Some(Fact::Claim(_) | Fact::Violation(..))
        );
        if let Some(finding) =
            findings.iter().rfind(|finding| matches!(finding.fact, Fact::Correction(..)))
        {
            self.place = finding.position;
            self.watch_stop();
        }
        let (Some(judge), Some(stopwatch), true) =
            (&mut self.physics, &mut self.stopwatch, is_accepted)
        else {
            return;
        };
        let (terrain, rules) = (self.scene.terrain(), &self.scene.settings().rules);
        for point in points {
            let lag_ms = rules.max_lag_ms + game::LONGEST_PAUSE_MS;
            judge.confirm(point, rules.sprint_speed * self.haste.0, self.now_ms, lag_ms);
            if judge.is_standing {
                stopwatch.land();
            } else {
                stopwatch.jump(terrain, rules);
            }
            stopwatch.confirm(
                point,
                self.game.multiplier * waited_ms as f64 / 1000.0,
                terrain,
                rules,
            );
        }
        if stops {
            stopwatch.halt();
        }
    }

    fn request(&mut self, request: Request, waited_ms: u64) {
        let (route, phase): (Vec<DVec3>, _) = match &request {
            Request::Move(it) => (unpack_route(&it.route).collect(), None),
            Request::Jump(it) => (unpack_route(&it.route).collect(), Some(it.phase())),
            Request::Steer(it) => (it.position.into_iter().map(DVec3::from).collect(), None),
            Request::Stop(it) => (it.position.into_iter().map(DVec3::from).collect(), None),
            _ => (Vec::new(), None),
        };
        let (stops, earlier) =
            (matches!(request, Request::Stop(_)), self.scene.occurrences().len());
        self.scene.apply(self.client, Input::Request(request));
        self.check_walls(true);

        let corrected = |occurrence: &Occurrence| {
            matches!(occurrence, Occurrence::Violation { enforced: true, .. })
        };
        if self.scene.occurrences()[earlier..].iter().any(corrected) {
            self.route.clear();
            return self.watch_stop();
        }
        // The claim was accepted if the unit is now there, allowing for a small move out of a wall.
        let rules = &self.scene.settings().rules;
        if route
            .first()
            .is_none_or(|&claim| ground_distance(claim, self.place) > rules.wall_tolerance + 0.02)
        {
            return;
        }
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.confirm(
                self.place,
                self.game.multiplier * waited_ms as f64 / 1000.0,
                self.scene.terrain(),
                rules,
            );
            match phase {
                Some(Phase::Start) => stopwatch.jump(self.scene.terrain(), rules),
                Some(Phase::Redirect) => {}
                _ => stopwatch.land(),
            }
            if stops {
                stopwatch.halt();
            }
        }
        let open = route
            .windows(2)
            .take_while(|leg| walls::are_joined(leg[0], leg[1], self.scene.terrain()))
            .count();
        self.route = route;
        self.route.truncate(open + 1);
    }

    /// Checks that the hero is not in a wall. If it was `just_seen`, also checks that it did not pass through one.
    fn check_walls(&mut self, just_seen: bool) {
        let Some(to) = self.scene.position(self.wire.hero) else { return };
        let (from, terrain) = (std::mem::replace(&mut self.place, to), self.scene.terrain());
        // A claim can be anywhere along the route, which may have turned corners since.
        let near_route =
            self.route.iter().copied().filter(|&point| walls::is_outside_walls(point, terrain));
        let joined = !just_seen
            || std::iter::once(from)
                .chain(near_route)
                .any(|from| walls::are_joined(from, to, terrain));
        self.outcome.through_walls += u64::from(!joined || !walls::is_outside_walls(to, terrain));
    }
}
