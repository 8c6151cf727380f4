//! Starts a session task for each new client connection.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ipnet::IpNet;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use super::admission::Admission;
use super::framing::Framing;
use super::limiter::{ConnectionLimiter, ConnectionSlot};
use super::listener::Listener;
use super::{frame_reader, proxy, session};

/// The entry point for client connections, from any listener.
pub(crate) struct Gateway {
    limiter: Arc<ConnectionLimiter>,
    admission: Arc<Admission>,
    /// The addresses whose connections start with a PROXY header.
    proxies: Vec<IpNet>,
    has_warned_of_header: AtomicBool,
    /// The tasks of the listeners and the sessions.
    pub tasks: TaskTracker,
}

impl Gateway {
    pub fn new(limiter: ConnectionLimiter, admission: Admission, proxies: Vec<IpNet>) -> Self {
        Self {
            limiter: limiter.into(),
            admission: admission.into(),
            proxies,
            has_warned_of_header: false.into(),
            tasks: TaskTracker::new(),
        }
    }

    /// Accepts clients until [`close_all`](Self::close_all) is called.
    pub async fn accept(
        self: Arc<Self>,
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        framing: Framing,
    ) {
        let mut listener = Listener::new(listener, Arc::clone(&self.limiter.metrics));
        while let Some((stream, peer)) =
            self.limiter.closing.run_until_cancelled(listener.next()).await
        {
            let peer = peer.ip().to_canonical();
            if !self.proxies.iter().any(|network| network.contains(&peer)) {
                self.serve(stream, Some(peer), tls.clone(), framing);
            } else if let Some(slot) = ConnectionSlot::new(&self.limiter, None) {
                self.tasks.spawn(Arc::clone(&self).serve_proxied(
                    stream,
                    slot,
                    tls.clone(),
                    framing,
                ));
            }
        }
    }

    fn serve(
        &self,
        stream: TcpStream,
        address: Option<IpAddr>,
        tls: Option<TlsAcceptor>,
        framing: Framing,
    ) {
        if let Some(slot) = ConnectionSlot::new(&self.limiter, address) {
            // Boxed, so that the handshake's memory is freed once it is done.
            let opening = Box::pin(frame_reader::open(stream, tls, framing));
            self.tasks.spawn(session::run(opening, framing, slot, Arc::clone(&self.admission)));
        }
    }

    /// `slot` counts the connection until its real address is known.
    async fn serve_proxied(
        self: Arc<Self>,
        mut stream: TcpStream,
        slot: ConnectionSlot,
        tls: Option<TlsAcceptor>,
        framing: Framing,
    ) {
        let header = timeout(self.limiter.limits.hello_timeout, proxy::read_header(&mut stream));
        let header = slot.end.run_until_cancelled(header).await;
        drop(slot);
        match header {
            Some(Ok(Ok(address))) => self.serve(stream, address, tls, framing),
            Some(Ok(Err(error))) if error.kind() == ErrorKind::InvalidData => {
                self.limiter.metrics.hit("proxy_header");
                if !self.has_warned_of_header.swap(true, Relaxed) {
                    let peer = stream.peer_addr().ok();
                    tracing::warn!(
                        ?peer,
                        "an address in listen.proxies sent no PROXY header; turn that on in the load balancer"
                    );
                }
            }
            Some(Err(_)) => self.limiter.metrics.hit("hello_timeout"),
            _ => {}
        }
    }

    /// Serves a client on a stream that no listener accepted.
    pub fn attach(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        if let Some(slot) = ConnectionSlot::new(&self.limiter, None) {
            let opening = std::future::ready(Some(frame_reader::split(Box::pin(stream))));
            self.tasks.spawn(session::run(
                opening,
                Framing::Lengths,
                slot,
                Arc::clone(&self.admission),
            ));
        }
    }

    /// Stops the listeners, and tells every client that the server is stopping.
    pub fn close_all(&self) {
        self.limiter.closing.cancel();
    }
}
