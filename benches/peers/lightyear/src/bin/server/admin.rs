//! Answers any HTTP request with the number of ticks so far.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const HEAD_BYTES: u64 = 8192;
const PATIENCE: Duration = Duration::from_secs(1);

/// The rounds of replication, as lightyear itself counts them.
pub static TICKS: AtomicU32 = AtomicU32::new(0);

pub fn start() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // A request that fails matters only to whoever made it.
            let _ = answer(&stream);
        }
    });
    Ok(address)
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    // Closing with the request unread would reset the connection.
    for line in BufReader::new(stream.take(HEAD_BYTES)).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let body = format!("lightyear_ticks_total {}\n", TICKS.load(Ordering::Relaxed));
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}
