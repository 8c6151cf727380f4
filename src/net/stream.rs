//! A stream that is not a plain socket, such as TLS. A connection's task reads it while a scene's thread writes to it.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};
use tokio_rustls::server::TlsStream;

use super::socket::DirectSocket;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {
    /// Loads the memory that a write needs, so that the processor waits for all its parts at once.
    fn prefetch(&self) {}
}

impl Stream for TlsStream<BufWriter<DirectSocket>> {
    fn prefetch(&self) {
        let (socket, session) = self.get_ref();
        std::hint::black_box((
            socket.buffer().len(),
            session.wants_write(),
            session.is_handshaking(),
            session.protocol_version(),
        ));
    }
}

impl<T: AsyncRead + AsyncWrite + Send> Stream for Pin<Box<T>> {}

/// Its lock is held for one poll at a time, and never during a wait.
#[derive(Clone)]
pub(super) struct SharedStream(Arc<Mutex<dyn Stream>>);

impl SharedStream {
    pub fn new(stream: impl Stream + 'static) -> Self {
        Self(Arc::new(Mutex::new(stream)))
    }

    pub fn lock(&self) -> MutexGuard<'_, dyn Stream + 'static> {
        crate::lock(&self.0)
    }

    /// Reads the memory of its lock, for a prefetch.
    #[inline]
    pub fn sample_fields(&self) -> bool {
        self.0.is_poisoned()
    }
}

impl AsyncRead for SharedStream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.lock()).poll_read(context, out)
    }
}
