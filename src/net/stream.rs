//! A stream that is not a plain socket, such as TLS. A connection's task reads it while a scene's thread writes to it.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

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
