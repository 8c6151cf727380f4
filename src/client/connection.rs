//! One connection to a scene, frame by frame.

use std::collections::VecDeque;
use std::pin::Pin;
use std::time::Duration;

use bytes::BytesMut;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpStream, ToSocketAddrs};
use tokio::time::{Instant, Sleep, sleep, timeout, timeout_at};
use tokio_stream::StreamExt;

use super::framing::{Frames, decode_frame, read_frames};
use super::session::TerrainCache;
use super::{View, ViewError};
use crate::proto::client_frame::Request;
use crate::proto::closed::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::{
    self, ClientFrame, Closed, Goodbye, Hello, PingRequest, SceneEvent, ServerFrame, Welcome,
};
use crate::terrain::Terrain;

/// How long either side may be silent before the client pings.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// How long the client waits for an answer from the server.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The most frames that are kept for a pilot. When there are more, the oldest are dropped.
const MAX_PENDING: usize = 256;
const MAX_REDIRECTS: usize = 4;

/// Why a [`Connection`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectionError {
    /// The socket failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The server ended the connection, and said why.
    #[error("{0}")]
    Closed(Closed),
    /// The connection ended, and the server gave no reason.
    #[error("the connection ended")]
    Disconnected,
    /// The server did not answer in time.
    #[error("the server did not answer within {TIMEOUT:?}")]
    TimedOut,
    /// A request is longer than a frame may be. The connection is still good.
    #[error("a request may have {} bytes, and this one has {}", proto::MAX_CLIENT_FRAME, .0)]
    RequestTooLong(usize),
    /// The server sent something that is not a frame.
    #[error("the server sent an unreadable frame: {0}")]
    Unreadable(#[from] prost::DecodeError),
    /// The server sent a frame whose compact records cannot be read.
    #[error(transparent)]
    Compact(#[from] proto::CompactError),
    /// The server broke a rule of the protocol.
    #[error(transparent)]
    View(#[from] ViewError),
    /// The server's terrain cannot be used.
    #[error("{0}")]
    Terrain(String),
}

impl From<tokio::time::error::Elapsed> for ConnectionError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::TimedOut
    }
}

trait Stream: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Sync + Unpin> Stream for T {}

/// A player's connection to a scene, which ends when its socket does. A game should use a
/// [`Client`](super::Client) instead.
#[derive(Debug)]
pub struct Connection {
    frames: Frames<Box<dyn Stream>>,
    address: Option<std::net::SocketAddr>,
    /// Bytes that are not written yet. They are kept here so that cancelling a write never loses
    /// part of a frame.
    unsent: BytesMut,
    welcome: Welcome,
    view: View,
    /// Frames that arrived while joining or downloading, and that a pilot still needs.
    pending: VecDeque<ServerFrame>,
    started: Instant,
    last_sent: Instant,
    last_received: Instant,
    /// When the client sent the first ping that has had no reply. Any frame counts as a reply.
    ping_sent: Option<Instant>,
    /// Fires no later than the next ping or the timeout. It is set again only after it has fired.
    timer: Pin<Box<Sleep>>,
    received_bytes: u64,
}

impl Connection {
    /// Connects, sends a Hello with this build's protocol version, and waits for the Welcome. It
    /// follows a cluster's redirects before the Welcome, but not after it.
    ///
    /// It asks for compact frames unless the Hello says otherwise, and [expands](proto::CompactFrame::expand) them.
    pub async fn join(address: impl ToSocketAddrs, hello: Hello) -> Result<Self, ConnectionError> {
        let mut joined = Self::connect(address, hello.clone()).await;
        for _ in 0..MAX_REDIRECTS {
            let Err(ConnectionError::Closed(closed)) = &joined else { break };
            if closed.reason() != Reason::Redirect {
                break;
            }
            let hello =
                Hello { ticket: closed.ticket.clone(), resume: Vec::new(), ..hello.clone() };
            joined = Self::connect(closed.address.clone(), hello).await;
        }
        joined
    }

    async fn connect(address: impl ToSocketAddrs, hello: Hello) -> Result<Self, ConnectionError> {
        let stream = timeout(TIMEOUT, TcpStream::connect(address)).await??;
        stream.set_nodelay(true)?;
        let address = stream.peer_addr().ok();
        Ok(Self { address, ..Self::join_over(stream, hello).await? })
    }

    /// Like [`join`](Self::join), but over a stream that is already connected, such as a TLS
    /// stream.
    pub async fn join_over(
        stream: impl AsyncRead + AsyncWrite + std::fmt::Debug + Send + Sync + Unpin + 'static,
        hello: Hello,
    ) -> Result<Self, ConnectionError> {
        let now = Instant::now();
        let mut client = Self {
            frames: read_frames(Box::new(stream)),
            address: None,
            unsent: BytesMut::new(),
            welcome: Welcome::default(),
            view: View::default(),
            pending: VecDeque::new(),
            started: now,
            last_sent: now,
            last_received: now,
            ping_sent: None,
            timer: Box::pin(sleep(KEEP_ALIVE)),
            received_bytes: 0,
        };
        let compact = hello.compact.or(Some(true));
        client.send(Request::Hello(Hello { protocol: proto::VERSION, compact, ..hello })).await?;
        client.wait_for(|event| matches!(event, Kind::Welcome(_)).then_some(())).await?;
        Ok(client)
    }

    /// The address that [`join`](Self::join) connected to.
    pub fn server_address(&self) -> std::io::Result<std::net::SocketAddr> {
        self.address.ok_or_else(|| std::io::ErrorKind::NotConnected.into())
    }

    /// The Welcome of the current scene.
    pub fn welcome(&self) -> &Welcome {
        &self.welcome
    }

