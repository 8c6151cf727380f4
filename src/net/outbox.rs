//! The sending half of a connection.
//!
//! A scene writes directly to the socket. It does not block, and does not wake the connection's
//! task. Only the bytes that the kernel does not accept are queued here, and the connection's task
//! sends them later. With TLS, the scene's thread encrypts them too.

use std::borrow::Cow;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::Notify;
use tokio::task::coop::unconstrained;

use super::framing::{CLOSE, Framing, reframe};
use super::metrics::NetMetrics;
use super::socket::send_now;
use super::stream::SharedStream;
use crate::prefetch::prefetch;
use crate::proto::closed::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::{self, Closed};
use crate::sync::frame::{self, Form};

/// The most bytes that a stream is given from the queue at once. The queue is locked while they are encrypted.
const PART_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Queue {
    bytes: BytesMut,
    /// The most bytes that one tick has added since the queue was last empty, such as the Enter
    /// events of a crowd. This amount does not count against the limit. Otherwise a client on a
    /// slow link could never join a crowd.
    burst: usize,
    /// Set if a stream has taken bytes that it could not pass on yet.
    needs_flush: bool,
    closed: bool,
    /// Whether its last frame is a `Closed`.
    has_reason: bool,
}

impl Queue {
    fn is_done(&self) -> bool {
        self.bytes.is_empty() && !self.needs_flush
    }

    fn advance(&mut self, written: usize) {
        self.bytes.advance(written);
        if self.bytes.is_empty() {
            // Free the buffer's memory.
            (self.bytes, self.burst) = (BytesMut::new(), 0);
        }
    }
}

/// Where the bytes go.
pub(super) enum Transport {
    Socket(OwnedWriteHalf),
    Stream(SharedStream),
}

pub(crate) struct Outbox {
    pub framing: Framing,
    transport: Transport,
    queue: Mutex<Queue>,
    limit: usize,
    changed: Notify,

    metrics: Arc<NetMetrics>,
}

/// The result of a write or a flush, if it needs no wait and does not fail.
fn at_once<T>(operation: impl Future<Output = io::Result<T>>) -> Option<T> {
    // tokio would otherwise refuse to let one task write to more than about a hundred sockets.
    unconstrained(operation).now_or_never()?.ok()
}

impl Outbox {
    pub(super) fn new(
        (transport, framing): (Transport, Framing),
        limit: usize,
        metrics: Arc<NetMetrics>,
    ) -> Self {
        Self { framing, transport, queue: Mutex::default(), limit, changed: Notify::new(), metrics }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        crate::lock(&self.queue)
    }

    /// A field from each of the cache lines that a write reads, for a prefetch.
    #[inline]
    fn sample_fields(&self) -> impl Sized {
        let socket = match &self.transport {
            #[cfg(unix)]
            Transport::Socket(socket) => std::os::fd::AsRawFd::as_raw_fd(socket.as_ref()),
            #[cfg(not(unix))]
            Transport::Socket(_) => 0,
            Transport::Stream(stream) => stream.sample_fields().into(),
        };
        (socket, self.framing, self.limit, self.queue.is_poisoned())
    }

    pub fn is_closed(&self) -> bool {
        self.queue().closed
    }

    /// Sends whole frames, with at most one socket write. It closes a client that has too many
    /// bytes queued.
    pub fn send(&self, frames: &[u8]) {
        self.send_as_is(self.encode(frames));
    }

    /// As [`send`](Self::send), for several connections of one server.
    pub fn send_each(sends: &[(&Self, &[u8])]) {
        // The kernel's work has pushed all this out of the cache. This short loop waits for it once, and not once for each.
        prefetch(sends, |(outbox, _)| outbox.sample_fields());
        let (mut writes, mut bytes) = (0, 0);
        for (outbox, frames) in sends {
            let written = outbox.write_or_queue(&outbox.encode(frames));
            (writes, bytes) = (writes + u64::from(written > 0), bytes + written as u64);
        }
        // All threads share these counters, so they are not touched for each write.
        if let Some((outbox, _)) = sends.first() {
            outbox.metrics.socket_writes.increment(writes);
            outbox.metrics.sent_bytes.increment(bytes);
        }
    }

