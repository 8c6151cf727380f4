//! A link to Valkey that can be cut. Data that is sent while it is cut arrives after it is
//! restored, however late that is.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};
use tokio::sync::watch;

#[derive(Default)]
struct State {
    is_cut: watch::Sender<bool>,
    trap: Mutex<Option<&'static str>>,
    /// Whether the message that triggered the cut has reached Valkey.
    is_delivered: watch::Sender<bool>,
}

pub struct Relay {
    pub address: SocketAddr,
    state: Arc<State>,
}

impl Relay {
    pub async fn start(socket: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::clone(&relay.state);
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let (Ok(far), state) = (UnixStream::connect(&socket).await, Arc::clone(&state))
                else {
                    continue;
                };
                near.set_nodelay(true).unwrap();
                let ((near_in, near_out), (far_in, far_out)) =
                    (near.into_split(), far.into_split());
                tokio::spawn(async move {
                    tokio::join!(state.pump(near_in, far_out), state.pump(far_in, near_out))
                });
            }
        });
        relay
    }

    /// Cuts the link just before the first message that contains this text.
    pub fn cut_at(&self, text: &'static str) {
        *self.state.trap.lock().unwrap() = Some(text);
    }

    pub fn is_cut(&self) -> bool {
        *self.state.is_cut.borrow()
    }

    /// Restores the link, and returns once that message has been delivered.
    pub async fn mend(&self) {
        self.state.is_cut.send_replace(false);
        crate::eventually(async || *self.state.is_delivered.borrow()).await;
    }
}

impl State {
    async fn pump(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
    ) -> std::io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from.read(&mut buffer).await? {
            let bytes = &buffer[..count];
            let springs =
                |text: &mut &str| bytes.windows(text.len()).any(|part| part == text.as_bytes());
            let is_trapped = self.trap.lock().unwrap().take_if(springs).is_some();
            self.is_cut.send_if_modified(|is_cut| is_trapped && !std::mem::replace(is_cut, true));
            self.is_cut.subscribe().wait_for(|is_cut| !is_cut).await.unwrap();
            to.write_all(bytes).await?;
            self.is_delivered.send_modify(|is_delivered| *is_delivered |= is_trapped);
        }
        to.shutdown().await
    }
}
