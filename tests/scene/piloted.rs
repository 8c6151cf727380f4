//! The client's own pilot, on a link with a delay.

use std::collections::VecDeque;
use std::sync::Arc;

use waystride::client::{Pilot, split_frames};
use waystride::glam::DVec3;
use waystride::proto::ServerFrame;
use waystride::proto::client_frame::Request;

use crate::world::World;

pub struct Piloted {
    pub client: usize,
    pub pilot: Pilot,
    /// Each way.
    delay_ms: u64,
    read: usize,
    up: VecDeque<(u64, Request)>,
    down: VecDeque<(u64, ServerFrame)>,
}

impl Piloted {
    pub fn join(world: &mut World, position: DVec3, delay_ms: u64) -> Self {
        let client = world.join(position);
        let downloaded = Arc::new(world.scene.terrain().bare());
        let pilot = Pilot::new(&world.clients[client].welcome, downloaded, world.now_ms);
        let mut piloted =
            Self { client, pilot, delay_ms, read: 0, up: VecDeque::new(), down: VecDeque::new() };
        piloted.run(world, delay_ms + 50);
        piloted
    }

    pub fn run(&mut self, world: &mut World, span_ms: u64) {
        for _ in 0..span_ms / 50 {
            let (now_ms, bytes) = (world.now_ms, &world.clients[self.client].bytes);
            let due_ms = now_ms + self.delay_ms;
            self.down
                .extend(split_frames(&bytes[self.read..]).map(|frame| (due_ms, frame.unwrap())));
            self.read = bytes.len();
            while let Some((_, frame)) = self.down.pop_front_if(|(due_ms, _)| *due_ms <= now_ms) {
                self.pilot.handle_frame(&frame, now_ms);
            }
            self.up.extend(
                std::iter::from_fn(|| self.pilot.poll(now_ms)).map(|request| (due_ms, request)),
            );
            while let Some((_, request)) = self.up.pop_front_if(|(due_ms, _)| *due_ms <= now_ms) {
                world.send(self.client, request);
            }
            world.tick();
        }
    }

    /// Runs until the unit has stood for longer than news takes.
    pub fn finish(&mut self, world: &mut World) {
        for _ in 0..10_000 {
            let was_moving = self.pilot.is_moving();
            self.run(world, 2 * self.delay_ms + 400);
            if !was_moving && !self.pilot.is_moving() && self.up.is_empty() && self.down.is_empty()
            {
                return;
            }
        }
        panic!("it never stops");
    }
}
