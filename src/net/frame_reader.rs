//! The receiving half of a connection, and the TLS and WebSocket handshakes that come first.

use std::io::ErrorKind;
use std::sync::Arc;

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_stream::StreamExt;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec, LengthDelimitedCodecError};

use super::framing::{Framing, READ_BUFFER_BYTES};
use super::inbox::ClientLink;
use super::outbox::Transport;
use super::rate_limit::{RateLimitedReader, Reader};
use super::socket::DirectSocket;
use super::stream::{SharedStream, Stream};
use super::websocket;
use crate::proto::closed::Reason;
use crate::proto::{Closed, MAX_CLIENT_FRAME};

/// Without this limit, the kernel would buffer megabytes for a client that does not read, and the
/// server's own limits could not see those bytes.
#[cfg(target_os = "linux")]
const KERNEL_UNSENT_BYTES: u32 = 64 << 10;

/// The message to close a connection with. It is `None` if the client is already gone.
pub(super) type CloseReason = Option<Closed>;

pub(super) fn protocol(detail: impl Into<String>) -> CloseReason {
    Some(Closed::new(Reason::Protocol, detail))
}

pub(super) fn split(stream: impl Stream + 'static) -> (Reader, Transport) {
    let stream = SharedStream::new(stream);
    (Box::new(stream.clone()), Transport::Stream(stream))
}

pub(super) async fn open(
    mut stream: TcpStream,
    tls: Option<TlsAcceptor>,
    framing: Framing,
) -> Option<(Reader, Transport)> {
    // A frame already holds everything from one tick, so waiting for more data would only add
    // delay.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(KERNEL_UNSENT_BYTES);
    let Some(tls) = tls else {
        if framing == Framing::WebSocket {
            websocket::handshake(&mut stream).await?;
        }
        let (reader, writer) = stream.into_split();
        return Some((Box::new(reader), Transport::Socket(writer)));
    };
    let stream = tls.accept(DirectSocket(stream)).await;
    let mut stream =
        stream.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()?;
    if framing == Framing::WebSocket {
        websocket::handshake(&mut stream).await?;
    }
    Some(split(stream))
}

pub(super) enum FrameReader {
    Lengths(FramedRead<RateLimitedReader, LengthDelimitedCodec>),
    WebSocket(Box<websocket::Messages>),
}

impl FrameReader {
    pub async fn new(reader: RateLimitedReader, link: &Arc<ClientLink>) -> Self {
        if link.outbox.framing == Framing::WebSocket {
            return Self::WebSocket(Box::new(
                Box::pin(websocket::messages(reader, Arc::clone(link))).await,
            ));
        }
        let codec = LengthDelimitedCodec::builder().max_frame_length(MAX_CLIENT_FRAME).new_codec();
        Self::Lengths(FramedRead::with_capacity(reader, codec, READ_BUFFER_BYTES))
    }

    /// The next frame. It is `None` for a ping or pong of the WebSocket protocol itself.
    pub async fn next(
        &mut self,
        flood: impl FnOnce() -> CloseReason,
    ) -> Result<Option<Bytes>, CloseReason> {
        let failure = match self {
            Self::Lengths(frames) => match frames.next().await.ok_or(None)? {
                Ok(bytes) => return Ok(Some(bytes.into())),
                Err(error) => error,
            },
            Self::WebSocket(messages) => match messages.next().await.ok_or(None)? {
                Ok(Message::Binary(bytes)) => return Ok(Some(bytes)),
                Ok(Message::Ping(_) | Message::Pong(_)) => return Ok(None),
                Err(Error::Io(error)) => error,
                Ok(Message::Close(_))
                | Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => {
                    return Err(None);
                }
                Err(Error::Protocol(error)) => {
                    return Err(protocol(format!("not a WebSocket frame: {error}")));
                }
                _ => {
                    let form = format!("one ClientFrame of {MAX_CLIENT_FRAME} bytes at most");
                    return Err(protocol(format!(
                        "a message is binary, and is {form}, with no length before it"
                    )));
                }
            },
        };
        Err(if failure.kind() == ErrorKind::QuotaExceeded {
            flood()
        } else if failure.get_ref().is_some_and(|cause| cause.is::<LengthDelimitedCodecError>()) {
            let length = format!("a 4-byte big-endian length, of {MAX_CLIENT_FRAME} at most");
            protocol(format!("a frame is {length}, and then a ClientFrame"))
        } else {
            None
        })
    }

    /// Reads and discards input until the client closes its side. It stops reading if the client
    /// goes over its byte rate.
    pub async fn drain(&mut self) {
        let reader = match self {
            Self::Lengths(frames) => frames.get_mut(),
            Self::WebSocket(messages) => messages.get_mut().reader_mut(),
        };
        let read = tokio::io::copy(reader, &mut tokio::io::sink()).await;
        if read.is_err_and(|error| error.kind() == ErrorKind::QuotaExceeded) {
            std::future::pending().await
        }
    }
}
