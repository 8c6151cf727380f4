//! The sending half of a connection.
//!
//! A scene writes straight to the socket, without blocking and without waking the connection's task.
//! Only what the kernel will not take is queued here, for that task to send when it can.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::{Buf, BytesMut};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::Notify;

use super::NetMetrics;
use crate::proto::closed::Reason;
use crate::proto::scene_event::Kind;
use crate::proto::{self, Closed};
use crate::sync::frame;

#[derive(Default)]
struct Queue {
    bytes: BytesMut,
    closed: bool,
}

pub(crate) struct Outbox {
    socket: OwnedWriteHalf,
    queue: Mutex<Queue>,
    limit: usize,
    changed: Notify,
    metrics: Arc<NetMetrics>,
}

impl Outbox {
    pub(super) fn new(socket: OwnedWriteHalf, limit: usize, metrics: Arc<NetMetrics>) -> Self {
        Self { socket, queue: Mutex::default(), limit, changed: Notify::new(), metrics }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends whole frames, with one write at most. A client that is too far behind is closed.
    pub fn send(&self, frames: &[u8]) {
        let mut queue = self.queue();
        if queue.closed {
            return;
        }
        // One tick's frames are taken whatever their size, or a join in a crowd could never succeed.
        if queue.bytes.len() > self.limit {
            drop(queue);
            let detail = format!("the client left more than {} bytes unread", self.limit);
            return self.close(Some(Closed::new(Reason::TooSlow, detail)));
        }
        // After an error everything is queued, and the connection's task meets the same error.
        let written = if queue.bytes.is_empty() { self.write(frames).unwrap_or(0) } else { 0 };
        if written < frames.len() {
            queue.bytes.extend_from_slice(&frames[written..]);
            self.changed.notify_one();
        }
    }

    /// Takes no more frames, and queues the last word. Only the first call counts.
    pub fn close(&self, closed: Option<Closed>) {
        let mut queue = self.queue();
        if !std::mem::replace(&mut queue.closed, true)
            && let Some(closed) = closed
        {
            self.metrics.closed.get(&closed.reason()).inspect(|counter| counter.increment(1));
            tracing::debug!(reason = proto::label(closed.reason().as_str_name()), detail = ?closed.detail, "closing a connection");
            let (mut event, mut frames) = (Vec::new(), Vec::new());
            frame::write_event(Kind::Closed(closed), &mut event);
            frame::write_frames(0, 0, &event, &mut frames);
            queue.bytes.extend_from_slice(&frames);
        }
        self.changed.notify_one();
    }

    fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        match self.socket.try_write(bytes) {
            Ok(written) => {
                self.metrics.socket_writes.increment(1);
                self.metrics.sent_bytes.increment(written as u64);
                Ok(written)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Err(error) => Err(error),
        }
    }

    fn write_queued(&self) -> io::Result<()> {
        let mut queue = self.queue();
        let written = self.write(&queue.bytes)?;
        queue.bytes.advance(written);
        if queue.bytes.is_empty() {
            // Gives the memory back.
            queue.bytes = BytesMut::new();
        }
        Ok(())
    }

    fn is_queued(&self) -> bool {
        !self.queue().bytes.is_empty()
    }

    /// Sends whatever gets queued, until the outbox is closed or the socket fails.
    pub(super) async fn pump(&self) -> io::Result<()> {
        while !self.queue().closed {
            tokio::select! {
                ready = self.socket.writable(), if self.is_queued() => ready.and_then(|()| self.write_queued())?,
                () = self.changed.notified() => {}
            }
        }
        Ok(())
    }

    /// Sends the rest of a closed outbox, and ends the stream.
    pub(super) async fn finish(&self) -> io::Result<()> {
        while self.is_queued() {
            self.socket.writable().await?;
            self.write_queued()?;
        }
        socket2::SockRef::from(self.socket.as_ref()).shutdown(std::net::Shutdown::Write)
    }
}
