//! One trace, frame by frame.

use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use glam::DVec3;

use super::{Corrected, Frame, Outcome, TraceScene};
use crate::bots::{Link, Network};
use crate::client::{Action, Character, Options, Session, Status, split_frames};
use crate::physics::{Capsule, Footing, Level};
use crate::proto::client_frame::Request;
use crate::proto::control::{Command, Teleport};
use crate::proto::scene_event::Kind;
use crate::proto::{self, Closed, Hello, ServerFrame};
use crate::scene::{ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene};
use crate::sim::CLOCK_ERROR;
use crate::terrain::ground_distance;

/// How often the client is updated while no frame of the trace is due.
const IDLE_FRAME_MS: f64 = 20.0;
/// A trace cannot obey a correction, so playback continues from this many seconds later. One fault then counts only once.
const SKIP: f64 = 1.0;
/// How long a character stands at the end, so that its last trail is sent.
const LINGER_MS: f64 = 300.0;
/// How much of the character's past is kept, to compare with what is drawn.
const HISTORY_MS: f64 = 3000.0;
/// The longest wait for the server to answer.
const MAX_WAIT_MS: f64 = 120_000.0;

struct Downlink {
    link: Link<(ClientId, ServerFrame)>,
    now_ms: u64,
    refusal: Option<Closed>,
    is_slowed: bool,
}

impl Output for Downlink {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        for frame in split_frames(frames).flatten() {
            for event in &frame.events {
                if let Some(Kind::Pace(pace)) = &event.kind {
                    self.is_slowed = pace.per_mille < 1000;
                }
            }
            self.link.send(self.now_ms, (client, frame));
        }
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        self.refusal = closed.filter(|closed| closed.reason() == proto::closed::Reason::Refused);
    }
}

struct Playback<'a> {
    name: &'a str,
    scene: Scene,
    session: Session,
    client: ClientId,
    /// Each request has the trace's time when it was sent.
    up: Link<(ClientId, Request, f64)>,
    down: Downlink,
    /// Real time, which is also the scene's time, and the rate of the client's clock compared with it.
    now_ms: f64,
    clock_rate: f64,
    next_tick_ms: u64,
    /// The frame that was played last.
    frame: Frame,
    /// Where the character has been since the server last placed it, by real time.
    history: VecDeque<(f64, DVec3)>,
    outcome: Outcome,
}

pub(super) fn play(
    trace_scene: &TraceScene,
    name: &str,
    frames: &[Frame],
    network: Network,
    seed: u64,
) -> Result<Outcome, String> {
    let scene = Scene::new(trace_scene.settings.clone(), Arc::clone(&trace_scene.terrain))
        .map_err(|error| error.to_string())?;
    let mut rng = Rng::with_seed(seed);
    let mut session =
        Session::new("", Options { spread: rng.f64(), ..Options::new(Hello::default()) });
    session.keep_terrain(trace_scene.terrain.hash(), &trace_scene.terrain);
    let on_floor =
        |frame: &Frame| frame.on_floor.unwrap_or_else(|| stands(trace_scene, frame.position));
    // The server starts a unit on the ground, and an engine may start one in the air.
    let mut rest = &frames[frames.iter().position(on_floor).unwrap_or(0)..];
    let Some(&frame) = rest.first() else { return Ok(Outcome::default()) };
    let mut playback = Playback {
        name,
        scene,
        session,
        client: ClientId(0),
        up: Link::new(network, rng.u64(..)),
        down: Downlink {
            link: Link::new(network, rng.u64(..)),
            now_ms: 0,
            refusal: None,
            is_slowed: false,
        },
        now_ms: rng.f64() * 50.0,
        clock_rate: 1.0 + CLOCK_ERROR * (rng.f64() * 2.0 - 1.0),
        next_tick_ms: 1,
        frame,
        history: VecDeque::new(),
        outcome: Outcome { traces: 1, ..Outcome::default() },
    };
    playback.wait_for_place(0)?;
    while let [_, frame, ..] = rest {
        rest = &rest[1..];
        if playback.step(*frame, on_floor(frame)) {
            continue;
        }
        loop {
            let from = rest[0].time + SKIP;
            let Some(index) = rest.iter().position(|frame| frame.time >= from && on_floor(frame))
            else {
                return Ok(playback.outcome);
            };
            rest = &rest[index..];
            if playback.move_to(rest[0])? {
                break;
            }
        }
    }
    playback.finish(on_floor(&playback.frame));
    Ok(playback.outcome)
}

