//! The relays, which pass each bot's bytes between loopback TCP and the transport under test.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use quinn::{ClientConfig, Endpoint, RecvStream, SendStream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::network::{CLIENT_IP, SERVER_IP};
use crate::quic;
use crate::variant::{Congestion, Side, Variant};

/// The server in its namespace, and the client relay that stands in for it in the other.
pub const GAME: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7450);
/// The server relay.
pub const ACROSS: SocketAddr = SocketAddr::new(IpAddr::V4(SERVER_IP), 7460);

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
const CLOSE_LIMIT: Duration = Duration::from_secs(5);
/// Large enough that a frame is passed on in one write.
const BUFFER: usize = 64 << 10;

#[derive(Clone, clap::Args)]
pub struct Relay {
    side: Side,
    variant: Variant,
    congestion: Congestion,
    /// Where the certificate is
    folder: PathBuf,
}

impl Relay {
    pub async fn run(self) -> Result<()> {
        match (self.side, self.variant.is_quic()) {
            (Side::Client, false) => accept_tcp(GAME, |bot| to_tcp(bot, ACROSS)).await,
            (Side::Server, false) => accept_tcp(ACROSS, |link| to_tcp(link, GAME)).await,
            (Side::Client, true) => {
                let config = quic::client_config(self.variant, self.congestion, &self.folder)?;
                accept_tcp(GAME, |bot| to_quic(bot, config.clone())).await
            }
            (Side::Server, true) => {
                let config = quic::server_config(self.variant, self.congestion, &self.folder)?;
                let endpoint = Endpoint::server(config, ACROSS)
                    .with_context(|| format!("could not listen on {ACROSS}"))?;
                while let Some(incoming) = endpoint.accept().await {
                    detach(from_quic(incoming));
                }
                Ok(())
            }
        }
    }
}

async fn accept_tcp<F>(address: SocketAddr, serve: impl Fn(TcpStream) -> F) -> Result<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("could not listen on {address}"))?;
    loop {
        let (stream, _) = listener.accept().await.context("could not accept a connection")?;
        stream.set_nodelay(true)?;
        detach(serve(stream));
    }
}

/// One connection's failure is for the load tester to count, so it does not stop the relay.
fn detach(connection: impl Future<Output = Result<()>> + Send + 'static) {
    tokio::spawn(async {
        if let Err(error) = connection.await {
            eprintln!("{error:#}");
        }
    });
}

async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = timeout(CONNECT_LIMIT, TcpStream::connect(address)).await;
    let stream = stream
        .with_context(|| format!("{address} did not answer"))?
        .with_context(|| format!("could not connect to {address}"))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn to_tcp(stream: TcpStream, address: SocketAddr) -> Result<()> {
    pass(stream, connect(address).await?).await
}

/// The handshakes here and in `from_quic` are bounded by quinn's idle timeout.
async fn to_quic(bot: TcpStream, config: ClientConfig) -> Result<()> {
    // A socket for each bot, as each player would have.
    let endpoint = Endpoint::client((CLIENT_IP, 0).into())?;
    let connecting = endpoint.connect_with(config, ACROSS, quic::SERVER_NAME)?;
    let connection = connecting.await.context("the QUIC handshake failed")?;
    pass_quic(bot, connection.open_bi().await?).await
}

async fn from_quic(incoming: quinn::Incoming) -> Result<()> {
    let connection = incoming.await.context("the QUIC handshake failed")?;
    let stream = connection.accept_bi().await?;
    pass_quic(connect(GAME).await?, stream).await
}

async fn pass_quic(local: TcpStream, (mut send, receive): (SendStream, RecvStream)) -> Result<()> {
    pass(local, tokio::io::join(receive, &mut send)).await?;
    // Unlike a closed TCP socket, a dropped connection gives up on what is not yet acknowledged.
    _ = timeout(CLOSE_LIMIT, send.stopped()).await;
    Ok(())
}

async fn pass(mut one: TcpStream, mut other: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    tokio::io::copy_bidirectional_with_sizes(&mut one, &mut other, BUFFER, BUFFER).await?;
    Ok(())
}
