//! A scene that uses several threads.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use fastrand::Rng;
use waystride::client::{View, split_frames};
use waystride::glam::DVec3;
use waystride::proto::client_frame::Request;
use waystride::proto::control::*;
use waystride::proto::{Closed, Move, pack_route};
use waystride::scene::*;
use waystride::terrain::Surface;

use crate::combinations::script::spawn;
use crate::world::{at, painted, when};

const PLAYERS: u32 = 600;
const WOLVES: u32 = 100;

#[derive(Default)]
struct Sent {
    in_order: Vec<(ClientId, Vec<u8>)>,
    threads: HashSet<ThreadId>,
}

impl Output for Sent {
    fn send(&mut self, _: ClientId, _: &[u8]) {}

    fn send_all(&mut self, frames: &TickFrames) {
        self.in_order = frames.iter().map(|(client, bytes)| (client, bytes.into())).collect();
        let shared = Mutex::new((HashSet::new(), &mut self.threads));
        frames.in_parallel(|part| {
            let (all, threads) = &mut *shared.lock().unwrap();
            assert!(part.iter().all(|&(client, bytes)| all.insert((client, bytes.to_vec()))));
            threads.insert(std::thread::current().id());
        });
        assert!(shared.into_inner().unwrap().0 == self.in_order.iter().cloned().collect());
    }

    fn close(&mut self, _: ClientId, closed: Option<Closed>) {
        panic!("{closed:?}");
    }
}

/// Half of all places are in one crowd.
fn place(rng: &mut Rng) -> DVec3 {
    let side = if rng.bool() { 30 } else { 200 };
    at(f64::from(rng.u32(..side)) + 0.5, f64::from(rng.u32(..side)) + 0.5)
}

fn command(rng: &mut Rng) -> Command {
    let (hero, wolf) = (rng.u32(..PLAYERS).to_string(), format!("wolf {}", rng.u32(..WOLVES)));
    let (party, audience) = (format!("party {}", rng.u8(..40)), attribute::Audience::Party);
    match rng.u8(..12) {
        0 => Command::on(&*hero, SetVisibility { party: Some(party), ..SetVisibility::default() }),
        1 => Command::on(
            &*hero,
            SetVisibility { phases: Some(rng.u32(1..4)), ..SetVisibility::default() },
        ),
        2 => {
            let attributes = vec![Attribute::new("hp", [rng.u8(..)]).only_for(audience)];
            Command::on(&*hero, SetProfile { attributes, ..SetProfile::default() })
        }
        3 => Command::on(
            &*wolf,
            SetProfile { appearance: Some(vec![1; 3000]), ..SetProfile::default() },
        ),
        4 => Command::on(&*wolf, Teleport { position: Some(place(rng).into()) }),
        5 => {
            let cells = vec![GridCell { col: rng.i32(40..200), row: rng.i32(40..200) }];
            Command::new(SetObstacle { name: wolf, cells, y: None })
        }
        _ => Command::on(
            &*wolf,
            MoveTo { goal: Some(place(rng).into()), nearest: true, falling: false },
        ),
    }
}

#[test]
fn the_bytes_and_the_events_do_not_depend_on_the_number_of_threads() {
    let map =
        painted(200, |col, row| when(col % 40 == 39 && (row + col) % 90 > 5, Surface::BLOCKED));
    let mut used_threads = HashSet::new();
    for (seed, max_visible, byte_budget) in
        [(1, None, None), (2, Some(20), None), (3, Some(50), Some(3000))]
    {
        let (mut settings, mut rng) = (Settings::new("test"), Rng::with_seed(seed));
        (settings.max_visible, settings.byte_budget) = (max_visible, byte_budget);
        (settings.view_range, settings.path_steps, settings.validation) =
            (10.0, 40_000, Validation::Off);
        let mut scenes = [1, 2, 5].map(|threads| {
            settings.threads = threads;
            let mut scene = Scene::new(settings.clone(), Arc::new(map.bare())).unwrap();
            scene.keep_events();
            scene
        });
        let mut views: Vec<View> = (0..PLAYERS).map(|_| View::default()).collect();
        for tick in 1..=30 {
            let (mut inputs, mut commands) = (Vec::new(), Vec::new());
            for number in 0..PLAYERS {
                let client = ClientId(number.into());
                if tick == 1 {
                    let mut login = Login::player(number.to_string(), "").at(place(&mut rng));
                    login.compact = rng.bool();
                    inputs.push((
                        client,
                        Input::Join(login, ResumeToken([0; 20].map(|_| rng.u8(..)))),
                    ));
                } else if let Some(hero) = scenes[0].hero_of(client).filter(|_| rng.u8(..8) == 0) {
                    let route =
                        pack_route([scenes[0].position(hero).unwrap(), place(&mut rng)]).collect();
                    let request = Move { unit: hero.0, epoch: 1, route, ..Move::default() };
                    inputs.push((client, Input::Request(Request::Move(request))));
                }
            }
            for number in 0..WOLVES {
                let new = Command::new(spawn(&format!("wolf {number}"), place(&mut rng)));
                commands.push(if tick == 1 { new } else { command(&mut rng) });
            }
            let [one, two, five] = scenes.each_mut().map(|scene| {
                let mut sent = Sent::default();
                scene.set_write_quota((tick > 15).then_some(100));
                scene.advance(50 * tick);
                scene.apply_all(inputs.clone());
                let outcomes: Vec<_> = commands.iter().map(|it| scene.execute(it)).collect();
                scene.publish(&mut sent);
                used_threads.extend(sent.threads);
                (sent.in_order, outcomes, scene.take_events())
            });
            assert!(one == two && one == five, "seed {seed}, tick {tick}");
            for (client, frames) in one.0 {
                for frame in split_frames(&frames) {
                    views[client.0 as usize].apply(&frame.unwrap()).unwrap();
                }
            }
        }
        assert!(views.iter().map(|view| view.units().count()).sum::<usize>() > 5 * views.len());
    }
    assert!(used_threads.len() > 1);
}
