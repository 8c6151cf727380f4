//! The kinds of connection that `--addr` can name.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::{SinkExt, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_util::codec::{Framed, LengthDelimitedCodec};
use waystride::client::{Connection, ConnectionError};
use waystride::proto::Hello;

use crate::util::{Error, connect_socket};

const BUFFER_BYTES: usize = 4 << 10;

pub struct Transport {
    /// `host:port`.
    pub authority: String,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    /// Set for a WebSocket.
    url: Option<String>,
}

impl Transport {
    pub fn new(address: &str) -> Result<Self, Error> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("tcp", address));
        let authority = rest.split('/').next().unwrap_or_default();
        let (is_websocket, has_tls) = match &*scheme.to_ascii_lowercase() {
            "tcp" => (false, false),
            "tls" => (false, true),
            "ws" => (true, false),
            "wss" => (true, true),
            _ => {
                return Err(format!(
                    "--addr may start with tcp://, tls://, ws:// or wss://, and not {scheme}://"
                )
                .into());
            }
        };
        let host = authority.rsplit_once(':').map_or(authority, |(host, _)| host);
        let tls = has_tls.then(|| connector(host.trim_matches(['[', ']']))).transpose()?;
        Ok(Self {
            authority: authority.into(),
            tls,
            url: is_websocket.then(|| format!("ws://{rest}")),
        })
    }

    pub fn is_plain_tcp(&self) -> bool {
        self.tls.is_none() && self.url.is_none()
    }

    /// Only plain TCP follows a cluster's redirect.
    pub async fn join(
        &self,
        address: SocketAddr,
        hello: Hello,
    ) -> Result<Connection, ConnectionError> {
        if self.is_plain_tcp() {
            return Connection::join(address, hello).await;
        }
        let socket = connect_socket(address).await?;
        match &self.tls {
            Some((tls, name)) => {
                self.join_over(tls.connect(name.clone(), socket).await?, hello).await
            }
            None => self.join_over(socket, hello).await,
        }
    }

    async fn join_over(
        &self,
        stream: impl AsyncRead + AsyncWrite + std::fmt::Debug + Send + Sync + Unpin + 'static,
        hello: Hello,
    ) -> Result<Connection, ConnectionError> {
        match &self.url {
            Some(url) => Connection::join_over(open_websocket(url, stream).await?, hello).await,
            None => Connection::join_over(stream, hello).await,
        }
    }
}

/// It trusts the system's certificates, or those in the file that `SSL_CERT_FILE` names.
#[expect(
    deprecated,
    reason = "as in the server, ring is used because it builds with a C compiler alone"
)]
fn connector(host: &str) -> Result<(TlsConnector, ServerName<'static>), Error> {
    let (found, mut roots) = (rustls_native_certs::load_native_certs(), RootCertStore::empty());
    roots.add_parsable_certificates(found.certs);
    if let Some(error) = found.errors.first().filter(|_| roots.is_empty()) {
        return Err(format!("cannot read the certificates to trust: {error}").into());
    }
    let config = ClientConfig::builder_with_provider(crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok((Arc::new(config).into(), host.to_owned().try_into()?))
}

/// Gives a stream of length-prefixed frames. A task passes them on as messages, until either side ends.
async fn open_websocket(
    url: &str,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<DuplexStream> {
    // By default, each connection would clear 128 KiB for every read.
    let config = WebSocketConfig::default().read_buffer_size(BUFFER_BYTES);
    let opened = tokio_tungstenite::client_async_with_config(url, stream, Some(config)).await;
    let (to_server, from_server) = opened.map_err(io::Error::other)?.0.split();
    let (near, far) = tokio::io::duplex(BUFFER_BYTES);
    let (to_bot, from_bot) = Framed::new(far, LengthDelimitedCodec::new()).split();
    let frames =
        from_server.try_filter(|it| std::future::ready(it.is_binary())).map_ok(Message::into_data);
    let requests = from_bot.map_ok(|frame| Message::Binary(frame.into()));
    tokio::spawn(async move {
        tokio::select! {
            _ = frames.map_err(io::Error::other).forward(to_bot) => {}
            _ = requests.forward(to_server.sink_map_err(io::Error::other)) => {}
        }
    });
    Ok(near)
}
