//! A scene, a clock, and clients that keep everything that they hear.

use std::sync::Arc;

use waystride::client::{View, split_frames};
use waystride::glam::DVec3;
use waystride::grid::Grid;
use waystride::proto::client_frame::Request;
use waystride::proto::control::{Command, Event, Outcome, Profile, Spawn};
use waystride::proto::jump::Phase;
use waystride::proto::scene_event::Kind;
use waystride::proto::unit_control::Mode;
use waystride::proto::{
    Closed, Correction, Jump, Leap, Move, Steer, Stop, UnitControl, UnitMotion, Welcome,
    correction, pack_route,
};
use waystride::scene::{
    ClientId, Input, Login, Occurrence, Output, ResumeToken, Scene, Settings, UnitId,
};
use waystride::terrain::{Surface, Terrain};

pub fn at(x: f64, z: f64) -> DVec3 {
    DVec3::new(x, 0.0, z)
}

#[track_caller]
pub fn assert_near(got: DVec3, expected: DVec3, metres: f64) {
    assert!(got.distance(expected) <= metres, "{got} is not within {metres} m of {expected}");
}

pub fn field(side: u32) -> Terrain {
    Terrain::open(Grid::new(side, side, 1.0).unwrap())
}

/// A square of one-metre cells, with the surface that `paint` gives each column and row.
pub fn painted(side: u32, paint: impl Fn(u32, u32) -> Surface) -> Terrain {
    let cells = (0..side * side).map(|id| paint(id % side, id / side)).collect();
    Terrain::new(Grid::new(side, side, 1.0).unwrap(), cells).unwrap()
}

pub fn when(condition: bool, surface: Surface) -> Surface {
    if condition { surface } else { Surface::DRY }
}

/// Settings under which everyone runs at 6 m/s.
pub fn no_sprint() -> Settings {
    let mut settings = Settings::new("test");
    settings.rules.sprint_distance = 1e9;
    settings
}

#[derive(Default)]
pub struct Client {
    pub welcome: Welcome,
    pub epoch: u32,
    pub view: View,
    pub events: Vec<Kind>,
    pub bytes: Vec<u8>,
    pub closed: Option<Option<Closed>>,
    sent_in_tick: bool,
}

impl Client {
    pub fn corrections(&self) -> Vec<&Correction> {
        self.events
            .iter()
            .filter_map(|event| if let Kind::Correction(it) = event { Some(it) } else { None })
            .collect()
    }

    pub fn reasons(&self) -> Vec<correction::Reason> {
        self.corrections().iter().map(|correction| correction.reason()).collect()
    }

    pub fn controls(&self, unit: UnitId) -> Vec<&UnitControl> {
        let controls = self
            .events
            .iter()
            .filter_map(|event| if let Kind::Control(it) = event { Some(it) } else { None });
        controls.filter(|control| control.unit == unit.0).collect()
    }

    pub fn modes(&self, unit: UnitId) -> Vec<Mode> {
        self.controls(unit).iter().map(|control| control.mode()).collect()
    }

    /// Every motion of a unit, those in Enters too.
    pub fn motions(&self, unit: UnitId) -> Vec<&UnitMotion> {
        let motions = self.events.iter().filter_map(|event| match event {
            Kind::Motion(motion) => Some(motion),
            Kind::Enter(enter) => enter.motion.as_ref(),
            _ => None,
        });
        motions.filter(|motion| motion.unit == unit.0).collect()
    }

    /// How many times a unit has entered and left.
    pub fn visits(&self, unit: UnitId) -> (usize, usize) {
        let count =
            |is: &dyn Fn(&Kind) -> bool| self.events.iter().filter(|event| is(event)).count();
        (
            count(
                &|event| matches!(event, Kind::Enter(it) if it.motion.as_ref().unwrap().unit == unit.0),
            ),
            count(&|event| matches!(event, Kind::Leave(it) if it.unit == unit.0)),
        )
    }
}

