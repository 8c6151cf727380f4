//! Server frames, put together from events that are already encoded.
//!
//! A repeated protobuf field is its elements one after another, so a frame is a header followed by
//! copies of bytes that were encoded once for all their readers.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::compact;
use crate::proto::scene_event::Kind;
use crate::proto::{Leave, MAX_SERVER_FRAME, SceneEvent, UnitMotion};

/// The keys of the fields that are written here without their parent message.
const FRAME_TICK: u8 = 1 << 3;
const FRAME_TIME: u8 = 2 << 3;
const FRAME_EVENTS: u8 = 3 << 3 | 2;
const EVENT_MOTION: u8 = 1 << 3 | 2;
const EVENT_ENTER: u8 = 2 << 3 | 2;
const EVENT_LEAVE: u8 = 3 << 3 | 2;
const ENTER_MOTION: u8 = 1 << 3 | 2;
/// The largest size of a frame's tick number and time, including their keys, and of the key and length of its records.
const MAX_HEADER_BYTES: usize = 6 + 11;
const MAX_RECORDS_PREFIX: usize = 4;

/// How a client is sent motions, Enters and Leaves. All other events are the same in both forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    Plain,
    /// For a client that has asked for it in its Hello.
    Compact,
}

/// Appends a varint. This and the next run for every event of every frame, and prost's own are slower on a `Vec`.
#[inline]
pub(super) fn put_number(number: usize, out: &mut Vec<u8>) {
    put_long_number(number as u64, out);
}

