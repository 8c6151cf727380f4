//! The receiving half of a connection, and the handshakes before it.

use std::sync::Arc;

use bytes::Bytes;
use tokio::io::AsyncRead;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_stream::StreamExt;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec, LengthDelimitedCodecError};

use super::outbox::Wire;
use super::{Framing, Outbox, websocket};
use crate::proto::closed::Reason;
use crate::proto::{Closed, MAX_CLIENT_FRAME};

/// Enough for most requests. The buffer grows to fit a longer one.
pub(super) const READ_BUFFER_BYTES: usize = 256;

/// How a connection ends: with a reason to give, or with nobody left to give one to.
pub(super) type Ending = Option<Closed>;

pub(super) type Reader = Box<dyn AsyncRead + Send + Sync + Unpin>;

pub(super) fn protocol(detail: impl Into<String>) -> Ending {
    Some(Closed::new(Reason::Protocol, detail))
}

pub(super) async fn open(
    (mut stream, tls, framing): (TcpStream, Option<TlsAcceptor>, Framing),
) -> Option<(Reader, Wire)> {
    // A frame is a whole tick's news, so there is nothing to gain by waiting for more.
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else {
        if framing == Framing::WebSocket {
            websocket::greet(&mut stream).await?;
        }
        let (reader, writer) = stream.into_split();
        return Some((Box::new(reader), Wire::Socket(writer)));
    };
    let stream = tls.accept(stream).await;
    let mut stream =
        stream.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()?;
    if framing == Framing::WebSocket {
        websocket::greet(&mut stream).await?;
    }
    let (reader, writer) = tokio::io::split(stream);
    Some((
        Box::new(reader),
        Wire::Stream(tokio::sync::Mutex::new((Box::new(writer), Default::default()))),
    ))
}

pub(super) enum Intake {
    Lengths(FramedRead<Reader, LengthDelimitedCodec>),
    WebSocket(Box<websocket::Messages>),
}

impl Intake {
    pub async fn new(reader: Reader, outbox: &Arc<Outbox>) -> Self {
        if outbox.framing == Framing::WebSocket {
            return Self::WebSocket(Box::new(
                Box::pin(websocket::messages(reader, Arc::clone(outbox))).await,
            ));
        }
        let codec = LengthDelimitedCodec::builder().max_frame_length(MAX_CLIENT_FRAME).new_codec();
        Self::Lengths(FramedRead::with_capacity(reader, codec, READ_BUFFER_BYTES))
    }

    /// The next frame, or `None` for one of a WebSocket's own pings and pongs.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Ending> {
        match self {
            Self::Lengths(frames) => frames.next().await.ok_or(None)?.map(|bytes| Some(bytes.into())).map_err(|error| {
                error.get_ref().filter(|cause| cause.is::<LengthDelimitedCodecError>())?;
                protocol(format!("a frame is a 4-byte big-endian length, of {MAX_CLIENT_FRAME} at most, and then a ClientFrame"))
            }),
            Self::WebSocket(messages) => match messages.next().await.ok_or(None)? {
                Ok(Message::Binary(bytes)) => Ok(Some(bytes)),
                Ok(Message::Ping(_) | Message::Pong(_)) => Ok(None),
                Ok(Message::Close(_)) | Err(Error::Io(_) | Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => Err(None),
                Err(Error::Protocol(error)) => Err(protocol(format!("not a WebSocket frame: {error}"))),
                _ => Err(protocol(format!("a message is binary, and is one ClientFrame of {MAX_CLIENT_FRAME} bytes at most, with no length before it"))),
            },
        }
    }

    /// Reads and drops whatever comes, until the client closes its side.
    pub async fn drain(&mut self) -> std::io::Result<u64> {
        let reader = match self {
            Self::Lengths(frames) => frames.get_mut(),
            Self::WebSocket(messages) => messages.get_mut().reader_mut(),
        };
        tokio::io::copy(reader, &mut tokio::io::sink()).await
    }
}