    pub(super) fn encode<'a>(&self, frames: &'a [u8]) -> Cow<'a, [u8]> {
        match self.framing {
            Framing::Lengths => frames.into(),
            Framing::WebSocket => reframe(frames).into(),
        }
    }

    pub(super) fn send_as_is(&self, bytes: Cow<[u8]>) {
        self.count(self.write_or_queue(&bytes));
    }

    /// Returns how many bytes have been written.
    fn write_or_queue(&self, bytes: &[u8]) -> usize {
        let mut queue = self.queue();
        if queue.closed {
            return 0;
        } else if queue.bytes.len().saturating_sub(queue.burst) > self.limit {
            drop(queue);
            self.drop_slow(
                "send_queue_bytes",
                format!("the client left more than {} bytes unread", self.limit),
            );
            return 0;
        }
        // After an error, everything is queued. The connection's task then gets the same error, and
        // handles it.
        let written = match &self.transport {
            _ if !queue.is_done() => 0,
            Transport::Socket(socket) => send_now(socket.as_ref(), bytes).unwrap_or(0),
            Transport::Stream(stream) => {
                let mut stream = stream.lock();
                let written = at_once(stream.write(bytes));
                queue.needs_flush = written.is_some() && at_once(stream.flush()).is_none();
                written.unwrap_or(0)
            }
        };
        if written < bytes.len() || queue.needs_flush {
            queue.bytes.extend_from_slice(&bytes[written..]);
            queue.burst = queue.burst.max(bytes.len() - written);
            self.changed.notify_one();
        }
        written
    }

    fn drop_slow(&self, limit: &str, detail: String) {
        self.metrics.hit(limit);
        self.close(Some(Closed::new(Reason::TooSlow, detail)));
    }

    /// Stops accepting frames, and queues the `Closed` message. Later calls do nothing.
    pub fn close(&self, closed: Option<Closed>) {
        let mut queue = self.queue();
        if std::mem::replace(&mut queue.closed, true) {
            return;
        }
        if let Some(closed) = closed {
            if let Some(counter) = self.metrics.closed.get(&closed.reason()) {
                counter.increment(1);
            }
            tracing::debug!(reason = proto::label(closed.reason().as_str_name()), detail = ?closed.detail, "closing a connection");
            let (mut event, mut frames) = (Vec::new(), Vec::new());
            frame::write_event(Kind::Closed(closed), &mut event);
            Form::Plain.write_frames(0, 0, &event, &mut frames);
            queue.bytes.extend_from_slice(&self.encode(&frames));
            queue.has_reason = true;
        }
        self.changed.notify_one();
    }

    fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let Transport::Socket(socket) = &self.transport else { return Ok(0) };
        match socket.try_write(bytes) {
            Ok(written) => Ok(self.count(written)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Err(error) => Err(error),
        }
    }

    fn count(&self, written: usize) -> usize {
        self.metrics.socket_writes.increment((written > 0).into());
        self.metrics.sent_bytes.increment(written as u64);
        written
    }

    /// Waits until some of what is queued has been written. It is safe to cancel.
    async fn write_some(&self) -> io::Result<()> {
        match &self.transport {
            Transport::Socket(socket) => socket.writable().await.and_then(|()| self.write_queued()),
            Transport::Stream(stream) => poll_fn(|context| self.poll_stream(stream, context)).await,
        }
    }

    /// Has a stream pass on the bytes that it has taken, or else gives it the next part of the queue.
    fn poll_stream(&self, stream: &SharedStream, context: &mut Context) -> Poll<io::Result<()>> {
        let (mut queue, mut stream) = (self.queue(), stream.lock());
        if queue.needs_flush {
            ready!(Pin::new(&mut *stream).poll_flush(context))?;
            queue.needs_flush = false;
        } else if let Some(part) = queue.bytes.chunks(PART_BYTES).next() {
            let written = ready!(Pin::new(&mut *stream).poll_write(context, part))?;
            if written == 0 {
                return Poll::Ready(Err(ErrorKind::WriteZero.into()));
            }
            queue.advance(self.count(written));
            queue.needs_flush = true;
        }
        Poll::Ready(Ok(()))
    }

    fn write_queued(&self) -> io::Result<()> {
        let mut queue = self.queue();
        self.write(&queue.bytes).map(|written| queue.advance(written))
    }

    /// The bytes that the socket has not taken yet.
    pub fn queued_bytes(&self) -> usize {
        self.queue().bytes.len()
    }

    /// Sends queued bytes until the outbox is closed or the socket fails. It closes a client that
    /// accepts none of them within `time_limit`.
    pub(super) async fn write_until_closed(&self, time_limit: Duration) -> io::Result<()> {
        loop {
            let (is_queued, is_closed) = {
                let queue = self.queue();
                (!queue.is_done(), queue.closed)
            };
            if is_closed {
                return Ok(());
            }
            if !is_queued {
                self.changed.notified().await;
                continue;
            }
            // A write in progress is cancelled only when the outbox closes. `finish` then continues
            // it.
            let closed = async {
                while !self.is_closed() {
                    self.changed.notified().await;
                }
            };
            tokio::select! {
                biased;
                written = tokio::time::timeout(time_limit, self.write_some()) => match written {
                    Ok(written) => written?,
                    Err(_) => self.drop_slow("idle_timeout", format!("the client read next to nothing in {time_limit:?}")),
                },
                () = closed => {}
            }
        }
    }

    async fn flush(&self) -> io::Result<()> {
        while !self.queue().is_done() {
            self.write_some().await?;
        }
        Ok(())
    }

    /// Sends the rest of a closed outbox, and ends the stream.
    ///
    /// Some WebSocket clients, such as Godot's, drop the messages that arrive together with the close. So between a
    /// `Closed` and the close, this waits for `pause`.
    pub(super) async fn finish(&self, pause: impl Future) -> io::Result<()> {
        self.flush().await?;
        if self.framing == Framing::WebSocket {
            if self.queue().has_reason {
                pause.await;
            }
            self.queue().bytes.extend_from_slice(CLOSE);
            self.flush().await?;
        }
        match &self.transport {
            Transport::Socket(socket) => {
                socket2::SockRef::from(socket.as_ref()).shutdown(std::net::Shutdown::Write)
            }
            Transport::Stream(stream) => {
                poll_fn(|context| Pin::new(&mut *stream.lock()).poll_shutdown(context)).await
            }
        }
    }
}

