//! The WebSocket handshake, and the reading of WebSocket messages.
//!
//! tungstenite does both. It is not used for sending: a server's messages are not masked, so a
//! frame only needs a different header (see `framing.rs`). A scene therefore writes to these
//! sockets as directly as to any other.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, Join};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::framing::READ_BUFFER_BYTES;
use super::inbox::ClientLink;
use super::rate_limit::RateLimitedReader;
use crate::proto::MAX_CLIENT_FRAME;

const NOT_A_WEBSOCKET: &str = "HTTP/1.1 426 Upgrade Required\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nThis is Waystride's WebSocket listener, for game clients. The page is on the admin listener.\n";

pub(super) type Messages = WebSocketStream<Join<RateLimitedReader, Replies>>;

fn config() -> Option<WebSocketConfig> {
    let config =
        WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
    Some(config.max_frame_size(Some(MAX_CLIENT_FRAME)).max_message_size(Some(MAX_CLIENT_FRAME)))
}

/// Answers the HTTP request that opens a WebSocket, on any path and from any origin.
pub(super) async fn handshake(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Option<()> {
    // tungstenite refuses a request that has more bytes after it. So dropping the stream that it
    // returns loses no data.
    let Err(error) =
        tokio_tungstenite::accept_async_with_config(&mut *stream, config()).await.map(drop)
    else {
        return Some(());
    };
    tracing::debug!(%error, "a WebSocket handshake failed");
    stream.write_all(NOT_A_WEBSOCKET.as_bytes()).await.ok()?;
    _ = stream.shutdown().await;
    None
}

pub(super) async fn messages(reader: RateLimitedReader, link: Arc<ClientLink>) -> Messages {
    WebSocketStream::from_raw_socket(tokio::io::join(reader, Replies(link)), Role::Server, config())
        .await
}

/// Receives the pongs that tungstenite writes. Each goes into the outbox whole, so that it cannot
/// land in the middle of a scene's message.
pub(super) struct Replies(Arc<ClientLink>);

impl AsyncWrite for Replies {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.outbox.send_as_is(bytes.into());
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
