//! Removes the events about other units from an encoded frame. Most frames have no others, and are not even decoded.

use prost::Message;
use waystride::proto::scene_event::Kind;
use waystride::proto::{CompactFrame, Enter, Leave, ServerFrame, UnitMotion, Update};

const EVENTS: u8 = 3 << 3 | 2;
const RECORDS: u8 = 4 << 3 | 2;
const MOTION: u8 = 1 << 3 | 2;
const ENTER: u8 = 2 << 3 | 2;
const LEAVE: u8 = 3 << 3 | 2;
const UPDATE: u8 = 15 << 3 | 2;
const UNIT: u8 = 1 << 3;

fn number(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(value as usize);
        }
    }
    None
}

/// Reads the next protobuf field's key and contents. Returns `None` unless the field is a varint or
/// is length-delimited.
fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let key = *bytes.split_off_first().filter(|&&key| key < 128 && matches!(key & 7, 0 | 2))?;
    let value = number(bytes)?;
    Some((key, bytes.split_off(..if key & 7 == 2 { value } else { 0 })?))
}

/// False if the frame has only Enter, motion, Update and Leave events, and none of them is about `unit`.
pub fn may_concern(mut frame: &[u8], unit: u32) -> bool {
    let is_unit = |bytes: &mut &[u8]| number(bytes).map(|number| number == unit as usize);
    // A compact frame's events name no unit, since its records do.
    let names_unit = |mut message: &[u8]| {
        message.split_off_first() == Some(&UNIT) && is_unit(&mut message) != Some(false)
    };
    while !frame.is_empty() {
        let may_concern = match field(&mut frame) {
            Some((EVENTS, mut event)) => match field(&mut event) {
                Some((MOTION | LEAVE | UPDATE, message)) => names_unit(message),
                Some((ENTER, mut enter)) => {
                    matches!(field(&mut enter), Some((MOTION, it)) if names_unit(it))
                }
                _ => true,
            },
            // A coordinate may equal the id too, which costs only time.
            Some((RECORDS, mut numbers)) => {
                std::iter::from_fn(|| is_unit(&mut numbers)).any(|it| it)
            }
            Some(_) => false,
            None => true,
        };
        if may_concern {
            return true;
        }
    }
    false
}

/// The frame without those events of other units than the `hero`, which a Welcome changes. `None` if it cannot be read.
pub fn own_part(frame: &[u8], hero: &mut u32) -> Option<ServerFrame> {
    let mut frame = CompactFrame::decode(frame).ok()?.expand().ok()?;
    frame.events.retain(|event| match &event.kind {
        Some(Kind::Welcome(welcome)) => {
            *hero = welcome.unit;
            true
        }
        Some(
            Kind::Motion(UnitMotion { unit, .. })
            | Kind::Enter(Enter { motion: Some(UnitMotion { unit, .. }), .. })
            | Kind::Update(Update { unit, .. })
            | Kind::Leave(Leave { unit }),
        ) => unit == hero,
        _ => true,
    });
    Some(frame)
}

#[cfg(test)]
mod tests {
    use super::*;
    use waystride::proto::Correction;

    #[test]
    fn only_the_events_of_other_units_are_removed() {
        let events_of = |unit| {
            let motion = UnitMotion { unit, route: vec![9; 300], ..UnitMotion::default() };
            let enter = Kind::Enter(Enter {
                motion: Some(motion.clone()),
                name: "Ada".into(),
                ..Enter::default()
            });
            vec![
                enter,
                Kind::Motion(motion),
                Kind::Update(Update { unit, profile: None }),
                Kind::Leave(Leave { unit }),
            ]
        };
        let frame = |events: Vec<Kind>| ServerFrame {
            tick: 7,
            time_ms: 1 << 40,
            events: events.into_iter().map(Into::into).collect(),
        };
        let own = [
            events_of(300),
            vec![Kind::Correction(Correction { unit: 5, ..Correction::default() })],
        ]
        .concat();
        let all = frame([events_of(44), own.clone(), events_of(301)].concat());
        let all = all.encode_to_vec();
        assert_eq!(own_part(&all, &mut 300), Some(frame(own)));
        assert_eq!(own_part(&all[..all.len() - 1], &mut 300), None);
        for event in events_of(9) {
            let bytes = frame(vec![event]).encode_to_vec();
            assert_eq!([9, 300].map(|unit| may_concern(&bytes, unit)), [true, false]);
        }
        let leave =
            CompactFrame { records: vec![1, 300], ..CompactFrame::default() }.encode_to_vec();
        assert_eq!([9, 300].map(|unit| may_concern(&leave, unit)), [false, true]);
        assert!(may_concern(&all, 9) && may_concern(&leave[..leave.len() - 1], 9));
    }
}
