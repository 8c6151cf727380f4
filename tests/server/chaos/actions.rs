//! Random actions by clients, backends and operators, and random failures.

use std::time::Duration;

use waystride::glam::{DVec2, DVec3};
use waystride::proto::client_frame::Request;
use waystride::proto::closed::Reason;
use waystride::proto::control::{self as api, Batch, Command, Profile, Subscription, WatchRequest};
use waystride::proto::scene_event::Kind;
use waystride::proto::{GoTo, Goodbye, Hello, Move, PingRequest, Steer, Stop, pack_route};

use super::raw_client::{Client, position};
use super::{SIDE, World, save_config};
use crate::rig::link;
use crate::{hello, ticket};

const ACCOUNTS: usize = 14;

impl World {
    fn somewhere(&mut self) -> DVec3 {
        // Mostly in one half, to make a crowd.
        let side = if self.rng.u8(..4) == 0 { SIDE as f64 } else { 36.0 };
        DVec3::new(self.rng.f64(), 0.0, self.rng.f64()) * side
    }

    fn some_scene(&mut self) -> String {
        let names: Vec<&str> = ["east", "west", "nowhere"]
            .into_iter()
            .chain(self.instances.iter().map(String::as_str))
            .collect();
        self.rng.choice(names).unwrap().into()
    }

    pub(super) async fn act_randomly(&mut self, step: usize) {
        for client in 0..self.clients.len() {
            self.play(client);
        }
        self.log_in(step);
        for _ in 0..self.rng.u8(..3) {
            self.command();
        }
        let (control, scene) = (self.server.control(), self.some_scene());
        match self.rng.u16(..400) {
            0..6 if self.instances.len() < 3 => {
                self.instances.push(format!("raid {step}"));
                control.create_scene(&format!("raid {step}"), "east").await.unwrap();
            }
            6..10 if !self.instances.is_empty() => {
                let name = self.instances.swap_remove(self.rng.usize(..self.instances.len()));
                let (refuge, hook_state) =
                    (self.rng.bool().then_some("west"), self.hook_state.clone());
                tokio::spawn(async move {
                    control.destroy_scene(&name, refuge).await.unwrap();
                    hook_state.lock().unwrap().truth.remove(&name);
                });
            }
            10..13 => tokio::time::advance(Duration::from_millis(50 * self.rng.u64(2..80))).await,
            13..16 => _ = self.hook_state.lock().unwrap().doomed.insert(scene),
            16..18 => {
                save_config(
                    self.folder.path(),
                    &format!("max_lag = {}\ntolerance = {}", self.rng.u8(1..5), self.rng.u8(1..4)),
                );
                control.reload().await.unwrap();
            }
            18 => _ = control.subscribe(Subscription::default()).await.unwrap(),
            19..22 => {
                let watcher = control.watch(WatchRequest { scene, area: None }).await;
                tokio::spawn(async move { (crate::rig::wait(1000).await, watcher) });
            }
            _ => {}
        }
    }

    fn log_in(&mut self, step: usize) {
        let (scene, place) = (self.some_scene(), self.somewhere());
        let hello = match self.rng.u8(..20) {
            0 => Hello {
                scene,
                name: format!("guest {step}"),
                position: Some(place.into()),
                ..hello()
            },
            1..4 => {
                let (key, insists) =
                    (format!("player {}", self.rng.usize(..ACCOUNTS)), self.rng.bool());
                ticket(&key, |ticket| {
                    (ticket.name, ticket.scene, ticket.position) =
                        (Some(key.clone()), insists.then_some(scene), Some(place.into()))
                })
            }
            4..6 => match self.rng.choice(&self.tokens[self.tokens.len().saturating_sub(8)..]) {
                Some(token) => Hello { resume: token.clone(), ..hello() },
                None => return,
            },
            _ => return,
        };
        let mut client = Client::new(step, link(&self.server, 1 << 20), !hello.resume.is_empty());
        client.send(Request::Hello(hello));
        // Some clients disconnect before they get an answer.
        self.clients.extend((self.rng.u8(..8) > 0).then_some(client));
    }

