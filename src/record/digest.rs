//! A hash of a tick's output.

use prost::Message;
use xxhash_rust::xxh64::Xxh64;

use crate::proto::Closed;
use crate::scene::{ClientId, Output, Scene, TickFrames};

struct Digest<'a, O> {
    output: &'a mut O,
    hasher: Option<Xxh64>,
}

impl<O> Digest<'_, O> {
    fn add(&mut self, client: ClientId, is_close: bool, bytes: &[u8]) {
        let hasher = self.hasher.get_or_insert_with(|| Xxh64::new(0));
        hasher.update(&client.0.to_be_bytes());
        hasher.update(&[is_close.into()]);
        hasher.update(bytes);
    }
}

impl<O: Output> Output for Digest<'_, O> {
    fn send(&mut self, client: ClientId, frames: &[u8]) {
        self.add(client, false, frames);
        self.output.send(client, frames);
    }

    fn send_all(&mut self, frames: &TickFrames) {
        self.output.send_all(frames);
        for (client, frames) in frames.iter() {
            self.add(client, false, frames);
        }
    }

    fn close(&mut self, client: ClientId, closed: Option<Closed>) {
        self.add(client, true, &closed.as_ref().map(Message::encode_to_vec).unwrap_or_default());
        self.output.close(client, closed);
    }
}

/// Ends a tick, and returns the hash of all that it sent.
pub(super) fn publish(scene: &mut Scene, output: &mut impl Output) -> u64 {
    let mut digest = Digest { output, hasher: None };
    scene.publish(&mut digest);
    digest.hasher.map_or(0, |hasher| hasher.digest())
}
