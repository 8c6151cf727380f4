//! Reads a `CompactFrame`, whose layout `client.proto` describes.

use super::scene_event::Kind;
use super::{CompactFrame, Leave, SceneEvent, ServerFrame, UnitMotion};

/// The kinds of record, in the two lowest bits of its head.
pub(crate) const EVENTS: u32 = 0;
pub(crate) const LEAVE: u32 = 1;
pub(crate) const MOTION: u32 = 2;
pub(crate) const FILL: u32 = 3;

/// Where the other parts of a head are.
pub(crate) const COUNT_SHIFT: u32 = 2;
pub(crate) const GAIT_SHIFT: u32 = 2;
pub(crate) const HAS_SPEED: u32 = 1 << 4;
pub(crate) const HAS_HEIGHTS: u32 = 1 << 5;
pub(crate) const HAS_POINT_COUNT: u32 = 1 << 6;
pub(crate) const HAS_ROTATION: u32 = 1 << 7;
pub(crate) const HAS_AGE: u32 = 1 << 8;
pub(crate) const CAUSE_SHIFT: u32 = 9;

/// The records of a [`CompactFrame`] are not as the protocol describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the frame's compact records are cut short, or do not match its events")]
#[non_exhaustive]
pub struct CompactError;

impl CompactFrame {
    /// Turns the records into events. The result is the frame that a client would get if it had not asked for compact ones.
    pub fn expand(self) -> Result<ServerFrame, CompactError> {
        let Self { tick, time_ms, mut events, records } = self;
        if !records.is_empty() {
            let mut reader = Reader { numbers: records.iter(), time_ms, speed: 0 };
            events = reader.events(events).ok_or(CompactError)?;
        }
        Ok(ServerFrame { tick, time_ms, events })
    }
}

struct Reader<'a> {
    numbers: std::slice::Iter<'a, u32>,
    time_ms: u64,
    /// That of the last motion.
    speed: u32,
}

impl Reader<'_> {
    fn next(&mut self) -> Option<u32> {
        self.numbers.next().copied()
    }

    fn events(&mut self, given: Vec<SceneEvent>) -> Option<Vec<SceneEvent>> {
        let mut events = Vec::with_capacity(given.len() + self.numbers.len().div_ceil(6));
        let mut given = given.into_iter();
        while let Some(head) = self.next() {
            match head & 3 {
                EVENTS => {
                    for _ in 0..head >> COUNT_SHIFT {
                        events.push(given.next()?);
                    }
                }
                LEAVE => events.push(Kind::Leave(Leave { unit: self.next()? }).into()),
                kind => {
                    let mut event = match kind {
                        MOTION => Kind::Motion(UnitMotion::default()),
                        _ => given.next()?.kind?,
                    };
                    match &mut event {
                        Kind::Motion(motion) => self.fill(head, motion)?,
                        Kind::Enter(enter) => {
                            self.fill(head, enter.motion.get_or_insert_default())?
                        }
                        _ => return None,
                    }
                    events.push(event.into());
                }
            }
        }
        events.extend(given);
        Some(events)
    }

    fn fill(&mut self, head: u32, motion: &mut UnitMotion) -> Option<()> {
        motion.unit = self.next()?;
        motion.gait |= (head >> GAIT_SHIFT & 3) as i32;
        motion.cause |= (head >> CAUSE_SHIFT & 3) as i32;
        let count = if head & HAS_POINT_COUNT == 0 { 2 } else { self.next()? };
        let mut point = [0_i32; 3];
        motion.route = Vec::with_capacity(3 * self.numbers.len().min(count as usize));
        for _ in 0..count {
            for (axis, value) in point.iter_mut().enumerate() {
                if axis != 1 || head & HAS_HEIGHTS != 0 {
                    let zigzag = self.next()?;
                    *value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
                }
            }
            motion.route.extend(point);
        }
        if head & HAS_ROTATION != 0 {
            motion.rotation = Some(self.next()?);
        }
        if head & HAS_AGE != 0 {
            motion.start_ms = Some(self.time_ms.checked_sub(self.next()?.into())?);
        }
        if head & HAS_SPEED != 0 {
            self.speed = self.next()?;
        }
        motion.speed = self.speed;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::{Enter, Pong};

    fn expand(events: Vec<Kind>, compact: &[u32]) -> Result<Vec<SceneEvent>, CompactError> {
        let events = events.into_iter().map(Into::into).collect();
        let frame = CompactFrame { tick: 1, time_ms: 1000, events, records: compact.into() };
        Ok(frame.expand()?.events)
    }

    /// The example in docs/protocol.md.
    #[test]
    fn records_become_events_in_their_order() {
        let run = UnitMotion {
            unit: 7,
            route: vec![500, 0, 300, 1700, 0, 200],
            speed: 600,
            ..UnitMotion::default()
        };
        let stand =
            UnitMotion { unit: 8, route: vec![100, 0, 100], rotation: Some(90), ..run.clone() };
        let wolf = |motion| Kind::Enter(Enter { motion, kind: "wolf".into(), ..Enter::default() });
        let pong = Kind::Pong(Pong { nonce: 1 });
        let compact = [18, 7, 1000, 600, 2400, 199, 600, 195, 8, 1, 200, 200, 90, 1, 9];
        let expected =
            [Kind::Motion(run), wolf(Some(stand)), Kind::Leave(Leave { unit: 9 }), pong.clone()];
        assert_eq!(expand(vec![wolf(None), pong], &compact), Ok(expected.map(Into::into).into()));
    }

    #[test]
    fn records_that_are_not_whole_are_refused() {
        let too_old = [MOTION | HAS_POINT_COUNT | HAS_AGE, 7, 0, 1001];
        let endless = [MOTION | HAS_POINT_COUNT, 7, u32::MAX, 1, 1];
        let not_a_motion = [FILL, 7, 0, 0, 0, 0];
        for compact in [&[LEAVE][..], &[2 << COUNT_SHIFT], &too_old, &endless, &not_a_motion] {
            assert_eq!(expand(vec![Kind::Pong(Pong::default())], compact), Err(CompactError));
        }
    }
}
