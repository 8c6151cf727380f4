//! Small helpers that several files use.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// Opens a socket, within a time limit.
pub async fn connect_socket(
    address: std::net::SocketAddr,
) -> std::io::Result<tokio::net::TcpStream> {
    let socket =
        tokio::time::timeout(Duration::from_secs(30), tokio::net::TcpStream::connect(address))
            .await??;
    socket.set_nodelay(true).and(Ok(socket))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
