//! Accepts TCP connections, and retries after errors.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};

use super::metrics::NetMetrics;

/// How long to wait after a failed accept. Out of file descriptors, it would fail again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A listener for which a failure to accept is not the end.
pub(crate) struct Listener {
    socket: TcpListener,
    metrics: Arc<NetMetrics>,
    warned: Option<tokio::time::Instant>,
}

impl Listener {
    pub fn new(socket: TcpListener, metrics: Arc<NetMetrics>) -> Self {
        Self { socket, metrics, warned: None }
    }

    pub async fn next(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok(accepted) => return accepted,
                // That is one client's doing, and the rest must not wait for it.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset
                    ) => {}
                Err(error) => {
                    self.metrics.hit("open_files");
                    if self.warned.is_none_or(|warned| warned.elapsed().as_secs() >= 10) {
                        self.warned = Some(tokio::time::Instant::now());
                        tracing::warn!(%error, "cannot accept a connection; if files have run out, raise `ulimit -n`");
                    }
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }
}
