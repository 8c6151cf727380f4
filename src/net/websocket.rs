//! Frames as the messages of a WebSocket.
//!
//! tungstenite does the handshake and the reading. A server's messages are not masked, so sending one
//! only takes another header, and a scene writes to these sockets as directly as to any other.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, Join};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::Outbox;
use super::intake::READ_BUFFER_BYTES;
use super::meter::Metered;
use crate::proto::MAX_CLIENT_FRAME;

const LAST_BINARY_FRAME: u8 = 0x82;
/// A close frame with the code 1000. The reason is in the Closed before it.
pub(super) const CLOSE: &[u8] = &[0x88, 2, 0x03, 0xe8];
const NOT_A_WEBSOCKET: &str = "HTTP/1.1 426 Upgrade Required\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nThis is Waystride's WebSocket listener, for game clients. The page is on the admin listener.\n";

pub(super) type Messages = WebSocketStream<Join<Metered, Replies>>;

fn config() -> Option<WebSocketConfig> {
    let config =
        WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
    Some(config.max_frame_size(Some(MAX_CLIENT_FRAME)).max_message_size(Some(MAX_CLIENT_FRAME)))
}

/// Answers the HTTP request that opens a WebSocket, on any path and from any origin.
pub(super) async fn greet(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Option<()> {
    // It refuses a request with anything after it, so no bytes are lost with what it returns.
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

pub(super) async fn messages(reader: Metered, outbox: Arc<Outbox>) -> Messages {
    WebSocketStream::from_raw_socket(
        tokio::io::join(reader, Replies(outbox)),
        Role::Server,
        config(),
    )
    .await
}

/// Turns length-prefixed frames into messages.
pub(super) fn reframe(mut frames: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(frames.len() + 8);
    while let Some((frame, rest)) = crate::proto::framing::split(frames) {
        out.push(LAST_BINARY_FRAME);
        match frame.len() {
            length @ ..126 => out.push(length as u8),
            length @ ..65_536 => out.extend([126].into_iter().chain((length as u16).to_be_bytes())),
            length => out.extend([127].into_iter().chain((length as u64).to_be_bytes())),
        }
        out.extend_from_slice(frame);
        frames = rest;
    }
    out
}

/// Takes tungstenite's pongs, each whole, so that none lands in the middle of a scene's message.
pub(super) struct Replies(Arc<Outbox>);

impl AsyncWrite for Replies {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.send_as_is(bytes.into());
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_frame_of_any_length_is_one_message() {
        let lengths = [0, 1, 125, 126, 65_535, 65_536, 1 << 20];
        let frames = lengths
            .map(|length: u32| [&length.to_be_bytes()[..], &vec![7; length as usize]].concat());
        let wire = tokio::io::join(io::Cursor::new(reframe(&frames.concat())), tokio::io::sink());
        let mut client = WebSocketStream::from_raw_socket(wire, Role::Client, None).await;
        for frame in frames {
            assert_eq!(client.next().await.unwrap().unwrap().into_data(), frame[4..]);
        }
    }
}
