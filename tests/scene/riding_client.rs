//! The SDK draws a rider on its mount, when the client predicts that mount.

use std::collections::VecDeque;

use waystride::client::{Action, Character, Options, Session, split_frames};
use waystride::glam::{DVec2, DVec3};
use waystride::proto::Hello;
use waystride::proto::client_frame::Request;
use waystride::proto::control::{Command, Halt, Ride, SetControl};

use crate::world::{World, assert_near, at, field, no_sprint};

const TICK_MS: u64 = 50;
/// How many ticks a request takes to reach the scene.
const LAG_TICKS: usize = 3;

/// A session that plays in a scene where everyone runs at 8 m/s.
struct Game {
    world: World,
    session: Session,
    hero: u32,
    bytes_read: usize,
    in_transit: VecDeque<Vec<Request>>,
}

impl Game {
    fn new() -> Self {
        let mut settings = no_sprint();
        settings.rules.run_speed = 8.0;
        let mut world = World::new(settings, field(200));
        let client = world.login("ada", at(50.0, 50.0));
        let mut session = Session::new("test", Options::new(Hello::default()));
        session.keep_terrain(&world.clients[client].welcome.terrain_hash, world.scene.terrain());
        while session.poll(0).is_some() {}
        let (hero, in_transit) = (world.hero(client).0, vec![Vec::new(); LAG_TICKS].into());
        let mut game = Self { world, session, hero, bytes_read: 0, in_transit };
        game.run(1);
        game
    }

    fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            let mut requests = Vec::new();
            while let Some(Action::Send(request)) = self.session.poll(self.world.now_ms) {
                if !matches!(request, Request::Ping(_)) {
                    requests.push(request);
                }
            }
            self.in_transit.push_back(requests);
            for request in self.in_transit.pop_front().unwrap() {
                self.world.send(0, request);
            }
            self.world.tick();
            let bytes = &self.world.clients[0].bytes;
            for frame in split_frames(&bytes[self.bytes_read..]) {
                self.session.handle_frame(&frame.unwrap(), self.world.now_ms);
            }
            self.bytes_read = bytes.len();
        }
    }

    fn add_horse(&mut self) -> u32 {
        let horse = self.world.npc("horse", at(50.0, 50.0)).0;
        let control = SetControl { hero: Some(self.hero.into()), ..SetControl::default() };
        self.world.order(Command::on(horse, control));
        horse
    }

    fn ride(&mut self, rider: u32, mount: u32) {
        self.world.order(Command::on(rider, Ride { mount: Some(mount.into()), seat: 0 }));
        self.run(1);
    }

    fn drawn(&mut self, unit: u32) -> (DVec3, u32) {
        let now_ms = self.world.now_ms;
        (self.session.position(unit, now_ms).unwrap(), self.session.rotation(unit, now_ms).unwrap())
    }

    /// Moves a mount 8 m along x and then 8 m along z, and checks its riders on every tick.
    fn drive(&mut self, mount: u32, riders: &[u32], by_trails: bool) {
        let mut position = at(50.0, 50.0);
        for tick in 0..=40 {
            let now_ms = self.world.now_ms;
            let direction = if tick < 20 { DVec2::X } else { DVec2::Y };
            let pilot = self.session.pilot(mount).unwrap();
            if by_trails {
                pilot.sync(&Character::new(position, true), TICK_MS as f64, now_ms);
            } else {
                pilot.stick(Some(direction), now_ms);
            }
            let expected = self.drawn(mount);
            assert_near(expected.0, position, 0.02);
            for &rider in riders {
                assert_eq!(self.drawn(rider), expected, "tick {tick}");
                if let Some(pilot) = self.session.pilot(rider) {
                    assert_eq!((pilot.position(now_ms), pilot.rotation(now_ms)), expected);
                }
            }
            position += at(direction.x, direction.y) * 0.4;
            self.run(1);
        }
        assert!(self.world.clients[0].corrections().is_empty());
        // The view alone has the rider well behind, so the checks above need the prediction.
        let render_ms = self.session.render_ms(self.world.now_ms);
        let in_view = self.session.view().unit(riders[0]).unwrap().position(render_ms);
        assert!(in_view.distance(position) > 1.0, "{in_view}");
    }
}

#[test]
fn the_hero_and_a_passenger_are_drawn_on_the_horse_that_the_client_drives() {
    for by_trails in [false, true] {
        let mut game = Game::new();
        let (hero, horse) = (game.hero, game.add_horse());
        let other = game.world.login("bob", at(51.0, 50.0));
        let passenger = game.world.hero(other).0;
        game.ride(hero, horse);
        game.ride(passenger, horse);
        game.drive(horse, &[hero, passenger], by_trails);

        let (now_ms, on_horse) = (game.world.now_ms, game.drawn(horse).0);
        assert_eq!(game.session.pilots().next().unwrap().position(now_ms), on_horse);
        let character = Character::new(DVec3::ZERO, true);
        assert_eq!(game.session.hero().unwrap().sync(&character, 0.0, now_ms), Some(on_horse));
    }
}

#[test]
fn a_pet_is_drawn_on_the_hero_that_it_rides() {
    for by_trails in [false, true] {
        let mut game = Game::new();
        let (hero, pet) = (game.hero, game.add_horse());
        game.ride(pet, hero);
        game.drive(hero, &[pet], by_trails);
    }
}

#[test]
fn riders_that_dismount_stay_behind() {
    let mut game = Game::new();
    let (hero, horse) = (game.hero, game.add_horse());
    let passenger = game.world.npc("bob", at(51.0, 50.0)).0;
    for rider in [hero, passenger] {
        game.ride(rider, horse);
        game.world.order(Command::on(rider, Halt {}));
    }
    game.run(1);
    let now_ms = game.world.now_ms;
    game.session.pilot(horse).unwrap().go(&[at(58.0, 50.0)], now_ms);
    game.run(30);
    let drawn = [horse, hero, passenger].map(|unit| game.drawn(unit).0);
    assert_eq!(drawn, [at(58.0, 50.0), at(50.0, 50.0), at(50.0, 50.0)]);
}
