//! Removes the events about other units from an encoded frame.

const EVENTS: u8 = 3 << 3 | 2;
const MOTION: u8 = 1 << 3 | 2;
const ENTER: u8 = 2 << 3 | 2;
const LEAVE: u8 = 3 << 3 | 2;
const WELCOME: u8 = 5 << 3 | 2;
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

/// Appends the frame to `own`, without the Enter, motion, Update and Leave events of units other
/// than `unit`. Returns whether any event is left. Returns `None` if the frame has an unexpected
/// layout, or has a Welcome.
pub fn own_part(mut frame: &[u8], unit: u32, own: &mut Vec<u8>) -> Option<bool> {
    let mut has_events = false;
    while !frame.is_empty() {
        let (before, (key, mut event)) = (frame, field(&mut frame)?);
        let mut about = match (key == EVENTS).then(|| field(&mut event)).flatten() {
            Some((MOTION | LEAVE | UPDATE, message)) => Some(message),
            Some((ENTER, mut enter)) => {
                Some(field(&mut enter).filter(|&(key, _)| key == MOTION)?.1)
            }
            Some((WELCOME, _)) => return None,
            _ => None,
        };
        if let Some(message) = &mut about {
            message.split_off_first().filter(|&&key| key == UNIT)?;
        }
        if about.is_none_or(|mut id| number(&mut id) == Some(unit as usize)) {
            own.extend_from_slice(&before[..before.len() - frame.len()]);
            has_events |= key == EVENTS;
        }
    }
    Some(has_events)
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use waystride::proto::scene_event::Kind;
    use waystride::proto::{Correction, Enter, Leave, ServerFrame, UnitMotion, Update};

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
        let frame = |events: Vec<Kind>| {
            ServerFrame {
                tick: 7,
                time_ms: 1 << 40,
                events: events.into_iter().map(Into::into).collect(),
            }
            .encode_to_vec()
        };
        let own = [
            events_of(300),
            vec![Kind::Correction(Correction { unit: 5, ..Correction::default() })],
        ]
        .concat();
        let all = frame([events_of(44), own.clone(), events_of(301)].concat());
        let mut part = Vec::new();
        assert_eq!((own_part(&all, 300, &mut part), part), (Some(true), frame(own)));
        assert_eq!(own_part(&frame(events_of(9)), 300, &mut Vec::new()), Some(false));
        assert_eq!(own_part(&all[..all.len() - 1], 300, &mut Vec::new()), None);
    }
}