#[cfg(test)]
impl Outbox {
    pub(super) fn over(transport: Transport) -> Self {
        let [requests, received_bytes, socket_writes, sent_bytes] =
            [(); 4].map(|()| metrics::Counter::noop());
        let (connections, closed) = (metrics::Gauge::noop(), Default::default());
        let metrics = NetMetrics {
            connections,
            requests,
            received_bytes,
            socket_writes,
            sent_bytes,
            closed,
            limit_hits: Default::default(),
        };
        Self::new((transport, Framing::Lengths), usize::MAX, Arc::new(metrics))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, BufWriter};
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    /// A `BufWriter` takes bytes that it cannot pass on yet, as TLS does.
    #[tokio::test]
    async fn writes_that_do_not_fit_arrive_whole_and_in_order_with_no_later_write() {
        for is_buffered in [false, true] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut far = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let near = listener.accept().await.unwrap().0;
            socket2::SockRef::from(&near).set_send_buffer_size(16 << 10).unwrap();
            near.writable().await.unwrap();
            let outbox = Outbox::over(if is_buffered {
                let stream = BufWriter::with_capacity(1 << 20, near);
                Transport::Stream(SharedStream::new(stream))
            } else {
                Transport::Socket(near.into_split().1)
            });
            for lengths in [&[40][..], &[900_000], &[40, 3_000_000, 50, 60]] {
                let sent: Vec<_> = lengths.iter().map(|&it| vec![it as u8; it]).collect();
                for bytes in &sent {
                    outbox.send(bytes);
                }
                let mut received = vec![0; lengths.iter().sum()];
                tokio::select! {
                    _ = outbox.write_until_closed(Duration::from_secs(60)) => panic!("it has closed"),
                    read = far.read_exact(&mut received) => assert!(read.is_ok()),
                }
                assert!(received == sent.concat());
            }
        }
    }
}
