//! A scene of boxes, and a client whose character goes where a test says.

use std::path::Path;
use std::sync::Arc;

use waystride::bots::{Link, Network};
use waystride::client::{Character, Pilot, View, split_frames};
use waystride::glam::DVec3;
use waystride::map::{Map, Options};
use waystride::motion::CharacterBody;
use waystride::proto::client_frame::Request;
use waystride::proto::control::command::Action;
use waystride::proto::control::{Command, Event, event};
use waystride::proto::correction::Reason;
use waystride::proto::scene_event::Kind;
use waystride::proto::{Closed, Correction, ServerFrame, Trail, UnitMotion};
use waystride::scene::{
    ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene, Settings, UnitId,
};
use waystride::terrain::Terrain;

pub const FRAME_MS: u64 = 10;

pub fn p(x: f64, y: f64, z: f64) -> DVec3 {
    DVec3::new(x, y, z)
}

/// A box from one x and y to another, and from z = 0 to 10.
pub fn slab(x: [f64; 2], y: [f64; 2]) -> String {
    solid(x, y, [0.0, 10.0], 0.0)
}

/// A box whose far end along x is higher by `rise`.
pub fn solid(x: [f64; 2], y: [f64; 2], z: [f64; 2], rise: f64) -> String {
    shape(|[i, j, k]| p(x[i], y[j] + rise * i as f64, z[k]))
}

/// A box with any corners, which are numbered 0 or 1 along x, y and z.
pub fn shape(corner: impl Fn([usize; 3]) -> DVec3) -> String {
    let faces =
        [[2, 3, 7, 6], [0, 4, 5, 1], [0, 1, 3, 2], [4, 6, 7, 5], [0, 2, 6, 4], [1, 5, 7, 3]];
    let corners = (0..8)
        .map(|n| corner([n >> 2, n >> 1 & 1, n & 1]))
        .map(|it| format!("v {} {} {}\n", it.x, it.y, it.z));
    let faces = faces.map(|[a, b, c, d]| format!("f {} {} {} {}\n", a - 8, b - 8, c - 8, d - 8));
    corners.chain(faces).collect()
}

/// One face from one x and y to another, and from z = 0 to 10. If it goes towards higher x, its front is underneath.
pub fn face([x1, y1, x2, y2]: [f64; 4]) -> String {
    format!("v {x1} {y1} 0\nv {x2} {y2} 0\nv {x2} {y2} 10\nv {x1} {y1} 10\nf -4 -3 -2 -1\n")
}

pub fn ground() -> String {
    slab([0.0, 80.0], [-1.0, 0.0])
}

pub fn level(parts: &[String]) -> Terrain {
    let mut options = Options::default();
    options.keep_triangles = true;
    Map::decode(parts.concat().into(), Path::new("level.obj"), &options).unwrap().terrain
}

/// With the default body, and no sprint.
pub fn settings() -> Settings {
    let mut settings = crate::world::no_sprint();
    settings.body = Some(CharacterBody::default());
    settings
}

struct Down(Link<ServerFrame>, u64);

impl Output for Down {
    fn send(&mut self, _: ClientId, frames: &[u8]) {
        split_frames(frames).for_each(|frame| self.0.send(self.1, frame.unwrap()));
    }

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

pub struct Rig {
    pub scene: Scene,
    pub now_ms: u64,
    pub client: ClientId,
    pub hero: UnitId,
    pub character: Character,
    pub view: View,
    pub heard: Vec<Kind>,
    pub violations: Vec<(Reason, String)>,
    pub sent: Vec<Trail>,
    /// Changes each trail on its way.
    pub tamper: Box<dyn FnMut(&mut Trail)>,
    /// Nothing gets to the server or from it before these times.
    pub up_stall_ms: u64,
    pub down_stall_ms: u64,
    pilot: Option<Pilot>,
    events: Vec<Event>,
    up: Link<Request>,
    down: Down,
}

impl Rig {
    pub fn on(parts: &[String], start: DVec3) -> Self {
        Self::new(settings(), level(parts), start)
    }

