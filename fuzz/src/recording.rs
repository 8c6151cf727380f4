//! A recording either fails with a message or plays, also with other rules on trial.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use prost::Message;
use waystride::proto::recording::{Step, step::Kind};
use waystride::proto::{Closed, TerrainData};
use waystride::record::Replay;
use waystride::scene::{ClientId, Output};

const HEAD: &[u8] = b"WAYSREC\n\0\0\0\x01";

struct Discard;

impl Output for Discard {
    fn send(&mut self, _: ClientId, _: &[u8]) {}

    fn close(&mut self, _: ClientId, _: Option<Closed>) {}
}

/// A few bytes may rightly ask for a scene that takes gigabytes.
fn is_small(steps: &[u8]) -> bool {
    let Ok(Step { kind: Some(Kind::Start(start)) }) = Step::decode_length_delimited(steps) else {
        return true;
    };
    let ground = TerrainData::decode(&start.terrain[..]).unwrap_or_default();
    let side = f64::from(ground.width.max(ground.height));
    start.npcs.iter().all(|npcs| npcs.count <= 20)
        && side <= 300.0
        && side * ground.cell_size <= 200.0 * start.view_range
}

/// Takes a whole file, or else the steps of one chunk, which a fuzzer can change without breaking the zlib.
pub fn play(bytes: &[u8]) {
    let mut file = bytes.to_vec();
    if !bytes.starts_with(&HEAD[..4]) {
        if !is_small(bytes) {
            return;
        }
        let mut chunk = ZlibEncoder::new(Vec::new(), Compression::none());
        chunk.write_all(bytes).unwrap();
        let chunk = chunk.finish().unwrap();
        file = [HEAD, &(chunk.len() as u32).to_be_bytes(), &chunk].concat();
    }
    let Ok(replay) = Replay::open(&file[..]) else { return };
    let mut replay =
        replay.try_rules(|rules| (rules.max_lag_ms, rules.tolerance) = (300, 4.0)).unwrap();
    while let Ok(Some(_)) = replay.tick(&mut Discard) {}
}
