//! Accepts TCP connections, and retries after errors.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};

use super::metrics::NetMetrics;

/// How long to wait after a failed accept. If the process has no file descriptors left, an
/// immediate retry would fail too.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A TCP listener that keeps running when an accept fails.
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
                // This error concerns only one client, so the others must not be delayed by it.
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
