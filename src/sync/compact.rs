//! Writes the records of a `CompactFrame`.
//!
//! A record is encoded once, as a *fragment* that stands among the encoded events. A fragment has the form of a
//! length-delimited field. It holds the motion's speed, the record's length, the record without that speed, and the event
//! that the record fills in, if there is one. [`write_body`] then sorts a frame's fragments and events into their two fields.

use prost::{Message, length_delimiter_len};
use smallvec::{SmallVec, smallvec};

use super::frame::{self, put_number, take_number};
use crate::proto::UnitMotion;
use crate::proto::compact::*;

const FRAME_RECORDS: u8 = 4 << 3 | 2;

/// Writes all of a fragment but its event.
fn write_fragment(speed: u32, record: &[u32], event_length: usize, out: &mut Vec<u8>) {
    let length = record.iter().map(|&number| length_delimiter_len(number as usize)).sum();
    let prefix = length_delimiter_len(speed as usize) + length_delimiter_len(length);
    frame::write_key(FRAME_RECORDS, prefix + length + event_length, out);
    put_number(speed as usize, out);
    put_number(length, out);
    for &number in record {
        put_number(number as usize, out);
    }
}

pub(super) fn write_leave(unit: u32, out: &mut Vec<u8>) {
    write_fragment(0, &[LEAVE, unit], 0, out);
}

/// Writes a motion, or an Enter if there is a `profile`. `time_ms` is that of the frame.
pub(super) fn write_motion(
    mut motion: UnitMotion,
    profile: Option<&[u8]>,
    time_ms: u64,
    out: &mut Vec<u8>,
) {
    let speed = std::mem::take(&mut motion.speed);
    let mut record = take_record(&mut motion, time_ms);
    let rest = (motion.encoded_len() > 0).then_some(&motion);
    // The event is written first, because the fragment starts with its length.
    let start = out.len();
    match (profile, rest) {
        (Some(profile), _) => frame::write_plain_enter(rest, profile, out),
        (None, Some(rest)) => frame::write_plain_motion(rest, out),
        (None, None) => {}
    }
    let event_length = out.len() - start;
    record[0] |= if event_length == 0 { MOTION } else { FILL };
    write_fragment(speed, &record, event_length, out);
    out[start..].rotate_left(event_length);
}

/// Moves all that a record can hold out of a motion.
fn take_record(motion: &mut UnitMotion, time_ms: u64) -> SmallVec<[u32; 16]> {
    let mut record: SmallVec<[u32; 16]> = smallvec![0, std::mem::take(&mut motion.unit)];
    for (value, shift) in [(&mut motion.gait, GAIT_SHIFT), (&mut motion.cause, CAUSE_SHIFT)] {
        if (0..4).contains(value) {
            record[0] |= (std::mem::take(value) as u32) << shift;
        }
    }
    let route = std::mem::take(&mut motion.route);
    let points: &[[i32; 3]] = route.as_chunks().0;
    if points.len() != 2 {
        record[0] |= HAS_POINT_COUNT;
        record.push(points.len() as u32);
    }
    let has_heights = points.iter().any(|point| point[1] != 0);
    record[0] |= if has_heights { HAS_HEIGHTS } else { 0 };
    let mut before = [0; 3];
    for &point in points {
        for axis in (0..3).filter(|&axis| axis != 1 || has_heights) {
            let step = point[axis].wrapping_sub(before[axis]);
            record.push((step << 1 ^ step >> 31) as u32);
        }
        before = point;
    }
    if let Some(rotation) = motion.rotation.take() {
        record[0] |= HAS_ROTATION;
        record.push(rotation);
    }
    let age_ms =
        motion.start_ms.and_then(|start_ms| time_ms.checked_sub(start_ms)?.try_into().ok());
    if let Some(age_ms) = age_ms {
        (record[0], motion.start_ms) = (record[0] | HAS_AGE, None);
        record.push(age_ms);
    }
    record
}

/// Appends a frame's `events` and its `records`. They are longer than the `encoded` by 4 bytes at most.
pub(super) fn write_body(encoded: &[u8], out: &mut Vec<u8>) {
    // Each record, with its speed and the number of whole events just before it.
    let (mut records, mut events) = (SmallVec::<[_; 32]>::new(), 0);
    for (fragment, event) in elements(encoded) {
        match fragment {
            Some((speed, record)) => records.push((record, speed, std::mem::take(&mut events))),
            None => events += 1,
        }
        if !event.is_empty() {
            out.extend_from_slice(event);
        }
    }
    if records.is_empty() {
        return;
    }
    out.extend([FRAME_RECORDS, 0]);
    let (start, mut last_speed) = (out.len(), 0);
    for &(record, speed, events) in &records {
        if events > 0 {
            put_number(events << COUNT_SHIFT, out);
        }
        let head = out.len();
        out.extend_from_slice(record);
        if u32::from(record[0]) != LEAVE && std::mem::replace(&mut last_speed, speed) != speed {
            out[head] |= HAS_SPEED as u8;
            put_number(speed, out);
        }
    }
    // One byte was left for the length. If that has more, they go after it.
    let end = out.len();
    put_number(end - start, out);
    out[start - 1] = out.remove(end);
    let more = out.len() - end;
    out[start..].rotate_right(more);
}

/// Each element's speed and record, if it is a fragment, and its event, which may be empty.
#[inline]
fn elements(mut encoded: &[u8]) -> impl Iterator<Item = (Option<(usize, &[u8])>, &[u8])> {
    std::iter::from_fn(move || {
        let (whole, key) = (encoded, *encoded.split_off_first()?);
        let length = take_number(&mut encoded);
        let mut fragment = encoded.split_off(..length)?;
        if key != FRAME_RECORDS {
            return Some((None, &whole[..whole.len() - encoded.len()]));
        }
        let (speed, length) = (take_number(&mut fragment), take_number(&mut fragment));
        let (record, event) = fragment.split_at(length);
        Some((Some((speed, record)), event))
    })
}