    pub fn new(settings: Settings, terrain: Terrain, start: DVec3) -> Self {
        let mut scene = Scene::new(settings, Arc::new(terrain)).unwrap();
        scene.keep_events();
        let mut rig = Self {
            scene,
            now_ms: 1000,
            client: ClientId(0),
            hero: UnitId(0),
            character: Character::new(start, true),
            view: View::default(),
            heard: Vec::new(),
            violations: Vec::new(),
            sent: Vec::new(),
            tamper: Box::new(|_| ()),
            up_stall_ms: 0,
            down_stall_ms: 0,
            pilot: None,
            events: Vec::new(),
            up: Link::new(Network::LAN, 1),
            down: Down(Link::new(Network::LAN, 2), 0),
        };
        rig.scene.advance(1000);
        rig.log_in(Login::player("ada", "").at(start));
        rig
    }

    pub fn log_in(&mut self, login: Login) {
        self.client.0 += 1;
        self.scene.apply(self.client, Input::Join(login, ResumeToken([self.client.0 as u8; 20])));
        self.hero = self.scene.hero_of(self.client).unwrap();
        self.end_tick();
        self.stand(0.1);
    }

    pub fn resume(&mut self) {
        self.log_in(Login::resume(ResumeToken([self.client.0 as u8; 20])));
    }

    pub fn pilot(&mut self) -> &mut Pilot {
        self.pilot.as_mut().unwrap()
    }

    pub fn position(&self) -> DVec3 {
        self.character.position
    }

    pub fn shown(&self) -> DVec3 {
        self.scene.position(self.hero).unwrap()
    }

    fn end_tick(&mut self) {
        self.down.1 = self.now_ms;
        self.scene.publish(&mut self.down);
        for occurrence in self.scene.occurrences() {
            if let Occurrence::Violation { reason, detail, .. } = occurrence {
                self.violations.push((*reason, detail.clone()));
            }
        }
        self.events.extend(self.scene.take_events());
    }

    /// Does something within the next tick, while the client's game is paused.
    pub fn in_tick<T>(&mut self, logic: impl FnOnce(&mut Scene) -> T) -> T {
        self.now_ms = (self.now_ms + 1).next_multiple_of(50);
        self.begin_tick();
        let outcome = logic(&mut self.scene);
        self.end_tick();
        outcome
    }

    #[track_caller]
    pub fn order(&mut self, action: impl Into<Action>) {
        let command = Command::on(self.hero.0, action);
        self.in_tick(|scene| scene.try_execute(&command)).unwrap();
    }

    pub fn send(&mut self, request: Request) {
        self.up.send(self.now_ms, request);
    }

    fn begin_tick(&mut self) {
        self.scene.advance(self.now_ms);
        while let Some(request) =
            self.up.receive(if self.now_ms < self.up_stall_ms { 0 } else { self.now_ms })
        {
            self.scene.apply(self.client, Input::Request(request));
        }
    }

    /// One frame's time passes, with no step of the game.
    pub fn pass(&mut self) {
        self.now_ms += FRAME_MS;
        if self.now_ms.is_multiple_of(50) {
            self.begin_tick();
            self.end_tick();
        }
        while let Some(frame) =
            self.down.0.receive(if self.now_ms < self.down_stall_ms { 0 } else { self.now_ms })
        {
            if let Some(Kind::Welcome(welcome)) = &frame.events[0].kind {
                self.pilot =
                    Some(Pilot::new(welcome, Arc::new(self.scene.terrain().bare()), self.now_ms));
            }
            self.pilot.as_mut().unwrap().handle_frame(&frame, self.now_ms);
            self.view.blend(&frame, self.now_ms as f64 - 100.0).unwrap();
            self.heard.extend(frame.events.into_iter().filter_map(|event| event.kind));
        }
    }