    /// The units in view, as of the last frame.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Milliseconds since connecting: a clock for a [`Pilot`](super::Pilot).
    pub fn clock_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// All the bytes received so far.
    pub fn received_bytes(&self) -> u64 {
        self.received_bytes
    }

    /// Sends a request.
    pub async fn send(&mut self, request: Request) -> Result<(), ConnectionError> {
        let frame = ClientFrame::from(request);
        let length = frame.encoded_len();
        if length > proto::MAX_CLIENT_FRAME {
            return Err(ConnectionError::RequestTooLong(length));
        }
        crate::proto::framing::put(&frame, &mut self.unsent);
        self.last_sent = Instant::now();
        self.frames.get_mut().write_all_buf(&mut self.unsent).await?;
        Ok(self.frames.get_mut().flush().await?)
    }

    /// Waits for a frame and applies it to the view. While it waits, it sends pings when they are
    /// due. It is cancel-safe, so it can be a branch of `select!`.
    pub async fn next_frame(&mut self) -> Result<ServerFrame, ConnectionError> {
        match self.pending.pop_front() {
            Some(frame) => Ok(frame),
            None => self.read_frame().await,
        }
    }

    async fn keep_alive(&mut self) -> Result<(), ConnectionError> {
        // Even a client that is sending requests must ping when it receives nothing, to check that
        // the server is still there.
        let quiet_since = if self.ping_sent.is_some() {
            self.last_sent
        } else {
            self.last_sent.min(self.last_received)
        };
        let (now, give_up) = (Instant::now(), self.ping_sent.map(|ping_sent| ping_sent + TIMEOUT));
        if give_up.is_some_and(|give_up| now >= give_up) {
            return Err(ConnectionError::TimedOut);
        } else if now >= quiet_since + KEEP_ALIVE {
            self.ping_sent.get_or_insert(now);
            return self.send(Request::Ping(PingRequest { nonce: 0, clock_ms: 0 })).await;
        }
        let ping = quiet_since + KEEP_ALIVE;
        self.timer.as_mut().reset(give_up.map_or(ping, |give_up| give_up.min(ping)));
        Ok(())
    }

    async fn read_frame(&mut self) -> Result<ServerFrame, ConnectionError> {
        let bytes = loop {
            tokio::select! {
                biased;
                // The timer comes first. Otherwise a client that always has a frame waiting would
                // never ping.
                () = &mut self.timer => self.keep_alive().await?,
                bytes = self.frames.next() => break bytes.ok_or(ConnectionError::Disconnected)??,
            }
        };
        (self.last_received, self.ping_sent) = (Instant::now(), None);
        self.received_bytes += 4 + bytes.len() as u64;
        let frame = decode_frame(&bytes[..])?;
        for event in &frame.events {
            match &event.kind {
                Some(Kind::Welcome(welcome)) => self.welcome.clone_from(welcome),
                Some(Kind::Closed(closed)) => return Err(ConnectionError::Closed(closed.clone())),
                _ => {}
            }
        }
        self.view.apply(&frame)?;
        Ok(frame)
    }

    /// Reads frames until `pick` returns a value for one of their events. Every frame is applied to
    /// the view. Frames that a pilot needs are also kept for [`next_frame`](Self::next_frame).
    pub async fn wait_for<T>(
        &mut self,
        mut pick: impl FnMut(Kind) -> Option<T>,
    ) -> Result<T, ConnectionError> {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let frame = timeout_at(deadline, self.read_frame()).await??;
            let for_pilot = |event: &SceneEvent| {
                matches!(
                    event.kind,
                    Some(
                        Kind::Correction(_)
                            | Kind::Control(_)
                            | Kind::Pace(_)
                            | Kind::Dash(_)
                            | Kind::Path(_)
                            | Kind::Obstacle(_)
                            | Kind::Message(_)
                            | Kind::Update(_)
                            | Kind::Leave(_)
                    )
                ) || matches!(&event.kind, Some(Kind::Enter(enter)) if !enter.blocks.is_empty())
            };
            if frame.events.iter().any(for_pilot) {
                self.pending.drain(..(self.pending.len() + 1).saturating_sub(MAX_PENDING));
                self.pending.push_back(frame.clone());
            }
            if let Some(picked) = frame.events.into_iter().find_map(|event| pick(event.kind?)) {
                return Ok(picked);
            }
        }
    }

    /// Downloads the scene's terrain. It stays valid for as long as the Welcome's `terrain_hash` is
    /// the same.
    pub async fn download_terrain(&mut self) -> Result<Terrain, ConnectionError> {
        let mut terrain_cache = TerrainCache::default();
        loop {
            // A Welcome may have changed the scene, so each request asks for the next missing part
            // of the current scene's terrain.
            terrain_cache.find(&self.welcome.terrain_hash);
            self.send(Request::Terrain(terrain_cache.poll(0).unwrap_or_default())).await?;
            let answer = self.wait_for(|event| {
                matches!(event, Kind::Terrain(_) | Kind::Welcome(_)).then_some(event)
            });
            if let Kind::Terrain(part) = answer.await?
                && let Some(terrain) =
                    terrain_cache.handle_part(&part).map_err(ConnectionError::Terrain)?
            {
                return Ok(Terrain::clone(&terrain));
            }
        }
    }

    /// Leaves the scene at once. If the connection is only dropped, the player's units stay for the
    /// grace period.
    pub async fn leave(mut self) -> Result<(), ConnectionError> {
        self.send(Request::Goodbye(Goodbye {})).await?;
        // Closing with frames unread would reset the connection, and could lose the Goodbye.
        Ok(timeout(TIMEOUT, async { while let Some(Ok(_)) = self.frames.next().await {} }).await?)
    }
}