struct Wires<'a>(&'a mut [Client]);

impl Output for Wires<'_> {
    fn send(&mut self, id: ClientId, frames: &[u8]) {
        let client = &mut self.0[id.0 as usize];
        assert!(client.closed.is_none(), "a frame after the close");
        assert!(!std::mem::replace(&mut client.sent_in_tick, true), "two writes in a tick");
        client.bytes.extend(frames);
        for frame in split_frames(frames).map(Result::unwrap) {
            assert!(!frame.events.is_empty(), "an empty frame");
            client.view.apply(&frame).unwrap();
            for event in frame.events.into_iter().map(|event| event.kind.unwrap()) {
                assert_eq!(
                    client.events.is_empty(),
                    matches!(event, Kind::Welcome(_)),
                    "Welcome comes first"
                );
                match &event {
                    Kind::Welcome(it) => (client.epoch, client.welcome) = (it.epoch, it.clone()),
                    Kind::Correction(it) if it.unit == client.welcome.unit => {
                        client.epoch = it.epoch
                    }
                    Kind::Control(it) if it.unit == client.welcome.unit => client.epoch = it.epoch,
                    _ => {}
                }
                client.events.push(event);
            }
        }
    }

    fn close(&mut self, id: ClientId, closed: Option<Closed>) {
        assert!(self.0[id.0 as usize].closed.replace(closed).is_none(), "closed twice");
    }
}

/// Tests read these as the game's events.
fn is_routine(occurrence: &Occurrence) -> bool {
    use Occurrence::*;
    matches!(
        occurrence,
        Joined(..)
            | Left(..)
            | Disconnected(_)
            | Reconnected(_)
            | Started(_)
            | Stopped(_)
            | ZoneCrossed { .. }
    )
}

pub struct World {
    pub scene: Scene,
    pub now_ms: u64,
    pub clients: Vec<Client>,
    pub occurrences: Vec<Occurrence>,
    inputs: Vec<(ClientId, Input)>,
}

impl World {
    pub fn new(settings: Settings, terrain: Terrain) -> Self {
        let scene = Scene::new(settings, Arc::new(terrain)).unwrap();
        Self { scene, now_ms: 0, clients: Vec::new(), occurrences: Vec::new(), inputs: Vec::new() }
    }

    pub fn plain() -> Self {
        Self::new(no_sprint(), field(5000))
    }

    /// One tick: the inputs that are waiting, and then whatever game logic does.
    pub fn tick_with<T>(&mut self, logic: impl FnOnce(&mut Scene) -> T) -> T {
        self.now_ms += u64::from(1000 / self.scene.settings().tick_rate);
        self.scene.advance(self.now_ms);
        self.inputs.drain(..).for_each(|(client, input)| self.scene.apply(client, input));
        let outcome = logic(&mut self.scene);
        self.clients.iter_mut().for_each(|client| client.sent_in_tick = false);
        self.scene.publish(&mut Wires(&mut self.clients));
        self.occurrences
            .extend(self.scene.occurrences().iter().filter(|it| !is_routine(it)).cloned());
        outcome
    }

    pub fn tick(&mut self) {
        self.tick_with(|_| ());
    }

    pub fn run(&mut self, span_ms: u64) {
        let end_ms = self.now_ms + span_ms;
        while self.now_ms < end_ms {
            self.tick();
        }
    }

    pub fn input(&mut self, client: usize, input: Input) {
        self.inputs.push((ClientId(client as u64), input));
    }

    pub fn send(&mut self, client: usize, request: Request) {
        self.input(client, Input::Request(request));
    }

    /// Queues a login for the next tick.
    pub fn connect(&mut self, login: Login) -> usize {
        let client = self.clients.len();
        self.clients.push(Client::default());
        let mut token = [0; 20];
        token[..8].copy_from_slice(&(client as u64).to_le_bytes());
        self.input(client, Input::Join(login, ResumeToken(token)));
        client
    }