    /// Plays a frame, and returns whether the character stayed where it was put.
    pub fn frame(&mut self, position: DVec3, on_floor: bool) -> bool {
        self.pass();
        (self.character.position, self.character.on_floor) = (position, on_floor);
        let pilot = self.pilot.as_mut().unwrap();
        let placed = pilot.sync(&self.character, FRAME_MS as f64, self.now_ms);
        while let Some(request) = pilot.poll(self.now_ms) {
            let Request::Trail(mut trail) = request else {
                panic!("a synced pilot sent {request:?}")
            };
            (self.tamper)(&mut trail);
            self.sent.push(trail.clone());
            self.up.send(self.now_ms, Request::Trail(trail));
        }
        if let Some(position) = placed {
            (self.character.position, self.character.on_floor) = (position, true);
        }
        placed.is_none()
    }

    /// Goes for some seconds by an offset from here that is a function of time, unless it is put elsewhere.
    pub fn play(&mut self, seconds: f64, on_floor: bool, offset: impl Fn(f64) -> DVec3) -> bool {
        let (start, frames) =
            (self.position(), (seconds * 1000.0 / FRAME_MS as f64).round() as u64);
        (1..=frames).all(|frame| {
            self.frame(start + offset(seconds * frame as f64 / frames as f64), on_floor)
        })
    }

    /// Goes straight to a position, at 6 m/s over the ground.
    pub fn run_to(&mut self, to: DVec3) -> bool {
        let way = to - self.position();
        let seconds = (way.with_y(0.0).length() / 6.0 * 100.0).ceil() / 100.0;
        self.play(seconds, true, |time| way * time / seconds)
    }

    /// Flies with a velocity under the default gravity until it comes down at a y.
    pub fn leap(&mut self, velocity: DVec3, to_y: f64) -> bool {
        let seconds =
            (velocity.y + (velocity.y.powi(2) + 40.0 * (self.position().y - to_y)).sqrt()) / 20.0;
        self.arc(velocity, seconds) && self.frame(self.position().with_y(to_y), true)
    }

    pub fn arc(&mut self, velocity: DVec3, seconds: f64) -> bool {
        self.play(seconds, false, |time| velocity * time - DVec3::Y * 10.0 * time * time)
    }

    /// Stays where it is, or wherever it is put.
    pub fn stand(&mut self, seconds: f64) {
        for _ in 0..(seconds * 1000.0) as u64 / FRAME_MS {
            self.frame(self.position(), true);
        }
    }

    pub fn corrections(&self) -> Vec<&Correction> {
        self.heard
            .iter()
            .filter_map(|event| if let Kind::Correction(it) = event { Some(it) } else { None })
            .collect()
    }

    pub fn motions(&self) -> Vec<&UnitMotion> {
        let motions = self
            .heard
            .iter()
            .filter_map(|event| if let Kind::Motion(it) = event { Some(it) } else { None });
        motions.filter(|motion| motion.unit == self.hero.0).collect()
    }

    pub fn events(&self, kind: event::Kind) -> Vec<&Event> {
        self.events.iter().filter(|event| event.kind() == kind).collect()
    }

    /// Checks that the server has taken everything so far, with no correction.
    #[track_caller]
    pub fn assert_accepted(&mut self) {
        self.stand(0.6);
        assert_eq!((&self.violations[..], self.corrections()), (&[][..], vec![]));
        crate::world::assert_near(self.shown(), self.position(), 0.02);
    }

    /// Checks that there has been one violation, and that the character is back where the server has it.
    #[track_caller]
    pub fn assert_corrected(&mut self, reason: Reason, words: &str) {
        self.stand(1.5);
        assert!(
            matches!(&self.violations[..], [(its, detail)] if *its == reason && detail.contains(words)),
            "{:?}",
            self.violations
        );
        assert_eq!(self.corrections().len(), 1);
        crate::world::assert_near(self.shown(), self.position(), 0.02);
    }
}