    fn play(&mut self, index: usize) {
        let (goal, roll) = (self.somewhere(), self.rng.u16(..400));
        let client = &mut self.clients[index];
        let (unit, epoch) = (client.welcome.unit, client.welcome.epoch);
        let now_ms = self
            .hook_state
            .lock()
            .unwrap()
            .truth
            .get(&client.welcome.scene)
            .map_or(0, |truth| truth.0);
        let DVec2 { x, y: z } =
            client.known.get(&unit).map(|(motion, _)| position(motion, now_ms)).unwrap_or_default();
        let here = DVec3::new(x, 0.0, z);
        let position = Some(here.into());
        client.send(match roll {
            0..20 => Request::Move(Move {
                unit,
                epoch,
                route: pack_route([here, goal]).collect(),
                ..Move::default()
            }),
            20..30 => Request::GoTo(GoTo {
                unit,
                epoch,
                position,
                goal: Some(goal.into()),
                ..GoTo::default()
            }),
            30..36 => Request::Steer(Steer {
                unit,
                epoch,
                position,
                heading: self.rng.u32(..360),
                hold_ms: 900,
            }),
            36..40 => Request::Stop(Stop { unit, epoch, position, ..Stop::default() }),
            40..43 => {
                Request::Stop(Stop { unit, epoch, position: Some(goal.into()), ..Stop::default() })
            }
            43..50 => Request::Ping(PingRequest::default()),
            50 => Request::Goodbye(Goodbye {}),
            51..53 => return client.is_closed = true,
            53..55 => return client.stalled_steps = self.rng.u32(2..60),
            _ => return,
        });
    }

    fn command(&mut self) {
        let (scene, elsewhere, place) = (self.some_scene(), self.some_scene(), self.somewhere());
        let units = self
            .hook_state
            .lock()
            .unwrap()
            .truth
            .get(&scene)
            .map(|truth| truth.1.clone())
            .unwrap_or_default();
        let Some(unit) = self.rng.choice(&units) else { return };
        let (id, kind, at) =
            (unit.id, unit.profile.as_ref().unwrap().kind.as_str(), Some(place.into()));
        let spawn = |kind, key| {
            Command::new(api::Spawn {
                profile: Some(Profile::new(kind, key)),
                position: at,
                ..api::Spawn::default()
            })
        };
        let commands = match (self.rng.u8(..16), kind) {
            (0..2, _) => vec![Command::on(id, api::Teleport { position: at })],
            (2..4, _) => {
                vec![Command::on(id, api::KnockBack { from: at, distance: 6.0, speed: 20.0 })]
            }
            (4, _) => vec![Command::on(
                id,
                api::SetSpeed { multiplier: Some([0.0, 0.5, 1.0, 2.0][self.rng.usize(..4)]) },
            )],
            (5, _) => vec![Command::on(id, api::SetRooted { rooted: self.rng.u8(..3) == 0 })],
            (6, _) => vec![Command::on(id, api::MoveTo { goal: at, ..api::MoveTo::default() })],
            (7..11, "player") if elsewhere != scene => vec![Command::on(
                id,
                api::Transfer { scene: elsewhere, position: at, ..api::Transfer::default() },
            )],
            (11, "player") if self.rng.u8(..4) == 0 => vec![Command::on(id, api::Kick::default())],
            (12, "player") => vec![
                spawn("pet", "new"),
                Command::on("new", api::SetControl { hero: Some(id.into()), borrowed: false }),
                Command::on(
                    "new",
                    api::SetProfile { key: Some(String::new()), ..api::SetProfile::default() },
                ),
            ],
            (13, _) if units.len() < 40 => vec![spawn("crate", "")],
            (14.., "crate" | "pet") => vec![Command::on(id, api::Despawn {})],
            _ => return,
        };
        let control = self.server.control();
        tokio::spawn(async move {
            let Ok(answer) = control.execute(Batch { scene: scene.clone(), commands }).await else {
                return;
            };
            // The backend must remove a pet whose owner has just left.
            if let [spawned, given, _] = &answer.outcomes[..]
                && given.failure.is_some()
            {
                _ = control
                    .execute(Batch {
                        scene,
                        commands: vec![Command::on(spawned.unit, api::Despawn {})],
                    })
                    .await;
            }
        });
    }

    pub(super) fn listen(&mut self) {
        self.clients.retain(|client| !client.is_closed);
        for index in 0..self.clients.len() {
            let (before, (bytes, events)) =
                (self.clients[index].welcomes, self.clients[index].listen());
            self.received += bytes as u64;
            for event in events {
                match event {
                    Kind::Welcome(welcome) => {
                        self.tokens.push(welcome.resume);
                        let first =
                            if self.clients[index].is_resuming { "resumes" } else { "logins" };
                        self.count(if before == 0 { first } else { "transfers" }, 1);
                    }
                    Kind::Closed(closed) => self.count(
                        if closed.reason() == Reason::Replaced { "replaced" } else { "closed" },
                        1,
                    ),
                    _ => {}
                }
            }
        }
    }
}
