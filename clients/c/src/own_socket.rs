//! Drives a session over a socket that the caller owns.

use std::time::Instant;

use waystride::client::{Action, Options, Session, Status};
use waystride::prost::Message;
use waystride::proto::client_frame::Request;
use waystride::proto::scene_event::Kind;
use waystride::proto::{ClientFrame, CompactFrame, MAX_SERVER_FRAME, ServerFrame};

use crate::result::{Outcome, WaystrideResult};

/// While this many bytes wait for an update, no more are taken.
const MAX_WAITING: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    Stream,
    Messages,
}

/// What the open connection has delivered since the last update.
#[derive(Default)]
struct Inbox {
    /// Frames, each after its length. The last one may be incomplete.
    bytes: Vec<u8>,
    /// Why the connection ended. The session hears of it after the frames, which may hold a Closed.
    ending: Option<String>,
}

pub(crate) struct OwnSocket {
    pub session: Session,
    pub now_ms: u64,
    /// The number of the latest connection.
    pub connection: u32,
    /// `None` while no connection is open.
    inbox: Option<Inbox>,
    framing: Framing,
    started: Instant,
}

fn too_long(length: usize) -> String {
    format!("a frame may have {MAX_SERVER_FRAME} bytes, and the server sent one with {length}")
}

/// Takes the first frame off the bytes, if it is complete.
fn take_frame(bytes: &mut &[u8]) -> Result<Option<ServerFrame>, String> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = u32::from_be_bytes(*length) as usize;
    if length > MAX_SERVER_FRAME {
        return Err(too_long(length));
    }
    let Some((frame, rest)) = rest.split_at_checked(length) else { return Ok(None) };
    *bytes = rest;
    let frame = CompactFrame::decode(frame).map_err(|error| error.to_string());
    let frame = frame.and_then(|frame| frame.expand().map_err(|error| error.to_string()));
    frame.map(Some).map_err(|error| format!("the server sent an unreadable frame: {error}"))
}

impl OwnSocket {
    pub fn new(address: &str, options: Options, framing: Framing) -> Self {
        let (session, started) = (Session::new(address, options), Instant::now());
        Self { session, now_ms: 0, connection: 0, inbox: None, framing, started }
    }

    fn open_inbox(&mut self, connection: u32) -> Option<&mut Inbox> {
        self.inbox.as_mut().filter(|inbox| connection == self.connection && inbox.ending.is_none())
    }

    pub fn receive(&mut self, connection: u32, bytes: &[u8]) -> Outcome {
        let framing = self.framing;
        let Some(inbox) = self.open_inbox(connection) else { return Ok(()) };
        if inbox.bytes.len() >= MAX_WAITING {
            let explanation = format!("{MAX_WAITING} bytes are waiting for `waystride_update`");
            return Err(WaystrideResult::Full.because(explanation));
        }
        if framing == Framing::Messages {
            if bytes.len() > MAX_SERVER_FRAME {
                inbox.ending = Some(too_long(bytes.len()));
                return Ok(());
            }
            inbox.bytes.extend((bytes.len() as u32).to_be_bytes());
        }
        inbox.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn disconnected(&mut self, connection: u32, cause: &str) {
        if let Some(inbox) = self.open_inbox(connection) {
            inbox.ending = Some(cause.into());
        }
    }

    pub fn update(&mut self, mut on_event: impl FnMut(Kind)) {
        self.now_ms = self.started.elapsed().as_millis() as u64;
        let Some(inbox) = &mut self.inbox else { return };
        let mut rest = &inbox.bytes[..];
        while self.session.status() != Status::Ended {
            match take_frame(&mut rest) {
                Ok(Some(frame)) => {
                    self.session.handle_frame(&frame, self.now_ms);
                    frame.events.into_iter().filter_map(|event| event.kind).for_each(&mut on_event);
                }
                Ok(None) => break,
                Err(cause) => {
                    inbox.ending = Some(cause);
                    break;
                }
            }
        }
        inbox.bytes.drain(..inbox.bytes.len() - rest.len());
        if let Some(cause) = inbox.ending.take() {
            self.session.disconnected(cause, self.now_ms);
            self.inbox = None;
        }
    }

    pub fn poll(&mut self) -> Option<Action> {
        let action = self.session.poll(self.now_ms)?;
        match action {
            Action::Connect(_) => {
                self.connection = self.connection.wrapping_add(1);
                self.inbox = Some(Inbox::default());
            }
            Action::Disconnect => self.inbox = None,
            Action::Send(_) => {}
        }
        Some(action)
    }

    /// The bytes that the caller must send for a request.
    pub fn encode(&self, request: Request) -> Vec<u8> {
        let frame = ClientFrame::from(request).encode_to_vec();
        match self.framing {
            Framing::Stream => [&(frame.len() as u32).to_be_bytes()[..], &frame].concat(),
            Framing::Messages => frame,
        }
    }
}
