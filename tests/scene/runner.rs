//! A joystick player who runs along x, on a link that the test controls.

use std::collections::VecDeque;

use waystride::glam::DVec3;
use waystride::proto::Move;
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::unit_control::Mode;

use crate::world::{World, at};

pub struct Runner {
    pub client: usize,
    pub here: DVec3,
    /// Each way.
    pub delay_ms: u64,
    /// Nothing gets through, either way, before this.
    pub stalled_until_ms: u64,
    /// Its speed, if it ignores the one that it is told.
    pub own_speed: Option<f64>,
    told_speed: f64,
    epoch: u32,
    still_until_ms: u64,
    read: usize,
    up: VecDeque<(u64, Request)>,
    down: VecDeque<(u64, Kind)>,
}

impl Runner {
    pub fn join(world: &mut World, here: DVec3, delay_ms: u64) -> Self {
        let client = world.join(here);
        let (epoch, up, down) = (world.clients[client].epoch, VecDeque::new(), VecDeque::new());
        Self {
            client,
            here,
            delay_ms,
            stalled_until_ms: 0,
            own_speed: None,
            told_speed: 6.0,
            epoch,
            still_until_ms: 0,
            read: 0,
            up,
            down,
        }
    }

    pub fn run(&mut self, world: &mut World, span_ms: u64) {
        for _ in 0..span_ms / 50 {
            self.frame(world);
            world.tick();
        }
    }

    fn frame(&mut self, world: &mut World) {
        let (now_ms, events) = (world.now_ms, &world.clients[self.client].events);
        self.down.extend(
            events[self.read..].iter().map(|event| (now_ms + self.delay_ms, event.clone())),
        );
        self.read = events.len();
        let arrived = |due_ms: u64| due_ms.max(self.stalled_until_ms) <= now_ms;
        while let Some((_, event)) = self.down.pop_front_if(|(due_ms, _)| arrived(*due_ms)) {
            match event {
                Kind::Motion(motion) if motion.unit == world.hero(self.client).0 => {
                    self.told_speed = f64::from(motion.speed) / 100.0
                }
                Kind::Correction(it) => {
                    (self.epoch, self.here) = (it.epoch, it.position.unwrap().into());
                    self.still_until_ms = now_ms + u64::from(it.freeze_ms);
                }
                Kind::Control(it) if it.mode() == Mode::Client => {
                    (self.epoch, self.here) = (it.epoch, world.place(self.client))
                }
                _ => {}
            }
        }
        if now_ms >= self.still_until_ms {
            let request = Move {
                epoch: self.epoch,
                ..world.a_move(self.client, &[self.here, self.here + at(12.0, 0.0)])
            };
            self.up.push_back((now_ms + self.delay_ms, Request::Move(request)));
            self.here.x += self.own_speed.unwrap_or(self.told_speed) * 0.05;
        }
        while let Some((_, request)) = self.up.pop_front_if(|(due_ms, _)| arrived(*due_ms)) {
            world.send(self.client, request);
        }
    }
}
