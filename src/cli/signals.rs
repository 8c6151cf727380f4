//! The signals that tell a server to stop or to reload.

use std::io;

#[derive(PartialEq)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) enum Action {
    Stop,
    Reload,
}

#[cfg(unix)]
pub(super) struct Signals([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl Signals {
    /// Ignores SIGHUP until [`new`](Self::new) is called. Otherwise a reload while the maps are
    /// loading would end the process.
    pub fn ignore_reloads() -> io::Result<()> {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).map(drop)
    }

    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) -> Action {
        let [interrupt, terminate, hang_up] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Action::Stop,
            _ = terminate.recv() => Action::Stop,
            _ = hang_up.recv() => Action::Reload,
        }
    }
}

#[cfg(not(unix))]
pub(super) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Action {
        self.0.recv().await;
        Action::Stop
    }
}
