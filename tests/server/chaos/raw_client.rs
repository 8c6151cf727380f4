//! A client written from the protocol alone, with none of the SDK's or the server's logic.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use waystride::glam::DVec2;
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::{ServerFrame, UnitMotion, Welcome};

pub struct Client {
    /// `number` is different for each connection. `welcomes` is different for each scene on that
    /// connection.
    pub number: usize,
    pub welcomes: usize,
    stream: DuplexStream,
    unread: Vec<u8>,
    /// While this is above 0, it reads nothing, and what it sends is held up.
    pub stalled_steps: u32,
    unsent: Vec<u8>,
    pub welcome: Welcome,
    /// Each known unit's motion, with its start filled in, and its owner.
    pub known: BTreeMap<u32, (UnitMotion, u32)>,
    pub is_resuming: bool,
    pub is_closed: bool,
}

/// In metres.
pub fn position(motion: &UnitMotion, time_ms: u64) -> DVec2 {
    let mut points =
        motion.route.chunks(3).map(|point| DVec2::new(point[0].into(), point[2].into()));
    let mut here = points.next().unwrap();
    let mut left = f64::from(motion.speed) * (time_ms as f64 - motion.start_ms() as f64) / 1000.0;
    for next in points {
        let length = here.distance(next);
        if left < length {
            return (here + (next - here) * left / length) / 100.0;
        }
        (here, left) = (next, left - length);
    }
    here / 100.0
}

impl Client {
    pub fn new(number: usize, stream: DuplexStream, is_resuming: bool) -> Self {
        let (unread, unsent, welcome, known) = Default::default();
        Self {
            number,
            welcomes: 0,
            stream,
            unread,
            stalled_steps: 0,
            unsent,
            welcome,
            known,
            is_resuming,
            is_closed: false,
        }
    }

    pub fn send(&mut self, request: Request) {
        self.unsent.extend(crate::framed(request));
        self.flush();
    }

    fn flush(&mut self) {
        if self.stalled_steps == 0 {
            _ = tokio::task::unconstrained(
                self.stream.write_all(&std::mem::take(&mut self.unsent)),
            )
            .now_or_never();
        }
    }

    /// Returns how many bytes came, and their events.
    pub fn listen(&mut self) -> (usize, Vec<Kind>) {
        self.stalled_steps = self.stalled_steps.saturating_sub(1);
        let (before, mut events) = (self.unread.len(), Vec::new());
        if self.stalled_steps == 0 {
            self.flush();
            self.is_closed |= tokio::task::unconstrained(self.stream.read_to_end(&mut self.unread))
                .now_or_never()
                .is_some();
        }
        let count = self.unread.len() - before;
        while let Some((length, rest)) = self.unread.split_first_chunk()
            && let Some(bytes) = rest.get(..u32::from_be_bytes(*length) as usize)
        {
            let frame = ServerFrame::decode(bytes).unwrap();
            self.unread.drain(..4 + bytes.len());
            for event in frame.events.into_iter().map(|event| event.kind.unwrap()) {
                self.take(event.clone(), frame.time_ms);
                events.push(event);
            }
        }
        (count, events)
    }

    fn take(&mut self, event: Kind, time_ms: u64) {
        let started = |motion: UnitMotion| UnitMotion {
            start_ms: motion.start_ms.or(Some(time_ms)),
            ..motion
        };
        match event {
            Kind::Welcome(welcome) => {
                (self.welcome, self.welcomes, self.known) =
                    (welcome, self.welcomes + 1, BTreeMap::new())
            }
            Kind::Enter(enter) => {
                let motion = enter.motion.unwrap();
                assert!(
                    self.known.insert(motion.unit, (started(motion), enter.owner)).is_none(),
                    "a second Enter"
                );
            }
            Kind::Motion(motion) => {
                self.known.get_mut(&motion.unit).expect("a stranger's motion").0 =
                    started(motion.clone())
            }
            Kind::Update(update) => {
                self.known.get_mut(&update.unit).expect("a stranger's Update").1 =
                    update.profile.unwrap().owner
            }
            Kind::Leave(leave) => _ = self.known.remove(&leave.unit).expect("a stranger's Leave"),
            Kind::Correction(it) if it.unit == self.welcome.unit => self.welcome.epoch = it.epoch,
            Kind::Control(it) if it.unit == self.welcome.unit => self.welcome.epoch = it.epoch,
            _ => {}
        }
    }
}
