//! A session with a socket and a clock. The socket has a thread of its own, so a game needs no runtime.

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{
    self,
    error::{TryRecvError, TrySendError},
};
use tokio_stream::StreamExt;

use super::framing::{decode_frame, read_frames};
use super::{Action, ConnectionError, Options, Session};
use crate::proto::client_frame::Request;
use crate::proto::scene_event::Kind;
use crate::proto::{self, ServerFrame};

/// The most frames that wait in each direction. When the incoming queue is full, the socket is not
/// read. When the outgoing queue is full, the connection counts as broken.
const QUEUE_LENGTH: usize = 1024;
/// How long a connection that is being closed may take to send its last requests.
const LINGER: Duration = Duration::from_secs(1);

type Reports = mpsc::Sender<Result<ServerFrame, String>>;
type SocketTask = dyn Fn(String, mpsc::Receiver<Request>, Reports) + Send + Sync;

struct Socket {
    requests: mpsc::Sender<Request>,
    reports: mpsc::Receiver<Result<ServerFrame, String>>,
}

/// A player's client, for use in a game loop. No call blocks. It dereferences to a [`Session`], so
/// it has all of a session's methods.
pub struct Client {
    session: Session,
    socket_task: Arc<SocketTask>,
    socket: Option<Socket>,
    thread: Option<JoinHandle<()>>,
    started: Instant,
    now_ms: u64,
}

impl Client {
    /// Starts joining over TCP. The address is `host:port`, with or without `tcp://`. It may be
    /// several such addresses, separated by commas.
    pub fn new(address: impl Into<String>, options: Options) -> Self {
        Self::with_transport(address, options, async |address: String| {
            let stream = TcpStream::connect(address.trim_start_matches("tcp://")).await?;
            stream.set_nodelay(true).map(|()| stream)
        })
    }

    /// Like [`new`](Self::new), but `connect` opens the stream for each address, for example with
    /// TLS. `connect` runs in a tokio runtime.
    pub fn with_transport<S: AsyncRead + AsyncWrite>(
        address: impl Into<String>,
        mut options: Options,
        connect: impl AsyncFn(String) -> io::Result<S> + Send + Sync + 'static,
    ) -> Self {
        let socket_task = Arc::new(move |address: String, requests, reports: Reports| {
            let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(reports.try_send(Err(error.to_string()))),
            };
            runtime.block_on(async {
                let exchange = async {
                    let ending = match connect(address.clone()).await {
                        Ok(stream) => run_socket(stream, requests, &reports).await.to_string(),
                        Err(error) => format!("cannot connect to {address}: {error}"),
                    };
                    _ = reports.send(Err(ending)).await;
                };
                tokio::select! {
                    () = exchange => {}
                    () = async { reports.closed().await; tokio::time::sleep(LINGER).await } => {}
                }
            });
            // Dropping the runtime normally would wait for any DNS lookup that is still running.
            runtime.shutdown_background();
        });
        options.hello.compact.get_or_insert(true);
        let (session, started) = (Session::new(address, options), Instant::now());
        let mut client =
            Self { session, socket_task, socket: None, thread: None, started, now_ms: 0 };
        client.flush();
        client
    }

    /// The time of the last [`update`](Self::update). Pass this time to pilots until the next
    /// update.
    pub fn now_ms(&self) -> u64 {
        self.now_ms
    }

    /// Handles the frames that have arrived, sends the requests that are due, and returns the
    /// events. Call it on every frame of the game.
    pub fn update(&mut self) -> Vec<Kind> {
        self.now_ms = self.started.elapsed().as_millis() as u64;
        let mut events = Vec::new();
        for _ in 0..QUEUE_LENGTH {
            let Some(socket) = self.socket.as_mut() else { break };
            match socket.reports.try_recv() {
                Ok(Ok(frame)) => {
                    self.session.handle_frame(&frame, self.now_ms);
                    events.extend(frame.events.into_iter().filter_map(|event| event.kind));
                }
                Ok(Err(cause)) => self.socket_failed(cause),
                Err(TryRecvError::Disconnected) => {
                    self.socket_failed("the socket's thread ended".into())
                }
                Err(TryRecvError::Empty) => break,
            }
        }
        self.flush();
        events
    }

    fn socket_failed(&mut self, cause: String) {
        self.socket = None;
        self.session.disconnected(cause, self.now_ms);
    }

    /// Sends the orders given since the last update immediately, instead of with the next update.
    pub fn flush(&mut self) {
        while let Some(action) = self.session.poll(self.now_ms) {
            match action {
                Action::Connect(address) => self.connect(address),
                Action::Send(request) => {
                    // If the socket has ended, the next update finds out why.
                    if let Some(socket) = &self.socket
                        && let Err(TrySendError::Full(_)) = socket.requests.try_send(request)
                    {
                        self.socket_failed("the server is not reading".into());
                    }
                }
                Action::Disconnect => self.socket = None,
            }
        }
    }

    fn connect(&mut self, address: String) {
        let ((requests, unsent), (reporter, reports)) =
            (mpsc::channel(QUEUE_LENGTH), mpsc::channel(QUEUE_LENGTH));
        let (socket_task, thread) =
            (Arc::clone(&self.socket_task), std::thread::Builder::new().name("waystride".into()));
        match thread.spawn(move || socket_task(address, unsent, reporter)) {
            Ok(thread) => {
                (self.socket, self.thread) = (Some(Socket { requests, reports }), Some(thread))
            }
            Err(error) => self.socket_failed(format!("cannot start a thread: {error}")),
        }
    }

    /// Leaves, and waits up to a second for the Goodbye to be sent. If a client is only dropped,
    /// its units stay for the scene's grace period.
    pub fn close(mut self) {
        self.session.leave();
        self.flush();
        if let Some(thread) = self.thread {
            _ = thread.join();
        }
    }
}

/// Reads frames from the stream and writes requests to it, until the stream ends.
async fn run_socket(
    stream: impl AsyncRead + AsyncWrite,
    mut requests: mpsc::Receiver<Request>,
    reports: &Reports,
) -> ConnectionError {
    let (reader, mut writer) = tokio::io::split(stream);
    let read = async {
        let mut frames = read_frames(reader);
        while let Some(bytes) = frames.next().await {
            _ = reports.send(Ok(decode_frame(bytes?)?)).await;
        }
        Ok(ConnectionError::Disconnected)
    };
    let write = async {
        let (mut batch, mut bytes) = (Vec::new(), BytesMut::new());
        while requests.recv_many(&mut batch, QUEUE_LENGTH).await > 0 {
            for request in batch.drain(..) {
                proto::framing::put(&proto::ClientFrame::from(request), &mut bytes);
            }
            writer.write_all_buf(&mut bytes).await?;
            writer.flush().await?;
        }
        writer.shutdown().await
    };
    // A failed write does not end the connection, because the server's last frame may not have been
    // read yet.
    tokio::select! {
        ending = read => ending.unwrap_or_else(|error: ConnectionError| error),
        never = async { _ = write.await; std::future::pending().await } => never,
    }
}

impl Deref for Client {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Client").field("status", &self.status()).finish_non_exhaustive()
    }
}
