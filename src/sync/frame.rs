//! Server frames, put together from events that are already encoded.
//!
//! A repeated protobuf field is its elements one after another, so a frame is a header followed by
//! copies of bytes that were encoded once for all their readers.

use prost::Message;

use crate::proto::scene_event::Kind;
use crate::proto::{MAX_SERVER_FRAME, SceneEvent, ServerFrame, UnitMotion};

/// The keys of the length-delimited fields that are written here without their parent message.
const FRAME_EVENTS: u8 = 3 << 3 | 2;
const EVENT_MOTION: u8 = 1 << 3 | 2;
const EVENT_ENTER: u8 = 2 << 3 | 2;
const ENTER_MOTION: u8 = 1 << 3 | 2;
/// The largest size of a frame's tick number and time, including their protobuf keys.
const MAX_HEADER_BYTES: usize = 6 + 11;

fn write_key(key: u8, length: usize, out: &mut Vec<u8>) {
    out.push(key);
    // A `Vec` grows, so encoding into one cannot fail.
    let _ = prost::encode_length_delimiter(length, out);
}

fn write_field(key: u8, message: &impl Message, out: &mut Vec<u8>) {
    out.push(key);
    let _ = message.encode_length_delimited(out);
}

fn field_length(length: usize) -> usize {
    1 + prost::length_delimiter_len(length) + length
}

/// Appends an event as an element of `ServerFrame.events`.
pub(crate) fn write_event(event: Kind, out: &mut Vec<u8>) {
    write_field(FRAME_EVENTS, &SceneEvent::from(event), out);
}

/// Like [`write_event`], but borrows the motion, so that the caller can reuse its allocation.
pub(crate) fn write_motion(motion: &UnitMotion, out: &mut Vec<u8>) {
    write_key(FRAME_EVENTS, field_length(motion.encoded_len()), out);
    write_field(EVENT_MOTION, motion, out);
}

/// Like [`write_event`], for an Enter. `profile` is an encoded Enter with every field except the motion.
pub(crate) fn write_enter(motion: &UnitMotion, profile: &[u8], out: &mut Vec<u8>) {
    let length = field_length(motion.encoded_len()) + profile.len();
    write_key(FRAME_EVENTS, field_length(length), out);
    write_key(EVENT_ENTER, length, out);
    write_field(ENTER_MOTION, motion, out);
    out.extend_from_slice(profile);
}

/// Wraps encoded events in as few length-prefixed frames as will hold them.
pub(crate) fn write_frames(tick: u32, time_ms: u64, mut events: &[u8], out: &mut Vec<u8>) {
    let room = MAX_SERVER_FRAME - MAX_HEADER_BYTES;
    while !events.is_empty() {
        let (these, rest) = events.split_at(whole_events(events, room));
        write_frame(tick, time_ms, these, out);
        events = rest;
    }
}

/// Appends one length-prefixed frame. With no events, it only tells the time.
pub(crate) fn write_frame(tick: u32, time_ms: u64, events: &[u8], out: &mut Vec<u8>) {
    let header = ServerFrame { tick, time_ms, events: Vec::new() };
    out.extend_from_slice(&((header.encoded_len() + events.len()) as u32).to_be_bytes());
    let _ = header.encode(out);
    out.extend_from_slice(events);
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
    use super::*;
    use crate::client::split_frames;
    use crate::proto::{Enter, Leave};

    #[test]
    fn spliced_frames_are_what_prost_would_encode() {
        let motion =
            UnitMotion { unit: 7, route: (0..300).collect(), speed: 600, ..UnitMotion::default() };
        let profile = Enter { kind: "player".into(), name: "Åsa".into(), ..Enter::default() };
        let (mut events, mut frames) = (Vec::new(), Vec::new());
        write_motion(&motion, &mut events);
        write_enter(&motion, &profile.encode_to_vec(), &mut events);
        write_event(Kind::Leave(Leave { unit: 7 }), &mut events);
        write_frames(3, 150, &events, &mut frames);

        let enter = Enter { motion: Some(motion.clone()), ..profile };
        let events = [Kind::Motion(motion), Kind::Enter(enter), Kind::Leave(Leave { unit: 7 })]
            .map(SceneEvent::from);
        assert_eq!(
            frames[4..],
            ServerFrame { tick: 3, time_ms: 150, events: events.into() }.encode_to_vec()
        );
    }

    #[test]
    fn a_large_tick_is_split_between_events() {
        let (mut events, mut bytes) = (Vec::new(), Vec::new());
        for unit in 0..2500 {
            write_enter(
                &UnitMotion { unit, ..UnitMotion::default() },
                &Enter { appearance: vec![1; 1000], ..Enter::default() }.encode_to_vec(),
                &mut events,
            );
        }
        write_frames(1, 1, &events, &mut bytes);
        let frames: Vec<ServerFrame> = split_frames(&bytes).map(Result::unwrap).collect();
        assert_eq!(frames.len(), 3);
        assert!(frames.iter().all(|frame| frame.encoded_len() <= MAX_SERVER_FRAME));
        assert_eq!(frames.iter().map(|frame| frame.events.len()).sum::<usize>(), 2500);
    }
}
