//! Reads the sockets of the bots that `--witnesses` leaves out, and wakes each bot only for events
//! about its own unit.
//!
//! Every byte is still read as soon as it has come, so the server does the same work as for any
//! client. But a bot's move no longer waits while other bots decode a whole tick's frames. That
//! wait would be measured as the server's delay.

use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Registry, Token};
use slab::Slab;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use waystride::proto::{MAX_SERVER_FRAME, framing};

use crate::own_events;
use crate::util::{connect_socket, lock};

/// How often a bot gets a frame that has only the time, so that the audit knows up to when its
/// history is complete.
const TIME_PERIOD: Duration = Duration::from_secs(1);
const EVENTS_A_TURN: usize = 64;
const READ_BYTES: usize = 64 << 10;

#[derive(Debug)]
struct SocketState {
    socket: mio::net::TcpStream,
    hero: u32,
    /// `partial` is an incomplete frame. `kept` holds the whole frames that the bot has not read
    /// yet.
    partial: Vec<u8>,
    kept: Vec<u8>,
    kept_at: Instant,
    has_ended: bool,
    /// The bot's task, while it waits to read or to write.
    waker: Option<Waker>,
    is_blocked: bool,
}

impl SocketState {
    /// Reads what the socket has, and returns how many more bytes that is than the bot will get. A compact frame
    /// grows when it is expanded, so this can be negative.
    fn read(&mut self, buffer: &mut [u8], to_the_end: bool, now: Instant) -> i64 {
        let mut skipped = 0;
        while !self.has_ended {
            match self.socket.read(buffer) {
                Ok(count @ 1..) => {
                    skipped += self.filter(&buffer[..count], now);
                    if count < buffer.len() && !to_the_end && cfg!(target_os = "linux") {
                        break;
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => self.has_ended = true,
            }
        }
        skipped
    }

    fn filter(&mut self, bytes: &[u8], now: Instant) -> i64 {
        let mut joined = std::mem::take(&mut self.partial);
        let mut rest = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let before = rest.len() + self.kept.len();
        while let Some((&length, after)) = rest.split_first_chunk() {
            let length = u32::from_be_bytes(length) as usize;
            self.has_ended |= length > MAX_SERVER_FRAME;
            let Some((frame, after)) = after.split_at_checked(length) else { break };
            self.keep_own_part(frame, now);
            rest = after;
        }
        self.partial = rest.into();
        before as i64 - (rest.len() + self.kept.len()) as i64
    }

    fn keep_own_part(&mut self, frame: &[u8], now: Instant) {
        if now < self.kept_at + TIME_PERIOD && !own_events::may_concern(frame, self.hero) {
            return;
        }
        match own_events::own_part(frame, &mut self.hero) {
            Some(own) => framing::put(&own, &mut self.kept),
            // The bot will report what is wrong with it.
            None => self.kept.extend((frame.len() as u32).to_be_bytes().iter().chain(frame)),
        }
        self.kept_at = now;
    }
}

/// One thread that reads and filters a set of sockets.
#[derive(Debug)]
pub struct FrameFilter {
    registry: Registry,
    sockets: Mutex<Slab<Arc<Mutex<SocketState>>>>,
    skipped_bytes: AtomicI64,
}

impl FrameFilter {
    /// Starts the thread, which runs until the process ends.
    pub fn start() -> io::Result<Arc<Self>> {
        let poll = mio::Poll::new()?;
        let (registry, sockets) = (poll.registry().try_clone()?, Mutex::default());
        let frame_filter = Arc::new(Self { registry, sockets, skipped_bytes: 0.into() });
        let own = Arc::clone(&frame_filter);
        std::thread::Builder::new().name("frame-filter".into()).spawn(move || own.run(poll))?;
        Ok(frame_filter)
    }

    fn run(&self, mut poll: mio::Poll) {
        let (mut events, mut buffer) = (Events::with_capacity(EVENTS_A_TURN), vec![0; READ_BYTES]);
        let (mut ready, mut wakers) = (Vec::new(), Vec::new());
        while poll
            .poll(&mut events, None)
            .err()
            .is_none_or(|error| error.kind() == ErrorKind::Interrupted)
        {
            let sockets = lock(&self.sockets);
            ready.extend(events.iter().filter_map(|event| {
                Some((Arc::clone(sockets.get(event.token().0)?), event.is_read_closed()))
            }));
            drop(sockets);
            let (now, mut skipped) = (Instant::now(), 0);
            for (state, is_closed) in ready.drain(..) {
                let mut state = lock(&state);
                skipped += state.read(&mut buffer, is_closed, now);
                if std::mem::take(&mut state.is_blocked)
                    || state.has_ended
                    || !state.kept.is_empty()
                {
                    wakers.extend(state.waker.take());
                }
            }
            self.skipped_bytes.fetch_add(skipped, Ordering::Relaxed);
            for waker in wakers.drain(..) {
                waker.wake();
            }
        }
    }

    /// The bytes that were read and that no bot saw, since the last call.
    pub fn take_skipped_bytes(&self) -> i64 {
        self.skipped_bytes.swap(0, Ordering::Relaxed)
    }

    pub async fn connect(self: &Arc<Self>, address: SocketAddr) -> io::Result<FilteredStream> {
        let socket = mio::net::TcpStream::from_std(connect_socket(address).await?.into_std()?);
        let state = Arc::new(Mutex::new(SocketState {
            socket,
            hero: 0,
            partial: Vec::new(),
            kept: Vec::new(),
            kept_at: Instant::now(),
            has_ended: false,
            waker: None,
            is_blocked: false,
        }));
        let key = lock(&self.sockets).insert(Arc::clone(&state));
        let stream = FilteredStream { state, key, frame_filter: Arc::clone(self) };
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.registry.register(&mut lock(&stream.state).socket, Token(key), interest)?;
        Ok(stream)
    }
}

/// A connection that delivers no events about other units. It has only one waker, so one task must
/// do both its reading and its writing.
#[derive(Debug)]
pub struct FilteredStream {
    state: Arc<Mutex<SocketState>>,
    key: usize,
    frame_filter: Arc<FrameFilter>,
}

impl Drop for FilteredStream {
    fn drop(&mut self) {
        lock(&self.frame_filter.sockets).remove(self.key);
    }
}

impl AsyncRead for FilteredStream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let mut state = lock(&self.state);
        if state.kept.is_empty() && !state.has_ended {
            state.waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        let count = state.kept.len().min(out.remaining());
        out.put_slice(state.kept.drain(..count).as_slice());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for FilteredStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut state = lock(&self.state);
        match state.socket.write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                (state.waker, state.is_blocked) = (Some(context.waker().clone()), true);
                Poll::Pending
            }
            written => Poll::Ready(written),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(lock(&self.state).socket.shutdown(std::net::Shutdown::Write))
    }
}
