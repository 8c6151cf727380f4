//! The quickest way to write to a socket.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Writes without blocking. Unlike `try_write`, it does not first ask the runtime whether the
/// socket is writable.
pub(super) fn send_now(socket: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    return socket2::SockRef::from(socket).send_with_flags(bytes, libc::MSG_NOSIGNAL);
    #[cfg(not(target_os = "linux"))]
    socket.try_write(bytes)
}

/// A socket for TLS to write to with [`send_now`]. On a bare `TcpStream`, rustls uses `writev`, which costs the kernel more.
pub(super) struct DirectSocket(pub TcpStream);

impl AsyncRead for DirectSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, out)
    }
}

impl AsyncWrite for DirectSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match send_now(&self.0, bytes) {
            // The runtime must see the full socket for itself, so that it wakes the task when there is room.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Pin::new(&mut self.0).poll_write(context, bytes)
            }
            outcome => Poll::Ready(outcome),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