/// Whether an engine would say that the character is on the floor. It is for a trace with no `on_floor` value.
fn stands(TraceScene { settings, terrain }: &TraceScene, feet: DVec3) -> bool {
    let Some(body) = &settings.body else {
        let step =
            if terrain.is_flat() { 0.02 } else { f64::from(terrain.body().max_step_cm) / 100.0 };
        return feet.y - terrain.on_ground(feet).y <= step;
    };
    let footing = Level { terrain, two_sided: settings.two_sided }
        .footing(feet, &Capsule::new(body, body.radius));
    matches!(footing, Footing::Floor { y, is_firm } if !is_firm || feet.y - y < 0.05)
}

impl Playback<'_> {
    fn client_ms(&self) -> u64 {
        (self.now_ms * self.clock_rate) as u64
    }

    /// Plays a frame. Returns false if the character is not at the trace's position afterwards, as after a correction.
    fn step(&mut self, frame: Frame, on_floor: bool) -> bool {
        let delta_ms = (frame.time - self.frame.time) * 1000.0;
        self.wait(delta_ms / self.clock_rate);
        self.frame = frame;
        let (now_ms, character) = (self.client_ms(), Character::new(frame.position, on_floor));
        if self.session.hero().is_none_or(|hero| hero.sync(&character, delta_ms, now_ms).is_some())
        {
            return false;
        }
        self.outcome.seconds += delta_ms / 1000.0;
        self.outcome.slowed_seconds += if self.down.is_slowed { delta_ms / 1000.0 } else { 0.0 };
        self.send();
        self.compare();
        true
    }

    fn finish(&mut self, on_floor: bool) {
        let (seconds, end_ms) = (self.outcome.seconds, self.now_ms + LINGER_MS);
        while on_floor
            && self.now_ms < end_ms
            && self
                .step(Frame { time: self.frame.time + IDLE_FRAME_MS / 1000.0, ..self.frame }, true)
        {
        }
        self.outcome.seconds = seconds;
        // With no more polls, nothing more is sent.
        while self.up.next_ms().is_some() {
            self.tick();
        }
    }

    /// Teleports the character to a frame's position, and returns whether it could be put there.
    fn move_to(&mut self, frame: Frame) -> Result<bool, String> {
        self.frame = frame;
        let Some(welcome) = self.session.welcome() else { return Ok(false) };
        let (hero, epoch) = (
            crate::scene::UnitId(welcome.unit),
            self.session.hero().map_or(0, |hero| hero.epoch()),
        );
        let teleport = Teleport { position: Some(frame.position.into()) };
        let is_moved = self.scene.try_execute(&Command::on(hero.0, teleport)).is_ok();
        Ok(is_moved && self.wait_for_place(epoch)?.distance(frame.position) < 0.5)
    }

    /// Waits until the SDK has put the character where the server did, in an epoch after this one.
    fn wait_for_place(&mut self, epoch: u32) -> Result<DVec3, String> {
        let (character, end_ms) =
            (Character::new(self.frame.position, true), self.now_ms + MAX_WAIT_MS);
        self.history.clear();
        while self.now_ms < end_ms && self.session.status() != Status::Ended {
            self.wait(IDLE_FRAME_MS);
            self.send();
            if let Some(refusal) = &self.down.refusal {
                return Err(format!(
                    "cannot start in the scene {:?}: {}; check --scene, and that y is up",
                    self.scene.settings().name,
                    refusal.detail
                ));
            }
            let now_ms = self.client_ms();
            if let Some(hero) =
                self.session.hero().filter(|hero| hero.epoch() > epoch && hero.is_free(now_ms))
            {
                return Ok(hero.sync(&character, 0.0, now_ms).unwrap_or(character.position));
            }
        }
        Err(format!(
            "could not be played beyond t = {}: the server did not answer",
            self.frame.time
        ))
    }

    /// Lets real time pass for the server and the client.
    fn wait(&mut self, span_ms: f64) {
        let end_ms = self.now_ms + span_ms;
        loop {
            self.now_ms = end_ms.min(self.now_ms + 5.0 * IDLE_FRAME_MS);
            while self.next_tick_ms as f64 <= self.now_ms {
                self.tick();
            }
            while let Some((client, frame)) = self.down.link.receive(self.now_ms as u64) {
                if client == self.client {
                    self.session.handle_frame(&frame, self.client_ms());
                }
            }
            if self.now_ms >= end_ms {
                return;
            }
            self.send();
        }
    }

    fn send(&mut self) {
        while let Some(action) = self.session.poll(self.client_ms()) {
            match action {
                Action::Send(request) => {
                    self.outcome.requests += u64::from(matches!(request, Request::Trail(_)));
                    self.up
                        .send(self.now_ms.ceil() as u64, (self.client, request, self.frame.time));
                }
                Action::Connect(_) | Action::Disconnect => self.client.0 += 1,
            }
        }
    }

    fn tick(&mut self) {
        let now_ms = self.next_tick_ms;
        self.next_tick_ms += 1000 / u64::from(self.scene.settings().tick_rate);
        self.scene.advance(now_ms);
        self.note_corrections(0, self.frame.time);
        while let Some((client, request, time)) = self.up.receive(now_ms) {
            let input = match request {
                Request::Hello(hello) => {
                    let guest = Login::guest("").at(self.frame.position);
                    let login = hello
                        .resume
                        .try_into()
                        .map_or(guest, |token| Login::resume(ResumeToken(token)));
                    Input::Join(login, ResumeToken([client.0 as u8; 20]))
                }
                request => Input::Request(request),
            };
            let earlier = self.scene.occurrences().len();
            self.scene.apply(client, input);
            self.note_corrections(earlier, time);
        }
        self.down.now_ms = now_ms;
        self.scene.publish(&mut self.down);
    }

    fn note_corrections(&mut self, earlier: usize, time: f64) {
        for occurrence in &self.scene.occurrences()[earlier..] {
            if let Occurrence::Violation { reason, detail, .. } = occurrence {
                let (trace, reason) = (self.name.into(), proto::label(reason.as_str_name()));
                self.outcome.corrections.push(Corrected {
                    trace,
                    time,
                    reason,
                    detail: detail.clone(),
                });
            }
        }
    }

    /// Measures the drawing error. A client gets the same motions for its own unit as other clients do, so its view can
    /// be used as an observer's.
    fn compare(&mut self) {
        self.history.push_back((self.now_ms, self.frame.position));
        while self.history.get(1).is_some_and(|(time_ms, _)| *time_ms < self.now_ms - HISTORY_MS) {
            self.history.pop_front();
        }
        let render_ms = self.session.render_ms(self.client_ms());
        let next = self.history.partition_point(|(time_ms, _)| *time_ms < render_ms);
        let hero =
            self.session.welcome().and_then(|welcome| self.session.view().unit(welcome.unit));
        if let (Some(before), Some(after), Some(hero)) =
            (self.history.get(next.wrapping_sub(1)), self.history.get(next), hero)
        {
            let truth = before.1.lerp(after.1, (render_ms - before.0) / (after.0 - before.0));
            let drawn = hero.position(render_ms);
            self.outcome.across.note(ground_distance(drawn, truth));
            self.outcome.height.note((drawn.y - truth.y).abs());
        }
    }
}
