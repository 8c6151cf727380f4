//! Opens the sockets that a server listens on.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};

/// How many connections the kernel queues until they are accepted. It is large so that a rush of
/// logins is not lost.
const BACKLOG: u32 = 8192;

/// Opens the listener for one key of `[listen]`, if it has an address. Also returns the address
/// that was bound.
pub(super) fn open(
    key: &str,
    address: Option<SocketAddr>,
) -> Result<(Option<TcpListener>, Option<SocketAddr>), String> {
    let open = |address| {
        listen(address).map_err(|cause| {
            format!("listen.{key}: cannot listen on {address}: {cause}; {}", fix(&cause))
        })
    };
    Ok(address.map(open).transpose()?.unzip())
}

fn fix(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::AddrInUse => "stop the program that has this port, or choose another",
        ErrorKind::PermissionDenied => "choose a port above 1023",
        _ => "use an address of this machine, or 0.0.0.0 for all of them",
    }
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix, this lets a restarted server bind the port immediately. On Windows, it would let any
    // program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}