#[inline]
fn put_long_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 128 {
        out.push(number as u8 | 128);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a varint from the start of bytes that this module has written.
#[inline]
pub(super) fn take_number(bytes: &mut &[u8]) -> usize {
    let (mut number, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        number |= usize::from(byte & 127) << shift;
        if byte < 128 {
            break;
        }
        shift += 7;
    }
    number
}

#[inline]
pub(super) fn write_key(key: u8, length: usize, out: &mut Vec<u8>) {
    out.push(key);
    put_number(length, out);
}

fn write_field(key: u8, message: &impl Message, out: &mut Vec<u8>) {
    out.push(key);
    // A `Vec` grows, so encoding into one cannot fail.
    let _ = message.encode_length_delimited(out);
}

fn field_length(length: usize) -> usize {
    1 + prost::length_delimiter_len(length) + length
}

/// Appends an event as an element of `ServerFrame.events`.
pub(crate) fn write_event(event: Kind, out: &mut Vec<u8>) {
    write_field(FRAME_EVENTS, &SceneEvent::from(event), out);
}

pub(super) fn write_plain_motion(motion: &UnitMotion, out: &mut Vec<u8>) {
    write_key(FRAME_EVENTS, field_length(motion.encoded_len()), out);
    write_field(EVENT_MOTION, motion, out);
}

pub(super) fn write_plain_enter(motion: Option<&UnitMotion>, profile: &[u8], out: &mut Vec<u8>) {
    let length = motion.map_or(0, |motion| field_length(motion.encoded_len())) + profile.len();
    out.reserve(length + 8);
    write_key(FRAME_EVENTS, field_length(length), out);
    write_key(EVENT_ENTER, length, out);
    if let Some(motion) = motion {
        write_field(ENTER_MOTION, motion, out);
    }
    out.extend_from_slice(profile);
}

impl Form {
    /// Appends a motion, for a frame whose time is `time_ms`.
    pub fn write_motion(self, motion: UnitMotion, time_ms: u64, out: &mut Vec<u8>) {
        match self {
            Self::Plain => write_plain_motion(&motion, out),
            Self::Compact => compact::write_motion(motion, None, time_ms, out),
        }
    }

    /// Appends an Enter. `profile` is an encoded Enter with every field except the motion.
    pub fn write_enter(self, motion: UnitMotion, profile: &[u8], time_ms: u64, out: &mut Vec<u8>) {
        match self {
            Self::Plain => write_plain_enter(Some(&motion), profile, out),
            Self::Compact => compact::write_motion(motion, Some(profile), time_ms, out),
        }
    }

    pub(super) fn write_leave(self, unit: u32, out: &mut Vec<u8>) {
        match self {
            Self::Plain => {
                write_key(FRAME_EVENTS, field_length(Leave { unit }.encoded_len()), out);
                write_field(EVENT_LEAVE, &Leave { unit }, out);
            }
            Self::Compact => compact::write_leave(unit, out),
        }
    }

    /// Wraps events of this form in as few length-prefixed frames as will hold them.
    pub fn write_frames(self, tick: u32, time_ms: u64, mut events: &[u8], out: &mut Vec<u8>) {
        let prefix = if self == Self::Compact { MAX_RECORDS_PREFIX } else { 0 };
        while !events.is_empty() {
            let length = whole_events(events, MAX_SERVER_FRAME - MAX_HEADER_BYTES - prefix);
            self.write_frame(tick, time_ms, &events[..length], out);
            events = &events[length..];
        }
    }

    /// Appends one length-prefixed frame. With no events, it only tells the time.
    pub fn write_frame(self, tick: u32, time_ms: u64, events: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.reserve(4 + MAX_HEADER_BYTES + events.len());
        out.extend([0; 4]);
        for (key, number) in [(FRAME_TICK, tick.into()), (FRAME_TIME, time_ms)] {
            if number != 0 {
                out.push(key);
                put_long_number(number, out);
            }
        }
        match self {
            Self::Plain => out.extend_from_slice(events),
            Self::Compact => compact::write_body(events, out),
        }
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    }
}

/// The total length of the first events that fit in `room`. It includes at least one event, even if that does not fit.
fn whole_events(events: &[u8], room: usize) -> usize {
    if events.len() <= room {
        return events.len();
    }
    let mut end = 0;
    loop {
        let next = prost::decode_length_delimiter(&events[end + 1..])
            .map_or(events.len(), |length| end + field_length(length));
        if next > room {
            return if end == 0 { next } else { end };
        }
        end = next;
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use fastrand::Rng;

    use super::*;
    use crate::client::split_frames;
    use crate::proto::{CompactFrame, Enter, Leap, Pong, ServerFrame};

    /// Most fields are as they usually are, and some are at their limits.
    fn motion(rng: &mut Rng) -> UnitMotion {
        let points = rng.choice([0, 1, 2, 2, 2, 3, 200]).unwrap();
        let (reach, height) = (rng.choice([900, i32::MAX]).unwrap(), rng.i32(0..2));
        let point = |_| [1, height, 1].map(|part| part * rng.i32(-reach..=reach));
        UnitMotion {
            route: (0..points).flat_map(point).collect(),
            unit: rng.choice([1, 300, u32::MAX]).unwrap(),
            speed: rng.choice([0, 600, 600, u32::MAX]).unwrap(),
            rotation: rng.choice([None, Some(0), Some(359)]).unwrap(),
            start_ms: rng.choice([None, Some(0), Some((1 << 40) - 9), Some(1 << 41)]).unwrap(),
            gait: rng.i32(0..5),
            cause: rng.i32(0..5),
            leap: (rng.u8(..4) == 0).then(Leap::default),
            ..UnitMotion::default()
        }
    }

    #[test]
    fn both_forms_give_the_frame_that_prost_would_encode() {
        let (mut rng, time_ms) = (Rng::with_seed(1), 1 << 40);
        let profile = Enter { kind: "player".into(), name: "Åsa".into(), ..Enter::default() };
        let mut pairs = Vec::new();
        for _ in 0..500 {
            let event = |rng: &mut Rng| match rng.u8(..4) {
                0 => Kind::Motion(motion(rng)),
                1 => Kind::Enter(Enter { motion: Some(motion(rng)), ..profile.clone() }),
                2 => Kind::Leave(Leave { unit: rng.u32(1..) }),
                _ => Kind::Pong(Pong { nonce: 3 }),
            };
            let events: Vec<_> = (0..rng.usize(1..9)).map(|_| event(&mut rng)).collect();
            let [plain, compact] = [Form::Plain, Form::Compact].map(|form| {
                let (mut out, mut frames) = (Vec::new(), Vec::new());
                for event in events.iter().cloned() {
                    match event {
                        Kind::Motion(motion) => form.write_motion(motion, time_ms, &mut out),
                        Kind::Enter(Enter { motion: Some(motion), .. }) => {
                            form.write_enter(motion, &profile.encode_to_vec(), time_ms, &mut out)
                        }
                        Kind::Leave(Leave { unit }) => form.write_leave(unit, &mut out),
                        other => write_event(other, &mut out),
                    }
                }
                form.write_frames(3, time_ms, &out, &mut frames);
                frames.split_off(4)
            });
            let events = events.into_iter().map(Into::into).collect();
            let frame = ServerFrame { tick: 3, time_ms, events };
            assert_eq!(plain, frame.encode_to_vec());
            assert_eq!(CompactFrame::decode(&compact[..]).unwrap().expand(), Ok(frame));
            if plain.len() < 400 && pairs.len() < 60 {
                pairs.push([compact, plain].map(|it| BASE64_STANDARD.encode(it)).join(" "));
            }
        }
        // The other SDKs are tested with these.
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/vectors/frames.pairs");
        if std::env::var_os("WAYSTRIDE_RECORD").is_some() {
            std::fs::write(path, pairs.join("\n") + "\n").unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap().lines().eq(pairs.iter().map(String::as_str))
        );
    }

    #[test]
    fn a_large_tick_is_split_between_events() {
        let profile = Enter { appearance: vec![1; 1000], ..Enter::default() }.encode_to_vec();
        for form in [Form::Plain, Form::Compact] {
            let (mut events, mut bytes) = (Vec::new(), Vec::new());
            for unit in 0..2500 {
                form.write_enter(
                    UnitMotion { unit, ..UnitMotion::default() },
                    &profile,
                    1,
                    &mut events,
                );
            }
            form.write_frames(1, 1, &events, &mut bytes);
            let frames: Vec<ServerFrame> = split_frames(&bytes).map(Result::unwrap).collect();
            assert_eq!(frames.len(), 3);
            assert_eq!(frames.iter().map(|frame| frame.events.len()).sum::<usize>(), 2500);
            let mut rest = &bytes[..];
            while let Some((frame, after)) = crate::proto::framing::split(rest) {
                assert!(frame.len() <= MAX_SERVER_FRAME);
                rest = after;
            }
        }
    }
}