    pub fn guest(&mut self, position: DVec3) -> usize {
        self.connect(Login::guest("").at(position))
    }

    pub fn join(&mut self, position: DVec3) -> usize {
        let client = self.guest(position);
        self.tick();
        client
    }

    pub fn resume(&mut self, old: usize) -> usize {
        let client = self.connect(Login::resume(ResumeToken(
            self.clients[old].welcome.resume[..].try_into().unwrap(),
        )));
        self.tick();
        client
    }

    pub fn hero(&self, client: usize) -> UnitId {
        UnitId(self.clients[client].welcome.unit)
    }

    /// Where the server has a client's hero.
    pub fn place(&self, client: usize) -> DVec3 {
        self.scene.position(self.hero(client)).unwrap()
    }

    /// Where a client sees a unit.
    pub fn seen(&self, client: usize, unit: UnitId) -> Option<DVec3> {
        self.clients[client].view.unit(unit.0).map(|unit| unit.position(self.now_ms as f64))
    }

    pub fn a_move(&self, client: usize, route: &[DVec3]) -> Move {
        let (unit, epoch) = (self.hero(client).0, self.clients[client].epoch);
        Move { unit, epoch, route: pack_route(route.iter().copied()).collect(), ..Move::default() }
    }

    pub fn a_stop(&self, client: usize, position: DVec3) -> Stop {
        Stop {
            unit: self.hero(client).0,
            epoch: self.clients[client].epoch,
            position: Some(position.into()),
            ..Stop::default()
        }
    }

    pub fn a_jump(&self, client: usize, phase: Phase, route: &[DVec3]) -> Jump {
        let Move { unit, epoch, route, .. } = self.a_move(client, route);
        Jump {
            unit,
            epoch,
            phase: phase.into(),
            route,
            rotation: 0,
            leap: Some(Leap { style: 7, ..Leap::default() }),
        }
    }

    pub fn jump(&mut self, client: usize, phase: Phase, route: &[DVec3]) {
        self.send(client, Request::Jump(self.a_jump(client, phase, route)));
    }

    pub fn steer(&mut self, client: usize, position: DVec3, heading: u32, hold_ms: u32) {
        let Stop { unit, epoch, position, .. } = self.a_stop(client, position);
        self.send(client, Request::Steer(Steer { unit, epoch, position, heading, hold_ms }));
    }

    pub fn go(&mut self, client: usize, route: &[DVec3]) {
        self.send(client, Request::Move(self.a_move(client, route)));
    }

    pub fn stop(&mut self, client: usize, position: DVec3) {
        self.send(client, Request::Stop(self.a_stop(client, position)));
    }
}

impl World {
    /// Runs a command in the next tick.
    pub fn try_order(&mut self, command: Command) -> Outcome {
        self.tick_with(|scene| scene.execute(&command))
    }

    #[track_caller]
    pub fn order(&mut self, command: Command) -> Outcome {
        let outcome = self.try_order(command);
        assert_eq!(outcome.failure, None);
        outcome
    }

    /// Spawns a unit whose kind and key are one word.
    pub fn npc(&mut self, key: &str, position: DVec3) -> UnitId {
        let spawn = Spawn {
            profile: Some(Profile::new(key, key)),
            position: Some(position.into()),
            ..Spawn::default()
        };
        UnitId(self.order(Command::new(spawn)).unit)
    }

    pub fn login(&mut self, key: &str, position: DVec3) -> usize {
        let client = self.connect(Login::player(key, key).at(position));
        self.tick();
        client
    }

    /// The events since the last call, as each one's kind and key.
    pub fn news(&mut self) -> Vec<String> {
        self.scene.keep_events();
        let words = |event: Event| {
            format!("{:?} {} {}", event.kind(), event.key, event.zone).trim().to_owned()
        };
        self.scene.take_events().into_iter().map(words).collect()
    }
}
